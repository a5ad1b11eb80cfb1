package desk

import (
	"fmt"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// lessFees has strategy s buy 3 coins in all, and pay 0.013 of them in fees.
func lessFees(t *testing.T, change ...func(*account.Settings)) position {
	p := holdingOf(t, spot, "1")
	p.try(p.sale("entry", "2", asBuy), "PENDING_NEW")
	p.shows("entry", pb.Status_FILLED, func(r *pb.Report) { r.Trades[0].Fee, r.Trades[0].FeeAsset = "0.013", "X" })
	for _, apply := range change {
		apply(&p.settings)
	}
	return p
}

func TestAStopForWhatWasBoughtIsProtective(t *testing.T) {
	p := lessFees(t, smallOrders, longOnly)
	p.try(p.sale("too much", "3.01", asStop), pb.CodePositionLimit)
	p.rests("stop", "3", asStop)
	p.expectOrder("stop", "WORKING 3 to 2.98 protective")
	p.try(p.haltAndCancel(false), "matched 0")
	p.shows("stop", pb.Status_CANCELED)
	p.shows("stop", pb.Status_WORKING)
	p.expectOrder("stop", "WORKING 2.98 protective")
	p.expectCover("2.98", "")
}

func TestACloseOfWhatWasBoughtIsAnExit(t *testing.T) {
	p := lessFees(t, smallOrders, longOnly)
	p.rests("stop", "2.98", asStop)
	p.try(p.sale("close", "3"), "PENDING_NEW")
	p.expectOrder("close", "PENDING_NEW 3 unsent")
	p.shows("stop", pb.Status_CANCELED)
	p.expectOrder("close", "PENDING_NEW 3")
	p.shows("close", pb.Status_FILLED)
	p.expectCover("0", "")
	p.try(p.sale("more", "0.01"), pb.CodePositionLimit)
	if p.book.Account.Anomalies != 0 {
		t.Errorf("the fees count as an anomaly: %v", p.recorded)
	}
}

func TestAStopForWhatNoStrategyHoldsOutlivesThePosition(t *testing.T) {
	oldCoins := func(qty string) position {
		p := holdingOf(t, spot, "1")
		p.book.Account.Balances = map[string]model.Balance{"X": {Free: dec.Of(qty)}}
		return p
	}
	p := oldCoins("20")
	p.rests("stop", "2", asStop)
	p.buys("s", "2")
	p.expectOrder("stop", "WORKING 2 protective")
	p.trades("close", "3")
	p.expectOrder("stop", "WORKING 2")

	p = oldCoins("11")
	p.rests("stop", "11", asStop)
	p.try(p.sale("close", "1"), "PENDING_NEW")
	p.expectOrder("stop", "WORKING 11 to 10")
	p.shows("stop", pb.Status_CANCELED)
	p.shows("stop", pb.Status_WORKING)
	p.expectOrder("close", "PENDING_NEW 1")

	p = oldCoins("20")
	p.rests("entry", "2", asBuy, func(i *pb.Intent) { i.Price = "99" })
	p.rests("for the entry", "3", asStop)
	p.shows("entry", pb.Status_FILLED)
	p.trades("close", "3")
	p.expectOrder("for the entry", "CANCEL_REQUESTED 3")

	p = holdingOf(t, swap, "1")
	p.buys("t", "5")
	p.first(func() {
		p.note(&model.PositionMove{Cause: pb.PositionMove_TRANSFER, Symbol: swap, From: "t", Qty: dec.Of("5"), Price: dec.Of("100")})
	})
	p.do()
	p.rests("stop", "2", asStop, asReduceOnly)
	p.buys("s", "2")
	p.trades("close", "3")
	p.expectOrder("stop", "WORKING 2")
}

func TestAStopComesBackAfterACloseThatDoesNotFill(t *testing.T) {
	p := holdingOf(t, spot, "3", longOnly)
	p.rests("stop", "3", asStop)
	p.try(p.sale("part", "1"), "PENDING_NEW")
	p.shows("stop", pb.Status_CANCELED)
	p.shows("stop", pb.Status_WORKING)
	p.shows("part", pb.Status_EXPIRED)
	p.expectOrder("stop", "WORKING 2 to 3 protective")
	p.shows("stop", pb.Status_CANCELED)
	p.shows("stop", pb.Status_WORKING)
	p.expectCover("3", "")

	p.try(p.sale("close", "3"), "PENDING_NEW")
	p.shows("stop", pb.Status_CANCELED)
	p.shows("close", pb.Status_EXPIRED, func(r *pb.Report) { r.CumQty = "1" })
	p.expectOrder(putBackKey+string(p.order("stop").ID), "PENDING_NEW 2 protective")
	p.expectCover("2", "")
}

func TestAStopThatIsCancelledMeanwhileStaysAway(t *testing.T) {
	for name, request := range map[string]func(position) *pb.Envelope{
		"by name": func(p position) *pb.Envelope { return p.cancelOf("stop") },
		"with all others": func(p position) *pb.Envelope {
			return p.stamp(&pb.Envelope{Body: &pb.Envelope_CancelAll{CancelAll: &pb.CancelAllRequest{}}})
		},
		"by a halt for all": func(p position) *pb.Envelope { return p.haltAndCancel(true) },
	} {
		t.Run(name, func(t *testing.T) {
			p := holdingOf(t, spot, "3", longOnly)
			p.rests("stop", "3", asStop)
			p.try(p.sale("close", "3"), "PENDING_NEW")
			p.shows("stop", pb.Status_CANCELED)
			p.deliver(request(p))
			p.shows("close", pb.Status_EXPIRED)
			p.expectCover("0", "its stop was cancelled by "+causeRoom)
		})
	}
}

// BenchmarkAnOrderBesideStops places and cancels a bid, in four turns.
func BenchmarkAnOrderBesideStops(b *testing.B) {
	for _, stops := range []int{0, 1, 1000} {
		b.Run(fmt.Sprint(stops), func(b *testing.B) {
			p := holdingOf(b, spot, "1000")
			for i := range stops {
				p.rests(fmt.Sprint("stop", i), "1", asStop)
			}
			for i := 0; b.Loop(); i++ {
				key := fmt.Sprint("bid", i)
				p.rests(key, "1", asBuy, func(i *pb.Intent) { i.Price = "50" })
				p.deliver(p.cancelOf(key))
				p.shows(key, pb.Status_CANCELED)
			}
		})
	}
}

func TestAStopIsReplacedByPlacingTheNewOneFirst(t *testing.T) {
	p := holdingOf(t, swap, "3", smallOrders)
	p.rests("old", "3", asStop, asReduceOnly)
	p.rests("new", "3", asStop, asReduceOnly)
	p.expectOrder("new", "WORKING 3 protective")
	p.try(p.sale("third", "3", asStop, asReduceOnly), pb.CodeNotionalLimit)

	for pause, lostAs := range map[time.Duration]string{0: "", replaceWithin: "its stop was cancelled by a request"} {
		p = holdingOf(t, spot, "3")
		p.rests("old", "1", asStop)
		p.rests("new", "1", asStop)
		p.wait(pause)
		p.deliver(p.cancelOf("old"))
		p.shows("old", pb.Status_CANCELED)
		p.expectCover("1", lostAs)
	}
}

func TestTheCollarLeavesAStopRoomForAGap(t *testing.T) {
	p := holdingOf(t, spot, "3", func(s *account.Settings) { s.Limits.PriceCollar = dec.Of("0.01") })
	gap := func(i *pb.Intent) { i.Price = "80" }
	p.try(p.sale("no exit", "4", asStop, gap), pb.CodePriceCollar)
	p.rests("stop", "3", asStop, gap)
	p.expectCover("3", "")
}
