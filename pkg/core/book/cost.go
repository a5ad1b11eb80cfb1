package book

import (
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// keptLots trades of a position in a perpetual, at least, can still be put in order or taken out exactly.
const keptLots = 512

// The venue's position is compared some seconds after it was read, and funding is shared as late. For that the
// writer's book recalls the dropped lots of perpetuals, for so long and up to so many.
const recallFor, recalledLots = time.Minute, 256 * keptLots

// standing is a position at average cost. qty and cost are negative for a short.
type standing struct{ qty, cost, realized dec.D }

func value(qty, price dec.D) dec.D { return qty.Mul(price).Trunc(dec.MaxPlaces) }

// after is the position once qty has been bought, or sold if it is negative. Realised
// less cost is always the cash flow, so what a division cuts off is realised when the rest closes.
func (s standing) after(qty, price dec.D) standing {
	next := standing{qty: s.qty.Add(qty)}
	switch {
	case s.qty.Sign()*qty.Sign() >= 0:
		next.cost, next.realized = s.cost.Add(value(qty, price)), s.realized
		return next
	case next.qty.Sign() == s.qty.Sign():
		next.cost, _ = s.cost.Mul(next.qty).Div(s.qty)
		next.cost = next.cost.Trunc(dec.MaxPlaces)
	default: // Flat, or flipped.
		next.cost = value(next.qty, price)
	}
	next.realized = s.realized.Add(next.cost.Sub(s.cost)).Sub(value(qty, price))
	return next
}

// entryPrice is 0 when flat.
func (s standing) entryPrice() dec.D {
	price, _ := s.cost.Div(s.qty)
	return price.Trunc(dec.MaxPlaces)
}

// Lot is a trade, a share of one, a transfer or an adjustment.
type Lot struct {
	OrderID model.OrderID
	TradeID model.TradeID
	// Qty is negative for a sale, and net of BaseFee.
	Qty, Price dec.D
	VenueTime  time.Time
	// Number orders the lots of one timestamp. A share has the number of the lot that it is a part of.
	Number    uint64
	BaseFee   dec.D `schema:"omitzero"`
	ThirdFees []ThirdFee
	// then is the position after it.
	then standing
}

// basis follows a position through its trades in the venue's order, which a late trade or a bust rewrites.
type basis struct {
	// base is the position before the lots, and through the time of the last trade in it.
	base    standing
	through time.Time
	lots    []Lot
	// dropped, unless it is nil, leads up to base. It is in no snapshot.
	dropped *basis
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
	for i > 0 && b.lots[i-1].VenueTime.After(at) {
		i--
	}
	return i
}

func (b *basis) restate(from int) {
	for i := from; i < len(b.lots); i++ {
		b.lots[i].then = b.before(i).after(b.lots[i].Qty, b.lots[i].Price)
	}
}

// ahead counts the lots that come before one with this time and number.
func (b *basis) ahead(at time.Time, number uint64) int {
	i := b.upTo(at)
	for i > 0 && b.lots[i-1].Number >= number && b.lots[i-1].VenueTime.Equal(at) {
		i--
	}
	return i
}

// find returns the place of a trade's newest lot, or -1.
func (b *basis) find(orderID model.OrderID, tradeID model.TradeID) int {
	i := len(b.lots) - 1
	for i >= 0 && (b.lots[i].TradeID != tradeID || b.lots[i].OrderID != orderID) {
		i--
	}
	return i
}

// add books a lot, and keeps so many at least. One with the number of a kept lot joins that, so that a trade which is handed on leaves no trace in the average cost.
func (b *basis) add(l *Lot, keep int) {
	i := b.ahead(l.VenueTime, l.Number)
	if i == len(b.lots) {
		b.lots = append(b.lots, *l)
	} else if b.lots[i].Number != l.Number {
		b.lots = slices.Insert(b.lots, i, *l)
	} else if kept := &b.lots[i]; kept.Qty.Equal(l.Qty.Neg()) && kept.ThirdFees == nil {
		b.lots = slices.Delete(b.lots, i, i+1)
	} else {
		kept.Qty, kept.BaseFee = kept.Qty.Add(l.Qty), kept.BaseFee.Add(l.BaseFee)
	}
	b.restate(i)
	if l.VenueTime.Before(b.through) {
		b.forgetDropped()
	}
	if len(b.lots) >= 2*keep {
		b.drop(len(b.lots) - keep)
	}
}

// rebase moves the base past the oldest lots, which the caller then takes out.
func (b *basis) rebase(count int) {
	last := &b.lots[count-1]
	if b.base = last.then; last.VenueTime.After(b.through) {
		b.through = last.VenueTime
	}
}

func (b *basis) drop(count int) {
	if b.rebase(count); b.dropped != nil {
		old := b.dropped
		old.lots = append(old.lots, b.lots[:count]...)
		for len(old.lots) > recalledLots || (len(old.lots) >= keptLots && b.through.Sub(old.lots[keptLots-1].VenueTime) > recallFor) {
			old.rebase(keptLots)
			old.lots = old.lots[keptLots:]
		}
	}
	b.lots = slices.Delete(b.lots, 0, count)
}

// forgetDropped is for a change that the dropped lots do not show.
func (b *basis) forgetDropped() {
	if b.dropped != nil {
		b.dropped = &basis{base: b.base, through: b.through}
	}
}

// reaching returns the basis with its lots from a time on, as far as they are recalled.
func (b *basis) reaching(at time.Time) *basis {
	if b.dropped == nil || at.After(b.through) {
		return b
	}
	return &basis{base: b.dropped.base, through: b.dropped.through, lots: slices.Concat(b.dropped.lots, b.lots)}
}

// remove takes a lot out. One that is no longer kept is traded back at its own price.
func (b *basis) remove(l *Lot) {
	i := b.find(l.OrderID, l.TradeID)
	if i >= 0 {
		b.lots = slices.Delete(b.lots, i, i+1)
	} else {
		b.base = b.base.after(l.Qty.Neg(), l.Price)
		b.forgetDropped()
	}
	b.restate(max(i, 0))
}

// CostBasis is a position as a snapshot keeps it: its state at some trade, and the trades since, which may yet be reordered.
type CostBasis struct {
	// WholeAccount is set in place of a Strategy.
	WholeAccount        bool
	Strategy, Symbol    string
	Qty, Cost, Realized dec.D
	Through             time.Time
	Lots                []Lot
}

func (b *basis) view() CostBasis {
	return CostBasis{Qty: b.base.qty, Cost: b.base.cost, Realized: b.base.realized, Through: b.through, Lots: b.lots}
}

func basisFromView(view CostBasis) *basis {
	b := &basis{base: standing{view.Qty, view.Cost, view.Realized}, through: view.Through, lots: view.Lots}
	b.restate(0)
	return b
}
