package simulation

import (
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/services/fsm/desk"
)

const (
	clientTimeout = 3 * time.Second
	maxTries      = 8
)

// clients are the strategies and the operator. They repeat whatever goes unanswered, with the same key.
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
	// orderID is set once the intent has been acknowledged, which it was before the request numbered knownFrom.
	orderID         string
	knownFrom       int
	cancelConfirmed bool
	// spent means that a cancel was told that the key has no order.
	spent bool
}

// ask is one order's part of a request: to place it, unless it says otherwise.
type ask struct {
	*wish
	cancel bool
	amend  *amendWish
	// altered repeats a key with other terms.
	altered bool
}

// request holds asks of one kind, or else an envelope that names no order.
type request struct {
	asks     []ask
	envelope *pb.Envelope
	batch    bool

	number, tries int
	over          bool
}

func (c *clients) begin() {
	// Bursts fill records, and keep many orders in flight at once.
	for left := c.plan.orders; left > 0; {
		burst, at := min(left, 1+c.IntN(1+c.plan.orders>>c.IntN(10))), c.between(0, c.plan.duration)
		for left -= burst; burst > 0; {
			size := 1
			if c.chance(c.plan.batches) {
				size += c.IntN(min(burst, 20))
			}
			burst -= size
			c.soon(at+c.upTo(200*time.Millisecond), func() { c.newWishes(size) })
		}
	}
	c.beginStopping()
	c.beginTransfers()
	c.beginFlattens()
}

func (c *clients) soon(delay time.Duration, act func()) {
	c.pending++
	c.after(delay, func() {
		c.pending--
		act()
	})
}

// newWishes places some orders together, and plans what else is asked of them.
func (c *clients) newWishes(count int) {
	var places, cancels []ask
	for range count {
		w := &wish{intent: c.venue.drawIntent()}
		w.intent.Account, w.intent.Strategy, w.intent.Key = accountName, oneOf(c.dice, strategies...), "k"+strconv.Itoa(len(c.wishes))
		if c.mayExit(w.intent); c.chance(0.1) {
			w.intent.SendBy = pb.At(c.Now().Add(c.upTo(10 * time.Second)))
		}
		c.wishes, places = append(c.wishes, w), append(places, ask{wish: w})
		if c.chance(c.plan.repeats) {
			c.soon(c.upTo(c.plan.duration), func() { c.ask(ask{wish: w, altered: w.orderID != "" && c.chance(0.2)}) })
		}
		if c.chance(c.plan.cancels) && (w.intent.GetPrice() != "" || c.chance(0.1)) {
			cancels = append(cancels, ask{wish: w, cancel: true})
		}
		c.planAmends(w)
	}
	placeIn, cancelIn := time.Duration(0), c.upTo(c.plan.duration/2)
	if len(cancels) > 0 && c.chance(0.15) { // Either may come first.
		placeIn, cancelIn = c.upTo(4*c.plan.busLatency), c.upTo(8*c.plan.busLatency)
	}
	c.soon(placeIn, func() { c.ask(places...) })
	if len(cancels) > 0 {
		c.soon(cancelIn, func() { c.ask(cancels...) })
	}
}

func (c *clients) ask(asks ...ask) { c.make(request{asks: asks, batch: len(asks) > 1}) }

// make sends a request through ingest, which stamps it.
func (c *clients) make(r request) {
	r.number, r.over = len(c.requests), false
	r.tries++
	c.requests = append(c.requests, &r)
	c.pending++

	envelope := c.body(&r)
	envelope.RequestId, envelope.ReceivedAt = strconv.Itoa(r.number), pb.At(c.Now())
	envelope.ReplyTo = envelope.GetRequestId()
	c.ingest.publish(envelope)
	c.after(clientTimeout, func() { c.end(&r, true) })
}

func (c *clients) body(r *request) *pb.Envelope {
	if r.envelope != nil {
		return r.envelope
	}
	var intents []*pb.Intent
	var refs []*pb.OrderRef
	for _, a := range r.asks {
		switch {
		case a.amend != nil:
			return &pb.Envelope{Body: &pb.Envelope_Amend{Amend: c.amendment(a)}}
		case a.cancel:
			refs = append(refs, c.ref(a.wish))
		default:
			intents = append(intents, c.stamped(a))
		}
	}
	switch {
	case r.batch && refs != nil:
		return &pb.Envelope{Body: &pb.Envelope_CancelBatch{CancelBatch: &pb.CancelBatchRequest{Orders: refs}}}
	case r.batch:
		return &pb.Envelope{Body: &pb.Envelope_PlaceBatch{PlaceBatch: &pb.PlaceBatchRequest{Intents: intents}}}
	case refs != nil:
		return &pb.Envelope{Body: &pb.Envelope_Cancel{Cancel: refs[0]}}
	}
	return &pb.Envelope{Body: &pb.Envelope_Place{Place: intents[0]}}
}

// ref names an order in one of the ways that callers do.
func (c *clients) ref(w *wish) *pb.OrderRef {
	ref := &pb.OrderRef{Strategy: oneOf(c.dice, w.intent.GetStrategy(), w.intent.GetStrategy(), ""), Ref: w.intent.GetKey()}
	if w.orderID != "" && c.chance(0.3) {
		ref.Ref = w.orderID
	}
	return ref
}

func (c *clients) stamped(a ask) *pb.Intent {
	intent := proto.CloneOf(a.intent)
	if intent.GetSendBy() == nil {
		intent.SendBy = pb.At(c.Now().Add(c.settings.SendWithin))
	}
	if intent.GetQuoteQty() != "" {
		price := c.venue.market(intent.GetSymbol()).Price.String()
		intent.ArrivalQuote = &pb.Quote{Bid: price, Ask: price, At: pb.At(c.Now())}
	}
	if a.altered {
		intent.Qty, intent.QuoteQty = (2*c.amount(intent.GetQty()) + c.amount(intent.GetQuoteQty())).String(), ""
	}
	return intent
}

func (c *clients) end(r *request, again bool) {
	if r.over {
		return
	}
	r.over = true
	c.pending--
	if again && r.tries < maxTries && r.envelope.GetHeartbeat() == nil {
		c.soon(c.upTo(c.plan.duration/4), func() { c.make(*r) })
	}
}

func (c *clients) answer(answer desk.Reply) {
	r := c.requests[c.number(answer.To)]
	again := false
	switch reply := answer.Answer().(type) {
	case *pb.StopReply:
		c.checker.stopReplied(r, reply)
	case *pb.TransferReply:
		c.checker.transferReplied(r, reply)
	case *pb.FlattenReply:
		c.checker.flattenReplied(r, reply)
	case *pb.BatchReply:
		for i, item := range reply.GetReplies() {
			again = c.answered(r, answer.To+"."+strconv.Itoa(i), r.asks[i], item) || again
		}
	case *pb.OrderReply:
		again = r.envelope == nil && c.answered(r, answer.To, r.asks[0], reply)
	}
	c.end(r, again && c.chance(0.7))
}

// answered takes in the reply to one ask, and reports whether it may succeed later.
func (c *clients) answered(r *request, id string, a ask, reply *pb.OrderReply) bool {
	c.checker.replied(r, id, a, reply)
	if refusal := reply.GetError(); refusal != nil {
		a.spent = a.spent || (a.cancel && refusal.GetCode() == pb.CodeNotFound)
		return refusal.GetRetryable()
	}
	if a.orderID == "" {
		a.orderID, a.knownFrom = reply.GetOrder().GetOrderId(), len(c.requests)
	}
	if a.amend != nil && a.amend.knownFrom == 0 {
		a.amend.knownFrom = len(c.requests)
	}
	a.cancelConfirmed = a.cancelConfirmed || a.cancel
	return false
}

// follows reports whether an order had been acknowledged when the request was made.
func (r *request) follows(w *wish) bool { return w.orderID != "" && w.knownFrom <= r.number }

// cancelTheRest cancels every order of ours that the ledger shows open.
func (c *clients) cancelTheRest() {
	if c.plan.stops > 0 {
		c.make(request{envelope: &pb.Envelope{Body: &pb.Envelope_CancelAll{CancelAll: &pb.CancelAllRequest{}}}})
		return
	}
	for _, w := range c.wishes {
		if shown := c.checker.byKey[w.intent.GetKey()]; shown != nil && !shown.status.Final() {
			c.ask(ask{wish: w, cancel: true})
		}
	}
}
