package fsm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/base/tracing"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/ledger"
	"github.com/truefill/truefill/pkg/store/lostledger"
	"github.com/truefill/truefill/services/fsm/desk"
	"github.com/truefill/truefill/services/fsm/index"
)

// serve is one term as the account's writer: replay to the tail, claim, and
// decide until something breaks or ctx ends. Nothing in memory outlives it.
func (w *worker) serve(ctx context.Context) error {
	tried, stopLeverage := w.startLeverage(ctx, true)
	defer stopLeverage()
	w.awaitRules(ctx, tried)
	l, err := ledger.Admit(ctx, w.conn, w.Settings.Name, api.Queries...)
	if err != nil {
		return err
	}
	if err := w.catchUp(ctx, l); err != nil {
		w.tailLost = w.tailLost || errors.Is(err, errTailLost)
		return err
	}
	lasting, stop := outlast(ctx)
	defer stop(nil)
	go func() { stop(w.conn.Guard(lasting, l.Stream)) }()
	return w.closeCopy(newWriter(w, l, w.copy.index, w.copy.book).run(lasting, ctx))
}

// standBy keeps the copy at the ledger's tail, so that a takeover has next to nothing to replay.
func (w *worker) standBy(ctx context.Context, warm func()) error {
	_, stopLeverage := w.startLeverage(ctx, false)
	defer stopLeverage()
	w.awaitRules(ctx)
	l, err := ledger.Find(ctx, w.conn, w.Settings.Name)
	if err == nil {
		err = w.catchUp(ctx, l)
	}
	if err != nil {
		return err
	}
	w.copy.index.ReadFrom(recordsOf(ctx, l))
	warm()
	return w.closeIfWrong(l.Follow(ctx, w.copy.book.Position, func(record *book.Record, at *pb.Position) error {
		w.grewAt = time.Now()
		return w.copy.apply(record, at)
	}))
}

// localCopy is an account's state on this machine. Unless a writer has had it, it is never ahead of the ledger.
type localCopy struct {
	dir   string
	lock  *flock.Flock
	index *index.Index
	// book is nil until it has been loaded.
	book *book.Book
}

// catchUp opens the copy, unless it is open, and replays the ledger into it.
func (w *worker) catchUp(ctx context.Context, l *ledger.Ledger) error {
	if err := lostledger.AskFolder(ctx, w.Halts, l.Stream); err != nil {
		return err
	}
	if err := w.Halts.SavePrefix(l.Prefix); err != nil {
		w.log.Warn("`truefill panic` will need NATS or --prefix, as the prefix could not be saved", "error", err)
	}
	if err := w.openCopy(); err != nil {
		return err
	}
	err := tracing.From(ctx).Sample(tracing.Start{Name: "fsm.replay"}).Run(ctx, func(ctx context.Context) error {
		tracing.Set(ctx, tracing.Account.String(w.Settings.Name), tracing.LedgerSeq.Int64(int64(l.LastSeq)))
		return w.copy.replay(ctx, l, w.Settings.Name)
	})
	if errors.Is(err, index.ErrOtherFormat) {
		w.log.Info("building the index anew from the ledger, as it has another release's format")
		c := w.copy
		w.copy = nil
		if err := errors.Join(c.index.Close(), os.RemoveAll(c.dir), c.lock.Close()); err != nil {
			return err
		}
		return w.catchUp(ctx, l)
	}
	if errors.Is(err, errTailLost) { // The index may be the only witness, and is about to be deleted.
		p, err := w.askWitnesses(ctx, l)
		if err == nil && !p.harmlessCopy {
			err = w.Halts.Leave("history is missing: " + lostTail)
		}
		if err != nil {
			return err
		}
	}
	return w.closeIfWrong(err)
}

func (w *worker) openCopy() error {
	if w.copy != nil {
		return nil
	}
	dir, lock, err := w.lockIndex()
	if err != nil {
		return err
	}
	x, err := index.Open(dir, w.log)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir), lock.Close())
	}
	w.copy = &localCopy{dir: dir, lock: lock, index: x}
	return nil
}

func wrongIndex(err error) bool {
	return errors.Is(err, index.ErrDamaged) || errors.Is(err, errOtherLedger)
}

func (w *worker) closeIfWrong(err error) error {
	if wrongIndex(err) || errors.Is(err, errUnread) {
		return w.closeCopy(err)
	}
	return err
}

// closeCopy passes on the error that ended the copy's use, and deletes an index that it shows to be wrong.
func (w *worker) closeCopy(err error) error {
	c := w.copy
	if c == nil {
		return err
	}
	w.copy = nil
	defer func() { _ = c.lock.Close() }()
	if closeErr := c.index.Close(); closeErr != nil || wrongIndex(err) {
		return errors.Join(err, closeErr, os.RemoveAll(c.dir))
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

const lostTail = "the ledger has lost records that the fsm had written"

var (
	errOtherLedger = errors.New("the index is of another ledger, and will be rebuilt")
	errTailLost    = fmt.Errorf("%s: %w", lostTail, errOtherLedger)
)

func (c *localCopy) replay(ctx context.Context, l *ledger.Ledger, account string) (err error) {
	c.index.ReadFrom(recordsOf(ctx, l))
	if c.book == nil {
		if c.book, err = c.index.Load(); err != nil {
			return err
		}
	}
	if c.book == nil || c.book.Position.GetSeq() == 0 {
		c.book = book.New(account, l.Start(), c.index)
	} else if held, err := l.Holds(ctx, c.book.Position); err != nil {
		return err
	} else if !held && c.book.Position.GetIncarnation() == l.Incarnation {
		return errTailLost
	} else if !held {
		return errOtherLedger
	}
	tracing.Set(ctx, tracing.Count.Int64(int64(l.LastSeq)-int64(c.book.Position.GetSeq())))
	return l.CatchUp(ctx, c.book.Position, c.apply)
}

func (c *localCopy) apply(record *book.Record, at *pb.Position) error {
	if err := desk.Replay(c.book, c.index, record, at); err != nil {
		if errors.Is(err, errUnread) { // The book has a part of the record, so the copy starts again from its checkpoint.
			return err
		}
		return errors.Join(index.ErrDamaged, err) // The chain was whole, so the index is at fault.
	}
	return c.index.Maintain(c.book)
}

var errUnread = errors.New("the ledger did not give an old record")

// recordPatience bounds one read of an old record.
const recordPatience = 5 * time.Second

func recordsOf(ctx context.Context, l *ledger.Ledger) index.Records {
	return func(seq uint64) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, recordPatience)
		defer cancel()
		stored, err := l.JS.GetMsg(ctx, seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) { // Asking again cannot help. The rebuild reads every record, and stops a broken ledger.
			return nil, fmt.Errorf("%w: %w", index.ErrDamaged, err)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errUnread, err)
		}
		return stored.Data, nil
	}
}
