package desk

import (
	"fmt"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const spot = "X-USD"

// position is a bench on one symbol, whose market stands at 100.
type position struct {
	*bench
	symbol string
}

// holdingOf has strategy s buy, at a venue that amends in place if the symbol is a perpetual.
func holdingOf(t testing.TB, symbol, qty string, change ...func(*account.Settings)) position {
	p := position{benchAt(t, venue.Capabilities{Perpetuals: true, Amend: symbol == swap}), symbol}
	p.instruments[symbol] = venue.Instrument{Symbol: symbol, Trading: true, Triggers: true, Qty: venue.Range{Step: dec.Of("0.01")}}
	p.wait(time.Minute)
	p.pass(0, "0", p.now)
	p.buys("s", qty)
	for _, apply := range change {
		apply(&p.settings)
	}
	return p
}

func asStop(i *pb.Intent)       { i.Trigger, i.TriggerPrice = pb.Trigger_STOP_LOSS, "90" }
func asTarget(i *pb.Intent)     { i.Price = "110" }
func asBuy(i *pb.Intent)        { i.Side = pb.Side_BUY }
func asReduceOnly(i *pb.Intent) { i.ReduceOnly = true }

// sale is at market, unless it is changed.
func (p position) sale(key, qty string, change ...func(*pb.Intent)) *pb.Envelope {
	return p.intent(key, append([]func(*pb.Intent){func(i *pb.Intent) {
		i.Symbol, i.Side, i.Qty, i.Price, i.ArrivalQuote = p.symbol, pb.Side_SELL, qty, "", &pb.Quote{Bid: "100", Ask: "100.1", At: pb.At(p.now)}
	}}, change...)...)
}

func (p position) order(key string) *book.Entry {
	for _, strategy := range []string{"s", "t"} {
		if entry := p.find(p.orderID(strategy, key)); entry != nil {
			return entry
		}
	}
	p.t.Fatalf("there is no order %s", key)
	return nil
}

// shows has the venue report on an order's live leg.
func (p position) shows(key string, status pb.Status, change ...func(*pb.Report)) {
	entry := p.order(key)
	id, leg := entry.ID.Client(entry.LiveLegNumber()), entry.LiveLeg()
	p.wait(time.Millisecond)
	report := &pb.Report{Source: pb.Source_STREAM, Symbol: p.symbol, VenueOrderId: id, ClientOrderId: id, Status: status, CumQty: "0", VenueTime: pb.At(p.now)}
	if status == pb.Status_FILLED {
		report.CumQty, report.Trades = leg.Qty.String(), []*pb.Trade{{TradeId: id, Qty: leg.Qty.String(), Price: "100", Fee: "0", VenueTime: pb.At(p.now)}}
	}
	for _, apply := range change {
		apply(report)
	}
	p.report(report)
}

func (p position) rests(key, qty string, change ...func(*pb.Intent)) {
	p.t.Helper()
	p.try(p.sale(key, qty, change...), "PENDING_NEW")
	p.shows(key, pb.Status_WORKING)
}

func (p position) trades(key, qty string, change ...func(*pb.Intent)) {
	p.t.Helper()
	p.try(p.sale(key, qty, change...), "PENDING_NEW")
	p.shows(key, pb.Status_FILLED)
}

func (p position) buys(strategy, qty string) {
	p.t.Helper()
	p.trades(fmt.Sprint("buy", p.stamped), qty, asBuy, func(i *pb.Intent) { i.Strategy = strategy })
}

func (p position) expectOrder(key, want string) {
	p.t.Helper()
	entry := p.order(key)
	got := fmt.Sprint(entry.Status, " ", entry.Qty)
	if entry.Amending() {
		got += " to " + entry.Amend.Qty.String()
	}
	if entry.View("").Protective {
		got += " protective"
	}
	if entry.Legs[0].Place.Attempt == 0 {
		got += " unsent"
	}
	if got != want {
		p.t.Errorf("%s is %q, want %q", key, got, want)
	}
}

// expectCover holds the positions and the status to the same story.
func (p position) expectCover(protected, lostAs string) {
	p.t.Helper()
	row, lost := &pb.Holding{ProtectedQty: "0"}, p.ask().Status("").GetUnprotected()
	if rows := p.ask().Positions(&pb.AccountQuery{Strategy: "s"}).GetPositions(); len(rows) > 0 {
		row = rows[0]
	}
	reason := ""
	if len(lost) > 0 {
		reason = lost[0].GetReason()
	}
	if row.GetProtectedQty() != protected || reason != lostAs || (row.GetUnprotectedSince() != nil) != (lostAs != "") {
		p.t.Errorf("%s is protected, unprotected since %v, and the status has %v; want %s and %q", row.GetProtectedQty(), row.GetUnprotectedSince(), lost, protected, lostAs)
	}
}

func (p position) takeOver() {
	instruments := p.instruments
	p.Desk = New(p.settings, p.capabilities, p.book, p.store)
	p.do(Claim{Writer: "next"}, Conditions{Instruments: instruments})
}

func (p position) lapse() {
	p.deliver(p.stamp(&pb.Envelope{Body: &pb.Envelope_Heartbeat{Heartbeat: &pb.Heartbeat{Strategy: "s", TimeoutMs: 1000}}}))
	p.wait(2 * time.Second)
	p.do(Tick{})
}

func (p position) haltAndCancel(all bool) *pb.Envelope {
	return p.stamp(&pb.Envelope{Body: &pb.Envelope_Halt{Halt: &pb.HaltRequest{Reason: "why", Cancel: true, All: all}}})
}

func (p position) cancelOf(key string) *pb.Envelope {
	return p.stamp(&pb.Envelope{Body: &pb.Envelope_Cancel{Cancel: &pb.OrderRef{Strategy: "s", Ref: key}}})
}

func longOnly(s *account.Settings) {
	s.EachStrategy.Position = map[string]dec.D{spot: dec.Of("3"), swap: dec.Of("3")}
	s.EachStrategy.MinPosition = map[string]dec.D{spot: {}, swap: {}}
}

func smallOrders(s *account.Settings) { s.Limits.OrderNotional = map[string]dec.D{"USD": dec.Of("50")} }

func TestAnExitPassesEveryLimitOnNewRisk(t *testing.T) {
	for name, c := range map[string]struct {
		limits account.Limits
		code   string
	}{
		"notional":          {account.Limits{OrderNotional: map[string]dec.D{"USD": dec.Of("50")}}, pb.CodeNotionalLimit},
		"an unlisted asset": {account.Limits{OrderNotional: map[string]dec.D{"EUR": dec.Of("50")}}, pb.CodeNotionalLimit},
		"an unlisted pair":  {account.Limits{Position: map[string]dec.D{"Y-USD": dec.Of("5")}}, pb.CodePositionLimit},
		"open orders":       {account.Limits{OpenOrders: 1}, pb.CodeOpenOrderLimit},
		"no quote":          {account.Limits{PriceCollar: dec.Of("0.05")}, pb.CodeNoQuote},
	} {
		for _, symbol := range []string{spot, swap} {
			t.Run(name+" on "+symbol, func(t *testing.T) {
				p := holdingOf(t, symbol, "3")
				p.rests("bid", "1", asBuy, func(i *pb.Intent) { i.Price = "50" })
				p.settings.Limits, p.settings.EachStrategy = c.limits, c.limits
				quoted := func(i *pb.Intent) {
					if c.code == pb.CodeNoQuote {
						i.ArrivalQuote = nil
					}
				}
				p.try(p.sale("too much", "3.01", quoted), c.code)
				p.try(p.sale("close", "3", quoted), "PENDING_NEW")
				p.expectOrder("close", "PENDING_NEW 3")
				p.try(p.sale("again", "1", quoted), c.code)
			})
		}
	}
}

func TestWhatStillBindsAnExit(t *testing.T) {
	p := holdingOf(t, spot, "3", func(s *account.Settings) { s.Limits.PriceCollar, s.Limits.MessageRate = dec.Of("0.05"), 1 })
	p.try(p.sale("a slip", "3", func(i *pb.Intent) { i.Price = "10" }), pb.CodePriceCollar)
	p.try(p.sale("entry", "1", asBuy), "PENDING_NEW")
	p.try(p.sale("in a wide market", "1", func(i *pb.Intent) { i.ArrivalQuote.Bid = "50" }), "PENDING_NEW")
	p.try(p.sale("too soon", "1"), pb.CodeRateLimit)
	p.wait(time.Second)
	p.deliver(p.haltAndCancel(false))
	p.try(p.sale("halted", "1"), pb.CodeHalted)
	p.try(p.sale("halted too", "1", asStop), pb.CodeHalted)
}

func TestAStopATargetAndACloseStandTogetherAndEndWithThePosition(t *testing.T) {
	p := holdingOf(t, swap, "3", longOnly)
	p.buys("t", "3")
	p.rests("stop", "3", asStop, asReduceOnly)
	p.rests("target", "3", asTarget, asReduceOnly)
	if open := p.ask().Status("").GetOpenNotional(); len(open) > 0 {
		t.Errorf("reduce-only orders count as %v", open)
	}
	p.try(p.sale("stop 2", "1", asStop, asReduceOnly), pb.CodePositionLimit)
	p.try(p.sale("target 2", "1", asTarget, asReduceOnly), pb.CodePositionLimit)

	p.trades("part", "1", asReduceOnly)
	for _, key := range []string{"stop", "target"} {
		p.shows(key, pb.Status_WORKING, func(r *pb.Report) { r.Qty = "2" })
	}
	p.expectOrder("stop", "WORKING 2 protective")
	p.expectOrder("target", "WORKING 2")
	p.expectCover("2", "")

	p.try(p.sale("close", "2", asReduceOnly), "PENDING_NEW")
	p.try(p.sale("crossing", "2", asReduceOnly, func(i *pb.Intent) { i.Price = "99" }), pb.CodePositionLimit)
	p.shows("close", pb.Status_FILLED)
	p.expectOrder("stop", "CANCEL_REQUESTED 2")
	p.expectOrder("target", "CANCEL_REQUESTED 2")
	p.expectCover("0", "")

	p.shows("stop", pb.Status_FILLED) // Its cancel came too late.
	if p.book.Account.Anomalies != 1 {
		t.Errorf("a strategy has been taken short in silence: %v", p.recorded)
	}
}

func TestASoleHoldersExitsMayStackUntilAnotherHolds(t *testing.T) {
	p := holdingOf(t, swap, "3", longOnly)
	p.rests("first", "2", asTarget, asReduceOnly)
	p.rests("second", "3", asTarget, asReduceOnly)
	p.rests("third", "3", asTarget, asReduceOnly)
	p.expectOrder("third", "WORKING 3")
	p.buys("t", "3")
	p.expectOrder("first", "WORKING 2")
	p.expectOrder("second", "WORKING 3 to 1")
	p.expectOrder("third", "CANCEL_REQUESTED 3")
}

func TestAReduceOnlyStopIsNoExposure(t *testing.T) {
	p := holdingOf(t, swap, "1", limitOfOne, func(s *account.Settings) { s.Limits.Position = nil })
	p.rests("stop", "1", asStop, asReduceOnly)
	p.rests("ask", "1", asTarget)
	p.rests("short", "1", asTarget)
	p.shows("stop", pb.Status_FILLED)
	p.expectOrder("ask", "WORKING 1")
	p.expectOrder("short", "CANCEL_REQUESTED 1")
}

func TestASpotCloseTakesItsStopsPlace(t *testing.T) {
	for name, crowd := range map[string]func(position){
		"for the limit": func(p position) { longOnly(&p.settings) },
		"for the coins": func(p position) { p.book.Account.Balances = map[string]model.Balance{"X": {Locked: dec.Of("3")}} },
	} {
		t.Run(name, func(t *testing.T) {
			p := holdingOf(t, spot, "3")
			p.rests("stop", "3", asStop)
			crowd(p)
			p.try(p.sale("part", "1"), "PENDING_NEW")
			p.expectOrder("stop", "WORKING 3 to 2 protective")
			p.shows("stop", pb.Status_CANCELED)
			p.expectOrder("part", "PENDING_NEW 1 unsent")
			p.shows("stop", pb.Status_WORKING)
			p.expectOrder("part", "PENDING_NEW 1")
			p.shows("part", pb.Status_FILLED)
			p.expectOrder("stop", "WORKING 2 protective")
			p.expectCover("2", "")

			p.book.Account.Balances = map[string]model.Balance{"X": {Locked: dec.Of("2")}}
			p.try(p.sale("close", "2"), "PENDING_NEW")
			p.takeOver()
			p.expectOrder("stop", "CANCEL_REQUESTED 2 protective")
			p.expectOrder("close", "PENDING_NEW 2 unsent")
			p.shows("stop", pb.Status_FILLED)
			p.expectOrder("close", "CANCELED 2 unsent")
		})
	}
}

func TestAnExitWaitsForTheOneThatItFollows(t *testing.T) {
	p := holdingOf(t, spot, "3", smallOrders)
	p.rests("target", "3", asTarget)
	p.try(p.sale("close", "3"), pb.CodeNotionalLimit)
	p.deliver(p.cancelOf("target"))
	p.try(p.sale("close", "3"), "PENDING_NEW")
	p.expectOrder("close", "PENDING_NEW 3 unsent")
	p.shows("target", pb.Status_CANCELED)
	p.expectOrder("close", "PENDING_NEW 3")

	p = holdingOf(t, spot, "3", smallOrders)
	p.rests("target", "3", asTarget)
	p.deliver(p.cancelOf("target"), p.sale("close", "3"))
	p.wait(2 * time.Minute)
	p.do(Tick{})
	p.expectOrder("close", "EXPIRED 3 unsent")
}

func TestALapsedHeartbeatLeavesTheStopAndLetsExitsPass(t *testing.T) {
	p := holdingOf(t, swap, "3", smallOrders)
	p.rests("stop", "3", asStop, asReduceOnly)
	p.rests("old target", "1", asTarget, asReduceOnly)
	p.lapse()
	p.expectOrder("old target", "CANCEL_REQUESTED 1")
	p.shows("old target", pb.Status_CANCELED)
	p.try(p.sale("entry", "0.1", asBuy), pb.CodeHeartbeatLapsed)
	p.rests("target", "2", asTarget)
	p.try(p.amendTo("target", "3.01", "105"), pb.CodeHeartbeatLapsed)
	p.try(p.amendTo("target", "3", "105"), "WORKING")
	p.takeOver()
	p.expectOrder("stop", "WORKING 3 protective")
	p.expectOrder("target", "WORKING 2 to 3")
}

func TestAHaltSparesProtectiveOrdersUnlessToldNotTo(t *testing.T) {
	p := holdingOf(t, spot, "3")
	p.rests("stop", "3", asStop)
	p.rests("second stop", "1", asStop)
	p.rests("target", "1", asTarget)
	halt := p.haltAndCancel(false)
	p.try(halt, "matched 2")
	if reply, _ := p.answers[halt.GetReplyTo()].(*pb.StopReply); reply.GetSparedCount() != 1 || reply.GetSpared()[0].GetKey() != "stop" {
		t.Errorf("the halt says %v", reply)
	}
	p.shows("second stop", pb.Status_CANCELED)
	p.expectOrder("stop", "WORKING 3 protective")
	p.expectCover("3", "")

	p.deliver(p.haltAndCancel(true))
	p.shows("stop", pb.Status_CANCELED)
	p.expectCover("0", "its stop was cancelled by halt")
}

func TestARecoveredStopIsSparedAndCanBeClaimedAfterATrim(t *testing.T) {
	p := holdingOf(t, spot, "3")
	p.report(&pb.Report{
		Source: pb.Source_REST, Symbol: spot, VenueOrderId: "7", ClientOrderId: p.orderID("s", "stop").Client(0), Status: pb.Status_WORKING, CumQty: "0",
		Side: pb.Side_SELL, Type: pb.OrderType_MARKET, Qty: "3", Trigger: pb.Trigger_STOP_LOSS, TriggerPrice: "90",
	})
	p.try(p.haltAndCancel(false), "matched 0")
	p.try(p.sale("stop", "4", asStop), "WORKING")
	p.expectCover("3", "")
}

func TestACancelAllSparesOnlyIfToldTo(t *testing.T) {
	for spare, want := range map[bool][2]string{true: {"matched 0", "PENDING_NEW"}, false: {"matched 1", "CANCELED"}} {
		p := holdingOf(t, spot, "3")
		p.rests("stop", "2", asStop)
		queued := p.sale("queued", "1", asStop)
		all := p.stamp(&pb.Envelope{Body: &pb.Envelope_CancelAll{CancelAll: &pb.CancelAllRequest{SpareProtective: spare}}})
		p.overtake(1, all)
		p.expect(all, want[0])
		p.try(queued, want[1])
	}
}

func TestAStopThatHasYetToLeaveOutlivesAHalt(t *testing.T) {
	for all, want := range map[bool][2]string{false: {"PENDING_NEW 1 protective", "PENDING_NEW"}, true: {"REJECTED 1", pb.CodeHalted}} {
		p := holdingOf(t, spot, "3")
		p.deliver(p.sale("unsent", "1", asStop))
		place, queued, entry := p.sent[len(p.sent)-1], p.sale("queued", "1", asStop), p.sale("entry", "1", asBuy)
		p.wait(time.Millisecond)
		p.do(Halt{Reason: "panic", RequestID: "file", LeftAt: p.now, All: all})
		if place.Withdrawn.Load() != all {
			t.Errorf("with all %t, the stop's request is withdrawn: %t", all, !all)
		}
		p.do(Answer{Answer: venue.Answer{Request: place, Outcome: venue.Failed, Refusal: model.Refuse(pb.CodeWithdrawn, "not sent").ForNow()}})
		p.expectOrder("unsent", want[0])
		p.try(queued, want[1])
		p.try(entry, pb.CodeHalted)
	}
}

func TestProtectiveFollowsThePosition(t *testing.T) {
	p := holdingOf(t, spot, "1")
	p.rests("stop", "3", asStop)
	p.expectOrder("stop", "WORKING 3")
	p.buys("s", "2")
	p.expectOrder("stop", "WORKING 3 protective")
	p.first(func() {
		p.note(&model.PositionMove{Cause: pb.PositionMove_TRANSFER, Symbol: spot, From: "s", To: "t", Qty: dec.Of("2.995"), Price: dec.Of("100")})
	})
	p.do()
	p.expectOrder("stop", "CANCEL_REQUESTED 3")
	p.shows("stop", pb.Status_CANCELED)
	p.expectCover("0", "")
}

func TestAStopLargerThanThePosition(t *testing.T) {
	p := holdingOf(t, swap, "1")
	p.buys("t", "5")
	p.rests("entry", "2", asBuy, func(i *pb.Intent) { i.Price = "99" })
	p.rests("stop", "3", asStop, asReduceOnly)
	p.expectOrder("stop", "WORKING 3 protective")
	p.lapse()
	p.shows("entry", pb.Status_CANCELED)
	p.expectOrder("stop", "WORKING 3 to 1 protective")

	p = holdingOf(t, spot, "1")
	p.rests("stop", "3", asStop)
	p.lapse()
	p.shows("stop", pb.Status_CANCELED)
	p.expectCover("0", "its stop was cancelled by disconnect")
}

func TestAPositionSaysWhenItHasLostItsProtection(t *testing.T) {
	for want, end := range map[string]func(position){
		"its stop was cancelled at the venue, and not by Truefill": func(p position) { p.shows("stop", pb.Status_CANCELED) },
		"its stop ended: the venue expired the order":              func(p position) { p.shows("stop", pb.Status_EXPIRED) },
		"its stop was cancelled by a request": func(p position) {
			p.deliver(p.cancelOf("stop"))
			p.shows("stop", pb.Status_CANCELED)
		},
		"its stop ended: the venue cancelled the order: position closed": func(p position) {
			p.takeOver()
			p.shows("stop", pb.Status_CANCELED, func(r *pb.Report) { r.Reason = "position closed" })
		},
	} {
		p := holdingOf(t, swap, "3")
		p.rests("stop", "2", asStop, asReduceOnly)
		p.expectCover("2", "")
		end(p)
		p.expectCover("0", want)
		p.takeOver()
		p.rests("half", "1", asStop, asReduceOnly)
		p.expectCover("1", want)
		p.rests("other half", "1", asStop, asReduceOnly)
		p.expectCover("2", "")

		p.shows("half", pb.Status_FILLED)
		p.expectCover("1", "")
		p.shows("other half", pb.Status_WORKING, func(r *pb.Report) { r.Qty = "0.5" })
		p.expectCover("0.5", "its stop has been trimmed to less than the position")
		p.trades("close", "2")
		p.expectCover("0", "")
	}
}

func TestDustIsNoPositionThoughTheRulesComeLate(t *testing.T) {
	p := holdingOf(t, spot, "3")
	p.rests("stop", "3", asStop)
	instruments := p.instruments
	p.do(Conditions{})
	p.shows("stop", pb.Status_FILLED, func(r *pb.Report) { r.Trades[0].Fee, r.Trades[0].FeeAsset = "-0.001", "X" })
	p.wait(lookAgainAfter)
	p.do(Conditions{Instruments: instruments}, Tick{})
	p.expectCover("0", "")
}

func TestAStopThatFiresAndRests(t *testing.T) {
	p := holdingOf(t, spot, "3")
	p.rests("stop", "3", asStop, func(i *pb.Intent) { i.Price = "89" })
	firedAt := p.now
	for i, want := range []int{1, 0} {
		p.shows("stop", pb.Status_WORKING, func(r *pb.Report) { r.TriggeredAt = pb.At(firedAt.Add(time.Duration(i) * time.Second)) })
		if len(p.recorded) != want || (want > 0 && !model.Is[*model.Triggered](p.recorded[0])) {
			t.Errorf("report %d records %v", i, p.recorded)
		}
	}
	if view := p.order("stop").View(""); !view.TriggeredAt.Equal(firedAt) || !order.FromView(&view).TriggeredAt.Equal(firedAt) {
		t.Errorf("it fired at %s, and shows %s", firedAt, view.TriggeredAt)
	}
	p.expectCover("3", "")
	p.wait(order.RaceWindow)
	p.do(Tick{})
	p.expectCover("0", "its stop has fired, and rests unfilled")
	p.try(p.haltAndCancel(false), "matched 0")
	p.shows("stop", pb.Status_FILLED)
	p.expectCover("0", "")
}
