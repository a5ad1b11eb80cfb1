package desk

import (
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

func TestMarginIsShownAndNeverRecorded(t *testing.T) {
	b := perpetualBench(t)
	b.trade("s", pb.Side_SELL, "1", "100")
	for mark, want := range map[string]string{"100": "0.25", "120": "0.04166667", "125": "0", "130": "0", "": ""} {
		b.deliver(&pb.Envelope{Body: &pb.Envelope_Margin{Margin: &pb.Margin{
			ReadAt: pb.At(b.now), Positions: []*pb.PositionMargin{{Symbol: swap, MarkPrice: mark, LiquidationPrice: "125"}},
		}}})
		if got := b.ask().Status("").GetMargin().GetPositions()[0].GetLiquidationDistance(); got != want {
			t.Errorf("a short at a mark of %q is %q from liquidation, want %q", mark, got, want)
		}
		if len(b.recorded) > 0 {
			t.Errorf("a reading of margin recorded %d events", len(b.recorded))
		}
	}
}

func TestAFlipDoesNotReadAsALiquidation(t *testing.T) {
	b := perpetualBench(t)
	b.trade("s", pb.Side_BUY, "1", "100")
	b.book.Account.PositionChecks = map[string]model.PositionCheck{swap: {Venue: model.VenuePosition{Symbol: swap, Qty: dec.Of("1")}}}
	b.deliver(&pb.Envelope{Body: &pb.Envelope_Margin{Margin: &pb.Margin{
		ReadAt: pb.At(b.now), Positions: []*pb.PositionMargin{{Symbol: swap, MarkPrice: "100", LiquidationPrice: "80"}},
	}}})
	for _, want := range []string{"0.2", "", ""} { // Long, flat and short.
		if got := b.ask().Status("").GetMargin().GetPositions()[0].GetLiquidationDistance(); got != want {
			t.Errorf("the distance is %q, want %q", got, want)
		}
		b.trade("s", pb.Side_SELL, "1", "100")
	}
}

func TestNothingAddsRiskWhileALeverageIsNotInForce(t *testing.T) {
	b := perpetualBench(t)
	b.trade("s", pb.Side_BUY, "2", "100")
	b.try(b.intent("resting", func(i *pb.Intent) { i.Symbol, i.Qty = swap, "10" }), "PENDING_NEW")
	id := b.sent[len(b.sent)-1].ClientOrderID
	b.report(&pb.Report{Source: pb.Source_STREAM, Symbol: swap, VenueOrderId: id, ClientOrderId: id, Status: pb.Status_WORKING, CumQty: "0"})
	b.try(b.onSwap("s", pb.Side_BUY, "1", false), "PENDING_NEW")
	throttled := b.sent[len(b.sent)-1]

	b.do(Conditions{Instruments: b.instruments, LeverageUnset: map[string]*model.Refusal{swap: model.Refuse(pb.CodeLeverageNotSet, "not yet")}})
	sent := len(b.sent)
	b.try(b.onSwap("s", pb.Side_BUY, "1", false), pb.CodeLeverageNotSet)
	b.try(b.onSwap("other", pb.Side_SELL, "1", false), pb.CodeLeverageNotSet)
	b.try(b.amendTo("resting", "11", ""), pb.CodeLeverageNotSet)
	b.do(ReadAnswer(venue.Answer{Request: throttled, Outcome: venue.Failed, Refusal: pb.Refuse(pb.CodeRateLimited, "wait").ForNow()}))
	b.wait(2 * time.Second)
	b.do(Tick{})
	if len(b.sent) != sent {
		t.Fatalf("%d requests left", len(b.sent)-sent)
	}

	b.try(b.amendTo("resting", "9", ""), "WORKING")
	b.try(b.onSwap("s", pb.Side_SELL, "2", false), "PENDING_NEW")
	b.try(b.intent("elsewhere"), "PENDING_NEW")
	if got := len(b.sent) - sent; got != 3 {
		t.Errorf("%d of a lower amend, an exit and an order on another symbol left", got)
	}
}
