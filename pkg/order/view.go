package order

import (
	"slices"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/pb"
)

// View is the order as callers see it. Later events do not alter it. Its stale
// mark is the caller's to set, since that depends on the account and the time.
func (o *Order) View(account string) *pb.Order {
	intent := o.Intent
	view := &pb.Order{
		OrderId: o.ID, Account: account, Strategy: intent.GetStrategy(), Key: intent.GetKey(),
		Symbol: intent.GetSymbol(), Side: intent.GetSide(), Type: intent.GetType(),
		TimeInForce: intent.GetTimeInForce(), PostOnly: intent.GetPostOnly(),
		Qty: o.Qty.String(), Price: nullable(intent.GetPrice()),

		Status: o.Status, ExecutedQty: o.Executed().String(), RemainingQty: o.Remaining().String(),
		FillsComplete: o.FillsComplete(), Overfilled: o.Overfilled(),
		InDoubt: o.Doubt() != "", DoubtReason: o.Doubt(),
		DisputedSince: pb.At(o.DisputedSince), LastVerifiedAt: pb.At(o.LastVerifiedAt),
		External: o.External, EndReason: o.EndReason, Anomalies: o.Anomalies, VenueOrderId: o.LiveLeg().VenueOrderID,

		Version: o.Version, TraceId: pb.TraceID(intent.GetTraceparent()),
		CreatedAt: pb.At(o.CreatedAt), UpdatedAt: pb.At(o.UpdatedAt), SendBy: intent.GetSendBy(),
		DecidedAt: intent.GetDecidedAt(), DecisionPrice: nullable(intent.GetDecisionPrice()),
		ArrivalQuote: intent.GetArrivalQuote(), ParentId: intent.GetParentId(), Tags: intent.GetTags(),
		Traceparent: intent.GetTraceparent(),

		CancelRequested: o.CancelRequested, Legs: make([]*pb.Leg, len(o.Legs)), RestLeads: slices.Clone(o.RestLeads),
	}
	if price, known := o.AvgPrice(); known {
		view.AvgPrice = wrapperspb.String(price.String())
	}
	for i := range o.Legs {
		leg := &o.Legs[i]
		view.Legs[i] = &pb.Leg{
			Number: uint32(i), VenueOrderId: leg.VenueOrderID, VenueStatus: leg.VenueStatus,
			CumQty: leg.CumQty.String(), CumQuote: leg.CumQuote.String(),
			TradedQty: leg.TradedQty.String(), TradedQuote: leg.TradedQuote.String(),
			FactVenueTime: pb.At(leg.FactVenueTime), FactRecordedAt: pb.At(leg.FactRecordedAt),
			Place: leg.Place.view(), Cancel: leg.Cancel.view(),
		}
		if !o.External {
			view.Legs[i].ClientOrderId = ids.Client(o.ID, uint32(i))
		}
	}
	return view
}

func nullable(amount string) *wrapperspb.StringValue {
	if amount == "" {
		return nil
	}
	return wrapperspb.String(amount)
}

func (c *Call) view() *pb.Call {
	if c.Attempt == 0 {
		return nil
	}
	return &pb.Call{
		Attempt: c.Attempt, State: c.State, StartedAt: pb.At(c.StartedAt), Deadline: pb.At(c.Deadline),
		RetryAt: pb.At(c.RetryAt), Failure: c.Failure, Doubt: c.Doubt,
	}
}

// FromView restores a summary: an order that later events can be applied to.
func FromView(view *pb.Order) *Order {
	o := &Order{
		ID: view.GetOrderId(),
		Intent: &pb.Intent{
			Account: view.GetAccount(), Strategy: view.GetStrategy(), Key: view.GetKey(),
			Symbol: view.GetSymbol(), Side: view.GetSide(), Type: view.GetType(),
			TimeInForce: view.GetTimeInForce(), PostOnly: view.GetPostOnly(),
			Qty: view.GetQty(), Price: view.GetPrice().GetValue(), SendBy: view.GetSendBy(),
			DecidedAt: view.GetDecidedAt(), DecisionPrice: view.GetDecisionPrice().GetValue(),
			ArrivalQuote: view.GetArrivalQuote(), ParentId: view.GetParentId(), Tags: view.GetTags(),
			Traceparent: view.GetTraceparent(),
		},
		Qty: dec.Of(view.GetQty()), External: view.GetExternal(),
		Status: view.GetStatus(), Version: view.GetVersion(), CancelRequested: view.GetCancelRequested(),
		EndReason: view.GetEndReason(), Anomalies: view.GetAnomalies(), RestLeads: slices.Clone(view.GetRestLeads()),
		CreatedAt: pb.Time(view.GetCreatedAt()), UpdatedAt: pb.Time(view.GetUpdatedAt()),
		LastVerifiedAt: pb.Time(view.GetLastVerifiedAt()), DisputedSince: pb.Time(view.GetDisputedSince()),
	}
	for _, leg := range view.GetLegs() {
		o.Legs = append(o.Legs, Leg{
			VenueOrderID: leg.GetVenueOrderId(), VenueStatus: leg.GetVenueStatus(),
			CumQty: dec.Of(leg.GetCumQty()), CumQuote: dec.Of(leg.GetCumQuote()),
			TradedQty: dec.Of(leg.GetTradedQty()), TradedQuote: dec.Of(leg.GetTradedQuote()),
			FactVenueTime: pb.Time(leg.GetFactVenueTime()), FactRecordedAt: pb.Time(leg.GetFactRecordedAt()),
			Place: callFromView(leg.GetPlace()), Cancel: callFromView(leg.GetCancel()),
		})
	}
	return o
}

func callFromView(view *pb.Call) Call {
	return Call{
		Attempt: view.GetAttempt(), State: view.GetState(), StartedAt: pb.Time(view.GetStartedAt()),
		Deadline: pb.Time(view.GetDeadline()), RetryAt: pb.Time(view.GetRetryAt()),
		Failure: view.GetFailure(), Doubt: view.GetDoubt(),
	}
}
