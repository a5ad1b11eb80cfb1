package book

import (
	"cmp"
	"slices"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// IgnoreSpotProfit spares the work of spot's costs and fees, for a reader that shows none. Those figures then mean nothing, also in its snapshots.
func (b *Book) IgnoreSpotProfit() { b.ignoresSpot = true }

// applyToCosts follows an order's event. origin is the order's before it.
func (b *Book) applyToCosts(e *model.Event, entry *Entry, origin model.Origin) {
	if b.ignoresSpot && !model.IsPerpetual(entry.Intent.Symbol) {
		return
	}
	if entry.Origin != origin {
		b.offerKept(e, entry)
	}
	switch kind := e.Kind.(type) {
	case *model.Traded:
		b.bookTrade(e, entry, kind.Trade)
	case *model.Correction:
		for _, trade := range kind.Voided {
			b.voidTrade(e, entry, trade)
		}
	case *model.TradeRestated:
		b.restateTrade(e, entry, kind.Was, kind.Now)
	case *model.Reclaimed:
		b.reclaim(e, entry)
	}
	if entry.Origin != model.NoOrigin {
		b.offerUnpriced(e, entry)
	}
}

func signed(qty dec.D, side model.Side) dec.D {
	if side == model.Sell {
		return qty.Neg()
	}
	return qty
}

func (b *Book) holdingOf(entry *Entry) *holding {
	if of := ownerOf(entry.Order); entry.holding == nil || entry.holding.owner != of {
		return b.holdings.of(of)
	}
	return entry.holding
}

// money is what a trade cost in the quote asset, beside its quantity times its price.
type money struct {
	// rounding is positive where the venue's own amount was in our favour.
	quoteFee, rounding dec.D
}

// lotOf splits a trade into a lot, with its third fees not yet valued, and the rest.
func lotOf(e *model.Event, entry *Entry, trade *model.Trade) (l Lot, m money) {
	l, m = splitTrade(entry.Intent.Symbol, entry.Intent.Side, trade)
	names := string(entry.ID) + string(trade.TradeID) // A copy, or the lot would keep its whole record in memory.
	l.OrderID, l.TradeID = model.OrderID(names[:len(entry.ID)]), model.TradeID(names[len(entry.ID):])
	if l.VenueTime.IsZero() {
		l.VenueTime = e.RecordedAt
	}
	return l, m
}

func splitTrade(symbol string, side model.Side, trade *model.Trade) (l Lot, m money) {
	l = Lot{Qty: signed(trade.Qty, side), Price: trade.Price, VenueTime: trade.VenueTime}
	base, quote := model.Assets(symbol)
	if trade.QuoteQty.Given && cmp.Or(trade.QuoteAsset, quote) == quote {
		m.rounding = signed(value(trade.Qty, trade.Price).Sub(trade.QuoteQty.D), side)
	}
	for asset, amount := range trade.Fees {
		switch asset {
		case quote:
			m.quoteFee = amount
		case base:
			l.Qty, l.BaseFee = l.Qty.Sub(amount), amount
		default:
			l.ThirdFees = append(l.ThirdFees, thirdFee(trade, asset, amount))
		}
	}
	return l, m
}

// pay adds a lot's fees and rounding to a posting, or takes them out.
func (p *Posting) pay(l *Lot, m *money, sign int) {
	addTo(&p.FeesPaid, &m.quoteFee, sign)
	addTo(&p.Adjustments, &m.rounding, sign)
	if !l.BaseFee.IsZero() {
		worth := value(l.BaseFee, l.Price)
		addTo(&p.FeesPaid, &worth, sign)
	}
	for i := range l.ThirdFees {
		if fee := &l.ThirdFees[i]; fee.Worth.Given {
			addTo(&p.FeesPaid, &fee.Worth.D, sign)
			addTo(&p.ConvertedFees, &fee.Worth.D, sign)
		} else {
			addAll(&p.Unvalued, []model.AssetAmount{{Asset: fee.Asset, Amount: fee.Amount}}, sign)
		}
	}
}

func (b *Book) bookTrade(e *model.Event, entry *Entry, trade *model.Trade) {
	sum := b.holdingOf(entry)
	l, m := lotOf(e, entry, trade)
	l.Number = b.nextLot()
	b.valuer.value(l.ThirdFees, sum, e.RecordedAt)
	p := b.posting(e, PostedTrade, sum, &l)
	p.pay(&l, &m, 1)
	b.addLot(p, sum, &l)
	b.changeAccountCost(p, func(cost *basis) { cost.add(&l, keptLots) })
	b.post(p, sum)
	b.offerTrade(e, entry, sum, &l, m.quoteFee)
}

// booked is lotOf for a trade that has been booked, with its number if that is still known, and the worth that its fees were given.
func (b *Book) booked(e *model.Event, entry *Entry, sum *holding, trade *model.Trade) (l Lot, m money, s *Sharing) {
	l, m = lotOf(e, entry, trade)
	cost := b.costOf(sum)
	if i := cost.find(l.OrderID, l.TradeID); i >= 0 {
		kept := &cost.lots[i]
		l.Number, l.VenueTime, l.ThirdFees, kept.ThirdFees = kept.Number, kept.VenueTime, kept.ThirdFees, nil
	} else {
		b.valuer.recall(l.ThirdFees, sum)
	}
	if s = b.sharings.ofTrade(sum.owner.symbol, &l); s != nil {
		l.Number, l.VenueTime = s.Number, s.VenueTime
	}
	return l, m, s
}

func (b *Book) voidTrade(e *model.Event, entry *Entry, trade *model.Trade) {
	sum := b.holdingOf(entry)
	l, m, s := b.booked(e, entry, sum, trade)
	p := b.posting(e, PostedBust, sum, &l)
	p.pay(&l, &m, -1)
	if s == nil {
		b.removeLot(p, sum, &l)
	} else { // Its owner may have only a part of it, until the shares come back.
		b.addLot(p, sum, &Lot{OrderID: l.OrderID, TradeID: l.TradeID, Qty: l.Qty.Neg(), Price: l.Price, VenueTime: l.VenueTime, Number: l.Number})
		b.sharings.void(s)
	}
	b.changeAccountCost(p, func(cost *basis) { cost.remove(&l) })
	b.post(p, sum)
}

func (b *Book) restateTrade(e *model.Event, entry *Entry, was, now *model.Trade) {
	sum := b.holdingOf(entry)
	old, oldMoney, s := b.booked(e, entry, sum, was)
	l, m := lotOf(e, entry, now)
	keepRates(l.ThirdFees, old.ThirdFees)
	b.valuer.value(l.ThirdFees, sum, e.RecordedAt)
	p := b.posting(e, PostedRestatement, sum, &old)
	p.pay(&old, &oldMoney, -1)
	p.pay(&l, &m, 1)
	if i := sum.cost.find(l.OrderID, l.TradeID); i >= 0 {
		sum.cost.lots[i].ThirdFees = l.ThirdFees
	}
	if more := l.BaseFee.Sub(old.BaseFee); !more.IsZero() {
		change := &Lot{Qty: more.Neg(), BaseFee: more, Price: l.Price, VenueTime: old.VenueTime, Number: old.Number}
		if change.Number == 0 {
			change.Number = b.nextLot()
		}
		b.addLot(p, sum, change)
		b.changeAccountCost(p, func(cost *basis) { cost.add(change, keptLots) })
	}
	b.post(p, sum)
	if s != nil {
		s.Qty, s.Fee = l.Qty, feesWorth(&l, m.quoteFee)
		b.sharings.review(s.Symbol, s.VenueTime)
	}
}

// keptLotsOf copies the lots that a holding still has of an order.
func keptLotsOf(entry *Entry, cost *basis) []Lot {
	return slices.DeleteFunc(slices.Clone(cost.lots), func(l Lot) bool { return l.OrderID != entry.ID })
}

// reclaim hands a recovered order's trades to its strategy, with their fees.
func (b *Book) reclaim(e *model.Event, entry *Entry) {
	if !entry.Executed().IsPos() {
		return
	}
	from, to := b.holdings.of(owner{symbol: entry.Intent.Symbol}), b.holdingOf(entry)
	lots := keptLotsOf(entry, b.costOf(from))
	rest, m := remainderOf(entry, lots)
	rest.VenueTime, rest.Number = from.cost.through, b.nextLot()
	b.valuer.recall(rest.ThirdFees, from)
	if !rest.Qty.IsZero() {
		lots = append(lots, rest)
	}
	for i := range lots {
		l := &lots[i]
		p := b.posting(e, PostedReclaim, from, l)
		p.pay(l, &m, -1)
		b.removeLot(p, from, l)
		b.post(p, from)
		p = b.posting(e, PostedReclaim, to, l)
		p.pay(l, &m, 1)
		b.addLot(p, to, l)
		b.post(p, to)
		m = money{} // It is known only for the whole order.
	}
	b.offerKept(e, entry)
}

// remainderOf is an order's trades but for some lots, as one at their average price, and the whole order's money.
func remainderOf(entry *Entry, lots []Lot) (rest Lot, m money) {
	var qty, quote dec.D
	for i := range entry.Legs {
		qty, quote = qty.Add(entry.Legs[i].TradedQty), quote.Add(entry.Legs[i].TradedQuote)
	}
	trade := model.Trade{OtherFees: slices.Clone(entry.Fees)}
	baseAsset, quoteAsset := model.Assets(entry.Intent.Symbol)
	var rounding dec.D
	if paid := entry.QuoteAmounts; len(paid) == 1 && paid[0].Asset == quoteAsset {
		rounding = signed(quote.Sub(paid[0].Amount), entry.Intent.Side)
	}
	for _, l := range lots {
		traded := l.Qty.Add(l.BaseFee).Abs()
		qty, quote = qty.Sub(traded), quote.Sub(traded.Mul(l.Price))
		trade.OtherFees = model.Plus(trade.OtherFees, baseAsset, l.BaseFee.Neg())
		for _, fee := range l.ThirdFees {
			trade.OtherFees = model.Plus(trade.OtherFees, fee.Asset, fee.Amount.Neg())
		}
	}
	price, _ := quote.Div(qty)
	trade.Qty, trade.Price = qty, price.Trunc(dec.MaxPlaces)
	rest, m = lotOf(&model.Event{}, entry, &trade)
	m.rounding = rounding
	return rest, m
}
