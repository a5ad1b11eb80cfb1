package order

import (
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// Apply folds in a recorded event. It judges nothing, so that old ledgers
// replay the same under newer rules.
func (o *Order) Apply(e *pb.Event) {
	at := pb.Time(e.GetRecordedAt())
	o.Version, o.Status, o.UpdatedAt = e.GetVersion(), e.GetStatus(), at

	switch kind := e.GetKind().(type) {
	case *pb.Event_Accepted:
		o.begin(kind.Accepted.GetIntent(), at)
	case *pb.Event_ExternalSeen:
		o.begin(kind.ExternalSeen, at)
		o.External = true
	case *pb.Event_PlaceStarted:
		o.Legs[kind.PlaceStarted.GetLeg()].Place.start(kind.PlaceStarted, at)
	case *pb.Event_PlaceFailed:
		call := &o.Legs[kind.PlaceFailed.GetLeg()].Place
		call.fail(kind.PlaceFailed)
		call.Doubt = ""
	case *pb.Event_PlaceInDoubt:
		o.Legs[kind.PlaceInDoubt.GetLeg()].Place.doubt(kind.PlaceInDoubt)
	case *pb.Event_CancelRequested:
		o.CancelRequested = true
	case *pb.Event_CancelStarted:
		o.Legs[kind.CancelStarted.GetLeg()].Cancel.start(kind.CancelStarted, at)
	case *pb.Event_CancelFailed:
		// Any doubt stays: this proves nothing about an earlier attempt.
		o.Legs[kind.CancelFailed.GetLeg()].Cancel.fail(kind.CancelFailed)
	case *pb.Event_CancelInDoubt:
		o.Legs[kind.CancelInDoubt.GetLeg()].Cancel.doubt(kind.CancelInDoubt)
	case *pb.Event_Unplaced:
		if o.EndReason = kind.Unplaced; kind.Unplaced.GetBy() != pb.ByOperator {
			o.LastVerifiedAt = at
		}
		o.LiveLeg().Place.finish(pb.Call_FAILED)
		o.LiveLeg().Cancel.finish(pb.Call_DONE)
	case *pb.Event_WrittenOff:
		o.EndReason, o.DisputedSince = kind.WrittenOff, time.Time{}
		o.LiveLeg().Cancel.finish(pb.Call_DONE)
	case *pb.Event_Reported:
		o.applyFact(kind.Reported, at)
	case *pb.Event_Traded:
		o.applyFact(kind.Traded, at)
	case *pb.Event_RestAhead:
		o.RestLeads = append(o.RestLeads, kind.RestAhead)
	case *pb.Event_StreamCaughtUp:
		o.dropLead(kind.StreamCaughtUp)
	case *pb.Event_Diverged:
		o.dropLead(kind.Diverged.GetKey())
	case *pb.Event_Disputed:
		o.DisputedSince = at
	case *pb.Event_DisputeEnded:
		o.DisputedSince, o.LastVerifiedAt = time.Time{}, at
	case *pb.Event_Corrected:
		o.applyCorrection(kind.Corrected, at)
	case *pb.Event_Anomaly:
		o.Anomalies++
	}
	if o.past != nil {
		o.past.remember(e, o.Legs)
	}
}

func (o *Order) begin(intent *pb.Intent, at time.Time) {
	o.Intent, o.Qty, o.CreatedAt, o.Legs = intent, dec.Of(intent.GetQty()), at, make([]Leg, 1)
}

func (o *Order) applyFact(fact *pb.VenueFact, at time.Time) {
	leg := &o.Legs[fact.GetLeg()]
	status := fact.GetVenueStatus()
	// A stream event in mid-life says nothing of events that were lost before it.
	if !leg.Known() || status.Final() || (status != none && fact.GetSource() != pb.Source_STREAM) {
		o.LastVerifiedAt = at
	}
	if !leg.Known() {
		leg.VenueOrderID, o.EndReason = fact.GetVenueOrderId(), nil
		leg.Place.finish(pb.Call_DONE)
		if leg.Cancel.State == pb.Call_FAILED {
			leg.Cancel.RetryAt = at // It may have failed only by overtaking the order.
		}
	}
	if !o.Status.Final() {
		o.EndReason = nil
	}
	leg.FactRecordedAt = at
	leg.FactVenueTime = later(leg.FactVenueTime, pb.Time(fact.GetVenueTime()))

	if trade := fact.GetTrade(); trade != nil {
		qty := dec.Of(trade.GetQty())
		leg.TradedQty = leg.TradedQty.Add(qty)
		leg.TradedQuote = leg.TradedQuote.Add(qty.Mul(dec.Of(trade.GetPrice())))
		leg.FactVenueTime = later(leg.FactVenueTime, pb.Time(trade.GetVenueTime()))
	}
	if cum := dec.Of(fact.GetCumQty()); cum.GreaterThan(leg.CumQty) {
		leg.CumQty, leg.CumQuote = cum, dec.Of(fact.GetCumQuote())
	}
	if status != none {
		leg.VenueStatus = status
	}
	if status.Final() {
		leg.Cancel.finish(pb.Call_DONE)
		o.EndReason = venueEndReason(status, fact.GetReason())
	}
}

func venueEndReason(status pb.Status, words string) *pb.Refusal {
	var reason *pb.Refusal
	switch status {
	case expired:
		reason = pb.Refuse(pb.CodeVenueExpired, "the venue expired the order")
	case rejected:
		reason = pb.Refuse(pb.CodeVenueRejected, "the venue rejected the order")
	default:
		return nil
	}
	reason.By, reason.VenueMessage = pb.ByVenue, words
	return reason
}

func (o *Order) applyCorrection(correction *pb.Correction, at time.Time) {
	leg := &o.Legs[correction.GetLeg()]
	for _, trade := range correction.GetVoided() {
		qty := dec.Of(trade.GetQty())
		leg.TradedQty = leg.TradedQty.Sub(qty)
		leg.TradedQuote = leg.TradedQuote.Sub(qty.Mul(dec.Of(trade.GetPrice())))
	}
	leg.CumQty, leg.CumQuote = dec.Of(correction.GetCumQty()), dec.Of(correction.GetCumQuote())
	if status := correction.GetVenueStatus(); status != leg.VenueStatus {
		leg.VenueStatus, o.EndReason = status, venueEndReason(status, "")
	}
	o.DisputedSince, o.LastVerifiedAt = time.Time{}, at
}

func (o *Order) dropLead(key string) {
	o.RestLeads = slices.DeleteFunc(o.RestLeads, func(lead *pb.RestLead) bool { return lead.GetDivergence().GetKey() == key })
}

func (c *Call) start(started *pb.CallStarted, at time.Time) {
	*c = Call{
		Attempt: started.GetAttempt(), State: pb.Call_IN_FLIGHT,
		StartedAt: at, Deadline: pb.Time(started.GetDeadline()), Doubt: c.Doubt,
	}
}

func (c *Call) fail(failed *pb.CallFailed) {
	c.State, c.RetryAt, c.Failure = pb.Call_FAILED, pb.Time(failed.GetRetryAt()), failed.GetRefusal().GetMessage()
}

func (c *Call) doubt(doubt *pb.CallInDoubt) { c.State, c.Doubt = pb.Call_UNKNOWN, doubt.GetReason() }

func (c *Call) finish(state pb.Call_State) {
	if c.Attempt > 0 {
		c.State, c.Doubt, c.RetryAt = state, "", time.Time{}
	}
}

func (p *past) remember(e *pb.Event, legs []Leg) {
	p.events = append(p.events, e)
	switch kind := e.GetKind().(type) {
	case *pb.Event_Traded:
		fact := kind.Traded
		if p.trades == nil {
			p.trades = map[tradeKey]booking{}
		}
		p.trades[tradeKey{fact.GetLeg(), fact.GetTrade().GetTradeId()}] = booking{trade: fact.GetTrade()}
	case *pb.Event_Disputed, *pb.Event_DisputeEnded:
		p.weighedAt = pb.Time(e.GetRecordedAt())
	case *pb.Event_Corrected:
		leg := kind.Corrected.GetLeg()
		for _, trade := range kind.Corrected.GetVoided() {
			p.trades[tradeKey{leg, trade.GetTradeId()}] = booking{trade: trade, voided: true}
		}
		if p.corrections == nil {
			p.corrections = map[uint32]overruling{}
		}
		p.weighedAt = pb.Time(e.GetRecordedAt())
		p.corrections[leg] = overruling{askedUntil: p.weighedAt, happenedUntil: legs[leg].FactVenueTime}
	}
}
