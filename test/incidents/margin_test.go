package incidents_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

func (r *fixture) awaitLeverage(symbol, want string) {
	r.t.Helper()
	r.eventually(func() error {
		got := must(r.venue.Leverage(r.ctx, symbol))(r.t)
		return unless(got == want, "the venue has %s at %sx, and not %s", symbol, got, want)
	})
}

// With no reconciler, only the live mark can move the distance. A long of 1 from 60000 with 10000 behind it is liquidated at 50000 / 0.995.
func TestDistanceToLiquidationFollowsTheLiveMark(t *testing.T) {
	onPerpetualVenues(t, func(t *testing.T, r *fixture) {
		r.runAll()
		r.tradeAt("long", btcPerp, pb.Side_BUY, "1", "60000")
		must(r.venue.Move(r.ctx, sim.MoveRequest{Kind: "withdrawal", Asset: "USDT", Leave: "10000"}))(t)
		shows := func(want string) {
			t.Helper()
			r.eventually(func() error {
				for _, margin := range []*pb.Margin{r.books().GetMargin(), must(r.client.Positions(r.ctx, &pb.AccountQuery{}))(t).GetMargin()} {
					got := fmt.Sprint("use ", dec.Of(margin.GetUse()).RoundHAZ(4))
					for _, p := range margin.GetPositions() {
						got += fmt.Sprintf(", %sx, %s from %s to %s", p.GetLeverage(), p.GetLiquidationDistance(), p.GetMarkPrice(), p.GetLiquidationPrice())
					}
					if got != want {
						return fmt.Errorf("the margin is %q, and not %q", got, want)
					}
				}
				return nil
			})
		}
		shows("use 0.03, 10x, 0.16248 from 60000 to 50251.2")

		r.stop(theReconciler)
		check(t, r.venue.SetMark(r.ctx, btcPerp, "52000"))
		shows("use 0.03, 10x, 0.03363077 from 52000 to 50251.2")
		check(t, r.venue.SetMark(r.ctx, btcPerp, "50200"))
		shows("use 0.03, 10x, 0 from 50200 to 50251.2")
		r.eventually(func() error { return unless(r.books().GetMargin().GetStale(), "an old reading is not stale") })

		r.run(theReconciler)
		shows("use 1.255, 10x, 0 from 50200 to 50251.2")
	})
}

func TestConfiguredLeverageIsKeptInForce(t *testing.T) {
	onPerpetualVenues(t, func(t *testing.T, r *fixture) {
		r.settings.Leverage = map[string]dec.D{btcPerp: dec.Of("5"), ethPerp: dec.Of("10")}
		r.runAll()
		equal(t, "the leverage once safe", must(r.venue.Leverage(r.ctx, btcPerp))(t), "5")
		r.tradeAt("long", btcPerp, pb.Side_BUY, "1", "60000")

		must(r.venue.SetLeverage(r.ctx, ethPerp, "25"))(t) // No position shows this one.
		r.awaitLeverage(ethPerp, "10")
		warnings := strings.Join(r.books().GetWarnings(), "\n")
		equal(t, "a warning in "+warnings, strings.Contains(warnings, "ETH-USDT-PERP was found changed to 25"), true)

		// At 50x the balance covers the position, and at 5x it does not.
		r.stop(theFSM)
		must(r.venue.SetLeverage(r.ctx, btcPerp, "50"))(t)
		must(r.venue.Move(r.ctx, sim.MoveRequest{Kind: "withdrawal", Asset: "USDT", Leave: "5000"}))(t)
		r.run(theFSM)
		r.awaitReason("the leverage of BTC-USDT-PERP cannot be set to 5")
		_, err := r.client.Place(r.ctx, atMarket("more", btcPerp, pb.Side_BUY, "0.01"))
		refused(t, err, pb.CodeLeverageNotSet)
		equal(t, "the cause in "+err.Error(), strings.Contains(err.Error(), "nsufficient"), true)
		_, err = r.client.Place(r.ctx, atMarket("flip", btcPerp, pb.Side_SELL, "1.01"))
		refused(t, err, pb.CodeLeverageNotSet)
		r.await(r.place(atMarket("exit", btcPerp, pb.Side_SELL, "0.9")), "FILLED 0.9")

		r.awaitLeverage(btcPerp, "5")
		r.awaitSafe()
		r.await(r.place(atMarket("more", btcPerp, pb.Side_BUY, "0.01")), "FILLED 0.01")
	})
}

func TestATakeoverRefusesNoOrderForALeverageThatIsInForce(t *testing.T) {
	t.Parallel()
	reads := make(chan string, 64)
	var unanswered atomic.Bool
	r := prepare(t, usingVenue("okx"), func(r *fixture) {
		r.intercept = func(w http.ResponseWriter, call *http.Request, venue http.Handler) {
			if strings.HasSuffix(call.URL.Path, "leverage-info") {
				if unanswered.Load() {
					<-call.Context().Done()
					return
				}
				reads <- strings.Replace(call.FormValue("instId"), "SWAP", "PERP", 1)
			}
			venue.ServeHTTP(w, call)
		}
	})
	// The owner reads each once and then rests for a minute, so the next two readings are the standby's.
	r.settings.Leverage, r.settings.ReconcileInterval = map[string]dec.D{btcPerp: dec.Of("5"), ethPerp: dec.Of("5")}, time.Minute
	r.runAll()
	r.awaitLeverage(btcPerp, "5")
	r.awaitLeverage(ethPerp, "5")
	for len(reads) > 0 {
		<-reads
	}
	r.run(theStandby)
	r.eventually(func() error { return unless(len(reads) >= 2, "the standby has read %d leverages", len(reads)) })
	unanswered.Store(true)
	r.stop(theFSM)
	// It has had the answer to its first reading, as it has gone on to the second.
	r.await(r.place(atMarket("first", <-reads, pb.Side_BUY, "0.1")), "FILLED 0.1")
}

func TestAWatchOnlyAccountSetsNoLeverage(t *testing.T) {
	onPerpetualVenues(t, func(t *testing.T, r *fixture) {
		r.settings.Leverage, r.settings.WatchOnly = map[string]dec.D{btcPerp: dec.Of("5")}, true
		r.runAll()
		r.awaitPassAfter(time.Second)
		for endpoint := range r.stats().Endpoints {
			equal(t, "a call to "+endpoint, strings.Contains(endpoint, "leverage"), false)
		}
	})
}
