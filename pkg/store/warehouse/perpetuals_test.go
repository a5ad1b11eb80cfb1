package warehouse_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/warehouse"
)

// recorder returns what applies a record to the book, and adds its rows to the batch.
func recorder(t *testing.T, b *book.Book, batch *warehouse.Batch) func(at int, events ...*pb.Event) {
	return func(at int, events ...*pb.Event) {
		for _, e := range events {
			e.RecordedAt = second(at)
		}
		typed, err := codec.Record.From(&pb.Record{Events: events})
		if err != nil {
			t.Fatal(err)
		}
		changes, err := b.ApplyRecord(typed, &pb.Position{Incarnation: "first", Seq: b.Position.GetSeq() + 1})
		if err != nil {
			t.Fatal(err)
		}
		batch.AddPostings(b.Position.GetSeq(), changes.Postings)
		for update := range b.Updates(changes, 0) {
			batch.Add(update)
		}
	}
}

func TestPerpetualsAddUpAsInTheBook(t *testing.T) {
	t.Parallel()
	const symbol = "BTC-USDT-PERP"
	s, b := newSite(t), book.New("sim", &pb.Position{}, nil)
	batch := s.NewBatch("sim")
	record := recorder(t, b, batch)
	trade := func(at int, qty, price string) *pb.Trade {
		return &pb.Trade{TradeId: fmt.Sprint(at), Qty: qty, Price: price, Fee: "0.1", FeeAsset: "USDT", VenueTime: second(at)}
	}
	fill := func(at int, strategy string, side pb.Side, trade *pb.Trade) {
		terms := &pb.Intent{Strategy: strategy, Symbol: symbol, Side: side, Qty: "9", ReduceOnly: side == pb.Side_SELL}
		first, fact := &pb.Event{Kind: &pb.Event_Accepted{Accepted: &pb.Accepted{Intent: terms}}}, traded(trade)
		if strategy == "" {
			first.Kind, fact.GetTraded().Origin = &pb.Event_ExternalSeen{ExternalSeen: terms}, pb.Origin_LIQUIDATION
		}
		first.OrderId, first.Version, fact.OrderId, fact.Version, fact.Status = trade.GetTradeId(), 1, trade.GetTradeId(), 2, pb.Status_PARTIALLY_FILLED
		record(at, first, fact)
	}
	pass := func(at int, qty, usdt string, before ...*pb.Event) {
		record(at, append(before,
			&pb.Event{Kind: &pb.Event_PositionChecked{PositionChecked: &pb.PositionCheck{Venue: &pb.VenuePosition{Symbol: symbol, Qty: qty}}}},
			&pb.Event{Kind: &pb.Event_Verified{Verified: &pb.Verification{StartedAt: second(at), Balances: []*pb.Balance{{Asset: "USDT", Free: usdt}}}}})...)
	}

	pass(5, "1", "1000", &pb.Event{Kind: &pb.Event_PositionAdjusted{PositionAdjusted: &pb.PositionAdjustment{
		Symbol: symbol, Qty: "1", Price: "80", Opening: true, VenueTime: second(0),
	}}})
	fill(10, "mm", pb.Side_BUY, trade(10, "1", "100"))
	fill(12, "mm", pb.Side_SELL, trade(12, "1.5", "120"))
	fill(13, "mm", pb.Side_BUY, trade(11, "2", "110")) // Late.
	fill(14, "mm", pb.Side_SELL, trade(14, "1", "500"))
	bust := corrected(trade(14, "1", "500"))
	bust.OrderId, bust.Version, bust.Status = "14", 3, pb.Status_WORKING
	record(15, bust)
	fill(16, "", pb.Side_SELL, trade(16, "0.5", "90"))
	// The account bought 4 at an average of 100, and realised 1.5 x 20 less 0.5 x 10.
	pass(30, "2", "1021.35", &pb.Event{Kind: &pb.Event_CashBooked{CashBooked: &pb.CashEntry{
		EntryId: "p", Kind: pb.CashEntry_PENALTY, Symbol: symbol, Asset: "USDT", Amount: "-3", VenueTime: second(16),
	}}}, &pb.Event{Kind: &pb.Event_CashBooked{CashBooked: &pb.CashEntry{
		EntryId: "f", Kind: pb.CashEntry_FUNDING, Symbol: symbol, Asset: "USDT", Amount: "-0.25", VenueTime: second(20),
	}}})
	if err := batch.Commit(t.Context(), b.Position); err != nil {
		t.Fatal(err)
	}

	s.expect("SELECT * FROM perpetuals", "sim|BTC-USDT-PERP|USDT|2|100|2|5|545|25|0.4|-0.25|21.35|-3")
	whole := b.Perpetuals()[0]
	s.expect("SELECT qty, entry_price, realized_pnl, fees, funding, other_cash FROM perpetuals",
		fmt.Sprintf("%s|%s|%s|%s|%s|%s", whole.Qty, whole.EntryPrice, whole.RealizedPnl, whole.Fees, whole.Funding, whole.OtherCash))
	var holdings []string
	for _, h := range b.Holdings() {
		holdings = append(holdings, fmt.Sprintf("%s|%s|%s|%s|%s", h.Strategy, h.Qty, h.Cash, dec.Text(h.EntryPrice), h.RealizedPnl))
	}
	const positions = "SELECT ifNull(strategy, '') AS name, qty, cash, entry_price, realized_pnl FROM positions ORDER BY name"
	s.expect(positions, holdings...)
	s.expect(positions, "|0.5|-35.1|80|5", "mm|1.5|-140.3|106.666666666666666666|20")
	s.expect("SELECT kind, symbol, asset, amount, entry_id, venue_time FROM cash_entries ORDER BY kind",
		"FUNDING|BTC-USDT-PERP|USDT|-0.25|f|2026-03-14T09:00:20Z", "PENALTY|BTC-USDT-PERP|USDT|-3|p|2026-03-14T09:00:16Z")
	s.expect("SELECT origin, count() FROM fills GROUP BY origin ORDER BY origin", "LIQUIDATION|1", `\N|3`)
	s.expect("SELECT countIf(reduce_only), countIf(origin = 'LIQUIDATION') FROM orders", "3|1")

	until := pb.Time(second(60))
	s.expectAnswer("positions_at", time.Time{}, until, "",
		"sim|BTC-USDT-PERP||0.5|2|1|2|2026-03-14T09:00:30Z|0|true", "sim|BTC-USDT-PERP|mm|1.5|2|1|2|2026-03-14T09:00:30Z|0|true",
		"sim|USDT||1.65|21.35|1000|1021.35|2026-03-14T09:00:30Z|0|true", "sim|USDT|mm|19.7|21.35|1000|1021.35|2026-03-14T09:00:30Z|0|true")
	// At the last price, 90: cash, funding and what the position is worth.
	s.expectAnswer("daily_pnl", time.Time{}, until, "",
		"2026-03-14|sim||BTC-USDT-PERP|1|45|0.5|90|0.1|-3.35|-3.35|-0.25|5|-5|-3|2026-03-14T09:00:16Z|44000|true|false|10",
		"2026-03-14|sim|mm|BTC-USDT-PERP|3|500|1.5|90|0.3|-5.3|-5.3|0|20|-25|0|2026-03-14T09:00:16Z|44000|true|false|0")
}
