package binance

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/socket"
)

const (
	subscribe = "userDataStream.subscribe.signature"
	// overlap is how long a replaced connection is still read, for events that its server had yet to write.
	overlap = time.Second
)

var errTerminated = errors.New("the venue ended the subscription (eventStreamTerminated)")

// stream is one run of Stream.
type stream struct {
	*Client
	running sync.WaitGroup
	// mu keeps two connections from calling the handler at once.
	mu sync.Mutex
	to venue.StreamHandler
}

// Stream delivers the account's events until ctx ends or events may have been lost.
func (c *Client) Stream(ctx context.Context, to venue.StreamHandler) error {
	s := &stream{Client: c, to: to}
	defer c.transport.CloseIdleConnections()
	defer s.running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	if err := c.needSymbols(ctx, venue.Doubt); err != nil {
		return err
	}
	current, err := c.connect(ctx, subscribe)
	if err != nil {
		return err
	}
	to.Subscribed()
	s.running.Go(func() { c.keepClock(ctx) })
	var backoff socket.Backoff
	for err == nil {
		reading := current
		s.running.Go(func() { s.read(ctx, reading) })
		select {
		case <-current.Life().Done():
			return current.Err()
		case <-current.Due():
			current, err = s.replace(ctx, current, &backoff)
		}
	}
	return err
}

// replace subscribes a second connection. It fails unless the old one is seen
// to outlive that moment, since only then can no event have fallen between them.
func (s *stream) replace(ctx context.Context, old *socket.Socket, backoff *socket.Backoff) (*socket.Socket, error) {
	for backoff.Wait(old.Life()) {
		next, err := s.connect(old.Life(), subscribe)
		if err != nil {
			s.log.Debug("cannot yet replace the user stream's connection", "error", err)
			continue
		}
		if err := old.Probe(); err != nil {
			next.Close(err)
			return nil, err
		}
		s.running.Go(func() {
			select {
			case <-ctx.Done():
			case <-time.After(overlap):
				old.Close(errRetired)
			}
		})
		return next, nil
	}
	return nil, old.Err()
}

// read delivers one connection's events until it closes.
func (s *stream) read(ctx context.Context, conn *socket.Socket) {
	defer conn.CloseWith(ctx)()
	r := eventReader{stream: s}
	conn.OnDrained(r.flush)
	defer r.flush()
	for {
		message, err := conn.Next()
		if err != nil {
			return
		}
		switch err := r.receive(ctx, message); {
		case errors.Is(err, errShutdown):
			conn.MarkDue()
		case err != nil:
			conn.Close(err)
			return
		}
	}
}

// eventReader batches the events of one connection.
type eventReader struct {
	*stream
	frame frame
	batch []*pb.Report
}

// receive returns an error for a message that ends the connection's use.
func (r *eventReader) receive(ctx context.Context, message []byte) error {
	f := &r.frame
	err := f.scan(message)
	switch {
	case err != nil:
	case f.announces("executionReport"):
		symbol := r.symbols.find(f.order.symbol.bytes())
		if symbol == "" {
			r.flush() // The lookup may wait on the venue.
			symbol = r.ourSymbol(ctx, venue.Doubt, f.order.symbol)
		}
		var report *pb.Report
		if report, err = f.order.report(pb.Source_STREAM, symbol); err == nil {
			r.batch = append(r.batch, report)
		}
	case f.announces("serverShutdown"):
		return errShutdown
	case f.announces("eventStreamTerminated"):
		return errTerminated
	case !f.isEvent && !f.ok():
		return fmt.Errorf("the venue ended the session: %w", r.failed(&f.failure))
	}
	if err != nil {
		r.flush()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.to.Unreadable(venue.NewUnreadable(pb.Source_STREAM, err, message))
	}
	return nil
}

func (r *eventReader) flush() {
	if len(r.batch) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.to.Reports(r.batch)
	clear(r.batch)
	r.batch = r.batch[:0]
}
