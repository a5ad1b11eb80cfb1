package desk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
)

// Exits follow their position. As it shrinks they are trimmed, newest first, and once it is gone they are cancelled.
// Otherwise they would go on to close what other strategies hold.

const (
	// The causes of the desk's own cancels.
	causeSurplus, causeRoom, causeLimit = "a smaller position", "an exit that needs its place", "the position limit"

	trimKey = "trim-"
	// trimWithin is long, since a stop that has been cancelled for its replacement must be put back however late.
	trimWithin                  = 24 * time.Hour
	retrimAfter, lookAgainAfter = 10 * time.Second, time.Second

	// AnomalyPastLimit is an exit that traded after its position had gone, and took its strategy past the position limit.
	AnomalyPastLimit = "EXIT_PAST_LIMIT"
)

// fitExits stops where the record is full.
func (d *Desk) fitExits(w *followed) {
	entries := w.sorted()
	for _, side := range [...]model.Side{model.Buy, model.Sell} {
		d.fitSide(w, side, slices.DeleteFunc(slices.Clone(entries), func(e *book.Entry) bool { return e.Intent.Side != side }))
		if exited := &w.exited[book.SideIndex(side)]; exited.IsPos() && !d.full() {
			if d.keepWithinLimit(w, side); !d.full() {
				*exited = dec.D{}
			}
		}
	}
	d.putStopsBack(w)
	exposure, _ := d.book.Exposure(w.strategy, w.symbol)
	w.steadyAt = exposure.Qty
	w.steady = !slices.ContainsFunc(entries, func(e *book.Entry) bool { return !e.Exit || unsentExit(e) != nil })
}

// fitting is one side of a position, as a review goes through its orders.
type fitting struct {
	// fees is what an exit may ask for beyond the whole lots that are held.
	held, fees dec.D
	// crowding means that a close waits for the stops.
	crowding bool
	// nobodys is what the stops so far have left of the holding that no strategy has. Few reviews need it.
	nobodys *dec.D
}

func (f *fitting) butForFees(qty, room dec.D) bool {
	return room.IsPos() && !qty.GreaterThan(room.Add(f.fees))
}

func (d *Desk) fitSide(w *followed, side model.Side, entries []*book.Entry) {
	if len(entries) == 0 {
		return
	}
	held, reserved := d.closable(w.strategy, w.symbol, side), d.reserved(entries)
	fit := fitting{held: held, fees: d.beforeFees(w.positionOf, side).Sub(held), crowding: reserved.IsPos()}
	room := [...]dec.D{stopLane: held.Sub(reserved), restingLane: held, nowLane: held}
	for _, entry := range entries {
		if d.full() {
			return
		}
		lane := homeLane(entry.Order)
		if entry.Status == model.Canceling {
			d.stand(entry, entry.Exit, entry.Protective && held.IsPos())
			continue
		}
		allowed := dec.Max(room[lane], dec.D{})
		if lane == stopLane {
			allowed = d.judgeStop(w, entry, &fit, allowed)
		}
		if entry.Exit {
			room[lane] = room[lane].Sub(dec.Min(entry.AtRisk(), allowed))
		}
		switch qty, givesWay := entry.AtRisk(), lane == stopLane && fit.crowding; {
		case !qty.GreaterThan(allowed):
		case givesWay || !entry.Exit || !fit.butForFees(qty, allowed):
			if givesWay && entry.Protective && !entry.Intent.ReduceOnly {
				w.yield(entry, qty)
			}
			d.shrink(w, entry, allowed, givesWay)
		case lane != nowLane:
			d.shed(w, entry, allowed)
		}
		if unsentExit(entry) != nil {
			d.inform(entry.ID, entry, order.Tick{})
			d.reviewAt(w, d.env.Now.Add(lookAgainAfter))
		}
	}
}

// reserved is what the stops must give up, while a close waits for that.
func (d *Desk) reserved(entries []*book.Entry) (qty dec.D) {
	if !slices.ContainsFunc(entries, func(e *book.Entry) bool { return unsentExit(e) != nil && d.needsRoom(e.Intent, e) }) {
		return qty
	}
	for _, entry := range entries {
		if homeLane(entry.Order) == nowLane {
			qty = qty.Add(entry.AtRisk())
		}
	}
	return qty
}

func (d *Desk) stand(entry *book.Entry, exit, protective bool) {
	if entry.Exit != exit || entry.Protective != protective {
		d.inform(entry.ID, entry, order.Standing{Exit: exit, Protective: protective})
	}
}

// judgeStop says whether a stop is protective, and returns how large it may stay. room is what older stops leave of the position.
func (d *Desk) judgeStop(w *followed, stop *book.Entry, fit *fitting, room dec.D) (allowed dec.D) {
	qty, terms, held := stop.AtRisk(), stop.Intent, fit.held
	if !stop.TriggeredAt.IsZero() && !d.missedMarket(stop) {
		d.reviewAt(w, d.env.Now.Add(order.RaceWindow/4))
	}
	fits := !qty.GreaterThan(room) || (!fit.crowding && fit.butForFees(qty, room))
	var nobodys dec.D
	if !fits && w.mayGuardNobodys(stop) {
		if fit.nobodys == nil {
			fit.nobodys = new(d.nobodys(w.positionOf, terms.Side))
		}
		nobodys = dec.Min(*fit.nobodys, qty.Sub(room))
		*fit.nobodys = fit.nobodys.Sub(nobodys)
	}
	if nobodys.IsZero() && (stop.Exit || (stop.Qty.IsPos() && fits)) {
		d.stand(stop, true, held.IsPos())
		return room
	}
	wasProtective := stop.Protective
	d.stand(stop, false, terms.ReduceOnly && held.IsPos())
	unassigned := d.closable("", w.symbol, terms.Side)
	switch {
	case fit.crowding && !terms.ReduceOnly && nobodys.IsPos():
		return room.Add(nobodys)
	case fit.crowding && !terms.ReduceOnly:
		return dec.D{}
	case stop.Protective: // It may be meant for an entry that is still filling, and for what the account has inherited.
		exposure, _ := d.book.Exposure(w.strategy, w.symbol)
		return held.Add(entering(exposure, terms.Side)).Add(unassigned)
	case wasProtective && unassigned.IsZero() && nobodys.IsZero():
		d.stand(stop, true, false)
		return dec.D{}
	}
	return qty // The limits have counted it as any other order.
}

// shrink leaves an order no more than is allowed. If it must give way to a close, protection is no reason to keep it.
func (d *Desk) shrink(w *followed, entry *book.Entry, allowed dec.D, givesWay bool) {
	terms, cause := entry.Intent, causeSurplus
	if givesWay {
		cause = causeRoom
	}
	closesNow := homeLane(entry.Order) == nowLane
	switch {
	case closesNow && !entry.AwaitsAttempt(), d.settings.WatchOnly: // It is too late, or nothing is ever sent.
	case terms.ReduceOnly && !d.othersHold(w, terms.Side):
		d.leaveToVenue(w)
	case d.mayLackHistory(), d.instruments == nil:
		d.reviewAt(w, d.env.Now.Add(lookAgainAfter))
	case closesNow, d.wholeLots(w.symbol, allowed).IsZero():
		d.cancelSurplus(entry, cause)
	case entry.Amending():
	case d.holds(w.symbol):
		d.reviewAt(w, d.env.Now.Add(lookAgainAfter))
	case !d.trim(w, entry, d.wholeLots(w.symbol, allowed), entry.Protective && !givesWay):
		d.cancelSurplus(entry, cause)
	}
}

// shed trims the fees from an exit that was sized by its purchase. Where that cannot be done, the order stays as it is.
func (d *Desk) shed(w *followed, entry *book.Entry, allowed dec.D) {
	switch {
	case d.settings.WatchOnly, entry.Amending(), !entry.LiveLeg().Known():
	case d.mayLackHistory(), d.instruments == nil, d.holds(w.symbol):
		d.reviewAt(w, d.env.Now.Add(lookAgainAfter))
	default:
		d.trim(w, entry, d.wholeLots(w.symbol, allowed), true)
	}
}

// othersHold reports whether a strategy's reduce-only orders could close more than its own position.
func (d *Desk) othersHold(w *followed, side model.Side) bool {
	all, _ := d.book.AccountExposure(w.symbol)
	own, _ := d.book.Exposure(w.strategy, w.symbol)
	return reducible(all.Qty, side).GreaterThan(reducible(own.Qty, side))
}

func (d *Desk) cancelSurplus(entry *book.Entry, cause string) {
	d.inform(entry.ID, entry, order.Cancel{CancelRequested: request{receivedAt: d.env.Now}.cancel(cause)})
}

// trim amends an order down to what is left. It reports false if it cannot, and the order had better be cancelled.
// One that is to be kept is tried again, since a stop that is too large is better than none.
func (d *Desk) trim(w *followed, entry *book.Entry, left dec.D, keep bool) bool {
	if last := entry.Amend; !keep && last != nil && last.State == model.AmendHasFailed && strings.HasPrefix(last.Key, trimKey) {
		return false
	}
	failed := entry.Amend != nil && entry.Amend.State == model.AmendHasFailed
	if keep && failed && d.env.Now.Before(w.trimAfter) {
		d.reviewAt(w, w.trimAfter)
		return true
	}
	w.trimAfter = d.env.Now.Add(retrimAfter)
	amendment := &model.Amendment{
		Order: &model.OrderRef{Strategy: w.strategy, Ref: string(entry.ID)}, Key: fmt.Sprint(trimKey, entry.Version),
		Qty: entry.Executed().Add(left), SendBy: d.env.Now.Add(trimWithin),
	}
	version := entry.Version
	_, refusal := d.decide(entry.ID, entry, order.Amend{
		AmendRequested: &model.AmendRequested{Amendment: amendment, ReceivedAt: d.env.Now, Exit: entry.Exit, Trims: true},
		Resizable:      d.instruments[w.symbol].Resizable && entry.Intent.Trigger == model.NoTrigger,
		Admit: func(remainder *model.Intent, way order.Way) *model.Refusal {
			if !way.InPlace && !entry.TriggeredAt.IsZero() {
				return model.Refuse(pb.CodeNotAmendable, "the venue takes no new order whose trigger the market has passed")
			}
			return d.admitChange(entry, remainder, way, true)
		},
	})
	if entry.Version > version {
		return true
	}
	if code := refusal.GetCode(); !keep || code == pb.CodeQtyOutOfRange || code == pb.CodeNotionalRange { // What is left is too small to trade.
		return false
	}
	d.reviewAt(w, w.trimAfter)
	return true
}

// keepWithinLimit follows an exit's trade. The strategy's other orders on that side were allowed for the position that it had then.
func (d *Desk) keepWithinLimit(w *followed, side model.Side) {
	limit, limited := d.settings.LimitsOf(w.strategy).PositionBound(w.symbol, side)
	exposure, _ := d.book.Exposure(w.strategy, w.symbol)
	f := face(exposure, side)
	room := limit.Sub(f.position)
	if !limited || d.mayLackHistory() || !f.free.Add(f.reducing).GreaterThan(room) {
		return
	}
	if room.Add(d.coinFees(w.positionOf, side, w.exited[book.SideIndex(side)])).IsNeg() {
		d.note(&model.Anomaly{Kind: AnomalyPastLimit, Detail: fmt.Sprintf(
			"an exit of strategy %s traded before it could be cancelled: its position in %s is %s, which is past its limit", w.strategy, w.symbol, exposure.Qty)})
	}
	for _, entry := range d.openOn(w.strategy, w.symbol, side) {
		switch left := room.Sub(entry.AtRisk()); {
		case entry.Exit || entry.Protective || entry.Status == model.Canceling || d.full():
		case left.IsNeg() && d.wholeLots(w.symbol, room).IsPos() && w.mayGuardNobodys(entry) && d.nobodys(w.positionOf, side).IsPos():
			if !entry.Amending() && !d.trim(w, entry, d.wholeLots(w.symbol, room), false) {
				d.cancelSurplus(entry, causeLimit)
			}
			room = dec.D{}
		case left.IsNeg() && homeLane(entry.Order) != nowLane:
			d.cancelSurplus(entry, causeLimit)
		default:
			room = left
		}
	}
}
