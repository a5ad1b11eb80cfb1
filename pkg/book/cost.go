package book

import (
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// keptLots trades of a position, at least, can still be put in order or taken out exactly.
const keptLots = 512

// standing is a position at average cost. qty and cost are negative for a short.
type standing struct{ qty, cost, realized dec.D }

func value(qty, price dec.D) dec.D { return qty.Mul(price).Trunc(dec.MaxPlaces) }

// after is the position once qty has been bought, or sold if it is negative. Realised
// less cost is always the cash flow, so what a division cuts off is realised when the rest closes.
func (s standing) after(qty, price dec.D) standing {
	next := standing{qty: s.qty.Add(qty)}
	switch {
	case s.qty.Sign()*qty.Sign() >= 0:
		next.cost = s.cost.Add(value(qty, price))
	case next.qty.Sign() == s.qty.Sign():
		next.cost, _ = s.cost.Mul(next.qty).Div(s.qty)
		next.cost = next.cost.Trunc(dec.MaxPlaces)
	default: // Flat, or flipped.
		next.cost = value(next.qty, price)
	}
	next.realized = s.realized.Add(next.cost.Sub(s.cost)).Sub(value(qty, price))
	return next
}

// entryPrice is empty when flat.
func (s standing) entryPrice() string {
	price, err := s.cost.Div(s.qty)
	if err != nil {
		return ""
	}
	return price.Trunc(dec.MaxPlaces).String()
}

// lot is a trade, or an adjustment.
type lot struct {
	orderID, tradeID string
	qty, price       dec.D
	at               time.Time
	// then is the position after it.
	then standing
}

// basis follows a position through its trades in the venue's order, which a late trade or a bust rewrites.
type basis struct {
	// base is the position before the lots, and through the time of the last trade in it.
	base    standing
	through time.Time
	lots    []lot
}

func (b *basis) before(i int) standing {
	if i == 0 {
		return b.base
	}
	return b.lots[i-1].then
}

func (b *basis) now() standing { return b.before(len(b.lots)) }

// upTo counts the lots at or before a time.
func (b *basis) upTo(at time.Time) int {
	i := len(b.lots)
	for i > 0 && b.lots[i-1].at.After(at) {
		i--
	}
	return i
}

func (b *basis) restate(from int) {
	for i := from; i < len(b.lots); i++ {
		b.lots[i].then = b.before(i).after(b.lots[i].qty, b.lots[i].price)
	}
}

// add books a lot, and returns the change in realised profit.
func (b *basis) add(l lot) dec.D {
	was, i := b.now().realized, b.upTo(l.at)
	b.lots = slices.Insert(b.lots, i, l)
	b.restate(i)
	if len(b.lots) >= 2*keptLots {
		b.base, b.through = b.lots[keptLots-1].then, b.lots[keptLots-1].at
		b.lots = slices.Delete(b.lots, 0, keptLots)
	}
	return b.now().realized.Sub(was)
}

// remove takes a lot out, and returns the change in realised profit. One that is no longer kept is traded back at its own price.
func (b *basis) remove(l lot) dec.D {
	was := b.now().realized
	i := slices.IndexFunc(b.lots, func(kept lot) bool { return kept.orderID == l.orderID && kept.tradeID == l.tradeID })
	if i >= 0 {
		b.lots = slices.Delete(b.lots, i, i+1)
	} else {
		b.base = b.base.after(l.qty.Neg(), l.price)
	}
	b.restate(max(i, 0))
	return b.now().realized.Sub(was)
}

func (b *basis) view() *pb.CostBasis {
	view := &pb.CostBasis{Qty: b.base.qty.String(), Cost: b.base.cost.String(), Realized: b.base.realized.String(), Through: pb.At(b.through)}
	for _, l := range b.lots {
		view.Lots = append(view.Lots, &pb.CostBasis_Lot{
			OrderId: l.orderID, TradeId: l.tradeID, Qty: l.qty.String(), Price: l.price.String(), VenueTime: pb.At(l.at),
		})
	}
	return view
}

func basisFromView(view *pb.CostBasis) *basis {
	b := &basis{base: standing{dec.Of(view.GetQty()), dec.Of(view.GetCost()), dec.Of(view.GetRealized())}, through: pb.Time(view.GetThrough())}
	for _, l := range view.GetLots() {
		b.lots = append(b.lots, lot{
			orderID: l.GetOrderId(), tradeID: l.GetTradeId(), qty: dec.Of(l.GetQty()), price: dec.Of(l.GetPrice()), at: pb.Time(l.GetVenueTime()),
		})
	}
	b.restate(0)
	return b
}
