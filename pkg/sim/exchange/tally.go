package exchange

// Tally sums up the record, for an audit that is too large to compare row by row.
type Tally struct {
	Statuses [Expired + 1]int64 // How many orders have each.
	Trades   int64              // Without those that were busted.
	// Repeats is the orders that were placed under a client id that an earlier order had.
	Repeats int64
	// Unbalanced is the orders whose executed quantity is not the sum of their trades.
	Unbalanced int64
	// Bought and Sold are the base quantities that each market has traded.
	Bought, Sold map[*Market]Amount
}

// AddUp adds at most limit orders to a tally, after the first skip, and returns how many it added.
func (x *Exchange) AddUp(t *Tally, skip, limit int64) int64 {
	if t.Bought == nil {
		t.Bought, t.Sold = map[*Market]Amount{}, map[*Market]Amount{}
	}
	last := min(skip+limit, x.accepted.last)
	for seq := skip + 1; seq <= last; seq++ {
		m, id := x.locate(seq)
		o, traded := m.orders.at(id), Amount(0)
		t.Statuses[o.status]++
		for tradeID := range m.tradesOf(o) {
			if m.visible(tradeID, Latest) {
				t.Trades++
				traded += m.trades.at(tradeID).qty
			}
		}
		if traded != o.executed {
			t.Unbalanced++
		}
		if _, earlier := x.searchChain(o.sameHash, nil, x.texts.get(o.clientID), Latest); earlier != 0 {
			t.Repeats++
		}
		if o.side == Buy {
			t.Bought[m] += traded
		} else {
			t.Sold[m] += traded
		}
	}
	return max(0, last-skip)
}
