package simulation

import (
	"strconv"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// beginFlattens has an operator flatten amid the faults, in some runs, and repeat or stop a few of the requests.
func (c *clients) beginFlattens() {
	if c.plan.rollbacks > 0 || c.plan.large() {
		return
	}
	for i := range oneOf(c.dice, 0, 0, 0, 1, 4) {
		c.venue.tellAll()
		key, strategy, symbol := "flat"+strconv.Itoa(i), oneOf(c.dice, owners...), oneOf(c.dice, "", oneOf(c.dice, c.venue.x.Markets()...).Name)
		for repeat := range 1 + c.IntN(3) {
			request := &pb.FlattenRequest{Key: key, Strategy: strategy, Symbol: symbol, Stop: repeat > 0 && c.chance(0.2)}
			c.soon(c.between(0, c.plan.duration), func() { c.flatten(request) })
		}
	}
}

// tellAll gives the fsm what a flatten needs. Without it, more orders reach the venue to be refused there.
func (v *venueModel) tellAll() {
	v.quoting = true
	for _, m := range v.x.Markets() {
		rules := v.instruments[m.Name]
		rules.Notional.Min = m.MinNotional.Dec()
		v.instruments[m.Name] = rules
	}
}

func (c *clients) flatten(asked *pb.FlattenRequest) {
	c.make(request{envelope: &pb.Envelope{Body: &pb.Envelope_Flatten{Flatten: asked}}})
}

// flattenTheRest ends a run that has had flattens with one of everything. On a healthy venue it must leave only dust.
func (w *world) flattenTheRest() {
	if !w.venue.quoting {
		return
	}
	w.clients.flatten(&pb.FlattenRequest{Key: "last"})
	w.runUntilQuiet(2 * w.plan.reconcileInterval)
	w.runUntil("settled", func() bool { return w.fsm.book.Len() == 0 && w.unrest() == "" && w.fsm.idle() }) // A fee may come late.
	w.compare()
	if end := w.checker.flattens["last"]; end.GetState() != pb.Flatten_FLAT {
		w.fail("not flat: %s", brief(end))
	}
	for _, h := range w.fsm.book.Holdings() { // They have just been compared with the venue's record.
		m, held := w.venue.market(h.Symbol), w.amount(h.Qty.Abs().String())
		if held -= held % m.Lot; h.Strategy != "" && held > 0 && held.Times(m.Price) >= m.MinNotional {
			w.fail("not flat: %s still holds %s of %s", h.Strategy, h.Qty, h.Symbol)
		}
	}
	for _, m := range w.venue.x.Markets() {
		if left := m.Position(exchange.Latest).Qty; m.Perpetual && left.Abs() >= m.Lot {
			w.fail("not flat: the venue has %s of %s", left, m.Name)
		}
	}
}

// flattens reports whether an order is a flatten's. No strategy here names a parent.
func (s *shownOrder) flattens() bool { return s.intent.GetParentId() != "" }

func (c *checker) flattenEvent(e *pb.Event) {
	if f := e.GetFlattenChanged(); f != nil {
		was := c.flattens[f.GetKey()]
		if was == nil {
			c.totals.Flattens++
		} else if was.GetState() != pb.Flatten_RUNNING {
			c.fail("flatten reopened: %s had ended, and is now %s", f.GetKey(), f.GetState())
		}
		c.flattens[f.GetKey()] = f
	}
	if s := c.shown[e.GetOrderId()]; e.GetAccepted() != nil && s.flattens() {
		c.checkSlice(s)
	}
}

// checkSlice objects to an order that, with the others that may yet close its position, could take that past flat.
func (c *checker) checkSlice(s *shownOrder) {
	c.totals.Slices++
	if s.strategy == "" {
		if !pb.IsPerpetual(s.symbol) {
			c.fail("flatten overtrades: %s trades coins that no strategy holds", s.id)
		}
		return
	}
	of, side := holder{s.strategy, s.symbol}, s.intent.GetSide()
	// The venue holds a reduce-only stop back, and a stop that is put back may stand beside others.
	_, closing := c.openOn(of, side, func(other *shownOrder) bool {
		return other == s || !other.isStop() || (!s.isStop() && !other.intent.GetReduceOnly())
	})
	if held := c.closable(of, side); closing > held+c.positions[of].Abs()%c.venue.market(s.symbol).Lot {
		c.fail("flatten overtrades: with %s, %s may yet close the %s of %v", s.id, closing, held, of)
	}
}

func (c *checker) flattenReplied(r *request, reply *pb.FlattenReply) {
	key, refusal := r.envelope.GetFlatten().GetKey(), reply.GetError()
	switch {
	case refusal.GetCode() == pb.CodeKeyConflict:
		c.fail("forgotten flatten: %s is repeated with its own terms, and gets %v", key, refusal)
	case refusal == nil && c.flattens[key] == nil:
		c.fail("lost flatten: %s was acknowledged, and the ledger lacks it", key)
	}
}
