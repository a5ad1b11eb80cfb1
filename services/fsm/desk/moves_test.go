package desk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

func sharingBench(t *testing.T, change ...func(*account.Settings)) *bench {
	b := perpetualBench(t, change...)
	rules := b.instruments[swap]
	rules.Qty.Step = dec.Of("0.001")
	b.instruments[swap] = rules
	b.pass(0, "0", b.now)
	return b
}

func sideAndQty(signed string) (pb.Side, string) {
	if qty, sale := strings.CutPrefix(signed, "-"); sale {
		return pb.Side_SELL, qty
	}
	return pb.Side_BUY, signed
}

// filledLater places an order, and returns the report of a fill that happens now.
func (b *bench) filledLater(strategy, signed, price string, reduceOnly bool) *pb.Report {
	b.t.Helper()
	side, qty := sideAndQty(signed)
	b.try(b.onSwap(strategy, side, qty, reduceOnly), "PENDING_NEW")
	id := b.sent[len(b.sent)-1].ClientOrderID
	return &pb.Report{
		Source: pb.Source_STREAM, Symbol: swap, VenueOrderId: id, ClientOrderId: id, Status: pb.Status_FILLED, CumQty: qty,
		Trades: []*pb.Trade{{TradeId: id, Qty: qty, Price: price, VenueTime: pb.At(b.now)}},
	}
}

func (b *bench) hold(strategy, signed, price string) {
	b.t.Helper()
	b.report(b.filledLater(strategy, signed, price, false))
}

// forced is the report of a trade that the venue makes now.
func (b *bench) forced(origin pb.Origin, signed, price, fee string) *pb.Report {
	b.wait(time.Second)
	side, qty := sideAndQty(signed)
	id := fmt.Sprint("forced", b.now.Unix())
	return &pb.Report{
		Source: pb.Source_STREAM, Symbol: swap, VenueOrderId: id, Origin: origin, Side: side, Type: pb.OrderType_MARKET, Qty: qty, Status: pb.Status_FILLED,
		CumQty: qty, VenueTime: pb.At(b.now), Trades: []*pb.Trade{{TradeId: id, Qty: qty, Price: price, Fee: fee, FeeAsset: "USD", VenueTime: pb.At(b.now)}},
	}
}

func (b *bench) cash(kind pb.CashEntry_Kind, amount string, at time.Time) {
	b.wait(time.Millisecond)
	b.deliver(&pb.Envelope{Body: &pb.Envelope_Verification{Verification: &pb.Verification{
		Epoch: b.stream().Epoch, StartedAt: pb.At(b.now),
		CashEntries: []*pb.CashEntry{{EntryId: fmt.Sprint("e", b.seq), Kind: kind, Symbol: swap, Asset: "USD", Amount: amount, VenueTime: pb.At(at)}},
	}}})
}

// amendTrade records what REST has since shown of a forced trade.
func (b *bench) amendTrade(report *pb.Report, kinds ...func(booked *model.Trade) model.Kind) {
	b.first(func() {
		entry := b.find(model.OrderID(ids.External("a", swap, report.GetVenueOrderId())))
		b.recall(entry)
		booked := entry.History()[slices.IndexFunc(entry.History(), model.Is[*model.Traded])].Fact().Trade
		for _, kind := range kinds {
			b.record(&model.Event{OrderID: entry.ID, Version: entry.Version + 1, Status: entry.Status, RecordedAt: b.now, Kind: kind(booked)})
		}
	})
	b.do()
}

func busted(trade *model.Trade) model.Kind {
	return &model.Correction{Voided: []*model.Trade{trade}, VenueStatus: model.Filled}
}

// restart replaces the desk with one that has only the bytes of a snapshot, and the store.
func (b *bench) restart() {
	snapshot, err := codec.Snapshot.Decode(codec.Snapshot.Append(nil, b.book.AccountSnapshot()))
	if err != nil {
		b.t.Fatal(err)
	}
	restored := book.Restore(snapshot, b.store)
	for entry := range b.book.Unsettled() {
		fresh := &book.Entry{Order: entry.Order}
		restored.Hold(fresh)
		b.store.Note(&model.Event{}, fresh)
	}
	for id, entry := range b.store.(memory).entries {
		if restored.Get(id) == nil {
			b.store.Note(&model.Event{}, &book.Entry{Order: entry.Order})
		}
	}
	instruments := b.instruments
	b.Desk = New(b.settings, b.capabilities, restored, b.store)
	b.do(Conditions{Instruments: instruments}, Claim{Writer: "next"})
}

// expectHoldings names only the figures that are not 0.
func (b *bench) expectHoldings(want ...string) {
	b.t.Helper()
	var got []string
	for _, h := range b.book.Holdings() {
		line := cmp.Or(h.Strategy, "nobody") + " " + h.Qty.String()
		for i, figure := range []dec.D{h.EntryPrice, h.RealizedPnl.D, h.FeesPaid, h.Funding, h.Adjustments, h.UnpricedQty} {
			if !figure.IsZero() {
				line += " " + []string{"at", "realised", "fees", "funding", "adjustments", "unpriced"}[i] + " " + figure.String()
			}
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("the holdings are %q; want %q", got, want)
	}
}

func TestALiquidatedStrategyIsFlatForItsLimit(t *testing.T) {
	b := sharingBench(t, limitOfOne)
	b.hold("s", "1", "60000")
	b.cash(pb.CashEntry_FUNDING, "-5.4", b.now)
	b.report(b.forced(pb.Origin_LIQUIDATION, "-1", "54000", "27"))
	b.cash(pb.CashEntry_PENALTY, "-100", b.now)
	b.expectHoldings("s 0 realised -6000 fees 27 funding -5.4 adjustments -100")
	b.try(b.onSwap("s", pb.Side_SELL, "2", false), pb.CodePositionLimit)
	b.try(b.onSwap("s", pb.Side_BUY, "1", false), "PENDING_NEW")
}

func TestAForcedTradeFallsOnItsSideInWholeLots(t *testing.T) {
	for _, origin := range []pb.Origin{pb.Origin_LIQUIDATION, pb.Origin_AUTO_DELEVERAGING, pb.Origin_SETTLEMENT} {
		b := sharingBench(t)
		b.report(b.forced(pb.Origin_MANUAL, "1", "100", "0"))
		b.hold("a", "1", "100")
		b.hold("b", "1", "110")
		b.hold("short", "-1", "120")
		b.report(b.forced(origin, "-1", "90", "1"))
		b.expectHoldings("nobody 0.666 at 100 realised -3.34 fees 0.334", "a 0.667 at 100 realised -3.33 fees 0.333", "b 0.667 at 110 realised -6.66 fees 0.333", "short -1 at 120")
	}
}

func TestSharesLeaveNoTraceInAnUnassignedPositionOnTheOtherSide(t *testing.T) {
	b := sharingBench(t)
	b.report(b.forced(pb.Origin_MANUAL, "-1", "100", "0"))
	b.hold("s", "3", "100")
	b.report(b.forced(pb.Origin_LIQUIDATION, "-2", "50", "0"))
	b.expectHoldings("nobody -1 at 100", "s 1 at 100 realised -100")
}

func TestALateTradeCorrectsTheSharesAlsoAfterARestart(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "1", "100")
	late := b.filledLater("b", "3", "100", false)
	b.wait(time.Second)
	b.cash(pb.CashEntry_FUNDING, "-4", b.now)
	b.report(b.forced(pb.Origin_LIQUIDATION, "-2", "80", "4"))
	b.cash(pb.CashEntry_PENALTY, "-8", b.now.Add(-time.Millisecond))
	b.expectHoldings("nobody -1 at 80 fees 2 adjustments -4", "a 0 realised -20 fees 2 funding -4 adjustments -4", "b 0")
	b.restart()
	b.report(late)
	b.expectHoldings("a 0.5 at 100 realised -10 fees 1 funding -1 adjustments -2", "b 1.5 at 100 realised -30 fees 3 funding -3 adjustments -6")
}

func TestATradeAfterALiquidationThatIsFoundLateBearsNoneOfIt(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "1", "100")
	late := b.forced(pb.Origin_LIQUIDATION, "-1", "80", "0")
	b.hold("b", "5", "70")
	b.report(late)
	b.expectHoldings("a 0 realised -20", "b 5 at 70")
}

func TestAForcedTradeIsSharedBeforeItsPriceIsKnown(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "1", "100")
	b.hold("b", "3", "100")
	report := b.forced(pb.Origin_LIQUIDATION, "-4", "80", "4")
	trades := report.GetTrades()
	report.Trades = nil
	b.report(report)
	b.expectHoldings("a 0 at 100 unpriced 1", "b 0 at 100 unpriced 3")
	b.restart()
	report.Trades = trades
	b.report(report)
	b.expectHoldings("a 0 realised -20 fees 1", "b 0 realised -60 fees 3")
}

func TestATradeIsSharedOnceItsOrderTurnsOutToBeForced(t *testing.T) {
	b := sharingBench(t)
	b.hold("s", "1", "100")
	report := b.forced(pb.Origin_ORIGIN_UNSPECIFIED, "-1", "80", "2")
	report.Status = pb.Status_STATUS_UNSPECIFIED
	b.report(report)
	b.expectHoldings("nobody -1 at 80 fees 2", "s 1 at 100")
	report.Origin, report.Status = pb.Origin_LIQUIDATION, pb.Status_FILLED
	b.report(report)
	b.expectHoldings("s 0 realised -20 fees 2")
}

func TestSharesFollowARestatedFeeAndABust(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "1", "100")
	b.hold("b", "3", "100")
	report := b.forced(pb.Origin_LIQUIDATION, "-4", "80", "4")
	b.report(report)
	b.hold("a", "1", "60")
	var now model.Trade
	b.amendTrade(report, func(booked *model.Trade) model.Kind {
		now = *booked
		now.Fee = dec.Given(dec.Of("8"))
		return &model.TradeRestated{Was: booked, Now: &now}
	})
	b.expectHoldings("a 1 at 60 realised -20 fees 2", "b 0 realised -60 fees 6")

	again := now
	again.Price = dec.Of("90")
	b.amendTrade(report, func(*model.Trade) model.Kind { return busted(&now) }, func(*model.Trade) model.Kind {
		return &model.Traded{VenueFact: model.VenueFact{Trade: &again}}
	})
	b.expectHoldings("a 1 at 60 realised -10 fees 2", "b 0 realised -30 fees 6")
	b.restart()
	b.amendTrade(report, func(*model.Trade) model.Kind { return busted(&again) })
	b.expectHoldings("a 2 at 80", "b 3 at 100")
}

func TestAFeeInAThirdAssetIsSharedAtItsWorth(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "1", "100")
	b.hold("b", "3", "100")
	liquidate := func() *pb.Report {
		report := b.forced(pb.Origin_LIQUIDATION, "-2", "100", "4")
		report.Trades[0].FeeAsset = "FEE"
		b.report(report)
		return report
	}
	liquidate()
	b.restart()
	b.first(func() {
		b.note(&model.Quotes{BySymbol: map[string]*model.Quote{"FEE-USD": {Bid: dec.Of("5"), Ask: dec.Of("5")}}})
	})
	b.do()
	b.expectHoldings("nobody 0", "a 0.5 at 100 fees 5", "b 1.5 at 100 fees 15")
	second := liquidate()
	b.expectHoldings("nobody 0", "a 0 fees 10", "b 0 fees 30")
	b.amendTrade(second, busted)
	b.expectHoldings("nobody 0", "a 0.5 at 100 fees 5", "b 1.5 at 100 fees 15")
}

func TestFundingGoesBySignedPositionAtItsOwnTime(t *testing.T) {
	b := sharingBench(t)
	b.hold("long", "4", "100")
	b.hold("short", "-1", "100")
	b.wait(time.Second)
	paidAt := b.now
	b.hold("long", "-4", "100")
	b.hold("later", "9", "100")
	b.cash(pb.CashEntry_FUNDING, "-1", paidAt)
	b.expectHoldings("later 9 at 100", "long 0 funding -1.33333333", "short -1 at 100 funding 0.33333333")
}

func TestFundingReachesBackPastTheKeptTrades(t *testing.T) {
	b := sharingBench(t)
	b.hold("busy", "1", "100")
	b.hold("still", "1", "100")
	paidAt := b.now
	for range 1100 {
		b.hold("busy", "1", "100")
	}
	b.cash(pb.CashEntry_FUNDING, "2", paidAt)
	b.expectHoldings("busy 1101 at 100 funding 1", "still 1 at 100 funding 1")
}

func TestFundingOfAFlatAccountIsForThePositionThatHadJustClosed(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "1", "100")
	b.hold("b", "-1", "100")
	b.wait(time.Second)
	b.cash(pb.CashEntry_FUNDING, "-1", b.now)
	b.wait(time.Hour)
	b.cash(pb.CashEntry_FUNDING, "-2", b.now)
	b.expectHoldings("nobody 0 funding -2", "a 1 at 100 funding -1", "b -1 at 100")
}

func TestASliverOfANetPositionDoesNotMultiplyFunding(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "100", "100")
	b.hold("b", "-99.999", "100")
	b.cash(pb.CashEntry_FUNDING, "-1", b.now)
	b.expectHoldings("a 100 at 100 funding -1", "b -99.999 at 100")
}

func TestDearFundingAfterARiseStillGoesBySignedPosition(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "3", "100")
	b.hold("b", "-2", "100")
	b.cash(pb.CashEntry_FUNDING, "-20", b.now) // A tenth, at twice the price.
	b.first(func() {
		b.note(&model.Marks{BySymbol: map[string]model.Mark{swap: {Price: dec.Of("5000"), At: b.now}}})
	})
	b.do()
	b.cash(pb.CashEntry_FUNDING, "-50", b.now)
	b.expectHoldings("a 3 at 100 funding -210", "b -2 at 100 funding 140")
}

func TestABurstOfLateTradesCorrectsTheSharesOnce(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "20", "100")
	late := &pb.Reports{}
	for range 20 {
		report := b.filledLater("b", "1", "100", false)
		report.Source = pb.Source_REST
		late.Reports = append(late.Reports, report)
	}
	b.report(b.forced(pb.Origin_LIQUIDATION, "-10", "80", "0"))
	b.Step(b.next(&pb.Envelope{Body: &pb.Envelope_Reports{Reports: late}}))
	ready, err := b.Ready(Turn{Now: b.now, VenueNow: b.now})
	if err != nil {
		t.Fatal(err)
	}
	if moves := slices.DeleteFunc(slices.Clone(ready.Record.Events), func(e *model.Event) bool { return !model.Is[*model.PositionMove](e) }); len(moves) != 2 {
		t.Errorf("it took %d moves", len(moves))
	}
	b.expectHoldings("a 15 at 100 realised -100", "b 15 at 100 realised -100")
}

func TestAReduceOnlyFillClosesTheUnassignedPositionAfterItsOwn(t *testing.T) {
	b := sharingBench(t)
	b.report(b.forced(pb.Origin_MANUAL, "2", "90", "0"))
	b.hold("other", "5", "100")
	b.hold("s", "1", "100")
	fill := b.filledLater("s", "-4", "110", true)
	fill.Trades[0].Fee, fill.Trades[0].FeeAsset = "4", "USD"
	b.report(fill)
	b.expectHoldings("nobody 0 realised 40 fees 2", "other 5 at 100", "s -1 at 110 realised 10 fees 2")
}

func TestAnAdjustmentShrinksTheUnassignedPositionAndThenTheStrategies(t *testing.T) {
	b := sharingBench(t)
	b.report(b.forced(pb.Origin_MANUAL, "1", "100", "0"))
	b.hold("a", "1", "100")
	b.hold("b", "3", "100")
	b.wait(time.Minute)
	moved := b.now
	for _, after := range []time.Duration{5 * time.Second, 5 * time.Second, 5 * time.Minute} {
		b.pass(after, "2", moved)
	}
	b.expectHoldings("a 0.5 at 100", "b 1.5 at 100")
}

func TestSharesThatOverflowARecordSurviveItsWriter(t *testing.T) {
	b := sharingBench(t)
	const holders = 3000
	for i := range holders {
		b.first(func() {
			b.move(&model.PositionMove{Cause: pb.PositionMove_NETTING, Symbol: swap, To: fmt.Sprintf("%040d", i), Qty: dec.Of("1"), Price: dec.Of("100")})
		})
		b.do()
	}
	b.report(b.forced(pb.Origin_MANUAL, fmt.Sprint(holders), "100", "0"))
	report := b.forced(pb.Origin_LIQUIDATION, fmt.Sprint(-holders), "80", "0")
	half := &pb.Trade{TradeId: "second", Qty: fmt.Sprint(holders / 2), Price: "80", VenueTime: report.GetVenueTime()}
	report.Trades[0].Qty, report.Trades = half.GetQty(), append(report.Trades, half)
	b.Step(b.next(&pb.Envelope{Body: &pb.Envelope_Reports{Reports: &pb.Reports{Reports: []*pb.Report{report}}}}))
	if b.turn(); !b.Busy() {
		t.Fatal("the shares fit one record")
	}
	b.restart()
	if open := slices.Collect(b.book.OpenStakes()); len(open) > 0 {
		t.Errorf("%d positions remain, such as %+v", len(open), open[0])
	}
}
