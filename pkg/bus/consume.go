package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/retry"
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

	// The push API's ordered consumer is used for its flow control, which needs no pull round trips.
	js, err := c.NATS.JetStream()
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
	}, nats.BindStream(stream.Name), nats.OrderedConsumer(), nats.StartSequence(after+1), nats.IdleHeartbeat(2*time.Second))
	if err != nil {
		return fmt.Errorf("read stream %s: %w", stream.Name, err)
	}
	defer func() { go func() { _ = subscription.Unsubscribe() }() }() // It waits for a server that may be gone.
	if err := subscription.SetPendingLimits(-1, 256<<20); err != nil {
		return err
	}

	for checks := 1; c.Breaks() == stream.breaks; checks++ {
		if !retry.Sleep(ctx, 200*time.Millisecond) {
			return context.Cause(ctx)
		}
		if checks%5 == 0 && c.replaced(ctx, stream) {
			return fmt.Errorf("stream %s was deleted", stream.Name)
		}
	}
	return ErrInterrupted
}

// replaced reports whether a stream is known to be gone, or to be another of the same name.
func (c *Conn) replaced(ctx context.Context, stream Stream) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	current, err := c.JS.Stream(ctx, stream.Name)
	if err != nil {
		return errors.Is(err, jetstream.ErrStreamNotFound)
	}
	return current.CachedInfo().Config.Metadata[incarnationKey] != stream.Incarnation
}
