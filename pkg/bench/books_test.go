package bench

import (
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

func TestCheckCatchesPlantedFaults(t *testing.T) {
	atVenue := sim.Order{
		ClientOrderID: "a0", Status: "FILLED", Side: "BUY", ExecutedQty: "0.50", Trades: []sim.Trade{{Qty: "0.5", Price: "100"}},
	}
	booked := func(id string, status pb.Status, executed, quote string) *pb.Order {
		return &pb.Order{Status: status, Side: pb.Side_BUY, ExecutedQty: executed, Legs: []*pb.Leg{{ClientOrderId: id, TradedQuote: quote}}}
	}
	right := booked("a0", pb.Status_FILLED, "0.5", "50")
	for name, ours := range map[string][]*pb.Order{
		"no fault":       {right},
		"lost order":     {},
		"phantom order":  {right, booked("b0", pb.Status_FILLED, "0.5", "50")},
		"listed twice":   {right, right},
		"wrong status":   {booked("a0", pb.Status_WORKING, "0.5", "50")},
		"wrong quantity": {booked("a0", pb.Status_FILLED, "1", "50")},
		"wrong price":    {booked("a0", pb.Status_FILLED, "0.5", "51")},
	} {
		venue := &record{orders: map[string]outcome{}}
		if venue.add(atVenue) != nil || venue.add(atVenue) == nil {
			t.Fatal("the venue's first order should pass, and a duplicate should not")
		}
		err := venue.compare(func(yield func(*pb.Order, error) bool) {
			for i := 0; i < len(ours) && yield(ours[i], nil); i++ {
			}
		}, 1)
		if (err == nil) != (name == "no fault") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPercentile(t *testing.T) {
	var times []time.Duration
	for d := time.Duration(200); d > 0; d-- {
		times = append(times, d)
	}
	if p50, p99 := percentile(times, 50), percentile(times, 99); p50 != 100 || p99 != 198 {
		t.Errorf("p50 is %d and p99 is %d", p50, p99)
	}
}
