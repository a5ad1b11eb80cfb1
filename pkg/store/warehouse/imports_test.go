package warehouse_test

import (
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/app/ops/export"
	"github.com/truefill/truefill/pkg/core/valuation"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/warehouse"
)

func (d *diary) imported(symbol string, side pb.Side, realized string, trade *pb.Trade) {
	trade.VenueTime = pb.At(d.now.AddDate(0, 0, -2))
	d.add(&pb.Event{Kind: &pb.Event_TradeImported{TradeImported: &pb.ImportedTrade{
		Symbol: symbol, Strategy: "old", Side: side, VenueOrderId: "v", Trade: trade, RealizedPnl: realized,
	}}})
}

func TestImportedHistoryCountsInEveryViewAndInTheExport(t *testing.T) {
	t.Parallel()
	const perpetual = "BTC-USDT-PERP"
	d := newDiary(t)
	read := func(usdt string) {
		d.now = d.now.Add(time.Minute)
		d.add(&pb.Event{Kind: &pb.Event_Verified{Verified: &pb.Verification{
			StartedAt: pb.At(d.now), Balances: []*pb.Balance{{Asset: "USDT", Free: usdt}, {Asset: "BNB", Free: "1"}},
		}}})
		d.now = d.now.Add(time.Minute)
	}
	read("1000")
	d.trade("mm", perpetual, "2", "100", "0.5 USDT")
	d.imported(perpetual, pb.Side_BUY, "0", &pb.Trade{TradeId: "1", Qty: "1", Price: "50", Fee: "0.1", FeeAsset: "USDT"})
	d.imported(perpetual, pb.Side_SELL, "10", &pb.Trade{TradeId: "2", Qty: "1", Price: "60", Fee: "0.2", FeeAsset: "USDT"})
	d.add(&pb.Event{Kind: &pb.Event_CashImported{CashImported: &pb.ImportedCash{Strategy: "old", Entry: &pb.CashEntry{
		EntryId: "f", Kind: pb.CashEntry_FUNDING, Symbol: perpetual, Asset: "USDT", Amount: "-1", VenueTime: pb.At(d.now.AddDate(0, 0, -2)),
	}}}})
	d.imported("ETH-USDT", pb.Side_BUY, "0", &pb.Trade{TradeId: "3", Qty: "1", Price: "20", Fee: "0.01", FeeAsset: "ETH"})
	d.imported("ETH-USDT", pb.Side_SELL, "4.95", &pb.Trade{
		TradeId: "4", Qty: "0.99", Price: "25", Fee: "0.05", FeeAsset: "USDT", OtherFees: []*pb.AssetAmount{{Asset: "BNB", Amount: "0.25"}},
	})
	read("999.5")
	end := d.now
	read("999.5")
	d.project(0)

	var positions []string
	b := d.book()
	for _, h := range b.Holdings() {
		positions = append(positions, cells(h.Strategy, h.Symbol, h.Qty, h.Cash, h.RealizedPnl, h.Funding, h.FeesPaid, h.UnvaluedFees["BNB"]))
	}
	d.expect("SELECT strategy, symbol, qty, cash, realized_pnl, funding, fees_paid, unvalued_fees['BNB'] FROM positions ORDER BY ALL", positions...)
	d.expect("SELECT symbol, trades, net_pnl FROM positions WHERE strategy = 'old' ORDER BY ALL", perpetual+"|2|8.7", `ETH-USDT|2|\N`)
	whole := b.Perpetuals()[0]
	d.expect("SELECT qty, entry_price, realized_pnl, fees, funding FROM perpetuals", cells(whole.Qty, whole.EntryPrice, whole.RealizedPnl, whole.Fees, whole.Funding))
	const before = "(since = '2026-03-01', until = '2026-03-13')"
	d.expect("SELECT kind, strategy, count() FROM statement"+before+" GROUP BY ALL ORDER BY ALL", "FUNDING|old|1", "TRADE|old|4")
	d.expect("SELECT fee_asset, fees, trades, volume FROM fees"+before, "BNB|0.25|0|0", "ETH|0.01|1|20", "USDT|0.35|3|134.75")
	d.expect("SELECT symbol, trades, pnl, pnl_before_other_fees FROM daily_pnl"+before, perpetual+"|2|8.7|8.7", `ETH-USDT|2|\N|4.7`)
	d.expect("SELECT strategy, position, matches FROM positions_at(until = '2026-03-15') WHERE asset = 'USDT'", "mm|-0.5|true")

	var out strings.Builder
	all, err := export.Run(t.Context(), d.analystURL, export.Options{Until: end}, &out)
	if err != nil || !export.Reconciles(all) {
		t.Fatalf("got %+v, %v", all, err)
	}
	for _, want := range []string{
		",FEE,ETH,-0.01,old,ETH-USDT,BUY,,,-0.2,USDT,,,v,3,IMPORTED", ",FEE,BNB,-0.25,old,ETH-USDT,SELL,,,,,,,v,4,IMPORTED",
		",REALIZED_PNL,USDT,10,old,", ",FUNDING,USDT,-1,old,", ",OPENING_BALANCE,USDT,986.6,", ",OPENING_BALANCE,BNB,1.25,", ",CLOSING_BALANCE,USDT,999.5,",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the export lacks %q:\n%s", want, out.String())
		}
	}
}

func TestAnImportLeavesItsDayAsTodaysProfitHasIt(t *testing.T) {
	t.Parallel()
	const coin, perpetual = "ETH-USDT", "BTC-USDT-PERP"
	d := newDiary(t)
	began := pb.At(d.now)
	d.add(&pb.Event{Kind: &pb.Event_AccountOpened{AccountOpened: &pb.AccountOpened{Venue: "bybit", VenueTime: began}}})
	d.add(&pb.Event{Kind: &pb.Event_PositionAdjusted{PositionAdjusted: &pb.PositionAdjustment{Symbol: perpetual, Qty: "2", Price: "500", Opening: true, VenueTime: began}}})
	d.mark(false, d.now, perpetual, "600")
	d.trade("old", coin, "-1", "30", "0.5 USDT")
	d.now = d.now.AddDate(0, 0, 1)
	d.mark(true, d.now.Add(-12*time.Hour), coin, "31")
	settle := func(s *pb.ImportSettled, mark string, booking ...*pb.Event) {
		s.Strategy = "old"
		marks := &pb.Marks{BySymbol: map[string]*pb.Mark{s.GetSymbol(): {Price: mark, At: pb.At(d.now)}}}
		d.add(append([]*pb.Event{{Kind: &pb.Event_Marked{Marked: marks}}, {Kind: &pb.Event_ImportSettled{ImportSettled: s}}}, booking...)...)
	}
	d.add(&pb.Event{Kind: &pb.Event_Quoted{Quoted: &pb.Quotes{BySymbol: map[string]*pb.Quote{"BNB-USDT": {Bid: "7", Ask: "9", At: pb.At(d.now)}}}}})
	d.imported(coin, pb.Side_BUY, "0", &pb.Trade{TradeId: "1", Qty: "4", Price: "20", Fee: "0.25", FeeAsset: "BNB"})
	d.add(&pb.Event{Kind: &pb.Event_CashImported{CashImported: &pb.ImportedCash{Strategy: "old", Entry: &pb.CashEntry{
		EntryId: "f", Kind: pb.CashEntry_FUNDING, Symbol: perpetual, Asset: "USDT", Amount: "-3", VenueTime: pb.At(d.now),
	}}}})
	settle(&pb.ImportSettled{Symbol: coin, Qty: "4", Cost: "80"}, "33",
		moved(&pb.PositionMove{Cause: pb.PositionMove_TRANSFER, Symbol: coin, To: "old", Qty: "4", OpeningQty: "4", Price: "20", VenueTime: began}))
	settle(&pb.ImportSettled{Symbol: perpetual, Qty: "2", Cost: "1000"}, "610",
		moved(&pb.PositionMove{Cause: pb.PositionMove_TRANSFER, Symbol: perpetual, To: "old", Qty: "2", Price: "500", VenueTime: pb.At(d.now)}))
	settle(&pb.ImportSettled{Symbol: coin, Cost: "6"}, "33")
	d.project(0)

	b := d.book()
	sheet := valuation.Sheet{Holdings: b.Holdings(), Day: b.Day(d.now), Handovers: b.Account.Handovers}
	sheet.Prices = d.live(d.LiveMarks("sim", "USDT"), d.now, coin, "35", perpetual, "640")
	today, total := []string{"|0|20|20", "old|0|64|64"}, []string{"|0", "old|329.5"}
	for i, line := range sheet.Reply("USDT").GetStrategies() {
		day := line.GetToday()
		if got := cells(line.GetStrategy(), day.GetRealizedPnl(), day.GetUnrealizedPnl(), day.GetNetPnl()); got != today[i] {
			t.Errorf("the book has %s today, want %s", got, today[i])
		}
		if got := cells(line.GetStrategy(), line.GetTotal().GetNetPnl()); got != total[i] {
			t.Errorf("the book has %s in total, want %s", got, total[i])
		}
	}
	days := "FROM daily_pnl(since = '2026-03-01', until = '" + warehouse.TimeValue(d.now.Add(time.Second)) + "')"
	d.expect("SELECT strategy, sum(realized_pnl), sum(unrealized_change), sum(pnl) "+days+" WHERE day = '2026-03-15' GROUP BY ALL ORDER BY ALL", today...)
	d.expect("SELECT strategy, sum(pnl + handed_over) "+days+" GROUP BY ALL ORDER BY ALL", total...)
	d.expect("SELECT qty, entry_price, realized_pnl, fees_paid, cash FROM positions WHERE symbol = 'ETH-USDT'", "3|22|16|2.5|-50.5")
	if cash := b.Holding("old", coin).Cash.String(); cash != "-50.5" {
		t.Errorf("the book has %s of cash", cash)
	}
}
