package binance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/socket"
)

var errRetired = errors.New("the connection was replaced")

// link is an order connection, with the requests that await replies on it.
// Whoever takes a call out of it gives that call's one answer.
type link struct {
	socket *socket.Socket

	mu      sync.Mutex
	lastID  int64
	calls   map[int64]call
	retired bool
}

type call struct {
	request *venue.Request
	ticket  venue.Ticket
	sentAt  time.Time
}

func (l *link) usable() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.retired && l.socket.Life().Err() == nil
}

// retire stops new requests. The link closes once the old ones have their answers.
func (l *link) retire() {
	l.mu.Lock()
	l.retired = true
	l.mu.Unlock()
	l.socket.MarkDue()
}

func (l *link) add(c call) (id int64, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.retired || l.socket.Life().Err() != nil {
		return 0, false
	}
	l.lastID++
	l.calls[l.lastID] = c
	return l.lastID, true
}

func (l *link) take(id int64) (call, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c, ok := l.calls[id]
	delete(l.calls, id)
	return c, ok
}

// takeIf takes the calls that match, oldest first, and reports whether the link has any use left.
func (l *link) takeIf(match func(call) bool) (taken []call, spent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.calls, func(_ int64, c call) bool {
		if match(c) {
			taken = append(taken, c)
			return true
		}
		return false
	})
	slices.SortFunc(taken, func(a, b call) int { return a.sentAt.Compare(b.sentAt) })
	return taken, l.retired && len(l.calls) == 0
}

// read answers a link's calls from its replies and, when it ends, all that are left.
func (t *trader) read(ctx context.Context, l *link) {
	defer l.socket.CloseWith(ctx)()
	var f frame
	for {
		message, err := l.socket.Next()
		if err != nil {
			break
		}
		t.receive(l, &f, message)
	}
	left, _ := l.takeIf(func(call) bool { return true })
	for _, c := range left {
		t.finish(unknown(c.request, "no reply came: %v", l.socket.Err()), c.ticket, nil)
	}
	t.outbox.Wake()
}

func (t *trader) receive(l *link, f *frame, message []byte) {
	err := f.scan(message)
	c, awaited := l.take(f.id)
	switch {
	case err != nil && awaited:
		t.finish(unknown(c.request, "the venue's reply cannot be read: %v", err), c.ticket, nil)
	case awaited && f.ok():
		t.finish(f.order.answer(c.request), c.ticket, &f.limits)
	case awaited:
		t.finish(t.refuse(c.request, &f.failure), c.ticket, &f.limits)
	case err != nil:
		t.log.Debug("a message on the order connection cannot be read", "error", err)
	case f.announces("serverShutdown"):
		l.retire()
	case !f.isEvent && !f.ok():
		t.heed(&f.failure)
		// A failure that belongs to no call is about the session, such as its key being revoked.
		if f.id == 0 {
			l.retire()
		}
	}
}

// expire gives up on calls that have waited too long, and closes the link when it has no use left.
func (t *trader) expire(l *link) {
	tick := time.NewTicker(sweepEvery)
	defer tick.Stop()
	for {
		select {
		case <-l.socket.Life().Done():
			return
		case now := <-tick.C:
			late, spent := l.takeIf(func(c call) bool { return now.Sub(c.sentAt) > t.timing.reply })
			for _, c := range late {
				t.finish(unknown(c.request, "no reply came in %s", t.timing.reply), c.ticket, nil)
			}
			if spent {
				l.socket.Close(errRetired)
			}
		}
	}
}
