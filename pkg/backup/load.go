package backup

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/pb"
)

const (
	// A server syncs an atomic batch once, where it would sync each message. It takes 1000 by default.
	batchRecords  = 1000
	batchBytes    = 4 << 20
	batchPatience = time.Minute

	// While it is filled, a ledger listens only under this prefix, so that no service can append.
	loadingPrefix = "restoring."
)

// load makes a ledger of a backup's records and the record that halts it. Until the
// last step its stream is marked as unfinished, and services neither read nor write it.
func load(ctx context.Context, conn *bus.Conn, account Account, source ledger.Source) error {
	loading := bus.LedgerConfig(account.Name, account.Prefix)
	subjects := loading.Subjects
	loading.Subjects = []string{loadingPrefix + subjects[0]}
	loading.SubjectTransform = &jetstream.SubjectTransformConfig{Source: loading.Subjects[0], Destination: strings.Replace(subjects[0], "*", "{{wildcard(1)}}", 1)}
	loading.AllowAtomicPublish, loading.Metadata[ledger.RestoringKey] = true, "true"
	if _, err := conn.JS.CreateStream(ctx, loading); err != nil {
		return fmt.Errorf("create stream %s: %w", loading.Name, err)
	}

	b, last := &batcher{conn: conn}, source.Start()
	if err := source.WalkRaw(ctx, last, func(record *pb.Record, at *pb.Position, raw []byte) error {
		last = at
		return b.add(ctx, ledger.Subject(account.Name, record), raw, false)
	}); err != nil {
		return err
	}
	record := haltRecord(account, time.Now())
	raw, _, err := ledger.Seal(record, last)
	if err == nil {
		err = b.add(ctx, ledger.Subject(account.Name, record), raw, true)
	}
	if err != nil {
		return err
	}

	finished := loading
	finished.Subjects, finished.SubjectTransform, finished.AllowAtomicPublish = subjects, nil, false
	delete(finished.Metadata, ledger.RestoringKey)
	_, err = conn.JS.UpdateStream(ctx, finished)
	return err
}

func haltRecord(account Account, now time.Time) *pb.Record {
	at := pb.At(now)
	reason := fmt.Sprintf("restored from a backup that ends at %s: wait until Truefill has taken back the later orders from the venue, "+
		"check them with `truefill order list` and `truefill positions`, and then run `truefill resume`", account.EndsAt.Format(time.RFC3339))
	return &pb.Record{Events: []*pb.Event{
		{RecordedAt: at, Kind: &pb.Event_Restored{Restored: &pb.Restored{HistoryEndsAt: pb.At(account.EndsAt)}}},
		{RecordedAt: at, Kind: &pb.Event_Halted{Halted: &pb.Halt{Reason: reason, RequestId: "restore-" + rand.Text(), ReceivedAt: at}}},
	}}
}

// batcher publishes records in atomic batches, and waits for the end of each.
type batcher struct {
	conn         *bus.Conn
	id           string
	count, bytes int
	sent         uint64
}

func (b *batcher) add(ctx context.Context, subject string, raw []byte, last bool) error {
	if b.count == 0 {
		b.id = rand.Text()[:8] // It is stored with every record.
	}
	b.count, b.bytes, b.sent = b.count+1, b.bytes+len(raw), b.sent+1
	message := &nats.Msg{Subject: loadingPrefix + subject, Data: raw, Header: nats.Header{
		"Nats-Batch-Id": {b.id}, "Nats-Batch-Sequence": {strconv.Itoa(b.count)},
	}}
	if !last && b.count < batchRecords && b.bytes < batchBytes {
		return b.conn.NATS.PublishMsg(message)
	}
	b.count, b.bytes = 0, 0
	message.Header.Set("Nats-Batch-Commit", "1")
	if err := b.commit(ctx, message); err != nil {
		return fmt.Errorf("store the records up to %d: %w", b.sent, err)
	}
	return nil
}

func (b *batcher) commit(ctx context.Context, message *nats.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, batchPatience)
	defer cancel()
	reply, err := b.conn.NATS.RequestMsgWithContext(ctx, message)
	if err != nil {
		return err
	}
	var ack struct {
		Seq   uint64              `json:"seq"`
		Error *jetstream.APIError `json:"error"`
	}
	switch err := json.Unmarshal(reply.Data, &ack); {
	case err != nil:
		return err
	case ack.Error != nil:
		return ack.Error
	case ack.Seq != b.sent:
		return errors.New("something else has written to the stream")
	}
	return nil
}
