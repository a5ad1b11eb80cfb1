package incidents_test

import (
	"fmt"
	"testing"

	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

// manySymbols is more than ingest follows without being asked.
const manySymbols = 40

// awaitMarked waits until the only position in a symbol has a live mark, and this unrealised profit.
func (r *fixture) awaitMarked(symbol, want string) {
	r.t.Helper()
	r.eventually(func() error {
		reply, err := r.client.Positions(r.ctx, &pb.AccountQuery{Symbol: symbol})
		if err != nil || len(reply.GetPositions()) != 1 {
			return fmt.Errorf("the positions are %v: %w", reply, err)
		}
		p := reply.GetPositions()[0]
		got := fmt.Sprintf("%s at %s: %s", p.GetQty(), p.GetMarkPrice(), p.GetUnrealizedPnl())
		return unless(got == want && !p.GetMarkStale() && p.GetMarkedAt() != nil, "the position is %v, and not %s", p, want)
	})
}

func TestAnIdlePositionIsMarkedAcrossRestarts(t *testing.T) {
	onEachVenue(t, func(t *testing.T) {
		r, symbol := start(t, symbols(manySymbols)), extraSymbol(7)
		r.tradeAt("long", symbol, pb.Side_SELL, "100", "150")
		for i, down := range [][]service{nil, {theIngest}, {theFSM}, allServices} {
			r.restart(down...)
			price := 140 - 10*i
			check(t, r.venue.MovePrice(r.ctx, symbol, fmt.Sprint(price)))
			r.awaitMarked(symbol, fmt.Sprintf("-100 at %d: %d", price, 100*(150-price)))
		}
	})
}

func TestAFeedsSnapshotIsMarked(t *testing.T) {
	r := start(t)
	r.tradeAt("short", sol, pb.Side_SELL, "100", "150")
	check(t, r.venue.MovePrice(r.ctx, sol, "100"))
	r.eventually(func() error {
		page := &pb.FeedPage{}
		err := r.client.Call(r.ctx, api.Feed, accountName, "", &pb.FeedRequest{}, page)
		positions := page.GetSnapshot().GetPositions()
		return unless(len(positions) == 1 && positions[0].GetUnrealizedPnl() == "5000", "the snapshot has %v (%v)", positions, err)
	})
}

func TestAnInheritedPerpetualIsMarkedAtTheVenuesMark(t *testing.T) {
	onPerpetualVenues(t, func(t *testing.T, r *fixture) {
		check(t, r.venue.MovePrice(r.ctx, ethPerp, "3000"))
		must(r.venue.Place(r.ctx, sim.PlaceRequest{Symbol: ethPerp, Side: "sell", Qty: "10"}))(t)
		r.runAll()
		check(t, r.venue.SetMark(r.ctx, ethPerp, "3100"))
		r.awaitMarked(ethPerp, "-10 at 3100: -1000")
		whole, truths := must(r.client.Positions(r.ctx, &pb.AccountQuery{}))(t).GetPerpetuals()[0], must(r.venue.Positions(r.ctx))(t)
		for _, truth := range truths {
			if truth.Symbol == ethPerp {
				equal(t, "the account's unrealised profit", whole.GetUnrealizedPnl(), truth.UnrealizedPnL)
			}
		}
	}, symbols(manySymbols))
}

func (r *fixture) awaitUnrealized(want string) {
	r.t.Helper()
	r.eventually(func() error {
		reply, err := r.client.Profit(r.ctx, &pb.AccountQuery{})
		return unless(reply.GetFirm().GetTotal().GetUnrealizedPnl()+" "+reply.GetCurrency() == want, "the profit is %v (%v), and not %s", reply, err, want)
	})
}

func reportingIn(currency string) option {
	return func(r *fixture) { r.settings.ReportingCurrency = currency }
}

func TestProfitIsConvertedAtAPairThatNobodyTrades(t *testing.T) {
	r := start(t, symbols(manySymbols), reportingIn("BTC"))
	r.tradeAt("short", sol, pb.Side_SELL, "100", "150")
	check(t, r.venue.MovePrices(r.ctx, map[string]string{sol: "100", btc: "50000"}))
	r.awaitUnrealized("0.1 BTC")
}

func TestTheFirstFeeInANewlyListedAssetGetsItsWorth(t *testing.T) {
	r := start(t, usingVenue("binance"))
	check(t, r.venue.PayFeesIn(r.ctx, "BNB"))
	r.tradeAt("long", btc, pb.Side_BUY, "1", "60000")
	r.eventually(func() error {
		reply, err := r.client.Profit(r.ctx, &pb.AccountQuery{})
		return unless(reply.GetFirm().GetTotal().GetFeesPaid() == "45", "the profit is %v (%v)", reply, err)
	})
}

func TestANewListingIsMarkedAndConvertsProfit(t *testing.T) {
	onEachVenue(t, func(t *testing.T) {
		r := start(t, reportingIn("USDC"))
		for symbol, price := range map[string]string{"NEW-USDT": "5", "USDC-USDT": "0.8"} {
			must(r.venue.List(r.ctx, sim.ListRequest{Symbol: symbol, Price: price}))(t)
		}
		r.eventually(func() error {
			_, err := r.client.Transfer(r.ctx, &pb.TransferRequest{Key: "k", Symbol: sol, Qty: "1", Price: "70", To: "s", Reason: "held before"})
			return err
		})
		r.awaitUnrealized("100 USDC")
		r.eventually(func() error {
			_, err := r.client.Place(r.ctx, atMarket("new", "NEW-USDT", pb.Side_BUY, "100"))
			return err
		})
		r.eventually(func() error {
			reply, err := r.client.Positions(r.ctx, &pb.AccountQuery{Symbol: "NEW-USDT"})
			return unless(len(reply.GetPositions()) == 1 && reply.GetPositions()[0].GetMarkPrice() == "5", "the positions are %v (%v)", reply, err)
		})
	})
}
