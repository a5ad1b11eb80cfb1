package truefill

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/pb"
)

// Watcher follows the ORDERS feed.
type Watcher struct{ messages jetstream.MessagesContext }

// Watch follows an account's updates from now on: those of one strategy or, with
// none, all of them. After a lost connection it carries on where it was, as far
// as the bounded feed still reaches. An update may come twice: its order's Version tells.
func (c *Client) Watch(ctx context.Context, account, strategy string) (*Watcher, error) {
	account, err := c.account(account, strategy)
	if err != nil {
		return nil, err
	}
	messages, err := c.tail(ctx, bus.FeedSubject(account, cmp.Or(strategy, "*"), "*"))
	if err != nil {
		return nil, fmt.Errorf("watch account %s: %w", account, err)
	}
	return &Watcher{messages}, nil
}

func (c *Client) tail(ctx context.Context, subject string) (jetstream.MessagesContext, error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	name, err := c.js.StreamNameBySubject(ctx, subject)
	if err != nil {
		return nil, err
	}
	stream, err := c.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{subject},
		DeliverPolicy:  jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:    stream.CachedInfo().State.LastSeq + 1,
	})
	if err != nil {
		return nil, err
	}
	return consumer.Messages()
}

// Next waits for the next update. Its Order is nil when it is about the account as a whole.
func (w *Watcher) Next(ctx context.Context) (*pb.Update, error) {
	message, err := w.messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return nil, err
	}
	update := new(pb.Update)
	if err := update.UnmarshalVT(message.Data()); err != nil {
		return nil, fmt.Errorf("read an update on %s: %w", message.Subject(), err)
	}
	return update, nil
}

// Close ends the watch.
func (w *Watcher) Close() { w.messages.Stop() }
