package desk

import (
	"cmp"
	"slices"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
)

// An exit can only reduce its strategy's position. One position may have a stop, a target and a close at once, since
// whichever trades first has the others trimmed (fitting.go). So orders are summed within a lane, and not across lanes.

// lanes is a set of the ways in which an order comes to trade.
type lanes uint8

const (
	// stopLane waits for the market to move against the position, and restingLane for it to move in its favour.
	stopLane lanes = 1 << iota
	restingLane
	// nowLane trades as it arrives.
	nowLane
)

func endsAtOnce(terms *model.Intent) bool {
	return terms.Type == model.Market || terms.TimeInForce == model.IOC || terms.TimeInForce == model.FOK
}

// laneOf goes by the arrival quote. Without one, a limit order is taken to rest.
func laneOf(terms *model.Intent) lanes {
	waits, touch := proposal{terms: terms, quote: terms.ArrivalQuote}.held(), terms.ArrivalQuote.Touch(terms.Side)
	switch {
	case waits && terms.Trigger == model.StopLoss:
		return stopLane
	case waits:
		return restingLane
	case endsAtOnce(terms), touch.IsPos() && !terms.PostOnly && !terms.IsKeener(touch, terms.Price):
		return nowLane
	}
	return restingLane
}

// homeLane is where an open order stays, unless it trades first.
func homeLane(o *order.Order) lanes {
	waits := o.Intent.Trigger != model.NoTrigger && o.TriggeredAt.IsZero()
	switch {
	case o.Intent.Trigger == model.StopLoss:
		return stopLane
	case !waits && endsAtOnce(o.Intent):
		return nowLane
	case !o.Legs[0].Known():
		return laneOf(o.Intent)
	}
	return restingLane
}

// lanesOf adds nowLane for an open order that may be about to trade.
func lanesOf(o *order.Order) lanes {
	unseen, terms := !o.Legs[0].Known(), o.Intent
	unquoted := terms.ArrivalQuote == nil && terms.Trigger == model.NoTrigger && !terms.PostOnly
	repriced := o.Amending() && terms.IsKeener(o.Amend.Price, o.Price)
	if repriced || (unseen && (unquoted || laneOf(terms) == nowLane)) || (!o.TriggeredAt.IsZero() && endsAtOnce(terms)) {
		return homeLane(o) | nowLane
	}
	return homeLane(o)
}

// rivalLanes hold the orders that count against an exit. The venue does not hold back one that is not reduce-only.
func rivalLanes(terms *model.Intent) lanes {
	lane := laneOf(terms)
	if lane != stopLane && !terms.ReduceOnly {
		return restingLane | nowLane
	}
	return lane
}

// reducible is how much of a position an order on a side can close.
func reducible(position dec.D, side model.Side) dec.D {
	if side == model.Buy {
		position = position.Neg()
	}
	return dec.Max(position, dec.D{})
}

// openOn lists, oldest first, a strategy's open orders on one side of a symbol.
func (d *Desk) openOn(strategy, symbol string, side model.Side) []*book.Entry {
	entries := slices.DeleteFunc(d.ours(strategy, symbol), func(e *book.Entry) bool { return e.Intent.Side != side })
	slices.Reverse(entries)
	return entries
}

// fits reports whether a quantity covers some terms, and their strategy's open orders on their side that count.
func (d *Desk) fits(terms *model.Intent, within dec.D, counts func(*book.Entry) bool) bool {
	exposure, _ := d.book.Exposure(terms.Strategy, terms.Symbol)
	room := within.Sub(terms.Qty)
	if !terms.Qty.IsPos() || room.IsNeg() {
		return false
	}
	if own := face(exposure, terms.Side); len(d.spared) == 0 && !own.free.Add(own.reducing).GreaterThan(room) {
		return true
	}
	for entry := range d.book.Unsettled() {
		if of := entry.Intent; of.Side == terms.Side && !entry.Status.Final() && covers(terms.Strategy, terms.Symbol, of) && counts(entry) {
			room = room.Sub(entry.AtRisk()).Sub(entry.SpareRisk(&d.env))
		}
	}
	return !room.IsNeg()
}

// isExit judges a new order, or what an amend would leave of the order that it replaces. A new one
// need not count the orders that are being cancelled, as it can wait for them.
func (d *Desk) isExit(terms *model.Intent, replaces *order.Order) bool {
	rivals := rivalLanes(terms)
	return d.fits(terms, d.roomFor(terms), func(e *book.Entry) bool {
		return e.Order != replaces && lanesOf(e.Order)&rivals != 0 && (replaces != nil || e.Status != model.Canceling)
	})
}

// roomFor is what an exit and its rivals may come to. A stop that the venue bounds may stand beside the one that it is to replace.
func (d *Desk) roomFor(terms *model.Intent) dec.D {
	room := d.beforeFees(positionOf{terms.Strategy, terms.Symbol}, terms.Side)
	if laneOf(terms) == stopLane && d.venueBounds(terms) {
		return room.Add(room)
	}
	return room
}

// venueBounds reports whether the venue itself keeps an order within its strategy's position, however many there are
// of them: it is reduce-only, and nobody else holds or bids for anything that it could close.
func (d *Desk) venueBounds(terms *model.Intent) bool {
	if !terms.ReduceOnly {
		return false
	}
	own, _ := d.book.Exposure(terms.Strategy, terms.Symbol)
	all, _ := d.book.AccountExposure(terms.Symbol)
	held := reducible(own.Qty, terms.Side)
	return !terms.Qty.GreaterThan(held) && !reducible(all.Qty, terms.Side).GreaterThan(held) &&
		!entering(all, terms.Side).GreaterThan(entering(own, terms.Side))
}

// entering is what open orders may add to the position that a side closes.
func entering(e book.Exposure, closing model.Side) dec.D {
	if closing == model.Sell {
		return e.WorkingBuy
	}
	return e.WorkingSell
}

// classify says how a new order stands to its strategy's position. Most need no answer unless a limit refuses them.
func (d *Desk) classify(accepted *model.Accepted) {
	terms := accepted.Intent
	stop := terms.Trigger == model.StopLoss
	if !stop && !terms.ReduceOnly && (d.watchOf(terms.Strategy, terms.Symbol) == nil || laneOf(terms) != nowLane) {
		return
	}
	accepted.Exit = d.isExit(terms, nil) || d.venueBounds(terms)
	accepted.Protective = stop && (accepted.Exit || (terms.ReduceOnly && d.closable(terms.Strategy, terms.Symbol, terms.Side).IsPos()))
}

// staysExit says whether an order is an exit after an amend. As for a new one, most need no answer.
func (d *Desk) staysExit(entry *book.Entry, amendment *model.Amendment) bool {
	if !entry.Exit && !entry.Intent.ReduceOnly && d.newRiskStopped(entry.Intent.Strategy) == nil && d.leverageUnset(entry.Intent) == nil {
		return false
	}
	qty, remainder := dec.Or(amendment.Qty, entry.Qty), *entry.Intent
	remainder.Qty, remainder.Price, remainder.ArrivalQuote = qty.Sub(entry.Executed()), dec.Or(amendment.Price, entry.Price), d.liveQuote(entry)
	return (entry.Exit && !qty.GreaterThan(entry.Qty)) || d.isExit(&remainder, entry.Order) || d.venueBounds(&remainder)
}

// checkRisk holds a new order, or the remainder of an amended one, against all that bounds new risk.
// For an exit that something of that would have refused, passed is the code.
func (d *Desk) checkRisk(r request, terms *model.Intent, replaces *order.Order) (passed string, refusal *model.Refusal) {
	if refusal = cmp.Or(d.newRiskStopped(terms.Strategy), d.whileFlattening(terms), d.leverageUnset(terms)); refusal == nil {
		refusal = d.checkLimits(r, terms, replaces)
	}
	if refusal == nil || !d.isExit(terms, replaces) {
		return "", refusal
	}
	return refusal.GetCode(), d.checkExit(r, terms, replaces)
}

// checkExit refuses only what cannot trap a position: a limit price that gives too much away now, and a flood of exits.
// They have a message rate of their own, so that other orders cannot use it up.
func (d *Desk) checkExit(r request, terms *model.Intent, replaces *order.Order) *model.Refusal {
	p, strategy := d.propose(terms, replaces), terms.Strategy
	own, shared := d.settings.LimitsOf(strategy), d.settings.Limits
	if terms.Price.IsPos() && p.reference().IsPos() && !p.backsOff() && laneOf(terms) != stopLane {
		if refusal := cmp.Or(p.checkCollar(own.PriceCollar), p.checkCollar(shared.PriceCollar)); refusal != nil {
			refusal.Message += "; to exit at any price, send a market order"
			return refusal
		}
	}
	const exitsOf = "exits of "
	ownNext, ownRefusal := d.nextSlot(exitsOf+strategy, own.MessageRate, r.receivedAt)
	sharedNext, sharedRefusal := d.nextSlot(exitsOf, shared.MessageRate, r.receivedAt)
	if refusal := cmp.Or(ownRefusal, sharedRefusal); refusal != nil {
		refusal.Message += ", and as many exits again"
		return refusal
	}
	d.rates[exitsOf+strategy], d.rates[exitsOf] = ownNext, sharedNext
	return nil
}

// crowded reports whether an exit that has never been sent must wait for older orders to end or shrink.
// Its entry is nil while it is being accepted.
func (d *Desk) crowded(accepted *model.Accepted, entry *book.Entry) bool {
	terms := accepted.Intent
	blocks := func(room dec.D, within lanes) bool {
		return !d.fits(terms, room, func(e *book.Entry) bool { return (entry == nil || e.Rank < entry.Rank) && lanesOf(e.Order)&within != 0 })
	}
	needsRoom := d.needsRoom(terms, entry)
	if (needsRoom || accepted.Passed != "") && blocks(d.roomFor(terms), rivalLanes(terms)) {
		return true
	}
	if !needsRoom {
		return false
	}
	of := positionOf{terms.Strategy, terms.Symbol}
	held := dec.Max(d.closable(of.strategy, of.symbol, terms.Side), terms.Qty) // It may be larger by the fees.
	return blocks(held.Add(d.guardedForNobody(of, terms.Side)), stopLane|nowLane)
}

// unsentExit returns the acceptance of an exit that has had no attempt, and otherwise nil.
func unsentExit(entry *book.Entry) *model.Accepted {
	if !entry.Exit || entry.Legs[0].Place.Attempt > 0 || entry.Status.Final() {
		return nil
	}
	return model.As[*model.Accepted](entry.History()[0])
}

// needsRoom reports whether a close that is not reduce-only cannot stand beside its strategy's stops:
// together they could pass a position limit, or the stops have tied up the coins.
func (d *Desk) needsRoom(terms *model.Intent, entry *book.Entry) bool {
	if terms.ReduceOnly || laneOf(terms) != nowLane {
		return false
	}
	var uncounted dec.D
	if entry == nil {
		uncounted = terms.Qty
	}
	own, _ := d.book.Exposure(terms.Strategy, terms.Symbol)
	all, _ := d.book.AccountExposure(terms.Symbol)
	passes := func(e book.Exposure, limit dec.D, limited bool) bool {
		f := face(e, terms.Side)
		return limited && f.position.Add(f.free).Add(uncounted).GreaterThan(limit)
	}
	ownLimit, ownLimited := d.settings.LimitsOf(terms.Strategy).PositionBound(terms.Symbol, terms.Side)
	sharedLimit, sharedLimited := d.settings.Limits.PositionBound(terms.Symbol, terms.Side)
	if passes(own, ownLimit, ownLimited) || passes(all, sharedLimit, sharedLimited) {
		return true
	}
	balances := d.book.Account.Balances
	base, _ := model.Assets(terms.Symbol)
	return terms.Side == model.Sell && !model.IsPerpetual(terms.Symbol) && len(balances) > 0 &&
		all.WorkingSell.Add(uncounted).GreaterThan(balances[base].Free.Add(balances[base].Locked))
}

// setStanding tells the rules what the desk knows of an order that is about to be decided on.
func (d *Desk) setStanding(entry *book.Entry, in order.Input) {
	d.env.Halt, d.env.Crowded = nil, false
	if entry == nil {
		if place, is := in.(order.Place); is && place.Exit {
			d.env.Crowded = d.crowded(place.Accepted, nil)
		}
		return
	}
	amend, amending := in.(order.Amend)
	d.env.Halt = d.haltFor(entry, entry.Exit || (amending && amend.Exit))
	if accepted := unsentExit(entry); accepted != nil {
		d.env.Crowded = d.crowded(accepted, entry)
	}
}
