package desk

import (
	"slices"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/services/fsm/flatten"
)

// A stop that has given way to a close is put back, for what that close has left of the position.

const putBackKey = "put-back:"

// yielded is a protective order that has been trimmed or cancelled for a close, and what it was for until then.
type yielded struct {
	stop *book.Entry
	qty  dec.D
}

func (w *followed) yield(stop *book.Entry, qty dec.D) {
	if !slices.ContainsFunc(w.yielded, func(y yielded) bool { return y.stop.ID == stop.ID }) {
		w.yielded = append(w.yielded, yielded{stop, qty})
	}
}

// forgoStops is for a request to cancel the stops in some scope, which must not then come back. An empty id means all of them.
func (d *Desk) forgoStops(strategy, symbol string, id model.OrderID) {
	forgo := func(w *followed) {
		w.yielded = slices.DeleteFunc(w.yielded, func(y yielded) bool { return covers(strategy, symbol, y.stop.Intent) && (id == "" || id == y.stop.ID) })
	}
	if id == "" {
		for _, w := range d.protection.watches {
			forgo(w)
		}
	} else if w := d.watchOf(strategy, symbol); w != nil {
		forgo(w)
	}
}

func (d *Desk) putStopsBack(w *followed) {
	if len(w.yielded) == 0 {
		return
	}
	if d.flattening(w.strategy, w.symbol) != nil { // It may give up.
		d.reviewAt(w, d.env.Now.Add(lookAgainAfter))
		return
	}
	for _, entry := range w.orders {
		if entry.Intent.Trigger != model.StopLoss && laneOf(entry.Intent) == nowLane {
			return
		}
	}
	w.yielded = slices.DeleteFunc(w.yielded, func(y yielded) bool { return !d.full() && d.putBack(w, y) })
}

// putBack reports false if the stop's time has yet to come.
func (d *Desk) putBack(w *followed, y yielded) (done bool) {
	stop, side := y.stop, y.stop.Intent.Side
	if stop.Status == model.Canceling || (stop.Amending() && !stop.Status.Final()) {
		return false
	}
	room := d.closable(w.strategy, w.symbol, side)
	for _, entry := range w.orders {
		if entry.Protective && entry.Intent.Side == side && entry.Status != model.Canceling {
			room = room.Sub(entry.AtRisk())
		}
	}
	switch {
	case !room.IsPos(), !stop.TriggeredAt.IsZero(), !d.haltsSpare(w.strategy, stop.CreatedAt):
	case !stop.Status.Final():
		if left := dec.Min(y.qty, stop.AtRisk().Add(room)); left.GreaterThan(stop.AtRisk()) {
			d.trim(w, stop, left, true)
		}
	case stop.Status == model.Canceled && cancelCause(stop) == causeRoom:
		if terms := flatten.StopAgain(stop.Order, room, d.instruments[w.symbol]); terms != nil {
			terms.Account, terms.Key, terms.ParentID = d.settings.Name, putBackKey+string(stop.ID), stop.Intent.ParentID
			terms.SendBy = d.env.Now.Add(trimWithin)
			if id := d.orderID(w.strategy, terms.Key); !d.taken(id, terms) {
				d.inform(id, nil, order.Place{Accepted: &model.Accepted{Intent: terms, ReceivedAt: d.env.Now, Exit: true, Protective: true}})
			}
		}
	}
	return true
}
