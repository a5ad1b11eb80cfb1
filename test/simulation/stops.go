package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// guarded is the strategy that turns cancel-on-disconnect on, in some seeds.
var guarded = strategies[0]

// beginStopping schedules the operator's halts and cancel-alls, and the heartbeats.
func (c *clients) beginStopping() {
	for range c.plan.stops {
		c.soon(c.between(0, c.plan.duration), c.stop)
	}
	if c.plan.guard > 0 {
		c.beat(c.elapsed + c.between(c.plan.duration/2, c.plan.duration))
	}
}

func (c *clients) stop() {
	strategy := oneOf(c.dice, "", oneOf(c.dice, strategies...))
	if c.chance(0.4) {
		all := &pb.CancelAllRequest{Strategy: strategy, Symbol: oneOf(c.dice, "", oneOf(c.dice, c.venue.x.Markets()...).Name), DryRun: c.chance(0.1)}
		c.make(request{envelope: &pb.Envelope{Body: &pb.Envelope_CancelAll{CancelAll: all}}})
		return
	}
	halt := &pb.HaltRequest{Strategy: strategy, Reason: "an operator's", Cancel: c.chance(0.3), DryRun: c.chance(0.1)}
	halt.All = halt.GetCancel() && c.chance(0.2)
	c.make(request{envelope: &pb.Envelope{Body: &pb.Envelope_Halt{Halt: halt}}})
	c.soon(c.upTo(c.plan.duration/4), func() { c.resume(strategy) })
}

func (c *clients) resume(strategy string) {
	c.make(request{envelope: &pb.Envelope{Body: &pb.Envelope_Resume{Resume: &pb.ResumeRequest{Strategy: strategy}}}})
}

// beat sends heartbeats until the strategy dies.
func (c *clients) beat(diesAt time.Duration) {
	c.heartbeat(c.plan.guard)
	c.checker.beatAt = c.elapsed
	if c.elapsed < diesAt {
		c.soon(c.plan.guard/3, func() { c.beat(diesAt) })
	}
}

func (c *clients) heartbeat(timeout time.Duration) {
	c.make(request{envelope: &pb.Envelope{Body: &pb.Envelope_Heartbeat{Heartbeat: &pb.Heartbeat{Strategy: guarded, TimeoutMs: uint32(timeout.Milliseconds())}}}})
}

// liftStops lifts every halt and guard in the ledger, and reports whether there was one.
func (c *clients) liftStops() bool {
	for _, strategy := range slices.Sorted(maps.Keys(c.checker.halts)) {
		c.resume(strategy)
	}
	if len(c.checker.guards) > 0 {
		c.heartbeat(0)
	}
	return len(c.checker.halts)+len(c.checker.guards) > 0
}

// stopping is what the checker knows of halts, cancel-alls and guards.
type stopping struct {
	// halts holds, by strategy, the number of the newest request among the halts in force.
	halts  map[string]int64
	guards map[string]*pb.Guard
	beatAt time.Duration
	// decided holds, for each halt, resume and cancel-all in the ledger, how many orders came before it.
	decided map[string]int
}

func (c *checker) halted(strategy string) bool {
	_, all := c.halts[""]
	_, own := c.halts[strategy]
	return all || own
}

func (c *checker) stopEvent(e *pb.Event) {
	switch kind := e.GetKind().(type) {
	case *pb.Event_Halted:
		strategy := kind.Halted.GetStrategy()
		c.halts[strategy] = max(c.halts[strategy], c.decide("halt", kind.Halted.GetRequestId()))
	case *pb.Event_Resumed:
		strategy := kind.Resumed.GetStrategy()
		if number := c.decide("resume", kind.Resumed.GetRequestId()); number < c.halts[strategy] {
			c.fail("redelivery acts: resume %d lifts the later halt %d", number, c.halts[strategy])
		}
		delete(c.halts, strategy)
	case *pb.Event_CanceledAll:
		c.decide("cancel-all", kind.CanceledAll.GetRequestId())
	case *pb.Event_Guarded:
		guard := kind.Guarded
		if c.guards[guard.GetStrategy()] = guard; guard.GetTimeoutMs() == 0 {
			delete(c.guards, guard.GetStrategy())
		}
		if guard.GetLapsed() && len(c.plan.faults) == 0 && c.elapsed-c.beatAt < c.plan.guard {
			c.fail("false alarm: the heartbeat lapsed %s after it was sent", c.elapsed-c.beatAt)
		}
	}
}

// decide notes that a request has been carried out, and returns its number.
func (c *checker) decide(what, requestID string) int64 {
	if requestID == "" {
		c.fail("false alarm: nobody asked for this %s", what)
	}
	number := c.number(requestID)
	if c.decided[requestID] > 0 {
		c.fail("redelivery acts: %s %d is carried out twice", what, number)
	}
	if envelope := c.clients.requests[number].envelope; envelope.GetHalt().GetDryRun() || envelope.GetCancelAll().GetDryRun() {
		c.fail("a dry run acts: %s %d", what, number)
	}
	c.decided[requestID] = len(c.shown) + 1
	c.totals.Stops++
	return number
}

// sweeps reports whether a request cancels all of some orders, this one among them.
func (r *request) sweeps(strategy, symbol string) bool {
	within := func(filter, name string) bool { return filter == "" || filter == name }
	if all := r.envelope.GetCancelAll(); all != nil {
		return !all.GetDryRun() && within(all.GetStrategy(), strategy) && within(all.GetSymbol(), symbol)
	}
	halt := r.envelope.GetHalt()
	return halt.GetCancel() && !halt.GetDryRun() && within(halt.GetStrategy(), strategy)
}

func (c *checker) cancelRequested(s *shownOrder, cancel *pb.CancelRequested) {
	s.cancelAsked = true
	switch id := cancel.GetRequestId(); cancel.GetCause() {
	case "cancel-all", "halt":
		if !c.clients.requests[c.number(id)].sweeps(s.strategy, s.symbol) {
			c.fail("wrong cancel: request %s does not cover %s", id, s.id)
		}
		if first := c.decided[id]; first > 0 && s.number >= first {
			c.fail("redelivery acts: %s %s cancels %s, which came after it", cancel.GetCause(), id, s.id)
		}
	case "disconnect":
		if !c.guards[s.strategy].GetLapsed() {
			c.fail("wrong cancel: the heartbeat of %s has not lapsed, and %s is pulled", s.strategy, s.id)
		}
	}
}

// stopReplied holds an acknowledged sweep to the orders that its caller could know of.
func (c *checker) stopReplied(r *request, reply *pb.StopReply) {
	if reply.GetError() != nil || c.losses != nil {
		return
	}
	spares := r.envelope.GetHalt() != nil && !r.envelope.GetHalt().GetAll()
	for _, w := range c.clients.wishes {
		if s := c.shown[w.orderID]; r.follows(w) && r.sweeps(s.strategy, s.symbol) && !s.cancelAsked && !s.status.Final() && (!spares || !s.spared) {
			c.fail("lost cancel: request %d was acknowledged, and has left %s alone", r.number, s.id)
		}
	}
}

// leaving judges a request past the last check before the wire. A writer that
// has been succeeded cannot know of a halt, and only its deadlines bind it.
func (c *checker) leaving(request *venue.Request, succeeded bool) {
	if request.Action != pb.Place || c.losses != nil {
		return
	}
	s := c.shown[string(request.OrderID)]
	switch sendBy := s.legs[request.Leg].sendBy; {
	case c.Now().After(sendBy):
		c.fail("sent late: %s leaves %s after its send-by time", request.ClientOrderID, c.Now().Sub(sendBy))
	case c.halted(s.strategy) && !succeeded && !s.everProtective && !s.flattens():
		c.fail("sent while halted: %s leaves after the halt is on disk", request.ClientOrderID)
	}
}

// checkGuard runs once the guarded strategy has long been dead.
func (c *checker) checkGuard() {
	for _, s := range c.unfinished {
		if c.guards[s.strategy] != nil && !s.status.Final() && !s.everProtective && !s.flattens() && (!s.lapsed || !s.everExit) {
			c.fail("not pulled: strategy %s is dead, and %s is still %s", s.strategy, s.id, s.status)
		}
	}
}
