package desk

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

func lossOf(amount string) account.Limits {
	return account.Limits{DailyLoss: map[string]dec.D{"USD": dec.Of(amount)}}
}

func eachMayLose50(s *account.Settings) { s.EachStrategy = lossOf("50") }

func (f *floor) expectLoss(strategy, want string) {
	f.t.Helper()
	got := "none"
	for _, l := range f.ask().Status("").GetLossLimits() {
		if l.GetStrategy() == strategy {
			got = l.GetLoss() + l.GetProblem() + map[bool]string{true: ", reached"}[l.GetReachedAt() != nil]
		}
	}
	if got, _, _ = strings.Cut(got, ": the venue last"); got != want {
		f.t.Errorf("the loss of %q is %q, and not %q", strategy, got, want)
	}
}

func (f *floor) lossStops() (stops []*model.LossStop) {
	for _, e := range f.ledger {
		if stop := model.As[*model.LossStop](e); stop != nil {
			stops = append(stops, stop)
		}
	}
	return stops
}

func (f *floor) resumeLoss(strategy string, halts ...string) *pb.StopReply {
	return f.stopAnswer(f.stamp(&pb.Envelope{Body: &pb.Envelope_Resume{Resume: &pb.ResumeRequest{Strategy: strategy, Halts: halts}}}))
}

func TestALossLimitStopsNewRiskAndNothingElse(t *testing.T) {
	f := newFloor(t, eachMayLose50)
	f.order("a", swap, "10")
	adds, target := f.order("a", swap, "1", limitAt("50")), f.order("a", swap, "-6", limitAt("120"))
	beyond, stop := f.order("a", swap, "-6", limitAt("130")), f.order("a", swap, "-10", stopLossAt("60"))
	others := f.order("b", swap, "1", limitAt("50"))
	f.moveTo("95.01")
	f.expectLoss("a", "49.9")
	f.moveTo("95")
	if stops := f.lossStops(); len(stops) != 1 || stops[0].Loss.String() != "50" || stops[0].Marks[swap].Price.String() != "95" {
		t.Fatalf("the ledger has %+v", stops)
	}
	for order, want := range map[*pb.Envelope]pb.Status{
		adds: pb.Status_CANCELED, beyond: pb.Status_CANCELED, target: pb.Status_WORKING, stop: pb.Status_WORKING, others: pb.Status_WORKING,
	} {
		f.expectNow(order, want)
	}
	f.moveTo("100")
	f.crash()
	f.run(2 * time.Second)
	f.expectLoss("a", "0, reached")
	f.expect(f.order("a", coin, "1"), pb.CodeLossLimit)
	f.expect(f.order("a", swap, "-11"), pb.CodeLossLimit)
	f.expect(f.order("b", coin, "1"), "PENDING_NEW")
	f.expect(f.order("a", swap, "-10", func(i *pb.Intent) { i.ReduceOnly = true }), "PENDING_NEW")
	f.run(time.Second)
	f.expectNow(target, pb.Status_CANCELED) // With the position gone, it would open another.
}

func TestTheAccountsLimitSumsRealisedUnrealisedAndFunding(t *testing.T) {
	f := newFloor(t, func(s *account.Settings) { s.Limits = lossOf("50") })
	f.order("a", coin, "4")
	f.order("b", swap, "4")
	f.moveTo("95")
	f.order("a", coin, "-4")
	f.run(time.Second)
	f.expectLoss("", "40")
	f.wait(time.Millisecond)
	f.send(&pb.Envelope{Body: &pb.Envelope_Verification{Verification: &pb.Verification{Epoch: f.stream().Epoch, StartedAt: pb.At(f.now), CashEntries: []*pb.CashEntry{
		{EntryId: "1", Kind: pb.CashEntry_FUNDING, Symbol: swap, Asset: "USD", Amount: "-10", VenueTime: pb.At(f.now)},
	}}}})
	f.run(200 * time.Millisecond)
	f.expectLoss("", "50, reached")
	f.expect(f.order("new", coin, "1"), pb.CodeLossLimit)
	f.expectReasons(f.ask().Status("a").GetHalts(), "account a has reached its daily loss limit of 50 USD")
	if row := f.ask().Status("a").GetLossLimits()[0]; row.GetLoss() != "" || row.GetReachedAt() == nil {
		t.Errorf("a strategy is shown %v", row)
	}
}

func TestWhatEndsALossStop(t *testing.T) {
	reached := func(t *testing.T) *floor {
		f := newFloor(t, eachMayLose50)
		f.order("a", swap, "10")
		f.moveTo("94")
		f.expectLoss("a", "60, reached")
		return f
	}
	t.Run("a resume, after which the limit counts afresh", func(t *testing.T) {
		f := reached(t)
		if lifted := append(f.resumeLoss("").GetLifted(), f.resumeLoss("a", "another").GetLifted()...); len(lifted) > 0 {
			t.Errorf("resumes that did not mean it lifted %v", lifted)
		}
		f.expectReasons(f.resumeLoss("a").GetLifted(), "strategy a has reached its daily loss limit of 50 USD")
		f.expect(f.order("a", coin, "1", limitAt("10")), "PENDING_NEW")
		f.crash()
		f.moveTo("89.1")
		f.expectLoss("a", "109")
		f.moveTo("89")
		f.expectLoss("a", "110, reached")
	})
	t.Run("midnight", func(t *testing.T) {
		f := reached(t)
		f.wait(model.Midnight(f.now).Add(24*time.Hour - 2*time.Second).Sub(f.now))
		f.run(time.Second)
		f.expectLoss("a", "60, reached")
		f.run(2 * time.Second)
		f.expectLoss("a", "0")
		f.expect(f.order("a", coin, "1", limitAt("10")), "PENDING_NEW")
		f.moveTo("89")
		f.expectLoss("a", "50, reached")
	})
	t.Run("taking the limit out", func(t *testing.T) {
		f := reached(t)
		f.crash(func(s *account.Settings) { s.EachStrategy = account.Limits{} })
		f.expect(f.order("a", coin, "1"), "PENDING_NEW")
		if stops := f.lossStops(); stops[len(stops)-1].LiftedBy != model.ByRemoval {
			t.Errorf("the ledger has %+v", stops)
		}
	})
}

func TestAStaleMarkIsNoSafeOne(t *testing.T) {
	f := newFloor(t, eachMayLose50, func(s *account.Settings) { s.EachStrategy.FlattenOnLoss = true })
	f.order("a", swap, "10")
	f.moveTo("96")
	f.dark = true
	f.run(16 * time.Second)
	for range 2 {
		f.expectLoss("a", "the mark of X-USD-PERP is stale")
		refused := f.order("a", coin, "1")
		if refusal := f.answers[refused.GetReplyTo()].(*pb.OrderReply).GetError(); refusal.GetCode() != pb.CodeLossLimit || !refusal.GetRetryable() || !strings.Contains(refusal.GetMessage(), swap) {
			t.Errorf("new risk meets %v", refusal)
		}
		f.crash(func(s *account.Settings) { s.EachStrategy.DailyLoss = lossOf("1").DailyLoss })
	}
	f.expect(f.order("a", swap, "-1"), "PENDING_NEW")
	f.expect(f.order("b", coin, "1", limitAt("10")), "PENDING_NEW")
	f.run(time.Minute)
	if len(f.lossStops()) > 0 {
		t.Fatalf("a stale price gave %+v", f.lossStops()[0])
	}
	f.dark = false
	f.run(2 * time.Second)
	f.expectSlices("a SELL 9 at 94.08, reducing")
	f.expectFlatten(f.flattenAs(&pb.FlattenRequest{Key: f.lossStops()[0].FlattenKey, Strategy: "a"}), "FLAT")
	f.expectLoss("a", "40, reached")
}

func TestANewPositionHasAMomentToBeMarked(t *testing.T) {
	f := newFloor(t, eachMayLose50)
	f.dark, f.marking.live = true, map[string]model.Mark{}
	f.order("a", swap, "1")
	f.run(time.Second)
	f.expect(f.order("a", swap, "1"), "PENDING_NEW")
	f.run(3 * time.Second)
	f.expectLoss("a", "X-USD-PERP has no mark")
	f.expect(f.order("a", swap, "1"), pb.CodeLossLimit)
}

func TestHandoversNeitherFakeALossNorHideOne(t *testing.T) {
	f := newFloor(t, eachMayLose50, func(s *account.Settings) { s.Limits = lossOf("100") })
	transfer := func(from, to, symbol, qty, price string) {
		request := &pb.TransferRequest{Key: fmt.Sprint(f.stamped), From: from, To: to, Symbol: symbol, Qty: qty, Price: price, Reason: "r"}
		if refusal := f.answers[f.send(f.stamp(&pb.Envelope{Body: &pb.Envelope_Transfer{Transfer: request}})).GetReplyTo()].(*pb.TransferReply).GetError(); refusal != nil {
			t.Fatal(refusal)
		}
		f.run(time.Second)
	}
	f.position = dec.Of("10") // It was opened at 150, before the ledger.
	delete(f.book.Account.PositionChecks, swap)
	f.run(2 * time.Second)
	f.expectHeld("", swap, "10")
	transfer("", "a", swap, "10", "150")
	transfer("", "b", coin, "20", "500")
	for _, owner := range []string{"", "a", "b"} {
		f.expectLoss(owner, "0")
	}
	f.moveTo("98")
	transfer("a", "c", swap, "10", "150")
	f.crash()
	f.moveTo("97.9")
	for owner, want := range map[string]string{"": "63", "a": "20", "b": "42", "c": "1"} {
		f.expectLoss(owner, want)
	}
}

func TestALossIsCountedInItsLimitsAsset(t *testing.T) {
	f := newFloor(t, func(s *account.Settings) { s.Limits.DailyLoss = map[string]dec.D{"X": dec.Of("2")} })
	f.instruments[coin] = venue.Instrument{Symbol: coin, Trading: true}
	f.order("a", swap, "5")
	f.moveTo("80")
	f.expectLoss("", "1.25")
}

func TestALimitInAnAssetThatTheVenueLacksLetsNoPositionOpen(t *testing.T) {
	yen := account.Limits{DailyLoss: map[string]dec.D{"JPY": dec.Of("50")}}
	f := newFloor(t, func(s *account.Settings) { s.Limits = yen })
	f.expectLoss("", "the venue lists no symbol with JPY, which daily_loss is given in")
	f.expect(f.order("a", coin, "1"), pb.CodeLossLimit)

	f = newFloor(t, func(s *account.Settings) {
		s.EachStrategy, s.StrategyLimits = yen, map[string]account.Limits{"b": lossOf("50")}
	})
	f.expect(f.order("a", coin, "1"), pb.CodeLossLimit)
	f.expect(f.order("b", coin, "1"), "PENDING_NEW")
}

func TestALossStopEndsAtAMidnightThatTheFSMSleptThrough(t *testing.T) {
	f := newFloor(t, eachMayLose50)
	f.order("a", swap, "10")
	f.moveTo("94")
	f.wait(model.Midnight(f.now).Add(25 * time.Hour).Sub(f.now))
	f.price = dec.Of("93")
	f.crash()
	f.run(2 * time.Second)
	f.expectLoss("a", "10") // Yesterday's 60 are not counted again.
}
