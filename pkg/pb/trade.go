package pb

// FeeSymbol is the symbol whose quote values a fee paid in a third asset, such as BNB. Otherwise it is empty.
func (t *Trade) FeeSymbol(traded string) string {
	base, quote := Assets(traded)
	if asset := t.GetFeeAsset(); asset != "" && asset != base && asset != quote {
		return asset + "-" + quote
	}
	return ""
}
