// Package bench measures Truefill end to end, on a throwaway instance with default settings.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/retry"
	"github.com/truefill/truefill/pkg/rig"
)

// The defaults and limits of a run.
const (
	DefaultDuration = 8 * time.Second
	DefaultInFlight = 1024
	MaxDuration     = 10 * time.Minute
	MaxOrders       = 2_000_000 // The check of the books holds about 1 kB for each.
	MaxInFlight     = 8192
)

const (
	idleOrders = 300
	idleGap    = 3 * time.Millisecond
	// A run that completes no order for this long has failed.
	stallPatience = 30 * time.Second
)

// Options configure a run.
type Options struct {
	// Binary is the truefill program.
	Binary string
	// Dir is where the throwaway data folder is made: by default, in the user's cache. Its disk sets the cost of an fsync.
	Dir string
	// Orders, if set, ends the load in place of Duration.
	Orders   int
	Duration time.Duration
	// InFlight is how many orders are kept unfinished at once.
	InFlight int
	// Progress hears what the run is doing, and Log the instance's log. They may be written to concurrently.
	Progress, Log io.Writer
}

// Result holds a run's figures.
type Result struct {
	// An order counts when its client knows that it is filled.
	OrdersPerSecond int `json:"orders_per_second"`
	// From the call to Place until the simulator has read the request, one order at a time.
	IntentToWireP50 int64 `json:"intent_to_wire_p50_us"`
	IntentToWireP99 int64 `json:"intent_to_wire_p99_us"`
	// From one publish to a synced stream until its acknowledgement.
	SyncedPublishP50       int64 `json:"synced_publish_p50_us"`
	ReplayEventsPerSecond  int   `json:"replay_events_per_second"`
	RawReadEventsPerSecond int   `json:"raw_read_events_per_second"`

	Orders    int     `json:"orders"`
	Seconds   float64 `json:"seconds"`
	InFlight  int     `json:"in_flight"`
	Events    int     `json:"events"`
	Analytics bool    `json:"analytics"`
	// How long after the load ClickHouse had all of it.
	AnalyticsLagMS int64 `json:"analytics_lag_ms"`
	// The orders that were found equal in our books and the simulator's record.
	OrdersChecked int `json:"orders_checked"`
}

// instance is a child `truefill up`.
type instance struct{ *rig.Rig }

// Run starts an instance, measures it, checks its books and removes it.
func Run(ctx context.Context, options Options) (Result, error) {
	options.Duration, options.InFlight = cmp.Or(options.Duration, DefaultDuration), cmp.Or(options.InFlight, DefaultInFlight)
	step := func(what string) { fmt.Fprintln(options.Progress, what) }

	step("Starting a throwaway instance")
	ctx, throwaway, err := rig.New(ctx, options.Binary, options.Dir, "bench")
	if err != nil {
		return Result{}, err
	}
	in := &instance{throwaway}
	defer func() {
		in.Stop()
		if err := in.Remove(); err != nil {
			fmt.Fprintln(options.Log, err)
		}
	}()
	if _, err := in.Start(options.Log, "up"); err != nil {
		return Result{}, err
	}
	if err := in.Connect(ctx); err != nil {
		return Result{}, err
	}
	analyst, err := in.Analyst()
	if err != nil {
		return Result{}, err
	}

	r := Result{InFlight: options.InFlight, Analytics: analyst != ""}
	for _, phase := range []struct {
		name string
		run  func(context.Context, *Result) error
	}{
		{"Timing a synced publish", in.timePublish},
		{"Timing one order at a time", in.timeIdleOrders},
		{"Placing orders at full speed", func(ctx context.Context, r *Result) error { return in.load(ctx, options, r) }},
		{"Waiting for the projection", in.timeProjection},
		{"Replaying the ledger", in.timeReplay},
		{"Checking the books against the simulator's record", in.checkBooks},
	} {
		step(phase.name)
		if err := phase.run(ctx, &r); err != nil {
			return Result{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	return r, nil
}

// The starts of the keys of the two kinds of order.
const idleKey, loadKey = "idle-", "load-"

func marketOrder(key string, n int64) *pb.Intent {
	intent := &pb.Intent{Key: key + strconv.FormatInt(n, 10), Symbol: "BTC-USDT", Side: pb.Side_BUY, Qty: "0.001"}
	if n%2 == 1 {
		intent.Side = pb.Side_SELL
	}
	return intent
}

// fill places one market order, and returns once it is known to be filled.
func (in *instance) fill(ctx context.Context, key string, n int64) (*pb.Order, error) {
	intent := marketOrder(key, n)
	for {
		reply, err := in.Client.PlaceAndWait(ctx, intent)
		if err == nil && reply.GetOrder().GetStatus() == pb.Status_FILLED {
			return reply.GetOrder(), nil
		}
		if err == nil {
			return nil, fmt.Errorf("order %s ended %s: %s", intent.Key, reply.GetOrder().GetStatus(), reply.GetOrder().GetEndReason().GetMessage())
		}
		// A strategy would back off and repeat its key, and the time counts.
		refusal, _ := errors.AsType[*pb.Refusal](err)
		if refusal.GetCode() != pb.CodeOverloaded || !retry.Sleep(ctx, 10*time.Millisecond) {
			return nil, fmt.Errorf("order %s: %w", intent.Key, err)
		}
	}
}

func (in *instance) load(ctx context.Context, options Options, r *Result) error {
	ctx, stalled := context.WithCancelCause(ctx)
	defer stalled(nil)
	var next, done atomic.Int64
	go func() {
		for seen := int64(0); retry.Sleep(ctx, stallPatience); seen = done.Load() {
			if done.Load() == seen {
				stalled(fmt.Errorf("no order was completed in %s, with %d done", stallPatience, seen))
			}
		}
	}()

	started := time.Now()
	// The time is checked before a number is taken, so that the numbers placed have no gap.
	take := func() (n int64, wanted bool) {
		if options.Orders == 0 && next.Load() > 0 && time.Since(started) >= options.Duration {
			return 0, false
		}
		n = next.Add(1)
		return n, n <= int64(cmp.Or(options.Orders, MaxOrders))
	}
	workers, working := errgroup.WithContext(ctx)
	for range options.InFlight {
		workers.Go(func() error {
			// With a context of its own, a worker's calls contend for no other's lock.
			working, cancel := context.WithCancel(working)
			defer cancel()
			for n, wanted := take(); wanted; n, wanted = take() {
				if _, err := in.fill(working, loadKey, n); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	elapsed := time.Since(started)
	r.Orders, r.Seconds = int(done.Load()), elapsed.Round(time.Millisecond).Seconds()
	r.OrdersPerSecond = perSecond(r.Orders, elapsed)
	return nil
}

func (in *instance) timeProjection(ctx context.Context, r *Result) error {
	if !r.Analytics {
		return nil
	}
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if err := in.Client.AwaitAnalytics(ctx); err != nil {
		return err
	}
	r.AnalyticsLagMS = time.Since(started).Milliseconds()
	return nil
}

func perSecond(count int, elapsed time.Duration) int { return int(float64(count) / elapsed.Seconds()) }
