package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Message is a stored message.
type Message struct {
	Seq     uint64
	Subject string
	Data    []byte
}

// ErrInterrupted ends a Consume whose stream may no longer be the one it began on.
var ErrInterrupted = errors.New("the connection to NATS was interrupted")

// Consume passes a stream's messages after a sequence to handle, in order and
// one at a time, until ctx ends or handle fails. A slow handler slows delivery.
// It also ends when the connection breaks: the stream may have been lost, so
// the caller must open it again and check its incarnation.
func (c *Conn) Consume(ctx context.Context, stream Stream, subject string, after uint64, handle func(Message) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var handling sync.Mutex
	defer func() {
		stop(nil)
		handling.Lock() // Waits for the last call, so that the caller has its state back.
		defer handling.Unlock()
	}()

	patience := openTimeout
	if stream.Replicated() {
		patience = askTimeout
	}
	// The push API's ordered consumer is used for its flow control, which needs no pull round trips.
	js, err := c.NATS.JetStream(nats.MaxWait(patience))
	if err != nil {
		return err
	}
	subscription, err := js.Subscribe(subject, func(msg *nats.Msg) {
		handling.Lock()
		defer handling.Unlock()
		if ctx.Err() != nil {
			return
		}
		metadata, err := msg.Metadata()
		if err == nil && c.Breaks() != stream.breaks {
			err = ErrInterrupted
		}
		if err == nil {
			err = handle(Message{Seq: metadata.Sequence.Stream, Subject: msg.Subject, Data: msg.Data})
		}
		if err != nil {
			stop(err)
		}
	}, nats.BindStream(stream.Name), nats.OrderedConsumer(), nats.StartSequence(after+1), nats.IdleHeartbeat(consumerHeartbeat))
	if err != nil {
		return fmt.Errorf("read stream %s: %w", stream.Name, err)
	}
	defer func() { go func() { _ = subscription.Unsubscribe() }() }() // It waits for a server that may be gone.
	if err := subscription.SetPendingLimits(-1, 256<<20); err != nil {
		return err
	}

	return c.watch(ctx, stream, func(Stream) error { return nil })
}

// A consumer lives on one server. After two heartbeats' silence it is replaced.
const consumerHeartbeat = 500 * time.Millisecond
