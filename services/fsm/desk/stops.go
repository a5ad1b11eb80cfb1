package desk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/core/parse"
	"github.com/truefill/truefill/pkg/pb"
)

// maxOrdersShown bounds the orders, and the halts, in one reply.
const maxOrdersShown = 100

// sweep is one input for many orders, and the reply that follows the last of them.
type sweep struct {
	orderIDs []model.OrderID
	in       order.Input
	from     request
	reply    *pb.StopReply
	shown    []*book.Entry
}

// ours lists, newest first, the open orders that Truefill placed and that match.
func (d *Desk) ours(strategy, symbol string) []*book.Entry {
	var entries []*book.Entry
	for entry := range d.book.Unsettled() {
		if !entry.Status.Final() && !entry.External && covers(strategy, symbol, entry.Intent) {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b *book.Entry) int { return cmp.Compare(b.Rank, a.Rank) })
	return entries
}

func covers(strategy, symbol string, intent *model.Intent) bool {
	return (strategy == "" || strategy == intent.Strategy) && (symbol == "" || symbol == intent.Symbol)
}

// startSweep gives the orders an input, or none in a dry run, and then replies if there is a caller.
func (d *Desk) startSweep(entries []*book.Entry, in order.Input, r request, reply *pb.StopReply, shown ...*book.Entry) {
	s := &sweep{in: in, from: r, reply: reply, shown: shown}
	for _, entry := range entries {
		if !reply.GetDryRun() {
			s.orderIDs = append(s.orderIDs, entry.ID)
		}
	}
	d.sweeps = append(d.sweeps, s)
	d.sweep()
}

func (d *Desk) sweep() {
	for ; len(d.sweeps) > 0; d.sweeps = d.sweeps[1:] {
		s := d.sweeps[0]
		for ; len(s.orderIDs) > 0; s.orderIDs = s.orderIDs[1:] {
			if d.full() {
				return
			}
			if entry := d.book.Get(s.orderIDs[0]); entry != nil {
				d.inform(entry.ID, entry, s.in)
			}
		}
		if len(s.shown) > 0 {
			s.reply.Orders = d.views(s.shown)
		}
		d.replyToStop(s.from, s.reply)
	}
}

// views shows as many of the orders as fit a reply.
func (d *Desk) views(entries []*book.Entry) (views []*pb.Order) {
	bytes := 0
	for _, entry := range entries {
		shown := d.viewer().View(entry.Order)
		view := codec.Order.Message(&shown)
		if bytes += view.SizeVT(); bytes <= maxReplyBytes {
			views = append(views, view)
		}
	}
	return views
}

func (d *Desk) stopReply(strategy string, dryRun bool) *pb.StopReply {
	reply := &pb.StopReply{DryRun: dryRun, Halts: codec.Halt.Messages(d.haltsShown(strategy))}
	if strategy != "" && !slices.Contains(d.book.Account.Strategies, strategy) {
		reply.Warning = "strategy " + strategy + " has never had an order on account " + d.settings.Name
	}
	return reply
}

// cancelAll reports whether it has cancelled, and so is to be recorded.
func (d *Desk) cancelAll(r request, all *pb.CancelAllRequest) bool {
	all.Symbol = parse.Symbol(all.GetSymbol())
	terms := cmp.Or(all.GetSymbol(), "every symbol")
	if all.GetSpareProtective() {
		terms += ", but for protective orders"
	}
	receipt, kept, conflict := d.receiptFor("cancel-all", r, all, terms)
	if refusal := cmp.Or(d.decided(r.id), conflict, d.watchOnly(), d.checkSymbolFilter(all.GetSymbol())); refusal != nil {
		d.replyToStop(r, &pb.StopReply{Error: refusal})
		return false
	}
	entries, reply := d.ours(all.GetStrategy(), all.GetSymbol()), d.stopReply(all.GetStrategy(), all.GetDryRun())
	if all.GetSpareProtective() {
		var spared []*book.Entry
		entries, spared = d.sparingProtection(entries)
		d.listSpared(reply, spared)
	}
	if !kept {
		d.keep(receipt, entries)
	}
	if !kept && !all.GetDryRun() && !all.GetSpareProtective() {
		d.forgoStops(all.GetStrategy(), all.GetSymbol(), "")
	}
	d.cancelMatched(entries, "cancel-all", r, receipt, reply)
	return !all.GetDryRun() && receipt.RequestID == r.id
}

// cancelMatched answers from the receipt. A repeat only finishes what a crash may have cut short, and spares all newer orders.
func (d *Desk) cancelMatched(entries []*book.Entry, cause string, r request, receipt *model.StopReceipt, reply *pb.StopReply) {
	var shown []*book.Entry
	for _, orderID := range receipt.OrderIDs {
		if entry := d.find(orderID); entry != nil {
			shown = append(shown, entry)
		}
	}
	if receipt.RequestID != r.id {
		entries = slices.DeleteFunc(entries, func(entry *book.Entry) bool { return len(shown) == 0 || entry.Rank > shown[0].Rank })
	}
	reply.Matched = receipt.Matched
	d.startSweep(entries, order.Cancel{CancelRequested: r.cancel(cause)}, r, reply, shown...)
}

// noteCancelAll keeps a redelivery from cancelling newer orders.
func (d *Desk) noteCancelAll(m *Message) {
	r, all := m.from, m.envelope.GetCancelAll()
	d.note(&model.CanceledAll{
		Strategy: all.GetStrategy(), Symbol: all.GetSymbol(), RequestID: r.id, ReceivedAt: r.receivedAt,
	})
}

// stuckAfter is more attempts than a cancel that has merely raced its order takes.
const stuckAfter = 5

// stuckCancels gives a reason while orders that the venue has shown outlast their cancels.
func (d *Desk) stuckCancels(strategy string) []string {
	stuck, failure := 0, ""
	for entry := range d.book.Unsettled() {
		if leg := entry.LiveLeg(); leg.Cancel.Attempt >= stuckAfter && leg.Known() && entry.Status == model.Canceling && covers(strategy, "", entry.Intent) {
			stuck, failure = stuck+1, max(failure, leg.Cancel.Failure)
		}
	}
	if stuck == 0 {
		return nil
	}
	return []string{fmt.Sprintf("orders that the venue has not cancelled when asked: %d; %s", stuck, cmp.Or(failure, "it gives no reason"))}
}
