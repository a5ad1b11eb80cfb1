package book

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
)

// Snapshot copies the book as it stands between two records.
func (b *Book) Snapshot() *pb.Snapshot { return b.SnapshotWithPauses(func() {}) }

// SnapshotWithPauses is Snapshot by way of Capture.
func (b *Book) SnapshotWithPauses(pause func()) *pb.Snapshot {
	snapshot := b.AccountSnapshot()
	var views order.Views
	encode := func(o *order.Order) []byte {
		defer views.Reset()
		data, _ := views.Of(o, b.Account.GetName()).MarshalVT() // Generated encoders do not fail.
		return data
	}
	for _, o := range b.Capture(func(*order.Order) bool { return true }, encode, pause) {
		snapshot.Orders, snapshot.ChangedSeqs = append(snapshot.Orders, o.Data), append(snapshot.ChangedSeqs, o.ChangedSeq)
	}
	return snapshot
}

// SnapshotDue reports whether the last snapshot, or nil, is old enough to be followed by another.
// A large one is kept for longer, so that taking them stays a small part of the work.
func SnapshotDue(last *pb.Snapshot, age, usual time.Duration) bool {
	return age >= max(usual, time.Duration(len(last.GetOrders()))*time.Millisecond)
}

// AccountSnapshot is Snapshot without the orders.
func (b *Book) AccountSnapshot() *pb.Snapshot {
	return &pb.Snapshot{Position: b.Position, Inbox: b.Inbox, Account: proto.CloneOf(b.Account), Holdings: b.Holdings(), Costs: b.costViews()}
}

// Restore returns the book that a snapshot was taken of.
func Restore(snapshot *pb.Snapshot, archive Archive) *Book {
	b := New("", snapshot.GetPosition(), archive)
	b.Account, b.Inbox = proto.CloneOf(snapshot.GetAccount()), snapshot.GetInbox()
	b.holdings.restore(snapshot.GetHoldings())
	b.restoreCosts(snapshot.GetCosts())
	for i, data := range snapshot.GetOrders() {
		view := &pb.Order{}
		_ = view.UnmarshalVT(data) // Snapshot encoded it, and a file's checksum vouches for that.
		b.Hold(&Entry{Order: order.FromView(view), ChangedSeq: snapshot.GetChangedSeqs()[i]})
	}
	return b
}

// format changes with what a snapshot means, so that an older file is passed over.
const format = "3"

func checksum(data []byte) []byte {
	hash := sha256.New()
	hash.Write([]byte(format))
	hash.Write(data)
	return hash.Sum(nil)
}

// Save writes a snapshot to a file, in place of any earlier one.
func Save(path string, snapshot *pb.Snapshot) error {
	data, err := snapshot.MarshalVT()
	if err != nil {
		return err
	}
	sum := checksum(data)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(data, sum...), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Load returns a book of summaries from the snapshot at path, if that is whole,
// of this ledger and no later than the record notAfter. Otherwise the book is empty.
func Load(ctx context.Context, path, account string, from *ledger.Ledger, notAfter uint64) (*Book, error) {
	snapshot, err := ReadSnapshot(path)
	if err == nil && snapshot.GetPosition().GetSeq() <= notAfter {
		held, err := from.Holds(ctx, snapshot.GetPosition())
		if err != nil {
			return nil, err
		}
		if held {
			return Restore(snapshot, nil), nil
		}
	}
	return New(account, from.Start(), nil), nil
}

// ReadSnapshot reads a file that Save wrote.
func ReadSnapshot(path string) (*pb.Snapshot, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data := file[:max(0, len(file)-sha256.Size)]
	if sum := checksum(data); !bytes.Equal(sum, file[len(data):]) {
		return nil, errors.New("the snapshot is damaged")
	}
	snapshot := &pb.Snapshot{}
	return snapshot, snapshot.UnmarshalVT(data)
}

// Replay rebuilds an account's state from its whole ledger, and counts the events.
func Replay(ctx context.Context, conn *bus.Conn, account string) (events int, err error) {
	from, err := ledger.Connect(ctx, conn, account)
	if err != nil {
		return 0, err
	}
	b := New(account, from.Start(), nil)
	err = from.CatchUp(ctx, b.Position, func(record *pb.Record, at *pb.Position) error {
		events += len(record.GetEvents())
		_, err := b.ApplyRecord(record, at)
		return err
	})
	return events, err
}
