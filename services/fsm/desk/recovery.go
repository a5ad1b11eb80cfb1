package desk

import (
	"github.com/truefill/truefill/pkg/pb"
)

// HistoryLost halts an account whose ledger lacks a part of its past, and has the reconciler search the venue for it.
func (d *Desk) HistoryLost(evidence string) {
	if d.book.Account.GetRecovering() != nil {
		return
	}
	d.note(&pb.Event{Kind: &pb.Event_Restored{Restored: &pb.Restored{HistoryEndsAt: d.verifiedBeforeClaim}}})
	d.Halt(&pb.Halt{Reason: "history is missing: " + evidence, ReceivedAt: pb.At(d.env.Now)})
	d.distrustStream("history is missing")
	d.watchFromNow()
}

// watchFromNow keeps the stream from being blamed for what the search will find.
func (d *Desk) watchFromNow() { d.env.WatchedSince = d.env.VenueNow }

func (d *Desk) recovering() *pb.Refusal {
	if d.book.Account.GetRecovering() == nil {
		return nil
	}
	return pb.Refuse(pb.CodeRecovering, "account %s is searching the venue for orders that its ledger lacks", d.settings.Name).ForNow()
}
