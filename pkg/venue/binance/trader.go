package binance

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/socket"
)

const (
	// maxBatch bounds how many requests wait for one write, and how old their last check is by then.
	maxBatch = 64
	// sweepEvery is how often waiting and unanswered requests are checked against their times.
	sweepEvery = 100 * time.Millisecond
)

// trader is one run of Trade.
type trader struct {
	*Client
	deliver func(venue.Answer)
	running sync.WaitGroup
	link    atomic.Pointer[link]
	// onREST counts the requests that are out over REST.
	onREST atomic.Int32
	framer framer
}

// Send queues requests and returns without blocking.
func (c *Client) Send(requests ...*venue.Request) { c.outbox.Add(requests...) }

// Trade sends what Send queues until ctx ends. From then on nothing is sent or
// answered. One Trade may run at a time.
func (c *Client) Trade(ctx context.Context, answer func(venue.Answer)) {
	c.newTrader().run(ctx, answer)
}

func (c *Client) newTrader() *trader {
	return &trader{Client: c, framer: framer{signer: signer{key: c.key}}}
}

func (t *trader) run(ctx context.Context, answer func(venue.Answer)) {
	t.deliver = func(a venue.Answer) {
		if ctx.Err() == nil {
			answer(a)
		}
	}
	defer t.transport.CloseIdleConnections()
	defer t.running.Wait()
	defer t.outbox.Clear()
	t.running.Go(func() { t.keepClock(ctx) })
	t.running.Go(func() { t.keepLink(ctx) })

	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.outbox.Ready():
		case <-sweep.C:
			for _, a := range t.outbox.Sweep(time.Now(), t.Now()) {
				t.deliver(a)
			}
		}
		if l := t.usableLink(); l != nil {
			t.sendBatch(ctx, l)
		} else {
			t.sendOverREST(ctx)
		}
	}
}

func (t *trader) usableLink() *link {
	if l := t.link.Load(); l != nil && l.usable() {
		return l
	}
	return nil
}

// keepLink keeps a connection up, and opens the next before it retires an ageing one.
func (t *trader) keepLink(ctx context.Context) {
	method := ""
	if t.key.private != nil {
		method = "session.logon"
	}
	var backoff socket.Backoff
	for warned := false; backoff.Wait(ctx); {
		s, err := t.connect(ctx, method)
		if err != nil {
			if !warned && ctx.Err() == nil {
				t.log.Warn("cannot open the order connection; orders go over REST while there is none", "error", err)
			}
			warned = true
			continue
		}
		warned = false
		l := &link{socket: s, lastID: openingID, calls: map[int64]call{}}
		t.running.Go(func() { t.read(ctx, l) })
		t.running.Go(func() { t.expire(l) })
		if old := t.link.Swap(l); old != nil {
			old.retire()
		}
		t.outbox.Wake()
		select {
		case <-s.Due():
		case <-s.Life().Done():
			t.log.Debug("the order connection ended", "reason", s.Err())
		}
	}
}

func (t *trader) sendBatch(ctx context.Context, l *link) {
	defer l.socket.Flush()
	now, venueNow := time.Now(), t.Now()
	wantLimits := true
	for range maxBatch {
		r := t.outbox.Next(false)
		if r == nil || ctx.Err() != nil {
			t.drop(r)
			return
		}
		ticket, ok := t.admit(r, now, venueNow)
		if !ok {
			continue
		}
		id, ok := l.add(call{request: r, ticket: ticket, sentAt: now})
		if !ok {
			// The connection has just ended, and nothing of this request was written.
			t.startREST(ctx, r, ticket)
			break
		}
		l.socket.Queue(t.framer.order(id, r, t.symbols.theirs(r.Terms.GetSymbol()), wantLimits))
		wantLimits = false
	}
	t.outbox.Wake()
}

func (t *trader) drop(r *venue.Request) {
	if r != nil {
		t.outbox.Finish(r, false, nil)
	}
}

// admit takes a request's weight from the budget, or answers the request.
func (t *trader) admit(r *venue.Request, now, venueNow time.Time) (venue.Ticket, bool) {
	answer, stopped := t.outbox.Check(r, now, venueNow)
	if !stopped {
		answer = venue.Answer{Request: r, Outcome: venue.Failed, Refusal: unsendable(r)}
	}
	if answer.Refusal == nil {
		ticket, err := t.budget.Take(tradeCalls[r.Action].priority, tradeCalls[r.Action].weight)
		if err == nil {
			return ticket, true
		}
		answer = overBudget(r, err)
	}
	t.drop(r)
	t.deliver(answer)
	return venue.Ticket{}, false
}

func overBudget(r *venue.Request, err error) venue.Answer {
	answer := venue.Answer{Request: r, Outcome: venue.Failed, Refusal: pb.Refuse(pb.CodeRateLimited, "%v", err).ForNow()}
	if budget := new(venue.BudgetError); errors.As(err, &budget) {
		answer.RetryAt = budget.Until
	}
	return answer
}

// finish accounts for a request that left, and answers it. l holds its reply's figures, if any.
func (t *trader) finish(answer venue.Answer, ticket venue.Ticket, l *limits) {
	spent := ticket.Weight
	if answer.Outcome == venue.Done && answer.Request.Action != pb.Resize {
		spent = 0 // Binance charges no weight for a place or cancel that succeeds.
	}
	if l == nil {
		l = &limits{weightUsed: venue.Uncounted}
	}
	t.settle(ticket, spent, l)
	t.outbox.Finish(answer.Request, true, l.orders)
	t.deliver(answer)
}
