package venue

import (
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/pb"
)

func TestOrderLimitHoldsBackOnlyPlaces(t *testing.T) {
	o := NewOutbox()
	o.Observe([]OrderCount{{Window: time.Second, Limit: 3, Count: 1}})
	first, second, third, fourth, cancel := &Request{}, &Request{}, &Request{}, &Request{}, &Request{Action: pb.Cancel}
	expect := func(why string, want ...*Request) {
		t.Helper()
		for i, r := range append(want, nil) {
			if o.Next(false) != r {
				t.Fatalf("%s: wrong request at %d", why, i)
			}
		}
	}
	o.Add(first, second, third, fourth, cancel)
	expect("the cancel leads, and two places fit", cancel, first, second)
	o.Finish(first, true, nil)
	o.Add(cancel)
	expect("the window is full", cancel)
	o.Finish(second, true, []OrderCount{{Window: time.Second, Count: 0}}) // It may be out of date.
	expect("one place finds out whether it still is", third)
	o.Finish(third, true, []OrderCount{{Window: time.Second, Count: 1}})
	o.Add(first)
	expect("the venue's count fell", fourth, first)
}

func TestLastCheck(t *testing.T) {
	now := minute
	later := now.Add(time.Second)
	withdrawn := &Request{Deadline: later}
	withdrawn.Withdrawn.Store(true)
	for _, c := range []struct {
		request   *Request
		code      string
		retryable bool
	}{
		{withdrawn, pb.CodeWithdrawn, false},
		{&Request{SendBy: now.Add(-1), Deadline: later}, pb.CodeSendByPassed, false},
		{&Request{Action: pb.Cancel, Deadline: now}, pb.CodeVenueUnavailable, true},
		{&Request{SendBy: later, Deadline: later}, pb.CodeRateLimited, true},
		{&Request{Action: pb.Cancel, Deadline: later}, "", false},
	} {
		o := NewOutbox()
		o.HoldPlaces(later)
		answer, stopped := o.Check(c.request, now, now)
		if stopped != (c.code != "") || answer.Refusal.GetCode() != c.code || answer.Refusal.GetRetryable() != c.retryable {
			t.Errorf("want %q, got %v", c.code, answer.Refusal)
		}
		o.Add(c.request)
		lapses := c.code != "" && c.code != pb.CodeRateLimited
		if swept := o.Sweep(now, now); (len(swept) == 1) != lapses || (o.Next(false) == nil) != lapses {
			t.Errorf("%q: swept %v", c.code, swept)
		}
	}
}
