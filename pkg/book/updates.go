package book

import (
	"time"

	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
)

// Updates has one for each order that the last record changed, and then one for its account events.
// Their lists of events are valid as long as the changes, and their orders until views is reset.
func (b *Book) Updates(changes Changes, views *order.Views, staleAfter time.Duration) []*pb.Update {
	values, updates := make([]pb.Update, len(changes.Orders)+1), make([]*pb.Update, 0, len(changes.Orders)+1)
	add := func(events []*pb.Event, view *pb.Order) {
		update := &values[len(updates)]
		update.LedgerIncarnation, update.LedgerSeq, update.Index = b.Position.GetIncarnation(), b.Position.GetSeq(), uint32(len(updates))
		update.Events, update.Order = events, view
		updates = append(updates, update)
	}
	for _, change := range changes.Orders {
		add(change.Events, b.ViewIn(views, change.Order, change.UpdatedAt, staleAfter))
	}
	if len(changes.Account) > 0 {
		add(changes.Account, nil)
	}
	return updates
}
