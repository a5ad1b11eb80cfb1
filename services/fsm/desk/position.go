package desk

import (
	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
)

// facing is an exposure as one side sees it. For a sale, a short position is positive.
type facing struct {
	position dec.D
	// free orders can add to the position. reducing ones can only shrink the account's, and closing ones by all of it.
	free, reducing dec.D
	closing        bool
}

func face(e book.Exposure, side model.Side) facing {
	working, i := book.Sides{e.WorkingBuy, e.WorkingSell}, book.SideIndex(side)
	f := facing{position: e.Qty, free: working[i].Sub(e.Reducing[i]), reducing: e.Reducing[i], closing: e.Closing[i] > 0}
	if side == model.Sell {
		f.position = f.position.Neg()
	}
	return f
}

// worst is the position if the reduce-only orders trade first, and then all the others. They cannot take the
// account's position past nothing. Of a strategy's, those that are no exits count in full, as they can go on to close what others open.
func (p proposal) worst(f facing) dec.D {
	reduced, closable := f.reducing, dec.Max(f.position.Neg(), dec.D{})
	if p.wholeAccount && (f.closing || closable.LessThan(reduced)) {
		reduced = closable
	}
	return f.position.Add(f.free).Add(reduced)
}

// discountExits takes a strategy's reduce-only exits out of its exposure, since they end with its position.
// Those that one move of the market would trade together with the new order still count, for the position at most.
func (d *Desk) discountExits(e *book.Exposure, terms *model.Intent, amended *order.Order) {
	w := d.watchOf(terms.Strategy, terms.Symbol)
	if w == nil {
		return
	}
	together := restingLane | nowLane
	if laneOf(terms) == stopLane {
		together = stopLane | nowLane
	}
	var all, counted dec.D
	for _, entry := range w.orders {
		if of := entry.Intent; entry.Exit && of.ReduceOnly && of.Side == terms.Side && entry.Order != amended && !entry.AtRisk().GreaterThan(reducible(e.Qty, of.Side)) {
			if all = all.Add(entry.AtRisk()); lanesOf(entry.Order)&together != 0 {
				counted = counted.Add(entry.AtRisk())
			}
		}
	}
	surplus, side := all.Sub(dec.Min(counted, reducible(e.Qty, terms.Side))), book.SideIndex(terms.Side)
	working := [...]*dec.D{&e.WorkingBuy, &e.WorkingSell}[side]
	*working, e.Reducing[side] = working.Sub(surplus), e.Reducing[side].Sub(surplus)
}

func (p proposal) checkPosition(limits account.Limits, held book.Exposure) *model.Refusal {
	if len(limits.Position) == 0 || p.bounded || (p.terms.ReduceOnly && p.wholeAccount) {
		return nil
	}
	added := p.terms.BaseQty()
	if p.replaces != nil {
		added = added.Sub(p.replaces.AtRisk())
	}
	own := face(held, p.terms.Side)
	if p.terms.ReduceOnly {
		if own.reducing = own.reducing.Add(added); !p.worst(own).IsPos() { // The strategy's own position covers it.
			return nil
		}
	} else {
		own.free = own.free.Add(added)
	}
	limit, _ := limits.PositionBound(p.terms.Symbol, p.terms.Side)
	if _, listed := limits.Position[p.terms.Symbol]; !listed {
		return model.Refuse(pb.CodePositionLimit, "the position limits do not list %s", p.terms.Symbol)
	}
	if p.terms.QuoteQty.IsPos() && p.quote == nil {
		return p.noQuote()
	}
	worst, side := p.worst(own), "long"
	if !p.buys() {
		side = "short"
	}
	if added.IsPos() && worst.GreaterThan(limit) {
		return model.Refuse(pb.CodePositionLimit, "with its open orders, the position in %s could reach %s %s, and the limit is %s",
			p.terms.Symbol, worst, side, limit).ForNow()
	}
	return nil
}
