package killswitch

import (
	"context"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	maxInFlight = 1024
	// An unanswered cancel is sent again after resendAfter: unlike an order, it is safe to repeat.
	resendAfter = 3 * time.Second
	firstRetry  = 200 * time.Millisecond
	// A cancel is signed in the past, since a venue allows little for a clock that is fast.
	signEarly, signedWindow = time.Second, 10 * time.Second
)

type state int

const (
	open state = iota
	canceled
	ended   // Not by us, as far as is known.
	refused // The venue will not cancel it, however often it is asked.
)

// target is one order of ours.
type target struct {
	report *pb.Report
	state  state
	why    string
	// maybeCanceled counts the cancels that went out, and were not answered with a refusal.
	maybeCanceled                             int
	attempts                                  int
	firstSentAt, sendAt, listedAt, lookedUpAt time.Time
	// newest is its latest cancel, and acceptedAt is when the venue took one without saying what became of it.
	newest     *venue.Request
	acceptedAt time.Time
	// presumed means that only an accepted cancel and a listing say that it has ended.
	presumed bool
}

// withdraw keeps a cancel that still waits for the venue's rate limit from taking another order's turn.
func (t *target) withdraw() {
	if t.newest != nil {
		t.newest.Withdrawn.Store(true)
	}
}

// close records the report that shows the order's end.
func (t *target) close(report *pb.Report) {
	report.ClientOrderId = t.report.GetClientOrderId() // A cancel may have renamed it.
	t.report, t.state, t.presumed = report, ended, false
	t.withdraw()
	if report.GetStatus() == pb.Status_CANCELED && t.maybeCanceled > 0 {
		t.state = canceled
	}
}

func (r *run) sendCancels() {
	var requests []*venue.Request
	now, signedAt := time.Now(), r.venue.Now().Add(-signEarly)
	for key, t := range r.targets {
		if t.state != open || now.Before(t.sendAt) || len(r.inFlight) == maxInFlight {
			continue
		}
		request := &venue.Request{
			Action: pb.Cancel, ClientOrderID: t.report.GetClientOrderId(), VenueOrderID: key.venueOrderID,
			Terms: &pb.Intent{Symbol: key.symbol}, SignedAt: signedAt, Deadline: signedAt.Add(signedWindow),
		}
		t.sendAt, t.why = now.Add(resendAfter), "its cancel was not answered"
		if t.attempts++; t.attempts == 1 {
			t.firstSentAt = now
		}
		t.withdraw()
		t.newest = request
		t.maybeCanceled++
		r.inFlight[request] = t
		requests = append(requests, request)
	}
	r.venue.Send(requests...)
}

// collect takes answers for a moment, or until none is awaited.
func (r *run) collect(ctx context.Context) {
	for moment := time.After(pollEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-moment:
			return
		case next, more := <-r.readings:
			r.takeRecorded(next, more)
			return
		case answer := <-r.answers:
			if r.answered(answer); len(r.inFlight) == 0 {
				return
			}
		}
	}
}

func (r *run) answered(a venue.Answer) {
	t := r.inFlight[a.Request]
	delete(r.inFlight, a.Request)
	if a.Outcome == venue.Failed {
		t.maybeCanceled--
	}
	switch {
	case a.Outcome == venue.Done:
		t.close(a.Report)
	case t.state != open, a.Refusal.GetCode() == pb.CodeWithdrawn:
	case a.Outcome == venue.Accepted:
		t.withdraw()
		t.acceptedAt, t.why = time.Now(), "the venue took its cancel, and has not shown that it ended"
		t.sendAt, r.gap = t.acceptedAt.Add(resendAfter), firstGap
		if soon := t.acceptedAt.Add(firstGap); soon.Before(r.listAt) && !r.listLimited {
			r.listAt = soon
		}
		r.outwait(t.acceptedAt) // A venue may take only ten a second.
	case a.Refusal.GetCode() == pb.CodeNotOpen && !t.acceptedAt.IsZero():
		t.state, t.report.Status = canceled, pb.Status_STATUS_UNSPECIFIED
	case a.Refusal.GetCode() == pb.CodeNotOpen && t.report.GetVenueOrderId() == "":
		// It may yet arrive, and is then listed, or in the reading after the watch.
		if key := unlistedKey(t.report); r.targets[key] == t {
			delete(r.targets, key)
		}
	case a.Refusal.GetCode() == pb.CodeNotOpen:
		// The venue has shown it, so it had arrived, and this is the engine's own word that it has ended.
		t.state, t.report.Status = ended, pb.Status_STATUS_UNSPECIFIED
	case a.Outcome == venue.Failed && !a.Refusal.GetRetryable():
		t.state, t.why = refused, a.Refusal.GetMessage()
	default:
		t.why, t.sendAt = a.Refusal.GetMessage(), time.Now().Add(min(firstRetry<<min(t.attempts-1, 8), resendAfter))
		if a.RetryAt.After(t.sendAt) {
			t.sendAt = a.RetryAt
			r.outwait(a.RetryAt)
		}
	}
}
