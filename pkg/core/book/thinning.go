package book

import "slices"

// An account can have very many spot positions, and each snapshot copies their lots. So each keeps those that are among
// the account's last recentLots, and an even part of that many, or fewestLots, whatever their age.
const recentLots, fewestLots, thinEvery = 4096, 4, 1024

// thinSpotLots goes by the lots' numbers, so that every reader of a ledger drops the same ones.
func (b *Book) thinSpotLots() {
	due := b.lots/thinEvery > b.recordedLots/thinEvery
	if b.recordedLots = b.lots; !due || b.recounted != nil {
		return
	}
	for _, cost := range b.spotCosts {
		old, spare := 0, len(cost.lots)-max(fewestLots, recentLots/len(b.spotCosts))
		for old < spare && cost.lots[old].Number+recentLots <= b.lots {
			old++
		}
		if old == 0 {
			continue
		}
		if cost.drop(old); cap(cost.lots) > 4*len(cost.lots) { // It was busy once.
			cost.lots = slices.Clone(cost.lots)
		}
	}
}
