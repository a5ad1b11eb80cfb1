package drill

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truefill/truefill/app/lab/judge"
	"github.com/truefill/truefill/app/lab/sandbox"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// A round waits while more stories than maxTraders are under way.
	maxTraders = 2048
	// answerPatience is how long a request may go without a definite answer before the drill fails.
	answerPatience = 2 * time.Minute
	// A resting order is looked for at the venue this often, as it may never arrive.
	fillTries = 6
)

// markets holds the simulator's standing prices and ticks, in cents.
var markets = map[string]struct{ price, tick int }{
	"BTC-USDT": {6_000_000, 1}, "ETH-USDT": {300_000, 1}, "SOL-USDT": {15_000, 1},
	"BTC-USDT-PERP": {6_000_000, 10}, "ETH-USDT-PERP": {300_000, 1},
}

// strategies share the orders, and so each position.
var strategies = []string{"alpha", "beta", "gamma"}

func symbolsAt(adapter venue.Adapter) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(markets)), func(symbol string) bool { return pb.IsPerpetual(symbol) && !adapter.Can.Perpetuals })
}

// traders play every order's story: as the strategy that owns it, and as the market that fills it.
type traders struct {
	*sandbox.Sandbox
	seed    uint64
	symbols []string
	group   *errgroup.Group
	started int
	// answers has a place for each order, which only its own trader writes.
	answers          []judge.Answer
	active, answered atomic.Int64
}

// start begins count more stories, evenly over a span of time.
func (t *traders) start(ctx context.Context, count int, span time.Duration) {
	began := time.Now()
	for i := range count {
		if wait := time.Until(began.Add(span * time.Duration(i) / time.Duration(count))); wait > time.Millisecond {
			retry.Sleep(ctx, wait)
		}
		n := t.started
		t.started++
		t.active.Add(1)
		t.group.Go(func() error {
			defer t.active.Add(-1)
			return t.play(ctx, n)
		})
	}
	retry.Sleep(ctx, time.Until(began.Add(span)))
}

// drawIntent returns an order of some hundredths of a coin, and whether it is meant to rest.
func drawIntent(random *rand.Rand, symbols []string, n, size int) (intent *pb.Intent, rests bool) {
	intent = &pb.Intent{Key: "drill-" + strconv.Itoa(n), Symbol: symbols[random.IntN(len(symbols))], Side: pb.Side_BUY, Qty: hundredths(size)}
	intent.Strategy = strategies[n%len(strategies)]
	away := 10 + random.IntN(500)
	if random.IntN(2) == 0 {
		intent.Side = pb.Side_SELL
	}
	passive, crossing := priceAway(intent.Symbol, intent.Side, away), priceAway(intent.Symbol, intent.Side, -away)
	switch kind := random.IntN(100); {
	case kind < 5 && pb.IsPerpetual(intent.Symbol):
		intent.ReduceOnly = true
	case kind < 35: // A market order.
	case kind < 45:
		intent.Price, intent.TimeInForce = crossing, pb.TimeInForce_IOC
	case kind < 50: // It expires.
		intent.Price, intent.TimeInForce = passive, pb.TimeInForce_IOC
	case kind < 53: // The venue rejects it.
		intent.Price, intent.PostOnly = crossing, true
	case kind < 54: // Truefill refuses it.
		intent.Price = passive + "5"
	default:
		intent.Price, intent.PostOnly, rests = passive, kind < 70, true
	}
	return intent, rests
}

// priceAway is some ticks from the market, on the side where an order rests.
func priceAway(symbol string, side pb.Side, ticks int) string {
	if side == pb.Side_BUY {
		ticks = -ticks
	}
	return hundredths(markets[symbol].price + ticks*markets[symbol].tick)
}

func hundredths(n int) string { return fmt.Sprintf("%d.%02d", n/100, n%100) }

func (t *traders) play(ctx context.Context, n int) error {
	random := rand.New(rand.NewPCG(t.seed, uint64(n)+1))
	size := 4 + random.IntN(60)
	intent, rests := drawIntent(random, t.symbols, n, size)
	place := func() (*pb.OrderReply, error) { return t.Client.Place(ctx, intent) }
	placed, err := insist(ctx, "placing "+intent.Key, place)
	if err != nil {
		return err
	}
	order := placed.GetOrder()
	answer := &t.answers[n]
	*answer = judge.Answer{Intent: intent, OrderID: order.GetOrderId()}
	t.answered.Add(1)
	if order == nil {
		return nil
	}

	pause := func() { retry.Sleep(ctx, between(random, 0, 400*time.Millisecond)) }
	if random.IntN(20) == 0 { // A strategy that has forgotten the answer.
		pause()
		if _, err := insist(ctx, "repeating "+intent.Key, place); err != nil {
			return err
		}
	}
	cancel := func() error {
		reply, err := insist(ctx, "cancelling "+intent.Key, func() (*pb.OrderReply, error) { return t.Client.Cancel(ctx, truefill.Ref(order)) })
		answer.Canceled = reply != nil
		return err
	}
	if random.IntN(20) == 0 { // The cancel races the order itself.
		return cancel()
	}
	if !rests {
		return nil
	}
	for range random.IntN(3) {
		pause()
		if err := t.fill(ctx, order, hundredths(1+random.IntN(size/3))); err != nil {
			return err
		}
	}
	if random.IntN(2) == 0 {
		if order, err = t.requote(ctx, random, order, size, answer); err != nil {
			return err
		}
	}
	pause()
	switch ending := random.IntN(10); {
	case ending < 3:
		return t.fill(ctx, order, "")
	case ending < 7:
		return cancel()
	case ending < 9: // The cancel races the last fill.
		if err := cancel(); err != nil {
			return err
		}
		return t.fill(ctx, order, "")
	}
	return nil // It stays open.
}

// fill trades some of an order's newest leg at the venue, or all that is left, if the order gets there and is still open.
func (t *traders) fill(ctx context.Context, order *pb.Order, qty string) error {
	var leg uint32
	for _, newest := range order.GetLegs() {
		leg = newest.GetNumber()
	}
	for range fillTries {
		_, err := t.Sim.Fill(ctx, sim.FillRequest{Ref: sim.Ref{Order: ids.Client(order.GetOrderId(), leg), Symbol: order.GetSymbol()}, Qty: qty})
		refusal, refused := errors.AsType[*sim.Error](err)
		if !refused {
			return err
		}
		if refusal.Code != "UNKNOWN_ORDER" || !retry.Sleep(ctx, 300*time.Millisecond) {
			break
		}
	}
	return nil
}

// movePositions has the venue pay funding on each position, and perhaps close some of one by force.
func (t *traders) movePositions(ctx context.Context, forced bool) error {
	for i, symbol := range t.symbols {
		if !pb.IsPerpetual(symbol) {
			continue
		}
		_, err := t.Sim.Fund(ctx, sim.FundRequest{Symbol: symbol, Rate: [...]string{"0.0001", "-0.0003"}[t.started%2]})
		if err == nil && forced {
			retry.Sleep(ctx, 3*time.Millisecond) // The venue's stamps must tell which came first.
			_, err = t.Sim.Liquidate(ctx, sim.LiquidateRequest{Symbol: symbol, Qty: "0.01", ADL: i < len(t.symbols)/2})
		}
		if _, flat := errors.AsType[*sim.Error](err); err != nil && !flat {
			return err
		}
	}
	return nil
}

// insist repeats a request until its answer is definite. The reply is nil if that is a refusal.
func insist(ctx context.Context, what string, request func() (*pb.OrderReply, error)) (*pb.OrderReply, error) {
	for deadline := time.Now().Add(answerPatience); ; {
		reply, err := request()
		refusal, refused := errors.AsType[*pb.Refusal](err)
		if err == nil {
			return reply, nil
		}
		// A price that the market would have to move for is given up, as the drill's market stands still.
		if refused && (!refusal.GetRetryable() || refusal.GetCode() == pb.CodePriceOutOfRange) && !refusal.GetEarlierAttemptMayBeLive() {
			return nil, nil
		}
		if time.Now().After(deadline) || !retry.Sleep(ctx, 200*time.Millisecond) {
			return nil, fmt.Errorf("%s got no definite answer in %s: %w", what, answerPatience, err)
		}
	}
}
