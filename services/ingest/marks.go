package ingest

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/bus"
)

const (
	// marksGap lets a loss limit act within a second, and lets many ticks share a message.
	marksGap = 250 * time.Millisecond
	// allMarksEvery makes up for a message that was lost.
	allMarksEvery = 5 * time.Second
	// With the fsm away for this long, only those are sent, so that ticks do not push requests out of the inbox.
	fsmAwayAfter = 30 * time.Second
)

// marker sends the fsm the marks of every symbol that is followed. The fsm answers a heartbeat with the symbols that it needs.
type marker struct {
	*worker
	replyTo string
	needed  atomic.Pointer[pb.Marking]
	// heardAt is when the fsm last answered, in Unix seconds.
	heardAt atomic.Int64
	resend  chan struct{}
}

func newMarker(w *worker) *marker {
	return &marker{worker: w, replyTo: nats.InboxPrefix + rand.Text(), resend: make(chan struct{}, 1)}
}

func (m *marker) listen() (*nats.Subscription, error) {
	m.heardAt.Store(time.Now().Unix())
	return m.conn.NATS.Subscribe(m.replyTo, func(answer *nats.Msg) {
		needed := &pb.Marking{}
		if needed.UnmarshalVT(answer.Data) != nil {
			return
		}
		m.heardAt.Store(time.Now().Unix())
		if m.market.wantAll(needed.GetSymbols()) { // Otherwise the fsm sends the list again.
			m.needed.Store(needed)
		}
	})
}

// digest names the list that is being followed. Now and then it names none, so that the fsm is heard from.
func (m *marker) digest(now time.Time) uint64 {
	if now.Sub(time.Unix(m.heardAt.Load(), 0)).Abs() > fsmAwayAfter/2 {
		return ^m.needed.Load().GetDigest()
	}
	return m.needed.Load().GetDigest()
}

// sendAll is for a new writer, which has only the ledger's marks.
func (m *marker) sendAll() {
	m.heardAt.Store(time.Now().Unix())
	signal(m.resend)
}

func (m *marker) send(ctx context.Context) error {
	board, routine := m.market.board, retry.NewTicker(allMarksEvery)
	defer routine.Stop()
	for all, seen := true, map[string]bool{}; ; {
		if marks := board.TakeMarks(all); len(marks) > 0 {
			envelope := &pb.Envelope{ReceivedAt: pb.At(time.Now()), Body: &pb.Envelope_Marks{Marks: &pb.Marks{BySymbol: marks}}}
			_ = m.conn.Publish(bus.MarksSubject(m.Settings.Name), envelope) // The heartbeat notices a broken connection.
			before := len(seen)
			for symbol := range marks {
				seen[symbol] = true
			}
			if len(seen) > before { // A fee may be waiting for a symbol's first quote, which goes with a heartbeat.
				m.stream.beatNow()
			}
			retry.Sleep(ctx, marksGap)
		}
		moved := board.Moved()
		if time.Since(time.Unix(m.heardAt.Load(), 0)) > fsmAwayAfter {
			moved = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-moved:
			all = false
		case <-m.resend:
			all = true
		case <-routine.C:
			all = true
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
