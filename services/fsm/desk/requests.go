package desk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// cancelReserve is the room at the venue connection that new orders leave for cancels.
const cancelReserve = venue.MaxInFlight / 4

// maxStrategies bounds the search for a key whose strategy is not given.
const maxStrategies = 4096

func (d *Desk) reply(envelope *pb.Envelope, entry *book.Entry, reply *pb.OrderReply) {
	if envelope.GetReplyTo() != "" {
		d.replies = append(d.replies, pendingReply{Reply{envelope.GetReplyTo(), reply}, entry})
	}
}

func (d *Desk) orderID(strategy, key string) string {
	return ids.Order(d.book.Account.GetOpened().GetPrefix(), d.settings.Name, strategy, key)
}

func (d *Desk) place(envelope *pb.Envelope, intent *pb.Intent) {
	if refusal := d.earlierRefusal(envelope); refusal != nil {
		d.reply(envelope, nil, &pb.OrderReply{Error: refusal})
		return
	}
	orderID := d.orderID(intent.GetStrategy(), intent.GetKey())
	entry, refusal := d.find(orderID), order.Normalize(intent)
	switch {
	case entry != nil: // The key answers for itself, whatever has changed since.
		refusal = nil
	case refusal == nil:
		refusal = d.admit(intent)
	}
	repeated := entry != nil
	if refusal == nil {
		entry, refusal = d.decide(orderID, entry, order.Place{Accepted: &pb.Accepted{
			Intent: intent, RequestId: envelope.GetRequestId(), ReceivedAt: envelope.GetReceivedAt(),
		}})
	}
	if refusal == nil {
		d.reply(envelope, entry, &pb.OrderReply{Repeated: repeated})
		return
	}
	d.note(&pb.Event{OrderId: orderID, Kind: &pb.Event_Refused{Refused: &pb.Refused{
		Intent: intent, RequestId: envelope.GetRequestId(), ReceivedAt: envelope.GetReceivedAt(), Refusal: refusal,
	}}})
	d.reply(envelope, nil, &pb.OrderReply{Error: refusal})
}

// earlierRefusal keeps a redelivered request from turning a refusal into an order.
func (d *Desk) earlierRefusal(envelope *pb.Envelope) *pb.Refusal {
	if pb.Time(envelope.GetReceivedAt()).After(pb.Time(d.book.Account.GetLastRefusedAt())) {
		return nil
	}
	refusal, err := d.store.Refusal(envelope.GetRequestId())
	d.fail(err)
	return refusal
}

// admit holds the checks on a new order that depend on state.
func (d *Desk) admit(intent *pb.Intent) *pb.Refusal {
	if d.settings.WatchOnly {
		return pb.Refuse(pb.CodeWatchOnly, "account %s is watch-only, and sends nothing", d.settings.Name)
	}
	if strategies := d.book.Account.GetStrategies(); len(strategies) >= maxStrategies && !slices.Contains(strategies, intent.GetStrategy()) {
		return pb.Refuse(pb.CodeInvalidStrategy, "account %s has had %d strategies, which is the limit; tell runs apart by tags", d.settings.Name, maxStrategies)
	}
	if d.instruments == nil {
		return pb.Refuse(pb.CodeVenueUnavailable, "the venue has not yet given its trading rules").ForNow()
	}
	instrument, listed := d.instruments[intent.GetSymbol()]
	if !listed {
		return d.unknownSymbol(intent.GetSymbol())
	}
	if refusal := instrument.Check(intent); refusal != nil {
		return refusal
	}
	if d.room-len(d.sends) <= cancelReserve {
		return pb.Refuse(pb.CodeOverloaded, "%d requests are awaiting the venue's answer", venue.MaxInFlight-cancelReserve).ForNow()
	}
	return nil
}

var separators = strings.NewReplacer("-", "", "/", "", "_", "", " ", "")

func (d *Desk) unknownSymbol(symbol string) *pb.Refusal {
	bare := separators.Replace(symbol)
	for i := 1; i < len(bare); i++ {
		if meant, listed := d.instruments[bare[:i]+"-"+bare[i:]]; listed {
			return pb.Refuse(pb.CodeUnknownSymbol, "the venue has no symbol %q; did you mean %s?", symbol, meant.Symbol)
		}
	}
	return pb.Refuse(pb.CodeUnknownSymbol, "the venue has no symbol %q; symbols are BASE-QUOTE, such as BTC-USDT, and a new listing takes a minute to show", symbol)
}

func (d *Desk) cancel(envelope *pb.Envelope, ref *pb.OrderRef) {
	entry, refusal := d.target(envelope, ref)
	if refusal == nil && d.settings.WatchOnly && !entry.External && !entry.Status.Final() {
		refusal = pb.Refuse(pb.CodeWatchOnly, "account %s is watch-only, and sends nothing", d.settings.Name)
	}
	if refusal != nil {
		d.reply(envelope, nil, &pb.OrderReply{Error: refusal})
		return
	}
	reply := &pb.OrderReply{
		Repeated: entry.Status == pb.Status_CANCELED || entry.Status == pb.Status_CANCEL_REQUESTED,
		TooLate:  entry.Status.Final() && entry.Status != pb.Status_CANCELED,
	}
	d.command(envelope, entry, reply, order.Cancel{CancelRequested: &pb.CancelRequested{
		RequestId: envelope.GetRequestId(), ReceivedAt: envelope.GetReceivedAt(),
	}})
}

func (d *Desk) resolve(envelope *pb.Envelope, resolution *pb.Resolution) {
	entry, refusal := d.target(envelope, resolution.GetOrder())
	if refusal != nil {
		d.reply(envelope, nil, &pb.OrderReply{Error: refusal})
		return
	}
	d.command(envelope, entry, &pb.OrderReply{Repeated: entry.Status.Final()}, order.Resolve{
		Reason: resolution.GetReason(), Age: max(0, d.env.Now.Sub(pb.Time(envelope.GetReceivedAt()))),
		PassAt: pb.Time(d.book.Account.GetLastVerifiedAt()),
	})
}

func (d *Desk) command(envelope *pb.Envelope, entry *book.Entry, success *pb.OrderReply, in order.Input) {
	if _, refusal := d.decide(entry.ID, entry, in); refusal != nil {
		d.reply(envelope, nil, &pb.OrderReply{Error: refusal})
		return
	}
	d.reply(envelope, entry, success)
}

// target finds the order of a cancel or a resolution. A refusal is recorded, or a
// redelivery would act on an order that has taken the key since.
func (d *Desk) target(envelope *pb.Envelope, ref *pb.OrderRef) (*book.Entry, *pb.Refusal) {
	if refusal := d.earlierRefusal(envelope); refusal != nil {
		return nil, refusal
	}
	entry, refusal := d.lookUp(ref)
	if refusal != nil {
		d.note(&pb.Event{Kind: &pb.Event_Refused{Refused: &pb.Refused{
			RequestId: envelope.GetRequestId(), ReceivedAt: envelope.GetReceivedAt(), Refusal: refusal,
		}}})
	}
	return entry, refusal
}

// lookUp reads a reference as an order ID, then as a key, then as a venue order id.
func (d *Desk) lookUp(ref *pb.OrderRef) (*book.Entry, *pb.Refusal) {
	for _, reading := range []func(*pb.OrderRef) []string{d.asOrderID, d.asKey, d.asVenueID} {
		var found []*book.Entry
		for _, orderID := range reading(ref) {
			if entry := d.find(orderID); entry != nil && (ref.GetStrategy() == "" || ref.GetStrategy() == entry.Intent.GetStrategy()) {
				found = append(found, entry)
			}
		}
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return nil, ambiguous(ref.GetRef(), found)
		}
	}
	if refusal := d.keyRefusal(ref); refusal != nil {
		return nil, pb.Refuse(pb.CodeNotFound, "the intent with the key %q never became an order: %s", ref.GetRef(), refusal.GetMessage())
	}
	if ref.GetStrategy() != "" {
		return nil, pb.Refuse(pb.CodeNotFound, "strategy %s of account %s has no order with the key or order ID %.130q",
			ref.GetStrategy(), d.settings.Name, ref.GetRef())
	}
	return nil, pb.Refuse(pb.CodeNotFound, "account %s has no order with the key, order ID or venue order id %.130q", d.settings.Name, ref.GetRef())
}

func (d *Desk) asOrderID(ref *pb.OrderRef) []string {
	if ids.IsOrder(ref.GetRef()) {
		return []string{ref.GetRef()}
	}
	if orderID, _, ours := ids.ParseClient(d.book.Account.GetOpened().GetPrefix(), ref.GetRef()); ours {
		return []string{orderID}
	}
	return nil
}

func (d *Desk) asKey(ref *pb.OrderRef) []string {
	if ref.GetStrategy() != "" {
		return []string{d.orderID(ref.GetStrategy(), ref.GetRef())}
	}
	var orderIDs []string
	for _, strategy := range d.book.Account.GetStrategies() {
		orderIDs = append(orderIDs, d.orderID(strategy, ref.GetRef()))
	}
	return orderIDs
}

func (d *Desk) keyRefusal(ref *pb.OrderRef) *pb.Refusal {
	for _, orderID := range append(d.asKey(ref), d.orderID(cmp.Or(ref.GetStrategy(), ids.DefaultStrategy), ref.GetRef())) {
		refusal, err := d.store.Refusal(orderID)
		if d.fail(err); refusal != nil {
			return refusal
		}
	}
	return nil
}

// asVenueID finds nothing where a key may be meant. A strategy that numbers its
// keys must not reach another order with one that never became an order.
func (d *Desk) asVenueID(ref *pb.OrderRef) []string {
	if ref.GetStrategy() != "" || d.keyRefusal(ref) != nil {
		return nil
	}
	orderIDs, err := d.store.ByVenueID(ref.GetRef(), "")
	d.fail(err)
	return orderIDs
}

func ambiguous(ref string, found []*book.Entry) *pb.Refusal {
	var names []string
	for _, entry := range found[:min(len(found), 10)] {
		owner := "strategy " + entry.Intent.GetStrategy()
		if entry.External {
			owner = "external"
		}
		names = append(names, entry.ID+" ("+owner+", "+entry.Intent.GetSymbol()+")")
	}
	slices.Sort(names)
	return pb.Refuse(pb.CodeAmbiguousRef, "%q names %d orders; give the strategy or the order ID: %s", ref, len(found), strings.Join(names, ", "))
}
