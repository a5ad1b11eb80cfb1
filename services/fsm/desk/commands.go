package desk

import (
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
)

func (d *Desk) cancel(r request, ref *model.OrderRef) outcome {
	if refusal := d.earlierRefusal(r); refusal != nil {
		return refused(refusal)
	}
	entry, refusal := d.lookUp(ref)
	if refusal != nil {
		event := &model.Refused{Refusal: refusal}
		if refusal.GetCode() == pb.CodeNotFound && mayBeKey(ref) {
			event.CanceledAhead = d.aheadID(ref)
			refusal.Message += "; an intent that comes with this key will be cancelled unsent"
		}
		return d.refuse(r, "", event)
	}
	if refusal := d.watchOnly(); refusal != nil && (!entry.External || ref.GetExternal()) && !entry.Status.Final() {
		return refused(refusal)
	}
	d.forgoStops(entry.Intent.Strategy, entry.Intent.Symbol, entry.ID)
	request := r.cancel("")
	if request.External = entry.External && ref.GetExternal(); request.External && !entry.Status.Final() && !d.stillNamedBy(entry, entry.LiveLeg().VenueID()) {
		return refused(model.Refuse(pb.CodeUnavailable, "the venue has not shown order %s lately, and may have given its id to another", entry.ID).ForNow())
	}
	return d.command(entry, book.OrderReply{
		Repeated: (entry.Status == model.Canceled || entry.Status == model.Canceling) && !d.early.canceled[r.id],
		TooLate:  entry.Status.Final() && entry.Status != model.Canceled,
	}, order.Cancel{CancelRequested: request})
}

func (r request) cancel(cause string) *model.CancelRequested {
	return &model.CancelRequested{RequestID: r.id, ReceivedAt: r.receivedAt, Cause: cause}
}

// overtaken returns the cancel that has got ahead of a new intent, or nil.
func (d *Desk) overtaken(orderID model.OrderID, accepted *model.Accepted) *model.CancelRequested {
	intent := accepted.Intent
	if len(d.early.requests) == 0 && !d.book.Account.CanceledAhead {
		return nil
	}
	for _, id := range [...]model.OrderID{orderID, d.aheadID(&model.OrderRef{Ref: intent.Key})} {
		cancel := d.early.ahead[id]
		spent := cancel != nil || (d.book.Account.CanceledAhead && d.decided(model.CanceledAhead(id)) != nil)
		// A cancel that named no strategy meant one order: the first to come with its key.
		if !spent || (id != orderID && d.keyTaken(intent.Key)) {
			continue
		}
		if cancel == nil {
			return &model.CancelRequested{}
		}
		d.early.canceled[cancel.RequestID] = true
		return cancel
	}
	return d.cancelAllOf(accepted)
}

func (d *Desk) resolve(r request, resolution *pb.Resolution) outcome {
	if refusal := d.earlierRefusal(r); refusal != nil {
		return refused(refusal)
	}
	entry, refusal := d.lookUp(resolution.GetOrder())
	if refusal != nil { // Recorded, or a redelivery would act on an order that has taken the key since.
		return d.refuse(r, "", &model.Refused{Refusal: refusal})
	}
	return d.command(entry, book.OrderReply{Repeated: entry.Status.Final()}, order.Resolve{
		Reason: resolution.GetReason(), Age: max(0, d.env.Now.Sub(r.receivedAt)),
		PassAt: d.book.Account.LastVerifiedAt,
	})
}

func (d *Desk) command(entry *book.Entry, success book.OrderReply, in order.Input) outcome {
	if _, refusal := d.decide(entry.ID, entry, in); refusal != nil {
		return refused(refusal)
	}
	return outcome{success, entry}
}
