package book

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
)

// Book follows one ledger. It is not safe for concurrent use.
type Book struct {
	Account model.Account
	// Position is the last record applied, and Inbox how far that record had read.
	Position, Inbox *model.Position

	orders map[model.OrderID]*Entry
	// latest had the last event. The next is often its own too.
	latest  *Entry
	archive Archive
	changes Changes
	// applied counts the events of the record that follows Position.
	applied  uint32
	capture  *capture
	captures uint32
	ranking  ranking
	holdings holdings
	calendar
	// costs has each holding's, and the whole account's in each perpetual. spotCosts lists those of spot.
	costs     map[owner]*basis
	spotCosts []*basis
	// lots counts all that have been numbered, and recordedLots those up to Position.
	lots, recordedLots uint64
	sharings           sharings
	valuer             valuer
	importing          importing
	// unkept is a trade's posting, in a book that leaves those out.
	unkept Posting
	// ignoresSpot is set by IgnoreSpotProfit.
	ignoresSpot bool
	// recounted are the positions whose lots a Recount keeps.
	recounted map[owner]bool
}

// Record is one ledger message: the events of one group commit.
type Record struct {
	FormatVersion uint32
	Seq           uint64
	PreviousHash  []byte
	// Inbox is how far the inbox had been read once these events were decided.
	Inbox  *model.Position
	Events []*model.Event
	// Recalled holds the state, before these events, of each order that had settled. So a reader need keep only those that have not.
	Recalled []*order.View
}

// Place says where in the ledger an event is.
type Place struct {
	Seq   uint64
	Index uint32
}

// Entry is an order and its place in the ledger.
type Entry struct {
	*order.Order
	// Rank orders entries by when they began. Only a book with an Archive keeps it.
	Rank uint64
	// ChangedSeq is the record with the order's latest event.
	ChangedSeq uint64
	// Places has one for each event, unless the order was loaded without them. Only a book with an Archive keeps it.
	Places []Place

	changeIndex int
	// captures is the book's count when the order was last captured, or was put in memory.
	captures uint32
	// held is set while it is in memory, and ranked while the ranking lists it.
	held, ranked         bool
	judged, isVerifiable bool
	// share is what the holding counts for this order, and recount says that it is out of date.
	holding *holding
	share   figures
	recount bool
	// paired is set while its pair lists it.
	paired bool
}

// Changes is what one record did.
type Changes struct {
	Orders []Change
	// Account holds the account events, and refusals.
	Account []*model.Event
	// Postings are in the order of their events. A book with an Archive leaves out those of trades.
	Postings []Posting
}

// Change is one order's events in a record, and the order after them.
type Change struct {
	*Entry
	Events []*model.Event
}

// Archive holds settled orders with their histories.
type Archive interface {
	// Entry returns nil for an order that it does not hold.
	Entry(orderID model.OrderID) (*Entry, error)
}

// New returns an empty book. With an archive its orders keep their histories,
// and can be decided on. With nil they are summaries.
func New(account string, start *model.Position, archive Archive) *Book {
	return &Book{Account: model.Account{Name: account}, Position: start, orders: map[model.OrderID]*Entry{}, archive: archive, holdings: newHoldings(), costs: map[owner]*basis{}}
}

// Get returns an unsettled order, or nil.
func (b *Book) Get(orderID model.OrderID) *Entry {
	if entry := b.latest; entry != nil && entry.held && entry.ID == orderID {
		return entry
	}
	return b.orders[orderID]
}

// Unsettled yields the orders in memory, in no particular order.
func (b *Book) Unsettled() iter.Seq[*Entry] { return maps.Values(b.orders) }

// Len counts the orders in memory.
func (b *Book) Len() int { return len(b.orders) }

// Hold puts an order in memory, where it stays until a record leaves it settled.
// The holdings already count it as it stands.
func (b *Book) Hold(entry *Entry) {
	entry.held, b.latest, b.orders[entry.ID] = true, entry, entry
	entry.captures = b.captures
	if b.archive != nil {
		b.ranking.add(entry)
	}
	if entry.Exists() {
		b.holdings.adopt(entry)
	}
}

// Opened reports whether the ledger has its first event.
func (b *Book) Opened() bool { return b.Account.Opened != model.AccountOpened{} }

// StreamLive reports whether the user stream is subscribed and verified.
func (b *Book) StreamLive() bool { return b.Account.Stream.State == model.StreamLive }

// ApplyRecord folds in the next record. The changes are valid until the next event.
func (b *Book) ApplyRecord(record *Record, at *model.Position) (Changes, error) {
	b.sharings.closed = record.FormatVersion == formatWithoutShares
	for _, view := range record.Recalled {
		if err := b.recall(view); err != nil {
			return Changes{}, fmt.Errorf("record %d: %w", at.GetSeq(), err)
		}
	}
	for _, e := range record.Events {
		if err := b.Apply(e); err != nil {
			return Changes{}, fmt.Errorf("record %d: %w", at.GetSeq(), err)
		}
	}
	return b.EndRecord(at, record.Inbox), nil
}

func (b *Book) recall(view *order.View) error {
	if b.archive == nil {
		b.HoldView(view, 0)
		return nil
	}
	entry, err := b.archive.Entry(view.OrderID)
	if entry != nil {
		b.Hold(entry)
	}
	return err
}

const rankBits, usualEvents = 20, 4

// Apply folds in one event of the record that follows Position.
func (b *Book) Apply(e *model.Event) error {
	b.applied++
	b.applyToCalendar(e)
	if e.Owner().Kind == model.AccountOwner {
		posted := len(b.changes.Postings)
		b.applyToAccount(e)
		b.applyToPerpetuals(e)
		b.applyToOwners(e)
		b.applyToImports(e, posted)
		b.changes.Account = append(b.changes.Account, e)
		return nil
	}
	seq := b.Position.GetSeq() + 1
	entry := b.Get(e.OrderID)
	if entry == nil && e.Version == 1 {
		entry = b.newEntry(e.OrderID, seq)
		b.Hold(entry)
	}
	if entry == nil || entry.Version+1 != e.Version {
		return fmt.Errorf("event %d of order %s does not follow the events before it", e.Version, e.OrderID)
	}
	b.captureIfDue(entry)
	origin := entry.Origin
	entry.Apply(e)
	if b.archive != nil {
		entry.Places = append(entry.Places, Place{seq, b.applied - 1})
	}
	b.latest, entry.judged = entry, false
	b.count(e, entry)
	b.applyToCosts(e, entry, origin)
	if !entry.recount {
		entry.recount, b.holdings.changed = true, append(b.holdings.changed, entry)
	}

	if entry.ChangedSeq != seq {
		entry.ChangedSeq, entry.changeIndex = seq, len(b.changes.Orders)
		b.changes.Orders = slices.Grow(b.changes.Orders, 1)[:entry.changeIndex+1]
		slot := &b.changes.Orders[entry.changeIndex] // Its list is an earlier record's, and is used again.
		slot.Entry, slot.Events = entry, slot.Events[:0]
	}
	change := &b.changes.Orders[entry.changeIndex]
	change.Events = append(change.Events, e)
	return nil
}

func (b *Book) newEntry(orderID model.OrderID, seq uint64) *Entry {
	if b.archive != nil {
		return &Entry{Order: order.New(orderID), Rank: seq<<rankBits | uint64(len(b.changes.Orders)), Places: make([]Place, 0, usualEvents)}
	}
	return &Entry{Order: order.NewSummary(orderID)}
}

// EndRecord closes the record at a position, and drops the orders that it left
// settled. The changes are valid until the next event.
func (b *Book) EndRecord(at, inbox *model.Position) Changes {
	changes := b.changes
	b.sharings.closed = false
	for _, change := range changes.Orders {
		if change.Settled() {
			b.holdings.count(change.Entry)
			change.held = false
			delete(b.orders, change.ID)
		}
	}
	b.holdings.tidy()
	b.thinSpotLots()
	b.ranking.tidy(len(b.orders))
	b.Position, b.Inbox, b.changes, b.applied = at, inbox, Changes{Orders: changes.Orders[:0], Postings: changes.Postings[:0]}, 0
	return changes
}
