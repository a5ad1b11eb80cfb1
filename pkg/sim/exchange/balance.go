package exchange

import (
	"cmp"
	"slices"

	"github.com/truefill/truefill/pkg/dec"
)

var ampleBalance = dec.Of("10000000000000.00000000")

// Balance is the account's holding of one asset.
type Balance struct {
	Asset        string
	Free, Locked dec.D
}

type holding struct {
	Balance
	index int
}

func (x *Exchange) holdingOf(asset string) *holding {
	if i := slices.IndexFunc(x.holdings, func(h *holding) bool { return h.Asset == asset }); i >= 0 {
		return x.holdings[i]
	}
	free, given := x.config.Balances[asset]
	if !given {
		free = ampleBalance
	}
	h := &holding{Balance: Balance{Asset: asset, Free: free}, index: len(x.holdings)}
	x.holdings = append(x.holdings, h)
	return h
}

// wallet is the two balances that one market's orders move.
type wallet struct{ base, quote *Balance }

func (m *Market) wallet() wallet { return wallet{&m.base.Balance, &m.quote.Balance} }

// spends returns the balance that a side pays from.
func (w wallet) spends(side Side) *Balance {
	if side == Buy {
		return w.quote
	}
	return w.base
}

// settle books a trade when sign is 1, and takes it back when sign is -1.
func (w wallet) settle(t Trade, sign Amount) {
	base, quote := t.Qty-t.Fee, -t.Quote()
	if t.Side == Sell {
		base, quote = -t.Qty, t.Quote()-t.Fee
	}
	w.base.Free = w.base.Free.Add((sign * base).Dec())
	w.quote.Free = w.quote.Free.Add((sign * quote).Dec())
}

// lock reserves an amount for an order, or releases it if negative.
func (w wallet) lock(side Side, amount Amount) {
	if amount != 0 {
		b, d := w.spends(side), amount.Dec()
		b.Free, b.Locked = b.Free.Sub(d), b.Locked.Add(d)
	}
}

// reserved is what an order in some state keeps locked.
func reserved(t Terms, s State) Amount {
	price := cmp.Or(t.Price, t.TriggerPrice) // A market order that is not held has neither, and locks nothing.
	if !s.Status.Open() || price == 0 {
		return 0
	}
	return cost(t.Side, max(0, t.Qty-s.Executed), price)
}

func cost(side Side, qty, price Amount) Amount {
	if side == Buy {
		return qty.Times(price)
	}
	return qty
}

// Balances returns every balance as of a moment, and when any had last changed: 0 if none had.
func (x *Exchange) Balances(asOf Time) (balances []Balance, updated Time) {
	for _, h := range x.holdings {
		balances = append(balances, h.Balance)
	}
	for _, m := range x.markets {
		w := wallet{&balances[m.base.index], &balances[m.quote.index]}
		seen := m.updates.countUpTo(asOf, updatedAt)
		if seen > 0 {
			updated = max(updated, m.updates.at(seen).at)
		}
		for o := range m.changedAfter(asOf) {
			m.rewind(w, m.orders.at(o), asOf)
		}
	}
	return balances, updated
}

// rewind takes out of w all that an order did to it after asOf.
func (m *Market) rewind(w wallet, o *orderRecord, asOf Time) {
	w.lock(o.Side, -reserved(o.Terms, o.State))
	if o.created <= asOf {
		terms, _ := m.termsOf(o, asOf)
		w.lock(o.Side, reserved(terms, m.stateOf(o, asOf)))
	}
	for t := range m.tradesOf(o) {
		if t.visible(Latest) {
			w.settle(t.Trade, -1)
		}
		if t.visible(asOf) {
			w.settle(t.Trade, 1)
		}
	}
}
