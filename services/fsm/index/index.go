// Package index knows where in the ledger every order is, so that memory follows
// open orders and a restart replays only the ledger's tail. It can be deleted
// at any time: the ledger rebuilds it.
package index

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/store/disk"
)

// Each key starts with its kind. Rows are keyed by rank, which only rises,
// so that compactions seldom rewrite them.
const (
	checkpointKey = "checkpoint/4" // A Snapshot without orders. The number is the index's format.
	historyKind   = "h"            // + rank: a row.
	orderKind     = "o"            // + order ID: its rank.
	refusalKind   = "r"            // + a name that an event has decided: a Refusal.
	receiptKind   = "s"            // + its name: a StopReceipt.
	unsettledKind = "u"            // + order ID: nothing.
	venueKind     = "v"            // + venue order id + NUL + symbol: the order ID.
)

// Index is for one goroutine, but where a method says otherwise. It writes in the background.
type Index struct {
	db *pebble.DB
	// recent is being filled. earlier is on disk or on its way there, and still
	// answers for the repeats that follow an order's end.
	recent, earlier *generation
	// written gives the result of the checkpoint in progress, and is nil without one.
	written chan error
	// checkpointSeq is the ledger record of the newest checkpoint.
	checkpointSeq uint64
	// unsettled mirrors the keys of unsettledKind. The checkpoint in progress owns it.
	unsettled map[model.OrderID]bool

	// checkpoints counts those since Open, and reads the records that Entry has asked for since Maintain.
	checkpoints, reads int
	// lent is set during FromMemory.
	lent  *Recalled
	cache recordCache

	filter  *bloomFilter
	filling sync.WaitGroup
	closing atomic.Bool
	// noRoom tells Close that a write has found the disk full.
	noRoom chan struct{}
}

type generation struct {
	// begun holds the orders whose first event is in it, by rank.
	begun    []*book.Entry
	entries  map[model.OrderID]*book.Entry
	venueIDs map[model.VenueOrderID][]venueOrder
	refusals map[string]*model.Refusal
	receipts map[string]*model.StopReceipt
}

type venueOrder struct {
	orderID model.OrderID
	symbol  string
}

func newGeneration(size int) *generation {
	return &generation{make([]*book.Entry, 0, size), make(map[model.OrderID]*book.Entry, size), make(map[model.VenueOrderID][]venueOrder, size), map[string]*model.Refusal{}, map[string]*model.StopReceipt{}}
}

// Open opens the index in dir, or creates it.
func Open(dir string, log *slog.Logger) (*Index, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	x := &Index{recent: newGeneration(0), earlier: newGeneration(0), unsettled: map[model.OrderID]bool{}, filter: newBloomFilter(), noRoom: make(chan struct{}, 1)}
	options := &pebble.Options{
		FS: vfs.OnDiskFull(vfs.Default, func() { x.awaitRoom(dir, log) }),
		// The ledger is the log: a crash only moves the checkpoint back.
		DisableWAL:            true,
		MemTableSize:          16 << 20,
		CacheSize:             64 << 20,
		L0CompactionThreshold: 16,
		L0StopWritesThreshold: 64,
		FormatMajorVersion:    pebble.FormatNewest,
		Logger:                quietLogger{log},
		EventListener: &pebble.EventListener{
			// The read fails too, which has the index rebuilt. The default would end the process.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Experimental.SpanPolicyFunc = fileForEachKind
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("open the index in %s: %w", dir, err)
	}
	x.db = db
	x.filling.Go(x.fillFilter)
	return x, nil
}

// awaitRoom holds every write back. Pebble would repeat a flush without pause, and end the process over its manifest.
func (x *Index) awaitRoom(dir string, log *slog.Logger) {
	if !x.closing.Load() {
		log.Warn("the disk is full, so the index waits in memory")
	}
	for !x.closing.Load() && disk.Tightest(dir).Full() {
		time.Sleep(roomPoll)
	}
	if x.closing.Load() {
		select {
		case x.noRoom <- struct{}{}:
		default:
		}
	}
	time.Sleep(roomPoll)
}

const roomPoll = 100 * time.Millisecond

// fileForEachKind ends a file where the kind of key changes. One that held the checkpoint's key
// and the newest histories would overlap all the older ones, and have them rewritten.
func fileForEachKind(start []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	return pebble.SpanPolicy{}, []byte{start[0] + 1}, nil
}

// ErrDamaged means that the index should be deleted and rebuilt.
var ErrDamaged = errors.New("the index is damaged")

// ErrOtherFormat means the same, of an index that another release has written.
var ErrOtherFormat = fmt.Errorf("%w: it has another format", ErrDamaged)

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

type quietLogger struct{ log *slog.Logger }

func (quietLogger) Infof(string, ...any) {}

func (l quietLogger) Errorf(format string, args ...any) {
	l.log.Error("index: " + fmt.Sprintf(format, args...))
}

func (quietLogger) Fatalf(format string, args ...any) {
	panic("index: " + fmt.Sprintf(format, args...))
}

// Load returns the book as of the last checkpoint, or nil if there is none.
func (x *Index) Load() (*book.Book, error) {
	snapshot, err := x.lastCheckpoint()
	if snapshot == nil {
		for _, err := range x.scan([]byte(historyKind), nil) {
			return nil, errors.Join(ErrOtherFormat, err)
		}
		return nil, err
	}
	b := book.Restore(snapshot, x)
	x.checkpointSeq = b.Position.GetSeq()
	for pair, err := range x.scan([]byte(unsettledKind), nil) {
		if err != nil {
			return nil, err
		}
		entry, err := x.Entry(model.OrderID(pair.key[1:]))
		if entry == nil {
			return nil, errors.Join(ErrDamaged, err)
		}
		b.Hold(entry)
		x.unsettled[entry.ID] = true
	}
	return b, nil
}

// Note takes in an event, with its order if it has one.
func (x *Index) Note(e *model.Event, entry *book.Entry) {
	if entry == nil {
		maps.Insert(x.recent.refusals, e.Decided)
		if receipt := model.As[*model.StopReceipt](e); receipt != nil {
			x.recent.receipts[receipt.Name] = receipt
		}
		return
	}
	x.recent.entries[entry.ID] = entry
	if e.Version == 1 {
		x.recent.begun = append(x.recent.begun, entry)
	}
	if fact := e.Fact(); fact != nil && fact.VenueOrderID != "" {
		its, known := venueOrder{entry.ID, entry.Intent.Symbol}, x.recent.venueIDs[fact.VenueOrderID]
		if !slices.Contains(known, its) {
			x.recent.venueIDs[fact.VenueOrderID] = append(known, its)
		}
	}
}

// Changes finds the orders whose rows may be out of date now. It goes on finding them after later checkpoints.
func (x *Index) Changes() func(model.OrderID) *book.Entry {
	recent, earlier := x.recent, x.earlier
	return func(id model.OrderID) *book.Entry { return cmp.Or(recent.entries[id], earlier.entries[id]) }
}

// Entry returns an order with its history, or nil.
func (x *Index) Entry(id model.OrderID) (*book.Entry, error) {
	if entry := cmp.Or(x.recent.entries[id], x.earlier.entries[id]); entry != nil || x.filter.lacks(string(id)) {
		return entry, nil
	}
	if x.lent != nil {
		entry, recalled := x.lent.entries[id]
		if !recalled {
			x.lent.missing = append(x.lent.missing, id)
		}
		return entry, nil
	}
	entry, reads, err := x.stored(id)
	x.reads += reads
	return entry, err
}

// slowFrom reads of the ledger take a few milliseconds.
const slowFrom = 8

// Slow reports whether Entry has had to read the ledger often since Maintain.
func (x *Index) Slow() bool { return x.reads >= slowFrom }

// Recalled holds old orders that another goroutine has read for a query. The zero value has none.
type Recalled struct {
	entries map[model.OrderID]*book.Entry
	missing []model.OrderID
	// since is the checkpoint at which they were known to be stored.
	since int
}

// FromMemory runs a query, during which Entry reads no old order. It reports whether that was enough. If not, Recall them and ask again.
func (x *Index) FromMemory(r *Recalled, query func()) (answered bool) {
	// An order that has changed since it was read stays in memory for two checkpoints.
	if r.entries == nil || x.checkpoints > r.since+1 {
		r.entries, r.since = map[model.OrderID]*book.Entry{}, x.checkpoints
	}
	x.lent, r.missing = r, nil
	query()
	x.lent = nil
	return r.missing == nil
}

// Newest yields the orders under a rank that have begun lately, newest first. Older has all the rest.
func (x *Index) Newest(below uint64) iter.Seq[*book.Entry] {
	return func(yield func(*book.Entry) bool) {
		for _, begun := range [...][]*book.Entry{x.recent.begun, x.earlier.begun} {
			end, _ := slices.BinarySearchFunc(begun, below, func(entry *book.Entry, rank uint64) int { return cmp.Compare(entry.Rank, rank) })
			for _, entry := range slices.Backward(begun[:end]) {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// ByVenueID returns the orders with this venue id: only the newest, if a symbol is given.
func (x *Index) ByVenueID(venueOrderID model.VenueOrderID, symbol string) ([]model.OrderID, error) {
	var orderIDs []model.OrderID
	for _, known := range slices.Backward(slices.Concat(x.earlier.venueIDs[venueOrderID], x.recent.venueIDs[venueOrderID])) {
		switch symbol {
		case "":
			orderIDs = append(orderIDs, known.orderID)
		case known.symbol:
			return []model.OrderID{known.orderID}, nil
		}
	}
	if symbol != "" {
		_, err := x.read(venueKey(nil, venueOrderID, symbol), func(orderID []byte) error {
			orderIDs = []model.OrderID{model.OrderID(orderID)}
			return nil
		})
		return orderIDs, err
	}
	for pair, err := range x.scan(venueKey(nil, venueOrderID, ""), nil) {
		if err != nil {
			return nil, err
		}
		orderIDs = append(orderIDs, model.OrderID(pair.value))
	}
	slices.Sort(orderIDs)
	return slices.Compact(orderIDs), nil
}

func venueKey(key []byte, venueOrderID model.VenueOrderID, symbol string) []byte {
	return append(append(append(append(key, venueKind...), venueOrderID...), 0), symbol...)
}

// Refusal returns the answer that an event has decided for a name, or nil.
func (x *Index) Refusal(requestID string) (*model.Refusal, error) {
	for _, g := range [...]*generation{x.recent, x.earlier} {
		if refusal := g.refusals[requestID]; refusal != nil {
			return refusal, nil
		}
	}
	refusal := &model.Refusal{}
	if found, err := x.read([]byte(refusalKind+requestID), refusal.UnmarshalVT); !found {
		return nil, err
	}
	return refusal, nil
}

// Receipt returns the receipt with a name, or nil.
func (x *Index) Receipt(name string) (*model.StopReceipt, error) {
	for _, g := range [...]*generation{x.recent, x.earlier} {
		if receipt := g.receipts[name]; receipt != nil {
			return receipt, nil
		}
	}
	var receipt *model.StopReceipt
	_, err := x.read([]byte(receiptKind+name), func(value []byte) (err error) {
		receipt, err = codec.StopReceipt.Decode(value)
		return err
	})
	if err != nil {
		return nil, err
	}
	return receipt, nil
}

// lastCheckpoint is nil if there is none, or it cannot be read.
func (x *Index) lastCheckpoint() (snapshot *book.Snapshot, err error) {
	found, err := x.read([]byte(checkpointKey), func(value []byte) (err error) {
		snapshot, err = codec.Snapshot.Decode(value)
		return err
	})
	if !found {
		return nil, err
	}
	return snapshot, nil
}

func (x *Index) read(key []byte, use func(value []byte) error) (found bool, err error) {
	value, closer, err := x.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err == nil {
		err = errors.Join(use(value), closer.Close())
	}
	return err == nil, damaged(err)
}

type pair struct{ key, value []byte }

// scan yields the pairs with a prefix, below a key if one is given, last first.
func (x *Index) scan(prefix, below []byte) iter.Seq2[pair, error] {
	if below == nil {
		below = bytes.Clone(prefix)
		below[len(below)-1]++
	}
	return func(yield func(pair, error) bool) {
		cursor, err := x.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: below})
		if err != nil {
			yield(pair{}, damaged(err))
			return
		}
		wanted := true
		for valid := cursor.Last(); valid && wanted; valid = cursor.Prev() {
			wanted = yield(pair{cursor.Key(), cursor.Value()}, nil)
		}
		if err := cursor.Close(); err != nil && wanted {
			yield(pair{}, damaged(err))
		}
	}
}
