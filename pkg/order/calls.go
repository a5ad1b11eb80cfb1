package order

import (
	"time"

	"github.com/truefill/truefill/pkg/pb"
)

const (
	// AttemptWindow is how long after it is signed the venue may still accept a request.
	AttemptWindow = 5 * time.Second
	// DoubtAfter is how long a request may go unanswered before the order says
	// that it is in doubt. The answer is still awaited.
	DoubtAfter = 2 * time.Second

	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// A cancel that the venue still refuses after this many attempts backs off much further.
	patientCancels    = 60
	maxRefusedBackoff = 5 * time.Minute
)

// Answer is the end of an attempt that brought no report.
type Answer struct {
	Cancel       bool
	Leg, Attempt uint32
	// Unknown means that the venue may have acted. Otherwise it certainly did not.
	Unknown bool
	Refusal *pb.Refusal
	RetryAt time.Time
}

func (in Answer) decide(d *decision) *pb.Refusal {
	if !d.Exists() {
		return d.notFound()
	}
	if in.Leg > d.LiveLegNumber() {
		return nil
	}
	leg := &d.Legs[in.Leg]
	call := &leg.Place
	if in.Cancel {
		call = &leg.Cancel
	}
	switch {
	case in.Attempt != call.Attempt: // A later cancel has superseded it.
	case !in.Cancel && !in.Unknown && leg.Known() && leg.VenueStatus != rejected:
		d.refusedButPlaced(in.Attempt, pb.Source_REPLY, describeRefusal(in.Refusal))
	case !call.awaited():
	case in.Unknown:
		if call.State == pb.Call_IN_FLIGHT {
			d.doubt(in.Cancel, in.Refusal.GetMessage())
		}
	case in.Cancel:
		d.note(&pb.Event{Kind: &pb.Event_CancelFailed{CancelFailed: in.failure(d.env.Now)}})
	case in.Refusal.GetRetryable() || in.Refusal.GetCode() == pb.CodeWithdrawn || in.Refusal.GetCode() == pb.CodeSendByPassed:
		d.note(&pb.Event{Kind: &pb.Event_PlaceFailed{PlaceFailed: in.failure(d.env.Now)}})
	default:
		d.endUnplaced(OnRejected, in.Refusal)
	}
	return nil
}

func (d *decision) refusedButPlaced(attempt uint32, source pb.Source, refusal string) {
	d.anomaly(AnomalyRefusedButLive, source, refusal, "attempt %d was answered as not placed, yet the venue shows the order", attempt)
}

func (c *Call) awaited() bool { return c.State == pb.Call_IN_FLIGHT || c.State == pb.Call_UNKNOWN }

func (in Answer) failure(now time.Time) *pb.CallFailed {
	backoff := min(firstBackoff<<min(in.Attempt-1, 10), maxBackoff)
	if code := in.Refusal.GetCode(); in.Attempt > patientCancels && (code == pb.CodeNotOpen || code == pb.CodeVenueRejected) {
		backoff = min(maxBackoff<<min(in.Attempt-patientCancels, 10), maxRefusedBackoff)
	}
	return &pb.CallFailed{
		Leg: in.Leg, Attempt: in.Attempt, Refusal: in.Refusal,
		RetryAt: pb.At(later(now.Add(backoff), in.RetryAt)),
	}
}

// Absence is evidence that the newest attempt to place never became an order.
type Absence struct{ *pb.Absence }

func (in Absence) decide(d *decision) *pb.Refusal {
	if !d.Exists() {
		return d.notFound()
	}
	place := d.LiveLeg().Place
	current := in.GetLeg() == d.LiveLegNumber() && in.GetAttempt() == place.Attempt
	if current && place.awaited() && d.env.VenueNow.After(place.Deadline.Add(d.env.LagAllowance)) {
		d.endUnplaced(OnNeverPlaced, pb.Refuse(pb.CodeNeverPlaced, "never placed, by our inference: %s", in.GetEvidence()))
	}
	return nil
}

// Takeover tells an order that a new writer has it, who cannot know what the last one sent.
type Takeover struct{}

func (Takeover) decide(d *decision) *pb.Refusal {
	if !d.Exists() {
		return d.notFound()
	}
	const reason = "the fsm restarted before the venue's answer was recorded"
	leg := d.LiveLeg()
	if leg.Place.State == pb.Call_IN_FLIGHT {
		d.doubt(false, reason)
	}
	if leg.Cancel.State == pb.Call_IN_FLIGHT {
		d.doubt(true, reason)
	}
	if leg.Cancel.State == pb.Call_UNKNOWN && d.wantsCancel() {
		d.start(true)
	}
	return nil
}

// Tick lets time act on an order. It does nothing before NextTick.
type Tick struct{}

func (Tick) decide(d *decision) *pb.Refusal {
	if !d.Exists() {
		return d.notFound()
	}
	return nil
}

// NextTick is when time will next act on the order, or zero if it never will.
func (o *Order) NextTick() time.Time {
	var next time.Time
	if !o.Exists() {
		return next
	}
	consider := func(due time.Time) {
		if !due.IsZero() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	if len(o.RestLeads) > 0 {
		consider(pb.Time(o.RestLeads[0].GetDueAt()))
	}
	switch place := &o.LiveLeg().Place; {
	case o.Status.Final():
	case place.State == pb.Call_IN_FLIGHT:
		consider(place.StartedAt.Add(DoubtAfter))
	case place.State == pb.Call_FAILED && !o.LiveLeg().Known():
		consider(place.RetryAt)
		consider(pb.Time(o.Intent.GetSendBy()))
	}
	if o.wantsCancel() {
		consider(o.LiveLeg().Cancel.cancelDue())
	}
	return next
}

func (o *Order) wantsCancel() bool { return o.Status == cancelRequested }

// cancelDue is when a cancel in this state needs attention. Unlike a place, a
// cancel is safe to repeat, so one in doubt is sent again once it has lapsed.
func (c *Call) cancelDue() time.Time {
	switch c.State {
	case pb.Call_IN_FLIGHT:
		return c.StartedAt.Add(DoubtAfter)
	case pb.Call_UNKNOWN:
		return c.StartedAt.Add(AttemptWindow)
	default:
		return c.RetryAt
	}
}

// advance does whatever the order's state and the time now call for.
func (d *decision) advance() {
	d.settleLeads()
	if d.Status.Final() || d.External {
		return
	}
	leg := d.LiveLeg()
	if !leg.Known() {
		d.advancePlace(&leg.Place)
	}
	if !d.wantsCancel() || d.env.Now.Before(leg.Cancel.cancelDue()) {
		return
	}
	if leg.Cancel.State == pb.Call_IN_FLIGHT {
		d.doubt(true, "the venue has not answered")
	}
	if !d.env.Now.Before(leg.Cancel.cancelDue()) {
		d.start(true)
	}
}

// advancePlace starts an attempt only where there was none, or the last provably failed.
func (d *decision) advancePlace(place *Call) {
	now := d.env.Now
	switch {
	case place.Attempt == 0:
		d.start(false)
	case place.State == pb.Call_IN_FLIGHT && !now.Before(place.StartedAt.Add(DoubtAfter)):
		d.doubt(false, "the venue has not answered")
	case place.State != pb.Call_FAILED:
	case d.wantsCancel():
		d.endUnplaced(OnCancelUnsent, pb.Refuse(pb.CodeCanceledUnsent, "cancelled before any attempt reached the venue"))
	case !now.Before(pb.Time(d.Intent.GetSendBy())):
		d.endUnplaced(OnSendByPassed, pb.Refuse(pb.CodeSendByPassed,
			"the send-by time passed before any attempt reached the venue; the last failed with: %s", place.Failure))
	case !now.Before(place.RetryAt):
		d.start(false)
	}
}

func (d *decision) start(cancel bool) {
	signedAt := d.env.VenueNow.Truncate(time.Millisecond)
	started := &pb.CallStarted{Leg: d.LiveLegNumber(), SignedAt: pb.At(signedAt), Deadline: pb.At(signedAt.Add(AttemptWindow))}
	if cancel {
		started.Attempt = d.LiveLeg().Cancel.Attempt + 1
		d.note(&pb.Event{Kind: &pb.Event_CancelStarted{CancelStarted: started}})
		return
	}
	started.Attempt = d.LiveLeg().Place.Attempt + 1
	d.note(&pb.Event{Kind: &pb.Event_PlaceStarted{PlaceStarted: started}})
}

func (d *decision) doubt(cancel bool, why string) {
	doubt := &pb.CallInDoubt{Leg: d.LiveLegNumber()}
	if cancel {
		doubt.Attempt, doubt.Reason = d.LiveLeg().Cancel.Attempt, "the cancel may or may not have taken effect: "+why
		d.note(&pb.Event{Kind: &pb.Event_CancelInDoubt{CancelInDoubt: doubt}})
		return
	}
	doubt.Attempt, doubt.Reason = d.LiveLeg().Place.Attempt, "the order may or may not have been placed: "+why
	d.note(&pb.Event{Kind: &pb.Event_PlaceInDoubt{PlaceInDoubt: doubt}})
}

func (d *decision) endUnplaced(on Trigger, reason *pb.Refusal) {
	d.move(on, none, &pb.Event{Kind: &pb.Event_Unplaced{Unplaced: reason}})
}
