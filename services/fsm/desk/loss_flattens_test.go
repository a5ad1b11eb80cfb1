package desk

import (
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
)

func longUnderALimitThatFlattens(t *testing.T) *floor {
	f := newFloor(t, eachMayLose50, func(s *account.Settings) { s.EachStrategy.FlattenOnLoss = true })
	f.order("a", swap, "10")
	return f
}

// fallPastTheCollar has the loss limit's flatten sell 1, and then find the market gone.
func (f *floor) fallPastTheCollar() {
	f.depth = new(dec.Of("1"))
	f.moveTo("94")
	f.depth = nil
	f.moveTo("80")
	f.expectHeld("a", swap, "9")
}

func (f *floor) panicAll() {
	f.give(Halt{Reason: "r", RequestID: "p", LeftAt: f.now, StopFlattens: true})
}

func TestALossLimitFlattensAgainFromThePresentPrice(t *testing.T) {
	f := longUnderALimitThatFlattens(t)
	f.send(f.haltAll())
	f.fallPastTheCollar()
	f.run(22 * time.Second)
	f.crash()
	f.run(time.Minute)
	f.expectSlices("a SELL 10 at 92.12, reducing", "a SELL 9 at 78.4, reducing")
	if stops, shown := f.lossStops(), f.ask().Status("").GetFlattens(); len(stops) != 2 || len(shown) > 0 {
		t.Errorf("it took %d flattens, and the status shows %v", len(stops), shown)
	}
}

func TestALossLimitTriesEverMoreRarely(t *testing.T) {
	f := longUnderALimitThatFlattens(t)
	f.depth = &dec.D{}
	f.moveTo("94")
	f.run(10 * time.Minute)
	if tries := len(f.lossStops()); tries < 8 || tries > 12 {
		t.Errorf("it has tried %d times", tries)
	}
}

func TestAnOperatorsStopEndsALossLimitsFlattens(t *testing.T) {
	f := longUnderALimitThatFlattens(t)
	f.fallPastTheCollar()
	f.flattenAs(&pb.FlattenRequest{Key: f.lossStops()[0].FlattenKey, Stop: true})
	f.crash()
	f.run(time.Minute)
	f.expectHeld("a", swap, "9")
}

func TestALossLimitSendsNoOrderUntilAPanicIsResumed(t *testing.T) {
	for name, c := range map[string]struct {
		trouble func(*floor)
		held    string
	}{
		"the panic comes first": {func(f *floor) { f.panicAll(); f.moveTo("94") }, "10"},
		"the loss comes first":  {func(f *floor) { f.fallPastTheCollar(); f.panicAll() }, "9"},
		"a loss of history": {func(f *floor) {
			f.give(Loss{Evidence: "e"})
			f.send(&pb.Envelope{Body: &pb.Envelope_Verification{Verification: &pb.Verification{Epoch: f.stream().Epoch, StartedAt: pb.At(f.now), Recovered: true}}})
			f.moveTo("94")
		}, "10"},
	} {
		t.Run(name, func(t *testing.T) {
			f := longUnderALimitThatFlattens(t)
			c.trouble(f)
			f.send(f.haltAll())
			f.crash()
			f.run(time.Minute)
			f.expectHeld("a", swap, c.held)
			f.resumeLoss("")
			f.send(f.haltAll()) // An ordinary halt holds no flatten back.
			f.run(2 * time.Second)
			f.expectHeld("a", swap, "0")
		})
	}
}
