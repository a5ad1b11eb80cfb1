package simulation

import (
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// recorded checks a record as it reaches the disk, which is when its events can first be shown.
func (c *checker) recorded(record *pb.Record) {
	for _, e := range record.GetEvents() {
		if c.trace != nil {
			c.tracef("record %d %s", record.GetSeq(), brief(e))
		}
		if e.GetVerified() == nil {
			c.busyAt = c.elapsed
		}
		c.tally(e)
		if e.GetVersion() == 0 {
			c.accountEvent(e)
		} else {
			c.orderEvent(e)
		}
	}
}

func (c *checker) tally(e *pb.Event) {
	switch kind := e.GetKind().(type) {
	case *pb.Event_Accepted:
		c.totals.Orders++
	case *pb.Event_PlaceInDoubt, *pb.Event_CancelInDoubt:
		c.totals.Doubts++
	case *pb.Event_Unplaced:
		if kind.Unplaced.GetCode() == pb.CodeNeverPlaced {
			c.totals.NeverPlaced++
		}
	case *pb.Event_Corrected:
		c.totals.Corrections++
	case *pb.Event_Diverged:
		if c.totals.Divergences++; len(c.plan.faults) == 0 {
			c.fail("false alarm: a divergence with no fault: %s", brief(e))
		}
	case *pb.Event_Anomaly, *pb.Event_Parked:
		// No fault here breaks a rule of the venue's, though a busted quantity that trades again looks like an overfill until its audit.
		if e.GetAnomaly().GetKind() != "OVERFILL" || !c.shown[e.GetOrderId()].truth.busted {
			c.fail("false alarm: %s", brief(e))
		}
	}
}

func (c *checker) accountEvent(e *pb.Event) {
	switch kind := e.GetKind().(type) {
	case *pb.Event_Refused:
		c.refused[kind.Refused.GetRequestId()] = true
	case *pb.Event_Verified:
		if startedAt := pb.Time(kind.Verified.GetStartedAt()); !kind.Verified.GetPartial() && !c.listedAt.Before(startedAt) {
			c.snapshotAt = startedAt
		}
	case *pb.Event_StreamChanged:
		session := kind.StreamChanged.GetSession()
		subscribedAt, subscribed := c.subscribedAt[session]
		if c.live = kind.StreamChanged.GetState() == pb.StreamState_LIVE; c.live && (!subscribed || c.snapshotAt.Before(subscribedAt)) {
			c.fail("live without a snapshot: none has followed subscription %q", session)
		}
	}
}

func (c *checker) orderEvent(e *pb.Event) {
	s := c.shown[e.GetOrderId()]
	if s == nil {
		s = c.firstEvent(e)
	}
	s.changedAt = c.elapsed
	if s.version++; e.GetVersion() != s.version {
		c.fail("broken history: event %d of %s stands where %d should", e.GetVersion(), s.id, s.version)
	}
	switch kind := e.GetKind().(type) {
	case *pb.Event_PlaceStarted:
		s.places = kind.PlaceStarted.GetAttempt()
	case *pb.Event_CancelRequested:
		s.cancelAsked = true
	case *pb.Event_CancelStarted:
		s.cancels = kind.CancelStarted.GetAttempt()
	case *pb.Event_Reported, *pb.Event_Traded:
		c.fact(s, e.Fact())
	case *pb.Event_Corrected:
		c.corrected(s, kind.Corrected)
	}
	if e.GetStatus() != s.status {
		c.statusChanged(s, e.GetStatus())
	}
}

func (c *checker) firstEvent(e *pb.Event) *shownOrder {
	s := &shownOrder{id: e.GetOrderId(), symbol: e.GetExternalSeen().GetSymbol(), external: true}
	c.shown[s.id], c.unfinished = s, append(c.unfinished, s)
	if accepted := e.GetAccepted(); accepted != nil {
		key := accepted.GetIntent().GetKey()
		if c.byKey[key] != nil {
			c.fail("duplicate order: key %s has been accepted twice", key)
		}
		if c.refused[accepted.GetRequestId()] {
			c.fail("refusal overturned: request %s for %s was refused, and is now accepted", accepted.GetRequestId(), key)
		}
		c.byKey[key], s.symbol, s.external = s, accepted.GetIntent().GetSymbol(), false
	}
	return s
}

func (c *checker) fact(s *shownOrder, fact *pb.VenueFact) {
	record := c.record(s.symbol)
	o := nth(record.orders, c.number(fact.GetVenueOrderId()))
	switch {
	case o != nil && o == s.truth:
	case o == nil || s.truth != nil || o.shown != nil || s.external != byHand(o.clientID) || (!s.external && o.clientID != s.clientID()):
		c.fail("wrong order: %s is not the venue's order %s/%s", s.id, s.symbol, fact.GetVenueOrderId())
	default:
		s.truth, o.shown = o, s
	}
	if trade := fact.GetTrade(); trade != nil {
		t := nth(record.trades, c.number(trade.GetTradeId()))
		switch {
		case t == nil || t.order != o || t.qty != c.amount(trade.GetQty()) || t.price != c.amount(trade.GetPrice()) || t.fee != c.amount(trade.GetFee()):
			c.fail("phantom fill: the venue never made %s for %s", brief(trade), s.id)
		case t.booked:
			c.fail("trade counted twice: %s of %s", trade.GetTradeId(), s.id)
		}
		t.booked, s.traded = true, s.traded+t.qty
	}
	if s.cumulative = max(s.cumulative, c.amount(fact.GetCumQty())); s.executed() > o.everTraded {
		c.fail("phantom fill: %s shows %s executed, and the venue has traded %s", s.id, s.executed(), o.everTraded)
	}
}

func (c *checker) corrected(s *shownOrder, correction *pb.Correction) {
	if !s.truth.busted {
		c.fail("false correction: the venue took back nothing of %s: %s", s.id, brief(correction))
	}
	for _, trade := range correction.GetVoided() {
		t := nth(c.record(s.symbol).trades, c.number(trade.GetTradeId()))
		if !t.busted || !t.booked {
			c.fail("false correction: trade %s of %s stands", trade.GetTradeId(), s.id)
		}
		t.booked, s.traded = false, s.traded-t.qty
	}
	s.cumulative = c.amount(correction.GetCumQty())
}

func (c *checker) statusChanged(s *shownOrder, status pb.Status) {
	was := s.status
	if s.status = status; !status.Final() {
		if was.Final() {
			c.fail("reopened: %s went from %s to %s, which the venue never does", s.id, was, status)
		}
		return
	}
	if s.truth == nil {
		// It must have been unsent. If the venue gets it later, accepted objects.
		if o := c.byClientID[s.clientID()]; o != nil || status == pb.Status_FILLED {
			c.fail("false ending: %s is shown %s as never placed, but the venue has it", s.id, status)
		}
		return
	}
	if now, _ := c.state(s.truth, exchange.Latest); statuses[now.Status] != status {
		c.fail("false ending: %s is shown %s, while the venue has it %s", s.id, status, now.Status)
	}
}
