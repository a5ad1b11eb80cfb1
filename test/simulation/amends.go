package simulation

import (
	"cmp"
	"strconv"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// amendWish is one amend's key and terms.
type amendWish struct {
	key, qty, price string
	// sendBy is zero where ingest sets it.
	sendBy time.Time
	// knownFrom is the number of the first request after it was acknowledged, or 0.
	knownFrom int
}

// planAmends requotes an order a few times, or now and then more often than the venue will resize one.
func (c *clients) planAmends(w *wish) {
	intent := w.intent
	rests := intent.GetPrice() != "" && intent.GetTriggerPrice() == "" && intent.GetTimeInForce() == pb.TimeInForce_TIME_IN_FORCE_UNSPECIFIED
	if !c.chance(c.plan.amends) || (!rests && !c.chance(0.05)) {
		return
	}
	m, qty := c.venue.market(intent.GetSymbol()), c.amount(intent.GetQty())
	count, shaves := 1+c.IntN(4), c.chance(0.04)
	if shaves {
		count = exchange.MaxAmends + 4
	}
	var at time.Duration
	for n := range count {
		at += c.upTo(c.plan.duration / time.Duration(count))
		c.soon(at, func() {
			amend, kind := &amendWish{key: "a" + strconv.Itoa(n)}, c.IntN(10)
			lots := exchange.Amount(1 + c.Int64N(1+int64(qty/m.Lot)>>c.IntN(4)))
			switch {
			case shaves:
				qty = max(m.Lot, qty-m.Lot)
			case kind < 5:
				qty = max(m.Lot, qty-lots*m.Lot)
			case kind < 7:
				qty += lots * m.Lot
			}
			if amend.qty = qty.String(); !shaves && kind >= 4 && kind != 5 && kind != 9 {
				amend.price = c.venue.drawPrice(m, intent.GetSide()).String()
			}
			if c.plan.banded && amend.price != "" && c.chance(0.2) {
				amend.price = pastTheBand(m, intent.GetSide()).String()
			}
			if !shaves && kind == 7 {
				amend.qty = ""
			}
			if c.chance(0.2) {
				amend.sendBy = c.Now().Add(c.upTo(10 * time.Second))
			}
			c.ask(ask{wish: w, amend: amend})
			if c.chance(c.plan.repeats) {
				c.soon(c.upTo(c.plan.duration), func() { c.ask(ask{wish: w, amend: amend, altered: amend.knownFrom > 0 && c.chance(0.3)}) })
			}
		})
	}
}

func (c *clients) amendment(a ask) *pb.Amendment {
	amendment := &pb.Amendment{
		Order: c.ref(a.wish), Key: a.amend.key, Qty: a.amend.qty, Price: a.amend.price,
		SendBy: pb.At(cmp.Or(a.amend.sendBy, c.Now().Add(c.settings.SendWithin))),
	}
	if a.altered {
		amendment.Qty = (c.amount(a.amend.qty) + exchange.Unit).String()
	}
	return amendment
}

// shownAmend is an amend as the ledger has it, with the terms that its caller asked for.
type shownAmend struct {
	key          string
	total, price exchange.Amount
	fromLeg      int
	sendBy       time.Time
	state        pb.Amend_State
	// idle means that it asks for the terms that the order has.
	idle bool
}

func (s *shownOrder) amending() bool { return s.amend != nil && s.amend.state == pb.Amend_PENDING }

func (c *checker) amendRequested(s *shownOrder, requested *pb.AmendRequested) {
	asked := &amendWish{key: requested.GetAmendment().GetKey(), qty: requested.GetAmendment().GetQty()}
	if !requested.GetTrims() {
		asked = c.clients.requests[c.number(requested.GetRequestId())].asks[0].amend
	} else if c.totals.Trims++; !s.everExit && !s.isStop() || (c.amount(asked.qty) >= s.total && !c.mayGrowBack(s, c.amount(asked.qty))) {
		c.fail("false trim: %s is no exit or stop, or does not shrink", s.id)
	}
	switch {
	case s.amends[asked.key] != nil:
		c.fail("duplicate amend: key %s of %s has been accepted twice", asked.key, s.id)
	case s.amending():
		c.fail("two amends at once: %s of %s is still pending", s.amend.key, s.id)
	case c.refused[requested.GetRequestId()]:
		c.fail("refusal overturned: request %s to amend %s was refused, and is now accepted", requested.GetRequestId(), s.id)
	case s.amends == nil:
		s.amends = map[string]*shownAmend{}
	}
	a := &shownAmend{
		key: asked.key, total: cmp.Or(c.amount(asked.qty), s.total), price: cmp.Or(c.amount(asked.price), s.price),
		fromLeg: len(s.legs) - 1, sendBy: pb.Time(requested.GetAmendment().GetSendBy()), state: pb.Amend_PENDING,
	}
	a.idle = a.total == s.total && a.price == s.price
	s.amend, s.amends[a.key] = a, a
	c.totals.Amends++
}

// venueTerms returns an order's total and price as the venue has them: what its
// earlier legs executed, and its newest leg.
func (c *checker) venueTerms(s *shownOrder) (total, price exchange.Amount) {
	var executed exchange.Amount
	for _, leg := range s.atVenue {
		now, _ := c.state(leg, exchange.Latest)
		total, price = executed+now.Qty, now.Price
		executed += now.Executed
	}
	return total, price
}

// replacementAccepted judges a new leg as the venue takes it.
func (c *checker) replacementAccepted(s *shownOrder, o *trueOrder, terms exchange.Terms) {
	total := terms.Qty
	for _, leg := range s.atVenue {
		now, _ := c.state(leg, exchange.Latest)
		if total += now.Executed; now.Status.Open() {
			c.fail("two live legs: the venue takes %s while %s is open", o.clientID, leg.clientID)
		}
	}
	switch a := s.amend; {
	case !s.amending() || o.leg != a.fromLeg+1 || o.leg != len(s.atVenue):
		c.fail("unasked leg: no pending amend calls for %s", o.clientID)
	case total > a.total:
		c.fail("past the total: %s takes its order to %s, and the amend asked for %s", o.clientID, total, a.total)
	case terms.Price != a.price || (total != a.total && !s.busted()):
		c.fail("wrong leg: %s makes %s at %s, and the amend asked for %s at %s", o.clientID, total, terms.Price, a.total, a.price)
	}
	c.totals.Legs++
}

func (c *checker) amended(s *shownOrder, amended *pb.Amended) {
	s.total, s.price, s.legs[amended.GetLeg()].qty = c.amount(amended.GetQty()), c.amount(amended.GetPrice()), c.amount(amended.GetLegQty())
	if amended.GetKey() == "" {
		return
	}
	a := s.amend
	// The venue may have given it another quantity: by trimming it, or as it had executed more.
	loose := c.plan.perpetuals && (s.intent.GetReduceOnly() || c.plan.echoesAmends && s.total > a.total && s.total <= s.atVenue[0].everTraded)
	if !s.amending() || a.key != amended.GetKey() || (s.total != a.total && !loose) || s.price != a.price {
		c.fail("false amend: no pending one asked for %s of %s", brief(amended), s.id)
	}
	a.state = pb.Amend_APPLIED
	// A bust leaves the venue with less than the total that it was given.
	if total, price := c.venueTerms(s); (!a.idle || len(s.atVenue) > 0) && (price != a.price || (total != a.total && !s.busted() && !loose)) {
		c.fail("false amend: %s of %s is APPLIED as %s at %s, and the venue has %s at %s", a.key, s.id, a.total, a.price, total, price)
	}
}

// amendFailed holds a failure to what docs/orders.md says of its code.
func (c *checker) amendFailed(s *shownOrder, code string, status pb.Status) {
	a := s.amend
	if !s.amending() {
		c.fail("false amend failure: %s has none pending", s.id)
	}
	a.state = pb.Amend_FAILED
	c.totals.FailedAmends++
	var old exchange.Order
	if a.fromLeg < len(s.atVenue) {
		old, _ = c.state(s.atVenue[a.fromLeg], exchange.Latest)
	}
	total, price := c.venueTerms(s)
	weCanceled, holds := old.CancelID == old.ClientID+cancelSuffix, false
	switch code {
	case pb.CodeReplacementRefused:
		holds = (status == pb.Status_CANCELED || s.vanished) && old.Status == exchange.Canceled
	case pb.CodeVenueRejected, pb.CodeVenueUnavailable:
		holds = (!weCanceled || s.cancelAsked) && (total != a.total || price != a.price) && (c.plan.perpetuals || a.total < total)
	case pb.CodeAmendSuperseded:
		holds = c.plan.perpetuals
	case pb.CodeAmendTooLate:
		dropped := weCanceled && !s.cancelAsked && total-old.Remaining() < a.total
		holds = status.Final() && (s.busted() || s.vanished || s.intent.GetReduceOnly() || (!dropped && (total != a.total || price != a.price)))
	case pb.CodeSendByPassed, pb.CodeHalted, pb.CodeHeartbeatLapsed:
		due := c.halted(s.strategy) || c.guards[s.strategy].GetLapsed()
		if code == pb.CodeSendByPassed {
			due = !c.Now().Before(a.sendBy)
		}
		holds = due && !status.Final() && !weCanceled && (len(s.atVenue) == 0 || s.busted() || ((total == s.total || s.intent.GetReduceOnly()) && price == s.price))
	}
	if !holds || len(s.atVenue) > a.fromLeg+1 {
		c.fail("false amend failure: %s of %s, to %s at %s, fails as %s with the order %s; the venue has %d legs making %s at %s, the old one %s (by our cancel: %t)",
			a.key, s.id, a.total, a.price, code, status, len(s.atVenue), total, price, old.Status, weCanceled)
	}
}

func (c *checker) amendReplied(r *request, a ask, s *shownOrder, reply *pb.OrderReply) {
	refusal, repeats := reply.GetError(), a.amend.knownFrom > 0 && a.amend.knownFrom <= r.number
	switch code := refusal.GetCode(); {
	case (code == pb.CodeNotFound && r.follows(a.wish)) || (refusal != nil && repeats && (!a.altered || code != pb.CodeKeyConflict)):
		c.fail("forgotten amend: %s of %s now gets %v", a.amend.key, a.intent.GetKey(), refusal)
	case refusal != nil:
	case s == nil || s.amends[a.amend.key] == nil || reply.GetAmend().GetKey() != a.amend.key:
		c.fail("answered before its record: amend %s of %s is not on disk", a.amend.key, a.intent.GetKey())
	case reply.GetAmend().GetState() != pb.Amend_PENDING && reply.GetAmend().GetState() != s.amends[a.amend.key].state:
		c.fail("wrong reply: the ledger has amend %s of %s as %s, and the reply is %s", a.amend.key, s.id, s.amends[a.amend.key].state, brief(reply.GetAmend()))
	}
}
