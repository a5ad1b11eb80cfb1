package books

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/app/config"
	"github.com/truefill/truefill/app/ops/earlier"
	"github.com/truefill/truefill/app/ops/installation"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/test/harness"
)

var errKilled = errors.New("killed")

// dyingLedger lets an import record one batch of trades.
type dyingLedger struct {
	*truefill.Client
	batches int
}

func (l *dyingLedger) Call(ctx context.Context, verb truefill.Verb, account, strategy string, request truefill.Request, reply truefill.Reply) error {
	if step, _ := request.(*pb.ImportRequest); len(step.GetTrades()) > 0 && !step.GetDryRun() {
		if l.batches++; l.batches > 1 {
			return errKilled
		}
	}
	return l.Client.Call(ctx, verb, account, strategy, request, reply)
}

// tradeBeforeTheLedger returns a time that only the first trade on the perpetual and on BTC-USDT is before.
func tradeBeforeTheLedger(t *testing.T, venue *sim.Client) (midway time.Time) {
	ctx := t.Context()
	byHand := func(symbol, side, qty, price string) sim.Ref {
		defer nextStamp(time.Now().Add(time.Millisecond))
		return sim.Ref{Order: must(venue.Place(ctx, sim.PlaceRequest{Symbol: symbol, Side: side, Qty: qty, Price: price}))(t).ClientOrderID}
	}
	byHand("BTC-USDT", "BUY", "1", "")
	byHand("BTC-USDT-PERP", "BUY", "2", "")
	midway = nextStamp(time.Now())
	nextStamp(midway)
	ok(t, venue.MovePrices(ctx, map[string]string{"BTC-USDT": "62000", "BTC-USDT-PERP": "61000"}))
	byHand("BTC-USDT", "SELL", "0.499", "")
	byHand("BTC-USDT-PERP", "BUY", "2", "")
	nextStamp(time.Now())
	byHand("BTC-USDT-PERP", "SELL", "1", "")
	must(venue.Fund(ctx, sim.FundRequest{Symbol: "BTC-USDT-PERP"}))(t)
	must(venue.FillOften(ctx, sim.FillRequest{Ref: byHand("ETH-USDT", "BUY", "45", "2900"), Qty: "0.1"}, 450))(t)
	must(venue.Fill(ctx, sim.FillRequest{Ref: byHand("SOL-USDT", "BUY", "10", "140"), Qty: "4"}))(t) // It stays open, so the ledger has it.
	ok(t, venue.PayFeesIn(ctx, "BNB"))
	byHand("X001-USDT", "BUY", "80", "")
	ok(t, venue.MovePrices(ctx, map[string]string{"BTC-USDT": "50000"}))
	nextStamp(time.Now())
	return midway
}

// awaitPositions waits for rows of strategy, symbol, quantity, entry price, realised profit, funding, valued fees and the others.
func awaitPositions(t *testing.T, client *truefill.Client, want ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		reply, err := client.Positions(t.Context(), &pb.AccountQuery{})
		var rows []string
		for _, h := range reply.GetPositions() {
			rows = append(rows, fmt.Sprintf("%s/%s %s@%s %s %s %s %v",
				h.GetStrategy(), h.GetSymbol(), h.GetQty(), h.GetEntryPrice(), h.GetRealizedPnl(), h.GetFunding(), h.GetFeesPaid(), h.GetUnvaluedFees()))
		}
		if got := strings.Join(rows, "\n"); err != nil || got != strings.Join(want, "\n") {
			return errors.Join(err, fmt.Errorf("the positions are\n%s\nwant\n%s", got, strings.Join(want, "\n")))
		}
		return nil
	})
}

func TestEarlierTradesCountOnceAndNotAsToday(t *testing.T) {
	t.Parallel()
	venue, account := startVenue(t, "bybit")
	midway := tradeBeforeTheLedger(t, venue).Format(time.RFC3339Nano)
	f := harness.New(t)
	f.Configure("accounts: [{%s, limits: {daily_loss: {USDT: 100}}}]", account)
	up, client := f.Up(), connect(t, f)
	f.Run("positions transfer --key k --symbol ETH-USDT --qty 4.955 --price 3000 --to old --reason inventory").Exits(0)
	const sol, assigned = "/SOL-USDT 3.996@140 0 0 0.56 map[]", "old/ETH-USDT 4.955@3000 0 0 0 map[]"
	awaitPositions(t, client, "/BTC-USDT-PERP 3@60500 0 0 0 map[]", sol, assigned)
	var before *pb.ProfitReply
	harness.Eventually(t, func() error {
		if before = must(client.Profit(t.Context(), &pb.AccountQuery{}))(t); before.GetFirm().GetToday().GetNetPnl() == "" {
			return fmt.Errorf("not everything is marked: %v", before)
		}
		return nil
	})

	f.Run("import --since 1h --dry-run").Exits(0).Says("would import 456 trades and 1 cash entries", "history reaches back to")
	awaitPositions(t, client, "/BTC-USDT-PERP 3@60500 0 0 0 map[]", sol, assigned)

	// The cost of what the perpetual held before follows from the venue's entry price. That of spot is unknown.
	f.Run("import --symbol btc-usdt-perp --strategy carry --json --since", midway).Exits(0).
		Has("accounts.0.symbols.0.new_trades=2 accounts.0.symbols.0.prior_qty=2 accounts.0.symbols.0.prior_cost_known=true")
	f.Run("import --symbol BTC-USDT --since", midway).Exits(0).Says("0.499 was held before this history")
	awaitPositions(t, client, "/BTC-USDT 0@ 0 0 30.938 map[]", sol, "carry/BTC-USDT-PERP 3@60500 500 -18.3 91.5 map[]", assigned)
	f.Run("import --symbol BTC-USDT-PERP --since 1h").Exits(1).Says("was imported for carry")
	f.Run("import --symbol BTC-USDT-PERP --strategy carry --since 1h").Exits(0).Says("imported 1 trades and 0 cash entries")

	in := installation.Installation{Dir: f.Dir, ConfigPath: strings.TrimPrefix(f.Env[0], config.Env+"=")}
	options := earlier.Options{Since: time.Now().Add(-time.Hour), Symbols: []string{"ETH-USDT"}}
	if _, err := earlier.Run(t.Context(), in, &dyingLedger{Client: client}, options); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
	up.Kill()
	f.Up()
	client = connect(t, f)
	const spot = "import --symbol BTC-USDT,ETH-USDT,SOL-USDT,X001-USDT --since 1h"
	f.Run(spot).Exits(0).Says("imported 252 trades", "4.955 had been assigned", "fees in BNB are valued at the price when they are imported")
	f.Run(spot + " --json").Exits(0).Has("accounts.0.symbols.1.new_trades=0 accounts.0.symbols.1.added_qty=0 accounts.0.symbols.2.trades_in_ledger=1")
	all := []string{
		"/BTC-USDT 0.5@60000 998 0 90.938 map[]", "/ETH-USDT 40@2900 495.5 0 130.5 map[]", sol, "/X001-USDT 80@100 0 0 6 map[]",
		"carry/BTC-USDT-PERP 3@60500 500 -18.3 151.5 map[]", assigned,
	}
	awaitPositions(t, client, all...)
	f.Await("positions", "perpetuals.0.qty=3 perpetuals.0.venue_qty=3 perpetuals.0.realized_pnl=500 perpetuals.0.funding=-18.3")
	harness.Eventually(t, func() error {
		after := must(client.Profit(t.Context(), &pb.AccountQuery{}))(t)
		if proto.Equal(after.GetDayStart(), before.GetDayStart()) && !proto.Equal(after.GetFirm().GetToday(), before.GetFirm().GetToday()) {
			return fmt.Errorf("today's profit was %v, and is %v", before.GetFirm().GetToday(), after.GetFirm().GetToday())
		}
		return nil
	})

	// The old loss on BTC is far past the limit.
	f.Run("order place --key new --symbol X001-USDT --side buy --qty 80 --wait").Exits(0)
	awaitPositions(t, client, append(all[:5:5], "default/X001-USDT 80@100 0 0 6 map[]", assigned)...)
	f.AwaitSafe().Has("accounts.0.divergences=0")
	f.AwaitRows("SELECT count(), uniqExact(symbol, venue_order_id, trade_id) FROM imported_trades", "456\t456")
	f.AwaitRows("SELECT symbol, qty, realized_pnl, funding, fees_paid, cash FROM positions WHERE symbol LIKE 'BTC%' ORDER BY symbol",
		"BTC-USDT\t0.5\t998\t0\t90.938\t-29092.938", "BTC-USDT-PERP\t3\t500\t-18.3\t151.5\t-181151.5")
	f.Run("verify").Exits(0)
	exported := f.Run("export --since 1h").Exits(0).Says(",FEE,BNB,-0.01,,X001-USDT,BUY,,,-6,USDT,", "IMPORTED; valued at the price when it was imported")
	if rows := strings.Count(exported.Stdout, "ETH-USDT"); rows < 450 {
		t.Errorf("the export has %d rows on ETH-USDT", rows)
	}
}

func TestEachVenuesHistoryIsImported(t *testing.T) {
	t.Parallel()
	f, accounts := harness.New(t), ""
	for _, c := range []struct{ venue, symbol, sold, at string }{{"binance", "SOL-USDT", "1", "160"}, {"okx", "ETH-USDT-PERP", "2", "3100"}} {
		venue, account := startVenue(t, c.venue)
		accounts += "{" + account + "},"
		must(venue.Place(t.Context(), sim.PlaceRequest{Symbol: c.symbol, Side: "BUY", Qty: "2"}))(t)
		nextStamp(time.Now())
		ok(t, venue.MovePrice(t.Context(), c.symbol, c.at))
		must(venue.Place(t.Context(), sim.PlaceRequest{Symbol: c.symbol, Side: "SELL", Qty: c.sold}))(t)
	}
	f.Configure("clickhouse: off\naccounts: [%s]", accounts)
	f.Up()
	f.Run("import --since 3d --account binance --strategy old").Exits(0).Says("imported 2 trades", "names no limit")
	f.Run("positions --account binance --json").Has("positions.0.strategy=old positions.0.qty=0.998 positions.0.entry_price=150 positions.0.realized_pnl=10")
	f.Run("replay --account binance --strategy old").Exits(0).Says("sell 1 SOL-USDT at 160", "it brings in 0.998")
	// Nothing is held of this one any more, so only the order history shows it.
	f.Run("import --since 2d --account okx").Exits(0).Says("imported 2 trades")
	f.Run("positions --account okx --json").Has("perpetuals.0.qty=0 perpetuals.0.realized_pnl=200")
	f.Run("import --since 200d --account okx --symbol ETH-USDT-PERP").Exits(0).Says("imported 0 trades", "reaches back only to")
	f.Run("import --since tomorrow").Exits(2)
	f.Run("import --since 1d --symbol BTCUSDT").Exits(1).Says("write BASE-QUOTE")
}

func TestATradeJustBeforeAnImportTakesNothingFromTheOlderCoins(t *testing.T) {
	t.Parallel()
	venue, account := startVenue(t, "binance")
	ctx := t.Context()
	ok(t, venue.PayFeesIn(ctx, "BNB"))
	must(venue.Place(ctx, sim.PlaceRequest{Symbol: "SOL-USDT", Side: "BUY", Qty: "100"}))(t)
	must(venue.Move(ctx, sim.MoveRequest{Kind: "withdrawal", Asset: "SOL", Leave: "100"}))(t)
	nextStamp(time.Now())
	f := harness.New(t)
	f.Configure("clickhouse: off\naccounts: [{%s}]", account)
	f.Up()
	f.Run("order place --key a --strategy old --symbol SOL-USDT --side buy --qty 50 --wait").Exits(0)
	f.Await("import --since 1h --symbol SOL-USDT --strategy old", "accounts.0.symbols.0.trades=1") // It may give up before a slow machine's next pass.
	f.Await("positions", "positions.0.qty=150")
}

// The book keeps a position's last 512 to 1,023 trades, so the first sale is no longer among them.
func TestImportedCoinsCountBeforeAllOfTheLedgersTrades(t *testing.T) {
	t.Parallel()
	venue, account := startVenue(t, "binance")
	ctx, began := t.Context(), time.Now()
	ok(t, venue.PayFeesIn(ctx, "BNB"))
	must(venue.Place(ctx, sim.PlaceRequest{Symbol: "SOL-USDT", Side: "BUY", Qty: "100"}))(t)
	nextStamp(time.Now())
	ok(t, venue.MovePrice(ctx, "SOL-USDT", "250"))
	f := harness.New(t)
	f.Configure("accounts: [{%s}]", account)
	f.Up()
	f.Run("order place --key a --strategy old --symbol SOL-USDT --side buy --qty 100 --wait").Exits(0)
	f.Run("order place --key b --strategy old --symbol SOL-USDT --side sell --qty 100 --wait").Exits(0)
	f.Run("order place --key c --strategy old --symbol SOL-USDT --side buy --qty 110 --price 200").Exits(0)
	f.Await("order get c --strategy old", "status=WORKING")
	resting := must(connect(t, f).Get(ctx, &pb.OrderRef{Strategy: "old", Ref: "c"}))(t)
	must(venue.FillOften(ctx, sim.FillRequest{Ref: sim.Ref{Order: resting.GetVenueOrderId()}, Qty: "0.1"}, 1100))(t)
	f.AwaitRows("SELECT qty, countIf(net_pnl IS NULL) FROM positions GROUP BY qty", "110\t0")

	for range 2 {
		f.Run("import --since 1h --symbol SOL-USDT --strategy old").Exits(0)
		f.Await("positions", "positions.0.qty=210 positions.0.entry_price=200 positions.0.realized_pnl=5000 positions.0.unrealized_pnl=10500")
	}
	f.AwaitRows("SELECT qty, entry_price, realized_pnl, cash FROM positions", "210\t200\t5000\t-37000")
	f.Run("replay --strategy old --kind import_settled").Exits(0).Says("that adds 5000 to their cost")
	client := connect(t, f)
	harness.Eventually(t, func() error {
		profit := must(client.Profit(ctx, &pb.AccountQuery{}))(t)
		if pb.Time(profit.GetDayStart()).After(began) { // A fill at midnight may be traded on one day and recorded on the next.
			return nil
		}
		today, day := profit.GetFirm().GetToday(), pb.Time(profit.GetDayStart()).Format(time.DateOnly)
		want := strings.Join([]string{today.GetRealizedPnl(), today.GetNetPnl(), profit.GetFirm().GetTotal().GetNetPnl()}, "\t")
		got := f.Run("sql", "SELECT sumIf(realized_pnl, day = '"+day+"'), sumIf(pnl, day = '"+day+"'), sum(pnl + handed_over) FROM daily_pnl(since = '2020-01-01', until = now64(6))").Stdout
		if strings.TrimSpace(got) != want {
			return fmt.Errorf("daily_pnl has %q, and profit %q", got, want)
		}
		return nil
	})
	f.Run("verify").Exits(0)
}
