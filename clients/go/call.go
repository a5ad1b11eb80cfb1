package truefill

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/retry"
)

// ErrOutcomeUnknown means that a request may or may not have been accepted.
// Repeating it, with the same key, is safe and tells which.
var ErrOutcomeUnknown = errors.New("outcome unknown: repeat the request with the same key")

const (
	tryTimeout = 2 * time.Second
	retryPause = 100 * time.Millisecond
)

// reply is a pointer to an answer that may be a refusal.
type reply[T any] interface {
	*T
	UnmarshalVT([]byte) error
	GetError() *pb.Refusal
}

// call sends the same bytes until it has an answer or has run out of patience.
func call[T any, R reply[T]](ctx context.Context, c *Client, verb bus.Verb, account, strategy string, request bus.Marshaler) (R, error) {
	account, err := c.account(account, strategy)
	if err != nil {
		return nil, err
	}
	data, err := request.MarshalVT()
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	writes := verb == bus.Place || verb == bus.Cancel || verb == bus.Resolve
	subject, deadline := verb.Subject(account, strategy), time.Now().Add(c.patience)
	mayHaveLanded := false
	for {
		answer := R(new(T))
		err := c.ask(ctx, subject, data, min(tryTimeout, time.Until(deadline)), answer)
		refusal := answer.GetError()
		switch {
		case errors.Is(err, nats.ErrMaxPayload):
			return nil, pb.Refuse(pb.CodeTooLarge, "the request has %d bytes, and NATS takes %d", len(data), c.nats.MaxPayload())
		case err != nil:
			mayHaveLanded = mayHaveLanded || (writes && !neverLeft(err))
			refusal = pb.Refuse(pb.CodeUnavailable, "account %s: %s", account, unanswered(verb, err)).ForNow()
			refusal.EarlierAttemptMayBeLive = verb == bus.Place
		case refusal == nil:
			return answer, nil
		case mayHaveLanded && (refusal.GetEarlierAttemptMayBeLive() || refusal.GetRetryable()):
			// It says nothing of the try that went unanswered.
		case refusal.GetCode() != pb.CodeUnavailable:
			return nil, refusal
		}
		if time.Until(deadline) > 2*retryPause && !c.nats.IsClosed() && retry.Sleep(ctx, retryPause) {
			continue
		}
		if mayHaveLanded {
			// The refusal is not wrapped, so that errors.As cannot mistake this for one.
			return nil, fmt.Errorf("%w (%s)", ErrOutcomeUnknown, refusal.GetMessage())
		}
		return nil, refusal
	}
}

// ask makes one try.
func (c *Client) ask(ctx context.Context, subject string, data []byte, timeout time.Duration, answer interface{ UnmarshalVT([]byte) error }) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	message, err := c.nats.RequestWithContext(ctx, subject, data)
	if err != nil {
		return err
	}
	return answer.UnmarshalVT(message.Data)
}

// neverLeft reports whether err proves that no service got the request.
func neverLeft(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded)
}

// unanswered says, for people, why a try got no answer.
func unanswered(verb bus.Verb, err error) string {
	service := "the fsm"
	switch verb {
	case bus.Place, bus.Cancel, bus.Resolve:
		if service = "ingest"; !errors.Is(err, nats.ErrNoResponders) {
			service = "ingest or the fsm"
		}
	case bus.Ping:
		service = "ingest"
	case bus.Projection:
		service = "the projector"
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return service + " is not running"
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return "the connection to NATS is down"
	case errors.Is(err, context.DeadlineExceeded):
		return service + " did not answer in time"
	}
	return fmt.Sprintf("%s did not answer: %v", service, err)
}
