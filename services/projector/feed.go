package projector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/pb"
)

const publishTimeout = 5 * time.Second

// feed publishes the ledger's updates to ORDERS, each once: the feed's last
// message is its position, and every publish expects the sequence before it.
func (w *worker) feed(ctx context.Context) error {
	l, err := ledger.Connect(ctx, w.conn, w.settings.Name)
	if err != nil {
		return err
	}
	stream, err := w.conn.Feed(ctx, w.settings.Name)
	if err != nil {
		return err
	}
	last, err := lastUpdate(ctx, stream, l)
	if err != nil {
		return err
	}
	p, err := w.resume(ctx, "feed", l, max(last.GetLedgerSeq(), 1)-1)
	if err != nil {
		return err
	}

	seq := stream.LastSeq
	return l.Follow(ctx, p.book.Position, func(record *pb.Record, at *pb.Position) error {
		updates, err := p.apply(record, at, last.GetLedgerSeq())
		if err != nil {
			return err
		}
		if at.GetSeq() == last.GetLedgerSeq() {
			updates = updates[min(int(last.GetIndex())+1, len(updates)):]
		}
		for i, update := range updates {
			if err := w.publish(ctx, update, seq, i == len(updates)-1); err != nil {
				return fmt.Errorf("publish to %s: %w", stream.Name, err)
			}
			seq++
		}
		w.feedSeq.Store(at.GetSeq())
		p.stored()
		return nil
	})
}

// lastUpdate returns the feed's newest update of this ledger, or nil. A feed of
// another ledger, one ahead of this, or one that lacks its last message, is emptied.
func lastUpdate(ctx context.Context, stream bus.Stream, l *ledger.Ledger) (*pb.Update, error) {
	if stream.LastSeq == 0 || stream.FirstSeq > stream.LastSeq {
		return nil, nil
	}
	stored, err := stream.JS.GetMsg(ctx, stream.LastSeq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, stream.JS.Purge(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("read the end of %s: %w", stream.Name, err)
	}
	last := &pb.Update{}
	if last.UnmarshalVT(stored.Data) != nil || last.GetLedgerIncarnation() != l.Incarnation || last.GetLedgerSeq() > l.LastSeq {
		return nil, stream.JS.Purge(ctx)
	}
	return last, nil
}

// publish waits only for the last update of a record. If an earlier one was
// lost, the expected sequence fails it and all after it.
func (w *worker) publish(ctx context.Context, update *pb.Update, previous uint64, wait bool) error {
	data, err := update.MarshalVT()
	if err != nil {
		return err
	}
	order := update.GetOrder()
	message := &nats.Msg{
		Subject: bus.FeedSubject(w.settings.Name, cmp.Or(order.GetStrategy(), bus.Any), cmp.Or(order.GetOrderId(), bus.Any)),
		Header:  nats.Header{jetstream.ExpectedLastSeqHeader: {strconv.FormatUint(previous, 10)}},
		Data:    data,
	}
	if !wait {
		return w.conn.NATS.PublishMsg(message)
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	_, err = w.conn.JS.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
	return err
}
