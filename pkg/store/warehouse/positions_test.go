package warehouse_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/valuation"
	"github.com/truefill/truefill/pkg/pb"
	chain "github.com/truefill/truefill/pkg/store/ledger"
	"github.com/truefill/truefill/pkg/store/warehouse"
)

// diary makes one account's records, which go through a book as the projector's do.
type diary struct {
	site
	now      time.Time
	records  []*book.Record
	versions map[string]uint32
}

func newDiary(t *testing.T) *diary {
	return &diary{site: newSite(t), now: second(0).AsTime(), versions: map[string]uint32{}}
}

func (d *diary) add(events ...*pb.Event) {
	d.t.Helper()
	d.now = d.now.Add(time.Second)
	for _, e := range events {
		if e.RecordedAt = pb.At(d.now); e.OrderId != "" {
			d.versions[e.OrderId]++
			e.Version, e.Status = d.versions[e.OrderId], pb.Status_PARTIALLY_FILLED
		}
	}
	record, err := codec.Record.From(&pb.Record{Events: events})
	if err != nil {
		d.t.Fatal(err)
	}
	d.records = append(d.records, record)
}

// trade takes a quantity that is negative for a sale, and a fee such as "0.1 BNB". The trade's id is also its order's.
func (d *diary) trade(strategy, symbol, qty, price, fee string) *pb.Trade {
	id, side := fmt.Sprint(len(d.records)), pb.Side_BUY
	if qty[0] == '-' {
		qty, side = qty[1:], pb.Side_SELL
	}
	trade := &pb.Trade{TradeId: id, Qty: qty, Price: price, VenueTime: pb.At(d.now.Add(time.Second))}
	trade.Fee, trade.FeeAsset, _ = strings.Cut(fee, " ")
	terms := &pb.Intent{Strategy: strategy, Symbol: symbol, Side: side, Qty: "9999"}
	first := &pb.Event{Kind: &pb.Event_Accepted{Accepted: &pb.Accepted{Intent: terms}}}
	if strategy == "" {
		first.Kind = &pb.Event_ExternalSeen{ExternalSeen: terms}
	}
	d.add(of(id, first), of(id, traded(trade)))
	return trade
}

func of(orderID string, e *pb.Event) *pb.Event {
	e.OrderId = orderID
	return e
}

func moved(move *pb.PositionMove) *pb.Event {
	return &pb.Event{Kind: &pb.Event_PositionMoved{PositionMoved: move}}
}

// fund pays funding, of which a strategy bears a share.
func (d *diary) fund(symbol, amount, strategy, share string) {
	id, at := fmt.Sprint("f", len(d.records)), pb.At(d.now.Add(time.Second))
	d.add(&pb.Event{Kind: &pb.Event_CashBooked{CashBooked: &pb.CashEntry{EntryId: id, Kind: pb.CashEntry_FUNDING, Symbol: symbol, Asset: "USDT", Amount: amount, VenueTime: at}}},
		moved(&pb.PositionMove{Cause: pb.PositionMove_FUNDING, Symbol: symbol, To: strategy, Cash: share, EntryId: id, VenueTime: at}))
}

func (d *diary) mark(closing bool, at time.Time, symbol, price string) {
	d.add(&pb.Event{Kind: &pb.Event_Marked{Marked: &pb.Marks{Closing: closing, BySymbol: map[string]*pb.Mark{symbol: {Price: price, At: pb.At(at)}}}}})
}

func (d *diary) replay(_ context.Context, handle chain.Handler) error {
	for i, record := range d.records {
		if err := handle(record, &pb.Position{Incarnation: "first", Seq: uint64(i + 1)}); err != nil {
			return err
		}
	}
	return nil
}

func (d *diary) project(after uint64) {
	d.t.Helper()
	if err := d.Project(d.t.Context(), "sim", d.replay, after); err != nil {
		d.t.Fatal(err)
	}
}

func (d *diary) book() *book.Book {
	b := book.New("sim", &pb.Position{}, nil)
	err := d.replay(d.t.Context(), func(record *book.Record, at *pb.Position) error {
		_, err := b.ApplyRecord(record, at)
		return err
	})
	if err != nil {
		d.t.Fatal(err)
	}
	return b
}

// live stores marks, given as symbols and prices in turn.
func (d *diary) live(to *warehouse.LiveMarks, at time.Time, marks ...string) valuation.Prices {
	d.t.Helper()
	prices := valuation.Prices{Marks: map[string]model.Mark{}, Now: time.Now()}
	for i := 0; i < len(marks); i += 2 {
		prices.Marks[marks[i]] = model.Mark{Price: dec.Of(marks[i+1]), At: at}
	}
	if err := to.Take(prices, []string{"USDT", "BTC", "TRY"})(d.t.Context()); err != nil {
		d.t.Fatal(err)
	}
	return prices
}

func cells(values ...any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		if texts[i] = fmt.Sprint(value); texts[i] == "" && i > 0 {
			texts[i] = `\N`
		}
	}
	return strings.Join(texts, "|")
}

func (d *diary) tradeAtRandom(random *rand.Rand) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	amount := func(whole int) string { return fmt.Sprintf("%d.%03d", random.IntN(whole), 1+random.IntN(999)) }
	var standing []*pb.Trade
	for range 300 {
		strategy, symbol := pick("", "carry", "mm"), pick("BTC-USDT", "BTC-USDT-PERP", "ETH-BTC", "BTC-TRY")
		base, quote := model.Assets(symbol)
		switch n := random.IntN(20); {
		case n == 0 && len(standing) > 0:
			i := random.IntN(len(standing))
			d.add(of(standing[i].GetTradeId(), corrected(standing[i])))
			standing = append(standing[:i], standing[i+1:]...)
		case n == 1:
			d.fund("BTC-USDT-PERP", pick("", "-")+amount(9), pick("carry", "mm"), amount(5))
		case n == 2:
			d.add(moved(&pb.PositionMove{Cause: pb.PositionMove_TRANSFER, Symbol: symbol, From: strategy, To: "heir", Qty: pick("", "-") + amount(2), Price: amount(200)}))
		case n == 3:
			d.add(moved(&pb.PositionMove{Cause: pb.PositionMove_TRANSFER, Symbol: "BTC-USDT", To: "mm", Qty: "3", OpeningQty: "2", Price: amount(200)}))
		case n == 4:
			d.add(moved(&pb.PositionMove{Cause: pb.PositionMove_LIQUIDATION, Symbol: "BTC-USDT-PERP", To: "carry", Qty: "-" + amount(2), Price: amount(200), Fee: amount(1)}))
		case n == 5:
			d.add(quoted("BNB-USDT", "600", fmt.Sprint(601+random.IntN(50))))
			d.now = d.now.Add(time.Duration(random.IntN(9)) * time.Hour)
		default:
			assets := map[string][]string{"BTC-USDT": {base, quote, "BNB"}, "BTC-USDT-PERP": {quote}}[symbol]
			if assets == nil {
				assets = []string{base, quote}
			}
			standing = append(standing, d.trade(strategy, symbol, pick("", "-")+amount(5), amount(200), "0.000"+fmt.Sprint(1+random.IntN(99), " ", pick(assets...))))
		}
	}
	d.add(quoted("BNB-USDT", "600", "601"))
}

func TestPositionsProfitAndExposureAreTheBooks(t *testing.T) {
	t.Parallel()
	d := newDiary(t)
	d.tradeAtRandom(rand.New(rand.NewPCG(1, 8)))
	d.project(0)
	d.project(100) // Redelivered.
	marks := []string{"BTC-USDT", "101.5", "BTC-USDT-PERP", "102.25", "ETH-BTC", "0.05", "BTC-TRY", "130", "USDT-TRY", "40"}
	at, live := d.now.Add(time.Hour), d.LiveMarks("sim", "USDT")

	// At first one symbol has no mark, and one quote asset no rate.
	for _, known := range [][]string{marks[2:8], marks} {
		sheet := valuation.Sheet{Account: "sim", Holdings: d.book().Holdings(), Day: &model.Day{}, Prices: d.live(live, at, known...)}
		sheet.MarkHoldings(sheet.Holdings)
		var positions, profits, exposures []string
		for _, h := range sheet.Holdings {
			positions = append(positions, cells(h.Strategy, h.Symbol, h.Qty, h.Cash, dec.Text(h.EntryPrice), h.RealizedPnl, h.UnrealizedPnl,
				h.Funding, h.Adjustments, h.FeesPaid, h.NetPnl, h.MarkPrice, h.MarkStale, h.Disputed))
		}
		d.expect(`SELECT strategy, symbol, qty, cash, entry_price, realized_pnl, unrealized_pnl, funding, adjustments, fees_paid, net_pnl,
			mark_price, mark_stale, disputed FROM positions ORDER BY strategy, symbol`, positions...)
		reply := sheet.Reply("USDT")
		for _, line := range reply.GetAccountStrategies() {
			p := line.GetTotal()
			profits = append(profits, cells(line.GetStrategy(), "USDT", p.GetRealizedPnl(), p.GetUnrealizedPnl(), p.GetFunding(), p.GetAdjustments(),
				p.GetFeesPaid(), p.GetNetPnl(), p.GetPartialNetPnl(), line.GetMarkStale()))
		}
		d.expect(`SELECT strategy, currency, realized_pnl, unrealized_pnl, funding, adjustments, fees_paid, net_pnl, partial_net_pnl, mark_stale
			FROM profit ORDER BY strategy`, profits...)
		for _, e := range reply.GetExposures() {
			exposures = append(exposures, cells(e.GetAsset(), e.GetSpotQty(), e.GetPerpetualQty(), e.GetQuoteQty(), e.GetNetQty(), e.GetValue(), e.GetMarkStale()))
		}
		d.expect("SELECT asset, spot_qty, perpetual_qty, quote_qty, net_qty, value, mark_stale FROM exposures ORDER BY asset", exposures...)
	}

	until := "'" + warehouse.TimeValue(at.Add(time.Second)) + "'"
	d.expect("SELECT strategy, symbol, sum(pnl) FROM daily_pnl(since = '2020-01-01', until = "+until+") WHERE symbol != 'BTC-USDT' AND strategy != 'heir' GROUP BY ALL ORDER BY ALL",
		d.rows("SELECT strategy, symbol, net_pnl FROM positions WHERE symbol != 'BTC-USDT' AND strategy != 'heir' ORDER BY ALL")...)
	d.expect("SELECT strategy, position FROM positions_at(until = "+until+") WHERE asset IN ('ETH', 'BTC-USDT-PERP') ORDER BY asset DESC, strategy",
		d.rows("SELECT strategy, qty FROM positions WHERE symbol IN ('ETH-BTC', 'BTC-USDT-PERP') ORDER BY symbol DESC, strategy")...)
	d.expect("SELECT strategy, sum(amount) FROM statement(since = '2020-01-01', until = "+until+") WHERE kind = 'FUNDING' GROUP BY ALL ORDER BY ALL",
		d.rows("SELECT strategy, funding FROM positions WHERE funding != 0 ORDER BY ALL")...)
}

func (s site) rows(sql string) []string {
	s.t.Helper()
	return strings.Split(strings.ReplaceAll(strings.TrimSuffix(s.query(sql, warehouse.TSV), "\n"), "\t", "|"), "\n")
}

func TestDailyProfitSaysHowOldItsMarksAre(t *testing.T) {
	t.Parallel()
	d := newDiary(t)
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	d.add(&pb.Event{Kind: &pb.Event_PositionAdjusted{PositionAdjusted: &pb.PositionAdjustment{Symbol: "ETH-USDT-PERP", Qty: "-2", Price: "3000", Opening: true, VenueTime: second(0)}}})
	d.trade("mm", "SOL-USDT", "100", "150", "0.1 SOL")
	d.now = day(15)
	d.mark(true, day(15).Add(-2*time.Second), "SOL-USDT", "100")
	d.now = day(16).Add(time.Hour)
	d.fund("ETH-USDT-PERP", "7", "carry", "3")
	d.project(0)
	live := d.LiveMarks("sim", "USDT")
	d.live(live, d.now, "SOL-USDT", "110", "ETH-USDT-PERP", "3100")
	d.live(live, d.now.Add(5*time.Second), "SOL-USDT", "999", "ETH-USDT-PERP", "999") // After the period.

	question := " FROM daily_pnl(since = '2026-03-01', until = '" + warehouse.TimeValue(d.now.Add(time.Second)) + "')"
	d.expect("SELECT toDayOfMonth(day), strategy, symbol, mark, fees, funding, pnl, mark_age_ms, mark_stale, opening_mark_stale"+question,
		`14||ETH-USDT-PERP|\N|0|0|\N|\N|true|false`, "14|mm|SOL-USDT|100|15|0|-5010|2000|false|false",
		`15||ETH-USDT-PERP|\N|0|0|\N|\N|true|true`, "15|mm|SOL-USDT|100|0|0|0|86402000|true|false",
		"16||ETH-USDT-PERP|3100|0|4|-196|1000|false|true", "16|carry|ETH-USDT-PERP|3100|0|3|3|1000|false|false", "16|mm|SOL-USDT|110|0|0|999|1000|false|true")
	if got := d.query("SELECT DISTINCT strategy"+question+" ORDER BY strategy", warehouse.CSV); got != "strategy\n(unassigned)\ncarry\nmm\n" {
		t.Errorf("as CSV the strategies are %q", got)
	}
}

func TestADayLeavesOutWhatWasHandedOverAsTodaysProfitDoes(t *testing.T) {
	t.Parallel()
	d := newDiary(t)
	transfer := func(from, to, qty, opening, price string) {
		d.add(moved(&pb.PositionMove{Cause: pb.PositionMove_TRANSFER, Key: fmt.Sprint(len(d.records)), Symbol: "SOL-USDT", From: from, To: to, Qty: qty, OpeningQty: opening, Price: price}))
	}
	d.add(&pb.Event{Kind: &pb.Event_PositionAdjusted{PositionAdjusted: &pb.PositionAdjustment{Symbol: "ETH-USDT-PERP", Qty: "-2", Price: "3000", Opening: true, VenueTime: second(0)}}})
	d.mark(false, d.now, "ETH-USDT-PERP", "3100")
	transfer("", "a", "10", "10", "60")
	transfer("b", "", "-4", "4", "70")
	d.mark(false, d.now, "SOL-USDT", "100")
	transfer("a", "c", "3", "", "90") // No mark follows this one.
	d.project(0)
	b := d.book()
	sheet := valuation.Sheet{Holdings: b.Holdings(), Day: b.Day(d.now), Handovers: b.Account.Handovers}
	sheet.Prices = d.live(d.LiveMarks("sim", "USDT"), d.now, "SOL-USDT", "110", "ETH-USDT-PERP", "3150")
	want := []string{"|-100", "a|100", "b|40", "c|0"}
	for i, line := range sheet.Reply("USDT").GetStrategies() {
		if got := cells(line.GetStrategy(), line.GetToday().GetNetPnl()); got != want[i] {
			t.Errorf("the book has %s, want %s", got, want[i])
		}
	}
	until := warehouse.TimeValue(d.now.Add(time.Second))
	d.expect("SELECT strategy, sum(pnl) FROM daily_pnl(since = '2026-03-14', until = '"+until+"') GROUP BY ALL ORDER BY ALL", want...)
}

func TestVerifyComparesPostingsAndMarksButNoLiveMark(t *testing.T) {
	t.Parallel()
	d := newDiary(t)
	d.trade("mm", "BTC-USDT", "2", "100", "0.1 USDT")
	d.trade("mm", "BTC-USDT", "-1", "130", "0.1 USDT")
	d.mark(false, d.now, "BTC-USDT", "120")
	d.project(0)
	live := d.LiveMarks("sim", "USDT")
	for i := range 40 {
		d.live(live, d.now.Add(time.Duration(i)*time.Second), "BTC-USDT", fmt.Sprint(101+i))
	}
	d.expect("SELECT count() FROM raw_live_marks FINAL WHERE currency = ''", "32")
	d.expect("SELECT realized_pnl, mark_price, net_pnl FROM positions", "30|140|69.8")

	differences := func() string {
		c, err := warehouse.Compare(t.Context(), d.writerURL, "sim", d.replay)
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(c.Differences)
	}
	d.exec("DROP TABLE raw_live_marks SYNC")
	if got := differences(); got != "[]" {
		t.Errorf("without the live marks: %s", got)
	}
	d.expect("SELECT mark_price, mark_stale, net_pnl FROM positions", "120|true|49.8")
	d.exec("ALTER TABLE raw_postings UPDATE pnl = 31 WHERE pnl = 30 SETTINGS mutations_sync = 1")
	d.exec("ALTER TABLE raw_marks UPDATE price = 121 WHERE 1 SETTINGS mutations_sync = 1")
	if got := differences(); !strings.Contains(got, `pnl is "31" in ClickHouse and "30"`) || !strings.Contains(got, `price is "121" in ClickHouse and "120"`) {
		t.Errorf("after two edits: %s", got)
	}
}

func TestAStopIsMeasuredAgainstItsTrigger(t *testing.T) {
	t.Parallel()
	l := new(ledger)
	stop := func(id, avgPrice string, fired bool) {
		o := l.working(id, pb.Side_SELL)
		o.Strategy, o.ParentId, o.Protective, o.ArrivalQuote = id, "p", true, &pb.Quote{Bid: "2999", Ask: "3001"}
		if o.Trigger, o.TriggerPrice = pb.Trigger_STOP_LOSS, wrapperspb.String("2850"); fired {
			o.TriggeredAt = second(1)
		}
		if avgPrice != "" {
			o.Status, o.ExecutedQty, o.AvgPrice = pb.Status_FILLED, "1", wrapperspb.String(avgPrice)
		}
		l.record(o, &pb.Event{})
	}
	stop("at", "2850", true)
	stop("below", "2821.5", true)
	stop("passed", "", true)
	stop("waiting", "", false)
	l.record(nil, quoted("BTC-USDT", "2799", "2801"))
	s := newSite(t)
	s.commit("sim", l.records)
	s.expect("SELECT strategy, arrival_bps FROM slippage(since = '2026-01-01', until = '2027-01-01')", "at|0", "below|100")
	s.expect("SELECT strategy, reference_price, execution_cost, unfilled_cost FROM rebalance(parent = 'p', until = '2027-01-01')",
		"at|2850|0|0", "below|2850|28.5|0", "passed|2850|0|50", "waiting|2850|0|0")
	s.expect("SELECT count(triggered_at), countIf(protective) FROM orders", "3|4")
}

func TestTheVenuesRoundingMatchesAndAFullySharedEntryLeavesNoRow(t *testing.T) {
	t.Parallel()
	const symbol = "BTC-USDT-PERP"
	d := newDiary(t)
	read := func(qty, usdt string) {
		d.now = d.now.Add(time.Minute)
		d.add(&pb.Event{Kind: &pb.Event_PositionChecked{PositionChecked: &pb.PositionCheck{Venue: &pb.VenuePosition{Symbol: symbol, Qty: qty}}}},
			&pb.Event{Kind: &pb.Event_Verified{Verified: &pb.Verification{StartedAt: pb.At(d.now), Balances: []*pb.Balance{{Asset: "USDT", Free: usdt}}}}})
		d.now = d.now.Add(time.Minute)
	}
	read("0", "1000")
	d.trade("mm", symbol, "1", "100", "0 USDT")
	d.trade("mm", symbol, "2", "110", "0 USDT")
	d.trade("mm", symbol, "-1", "110", "0 USDT")
	d.fund(symbol, "1", "mm", "1")
	d.add(moved(&pb.PositionMove{Cause: pb.PositionMove_LIQUIDATION, Symbol: symbol, To: "mm", Qty: "-2", Unpriced: true}))
	read("2", "1004.33333333")
	rounded := "'" + warehouse.TimeValue(d.now) + "'"
	read("2", "1004.3333333")
	d.project(0)
	d.expect("SELECT asset, position, matches FROM positions_at(until = "+rounded+") WHERE strategy = 'mm'", symbol+"|2|true", "USDT|4.333333333333333333|true")
	d.expect("SELECT matches FROM positions_at(until = '2026-03-15') WHERE asset = 'USDT'", "false")
	d.expect("SELECT strategy FROM positions UNION ALL SELECT strategy FROM daily_pnl(since = '2026-03-14', until = '2026-03-15')", "mm", "mm")
}

func TestAPositionWithADisputedFillSaysSoUntilTheDisputeEnds(t *testing.T) {
	t.Parallel()
	d := newDiary(t)
	d.trade("other", "BTC-USDT", "1", "100", "0 USDT")
	own, forced := d.trade("mm", "BTC-USDT", "1", "100", "0 USDT").GetTradeId(), d.trade("", "BTC-USDT-PERP", "-2", "100", "0 USDT").GetTradeId()
	d.add(moved(&pb.PositionMove{Cause: pb.PositionMove_LIQUIDATION, Symbol: "BTC-USDT-PERP", To: "carry", Qty: "-1", Price: "100", OrderId: forced, TradeId: forced}))
	for _, id := range []string{own, forced} {
		d.add(of(id, &pb.Event{Kind: &pb.Event_Disputed{Disputed: &pb.Dispute{}}}))
	}
	d.project(0)
	const disputed = "SELECT strategy, disputed FROM positions ORDER BY strategy"
	d.expect(disputed, "|true", "carry|true", "mm|true", "other|false")
	d.add(of(own, &pb.Event{Kind: &pb.Event_DisputeEnded{DisputeEnded: &pb.Dispute{}}}))
	d.project(uint64(len(d.records) - 1))
	d.expect(disputed, "|true", "carry|true", "mm|false", "other|false")
}

func TestAProductBeyondAnyAmountStopsNoProjection(t *testing.T) {
	t.Parallel()
	d := newDiary(t)
	d.trade("long", "BTC-USDT", "1000000000000000", "1000000000.5", "0 USDT")
	d.trade("short", "BTC-USDT", "-1000000000000000", "1000000000.5", "0 USDT")
	d.project(0)
	d.expect("SELECT cost, entry_price FROM positions ORDER BY strategy", "1000000000500000000000000|1000000000.5", "-1000000000500000000000000|1000000000.5")
}
