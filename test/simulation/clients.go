package simulation

import (
	"strconv"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/services/fsm/desk"
)

const (
	clientTimeout = 3 * time.Second
	maxTries      = 8
)

// clients are the strategies. They repeat whatever goes unanswered, with the same key.
type clients struct {
	*world
	wishes []*wish
	// requests holds every request made. Its index is its id.
	requests []*request
	// pending counts the requests that are still to be made or answered.
	pending int
}

// wish is one key, and what its caller has been told.
type wish struct {
	intent *pb.Intent
	// orderID is set once the intent has been acknowledged.
	orderID         string
	cancelConfirmed bool
}

type request struct {
	*wish
	id              string
	cancel, altered bool
	// acknowledged means that the order had been acknowledged when the request was made.
	acknowledged bool
	tries        int
	over         bool
}

func (c *clients) begin() {
	// Bursts fill records, and keep many orders in flight at once.
	for left := c.plan.orders; left > 0; {
		burst, at := min(left, 1+c.IntN(1+c.plan.orders>>c.IntN(10))), c.between(0, c.plan.duration)
		for range burst {
			c.soon(at+c.upTo(200*time.Millisecond), c.newWish)
		}
		left -= burst
	}
}

func (c *clients) soon(delay time.Duration, act func()) {
	c.pending++
	c.after(delay, func() {
		c.pending--
		act()
	})
}

func (c *clients) newWish() {
	w := &wish{intent: c.venue.drawIntent()}
	w.intent.Account, w.intent.Strategy, w.intent.Key = accountName, strategy, "k"+strconv.Itoa(len(c.wishes))
	if c.chance(0.1) {
		w.intent.SendBy = pb.At(c.Now().Add(c.upTo(10 * time.Second)))
	}
	c.wishes = append(c.wishes, w)
	c.make(request{wish: w})
	if c.chance(c.plan.repeats) {
		c.soon(c.upTo(c.plan.duration), func() { c.make(request{wish: w, altered: w.orderID != "" && c.chance(0.2)}) })
	}
	if c.chance(c.plan.cancels) && (w.intent.GetPrice() != "" || c.chance(0.1)) {
		c.soon(c.upTo(c.plan.duration/2), func() { c.make(request{wish: w, cancel: true}) })
	}
}

// make sends a request through ingest, which stamps it.
func (c *clients) make(r request) {
	r.id, r.acknowledged, r.over = strconv.Itoa(len(c.requests)), r.orderID != "", false
	r.tries++
	c.requests = append(c.requests, &r)
	c.pending++

	envelope := &pb.Envelope{RequestId: r.id, ReplyTo: r.id, ReceivedAt: pb.At(c.Now())}
	intent := r.intent
	qty, sendBy := intent.GetQty(), intent.GetSendBy()
	if envelope.Body = (&pb.Envelope_Place{Place: intent}); r.cancel {
		envelope.Body = &pb.Envelope_Cancel{Cancel: &pb.OrderRef{Strategy: strategy, Ref: intent.GetKey()}}
	}
	if sendBy == nil {
		intent.SendBy = pb.At(c.Now().Add(c.settings.SendWithin))
	}
	if r.altered {
		intent.Qty = (2 * c.amount(qty)).String()
	}
	c.ingest.publish(envelope)
	intent.Qty, intent.SendBy = qty, sendBy

	c.after(clientTimeout, func() { c.end(&r, true) })
}

func (c *clients) end(r *request, again bool) {
	if r.over {
		return
	}
	r.over = true
	c.pending--
	if again && r.tries < maxTries {
		c.soon(c.upTo(c.plan.duration/4), func() { c.make(*r) })
	}
}

func (c *clients) answer(answer desk.Reply) {
	r := c.requests[c.number(answer.To)]
	reply, _ := answer.Answer.(*pb.OrderReply)
	c.checker.replied(r, reply)
	if reply.GetError() == nil {
		r.orderID, r.cancelConfirmed = reply.GetOrder().GetOrderId(), r.cancelConfirmed || r.cancel
	}
	c.end(r, reply.GetError().GetRetryable())
}

// cancelTheRest cancels every order of ours that the ledger shows open.
func (c *clients) cancelTheRest() {
	for _, w := range c.wishes {
		if shown := c.checker.byKey[w.intent.GetKey()]; shown != nil && !shown.status.Final() {
			c.make(request{wish: w, cancel: true})
		}
	}
}
