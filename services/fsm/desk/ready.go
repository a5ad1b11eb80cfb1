package desk

import (
	"iter"
	"time"

	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// A turn ends well short of NATS's 1 MB, which leaves room for one more decision.
const maxRecordBytes, maxReplies = 384 << 10, 4096

// Turn is the world as one Ready sees it.
type Turn struct {
	// Now is by our clock, and VenueNow by the venue's.
	Now, VenueNow time.Time
	// Room is how many more requests the venue connection can take.
	Room int
	// PlaceRoom, if it is set, says how many more new orders the venue's rate limits allow now.
	PlaceRoom func() int
	// MostMessages, if it is set, ends the turn after so many of the inbox's.
	MostMessages int
}

// Ready is the work that one turn has decided on. It is valid until Advance.
//
// Record MUST be on disk before any request, reply or read leaves. If it cannot be stored, abandon the desk.
type Ready struct {
	// Record is nil if the turn has changed nothing.
	Record *Record
	// Requests go to the venue. Each must come back as an Answer.
	Requests []*venue.Request
	// Replies go to callers. Each is encoded as it is yielded, and is valid until the next.
	Replies iter.Seq[Reply]
	// Reads are pages of the venue's history. Each must come back as a Page.
	Reads []Read
	// Overtook lists the stops that were taken ahead of their turn.
	Overtook []*Message
	// Margin is a reading that has come in this turn, if any. It must not be changed.
	Margin *pb.Margin
}

// Record is what is to be appended to the ledger.
type Record struct {
	Events []*model.Event
	// Body is the record, encoded, but for its place in the chain.
	Body []byte
	// ChangesStream means that an event changes the state of the venue's stream.
	ChangesStream bool
}

// pending is the work of the turn that is under way.
type pending struct {
	record   Record
	sends    []*venue.Request
	replies  []pendingReply
	answered int
	// places counts the new orders among the sends.
	places   int
	reads    []Read
	overtook []*Message
	margin   *pb.Margin
	// encoded is the memory of the reply that is being sent.
	encoded []byte
}

// HasReady reports whether Ready has anything to decide.
func (d *Desk) HasReady() bool {
	w := &d.waiting
	return len(w.urgent)+len(w.answers)+len(w.messages) > 0 || w.tick || d.Busy() || d.flattensDue()
}

// Ready decides on the input that waits, as far as it fits one record. Call Advance before the next.
func (d *Desk) Ready(turn Turn) (Ready, error) {
	d.env.Now, d.env.VenueNow, d.room = turn.Now.UTC(), turn.VenueNow.UTC(), turn.Room
	d.placeRoom = turn.PlaceRoom
	w, leftOver := &d.waiting, d.Busy()
	d.closeDay()
	for len(w.urgent) > 0 {
		pop(&w.urgent)()
	}
	d.reviewShares()
	if !leftOver {
		d.takeWaiting(turn.MostMessages)
	}
	if leftOver || w.tick {
		w.tick = w.tick && leftOver // No input has been taken, so it comes again.
		d.tick()
	}
	d.share()
	d.sampleTraded()
	d.markHandovers()
	d.watchProfit()
	d.stepFlattens()
	d.reviewProtection()
	d.beginListings()
	d.withdrawCanceled()

	p := &d.pending
	ready := Ready{Requests: p.sends, Replies: d.encodeReplies, Reads: p.reads, Overtook: p.overtook, Margin: p.margin}
	if len(p.record.Events) > 0 {
		ready.Record = d.closeRecord()
	}
	return ready, d.err
}

// Advance says that the last Ready has been carried out, and where its record is. That is nil if it had none.
func (d *Desk) Advance(at *model.Position) {
	if at != nil {
		d.book.EndRecord(at, d.inbox)
	}
	p := &d.pending
	clear(p.record.Events)
	clear(p.replies)
	*p = pending{record: Record{Events: p.record.Events[:0], Body: p.record.Body[:0]}, replies: p.replies[:0], encoded: p.encoded}
}

func (d *Desk) takeWaiting(mostMessages int) {
	w := &d.waiting
	for len(w.answers) > 0 && d.hasRoom() {
		d.answer(pop(&w.answers))
	}
	for len(w.stops) > 0 && d.hasRoom() {
		d.takeEarly(pop(&w.stops))
	}
	for taken := 0; len(w.messages) > 0 && d.hasRoom() && (mostMessages == 0 || taken < mostMessages); taken++ {
		m := pop(&w.messages)
		w.count(m, -1)
		d.take(m)
	}
}

// full reports whether the turn should end before any more is decided.
func (d *Desk) full() bool {
	return len(d.pending.record.Body) >= maxRecordBytes || d.pending.answered >= maxReplies || d.store.Slow()
}

// Busy reports whether work is left over, which comes before any new input. A query should wait for it too.
func (d *Desk) Busy() bool {
	return d.sharing() || d.protection.leftOver || len(d.inherited)+len(d.reopened)+len(d.backlog)+len(d.sweeps)+len(d.listing.finished)+len(d.holding.released) > 0
}

func (d *Desk) hasRoom() bool { return !d.full() && !d.Busy() }

// withdrawCanceled stops each place that this turn cancels, if it has not left yet.
func (d *Desk) withdrawCanceled() {
	for _, request := range d.pending.sends {
		if request.Action != model.Cancel {
			continue
		}
		if place := d.placing[request.OrderID]; place != nil && place.Leg == request.Leg {
			place.Withdrawn.Store(true)
		}
	}
}
