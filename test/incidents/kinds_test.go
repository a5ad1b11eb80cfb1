package incidents_test

import (
	"testing"

	"github.com/truefill/truefill/pkg/pb"
)

func TestStopsFireWhileTruefillIsDown(t *testing.T) {
	r := start(t)
	symbol, below, above := sol, "140", "160"
	if r.adapter.Can.Perpetuals { // Where there are stops at all, it is on these.
		symbol, below, above = eth+pb.PerpetualSuffix, "2900", "3100"
	}
	held := func(key string, trigger pb.Trigger, at string) *pb.Intent {
		return &pb.Intent{Key: key, Symbol: symbol, Side: pb.Side_SELL, Qty: "2", Trigger: trigger, TriggerPrice: at}
	}
	if !r.adapter.Can.Triggers {
		r.refuses(pb.CodeUnsupported, held("stop", pb.Trigger_STOP_LOSS, below))
		equal(t, "requests that reached the venue", r.stats().TradeCalls, 0)
		return
	}
	stop := r.await(r.place(held("stop", pb.Trigger_STOP_LOSS, below)), "WORKING 0")
	target := r.await(r.place(held("target", pb.Trigger_TAKE_PROFIT, above)), "WORKING 0")
	r.stop(allServices...)
	check(t, r.venue.MovePrice(r.ctx, symbol, below))
	r.run(allServices...)
	r.await(stop, "FILLED 2")
	r.cancel(target)
	r.await(target, "CANCELED 0")
	r.converge(2)
}

func TestAQuoteSizedOrderAndItsPositionNetOfFees(t *testing.T) {
	r := start(t)
	r.awaitQuote(sol)
	o := must(r.client.PlaceAndWait(r.ctx, &pb.Intent{Key: "a", Symbol: sol, Side: pb.Side_BUY, QuoteQty: "1500"}))(t).GetOrder()
	equal(t, "order", state(o)+" "+o.GetSelfTrade().String()+" "+o.GetArrivalQuote().GetAsk(), "FILLED 10 EXPIRE_MAKER 150")
	equal(t, "overfilled", o.GetOverfilled(), false)
	r.byHand(sol, "sell", "1", "")
	r.converge(2)
	for range 2 {
		positions := must(r.client.Positions(r.ctx, &pb.AccountQuery{}))(t).GetPositions()
		equal(t, "positions", len(positions), 2)
		equal(t, "external", positions[0].GetQty(), "-1")
		equal(t, "ours", positions[1].GetQty()+" "+positions[1].GetCash()+" "+positions[1].GetFees()["SOL"], "9.99 -1500 0.01")
		r.restart(theFSM)
	}
}

func TestStrategiesDoNotTradeWithEachOther(t *testing.T) {
	variants(t, map[string]pb.SelfTrade{"maker": pb.SelfTrade_SELF_TRADE_UNSPECIFIED, "taker": pb.SelfTrade_EXPIRE_TAKER}, func(t *testing.T, mode pb.SelfTrade) {
		r := start(t)
		r.fault("thin-book")
		maker := r.await(r.place(&pb.Intent{Strategy: "a", Key: "k", Symbol: sol, Side: pb.Side_SELL, Qty: "1", Price: "150.01"}), "WORKING 0")
		loser := r.place(&pb.Intent{Strategy: "b", Key: "k", Symbol: sol, Side: pb.Side_BUY, Qty: "1", Price: "150.05", SelfTrade: mode})
		if mode != pb.SelfTrade_EXPIRE_TAKER {
			loser = maker
		}
		r.awaitOrder(loser, "ended", func(o *pb.Order) bool { return o.GetStatus().String() == r.habits.ownEnd })
		equal(t, "the maker executed", r.get(maker).GetExecutedQty(), "0")
		r.converge(2)
	})
}
