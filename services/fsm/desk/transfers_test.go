package desk

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/pb"
)

// give sends a transfer of the perpetual, unless it is changed.
func (b *bench) give(key, from, to, qty string, change ...func(*pb.TransferRequest)) *pb.TransferReply {
	request := &pb.TransferRequest{Key: key, Symbol: swap, From: from, To: to, Qty: qty, Price: "90", Reason: "why"}
	for _, apply := range change {
		apply(request)
	}
	envelope := b.stamp(&pb.Envelope{Body: &pb.Envelope_Transfer{Transfer: request}})
	b.deliver(envelope)
	return b.answers[envelope.GetReplyTo()].(*pb.TransferReply)
}

func ofSpot(r *pb.TransferRequest) { r.Symbol = "x-usd" }
func dryRun(r *pb.TransferRequest) { r.DryRun = true }

func (b *bench) balanceOfX(free string) {
	b.wait(time.Second)
	b.deliver(&pb.Envelope{Body: &pb.Envelope_Verification{Verification: &pb.Verification{
		Epoch: b.stream().Epoch, StartedAt: pb.At(b.now), VenueTime: pb.At(b.now), Balances: []*pb.Balance{{Asset: "X", Free: free, Locked: "0"}},
	}}})
}

func TestATransferIsDoneOnceAndItsDryRunForetellsIt(t *testing.T) {
	b := sharingBench(t)
	b.hold("a", "3", "100")
	tried := b.give("k", "a", "b", "1", dryRun)
	b.expectHoldings("a 3 at 100")
	done := b.give("k", "a", "b", "1")
	for i, want := range done.GetPositions() {
		if !proto.Equal(tried.GetPositions()[i], want) {
			t.Errorf("the dry run gave %v, and the transfer %v", tried.GetPositions()[i], want)
		}
	}
	b.wait(1000 * time.Hour)
	b.restart()
	again := b.give("k", "a", "b", "1.0", func(r *pb.TransferRequest) { r.Reason = "in other words" })
	if done.GetRepeated() || !again.GetRepeated() || !proto.Equal(again.GetMove(), done.GetMove()) || !b.give("k", "a", "b", "1", dryRun).GetRepeated() {
		t.Errorf("first %v, and then %v", done, again)
	}
	if refusal := b.give("k", "a", "b", "2").GetError(); refusal.GetCode() != pb.CodeKeyConflict {
		t.Errorf("other terms get %v", refusal)
	}
	b.expectHoldings("a 2 at 100 realised -10", "b 1 at 90")
}

func TestATransfersRefusalNamesTheCause(t *testing.T) {
	b := sharingBench(t)
	b.hold("mm", "3", "100")
	price := func(text string) func(*pb.TransferRequest) { return func(r *pb.TransferRequest) { r.Price = text } }
	for want, reply := range map[string]*pb.TransferReply{
		"INVALID_TERMS: needs a strategy":         b.give("k", "", "", "1"),
		"INVALID_TERMS: both are":                 b.give("k", "mm", "mm", "1"),
		"INVALID_QTY: is 0":                       b.give("k", "", "mm", "-0"),
		"INVALID_QTY: no separators":              b.give("k", "", "mm", "1,5"),
		"INVALID_QTY: worth more":                 b.give("k", "", "mm", "1e19"),
		"INVALID_PRICE: needs a price":            b.give("k", "", "mm", "1", price("")),
		"INVALID_PRICE: price":                    b.give("k", "", "mm", "1", price("-1")),
		"UNKNOWN_SYMBOL: did you mean X-USD":      b.give("k", "", "mm", "1", func(r *pb.TransferRequest) { r.Symbol = "X/USD" }),
		"INVALID_STRATEGY: did you mean mm":       b.give("k", "", "MM", "1"),
		"INVALID_STRATEGY: leave a side out":      b.give("k", "mm", "unassigned", "1"),
		"INVALID_STRATEGY: nothing to take":       b.give("k", "typo", "mm", "1"),
		"INSUFFICIENT_FUNDS: 0 X can be assigned": b.give("k", "", "mm", "1", ofSpot),
	} {
		if code, words, _ := strings.Cut(want, ": "); reply.GetError().GetCode() != code || !strings.Contains(reply.GetError().GetMessage(), words) {
			t.Errorf("got %v; want %s", reply.GetError(), want)
		}
	}
	b.expectHoldings("mm 3 at 100")
}

func TestOpeningInventoryComesFromTheBalanceAndLeavesNoShort(t *testing.T) {
	b := sharingBench(t)
	manual := b.forced(pb.Origin_MANUAL, "10", "80", "0")
	manual.Symbol = "X-USD"
	b.report(manual)
	b.balanceOfX("70")
	if move := b.give("first", "", "a", "60", ofSpot).GetMove(); move.GetOpeningQty() != "50" {
		t.Errorf("the move is %v", move)
	}
	if refusal := b.give("second", "", "b", "11", ofSpot).GetError(); !strings.HasPrefix(refusal.GetMessage(), "10 X can be assigned") {
		t.Errorf("more than the balance gets %v", refusal)
	}
	b.give("second", "", "b", "10", ofSpot)
	b.restart()
	b.expectHoldings("nobody 0 realised 100", "a 60 at 90", "b 10 at 90")
	if whole, _ := b.book.AccountExposure("X-USD"); whole.Qty.String() != "70" {
		t.Errorf("the account holds %s", whole.Qty)
	}
}

func TestAnInheritedShortIsAssignedAndThenFunded(t *testing.T) {
	b := perpetualBench(t)
	b.pass(0, "-3", b.now.Add(-time.Hour))
	before := b.now
	b.give("k", "", "s", "-3")
	b.cash(pb.CashEntry_FUNDING, "1", before)
	b.cash(pb.CashEntry_FUNDING, "2", b.now)
	b.expectHoldings("nobody 0 funding 1", "s -3 at 90 funding 2")
}

// recovered has the venue show a filled order that the ledger lacks, and returns the intent that reclaims it.
func (b *bench) recovered(qty string) *pb.Envelope {
	intent := b.onSwap("s", pb.Side_BUY, qty, false)
	id := b.orderID("s", intent.GetPlace().GetKey()).Client(0)
	b.report(&pb.Report{
		Source: pb.Source_REST, Symbol: swap, VenueOrderId: id, ClientOrderId: id, Status: pb.Status_FILLED, CumQty: qty,
		Side: pb.Side_BUY, Type: pb.OrderType_LIMIT, TimeInForce: pb.TimeInForce_GTC, Qty: qty, Price: "100",
		Trades: []*pb.Trade{{TradeId: id, Qty: qty, Price: "100", Fee: "1", FeeAsset: "USD", VenueTime: pb.At(b.now)}},
	})
	return intent
}

func TestAReclaimedOrderTakesItsSharesAlong(t *testing.T) {
	b := sharingBench(t)
	intent := b.recovered("2")
	b.cash(pb.CashEntry_FUNDING, "-3", b.now)
	b.report(b.forced(pb.Origin_LIQUIDATION, "-1", "80", "2"))
	b.expectHoldings("nobody 1 at 100 realised -20 fees 3 funding -3")
	b.try(intent, "FILLED")
	b.expectHoldings("s 1 at 100 realised -20 fees 3 funding -3")
}

func TestAnOrderThatWasTransferredIsNotReclaimedTwice(t *testing.T) {
	for _, parts := range [][]string{{"2"}, {"0.5", "1.5"}, {"0.5"}} {
		b := sharingBench(t)
		intent := b.recovered("2")
		for i, qty := range parts {
			b.give(fmt.Sprint(i), "", "s", qty)
		}
		b.restart()
		b.try(intent, "FILLED")
		b.expectHoldings("s 2 at 100 fees 1")
	}
}

func TestAnOrderThatWasTransferredToAnotherStrategyCountsOnce(t *testing.T) {
	b := sharingBench(t)
	b.hold("other", "1", "50")
	intent := b.recovered("2")
	b.give("k", "", "other", "2")
	b.cash(pb.CashEntry_FUNDING, "-3", b.now)
	b.restart()
	b.try(intent, "FILLED")
	b.expectHoldings("other 1 at 50 funding -1", "s 2 at 100 fees 1 funding -2")
	for _, h := range b.book.Account.Handovers {
		if !h.UnmarkedQty.IsZero() || !h.Gain.IsZero() {
			t.Errorf("today's profit still leaves out %+v", h)
		}
	}
}

func TestUndoneOpeningInventoryGoesBackToTheBalance(t *testing.T) {
	b := sharingBench(t)
	b.balanceOfX("70")
	mistyped := func(r *pb.TransferRequest) { r.Price = "9000" }
	b.give("wrong", "", "a", "60", ofSpot, mistyped)
	b.expectHoldings("a 60 at 9000")
	b.restart()
	b.give("undo", "a", "", "60", ofSpot, mistyped)
	b.expectHoldings()
	if move := b.give("right", "a", "", "-60", ofSpot).GetMove(); move.GetTo() != "a" || move.GetQty() != "60" || move.GetOpeningQty() != "60" {
		t.Errorf("the move is %v", move)
	}
	b.expectHoldings("a 60 at 90")
	b.give("no-undoing", "a", "", "60", ofSpot, mistyped)
	b.expectHoldings("nobody 60 at 9000", "a 0 realised 534600")
}

func TestCoinsSoldSinceTheBalanceWasReadCannotBeAssigned(t *testing.T) {
	b := sharingBench(t)
	b.balanceOfX("60")
	sale := b.forced(pb.Origin_MANUAL, "-25", "80", "0")
	sale.Symbol = "X-USD"
	b.report(sale)
	if refusal := b.give("k", "", "a", "60", ofSpot).GetError(); !strings.HasPrefix(refusal.GetMessage(), "35 X can be assigned") {
		t.Errorf("got %v", refusal)
	}
	b.wait(time.Minute)
	b.balanceOfX("35")
	if refusal := b.give("k", "", "a", "35", ofSpot).GetError(); refusal != nil {
		t.Errorf("got %v", refusal)
	}
}
