package flatten

import (
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/venue"
)

// A stop stays for as long as it can. A reduce-only one cannot overshoot, so it goes only once its position has.
// Any other locks the coins, or could fire beside our order. It goes just before that order, and is put back if need be.

// guards reports whether an order is a stop that still protects the position.
func (p *Position) guards(o *order.Order) bool {
	return o.Intent.Trigger == model.StopLoss && o.TriggeredAt.IsZero() && !o.Status.Final() && !o.CancelRequested &&
		!p.RemainingQty.IsZero() && !p.notHeld() && o.Intent.Side == p.side() &&
		(o.Protective || o.Intent.ReduceOnly || !o.AtRisk().GreaterThan(p.RemainingQty.Abs()))
}

// Awaited counts the orders that must end before the flatten can. The stops of a position that remains need not.
func (p *Position) Awaited() (n int) {
	for _, o := range p.Open {
		if (!o.Status.Final() && !p.guards(o)) || p.feeUnknown(o) {
			n++
		}
	}
	return n
}

// feeUnknown is true of a purchase of coins that may turn out smaller, by a fee that is taken from them.
func (p *Position) feeUnknown(o *order.Order) bool {
	return o.Intent.Side == model.Buy && !model.IsPerpetual(p.Symbol) && (!o.FillsComplete() || o.FeesPending())
}

func (plan *Plan) cancelUnwanted(m Market, positions []*Position) {
	for _, p := range positions {
		for _, o := range p.Open {
			spared := o.ID == p.UnderWay || (p.guards(o) && (p.GivenUp || p.dust(m) == ""))
			if !spared && !o.Status.Final() && !o.CancelRequested && mayRest(o) {
				plan.Cancel = append(plan.Cancel, o.ID)
			}
		}
	}
}

// mayRest is false of an order that trades at once or never, and has left. No cancel can reach it.
func mayRest(o *order.Order) bool {
	return o.Intent.Trigger != model.NoTrigger || o.Intent.TimeInForce == model.GTC || o.AwaitsAttempt()
}

// awaitsCancels gives the venue a moment to end the orders. After that, whatever they cannot trade is closed without them.
func (p *Position) awaitsCancels(f *model.Flatten, now time.Time) bool {
	return slices.ContainsFunc(p.Open, func(o *order.Order) bool {
		found := !o.CreatedAt.After(f.StartedAt) || slices.Contains(p.Stops, o.ID)
		prompt := o.Doubt() == "" && o.LiveLeg().Cancel.Attempt <= 1 && now.Sub(o.UpdatedAt).Abs() < order.DoubtAfter
		return found && prompt && !o.Status.Final() && !p.guards(o)
	})
}

// free is the part of the position that no order may yet close, also none in doubt. It counts on the stops being released.
func (p *Position) free() dec.D {
	free := p.RemainingQty.Abs()
	for _, o := range p.Open {
		switch {
		case o.Intent.Side == p.side() && !p.guards(o):
			free = free.Sub(o.AtRisk())
		case o.Intent.Side != p.side() && p.feeUnknown(o):
			free = free.Sub(o.Executed())
		}
	}
	return dec.Max(free, dec.D{})
}

func (p *Position) awaitOrders() {
	p.StuckSince = time.Time{}
	p.wait(CodeOrdersOpen, "orders that have not ended may yet close it")
	for _, o := range p.Open {
		if o.Doubt() != "" {
			p.wait(CodeInDoubt, "order %s is in doubt, and keeps its quantity: %s", o.ID, o.Doubt())
		}
	}
}

// release cancels the stops that stand in the way of closing a position, and reports whether there are any.
func (plan *Plan) release(p *Position) (some bool) {
	for _, o := range p.Open {
		if !p.guards(o) || o.Intent.ReduceOnly {
			continue
		}
		plan.Cancel, some = append(plan.Cancel, o.ID), true
		if len(p.Stops) < maxStops {
			p.Stops, p.Changed = append(slices.Clip(p.Stops), o.ID), true
		}
		p.wait(CodeOrdersOpen, "its stops are being cancelled")
	}
	return some
}

// putStopBack places the first released stop again, for as much of the position as no other order may close.
func (plan *Plan) putStopBack(m Market, p *Position) {
	stop, room := p.Stop, p.free()
	if stop != nil && (!stop.Status.Final() || (room.LessThan(p.RemainingQty.Abs()) && !p.RemainingQty.IsZero())) {
		return // It may yet fire, or another order may yet trade.
	}
	p.Stops, p.Changed = p.Stops[1:], true
	if stop == nil || stop.Intent.Side != p.side() {
		return
	}
	for _, o := range p.Open {
		if p.guards(o) {
			room = room.Sub(o.AtRisk())
		}
	}
	if terms := StopAgain(stop, room, m.Rules); terms != nil {
		plan.place(p, terms)
	}
}

// StopAgain is a cancelled stop's terms for no more than room, or nil if the venue takes no such order. They lack what names them.
func StopAgain(stop *order.Order, room dec.D, rules venue.Instrument) *model.Intent {
	was := stop.Intent
	terms := &model.Intent{
		Strategy: was.Strategy, Symbol: was.Symbol, Side: was.Side, Type: was.Type, TimeInForce: was.TimeInForce, SelfTrade: was.SelfTrade,
		Trigger: was.Trigger, TriggerPrice: was.TriggerPrice, Price: stop.Price, Tags: was.Tags,
		Qty: roundDown(dec.Min(room, stop.Qty.Sub(stop.Executed())), rules.Qty.Step),
	}
	if !terms.Qty.IsPos() || rules.Check(terms) != nil {
		return nil
	}
	return terms
}
