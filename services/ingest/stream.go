package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/bus"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/socket"
)

const (
	beatInterval = time.Second
	// maxReportsTogether bounds the reports in one inbox message.
	maxReportsTogether = 256
)

// stream forwards the venue's user stream, and tells the fsm whether it is unbroken.
type stream struct {
	*worker
	changed chan struct{}

	mu sync.Mutex
	// session is empty while there is no subscription, and problem says why.
	session, problem string
	hangUp           context.CancelCauseFunc
}

func newStream(w *worker) *stream {
	return &stream{worker: w, changed: make(chan struct{}, 1), problem: "not yet subscribed"}
}

// follow keeps the account subscribed until ctx ends.
func (s *stream) follow(ctx context.Context) {
	var backoff socket.Backoff
	for logged := ""; backoff.Wait(ctx); {
		subscription, hangUp := context.WithCancelCause(ctx)
		s.update(func() { s.hangUp = hangUp })
		err := s.Venue.Stream(venue.ForPurpose(subscription, "connections"), s)
		if subscription.Err() != nil {
			err = context.Cause(subscription)
		}
		hangUp(nil)
		s.update(func() {
			if s.session != "" && ctx.Err() == nil {
				s.log.Warn("lost the user stream", "error", err)
			} else if refusal, ok := errors.AsType[*pb.Refusal](err); ok && refusal.GetCode()+refusal.GetVenueCode() != logged {
				logged = refusal.GetCode() + refusal.GetVenueCode()
				s.log.Warn("the venue refuses the user stream", "error", err)
			}
			s.session, s.problem = "", fmt.Sprint(err)
		})
	}
}

func (s *stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.beatNow()
}

// markLoss starts a new session on the same subscription, so that the fsm asks for a snapshot.
func (s *stream) markLoss() {
	s.update(func() {
		if s.session != "" {
			s.session = randomHex(8)
		}
	})
}

// replace drops a subscription that the fsm has found silent.
func (s *stream) replace(verdict *pb.StreamChanged) {
	s.update(func() {
		if s.session == verdict.GetSession() {
			s.hangUp(errors.New(verdict.GetReason()))
		}
	})
}

func (s *stream) beatNow() { signal(s.changed) }

// beat reports the stream's health. Unlike other messages it waits for the
// inbox to acknowledge, so a lost inbox is noticed within a beat.
func (s *stream) beat(ctx context.Context) error {
	for {
		s.mu.Lock()
		health := &pb.StreamHealth{Session: s.session, Reason: s.problem}
		s.mu.Unlock()
		health.Quotes, health.Marking = s.market.all(time.Now()), s.marker.digest(time.Now())
		s.depth.mark()
		envelope := &pb.Envelope{ReceivedAt: pb.At(time.Now()), ReplyTo: s.marker.replyTo, Body: &pb.Envelope_StreamHealth{StreamHealth: health}}
		if err := s.conn.Store(ctx, bus.InboxSubject(s.Settings.Name, api.Any), envelope); err != nil {
			return fmt.Errorf("write to the inbox: %w", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retry.UntilBeat(beatInterval)):
		case <-s.changed:
		}
	}
}

// Subscribed implements venue.StreamHandler.
func (s *stream) Subscribed() {
	s.update(func() { s.session, s.problem = randomHex(8), "" })
}

// Reports implements venue.StreamHandler. Neighbouring reports on one order share a message. So does
// a burst, as the account's: a message for each order would cost more than deciding on it.
func (s *stream) Reports(reports []*pb.Report) {
	for _, report := range reports {
		for _, trade := range report.GetTrades() {
			s.market.wantFeePair(pb.FeeSymbol(report.GetSymbol(), trade.GetFeeAsset()))
		}
	}
	prefix := s.prefix.Load()
	if prefix == nil {
		return // There is no inbox yet. The session that first reaches one starts with a snapshot.
	}
	for len(reports) >= bus.BurstFrom {
		together := min(len(reports), maxReportsTogether)
		s.forward(api.Any, &pb.Envelope{Body: &pb.Envelope_Reports{Reports: &pb.Reports{Reports: reports[:together]}}})
		reports = reports[together:]
	}
	for len(reports) > 0 {
		first, together := reports[0], 1
		for together < len(reports) &&
			reports[together].GetVenueOrderId() == first.GetVenueOrderId() && reports[together].GetSymbol() == first.GetSymbol() {
			together++
		}
		s.forward(ids.ForVenueOrder(*prefix, s.Settings.Name, first.GetSymbol(), first.GetVenueOrderId(), first.GetClientOrderId()),
			&pb.Envelope{Body: &pb.Envelope_Reports{Reports: &pb.Reports{Reports: reports[:together]}}})
		reports = reports[together:]
	}
}

// Unreadable implements venue.StreamHandler.
func (s *stream) Unreadable(message *pb.Unreadable) {
	s.forward(api.Any, &pb.Envelope{Body: &pb.Envelope_Unreadable{Unreadable: message}})
}

func (s *stream) forward(orderID string, envelope *pb.Envelope) {
	if envelope.ReceivedAt = pb.At(time.Now()); s.toInbox(orderID, envelope) != nil {
		s.markLoss()
	}
}
