package simulation

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
	"github.com/truefill/truefill/pkg/venue"
)

// checker holds the promises against each record, request and reply as it
// happens. It keeps its own model of both sides, in the exchange's integer
// arithmetic, and uses nothing of package order or book.
type checker struct {
	*world
	// shown holds the orders as the ledger has them. unfinished holds those that can still change, oldest first.
	shown, byKey map[string]*shownOrder
	unfinished   []*shownOrder
	// refused holds the ids of the requests that the ledger refuses.
	refused map[string]bool

	markets    map[string]*marketRecord
	byClientID map[string]*trueOrder

	live         bool
	subscribedAt map[string]time.Time
	// listedAt is when the venue last listed its open orders, and snapshotAt when the last whole pass on record began.
	listedAt, snapshotAt time.Time
	// busyAt is when the ledger last recorded anything but a routine pass.
	busyAt time.Duration
}

type shownOrder struct {
	id, symbol      string
	external        bool
	version         uint32
	status          pb.Status
	places, cancels uint32
	cancelAsked     bool
	// cumulative is the venue's figure as booked, and traded the sum of trades.
	cumulative, traded exchange.Amount
	// truth is the venue's order, once the ledger has named it.
	truth     *trueOrder
	changedAt time.Duration
}

func (s *shownOrder) executed() exchange.Amount { return max(s.cumulative, s.traded) }

type marketRecord struct {
	orders []*trueOrder
	trades []*trueTrade
}

type trueOrder struct {
	market   *exchange.Market
	id       int64
	clientID string
	// everTraded includes the trades that were busted.
	everTraded exchange.Amount
	busted     bool
	shown      *shownOrder
}

type trueTrade struct {
	order           *trueOrder
	qty, price, fee exchange.Amount
	busted, booked  bool
}

func newChecker(w *world) *checker {
	c := &checker{
		world: w, shown: map[string]*shownOrder{}, byKey: map[string]*shownOrder{}, refused: map[string]bool{},
		markets: map[string]*marketRecord{}, byClientID: map[string]*trueOrder{}, subscribedAt: map[string]time.Time{},
	}
	w.every(time.Second, c.checkMarks)
	return c
}

func byHand(clientID string) bool { return !strings.HasPrefix(clientID, prefix) }

// clientID is the venue's name for the first leg of one of our orders.
func (s *shownOrder) clientID() string { return s.id + "0" }

func (c *checker) record(symbol string) *marketRecord {
	if c.markets[symbol] == nil {
		c.markets[symbol] = &marketRecord{}
	}
	return c.markets[symbol]
}

// nth returns the item with one of the venue's ids, which count from 1, or nil.
func nth[T any](items []*T, id int64) *T {
	if id < 1 || id > int64(len(items)) {
		return nil
	}
	return items[id-1]
}

func (c *checker) state(o *trueOrder, asOf exchange.Time) (exchange.Order, bool) {
	return c.venue.x.Order(o.market, o.id, asOf)
}

// tied reports whether a venue order is a person's own, or one that the ledger has named.
func (c *checker) tied(m *exchange.Market, id int64) bool {
	o := nth(c.record(m.Name).orders, id)
	return o.shown != nil || byHand(o.clientID)
}

func (c *checker) venueChanged(change exchange.Change) {
	record := c.record(change.Symbol)
	switch change.Kind {
	case exchange.Accepted:
		o := &trueOrder{market: c.venue.market(change.Symbol), id: int64(len(record.orders)) + 1, clientID: change.ClientID}
		record.orders = append(record.orders, o)
		c.tracef("venue accepts %s as %s/%d for %s", o.clientID, change.Symbol, o.id, change.Qty)
		c.accepted(o)
	case exchange.Traded:
		o := nth(record.orders, change.ID)
		o.everTraded += change.Qty
		record.trades = append(record.trades, &trueTrade{order: o, qty: change.Qty, price: change.Price, fee: change.Fee})
		c.totals.Trades++
		c.tracef("venue trades %s of %s %s/%d as trade %d", change.Qty, o.clientID, change.Symbol, o.id, len(record.trades))
		c.venue.mayBust(o.market, o.id, int64(len(record.trades)))
	case exchange.Busted:
		t := nth(record.trades, change.ID)
		t.busted, t.order.busted = true, true
		c.tracef("venue busts trade %d of %s %s/%d", change.ID, t.order.clientID, change.Symbol, t.order.id)
	case exchange.Ended:
		c.tracef("venue ends %s %s/%d", nth(record.orders, change.ID).clientID, change.Symbol, change.ID)
	case exchange.Repriced:
	}
}

func (c *checker) accepted(o *trueOrder) {
	if byHand(o.clientID) {
		c.totals.ExternalOrders++
		return
	}
	s := c.shown[strings.TrimSuffix(o.clientID, "0")]
	switch {
	case s == nil:
		c.fail("sent before its record: the venue has %s, which the ledger lacks", o.clientID)
	case c.byClientID[o.clientID] != nil:
		c.fail("duplicate order: the venue has accepted %s twice", s.id)
	case s.status.Final():
		c.fail("false ending: %s was shown %s as never sent, and then the venue accepted it", s.id, s.status)
	}
	c.byClientID[o.clientID] = o
}

func (c *checker) sent(request *venue.Request) {
	s := c.shown[request.OrderID]
	switch {
	case s == nil || (request.Action == pb.Cancel && request.Attempt > s.cancels) || (request.Action != pb.Cancel && request.Attempt > s.places):
		c.fail("sent before its record: attempt %d of %s is not on disk", request.Attempt, request.OrderID)
	case s.external || (request.Action == pb.Cancel && !s.cancelAsked):
		c.fail("unasked request: nobody asked for this one about %s", s.id)
	}
}

func (c *checker) cancelArrived(request *venue.Request, m *exchange.Market, id int64) {
	if o := nth(c.record(m.Name).orders, id); o != nil && o.clientID != request.ClientOrderID {
		c.fail("wrong cancel: the cancel of %s names %s", request.OrderID, o.clientID)
	}
}

func (c *checker) replied(r *request, reply *pb.OrderReply) {
	key, refusal, view := r.intent.GetKey(), reply.GetError(), reply.GetOrder()
	s := c.byKey[key]
	switch {
	case refusal != nil && r.acknowledged && (!r.altered || refusal.GetCode() != pb.CodeKeyConflict):
		c.fail("forgotten order: %s was acknowledged, and now gets %v", key, refusal)
	case refusal != nil && !r.cancel && !c.refused[r.id]:
		c.fail("answered before its record: the refusal of %s is not on disk", key)
	case refusal != nil:
	case r.altered:
		c.fail("missed conflict: %s was repeated with other terms, and not refused", key)
	case s == nil || s.id != view.GetOrderId() || view.GetVersion() > s.version:
		c.fail("answered before its record: version %d of %s is not on disk", view.GetVersion(), view.GetOrderId())
	case view.GetVersion() == s.version && (view.GetStatus() != s.status || c.amount(view.GetExecutedQty()) != s.executed()):
		c.fail("wrong reply: the ledger has %s as %s with %s executed, and the reply is %s", s.id, s.status, s.executed(), brief(view))
	}
}

// checkMarks looks for an open order that should be marked, and is not.
func (c *checker) checkMarks() {
	if !c.fsm.idle() {
		return
	}
	c.fsm.begin()
	c.unfinished = slices.DeleteFunc(c.unfinished, func(s *shownOrder) bool { return s.status.Final() })
	for _, s := range c.unfinished {
		c.checkTruthMarked(s)
	}
	// The age is mostly the account's, so one order at a time will do.
	if len(c.unfinished) > 0 {
		s := oneOf(c.dice, c.unfinished...)
		if age := min(c.Now().Sub(c.listedAt), c.elapsed-s.changedAt); age > c.settings.StaleAfter() && !c.marked(s) {
			c.fail("unverified and unmarked: nothing has vouched for %s in %s", s.id, age)
		}
	}
}

// checkTruthMarked objects to an unmarked order that lacks what the venue did
// longer ago than the staleness bound. REST's own lag adds to the bound, since
// no reader can see it.
func (c *checker) checkTruthMarked(s *shownOrder) {
	truth := s.truth
	if truth == nil {
		truth = c.byClientID[s.clientID()]
	}
	// A bust is silent. Only its audit, a lag allowance later, is sure to find it.
	if truth == nil || truth.busted {
		return
	}
	bound := c.settings.StaleAfter() + c.venue.worstLag + maxClockJump
	was, existed := c.state(truth, c.venue.x.Now()-exchange.Time(bound.Microseconds()))
	if existed && (s.truth == nil || !was.Status.Open() || was.Executed > s.executed()) && !c.marked(s) {
		c.fail("stale and unmarked: %s ago the venue had %s as %s with %s executed, and it is still shown as %s with %s",
			bound, s.id, was.Status, was.Executed, s.status, s.executed())
	}
}

func (c *checker) marked(s *shownOrder) bool {
	view := c.fsm.desk.Get(&pb.OrderRef{Ref: s.id}).GetOrder()
	return view.GetStale() || view.GetInDoubt() || view.GetDisputedSince() != nil
}

// brief writes a message on one line.
func brief(message proto.Message) string {
	text, _ := protojson.Marshal(message) // Whatever was decoded can be written.
	return strings.NewReplacer(`"`, "", ", ", ",", epoch.Format("2006-01-02T"), "").Replace(string(text))
}
