package desk

import (
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
)

// historyLost halts an account whose ledger lacks a part of its past, and has the reconciler search the venue for it.
func (d *Desk) historyLost(evidence string) {
	if d.book.Account.Recovering != nil {
		return
	}
	endsAt := d.verifiedBeforeClaim
	symbols := []string{""}
	if d.instruments != nil { // Restarts can keep the gaps open for ever, long after every symbol has been checked for the first.
		symbols = d.uncheckedSymbols()
	}
	for _, symbol := range symbols {
		if since := d.book.UncheckedSince(symbol); !since.IsZero() && since.Before(endsAt) {
			endsAt = since
		}
	}
	d.note(&model.Restored{HistoryEndsAt: endsAt})
	if d.book.Account.Gaps != nil { // The search takes them over.
		d.note(&model.GapChecked{})
	}
	d.haltAccount(Halt{Reason: "history is missing: " + evidence, LeftAt: d.env.Now})
	d.setFlag(flattensWithheld(""), true)
	d.distrustStream("history is missing")
	d.watchFromNow()
}

// noticeLoss concludes that history is lost if the venue shows a client id of ours that the ledger never sent.
func (d *Desk) noticeLoss(clientOrderID string) {
	orderID, leg, _ := d.parseClient(clientOrderID)
	if entry := d.find(orderID); leg <= order.MaxAmends && (entry == nil || entry.NeverSent(leg)) {
		d.historyLost("the venue shows our order " + clientOrderID + ", which the ledger lacks")
	}
}

// parseClient splits a client order id, if it is one of this ledger's.
func (d *Desk) parseClient(clientOrderID string) (id model.OrderID, leg uint32, ours bool) {
	text, leg, ours := ids.ParseClient(d.book.Account.Opened.Prefix, clientOrderID)
	return model.OrderID(text), leg, ours
}

// watchFromNow keeps the stream from being blamed for what the search will find.
func (d *Desk) watchFromNow() { d.env.WatchedSince = d.env.VenueNow }

func (d *Desk) recovering() *model.Refusal {
	if d.book.Account.Recovering == nil {
		return nil
	}
	return model.Refuse(pb.CodeRecovering, "account %s is searching the venue for orders that its ledger lacks", d.settings.Name).ForNow()
}

// mayLackHistory reports whether the ledger's silence on a key or an attempt proves nothing.
func (d *Desk) mayLackHistory() bool { return d.book.Account.Recovering != nil || d.suspect() }
