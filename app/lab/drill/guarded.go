package drill

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/truefill/truefill/app/lab/judge"
	"github.com/truefill/truefill/app/lab/sandbox"
	"github.com/truefill/truefill/app/stack"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

const guardedStrategy = "guarded"

// The venue never closes the guarded position by force, so nothing but Truefill can end its stops.
// Where stops are for perpetuals, that takes a symbol of its own.
const guardedSpot, guardedPerpetual = "ETH-USDT", "LTC-USDT-PERP"

// maxEmergencies keeps its stops within what the venues let an account have.
const maxEmergencies = 20

// guarded is a strategy that keeps a position under stops, and has one emergency after another.
type guarded struct {
	*sandbox.Sandbox
	// stops is false where Truefill places none.
	stops       bool
	symbol      string
	answers     []judge.Answer
	emergencies int
	// calm is set once the last fault and kill are over.
	calm atomic.Bool
}

// newGuarded needs the simulator, and must come before the services read its symbols.
func (d *drill) newGuarded(ctx context.Context) (*guarded, error) {
	g := &guarded{Sandbox: d.Sandbox, stops: d.Venue.Can.Triggers, symbol: guardedSpot}
	if !g.stops || !d.Venue.Can.Perpetuals {
		return g, nil
	}
	g.symbol = guardedPerpetual
	return g, insistOn(ctx, func() error {
		venue, err := stack.SimClient(d.Dir, "")
		if err == nil {
			_, err = venue.List(ctx, sim.ListRequest{Symbol: g.symbol, Price: priceAway(guardedSpot, pb.Side_BUY, 0), Tick: "0.01", Lot: "0.01"})
		}
		return err
	})
}

// await repeats a step. Each fault or kill can prolong a doubt, so only a wait that began after the last of them may fail.
func (g *guarded) await(ctx context.Context, step func() error) error {
	for {
		calm := g.calm.Load()
		if err := insistFor(ctx, answerPatience, step); err == nil || calm || ctx.Err() != nil {
			return err
		}
	}
}

// play has an emergency for each round, as far as it can keep up, and one of each kind at least.
// Its stops are then cancelled by hand, which must leave the position shown as unprotected.
func (g *guarded) play(ctx context.Context, rounds <-chan struct{}) error {
	for g.emergencies < maxEmergencies {
		if _, more := <-rounds; !more && g.emergencies >= 2 {
			break
		}
		if err := g.emergency(ctx); err != nil {
			return fmt.Errorf("the guarded strategy: %w", err)
		}
	}
	for i := range g.answers {
		if answer := &g.answers[i]; answer.Protects && answer.OrderID != "" {
			_, err := g.Sim.Cancel(ctx, sim.Ref{Order: answer.OrderID, Symbol: g.symbol})
			if _, refused := errors.AsType[*sim.Error](err); err != nil && !refused {
				return err
			}
			answer.Pulled = err == nil
		}
	}
	return nil
}

// place returns the order once it rests or has ended, or nil if it was refused.
func (g *guarded) place(ctx context.Context, answer judge.Answer) (order *pb.Order, err error) {
	intent := answer.Intent
	intent.Strategy, intent.Symbol, intent.Key = guardedStrategy, g.symbol, "guarded-"+strconv.Itoa(len(g.answers))
	reply, err := insist(ctx, "placing "+intent.Key, func() (*pb.OrderReply, error) {
		reply, err := g.Client.Place(ctx, intent)
		if refusal, _ := errors.AsType[*pb.Refusal](err); refusal.GetCode() == pb.CodeHeartbeatLapsed { // Only its exit is placed then.
			answer.ExitRefused = true
			return nil, nil
		}
		return reply, err
	})
	answer.OrderID = reply.GetOrder().GetOrderId()
	if g.answers = append(g.answers, answer); reply == nil {
		return nil, err
	}
	err = g.await(ctx, func() (err error) {
		order, err = g.Client.Get(ctx, truefill.Ref(reply.GetOrder()))
		rests := order.GetStatus() == pb.Status_WORKING && (intent.GetPrice() != "" || answer.Protects)
		if err == nil && !rests && !order.Done() {
			err = fmt.Errorf("%s is still %s", intent.Key, order.GetStatus())
		}
		return err
	})
	return order, err
}

func (g *guarded) emergency(ctx context.Context) error {
	for tries := 0; ; tries++ { // A fault can end an order unfilled.
		bought, err := g.place(ctx, judge.Answer{Intent: &pb.Intent{Side: pb.Side_BUY, Qty: "0.1"}})
		if err != nil || tries == fillTries {
			return err
		}
		if bought.GetStatus() == pb.Status_FILLED {
			break
		}
	}
	if g.stops {
		stop := &pb.Intent{Side: pb.Side_SELL, Qty: "0.02", Trigger: pb.Trigger_STOP_LOSS, TriggerPrice: priceAway(guardedSpot, pb.Side_BUY, 20_000)}
		stop.ReduceOnly = pb.IsPerpetual(g.symbol)
		if _, err := g.place(ctx, judge.Answer{Intent: stop, Protects: true}); err != nil {
			return err
		}
	}
	if _, err := g.place(ctx, judge.Answer{Intent: &pb.Intent{Side: pb.Side_BUY, Qty: "0.02", Price: priceAway(guardedSpot, pb.Side_BUY, 900)}}); err != nil {
		return err
	}
	g.answers[len(g.answers)-1].Canceled = true // Either emergency must take this one.
	if g.emergencies++; g.emergencies%2 == 1 {
		return g.halt(ctx)
	}
	return g.lapse(ctx)
}

func (g *guarded) halt(ctx context.Context) error {
	halt := &pb.HaltRequest{Strategy: guardedStrategy, Key: "halt-" + strconv.Itoa(g.emergencies), Reason: "the drill", Cancel: true}
	if err := g.await(ctx, func() error { _, err := g.Client.Halt(ctx, halt); return err }); err != nil {
		return err
	}
	return g.await(ctx, func() error { _, err := g.Client.Resume(ctx, &pb.ResumeRequest{Strategy: guardedStrategy}); return err })
}

// lapse sends one heartbeat and no other, and exits a part of the position once the guard has fired.
func (g *guarded) lapse(ctx context.Context) error {
	beat := func(timeoutMs uint32) error {
		return g.await(ctx, func() error {
			return g.Client.Heartbeat(ctx, &pb.Heartbeat{Strategy: guardedStrategy, TimeoutMs: timeoutMs})
		})
	}
	if err := beat(500); err != nil {
		return err
	}
	if err := g.await(ctx, func() error {
		for _, guard := range g.Client.Status(ctx).Accounts[0].Books.GetGuards() {
			if guard.GetLapsed() {
				return nil
			}
		}
		return errors.New("its heartbeat has not lapsed")
	}); err != nil {
		return err
	}
	if _, err := g.place(ctx, judge.Answer{Intent: &pb.Intent{Side: pb.Side_SELL, Qty: "0.01"}}); err != nil {
		return err
	}
	return beat(0)
}
