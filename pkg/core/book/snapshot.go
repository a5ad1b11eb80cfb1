package book

import (
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
)

// Snapshot is a shortcut to a book as it stood between two records.
type Snapshot struct {
	Position, Inbox *model.Position
	Account         model.Account
	Holdings        []model.Holding
	Costs           []CostBasis
	Marks           map[string]model.Mark
	Day             *model.Day
	// Lots counts those that have been numbered.
	Lots     uint64
	Sharings []Sharing
	Mids     map[string]model.Mark
	// Orders holds each unsettled order's encoded view, and ChangedSeqs the record that last changed it.
	Orders      [][]byte
	ChangedSeqs []uint64
}

// AccountSnapshot has all but the orders, which Capture gives. It shares memory with the book, so encode it before the next event.
func (b *Book) AccountSnapshot() *Snapshot {
	return &Snapshot{
		Position: b.Position, Inbox: b.Inbox, Account: b.Account, Holdings: b.Holdings(), Costs: b.costViews(),
		Lots: b.lots, Sharings: b.sharings.views(), Mids: b.valuer.views(), Marks: b.marks, Day: b.day,
	}
}

// Restore returns the book that a snapshot was taken of, which takes over its memory. The caller adds the orders.
func Restore(snapshot *Snapshot, archive Archive) *Book {
	b := New("", snapshot.Position, archive)
	b.Account, b.Inbox = snapshot.Account, snapshot.Inbox
	b.holdings.restore(snapshot.Holdings)
	b.restoreCosts(snapshot.Costs)
	b.marks = snapshot.Marks
	b.keepDay(snapshot.Day)
	b.lots, b.recordedLots = snapshot.Lots, snapshot.Lots
	b.sharings.restore(snapshot.Sharings)
	b.restoreFees(snapshot)
	return b
}

// HoldView is Hold for the summary that a view gives.
func (b *Book) HoldView(view *order.View, changedSeq uint64) {
	b.Hold(&Entry{Order: order.FromView(view), ChangedSeq: changedSeq})
}
