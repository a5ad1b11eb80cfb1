package incidents_test

import (
	"cmp"
	"testing"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

func (r *fixture) takePosition(strategy, symbol string, side pb.Side, qty string) {
	r.t.Helper()
	intent := atMarket(strategy+symbol, symbol, side, qty)
	intent.Strategy = strategy
	r.await(r.place(intent), "FILLED "+qty)
}

func (r *fixture) awaitFlatten(request *pb.FlattenRequest) (reply *pb.FlattenReply) {
	r.t.Helper()
	r.eventually(func() (err error) {
		reply, err = r.client.Flatten(r.ctx, request)
		return cmp.Or(err, unless(reply.GetDone(), "the flatten has not ended: %v", reply))
	})
	return reply
}

// tradedAtVenue sums, from the venue's own record, what has been bought less what has been sold and paid in the base asset.
func (r *fixture) tradedAtVenue(symbol string) (sum dec.D) {
	r.t.Helper()
	base, _ := pb.Assets(symbol)
	for _, o := range must(r.venue.Orders(r.ctx))(r.t) {
		for _, trade := range o.Trades {
			if o.Symbol != symbol {
				continue
			}
			if o.Side == "BUY" {
				sum = sum.Add(dec.Of(trade.Qty))
			} else {
				sum = sum.Sub(dec.Of(trade.Qty))
			}
			if trade.FeeAsset == base {
				sum = sum.Sub(dec.Of(trade.Fee))
			}
		}
	}
	return sum
}

func TestGettingFlatWhileHaltedOnABookThatLosesReplies(t *testing.T) {
	onEachVenue(t, func(t *testing.T) {
		r := start(t, func(r *fixture) { r.options.Market = sim.MarketOptions{Quiet: true, Bands: true} })
		symbols := []string{eth}
		if r.adapter.Can.Perpetuals {
			symbols = append(symbols, ethPerp)
		}
		for _, symbol := range symbols {
			r.takePosition("long", symbol, pb.Side_BUY, "30")
			r.takePosition("short", symbol, pb.Side_SELL, "10")
			r.byHand(symbol, "buy", "2", "")
		}
		if must(r.client.Instruments(r.ctx, &pb.AccountQuery{Symbol: eth}))(t).GetInstruments()[0].GetTriggers() {
			stop := &pb.Intent{Strategy: "long", Key: "stop", Symbol: eth, Side: pb.Side_SELL, Qty: "29", Trigger: pb.Trigger_STOP_LOSS, TriggerPrice: "2900"}
			r.await(r.place(stop), "WORKING 0")
		}
		r.await(r.place(&pb.Intent{Strategy: "short", Key: "bid", Symbol: eth, Side: pb.Side_BUY, Qty: "1", Price: "2950"}), "WORKING 0")
		r.eventually(r.disagreement)
		must(r.client.Halt(r.ctx, &pb.HaltRequest{Reason: "get me flat"}))(t)

		r.fault("lose-replies")
		request := &pb.FlattenRequest{Key: "out"}
		must(r.client.Flatten(r.ctx, request))(t)
		r.restart(theFSM)
		r.heal()
		reply := r.awaitFlatten(request)
		r.eventually(r.disagreement)
		if left := reply.GetRemaining(); !reply.GetFlat() || len(left) != 1 || left[0].GetCode() != "NOT_HELD" {
			t.Fatalf("the flatten ended as %v", reply)
		}
		equal(t, "the coins that were bought by hand", r.tradedAtVenue(eth).String(), "1.998")
		equal(t, "the perpetual", r.tradedAtVenue(ethPerp).String(), "0")
		equal(t, "open orders", r.books().GetOpenOrders(), 0)
	})
}

func TestALossLimitActsOnThePriceAlone(t *testing.T) {
	onEachVenue(t, func(t *testing.T) {
		r := start(t, func(r *fixture) {
			r.settings.EachStrategy = account.Limits{DailyLoss: map[string]dec.D{"USDT": dec.Of("500")}, FlattenOnLoss: true}
		})
		symbol := eth
		if r.adapter.Can.Perpetuals {
			symbol = ethPerp
		}
		bid := r.await(r.place(&pb.Intent{Strategy: "s", Key: "bid", Symbol: sol, Side: pb.Side_BUY, Qty: "1", Price: "90"}), "WORKING 0")
		r.takePosition("s", symbol, pb.Side_BUY, "10")
		check(t, r.venue.MovePrice(r.ctx, symbol, "2700"))
		r.await(bid, "CANCELED 0")
		var stop *pb.LossStop
		for _, e := range r.history().events {
			stop = cmp.Or(stop, e.GetLossStopChanged())
		}
		if stop.GetMarks()[symbol] == nil || dec.Of(stop.GetLoss()).LessThan(dec.Of("500")) {
			t.Fatalf("the ledger has %v", stop)
		}
		r.awaitFlatten(&pb.FlattenRequest{Key: stop.GetFlattenKey(), Strategy: "s"})
		r.eventually(func() error { // If its quotes were late, the first flatten has left this to a second.
			held := r.tradedAtVenue(symbol)
			return unless(held.IsZero(), "the position is %s", held)
		})
	})
}
