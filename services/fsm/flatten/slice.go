package flatten

import (
	"fmt"
	"slices"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

var (
	one = dec.Of("1")
	// bandUse is how much of the venue's price band is used, since its reference price moves before it judges an order.
	bandUse  = dec.Of("0.75")
	regrowth = dec.Of("1.5")
)

// reduces reports whether an order for a quantity can be reduce-only. The venue knows only the account's position.
func (p *Position) reduces(m Market, qty dec.D) bool {
	return model.IsPerpetual(p.Symbol) && m.AccountQty.Sign() == p.RemainingQty.Sign() && !m.AccountQty.Abs().LessThan(qty)
}

// smallest is the least that the venue takes in one order. Without a quote it goes by quantity alone.
func (p *Position) smallest(m Market, reduceOnly bool) dec.D {
	smallest := dec.Max(m.Rules.Qty.Min, m.Rules.Qty.Step)
	if touch := m.Quote.Touch(p.side()); touch.IsPos() && !reduceOnly {
		smallest = dec.Max(smallest, quotient(m.Rules.Notional.Min, touch))
	}
	return roundUp(smallest, m.Rules.Qty.Step)
}

func (p *Position) tradable(m Market, qty dec.D) bool {
	return qty.IsPos() && !qty.LessThan(p.smallest(m, p.reduces(m, qty)))
}

// dust says why no order can close the position, and is empty if one can.
func (p *Position) dust(m Market) string {
	qty := p.RemainingQty.Abs()
	if p.tradable(m, qty) {
		return ""
	}
	return fmt.Sprintf("the venue takes no order for less than %s", p.smallest(m, p.reduces(m, qty)))
}

// slice is the next order for a position of which so much is free: an IOC limit order that the venue's rules allow.
func (p *Position) slice(m Market, free dec.D) (*model.Intent, *model.Refusal) {
	price, refusal := p.limitPrice(m)
	if refusal != nil {
		return nil, refusal
	}
	side, touch, reduceOnly := p.side(), m.Quote.Touch(p.side()), p.reduces(m, free)
	smallest := p.smallest(m, reduceOnly)
	if side == model.Sell && !model.IsPerpetual(p.Symbol) {
		if free = dec.Min(free, m.Coins); free.LessThan(smallest) {
			return nil, model.Refuse(CodeNoBalance, "the account's balance has only %s %s to sell", dec.Max(m.Coins, dec.D{}), m.Rules.Base)
		}
	}
	qty := largest(m, dec.Max(price, touch), free)
	if p.Wary && p.Last != nil {
		qty = dec.Min(qty, dec.Max(roundUp(p.probe(p.Last.Qty), m.Rules.Qty.Step), smallest))
	}
	qty = roundDown(qty, m.Rules.Qty.Step)
	if left := roundDown(free.Sub(qty), m.Rules.Qty.Step); left.IsPos() && left.LessThan(smallest.Mul64(2)) {
		qty = dec.Max(qty.Sub(smallest.Mul64(2)), dec.Min(qty, smallest)) // Or the last slice could be too small to send.
	}
	if !qty.IsPos() {
		return nil, model.Refuse(pb.CodeQtyOutOfRange, "the venue's limits on one order allow no quantity of %s", p.Symbol)
	}
	if side == model.Sell && !reduceOnly { // The venue values a sale at its limit price, which must not make dust of it.
		price = dec.Max(price, dec.Min(touch, roundUp(quotient(m.Rules.Notional.Min, qty), m.Rules.Price.Step)))
	}
	terms := &model.Intent{
		Strategy: p.Strategy, Symbol: p.Symbol, Side: side, Type: model.Limit, TimeInForce: model.IOC, SelfTrade: model.ExpireMaker,
		Qty: qty, Price: price, ReduceOnly: reduceOnly, ArrivalQuote: m.Quote, DecisionPrice: mid(m.Quote), DecidedAt: m.Now,
	}
	if allowed := m.Rules.SelfTrade; len(allowed) > 0 && !slices.Contains(allowed, terms.SelfTrade) {
		terms.SelfTrade = allowed[0]
	}
	return terms, m.Rules.Check(terms)
}

// probe turns the last order's size, or its reach past the touch, into the next one's. The venue may limit either in a way
// that its rules do not show. So both shrink after a refusal, and grow back more slowly.
func (p *Position) probe(last dec.D) dec.D {
	if p.Last.Status == model.Rejected {
		less, _ := last.Div64(uint64(max(2, p.misses())))
		return less.Trunc(dec.MaxPlaces)
	}
	return last.Mul(regrowth).Trunc(dec.MaxPlaces)
}

// largest is the most that one order at a price may be for, up to a quantity.
func largest(m Market, price, qty dec.D) dec.D {
	for _, most := range []dec.D{
		m.Rules.Qty.Max, m.AssetLimits[m.Rules.Base], quotient(m.Rules.Notional.Max, price), quotient(m.AssetLimits[m.Rules.Quote], price),
	} {
		if most.IsPos() {
			qty = dec.Min(qty, most)
		}
	}
	return qty
}

// limitPrice is the worst price that the collar, both around the first quote and around this one, and the venue's band allow.
func (p *Position) limitPrice(m Market) (dec.D, *model.Refusal) {
	side, touch := p.side(), m.Quote.Touch(p.side())
	if touch.IsZero() {
		return dec.D{}, model.Refuse(pb.CodeNoQuote, "there is no live quote for %s, and no order is sent without one", p.Symbol)
	}
	band, sign := m.Rules.BuyBand.Up, p.sign()
	if side == model.Sell {
		band = m.Rules.SellBand.Down
	}
	best, worst := touch.Mul(sign), p.WorstPrice.Mul(sign)
	if best.GreaterThan(worst) {
		return dec.D{}, model.Refuse(pb.CodePriceCollar, "the market is at %s, and the collar ends at %s", touch, p.WorstPrice)
	}
	reach := p.Collar
	if p.Wary && p.Last != nil && (p.Last.Status == model.Rejected || p.Last.Status == model.Filled) {
		was := p.Last.Intent.ArrivalQuote.Touch(side)
		reach = dec.Min(reach, p.probe(quotient(p.Last.Price.Sub(was).Abs(), was)))
	}
	worst = dec.Min(worst, p.through(touch, reach))
	if band.IsPos() {
		worst = dec.Min(worst, p.through(dec.Or(m.Quote.Reference, mid(m.Quote)), band.Sub(one).Abs().Mul(bandUse)))
	}
	price := dec.Max(roundDown(worst, m.Rules.Price.Step), best).Abs()
	if bounds := m.Rules.Price; side == model.Sell {
		price = dec.Max(price, dec.Max(bounds.Min, bounds.Step))
	} else if bounds.Max.IsPos() {
		price = dec.Min(price, bounds.Max)
	}
	return price, nil
}

// anchor sets the collar around the first live quote. The desk's quotes trail the market, which may just have jumped.
// So until something has traded, the collar follows those that the venue gave as the flatten began.
func (p *Position) anchor(f *model.Flatten, m Market) {
	if m.Quote.Touch(p.side()).IsZero() {
		return
	}
	if p.StartQty.Sign() != p.RemainingQty.Sign() { // A late fill has turned the position round.
		p.StartQty, p.NettedQty, p.WorstPrice = p.RemainingQty, dec.D{}, dec.D{}
	}
	early := m.Quote.At.Sub(f.StartedAt) < quoteLag && p.RemainingQty.Add(p.NettedQty).Equal(p.StartQty)
	worst := dec.Max(roundDown(p.through(mid(m.Quote), p.Collar), m.Rules.Price.Step).Abs(), m.Rules.Price.Step)
	if (early || p.WorstPrice.IsZero()) && !worst.Equal(p.WorstPrice) {
		p.WorstPrice, p.Changed = worst, true
	}
}

// sign negates the prices of a sale, so that on both sides a greater one is worse.
func (p *Position) sign() dec.D {
	if p.side() == model.Sell {
		return one.Neg()
	}
	return one
}

// through is the price that is worse by a fraction, times sign.
func (p *Position) through(price, fraction dec.D) dec.D {
	return price.Mul(p.sign().Add(fraction)).Trunc(dec.MaxPlaces)
}

func mid(quote *model.Quote) dec.D {
	half, _ := dec.Or(quote.Bid, quote.Ask).Add(dec.Or(quote.Ask, quote.Bid)).Div64(2)
	return half.Trunc(dec.MaxPlaces)
}

// quotient is 0 for a divisor of 0.
func quotient(a, b dec.D) dec.D {
	q, _ := a.Div(b)
	return q
}

// roundDown rounds towards minus infinity. A step of 0 allows whatever can be stored.
func roundDown(amount, step dec.D) dec.D {
	rest, err := amount.Mod(step)
	switch {
	case err != nil:
		return amount.Trunc(dec.MaxPlaces)
	case rest.IsNeg():
		rest = rest.Add(step)
	}
	return amount.Sub(rest).Trunc(dec.MaxPlaces)
}

func roundUp(amount, step dec.D) dec.D { return roundDown(amount.Neg(), step).Neg() }
