package planted

// The checks of positions and protection. Their faults leave each other's symptoms alone, so they share one build and one run.
const (
	PositionsDrill Check = "drill on Bybit"
	Agreement      Check = "test that all interfaces agree"
)

func init() {
	Faults = append(Faults,
		Fault{
			Name: "half of a forced trade reaches nobody", CaughtBy: PositionsDrill, Says: "wrong share: of the forced trade",
			File: "pkg/core/book/shares.go",
			Old:  "qty = like(dec.Min(qty, sumOf(held).Abs()), s.Qty)",
			New:  "qty = like(value(dec.Min(qty, sumOf(held).Abs()), half), s.Qty)",
		},
		Fault{
			Name: "an emergency takes the stops too", CaughtBy: PositionsDrill, Says: "its strategy never asked for that",
			File: "services/fsm/desk/sparing.go",
			Old:  "spared = append(spared, entry)",
			New:  "others = append(others, entry)",
		},
		Fault{
			// Every interface shows the same wrong figure, so only the independent calculation can tell.
			Name: "a fee in the base asset is worth nothing", CaughtBy: Agreement, Says: "USDT has fees_paid",
			File: "pkg/core/book/trades.go",
			Old:  "worth := value(l.BaseFee, l.Price)",
			New:  "worth := dec.D{}",
		},
	)
}
