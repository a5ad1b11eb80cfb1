package simulation

import (
	"slices"
	"strconv"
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
	// open counts, by strategy, the orders that the ledger shows open.
	open map[string]int
	stopping
	protecting

	markets    map[string]*marketRecord
	byClientID map[string]*trueOrder
	exposures  map[holder]exposure
	attribution
	// flattens holds each flatten's newest event, by key.
	flattens map[string]*pb.Flatten

	live         bool
	subscribedAt map[string]time.Time
	// listedAt is when the venue last listed its open orders, and snapshotAt when the last whole pass on record began.
	listedAt, snapshotAt time.Time
	// busyAt is when the ledger last recorded anything but a routine pass or quotes.
	busyAt time.Duration
}

type shownOrder struct {
	id, strategy, symbol string
	// number counts the ledger's orders from 1.
	number      int
	intent      *pb.Intent
	external    bool
	version     uint32
	status      pb.Status
	cancelAsked bool
	// vanished means that it ended as the venue's records no longer showed it.
	vanished bool
	// total and price are as last amended.
	total, price exchange.Amount
	legs         []*shownLeg
	// amend is the newest of amends.
	amend  *shownAmend
	amends map[string]*shownAmend
	// atVenue holds its legs that the venue has accepted, whether or not the ledger knows.
	atVenue   []*trueOrder
	changedAt time.Duration
	standing
}

type shownLeg struct {
	// attempts counts those on disk, by action.
	attempts [3]uint32
	sendBy   time.Time
	// cumulative is the venue's figure as booked, and traded the sum of trades.
	qty, cumulative, traded exchange.Amount
	ended                   bool
}

func (l *shownLeg) executed() exchange.Amount { return max(l.cumulative, l.traded) }

func (s *shownOrder) executed() (sum exchange.Amount) {
	for _, leg := range s.legs {
		sum += leg.executed()
	}
	return sum
}

func (s *shownOrder) busted() bool {
	return slices.ContainsFunc(s.atVenue, func(o *trueOrder) bool { return o.busted })
}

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
	// owner is the order of ours that its client id names, with the leg. shown is set once the ledger has named it.
	owner, shown *shownOrder
	leg          int
}

type trueTrade struct {
	order           *trueOrder
	qty, price, fee exchange.Amount
	busted, booked  bool
	// shown is as the ledger last had it.
	shown *pb.Trade
}

func newChecker(w *world) *checker {
	c := &checker{
		world: w, shown: map[string]*shownOrder{}, byKey: map[string]*shownOrder{}, refused: map[string]bool{},
		markets: map[string]*marketRecord{}, byClientID: map[string]*trueOrder{}, subscribedAt: map[string]time.Time{},
		flattens: map[string]*pb.Flatten{},
		open:     map[string]int{}, exposures: map[holder]exposure{},
		stopping: stopping{halts: map[string]int64{}, guards: map[string]*pb.Guard{}, decided: map[string]int{}},
	}
	c.protecting = protecting{
		positions: map[holder]exchange.Amount{}, coinFees: map[holder]exchange.Amount{},
		openOrders: map[holder][]*shownOrder{}, unprotected: map[holder]bool{}, trimmed: map[string]bool{},
	}
	w.every(time.Second, c.checkMarks)
	w.every(time.Second, c.checkProtection)
	return c.withAttribution()
}

func byHand(clientID string) bool { return !strings.HasPrefix(clientID, prefix) }

// orderIDLength is where the leg's number begins in a client id of ours.
const orderIDLength = 28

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

// venueChanged hears of each change just before the venue makes it.
func (c *checker) venueChanged(change exchange.Change) {
	record := c.record(change.Symbol)
	o := nth(record.orders, change.ID)
	switch change.Kind {
	case exchange.Accepted:
		o = &trueOrder{market: c.venue.market(change.Symbol), id: int64(len(record.orders)) + 1, clientID: change.ClientID}
		record.orders = append(record.orders, o)
		c.tracef("venue accepts %s as %s/%d for %s", o.clientID, change.Symbol, o.id, change.Qty)
		c.accepted(o, change.Terms)
	case exchange.Traded:
		o.everTraded += change.Qty
		record.trades = append(record.trades, &trueTrade{order: o, qty: change.Qty, price: change.Price, fee: change.Fee})
		c.totals.Trades++
		c.tracef("venue trades %s of %s %s/%d as trade %d", change.Qty, o.clientID, change.Symbol, o.id, len(record.trades))
		c.venue.mayBust(o.market, o.id, int64(len(record.trades)))
		c.venue.mayReviseFee(o.market, record.trades[len(record.trades)-1], int64(len(record.trades)))
	case exchange.FeeRevised:
		c.tracef("venue revises the fee of trade %d on %s to %s", change.ID, change.Symbol, change.Fee)
		return
	case exchange.Busted:
		t := nth(record.trades, change.ID)
		o, t.busted, t.order.busted = t.order, true, true
		c.tracef("venue busts trade %d of %s %s/%d", change.ID, o.clientID, change.Symbol, o.id)
	case exchange.Ended:
		c.tracef("venue ends %s %s/%d", o.clientID, change.Symbol, o.id)
		if s := o.owner; c.losses == nil && change.ClientID == o.clientID+cancelSuffix && !s.cancelAsked && !s.amending() {
			c.fail("false amend failure: %s was said to keep its terms, and our cancel now ends it", s.id)
		}
	case exchange.Amended:
		c.tracef("venue resizes %s %s/%d to %s", o.clientID, change.Symbol, o.id, change.Qty)
		if c.totals.Resizes++; c.losses == nil && !change.Trimmed && !o.owner.amending() {
			c.fail("false amend: %s has none pending, and our resize now changes it", o.owner.id)
		}
	case exchange.Repriced, exchange.Triggered, exchange.Funded:
		return
	}
	c.expose(o, change)
}

func (c *checker) accepted(o *trueOrder, terms exchange.Terms) {
	if byHand(o.clientID) {
		c.totals.ExternalOrders++
		return
	}
	if c.losses != nil {
		c.losses.accepted(o)
		return
	}
	leg, err := strconv.ParseInt(o.clientID[orderIDLength:], 36, 32)
	c.must(err)
	s := c.shown[o.clientID[:orderIDLength]]
	switch o.owner, o.leg = s, int(leg); {
	case s == nil || o.leg >= len(s.legs):
		c.fail("sent before its record: the venue has %s, which the ledger lacks", o.clientID)
	case c.byClientID[o.clientID] != nil:
		c.fail("duplicate order: the venue has accepted %s twice", o.clientID)
	case s.status.Final():
		c.fail("false ending: %s was shown %s as never sent, and then the venue accepted it", o.clientID, s.status)
	case o.leg > 0:
		c.replacementAccepted(s, o, terms)
	case len(s.atVenue) > 0:
		c.fail("two live legs: the venue takes %s after its replacement", o.clientID)
	}
	c.byClientID[o.clientID], s.atVenue = o, append(s.atVenue, o)
}

// sent judges a request as the desk releases it. overtaken holds the keys whose cancels went ahead of the queue.
func (c *checker) sent(request *venue.Request, overtaken map[string]bool) {
	s := c.shown[string(request.OrderID)]
	switch {
	case c.losses != nil:
	case s == nil || int(request.Leg) >= len(s.legs) || request.Attempt > s.legs[request.Leg].attempts[request.Action]:
		c.fail("sent before its record: attempt %d of %s is not on disk", request.Attempt, request.ClientOrderID)
	case s.external || (request.Action != pb.Place && !s.cancelAsked && s.amend == nil):
		c.fail("unasked request: nobody asked for this one about %s", s.id)
	case overtaken[s.intent.GetKey()]:
		c.fail("sent after its cancel: %s was overtaken in the queue", s.id)
	}
}

// changeArrived is told which of the venue's orders a cancel or a resize has found.
func (c *checker) changeArrived(request *venue.Request, m *exchange.Market, id int64) {
	if o := nth(c.record(m.Name).orders, id); o != nil && o.clientID != request.ClientOrderID {
		c.fail("wrong cancel: the request for %s names %s", request.ClientOrderID, o.clientID)
	}
}

func (c *checker) replied(r *request, id string, a ask, reply *pb.OrderReply) {
	if c.losses != nil {
		c.losses.replied(a, reply)
		return
	}
	key, refusal, view := a.intent.GetKey(), reply.GetError(), reply.GetOrder()
	s := c.byKey[key]
	if a.amend != nil {
		c.amendReplied(r, a, s, reply)
	}
	switch {
	case refusal != nil && a.amend == nil && r.follows(a.wish) && (!a.altered || refusal.GetCode() != pb.CodeKeyConflict):
		c.fail("forgotten order: %s was acknowledged, and now gets %v", key, refusal)
	case refusal != nil && !c.refused[id]:
		c.fail("answered before its record: the refusal of %s is not on disk", key)
	case refusal != nil:
	case a.altered:
		c.fail("missed conflict: %s was repeated with other terms, and not refused", key)
	case s == nil || s.id != view.GetOrderId() || view.GetVersion() > s.version:
		c.fail("answered before its record: version %d of %s is not on disk", view.GetVersion(), view.GetOrderId())
	case view.GetVersion() == s.version && (view.GetStatus() != s.status || c.amount(view.GetExecutedQty()) != s.executed()):
		c.fail("wrong reply: the ledger has %s as %s with %s executed, and the reply is %s", s.id, s.status, s.executed(), brief(view))
	}
}

// checkMarks looks for an open order that should be marked, and is not.
func (c *checker) checkMarks() {
	if !c.fsm.idle() || c.losses != nil {
		return
	}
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
	bound := c.settings.StaleAfter() + c.venue.worstLag + maxClockJump
	for _, truth := range s.atVenue {
		leg := s.legs[truth.leg]
		// A bust is silent. Only its audit, a lag allowance later, is sure to find it.
		if truth.busted || leg.ended {
			continue
		}
		was, existed := c.state(truth, c.venue.x.Now()-exchange.Time(bound.Microseconds()))
		if existed && (truth.shown == nil || !was.Status.Open() || was.Executed > leg.executed() || (was.Qty < leg.qty && !c.plan.perpetuals)) && !c.marked(s) {
			c.fail("stale and unmarked: %s ago the venue had %s as %s with %s of %s executed, and it is still shown as %s with %s of %s",
				bound, truth.clientID, was.Status, was.Executed, was.Qty, s.status, leg.executed(), leg.qty)
		}
	}
}

func (c *checker) marked(s *shownOrder) bool {
	reply, _ := c.fsm.ask().Find(&pb.OrderRef{Ref: s.id}).Reply(s.version).Answer().(*pb.OrderReply)
	view := reply.GetOrder()
	return view.GetStale() || view.GetInDoubt() || view.GetDisputedSince() != nil
}

// brief writes a message on one line.
func brief(message proto.Message) string {
	text, _ := protojson.Marshal(message) // Whatever was decoded can be written.
	return strings.NewReplacer(`"`, "", ", ", ",", epoch.Format("2006-01-02T"), "").Replace(string(text))
}
