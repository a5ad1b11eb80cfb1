package warehouse

import (
	"context"
	"errors"
	"fmt"

	"github.com/truefill/truefill/pkg/pb"
)

// Batch gathers the rows of one account's ledger records. It is not safe for concurrent use.
type Batch struct {
	warehouse *Warehouse
	account   string
	// Nil while the batch is empty.
	tables *tables
}

// tables holds the rows that wait for each table.
type tables struct {
	orderEvents, fills, divergences, orders, accountEvents, verifications table
	// orderRows finds an order's row, for its next state to overwrite.
	orderRows map[string]int
}

func newTables() *tables {
	return &tables{
		orderEvents:   table{name: "raw_order_events"},
		fills:         table{name: "raw_fills"},
		divergences:   table{name: "raw_divergences"},
		orders:        table{name: "raw_orders"},
		accountEvents: table{name: "raw_account_events"},
		verifications: table{name: "raw_verifications"},
		orderRows:     map[string]int{},
	}
}

// all lists the tables in the order of their inserts. Whoever sees an order
// also sees its fills, and no verification vouches for a state that it outdates.
func (t *tables) all() []*table {
	return []*table{&t.orderEvents, &t.fills, &t.divergences, &t.orders, &t.accountEvents, &t.verifications}
}

func (t *tables) names() (names []string) {
	for _, table := range t.all() {
		names = append(names, table.name)
	}
	return names
}

// NewBatch starts an empty batch.
func (w *Warehouse) NewBatch(account string) *Batch {
	return &Batch{warehouse: w, account: account}
}

// Add takes the updates of one whole ledger record. Records come in ledger
// order. It keeps their strings but not the messages, which the caller may change afterwards.
func (b *Batch) Add(updates []*pb.Update) {
	if b.tables == nil {
		select {
		case b.tables = <-b.warehouse.spare:
		default:
			b.tables = newTables()
		}
	}
	t, at := b.tables, place{account: b.account}
	for _, update := range updates {
		at.seq = update.LedgerSeq
		order := update.Order
		for _, event := range update.Events {
			t.addEvent(at, order, event)
			at.index++
		}
		if order != nil {
			row, ok := t.orderRows[order.OrderId]
			if !ok {
				row = t.orders.rows
				t.orderRows[order.OrderId] = row
			}
			writeOrder(t.orders.row(row), at, order)
		}
	}
}

func (t *tables) addEvent(at place, order *pb.Order, event *pb.Event) {
	if order != nil || event.OrderId != "" || event.GetRefused() != nil {
		writeOrderEvent(t.orderEvents.add(), at, order, event)
	} else {
		writeAccountEvent(t.accountEvents.add(), at, event)
	}
	switch kind := event.Kind.(type) {
	case *pb.Event_Traded:
		writeFill(t.fills.add(), at, order, event, kind.Traded)
	case *pb.Event_Corrected:
		for _, trade := range kind.Corrected.GetVoided() {
			writeFill(t.fills.add(), at, order, event, &pb.VenueFact{Leg: kind.Corrected.Leg, Trade: trade})
		}
	case *pb.Event_Diverged:
		writeDivergence(t.divergences.add(), at, order, event)
	case *pb.Event_Verified:
		writeVerification(t.verifications.add(), at, kind.Verified)
	}
}

// Rows counts the rows that wait, in all tables.
func (b *Batch) Rows() (rows int) {
	if b.tables != nil {
		for _, table := range b.tables.all() {
			rows += table.rows
		}
	}
	return rows
}

// Commit stores the rows durably, and then the position of the last record
// added. It leaves the batch empty, also when it fails: resume from Position
// then. Writing a record again, in any batch, changes no view.
func (b *Batch) Commit(ctx context.Context, through *pb.Position) error {
	defer b.release()
	if err := b.commit(ctx, through); err != nil {
		b.warehouse.claimed.Delete(b.account)
		return fmt.Errorf("write %s to the warehouse: %w", b.account, b.warehouse.server.explain(err))
	}
	return nil
}

func (b *Batch) commit(ctx context.Context, through *pb.Position) error {
	if through == nil {
		return errors.New("no position was given")
	}
	w := b.warehouse
	if err := w.claim(ctx, b.account, through.Incarnation); err != nil {
		return err
	}
	if b.tables != nil {
		for _, table := range b.tables.all() {
			if err := table.insert(ctx, w.conn); err != nil {
				return fmt.Errorf("%s: %w", table.name, err)
			}
		}
	}
	return w.recordProgress(ctx, b.account, through)
}

func (b *Batch) release() {
	if b.tables == nil {
		return
	}
	for _, table := range b.tables.all() {
		table.reset()
	}
	clear(b.tables.orderRows)
	select {
	case b.warehouse.spare <- b.tables:
	default:
	}
	b.tables = nil
}
