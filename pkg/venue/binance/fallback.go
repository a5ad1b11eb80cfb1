package binance

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// At most restSlots requests are out over REST, and places leave some to cancels.
const (
	restSlots      = 32
	restPlaceSlots = 24
)

var errNotSent = errors.New("the request was stopped at the wire")

// sendOverREST starts as many requests as there are slots for.
func (t *trader) sendOverREST(ctx context.Context) {
	for ctx.Err() == nil {
		if t.usableLink() != nil {
			t.outbox.Wake()
			return
		}
		out := t.onREST.Load()
		if out >= restSlots {
			return
		}
		r := t.outbox.Next(out >= restPlaceSlots)
		if r == nil {
			return
		}
		if ticket, ok := t.admit(r, time.Now(), t.Now()); ok {
			t.startREST(ctx, r, ticket)
		}
	}
}

func (t *trader) startREST(ctx context.Context, r *venue.Request, ticket venue.Ticket) {
	t.onREST.Add(1)
	t.running.Go(func() {
		t.post(ctx, r, ticket)
		t.onREST.Add(-1)
		t.outbox.Wake()
	})
}

func (t *trader) post(ctx context.Context, r *venue.Request, ticket venue.Ticket) {
	// The time to connect comes on top of the time to reply.
	ctx, cancel := context.WithTimeout(ctx, t.timing.reply+t.timing.read/2)
	defer cancel()
	signed := orderForm(t.key, r, t.symbols.theirs(r.Terms.GetSymbol()))
	body := &guardedBody{content: bytes.NewReader(signed), check: func() (venue.Answer, bool) {
		if until := t.budget.PausedUntil(); !until.IsZero() {
			return overBudget(r, &venue.BudgetError{Until: until, Paused: true}), true
		}
		return t.outbox.Check(r, time.Now(), t.Now())
	}}
	reply, err := t.postBody(ctx, tradeCalls[r.Action], body, len(signed))
	sent, stopped := body.seal()
	switch {
	case err == nil && reply.status == http.StatusOK:
		t.finish(readAnswer(r, reply.body), ticket, &reply.limits)
	case err == nil && stopped == nil:
		f := httpFailure(reply.status, reply.header, reply.body)
		t.finish(t.refuse(r, &f), ticket, &reply.limits)
	case sent:
		t.finish(unknown(r, "no reply came: %v", err), ticket, &reply.limits)
	default:
		if stopped == nil {
			refusal := pb.Refuse(pb.CodeVenueUnavailable, "cannot reach Binance: %s", venue.Text(err.Error(), venue.MaxMessage))
			stopped = &venue.Answer{Request: r, Outcome: venue.Failed, Refusal: refusal.ForNow(), RetryAt: time.Now().Add(unavailableWait)}
		}
		t.budget.Settle(ticket, 0, venue.Uncounted)
		t.drop(r)
		t.deliver(*stopped)
	}
}

func (t *trader) postBody(ctx context.Context, call tradeCall, body io.Reader, length int) (response, error) {
	request, err := http.NewRequestWithContext(ctx, call.verb, t.hosts.RESTURL+restPath+call.path, body)
	if err != nil {
		return response{}, err
	}
	request.ContentLength = int64(length)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Mbx-Apikey", t.key.apiKey)
	return t.roundTrip(request)
}

func readAnswer(r *venue.Request, body []byte) venue.Answer {
	var s scanner
	var row orderRow
	s.reset(body)
	row.scan(&s)
	if err := s.finish(); err != nil {
		return unknown(r, "the venue's reply cannot be read: %v", err)
	}
	return row.answer(r)
}

// guardedBody carries every parameter of an order. net/http cannot rewind it,
// and so cannot send it twice. Its first read comes once there is a connection,
// which is the moment for the last check; if that read never came, nothing left.
type guardedBody struct {
	content io.Reader
	check   func() (answer venue.Answer, stopped bool)

	mu           sync.Mutex
	sent, sealed bool
	stopped      *venue.Answer
}

func (b *guardedBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.sent && !b.sealed {
		if answer, stopped := b.check(); stopped {
			b.stopped, b.sealed = &answer, true
		} else {
			b.sent = true
		}
	}
	if !b.sent {
		return 0, errNotSent
	}
	return b.content.Read(p)
}

// seal reports whether any of the body may have left, and if not, makes sure that none will.
func (b *guardedBody) seal() (sent bool, stopped *venue.Answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sealed = true
	return b.sent, b.stopped
}
