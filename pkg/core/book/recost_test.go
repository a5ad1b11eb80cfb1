package book

import (
	"testing"

	"github.com/truefill/truefill/pkg/core/dec"
)

func TestAGapInCostIsCarriedOverTheTradesSince(t *testing.T) {
	const symbol = "X-USD"
	b := New("a", nil, nil)
	cost := b.costOf(b.holdings.of(owner{"s", symbol}))
	for i, trade := range historyOf(symbol, "10@100 -4@120 2@100") {
		l := lotOfImported(trade)
		l.Number = uint64(i + 1)
		cost.add(&l, fewestLots)
	}
	for _, c := range []struct {
		qty, cost, want string
		known           bool
	}{{"8", "800", "50", true}, {"10", "1000", "30", true}, {"10", "999", "0", false}} {
		if gap, known := b.GapNow("s", symbol, dec.Of(c.qty), dec.Of(c.cost), dec.Of("50")); gap.String() != c.want || known != c.known {
			t.Errorf("from %s for %s: got %s, %t", c.qty, c.cost, gap, known)
		}
	}
}
