package desk

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// longOfOne is a bench on which strategy s has bought 1 X-USD at 100.
func longOfOne(t *testing.T, currency string) *bench {
	b := newBench(t, func(s *account.Settings) { s.ReportingCurrency = currency })
	b.deliver(b.intent("long"))
	b.do(ReadAnswer(venue.Answer{Request: b.sent[0], Outcome: venue.Done, Report: &pb.Report{
		Symbol: "X-USD", VenueOrderId: "1", ClientOrderId: b.sent[0].ClientOrderID, Status: pb.Status_FILLED, CumQty: "1",
		Trades: []*pb.Trade{{TradeId: "1", Qty: "1", Price: "100"}},
	}}))
	return b
}

// tickAt sends a mark and then a heartbeat with its quote, as ingest does, and returns the events that they left.
func (b *bench) tickAt(price string) []*model.Event {
	marks := &pb.Marks{BySymbol: map[string]*pb.Mark{"X-USD": {Price: price, At: pb.At(b.now)}}}
	beat := &pb.StreamHealth{Quotes: map[string]*pb.Quote{"X-USD": {Bid: price, Ask: price, At: pb.At(b.now)}}}
	b.do(b.next(&pb.Envelope{Body: &pb.Envelope_Marks{Marks: marks}}), b.next(&pb.Envelope{Body: &pb.Envelope_StreamHealth{StreamHealth: beat}}))
	return b.recorded
}

// restartFromSnapshot leaves the bench a new writer, which knows only what the ledger held.
func (b *bench) restartFromSnapshot() {
	snapshot, err := codec.Snapshot.Decode(codec.Snapshot.Append(nil, b.book.AccountSnapshot()))
	if err != nil {
		b.t.Fatal(err)
	}
	instruments := b.instruments
	b.Desk = New(b.settings, b.capabilities, book.Restore(snapshot, b.store), b.store)
	b.do(Conditions{Instruments: instruments}, Claim{Writer: "next"})
}

// expectProfit takes today's net, the total's, and the mark's age.
func (b *bench) expectProfit(want string) {
	b.t.Helper()
	line := b.ask().Value(&pb.AccountQuery{}).Profit().GetFirm()
	got := fmt.Sprintf("today %s, total %s", line.GetToday().GetNetPnl(), line.GetTotal().GetNetPnl())
	if line.GetMarkStale() {
		got += fmt.Sprint(", stale for ", b.now.Sub(pb.Time(line.GetMarkedAt())))
	}
	if got != want {
		b.t.Errorf("at %s: got %q, want %q", b.now.UTC().Format(time.DateTime), got, want)
	}
}

func (b *bench) waitUntilMidnight(offset time.Duration) {
	b.now = model.Midnight(b.now).AddDate(0, 0, 1).Add(offset)
}

func TestTicksDoNotGrowTheLedger(t *testing.T) {
	b := longOfOne(t, "USD")
	b.deliver(b.intent("resting"))
	b.wait(sampleAfterTrade)
	events := 0
	for i := range 3 * 3600 {
		b.wait(time.Second)
		events += len(b.tickAt(fmt.Sprint(100 + i%7)))
	}
	if events != 4 {
		t.Errorf("three hours of ticks, in four hours of the clock, left %d events", events)
	}
	b.expectProfit("today 5, total 5")
}

func TestAMarkThatIsNotLiveSaysSinceWhen(t *testing.T) {
	b := longOfOne(t, "USD")
	b.expectProfit("today , total ")
	b.tickAt("110")
	b.wait(time.Minute)
	b.tickAt("120")
	b.expectProfit("today 20, total 20")
	b.wait(time.Minute)
	b.expectProfit("today 20, total 20, stale for 1m0s")
	b.restartFromSnapshot()
	b.expectProfit("today 10, total 10, stale for 2m0s")
	if row := b.ask().Positions(&pb.AccountQuery{}).GetPositions()[0]; row.GetMarkPrice() != "110" || !row.GetMarkStale() || row.GetUnrealizedPnl() != "10" {
		t.Errorf("the position is %v", row)
	}
	b.tickAt("90")
	b.expectProfit("today -10, total -10")
}

func TestOnlyAPriceThatIsNewerCounts(t *testing.T) {
	b := longOfOne(t, "USD")
	b.tickAt("110")
	for _, mark := range []*pb.Mark{{Price: "1", At: pb.At(b.now.Add(-time.Second))}, {Price: "0", At: pb.At(b.now)}, {Price: "x", At: pb.At(b.now)}, {Price: "1"}, nil} {
		b.deliver(&pb.Envelope{Body: &pb.Envelope_Marks{Marks: &pb.Marks{BySymbol: map[string]*pb.Mark{"X-USD": mark}}}})
		b.expectProfit("today 10, total 10")
	}
	b.wait(-time.Minute) // The clock is set back.
	b.tickAt("120")
	b.expectProfit("today 20, total 20")
}

func TestADayOpensAtTheLastMarkOfTheDayBefore(t *testing.T) {
	b := longOfOne(t, "USD")
	b.waitUntilMidnight(-10 * time.Second)
	b.tickAt("105")
	b.wait(9 * time.Second)
	b.tickAt("130")
	b.wait(2 * time.Second)
	b.expectProfit("today 0, total 30")
	b.tickAt("127")
	b.expectProfit("today -3, total 27")

	b.restartFromSnapshot()
	b.wait(time.Second)
	b.tickAt("120")
	b.expectProfit("today -10, total 20")

	b.wait(-time.Minute) // A clock that is set back does not bring yesterday back.
	b.tickAt("120")
	b.expectProfit("today -10, total 20")
}

func TestADayThatBeganWithoutAWriterOpensAtTheLastRecordedMark(t *testing.T) {
	b := longOfOne(t, "USD")
	b.tickAt("105")
	b.waitUntilMidnight(time.Hour)
	b.restartFromSnapshot()
	b.tickAt("95")
	b.expectProfit("today -10, total -5")
}

func TestWhatAPositionHadGainedBeforeItsHandoverIsNotTodays(t *testing.T) {
	f := newFloor(t, func(s *account.Settings) { s.ReportingCurrency = "USD" })
	transfer := func(from, to, symbol, qty, price string) {
		request := &pb.TransferRequest{Key: fmt.Sprint(f.stamped), From: from, To: to, Symbol: symbol, Qty: qty, Price: price, Reason: "r"}
		f.send(f.stamp(&pb.Envelope{Body: &pb.Envelope_Transfer{Transfer: request}}))
	}
	expect := func(strategy, want string) {
		t.Helper()
		line := f.ask().Value(&pb.AccountQuery{Strategy: strategy}).Profit().GetFirm()
		today := line.GetToday()
		if got := fmt.Sprintf("%s + %s today, %s in total", today.GetRealizedPnl(), today.GetUnrealizedPnl(), line.GetTotal().GetNetPnl()); got != want {
			t.Errorf("strategy %q has %s, want %s", strategy, got, want)
		}
	}
	f.position = dec.Of("10") // It was opened at 150, before the ledger.
	delete(f.book.Account.PositionChecks, swap)
	f.run(2 * time.Second)
	expect("", "0 + 0 today, -500 in total")
	transfer("", "a", swap, "10", "150")
	transfer("", "b", coin, "20", "60")
	f.moveTo("98")
	f.crash()
	f.moveTo("97")
	expect("a", "0 + -30 today, -530 in total")
	expect("b", "0 + -60 today, 740 in total")
	expect("", "0 + -90 today, 210 in total")
}

// The reference knows no average cost: profit is cash plus the position's worth, in whole numbers.
func TestProfitIsTheChangeInWorthOverSeededDays(t *testing.T) {
	for seed := range uint64(20) {
		b, random := newBench(t, func(s *account.Settings) { s.ReportingCurrency = "USD" }), rand.New(rand.NewPCG(seed, 0))
		cash, held, mark, opening := 0, 0, 100, 0
		b.tickAt("100")
		for i := range 60 {
			day := model.Midnight(b.now)
			b.wait(time.Duration(1+random.IntN(4*3600)) * time.Second)
			if model.Midnight(b.now).After(day) {
				opening = cash + held*mark
			}
			qty, price, fee, side := 1+random.IntN(9), 90+random.IntN(20), random.IntN(3), []pb.Side{pb.Side_BUY, pb.Side_SELL}[random.IntN(2)]
			b.deliver(b.intent(fmt.Sprint(i), func(in *pb.Intent) {
				in.Strategy, in.Side, in.Qty, in.Price = fmt.Sprint("s", random.IntN(3)), side, fmt.Sprint(qty), fmt.Sprint(price)
			}))
			sent := b.sent[len(b.sent)-1]
			b.do(ReadAnswer(venue.Answer{Request: sent, Outcome: venue.Done, Report: &pb.Report{
				Symbol: "X-USD", VenueOrderId: fmt.Sprint(i), ClientOrderId: sent.ClientOrderID, Status: pb.Status_FILLED, CumQty: fmt.Sprint(qty),
				Trades: []*pb.Trade{{TradeId: fmt.Sprint(i), Qty: fmt.Sprint(qty), Price: fmt.Sprint(price), Fee: fmt.Sprint(fee), FeeAsset: "USD"}},
			}}))
			if side == pb.Side_SELL {
				qty = -qty
			}
			if cash, held, mark = cash-qty*price-fee, held+qty, 90+random.IntN(20); random.IntN(10) == 0 {
				b.restartFromSnapshot()
			}
			b.tickAt(fmt.Sprint(mark))
			b.expectProfit(fmt.Sprintf("today %d, total %d", cash+held*mark-opening, cash+held*mark))
		}
	}
}

func TestIngestIsToldWhatToMarkUntilItDoes(t *testing.T) {
	b := longOfOne(t, "EUR")
	b.instruments["USDT-USD"], b.instruments["EUR-USDT"] = venue.Instrument{Trading: true}, venue.Instrument{Trading: true}
	ask := func(digest uint64) *pb.Marking {
		beat := b.stamp(&pb.Envelope{Body: &pb.Envelope_StreamHealth{StreamHealth: &pb.StreamHealth{Marking: digest}}})
		b.deliver(beat)
		answer, _ := b.answers[beat.GetReplyTo()].(*pb.Marking)
		return answer
	}
	first := ask(0)
	if got := strings.Join(first.GetSymbols(), " "); got != "EUR-USDT USDT-USD X-USD" {
		t.Errorf("ingest is to mark %q", got)
	}
	if again := ask(first.GetDigest()); again != nil {
		t.Errorf("the same list was sent again: %v", again)
	}
	b.instruments["EUR-USD"] = venue.Instrument{Trading: true}
	if got := ask(first.GetDigest()).GetSymbols(); !slices.Equal(got, []string{"EUR-USD", "X-USD"}) {
		t.Errorf("with a direct pair, ingest is to mark %q", got)
	}
}

func TestAWatcherSeesEachChangeSoonAndNotTooOften(t *testing.T) {
	b := longOfOne(t, "USD")
	var seen []string
	b.watch.run = func() { seen = append(seen, b.sheet().Today("USD").Account.Net.Whole().String()) }
	b.tickAt("110")
	b.tickAt("111")
	if !b.Timed() {
		t.Error("a change waits, and no tick is asked for")
	}
	for _, pause := range []time.Duration{watchGap, watchGap, watchEvery} {
		b.wait(pause)
		b.do(Tick{})
	}
	if !slices.Equal(seen, []string{"10", "11", "11"}) {
		t.Errorf("it saw %q", seen)
	}
}

func TestTheFirstTradeAfterARestIsSampledAtOnce(t *testing.T) {
	b := newBench(t)
	b.deliver(b.intent("k"))
	b.tickAt("101")
	b.report(&pb.Report{
		Symbol: "X-USD", VenueOrderId: "1", ClientOrderId: b.sent[0].ClientOrderID, Status: pb.Status_FILLED, CumQty: "1",
		Trades: []*pb.Trade{{TradeId: "1", Qty: "1", Price: "100"}},
	})
	if !slices.ContainsFunc(b.recorded, model.Is[*model.Quotes]) {
		t.Error("the first markout may have no sample")
	}
}
