package desk

import (
	"fmt"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// find returns an order from memory or the store, or nil.
func (d *Desk) find(id model.OrderID) *book.Entry {
	if entry := d.book.Get(id); entry != nil {
		return entry
	}
	entry, err := d.store.Entry(id)
	d.fail(err)
	return entry
}

// decide runs an input past an order, which is nil if there is none with this
// ID yet, and records the events. It returns the order.
func (d *Desk) decide(id model.OrderID, entry *book.Entry, in order.Input) (*book.Entry, *model.Refusal) {
	d.setStanding(entry, in)
	d.env.Held, d.env.HistoryLost = d.holds(symbolOf(entry, in)), d.mayLackHistory()
	current := d.blank
	current.ID = id
	if entry != nil {
		current = entry.Order
	}
	events, refusal := d.decideSafely(current, in)
	if len(events) == 0 {
		return entry, refusal
	}
	if entry != nil && d.book.Get(id) == nil {
		d.recall(entry)
	}
	for _, e := range events {
		entry = d.record(e)
		if started := model.As[*model.CallStarted](e); started != nil {
			d.prepareSend(started, entry)
		}
	}
	d.shareOut(entry, events)
	d.schedule(entry)
	d.followReplacement(entry)
	d.followSpares(entry)
	d.followProbe(entry)
	d.followFlattens(entry)
	d.followProtection(entry, events)
	return entry, nil
}

func symbolOf(entry *book.Entry, in order.Input) string {
	if entry != nil {
		return entry.Intent.Symbol
	}
	if place, is := in.(order.Place); is {
		return place.Intent.Symbol
	}
	return ""
}

// inform is decide for an input that no caller awaits. Such an input is refused
// only when it names no order, or has been parked.
func (d *Desk) inform(id model.OrderID, entry *book.Entry, in order.Input) {
	_, _ = d.decide(id, entry, in)
}

// decideSafely parks an input that the rules cannot handle. Decide changes
// nothing, so one bad input need not stop the account.
func (d *Desk) decideSafely(o *order.Order, in order.Input) (events []*model.Event, refusal *model.Refusal) {
	defer func() {
		if fault := recover(); fault != nil {
			d.park(string(o.ID), fmt.Sprintf("the rules failed on %T: %v", in, fault), fmt.Appendf(nil, "%+v", in))
			events, refusal = nil, model.Refuse(pb.CodeMalformed, "the request could not be handled, and has been parked")
			refusal.EarlierAttemptMayBeLive = true
		}
	}()
	return order.Decide(o, in, d.env)
}

// recall brings a settled order back into memory, and copies it into the record for the readers that have forgotten it.
func (d *Desk) recall(entry *book.Entry) {
	view := entry.View(d.settings.Name)
	d.pending.record.Body = codec.RecordRecalled.Append(d.pending.record.Body, &view)
	d.book.Hold(entry)
}

// record adds an event to the book and to the record. It returns its order, or nil for an account's event.
func (d *Desk) record(e *model.Event) (entry *book.Entry) {
	d.fail(d.book.Apply(e))
	r := &d.pending.record
	r.Events, r.Body = append(r.Events, e), codec.RecordEvent.Append(r.Body, e)
	if e.Owner().Kind == model.OrderOwner {
		entry = d.book.Get(e.OrderID)
	}
	switch kind := e.Kind.(type) {
	case *model.Traded:
		d.traded(entry.Intent.Symbol, kind.Trade)
	case *model.TradeRestated:
		d.traded(entry.Intent.Symbol, kind.Now)
	case *model.PositionMove, *model.PositionAdjustment:
		d.watch.changed, d.marking.handoversDue = true, true
	case *model.Correction, *model.Reclaimed, *model.CashEntry:
		d.watch.changed = true
	case *model.StreamChanged:
		r.ChangesStream = true
	}
	if entry == nil {
		d.followMove(e)
	}
	d.store.Note(e, entry)
	return entry
}

// note records an account's event.
func (d *Desk) note(kind model.Kind) { d.record(&model.Event{RecordedAt: d.env.Now, Kind: kind}) }

func (d *Desk) closeRecord() *Record {
	r := &d.pending.record
	r.Body = codec.Record.Append(r.Body, &book.Record{Inbox: d.inbox})
	return r
}

func (d *Desk) prepareSend(started *model.CallStarted, entry *book.Entry) {
	request := &venue.Request{
		Action: started.Action, OrderID: entry.ID, Leg: started.Leg, Attempt: started.Attempt,
		ClientOrderID: entry.ID.Client(started.Leg), Terms: entry.Terms(started.Action), Traceparent: entry.Intent.Traceparent,
		SignedAt: started.SignedAt, Deadline: started.Deadline,
	}
	switch started.Action {
	case model.Place:
		request.SendBy = entry.SendBy()
		d.pending.places++
	case model.Resize:
		request.SendBy = entry.ResizeBy()
	}
	if started.Action != model.Place {
		id := entry.Legs[started.Leg].VenueID()
		request.VenueOrderID, request.ByVenueID = string(id), d.stillNamedBy(entry, id)
	}
	if entry.External { // It has no client id of ours.
		request.ClientOrderID, request.ByVenueID = "", true
	}
	if !request.SendBy.IsZero() {
		d.placing[entry.ID] = request
	}
	d.pending.sends = append(d.pending.sends, request)
}
