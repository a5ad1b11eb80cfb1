package desk

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

func (f *floor) flattenAs(request *pb.FlattenRequest) *pb.FlattenReply {
	envelope := f.send(f.stamp(&pb.Envelope{Body: &pb.Envelope_Flatten{Flatten: request}}))
	reply, _ := f.answers[envelope.GetReplyTo()].(*pb.FlattenReply)
	return reply
}

func (f *floor) flattenAll() *pb.FlattenReply { return f.flattenAs(&pb.FlattenRequest{Key: "f"}) }

func flattenStory(reply *pb.FlattenReply) string {
	if reply.GetError() != nil {
		return reply.GetError().GetCode()
	}
	story := reply.GetFlatten().GetState().String()
	for _, p := range reply.GetRemaining() {
		story += strings.TrimRight(fmt.Sprintf("; %s %s %s", p.GetStrategy(), p.GetRemainingQty(), p.GetCode()), " ")
	}
	return story
}

func (f *floor) expectFlatten(reply *pb.FlattenReply, want string) {
	f.t.Helper()
	if got := flattenStory(reply); got != want {
		f.t.Errorf("the flatten is %q, and not %q: %v", got, want, reply)
	}
}

// expectSlices compares the flattens' orders so far.
func (f *floor) expectSlices(want ...string) {
	f.t.Helper()
	var got []string
	for _, e := range f.ledger {
		if accepted := model.As[*model.Accepted](e); accepted != nil && accepted.Intent.ParentID != "" {
			terms := accepted.Intent
			text := fmt.Sprintf("%s %s %s at %s", terms.Strategy, terms.Side, terms.Qty, dec.Or(terms.Price, terms.TriggerPrice))
			got = append(got, text+map[bool]string{true: ", reducing"}[terms.ReduceOnly]+map[bool]string{true: ", a stop"}[terms.TriggerPrice.IsPos()])
		}
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		f.t.Errorf("the orders are %q, and not %q", got, want)
	}
}

func (f *floor) mostPerOrder(symbol, qty string) {
	f.rules(symbol, func(i *venue.Instrument) { i.Qty.Max = dec.Of(qty) })
}

func TestAFlattenCancelsNetsAndClosesWhileHalted(t *testing.T) {
	f := newFloor(t)
	f.order("a", swap, "3")
	f.order("b", swap, "-1")
	f.order("b", coin, "2")
	resting := f.order("a", coin, "1", limitAt("90"))
	f.send(f.haltAll())
	f.settings.Limits = account.Limits{OrderNotional: map[string]dec.D{"USD": dec.Of("1")}, OpenOrders: 1, MessageRate: 1}
	f.mostPerOrder(swap, "1.5")

	before := len(f.ledger)
	preview := f.flattenAs(&pb.FlattenRequest{Key: "f", DryRun: true})
	if p := preview.GetRemaining()[1]; len(f.ledger) != before || preview.GetDone() || preview.GetFlatten().GetMatched() != 1 || p.GetNettedQty() != "1" || p.GetWorstPrice() != "98" {
		t.Errorf("the dry run recorded %d events, and says %v", len(f.ledger)-before, preview)
	}
	f.expectFlatten(f.flattenAll(), "RUNNING; b 2 ORDERS_OPEN; a 2")
	f.run(time.Second)
	f.expectFlatten(f.flattenAll(), "FLAT")
	f.expectNow(resting, pb.Status_CANCELED)
	f.expectSlices("b SELL 2 at 98", "a SELL 1.5 at 98, reducing", "a SELL 0.5 at 98, reducing")
	f.expectHeld("a", swap, "0")
	f.expectHeld("b", swap, "0")
}

func TestAFlattensKeyIsForOneFlatten(t *testing.T) {
	f := newFloor(t)
	f.order("a", coin, "1")
	f.flattenAll()
	f.run(time.Second)
	f.order("a", coin, "2")
	f.crash()
	f.run(2 * time.Second)
	if again := f.flattenAll(); !again.GetRepeated() || !again.GetFlat() {
		t.Errorf("a repeat gives %v", again)
	}
	for want, request := range map[string]*pb.FlattenRequest{
		"KEY_CONFLICT": {Key: "f", Strategy: "a"}, "KEY_CONFLICT ": {Key: "f", Symbol: "x-usd"}, "KEY_CONFLICT  ": {Key: "f", Collar: "1%"},
		"UNKNOWN_SYMBOL": {Key: "g", Symbol: "XUSD"}, "INVALID_TERMS": {Key: "g", Collar: "0.5"}, "FLATTEN_NOT_FOUND": {Key: "g", Stop: true},
	} {
		f.expectFlatten(f.flattenAs(request), strings.TrimSpace(want))
	}
	late := f.stamp(&pb.Envelope{Body: &pb.Envelope_Flatten{Flatten: &pb.FlattenRequest{Key: "late"}}})
	f.run(time.Minute)
	f.expectFlatten(f.answers[f.send(late).GetReplyTo()].(*pb.FlattenReply), pb.CodeSendByPassed)
	f.expectHeld("a", coin, "2")
}

func TestOneStrategyIsClosedAgainstTheAccountsPosition(t *testing.T) {
	f := newFloor(t)
	f.order("a", swap, "3")
	f.order("b", swap, "-5")
	f.run(time.Second)
	other := f.order("b", swap, "1", limitAt("90"))
	f.silent = true
	f.flattenAs(&pb.FlattenRequest{Key: "f", Strategy: "a", Collar: "0.5%"})
	f.expect(f.order("a", coin, "1"), pb.CodeFlattening)
	f.expect(f.order("b", coin, "1"), "PENDING_NEW")
	f.silent = false
	f.run(time.Second)
	f.expectSlices("a SELL 3 at 99.5")
	f.expectHeld("b", swap, "-5")
	f.expectNow(other, pb.Status_WORKING)
	f.expect(f.order("a", coin, "1"), "PENDING_NEW")
}

func TestOnlyAnUnassignedPerpetualIsClosed(t *testing.T) {
	f := newFloor(t)
	f.send(&pb.Envelope{Body: &pb.Envelope_Reports{Reports: &pb.Reports{Reports: []*pb.Report{
		handTrade(f, coin, "7"), handTrade(f, swap, "2"),
	}}}})
	f.position, f.movedAt = dec.Of("2"), f.now
	f.order("a", coin, "-1")
	f.flattenAll()
	f.run(3 * time.Second)
	f.expectFlatten(f.flattenAll(), "FLAT;  7 NOT_HELD")
	f.expectSlices("a BUY 1 at 102", " SELL 2 at 98, reducing")
}

func handTrade(f *floor, symbol, qty string) *pb.Report {
	return &pb.Report{
		Source: pb.Source_STREAM, Symbol: symbol, VenueOrderId: "hand", Side: pb.Side_BUY, Type: pb.OrderType_MARKET, Qty: qty, CumQty: qty, Status: pb.Status_FILLED,
		Trades: []*pb.Trade{{TradeId: "1", Qty: qty, Price: "100", Fee: "0", FeeAsset: "USD", VenueTime: pb.At(f.now)}},
	}
}

func TestSlicesKeepToTheVenuesRules(t *testing.T) {
	for name, c := range map[string]struct {
		held   string
		rules  func(*venue.Instrument)
		slices []string
		end    string
	}{
		"the most worth":  {"5", func(i *venue.Instrument) { i.Notional.Max = dec.Of("300") }, []string{"a SELL 3 at 98", "a SELL 2 at 98"}, "FLAT"},
		"no tail of dust": {"3.02", func(i *venue.Instrument) { i.Qty.Max = dec.Of("3") }, []string{"a SELL 2.9 at 98", "a SELL 0.12 at 98"}, "FLAT"},
		"a coarse lot":    {"2.5", func(i *venue.Instrument) { i.Qty.Step = dec.Of("1") }, []string{"a SELL 2 at 98"}, "FLAT; a 0.5 DUST"},
		"the least worth": {"1", func(i *venue.Instrument) { i.Notional.Min = dec.Of("99.5") }, []string{"a SELL 1 at 99.5"}, "FLAT"},
		"only dust":       {"1", func(i *venue.Instrument) { i.Notional.Min = dec.Of("101") }, nil, "FLAT; a 1 DUST"},
		"a narrow band":   {"-1", func(i *venue.Instrument) { i.BuyBand.Up = dec.Of("1.004") }, []string{"a BUY 1 at 100.3"}, "FLAT"},
		"a coarse tick":   {"1", func(i *venue.Instrument) { i.Price.Step = dec.Of("5") }, []string{"a SELL 1 at 100"}, "FLAT"},
		"a closed market": {"1", func(i *venue.Instrument) { i.Trading = false }, nil, "INCOMPLETE; a 1 SYMBOL_NOT_TRADING"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFloor(t)
			f.order("a", coin, c.held)
			f.rules(coin, c.rules)
			f.flattenAll()
			f.run(30 * time.Second)
			f.expectSlices(c.slices...)
			f.expectFlatten(f.flattenAll(), c.end)
		})
	}
}

func TestAFlattenSellsNoMoreThanTheBalanceHas(t *testing.T) {
	f := newFloor(t)
	f.coins = dec.D{}
	f.run(time.Second)
	f.order("a", coin, "5")
	f.mostPerOrder(coin, "1")
	f.coins = dec.Of("2.5") // The rest has been withdrawn.
	f.expectFlatten(f.flattenAll(), "RUNNING; a 5 NO_BALANCE")
	f.run(10 * time.Second)
	f.expectFlatten(f.flattenAll(), "INCOMPLETE; a 2.5 NO_BALANCE")
	if shown := f.ask().Status("").GetFlattens(); len(shown) != 1 {
		t.Errorf("the status shows %v", shown)
	}
	f.coins = dec.Of("2.5")
	f.order("a", coin, "-1")
	if shown := f.ask().Status("").GetFlattens(); len(shown) != 0 {
		t.Errorf("once somebody has seen to the position, the status shows %v", shown)
	}
}

func TestAFlattenGivesUpAndLeavesTheStop(t *testing.T) {
	for name, c := range map[string]struct {
		trouble func(*floor)
		orders  int
		end     string
	}{
		"no quote":      {func(f *floor) { f.dark = true; f.run(time.Second) }, 0, "INCOMPLETE; a 3 NO_QUOTE"},
		"an empty book": {func(f *floor) { f.depth = &dec.D{} }, 8, "INCOMPLETE; a 3 PRICE_COLLAR"},
		"a refusal":     {func(f *floor) { f.refusal = model.Refuse(pb.CodeVenueRejected, "no") }, 8, "INCOMPLETE; a 3 VENUE_REJECTED"},
	} {
		for _, symbol := range []string{coin, swap} {
			t.Run(name+" on "+symbol, func(t *testing.T) {
				f := newFloor(t)
				f.order("a", symbol, "3")
				f.order("a", symbol, "-3", stopLossAt("80"))
				f.send(f.haltAll())
				c.trouble(f)
				f.flattenAll()
				f.run(3 * time.Second)
				f.crash()
				f.run(time.Minute)
				f.expectFlatten(f.flattenAll(), c.end)
				open, immediate := f.ours("a", symbol), 0
				for _, request := range f.sent {
					if request.Action == model.Place && request.Terms.TimeInForce == model.IOC {
						immediate++
					}
				}
				if immediate != c.orders || len(open) != 1 || !open[0].Protective || open[0].Qty.String() != "3" || len(f.unprotected("")) > 0 {
					t.Errorf("after %d orders, %d are open, and %v is unprotected", immediate, len(open), f.unprotected(""))
				}
			})
		}
	}
}

func TestARunningMarketIsNotChased(t *testing.T) {
	f := newFloor(t, func(s *account.Settings) { s.Limits.PriceCollar = dec.Of("0.05") })
	f.order("a", coin, "3", limitAt("100"), quoted)
	f.order("a", coin, "-3", stopLossAt("80"))
	f.depth = new(dec.Of("1"))
	f.flattenAs(&pb.FlattenRequest{Key: "f", Collar: "50%"})
	f.serve()
	f.price = dec.Of("94")
	f.beat()
	f.crash()
	f.run(30 * time.Second)
	f.expectFlatten(f.flattenAs(&pb.FlattenRequest{Key: "f", Collar: "50%"}), "INCOMPLETE; a 2 PRICE_COLLAR")
	f.expectSlices("a SELL 3 at 95", "a SELL 2 at 80, a stop")
}

func TestAQuoteFromBeforeAJumpDoesNotFixTheCollar(t *testing.T) {
	f := newFloor(t)
	f.order("a", swap, "3")
	f.price = dec.Of("90")
	f.flattenAll()
	f.run(3 * time.Second)
	f.expectFlatten(f.flattenAll(), "FLAT")
}

func TestAReduceOnlyStopGoesOnlyWithItsPosition(t *testing.T) {
	f := newFloor(t)
	f.order("a", swap, "3")
	stop := f.order("a", swap, "-3", stopLossAt("80"))
	f.silent = true
	f.flattenAll()
	f.run(time.Second)
	f.expectNow(stop, pb.Status_WORKING)
	f.silent = false
	f.run(time.Second)
	f.expectNow(stop, pb.Status_CANCELED)
	f.expectFlatten(f.flattenAll(), "FLAT")
}

func TestOrdersThatMayYetTradeKeepTheirQuantity(t *testing.T) {
	f := newFloor(t)
	f.order("a", coin, "5")
	f.order("a", coin, "-1", limitAt("110"))
	f.mostPerOrder(coin, "3")
	f.silent = true
	f.flattenAll()
	f.flattenAs(&pb.FlattenRequest{Key: "g", Strategy: "a"})
	f.run(5 * time.Second)
	f.crash()
	f.run(time.Minute)
	f.expectSlices("a SELL 3 at 98", "a SELL 1 at 98")
	f.expectFlatten(f.flattenAll(), "RUNNING; a 5 IN_DOUBT")
	f.silent = false
	f.run(5 * time.Second)
	f.expectSlices("a SELL 3 at 98", "a SELL 1 at 98", "a SELL 1 at 98")
	f.expectFlatten(f.flattenAll(), "FLAT")
	f.expectFlatten(f.flattenAs(&pb.FlattenRequest{Key: "g", Strategy: "a"}), "FLAT")
}

func TestAFlattenWaitsForTheRateBudget(t *testing.T) {
	f := newFloor(t)
	f.order("a", swap, "3")
	f.roomToPlace = 0
	f.flattenAll()
	f.run(time.Minute)
	f.expectFlatten(f.flattenAll(), "RUNNING; a 3 RATE_LIMITED")
	f.roomToPlace = 1
	f.run(time.Second)
	f.expectSlices("a SELL 3 at 98, reducing")
}

func TestWhatStopsAFlatten(t *testing.T) {
	halt := func(request *pb.HaltRequest) func(*floor) {
		return func(f *floor) { f.send(f.stamp(&pb.Envelope{Body: &pb.Envelope_Halt{Halt: request}})) }
	}
	for name, c := range map[string]struct {
		act    func(*floor)
		end    string
		orders int
	}{
		"not a halt": {halt(&pb.HaltRequest{Reason: "r", Cancel: true, All: true}), "FLAT", 0},
		"not a lapse": {func(f *floor) {
			f.send(f.stamp(&pb.Envelope{Body: &pb.Envelope_Heartbeat{Heartbeat: &pb.Heartbeat{Strategy: "a", TimeoutMs: 500}}}))
			f.run(time.Second)
		}, "FLAT", 0},
		"a panic": {halt(&pb.HaltRequest{Reason: "r", StopFlattens: true}), "STOPPED; a 3 STOPPED", 1},
		"a panic for all": {func(f *floor) {
			f.give(Halt{Reason: "r", RequestID: "p", LeftAt: f.now, StopFlattens: true, All: true})
		}, "STOPPED; a 3 STOPPED", 0},
		"a loss of history":  {func(f *floor) { f.give(Loss{Evidence: "e"}); f.run(time.Second) }, "STOPPED; a 3 STOPPED", 0},
		"an operator's word": {func(f *floor) { f.flattenAs(&pb.FlattenRequest{Key: "f", Stop: true}) }, "STOPPED; a 3 STOPPED", 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFloor(t)
			f.order("a", coin, "3")
			f.order("a", coin, "-3", stopLossAt("80"))
			f.flattenAll()
			f.served++
			f.serveOne(f.sent[f.served-1]) // The stop's cancel. The sale that follows has yet to leave.
			f.silent = true
			c.act(f)
			f.silent = false
			f.run(30 * time.Second)
			f.expectFlatten(f.flattenAll(), c.end)
			if c.orders != len(f.ours("a", coin)) && f.recovering() == nil {
				t.Errorf("%d orders are open", len(f.ours("a", coin)))
			}
		})
	}
}

func TestOverlappingFlattensAndCrashesNeverOvertrade(t *testing.T) {
	for seed := range uint64(40) {
		random, f := rand.New(rand.NewPCG(seed, 1)), newFloor(t)
		held := map[positionOf]dec.D{}
		for _, strategy := range []string{"a", "b", "c"} {
			for _, symbol := range []string{coin, swap} {
				qty := fmt.Sprint(random.IntN(10)-5, ".5")
				f.order(strategy, symbol, qty)
				held[positionOf{strategy, symbol}] = dec.Of(qty)
			}
		}
		f.mostPerOrder(coin, "1")
		f.depth = new(dec.Of("0.75"))
		for step := range 100 {
			switch f.silent = random.IntN(3) == 0; random.IntN(12) {
			case 0:
				f.crash()
			case 1, 2:
				f.flattenAs(&pb.FlattenRequest{Key: fmt.Sprint(step), Strategy: []string{"", "a", "b"}[random.IntN(3)], Symbol: []string{"", coin, swap}[random.IntN(3)]})
			}
			f.run(100 * time.Millisecond)
			for of, was := range held {
				now, _ := f.book.Exposure(of.strategy, of.symbol)
				if held[of] = now.Qty; now.Qty.Abs().GreaterThan(was.Abs()) || now.Qty.Sign()*was.Sign() < 0 {
					t.Fatalf("seed %d: %v went from %s to %s", seed, of, was, now.Qty)
				}
			}
		}
		f.silent = false
		f.flattenAll()
		f.run(20 * time.Second)
		if f.expectFlatten(f.flattenAll(), "FLAT"); !f.position.IsZero() || f.coins.String() != "1000" || len(f.book.Account.Flattens) > 0 {
			t.Fatalf("seed %d: the venue has %s and %s coins", seed, f.position, f.coins)
		}
	}
}

func TestAFlattenOfThousandsOfPositionsFitsItsRecords(t *testing.T) {
	f := newFloor(t)
	for i := range 2000 {
		f.order(fmt.Sprint("strategy-", i), swap, []string{"2", "-1"}[i%2])
	}
	f.dark = true
	f.run(time.Second)
	f.flattenAll()
	f.run(21 * time.Second)
	reply := f.flattenAll()
	if end := reply.GetFlatten(); end.GetState() != pb.Flatten_INCOMPLETE || len(end.GetPositions())+int(end.GetOmitted()) != 2000 || reply.SizeVT() > maxReplyBytes {
		t.Errorf("it is %s, with %d positions and %d more in %d bytes", end.GetState(), len(end.GetPositions()), end.GetOmitted(), reply.SizeVT())
	}
	f.expectHeld("strategy-1", swap, "0")
}

func TestWhatLostOrdersHaveClosedIsNotClosedAgain(t *testing.T) {
	for name, c := range map[string]struct{ symbol, strategy, end string }{
		"spot":                         {coin, "", "INCOMPLETE; a 2 RECOVERED_ORDERS;  -2 NOT_HELD"},
		"one strategy's perpetual":     {swap, "a", "INCOMPLETE; a 2 RECOVERED_ORDERS"},
		"a perpetual, which is netted": {swap, "", "FLAT"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFloor(t)
			f.order("a", c.symbol, "3")
			f.wait(time.Second)
			lost := &pb.Report{
				Source: pb.Source_STREAM, Symbol: c.symbol, VenueOrderId: "lost", ClientOrderId: f.orderID("a", "flatten:lost:1").Client(0),
				Side: pb.Side_SELL, Type: pb.OrderType_MARKET, Qty: "2",
			}
			f.fill(lost, &model.Intent{Symbol: c.symbol, Side: model.Sell, Qty: dec.Of("2")}, dec.Of("2"))
			f.report(lost)
			f.send(&pb.Envelope{Body: &pb.Envelope_Verification{Verification: &pb.Verification{Epoch: f.stream().Epoch, StartedAt: pb.At(f.now), Recovered: true}}})
			f.crash()
			f.run(3 * time.Second)
			request := &pb.FlattenRequest{Key: "f", Strategy: c.strategy}
			f.flattenAs(request)
			f.run(5 * time.Second)
			if f.expectFlatten(f.flattenAs(request), c.end); f.coins.String() != "1000" || !f.position.IsZero() {
				t.Errorf("the venue has %s coins, and a perpetual of %s", f.coins, f.position)
			}
		})
	}
}

func TestAFlattenFindsTheLimitsThatTheRulesDoNotShow(t *testing.T) {
	for name, c := range map[string]struct {
		breaks func(*model.Intent) bool
		most   uint32
	}{
		"half the size":       {func(i *model.Intent) bool { return i.Qty.GreaterThan(dec.Of("30")) }, 5},
		"a fiftieth the size": {func(i *model.Intent) bool { return i.Qty.GreaterThan(dec.Of("1")) }, 130},
		"a narrow band":       {func(i *model.Intent) bool { return i.Price.LessThan(dec.Of("99.7")) }, 25},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFloor(t)
			f.order("a", coin, "50")
			f.refusal, f.unlisted = model.Refuse(pb.CodeVenueRejected, "no"), c.breaks
			f.flattenAll()
			f.run(time.Minute)
			reply := f.flattenAll()
			if f.expectFlatten(reply, "FLAT"); reply.GetFlatten().GetPositions()[0].GetOrders() > c.most {
				t.Errorf("it took too many orders: %v", reply)
			}
		})
	}
}

func TestAPositionIsNotTransferredFromUnderItsClosingOrder(t *testing.T) {
	f := newFloor(t)
	f.order("a", coin, "3")
	f.order("b", coin, "1")
	f.flattenAs(&pb.FlattenRequest{Key: "f", Strategy: "a"})
	for from, want := range map[string]string{"a": pb.CodeFlattening, "b": ""} {
		request := &pb.TransferRequest{Key: from, From: from, To: "c", Symbol: coin, Qty: "1", Price: "100", Reason: "r"}
		sent := f.send(f.stamp(&pb.Envelope{Body: &pb.Envelope_Transfer{Transfer: request}}))
		if refusal := f.answers[sent.GetReplyTo()].(*pb.TransferReply).GetError(); refusal.GetCode() != want {
			t.Errorf("a transfer from %s meets %v", from, refusal)
		}
	}
	f.run(time.Second)
	f.expectSlices("a SELL 3 at 98")
}
