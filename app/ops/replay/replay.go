// Package replay reads a ledger's events, and the state that they add up to at
// any moment. It is given only a ledger.Source, which has no way to write, and
// imports no venue and no service, so it cannot trade.
package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/ledger"
)

// Filter picks events. A zero part picks all, and ranges include both ends.
type Filter struct {
	// Order is a key or an order ID, as By says.
	Order, Strategy string
	By              pb.RefKind
	Kinds           []string
	Since, Until    time.Time
	FromSeq, ToSeq  uint64
}

// Line is an event, and whose it is.
type Line struct {
	*pb.Event
	Seq                    uint64
	Account, Strategy, Key string
}

// Events passes the events that filter picks to emit, in the ledger's order. Its memory follows open and recovered orders.
func Events(ctx context.Context, source ledger.Source, filter Filter, emit func(Line) error) error {
	b, named := book.New(source.Account, source.Start(), nil), filter.names(source)
	intents, owners := map[model.OrderID]*model.Intent{}, claims{source: source}
	return source.WalkRaw(ctx, b.Position, func(stored *pb.Record, at *pb.Position, raw []byte) error {
		record, _, err := ledger.Open(raw, b.Position) // For the book. A line shows its event as it was stored.
		if err != nil {
			return err
		}
		changes, err := b.ApplyRecord(record, at)
		if err != nil || at.GetSeq() < filter.FromSeq {
			return err
		}
		clear(intents)
		for _, change := range changes.Orders {
			intents[change.ID] = owners.intent(ctx, change.Order, at)
		}
		for _, e := range stored.GetEvents() {
			line := Line{Event: e, Seq: at.GetSeq(), Account: source.Account}
			line.Strategy, line.Key = owner(source, e, intents[model.OrderID(e.GetOrderId())])
			if move := e.GetPositionMoved(); move.GetFrom() != "" && move.GetFrom() == filter.Strategy {
				line.Strategy = filter.Strategy // It is both sides' event.
			}
			if named(cmp.Or(e.GetOrderId(), e.GetPositionMoved().GetOrderId()), line.Strategy, line.Key) && filter.picks(e) {
				if err := emit(line); err != nil {
					return err
				}
			}
		}
		if at.GetSeq() == filter.ToSeq {
			return ledger.ErrStop
		}
		return nil
	})
}

// claims finds the intents that later records give to recovered orders. Only a ledger with such an order is read twice.
type claims struct {
	source  ledger.Source
	byOrder map[model.OrderID]*model.Intent
}

func (c *claims) intent(ctx context.Context, o *order.Order, at *pb.Position) *model.Intent {
	if !o.Unclaimed() {
		return o.Intent
	}
	if c.byOrder == nil {
		c.byOrder = map[model.OrderID]*model.Intent{}
		_ = c.source.Walk(ctx, at, func(record *book.Record, _ *pb.Position) error { // The caller's walk meets the same damage.
			for _, e := range record.Events {
				if claim := model.As[*model.Reclaimed](e); claim != nil && claim.Intent != nil {
					c.byOrder[e.OrderID] = &model.Intent{Strategy: claim.Intent.Strategy, Key: claim.Intent.Key}
				}
			}
			return nil
		})
	}
	return cmp.Or(c.byOrder[o.ID], o.Intent)
}

func owner(source ledger.Source, e *pb.Event, intent *model.Intent) (strategy, key string) {
	if refused := e.GetRefused().GetIntent(); refused != nil {
		return refused.GetStrategy(), refused.GetKey()
	}
	if move := e.GetPositionMoved(); move != nil {
		return cmp.Or(move.GetTo(), move.GetFrom()), ""
	}
	if strategy := cmp.Or(e.GetTradeImported().GetStrategy(), e.GetCashImported().GetStrategy(), e.GetImportSettled().GetStrategy()); strategy != "" {
		return strategy, ""
	}
	if intent != nil {
		return intent.Strategy, intent.Key
	}
	if amended := e.GetRefused().GetAmendment().GetOrder(); amended != nil {
		// A reference that found an order was its key only if the order's ID follows from it.
		if amended.GetBy().Admits(pb.RefKind_KEY) && (e.GetOrderId() == "" || e.GetOrderId() == ids.Order(source.Prefix, source.Account, amended.GetStrategy(), amended.GetRef())) {
			key = amended.GetRef()
		}
		return amended.GetStrategy(), key
	}
	return cmp.Or(e.GetHalted().GetStrategy(), e.GetResumed().GetStrategy(), e.GetCanceledAll().GetStrategy(), e.GetGuarded().GetStrategy()), ""
}

func (f Filter) picks(e *pb.Event) bool {
	at := pb.Time(e.GetRecordedAt())
	return !at.Before(f.Since) && (f.Until.IsZero() || !at.After(f.Until)) && (len(f.Kinds) == 0 || slices.Contains(f.Kinds, e.KindName()))
}

// State is orders as they stood after one record.
type State struct {
	Seq        uint64
	RecordedAt time.Time
	Orders     []*pb.Order
}

// AsOf returns the state at the filter's Until or ToSeq: of the order that it
// names or, if it names none, of those that were open. Staleness is judged at that moment.
func AsOf(ctx context.Context, source ledger.Source, filter Filter, staleAfter time.Duration) (State, error) {
	b, named := book.New(source.Account, source.Start(), nil), filter.names(source)
	var state State
	found, owners := map[model.OrderID]*order.Order{}, claims{source: source}
	err := source.Walk(ctx, b.Position, func(record *book.Record, at *pb.Position) error {
		recordedAt := state.RecordedAt
		if len(record.Events) > 0 {
			recordedAt = record.Events[0].RecordedAt
		}
		if (filter.ToSeq > 0 && at.GetSeq() > filter.ToSeq) || (!filter.Until.IsZero() && recordedAt.After(filter.Until)) {
			return ledger.ErrStop
		}
		state.Seq, state.RecordedAt = at.GetSeq(), recordedAt
		changes, err := b.ApplyRecord(record, at)
		for _, change := range changes.Orders {
			intent := owners.intent(ctx, change.Order, at)
			if named(string(change.ID), intent.Strategy, intent.Key) && (filter.Order != "" || !change.Status.Final()) {
				found[change.ID] = change.Order
			} else {
				delete(found, change.ID)
			}
		}
		return err
	})
	viewer := b.Viewer(cmp.Or(filter.Until, state.RecordedAt), staleAfter)
	for _, o := range found {
		state.Orders = append(state.Orders, codec.Order.Message(new(viewer.View(o))))
	}
	slices.SortFunc(state.Orders, func(a, b *pb.Order) int {
		return cmp.Or(pb.Time(a.GetCreatedAt()).Compare(pb.Time(b.GetCreatedAt())), cmp.Compare(a.GetOrderId(), b.GetOrderId()))
	})
	return state, err
}
