package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// mayExit turns an intent into a stop, a target or a close for what its strategy holds. Some are too large, and some stack.
func (c *clients) mayExit(intent *pb.Intent) {
	m := c.venue.market(intent.GetSymbol())
	held, side, against := c.checker.positions[holder{intent.GetStrategy(), m.Name}], pb.Side_SELL, -m.Tick
	if held < 0 {
		held, side, against = -held, pb.Side_BUY, m.Tick
	}
	if held -= held % m.Lot; held == 0 || !c.chance(c.plan.exits) {
		return
	}
	qty := oneOf(c.dice, held, held, held, held+m.Lot, max(m.Lot, held/m.Lot/2*m.Lot))
	*intent = pb.Intent{
		Account: intent.GetAccount(), Strategy: intent.GetStrategy(), Key: intent.GetKey(), SelfTrade: intent.GetSelfTrade(),
		Symbol: m.Name, Side: side, Qty: qty.String(), ReduceOnly: m.Perpetual && c.chance(0.8),
	}
	away := against * exchange.Amount(1+c.IntN(30))
	switch c.IntN(6) {
	case 0:
	case 1:
		intent.Price = (m.Price - away).String()
	case 2:
		intent.Price = (m.Price + away).String()
		fallthrough
	default:
		intent.Trigger, intent.TriggerPrice = pb.Trigger_STOP_LOSS, (m.Price + away).String()
	}
}

// protecting is what the checker knows of positions and their protection, from the ledger alone.
type protecting struct {
	positions map[holder]exchange.Amount
	// coinFees is what each has paid in the base asset.
	coinFees map[holder]exchange.Amount
	// openOrders holds each strategy's open orders on a symbol, oldest first.
	openOrders  map[holder][]*shownOrder
	unprotected map[holder]bool
	// trimmed holds the orders that the fsm has trimmed, also in a ledger that has since gone back.
	trimmed map[string]bool
	// lost holds the protective orders that this record has ended.
	lost []*shownOrder
	// exits holds every order that has been one.
	exits []*shownOrder
	// haltedAll means that some halt has been told to take protective orders too.
	haltedAll bool
}

// standing is how an order stands to its strategy's position.
type standing struct {
	exit, protective, everExit, everProtective bool
	// spared means that it was protective as a halt came, and lapsed that it was accepted as an exit with no heartbeat.
	spared, lapsed, fired bool
	// counted is its part of the position, and baseFees what its trades paid in the base asset.
	counted, baseFees exchange.Amount
	// largest is the most that an amend has asked for.
	largest exchange.Amount
	// judgedAt and endedAt count the ledger's records: when the limits last saw it, and when it ended.
	judgedAt, endedAt int
}

func (s *shownOrder) isStop() bool { return s.intent.GetTrigger() == pb.Trigger_STOP_LOSS }

// isPutBack reports whether the fsm has placed it for a stop that gave way to a close.
func (s *shownOrder) isPutBack() bool { return strings.HasPrefix(s.intent.GetKey(), "put-back:") }

// mayGrowBack reports whether a stop has been that large before, and its position covers it.
func (c *checker) mayGrowBack(s *shownOrder, total exchange.Amount) bool {
	return s.protective && total <= max(s.largest, c.amount(s.intent.GetQty())) &&
		total-s.executed() <= c.closable(holder{s.strategy, s.symbol}, s.intent.GetSide())
}

// atRisk is the most that the ledger says an open order may yet trade.
func (s *shownOrder) atRisk() exchange.Amount {
	total := s.total
	if s.amending() {
		total = max(total, s.amend.total)
	}
	return max(0, total-s.executed())
}

// closable is the whole lots that orders on a side can close of a position.
func (c *checker) closable(of holder, side pb.Side) exchange.Amount {
	held := c.positions[of]
	if side == pb.Side_BUY {
		held = -held
	}
	return max(0, held-held%c.venue.market(of.symbol).Lot)
}

func (c *checker) openOn(of holder, side pb.Side, wanted func(*shownOrder) bool) (orders []*shownOrder, qty exchange.Amount) {
	for _, s := range c.openOrders[of] {
		if s.intent.GetSide() == side && wanted(s) {
			orders, qty = append(orders, s), qty+s.atRisk()
		}
	}
	return orders, qty
}

// protectionEvent follows an event that the rest of the checker has taken in.
func (c *checker) protectionEvent(e *pb.Event) {
	c.noteTrim(e)
	switch kind := e.GetKind().(type) {
	case *pb.Event_PositionMoved:
		move := kind.PositionMoved
		c.positions[holder{move.GetTo(), move.GetSymbol()}] += c.amount(move.GetQty())
		c.positions[holder{move.GetFrom(), move.GetSymbol()}] -= c.amount(move.GetQty())
	case *pb.Event_ProtectionChanged:
		state := kind.ProtectionChanged
		if c.unprotected[holder{state.GetStrategy(), state.GetSymbol()}] = state.GetUnprotected(); state.GetUnprotected() {
			c.totals.Unprotected++
		}
	case *pb.Event_Refused:
		c.checkRefusal(kind.Refused)
	case *pb.Event_Halted:
		c.haltedAll = c.haltedAll || kind.Halted.GetAll()
		for _, s := range c.exits {
			s.spared = s.spared || (s.protective && !s.status.Final())
		}
	}
	if s := c.shown[e.GetOrderId()]; e.GetVersion() > 0 && !s.external {
		c.followPosition(s, e)
		c.followStanding(s, e)
	}
}

func (c *checker) noteTrim(e *pb.Event) {
	if e.GetAmendRequested().GetTrims() {
		c.trimmed[e.GetOrderId()] = true
	}
}

func (c *checker) followPosition(s *shownOrder, e *pb.Event) {
	of, base := holder{s.strategy, s.symbol}, c.venue.market(s.symbol).Base
	paid := func(trade *pb.Trade) exchange.Amount {
		if trade.GetFeeAsset() != base {
			return 0
		}
		return c.amount(trade.GetFee())
	}
	c.coinFees[of] -= s.baseFees
	s.baseFees += paid(e.Fact().GetTrade()) + paid(e.GetTradeRestated().GetNow()) - paid(e.GetTradeRestated().GetWas())
	for _, trade := range e.GetCorrected().GetVoided() {
		s.baseFees -= paid(trade)
	}
	c.coinFees[of] += s.baseFees
	part := s.executed()
	if s.intent.GetSide() == pb.Side_SELL {
		part = -part
	}
	c.positions[of], s.counted = c.positions[of]-s.counted+part-s.baseFees, part-s.baseFees
}

func (c *checker) followStanding(s *shownOrder, e *pb.Event) {
	of := holder{s.strategy, s.symbol}
	switch kind := e.GetKind().(type) {
	case *pb.Event_Accepted:
		s.exit, s.protective, s.judgedAt = kind.Accepted.GetExit(), kind.Accepted.GetProtective(), c.totals.Records
		s.lapsed, s.endedAt = c.guards[s.strategy].GetLapsed(), -1
		c.checkAdmitted(s, kind.Accepted)
	case *pb.Event_AmendRequested:
		s.exit, s.judgedAt, s.largest = kind.AmendRequested.GetExit(), c.totals.Records, max(s.largest, s.amend.total)
	case *pb.Event_ProtectiveChanged:
		s.exit, s.protective = kind.ProtectiveChanged.GetExit(), kind.ProtectiveChanged.GetProtective()
	case *pb.Event_Triggered:
		if now, _ := c.state(s.atVenue[kind.Triggered.GetLeg()], exchange.Latest); now.Triggered == 0 || s.fired {
			c.fail("false trigger: %s has not just fired", s.id)
		}
		s.fired = true
	case *pb.Event_CancelRequested:
		c.checkSpared(s, kind.CancelRequested)
	case *pb.Event_Unplaced:
		if code := kind.Unplaced.GetCode(); s.protective && (code == pb.CodeHeartbeatLapsed || (code == pb.CodeHalted && !c.haltedAll)) {
			c.fail("protection removed: %s ends unsent as %s", s.id, code)
		}
	}
	if (s.exit || s.protective) && !s.everExit {
		s.everExit, c.exits = true, append(c.exits, s)
	}
	if s.protective && !s.everProtective {
		s.everProtective = true
		c.totals.Protective++
	}
	switch open := s.endedAt == 0; {
	case s.status.Final() && open:
		s.endedAt, c.openOrders[of] = c.totals.Records, slices.DeleteFunc(c.openOrders[of], func(other *shownOrder) bool { return other == s })
		if s.protective && s.status != pb.Status_FILLED && s.judgedAt < s.endedAt {
			c.lost = append(c.lost, s)
		}
	case !s.status.Final() && !open:
		s.endedAt, c.openOrders[of] = 0, append(c.openOrders[of], s)
	}
}

func (c *checker) checkSpared(s *shownOrder, cancel *pb.CancelRequested) {
	cause := cancel.GetCause()
	told := cause == "halt" && c.clients.requests[c.number(cancel.GetRequestId())].envelope.GetHalt().GetAll()
	// One that became protective while a long sweep went on had been chosen already.
	if (cause == "halt" || cause == "disconnect") && !told && s.protective && (s.spared || cause == "disconnect") {
		c.fail("protection removed: a %s cancels %s", cause, s.id)
	}
}

// checkAdmitted objects to an order that passes as an exit, though its position does not cover it and the others of its kind.
func (c *checker) checkAdmitted(s *shownOrder, accepted *pb.Accepted) {
	if accepted.GetPassed() == "" && !s.isPutBack() {
		return
	}
	c.totals.ExitsPassed++
	of, side := holder{s.strategy, s.symbol}, s.intent.GetSide()
	_, stacked := c.openOn(of, side, func(other *shownOrder) bool {
		closes := func(s *shownOrder) bool { return s.price == 0 && s.intent.GetTriggerPrice() == "" }
		return !other.cancelAsked && (other.protective || !s.isPutBack()) && ((other.isStop() && s.isStop()) || (closes(other) && closes(s)))
	})
	held := c.closable(of, side)
	room := held
	if s.isStop() && s.intent.GetReduceOnly() && s.total <= held { // It may replace another.
		room *= 2
	} else if held > 0 && side == pb.Side_SELL {
		room = c.positions[of] + max(0, min(c.coinFees[of], c.positions[of]/50))
	}
	if s.total == 0 || s.total+stacked > room {
		c.fail("false exit: %s passes %s with %s, beside %s of its kind, and the position is %s", s.id, accepted.GetPassed(), s.total, stacked, held)
	}
}

var newRiskCodes = []string{pb.CodePositionLimit, pb.CodeOpenOrderLimit, pb.CodeNotionalLimit, pb.CodeNoQuote, pb.CodeHeartbeatLapsed}

// checkRefusal objects if a limit has refused what is plainly an exit: a stop beside no other, or any order beside only stops.
func (c *checker) checkRefusal(refused *pb.Refused) {
	intent := refused.GetIntent()
	if intent.GetQty() == "" || !slices.Contains(newRiskCodes, refused.GetRefusal().GetCode()) {
		return
	}
	of, stop := holder{intent.GetStrategy(), intent.GetSymbol()}, intent.GetTrigger() == pb.Trigger_STOP_LOSS
	rivals, _ := c.openOn(of, intent.GetSide(), func(s *shownOrder) bool { return !s.cancelAsked && (s.isStop() == stop || s.fired) })
	if held := c.closable(of, intent.GetSide()); len(rivals) == 0 && c.amount(intent.GetQty()) <= held {
		c.fail("exit refused: %s closes %s of %s, and gets %v", intent.GetKey(), intent.GetQty(), held, refused.GetRefusal())
	}
}

// checkTold runs at the end of a record. The loss of a position's last stop must be in the same one.
func (c *checker) checkTold() {
	for _, s := range c.lost {
		of, side := holder{s.strategy, s.symbol}, s.intent.GetSide()
		others, _ := c.openOn(of, side, func(other *shownOrder) bool { return other.protective })
		// A stop that had traded, or fired, has done some of its work.
		if len(others) == 0 && !s.fired && s.executed() == 0 && c.closable(of, side) > 0 && !c.unprotected[of] {
			c.fail("unprotected and unmarked: %s is %s, and %v still holds %s", s.id, s.status, of, c.positions[of])
		}
	}
	c.lost = nil
}

// checkProtection holds each stop's marks against its position, whenever the fsm has nothing left to decide.
func (c *checker) checkProtection() {
	// A new fsm needs the lot sizes to tell dust from a position, and looks again a second after it has them.
	if !c.fsm.idle() || c.losses != nil || c.elapsed < c.fsm.rulesAt+2*time.Second {
		return
	}
	for _, of := range slices.SortedFunc(maps.Keys(c.positions), compareHolders) {
		if c.unprotected[of] && c.closable(of, pb.Side_BUY)+c.closable(of, pb.Side_SELL) == 0 {
			c.fail("false alarm: %v is flat, and shown as unprotected", of)
		}
		for _, side := range sides {
			held := c.closable(of, side)
			stops, qty := c.openOn(of, side, func(s *shownOrder) bool { return s.isStop() && !s.cancelAsked })
			for _, s := range stops {
				switch {
				case s.protective && held == 0:
					c.fail("false protection: %s has no position to reduce", s.id)
				case !s.protective && qty <= held && s.total > 0 && held > 0:
					c.fail("protection unmarked: the position of %s covers %s", held, s.id)
				}
			}
		}
	}
}

func compareHolders(a, b holder) int {
	return strings.Compare(a.strategy+" "+a.symbol, b.strategy+" "+b.symbol)
}

// checkExitsFit runs once all is quiet. No exit may then be left that could take its strategy past flat.
func (c *checker) checkExitsFit() {
	for _, s := range c.exits {
		of, side := holder{s.strategy, s.symbol}, s.intent.GetSide()
		held, most := c.closable(of, side), s.atRisk()
		if m := c.venue.market(s.symbol); s.intent.GetReduceOnly() { // The venue stops it at the account's position.
			account := m.Position(exchange.Latest).Qty
			most = min(most, max(account, -account))
		}
		// A stop that cannot be replaced is kept: it has fired, or a halt forbids it.
		kept := s.protective && (s.fired || c.haltedAll || (s.amend != nil && s.amend.state == pb.Amend_FAILED))
		if s.exit && !s.status.Final() && most > held && !kept {
			c.fail("surplus exit: %s may yet trade %s, and %v can close %s", s.id, most, of, held)
		}
	}
}

// exitsBeside is what exits may have added to a side since the limits judged an order. They pass the limits, and count for less in them.
func (c *checker) exitsBeside(s *shownOrder, strategy string) (qty exchange.Amount) {
	for _, exit := range c.exits {
		alike := exit.symbol == s.symbol && exit.intent.GetSide() == s.intent.GetSide() && (strategy == wholeAccount || strategy == exit.strategy)
		if alike && (exit.endedAt == 0 || exit.endedAt >= s.judgedAt) {
			qty += max(exit.largest, c.amount(exit.intent.GetQty()))
		}
	}
	return qty
}
