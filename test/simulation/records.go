package simulation

import (
	"cmp"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
	"github.com/truefill/truefill/services/fsm/desk"
)

// recorded checks a record as it reaches the disk, which is when its events can first be shown.
func (c *checker) recorded(record *pb.Record) {
	for _, e := range record.GetEvents() {
		if c.trace != nil {
			c.tracef("record %d %s", record.GetSeq(), brief(e))
		}
		if e.GetVerified() == nil && e.GetQuoted() == nil {
			c.busyAt = c.elapsed
		}
		c.tally(e)
		if e.GetVersion() == 0 {
			c.accountEvent(e)
		} else {
			c.orderEvent(e)
		}
		c.protectionEvent(e)
		c.attribute(e)
		c.flattenEvent(e)
	}
	c.checkTold()
}

func (c *checker) tally(e *pb.Event) {
	switch kind := e.GetKind().(type) {
	case *pb.Event_Accepted:
		c.totals.Orders++
	case *pb.Event_PlaceInDoubt, *pb.Event_CancelInDoubt, *pb.Event_ResizeInDoubt:
		c.totals.Doubts++
	case *pb.Event_Unplaced:
		if kind.Unplaced.GetCode() == pb.CodeNeverPlaced {
			c.totals.NeverPlaced++
		}
	case *pb.Event_Refused:
		if kind.Refused.GetAmendment() != nil && kind.Refused.GetRefusal().GetCode() == pb.CodePriceOutOfRange {
			c.totals.PricesRefused++
		}
	case *pb.Event_CashBooked:
		c.totals.CashEntries++
	case *pb.Event_PositionAdjusted:
		c.positionAdjusted(kind.PositionAdjusted)
	case *pb.Event_Corrected:
		c.totals.Corrections++
	case *pb.Event_Diverged:
		if c.totals.Divergences++; len(c.plan.faults) == 0 {
			c.fail("false alarm: a divergence with no fault: %s", brief(e))
		}
	case *pb.Event_Anomaly, *pb.Event_Parked:
		// No fault here breaks a rule of the venue's, though a busted quantity that trades again looks like an overfill until its audit.
		if kind := e.GetAnomaly().GetKind(); kind != desk.AnomalyPastLimit && (kind != "OVERFILL" || !c.shown[e.GetOrderId()].busted()) {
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
	default:
		c.stopEvent(e)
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
	if started, action := e.Started(); started != nil {
		s.legs[started.GetLeg()].attempts[action] = started.GetAttempt()
		if action == pb.Place && !s.flattens() && !s.isPutBack() && c.clients.wishes[c.number(s.intent.GetKey()[1:])].spent {
			c.fail("sent after its cancel: the key of %s had been spent", s.id)
		}
	}
	switch kind := e.GetKind().(type) {
	case *pb.Event_CancelRequested:
		c.cancelRequested(s, kind.CancelRequested)
	case *pb.Event_AmendRequested:
		c.amendRequested(s, kind.AmendRequested)
	case *pb.Event_LegOpened:
		if !s.amending() {
			c.fail("unasked leg: %s has no pending amend", s.id)
		}
		s.legs = append(s.legs, &shownLeg{qty: c.amount(kind.LegOpened.GetQty()), sendBy: s.amend.sendBy})
	case *pb.Event_Amended:
		c.amended(s, kind.Amended)
	case *pb.Event_AmendFailed:
		c.amendFailed(s, kind.AmendFailed.GetCode(), e.GetStatus())
	case *pb.Event_Reported, *pb.Event_Traded:
		c.fact(s, e.Fact())
	case *pb.Event_TradeRestated:
		c.restated(s, kind.TradeRestated)
	case *pb.Event_Corrected:
		c.corrected(s, kind.Corrected)
	}
	if e.GetWrittenOff() != nil {
		s.vanished = true
		c.vanished(s)
	}
	if e.GetStatus() != s.status {
		c.statusChanged(s, e.GetStatus())
	}
}

func (c *checker) firstEvent(e *pb.Event) *shownOrder {
	accepted := e.GetAccepted()
	intent := cmp.Or(accepted.GetIntent(), e.GetExternalSeen())
	s := &shownOrder{
		id: e.GetOrderId(), strategy: intent.GetStrategy(), symbol: intent.GetSymbol(), number: len(c.shown) + 1, intent: intent, external: accepted == nil,
		total: c.amount(intent.GetQty()), price: c.amount(intent.GetPrice()),
	}
	s.legs = []*shownLeg{{qty: s.total, sendBy: pb.Time(intent.GetSendBy())}}
	c.shown[s.id], c.unfinished = s, append(c.unfinished, s)
	if key := intent.GetKey(); accepted != nil && !s.flattens() && !s.isPutBack() {
		if c.byKey[key] != nil {
			c.fail("duplicate order: key %s has been accepted twice", key)
		}
		if c.refused[accepted.GetRequestId()] {
			c.fail("refusal overturned: request %s for %s was refused, and is now accepted", accepted.GetRequestId(), key)
		}
		c.byKey[key] = s
	}
	s.exit = accepted.GetExit()
	c.countOpen(s, 1)
	return s
}

func (c *checker) fact(s *shownOrder, fact *pb.VenueFact) {
	record, leg := c.record(s.symbol), s.legs[fact.GetLeg()]
	o := nth(record.orders, c.number(fact.GetVenueOrderId()))
	switch {
	case o != nil && o.leg == int(fact.GetLeg()) && (o.owner == s || o.shown == s):
	case o != nil && o.shown == nil && s.external && byHand(o.clientID) && s.atVenue == nil:
		s.atVenue = []*trueOrder{o}
	default:
		c.fail("wrong order: leg %d of %s is not the venue's order %s/%s", fact.GetLeg(), s.id, s.symbol, fact.GetVenueOrderId())
	}
	o.shown, leg.ended = s, leg.ended || fact.GetVenueStatus().Final()
	if trade := fact.GetTrade(); trade != nil {
		t := nth(record.trades, c.number(trade.GetTradeId()))
		switch {
		case t == nil || t.order != o || t.qty != c.amount(trade.GetQty()) || t.price != c.amount(trade.GetPrice()):
			c.fail("phantom fill: the venue never made %s for %s", brief(trade), s.id)
		case t.booked:
			c.fail("trade counted twice: %s of %s", trade.GetTradeId(), s.id)
		}
		c.checkFee(s, t, trade)
		t.booked, t.shown, leg.traded = true, trade, leg.traded+t.qty
	}
	if leg.cumulative = max(leg.cumulative, c.amount(fact.GetCumQty())); leg.executed() > o.everTraded {
		c.fail("phantom fill: %s shows %s executed, and the venue has traded %s", o.clientID, leg.executed(), o.everTraded)
	}
}

func (c *checker) corrected(s *shownOrder, correction *pb.Correction) {
	leg := s.legs[correction.GetLeg()]
	if !s.atVenue[correction.GetLeg()].busted {
		c.fail("false correction: the venue took back nothing of %s: %s", s.id, brief(correction))
	}
	for _, trade := range correction.GetVoided() {
		t := nth(c.record(s.symbol).trades, c.number(trade.GetTradeId()))
		if !t.busted || !t.booked {
			c.fail("false correction: trade %s of %s stands", trade.GetTradeId(), s.id)
		}
		t.booked, leg.traded = false, leg.traded-t.qty
	}
	leg.cumulative = c.amount(correction.GetCumQty())
}

func (c *checker) statusChanged(s *shownOrder, status pb.Status) {
	was := s.status
	if s.status = status; !status.Final() {
		if was.Final() && s.vanished { // A late event shows it after all.
			s.vanished = false
			c.open[s.strategy]++
			c.open[wholeAccount]++
		} else if was.Final() {
			c.fail("reopened: %s went from %s to %s, which the venue never does", s.id, was, status)
		}
		return
	}
	if !was.Final() {
		c.countOpen(s, -1)
	}
	// A leg that the venue lacks must have been unsent. If the venue gets it later, accepted objects.
	if s.vanished || (len(s.atVenue) == 0 && status != pb.Status_FILLED) {
		return
	}
	newest := nth(s.atVenue, int64(len(s.atVenue)))
	if newest == nil || newest.shown == nil {
		c.fail("false ending: %s is shown %s as never placed, but the venue has it", s.id, status)
	}
	if now, _ := c.state(newest, exchange.Latest); statuses[now.Status] != status {
		c.fail("false ending: %s is shown %s, while the venue has it %s", s.id, status, now.Status)
	}
}
