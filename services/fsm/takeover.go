package fsm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/tracing"
	"github.com/truefill/truefill/services/fsm/desk"
	"github.com/truefill/truefill/services/fsm/index"
)

// serve is one spell as the account's writer: replay to the tail, claim, and
// decide until something breaks. Nothing in memory outlives it.
func (w *worker) serve(ctx context.Context) error {
	dir, lock, err := w.lockIndex()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	l, err := ledger.Connect(ctx, w.conn, w.Settings.Name)
	if err != nil {
		return err
	}
	x, err := index.Open(dir, w.log)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	// A new ledger has a new prefix, so the saved one is the witness of a ledger that is gone.
	if former, _ := w.Halts.Prefix(); former != "" && former != l.Prefix && l.LastSeq == 0 {
		if err := w.Halts.Leave(fmt.Sprintf(lostLedger, former)); err != nil {
			return errors.Join(err, x.Close())
		}
	}
	if err := w.Halts.SavePrefix(l.Prefix); err != nil {
		w.log.Warn("`truefill panic` will need NATS or --prefix, as the prefix could not be saved", "error", err)
	}
	var b *book.Book
	err = tracing.From(ctx).Sample(tracing.Start{Name: "fsm.replay"}).Run(ctx, func(ctx context.Context) (err error) {
		tracing.Set(ctx, tracing.Account.String(w.Settings.Name), tracing.LedgerSeq.Int64(int64(l.LastSeq)))
		b, err = replay(ctx, l, x, w.Settings.Name)
		return err
	})
	if errors.Is(err, errTailLost) { // The index is the only witness, and is about to be deleted.
		if err := w.Halts.Leave("history is missing: " + lostTail); err != nil {
			return errors.Join(err, x.Close())
		}
		w.tailLost = true
	}
	if err == nil {
		err = newWriter(w, l, x, b).run(ctx)
	}
	if closeErr := x.Close(); closeErr != nil || errors.Is(err, index.ErrDamaged) || errors.Is(err, errOtherLedger) {
		return errors.Join(err, closeErr, os.RemoveAll(dir))
	}
	return err
}

// lockIndex picks an index that no other process has open. A paused writer on
// this machine keeps its lock, and must not hold up its successor.
func (w *worker) lockIndex() (dir string, lock *flock.Flock, err error) {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return "", nil, err
	}
	for _, name := range []string{"index-1", "index-2", "index-3", "index-4"} {
		dir = filepath.Join(w.dir, name)
		lock = flock.New(dir + ".lock")
		if locked, err := lock.TryLock(); locked || err != nil {
			return dir, lock, err
		}
	}
	return "", nil, errors.New("other processes hold every index in " + w.dir)
}

const (
	lostTail   = "the ledger has lost records that the fsm had written"
	lostLedger = "history is missing: the ledger whose order IDs began with %s is gone, and this one is new. Stop Truefill and restore " +
		"a backup with --replace; after `truefill resume`, a key that traded before is placed again"
)

var (
	errOtherLedger = errors.New("the index is of another ledger, and will be rebuilt")
	errTailLost    = fmt.Errorf("%s: %w", lostTail, errOtherLedger)
)

func replay(ctx context.Context, l *ledger.Ledger, x *index.Index, account string) (*book.Book, error) {
	b, err := x.Load()
	if err != nil {
		return nil, err
	}
	if b == nil {
		b = book.New(account, l.Start(), x)
	} else if held, err := l.Holds(ctx, b.Position); err != nil {
		return nil, err
	} else if !held && b.Position.GetIncarnation() == l.Incarnation {
		return nil, errTailLost
	} else if !held {
		return nil, errOtherLedger
	}
	tracing.Set(ctx, tracing.Count.Int64(int64(l.LastSeq-b.Position.GetSeq())))
	return b, l.CatchUp(ctx, b.Position, func(record *pb.Record, at *pb.Position) error {
		if err := desk.Replay(b, x, record, at); err != nil {
			return errors.Join(index.ErrDamaged, err) // The chain was whole, so the index is at fault.
		}
		return x.Maintain(b)
	})
}
