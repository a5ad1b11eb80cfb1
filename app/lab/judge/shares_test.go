package judge

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

func expectOffence(t *testing.T, v Verdict, says string) {
	t.Helper()
	if (says == "") != (len(v.Offenders) == 0) || !strings.Contains(strings.Join(v.Offenders, "\n"), says) {
		t.Errorf("got %q, want %q", v.Offenders, says)
	}
}

// Two strategies are long 3 and 1, and one is short 2. The venue takes 8 of funding, and then liquidates 1.
func TestEachWrongShareIsFound(t *testing.T) {
	const symbol = "X-USD-PERP"
	type books struct {
		moves []*pb.PositionMove
		rows  []*pb.Holding
	}
	for says, plant := range map[string]func(*books){
		"":                                func(*books) {},
		"the strategies were given -0.75": func(b *books) { b.moves = b.moves[:4] },
		"a was given -1, and its":         func(b *books) { b.moves[4].To = "a" },
		"b was given 0, and its":          func(b *books) { b.moves[4].To = "c" },
		"of the funding f":                func(b *books) { b.moves[0].Cash, b.moves[2].Cash = "-4", "0" },
		"of a is 3 with":                  func(b *books) { b.rows[0].Qty = "3" },
		"of b is 0.75 with 0 of funding":  func(b *books) { b.rows[1].Funding = "" },
		"of no strategy is 1":             func(b *books) { b.rows = append(b.rows, &pb.Holding{Symbol: symbol, Qty: "1"}) },
	} {
		funding := func(to, cash string) *pb.PositionMove {
			return &pb.PositionMove{Cause: pb.PositionMove_FUNDING, Symbol: symbol, EntryId: "f", To: to, Cash: cash}
		}
		forced := func(to, qty string) *pb.PositionMove {
			return &pb.PositionMove{Cause: pb.PositionMove_LIQUIDATION, Symbol: symbol, TradeId: "t", To: to, Qty: qty}
		}
		b := &books{
			[]*pb.PositionMove{funding("a", "-12"), funding("b", "-4"), funding("c", "8"), forced("a", "-0.75"), forced("b", "-0.25")},
			[]*pb.Holding{
				{Strategy: "a", Symbol: symbol, Qty: "2.25", Funding: "-12"}, {Strategy: "b", Symbol: symbol, Qty: "0.75", Funding: "-4"},
				{Strategy: "c", Symbol: symbol, Qty: "-2", Funding: "8"},
			},
		}
		plant(b)
		j := newJudge(nil)
		j.attribution.addTrades("a", &sim.Order{Symbol: symbol, Side: "BUY", Trades: []sim.Trade{{Qty: "3"}}})
		j.attribution.addTrades("b", &sim.Order{Symbol: symbol, Side: "BUY", Trades: []sim.Trade{{Qty: "1"}}})
		j.attribution.addTrades("c", &sim.Order{Symbol: symbol, Side: "SELL", Trades: []sim.Trade{{Qty: "2"}}})
		j.venueOrder(sim.Order{Symbol: symbol, Side: "SELL", Origin: "LIQUIDATION", Trades: []sim.Trade{{TradeID: "t", Qty: "1", At: 2e6}}})
		for _, move := range b.moves {
			j.attribution.addMove(move)
		}
		j.shares([]sim.Cash{{ID: "f", Symbol: symbol, Amount: "-8", At: 1e6}}, []sim.Symbol{{Symbol: symbol, Lot: "0.01"}})
		j.holdings("the fsm", b.rows)
		expectOffence(t, j.Verdict, says)
	}
}

func TestEachLossOfProtectionIsFound(t *testing.T) {
	for _, c := range []struct {
		answer            Answer
		status            string
		protective, shown bool
		says              string
	}{
		{Answer{Protects: true}, "NEW", true, false, ""},
		{Answer{Protects: true, Pulled: true}, "CANCELED", false, true, ""},
		{Answer{Protects: true}, "CANCELED", false, true, "never asked for that"},
		{Answer{Protects: true}, "NEW", false, false, "does not count as protective"},
		{Answer{Protects: true, Pulled: true}, "CANCELED", false, false, "does not say so"},
		{Answer{ExitRefused: true}, "NEW", false, false, "was refused"},
	} {
		j, position := newJudge(nil), &pb.Holding{Strategy: "s", Symbol: "X-USD"}
		if c.shown {
			position.UnprotectedSince = timestamppb.Now()
		}
		j.protectiveOrder("the stop", &pb.Order{Strategy: "s", Symbol: "X-USD", Protective: c.protective}, c.answer, &sim.Order{Status: c.status})
		j.protection([]Answer{c.answer}, []*pb.Holding{position})
		expectOffence(t, j.Verdict, c.says)
	}
}
