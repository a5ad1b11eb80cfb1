package books

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/sim"
)

// This file works out what each strategy holds and has earned, from the simulator's record and the documented
// rules. It shares no code with the product, and counts in fractions.

func sum(terms ...*big.Rat) *big.Rat {
	total := new(big.Rat)
	for _, term := range terms {
		total.Add(total, term)
	}
	return total
}

func neg(a *big.Rat) *big.Rat      { return new(big.Rat).Neg(a) }
func abs(a *big.Rat) *big.Rat      { return new(big.Rat).Abs(a) }
func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func over(a, b *big.Rat) *big.Rat  { return new(big.Rat).Quo(a, b) }

// position is one strategy's in one symbol.
type position struct{ qty, entry, realized, funding, adjustments, fees big.Rat }

// trade closes what it can at the entry price, and opens the rest at its own.
func (p *position) trade(qty, price *big.Rat) {
	if p.qty.Sign()*qty.Sign() < 0 {
		closed := neg(qty)
		if abs(closed).Cmp(abs(&p.qty)) > 0 {
			closed.Set(&p.qty)
		}
		p.realized.Add(&p.realized, times(closed, sum(price, neg(&p.entry))))
		p.qty.Sub(&p.qty, closed)
		qty = sum(qty, closed)
	}
	if qty.Sign() != 0 {
		total := sum(&p.qty, qty)
		p.entry.Set(over(sum(times(&p.qty, &p.entry), times(qty, price)), total))
		p.qty.Set(total)
	}
}

// transfer is one that the test made. One with no giver is opening inventory.
type transfer struct {
	symbol, from, to, qty, price string
	at                           time.Time
}

// record is all that is known of one account, without asking Truefill.
type record struct {
	orders  []sim.Order
	funding []sim.Cash
	symbols []sim.Symbol
	// strategies says, by order ID, whom the test placed each order for.
	strategies map[string]string
	transfers  []transfer
	// feePrice is what the third asset was worth while it paid fees.
	feePrice string
	// penaltyInFee is for a venue that reports the two as one.
	penaltyInFee bool
}

// reckoning holds the positions by symbol and strategy.
type reckoning map[string]map[string]*position

func (r reckoning) of(symbol, strategy string) *position {
	if r[symbol] == nil {
		r[symbol] = map[string]*position{}
	}
	if r[symbol][strategy] == nil {
		r[symbol][strategy] = &position{}
	}
	return r[symbol][strategy]
}

func reckon(rec record) reckoning {
	type step struct {
		milli int64
		do    func()
	}
	r, steps := reckoning{}, []step(nil)
	for _, order := range rec.orders {
		for _, trade := range order.Trades {
			steps = append(steps, step{venueTime(trade.At).UnixMilli(), func() { r.trade(rec, order, trade) }})
		}
	}
	for _, cash := range rec.funding {
		steps = append(steps, step{venueTime(cash.At).UnixMilli(), func() {
			for _, p := range r[cash.Symbol] {
				p.funding.Add(&p.funding, times(number(cash.Amount), over(&p.qty, number(cash.Position))))
			}
		}})
	}
	for _, t := range rec.transfers {
		steps = append(steps, step{t.at.UnixMilli(), func() {
			if r.of(t.symbol, t.to).trade(number(t.qty), number(t.price)); t.from != "" {
				r.of(t.symbol, t.from).trade(neg(number(t.qty)), number(t.price))
			}
		}})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.milli, b.milli) })
	for _, s := range steps {
		s.do()
	}
	return r
}

func venueTime(micros int64) time.Time { return time.UnixMicro(micros) }

func (rec record) symbol(name string) sim.Symbol {
	return rec.symbols[slices.IndexFunc(rec.symbols, func(s sim.Symbol) bool { return s.Symbol == name })]
}

func (r reckoning) trade(rec record, order sim.Order, trade sim.Trade) {
	qty, price, fee := number(trade.Qty), number(trade.Price), number(trade.Fee)
	if order.Side == "SELL" {
		qty = neg(qty)
	}
	if order.Origin != "" {
		penalty := number(cmp.Or(trade.Penalty, "0"))
		if rec.penaltyInFee {
			fee, penalty = sum(fee, penalty), new(big.Rat)
		}
		for strategy, share := range r.bearers(order.Symbol, qty, number(rec.symbol(order.Symbol).Lot)) {
			p, part := r.of(order.Symbol, strategy), over(share, qty)
			p.trade(share, price)
			p.fees.Add(&p.fees, times(fee, part))
			p.adjustments.Sub(&p.adjustments, times(penalty, part))
		}
		return
	}
	p := r.of(order.Symbol, rec.strategies[order.ClientOrderID[:len(order.ClientOrderID)-1]])
	if trade.QuoteQty != "" { // The venue has rounded what changed hands.
		p.adjustments.Add(&p.adjustments, times(sum(times(abs(qty), price), neg(number(trade.QuoteQty))), big.NewRat(int64(qty.Sign()), 1)))
	}
	switch assets := strings.Split(order.Symbol, "-"); trade.FeeAsset {
	case assets[0]:
		qty, fee = sum(qty, neg(fee)), times(fee, price)
	case assets[1]:
	default:
		fee = times(fee, number(rec.feePrice))
	}
	p.trade(qty, price)
	p.fees.Add(&p.fees, fee)
}

// bearers splits a forced trade among those who held the side that it closes: pro rata in whole lots, and the rest by largest remainder.
func (r reckoning) bearers(symbol string, qty, lot *big.Rat) map[string]*big.Rat {
	held := new(big.Rat)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r[symbol])), func(name string) bool { return r[symbol][name].qty.Sign() != -qty.Sign() })
	for _, name := range names {
		held.Add(held, &r[symbol][name].qty)
	}
	lots, remainders, left := map[string]*big.Rat{}, map[string]*big.Rat{}, over(abs(qty), lot)
	for _, name := range names {
		exact := times(over(abs(qty), lot), over(&r[symbol][name].qty, held))
		lots[name] = new(big.Rat).SetInt(new(big.Int).Quo(exact.Num(), exact.Denom()))
		remainders[name], left = sum(exact, neg(lots[name])), sum(left, neg(lots[name]))
	}
	slices.SortStableFunc(names, func(a, b string) int { return remainders[b].Cmp(remainders[a]) })
	for i, name := range names {
		if big.NewRat(int64(i), 1).Cmp(left) < 0 {
			lots[name] = sum(lots[name], big.NewRat(1, 1))
		}
		lots[name] = times(times(lots[name], lot), big.NewRat(int64(qty.Sign()), 1))
	}
	return lots
}

// figures are, in this order, what the columns name.
type figures []*big.Rat

var (
	profitColumns   = []string{"realized_pnl", "unrealized_pnl", "funding", "adjustments", "fees_paid", "net_pnl"}
	positionColumns = append(slices.Clone(profitColumns), "qty")
)

func (p *position) at(mark *big.Rat) figures {
	unrealized := times(&p.qty, sum(mark, neg(&p.entry)))
	net := sum(&p.realized, unrealized, &p.funding, &p.adjustments, neg(&p.fees))
	return figures{&p.realized, unrealized, &p.funding, &p.adjustments, &p.fees, net, &p.qty}
}
