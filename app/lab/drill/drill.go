// Package drill trades on a throwaway instance while its venue misbehaves, its processes are
// killed, its disk fills and its files are damaged, and then judges the books against the venue's record.
package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truefill/truefill/app/lab/judge"
	"github.com/truefill/truefill/app/lab/sandbox"
	"github.com/truefill/truefill/pkg/store/chdb"
	"github.com/truefill/truefill/pkg/store/datadir"
	"github.com/truefill/truefill/pkg/venue"
)

// The defaults and limits of a drill.
const (
	DefaultOrders = 5000
	DefaultKills  = 20
	// DefaultLimitedOrders take about two minutes under the real rate limits.
	DefaultLimitedOrders = 900
	DefaultLatency       = 150 * time.Millisecond
	// MaxLatency leaves a request time to arrive within the lag allowance.
	MaxLatency = 500 * time.Millisecond
	MaxOrders  = 1_000_000
	MaxKills   = 10_000
)

// Options configure a drill.
type Options struct {
	// Binary is the truefill program.
	Binary string
	// Parent is where the throwaway data folder is made: by default, in the user's cache.
	Parent string
	// Venue is the one that is simulated.
	Venue venue.Adapter
	// Seed fixes the orders, the faults and the kills, but not the machine's timing.
	Seed          uint64
	Orders, Kills int
	// Latency is the round trip to the venue. Chance adds up to a third.
	Latency time.Duration
	// RealLimits has the venue enforce its rate limits. Orders then come at about the rate that it allows, and a ban fails the drill.
	RealLimits bool
	// Progress hears what the drill is doing, and how many orders have been answered.
	Progress func(doing string, orders int)
}

// Result is what a drill did and found.
type Result struct {
	Venue      string `json:"venue"`
	Seed       uint64 `json:"seed"`
	Orders     int    `json:"orders"`
	LatencyMS  int64  `json:"latency_ms"`
	RealLimits bool   `json:"real_limits"`
	// RateLimited counts the venue's answers that said to slow down.
	RateLimited int64 `json:"rate_limited"`
	// Amends counts those that were acknowledged.
	Amends int `json:"amends"`
	// Emergencies counts the halts that cancelled, and the heartbeats that lapsed.
	Emergencies int `json:"emergencies"`
	Faults      int `json:"faults"`
	Kills       int `json:"kills"`
	// Killed counts the kills of each part.
	Killed map[datadir.Part]int `json:"killed"`
	// Damages counts those done to files, and FullDisks the times that NATS could not write.
	Damages   int `json:"damages"`
	FullDisks int `json:"full_disks"`
	// Skipped says what this system would not let the drill do, and why.
	Skipped []string `json:"skipped"`
	judge.Verdict
	Passed  bool `json:"passed"`
	Seconds int  `json:"seconds"`
	// Folder is the data folder of a drill that failed, with each part's log.
	Folder string `json:"folder,omitempty"`
}

type drill struct {
	Options
	*sandbox.Sandbox
	children map[datadir.Part]*sandbox.Child
	traders  *traders
	guarded  *guarded
	result   Result
}

// Run runs a drill. Its folder is kept if it fails, unless ctx ended it. No process is left.
func Run(ctx context.Context, options Options) (Result, error) {
	started := time.Now()
	running, r, err := sandbox.New(ctx, options.Binary, options.Parent, "drill")
	if err != nil {
		return Result{}, err
	}
	d := &drill{
		Options: options, Sandbox: r, children: map[datadir.Part]*sandbox.Child{},
		result: Result{
			Venue: options.Venue.Name, Seed: options.Seed, Orders: options.Orders, LatencyMS: options.Latency.Milliseconds(),
			RealLimits: options.RealLimits, Killed: map[datadir.Part]int{}, Skipped: []string{},
		},
	}
	err = d.run(running)
	err = cmp.Or(context.Cause(running), err)
	r.Stop()

	d.result.Passed, d.result.Seconds = err == nil && d.result.Err() == nil, int(time.Since(started).Seconds())
	switch {
	case d.result.Passed || ctx.Err() != nil:
		return d.result, cmp.Or(ctx.Err(), r.Remove())
	case err != nil:
		return Result{}, fmt.Errorf("the drill with seed %d broke off, and its folder and logs are kept in %s: %w", options.Seed, r.Dir, err)
	}
	d.result.Folder = string(r.Dir)
	return d.result, nil
}

func (d *drill) run(ctx context.Context) error {
	parts := append([]datadir.Part{datadir.NATS}, datadir.Services()...)
	config := fmt.Sprintf("accounts:\n  - {name: %s, venue: %s, environment: sim, lag_allowance: %s}\n", sandbox.Account, d.Venue.Name, LagAllowance)
	if _, err := chdb.Find(); err == nil {
		parts = append(parts, datadir.ClickHouse)
	} else {
		config += "clickhouse: off\n"
	}
	d.Progress("Starting", 0)
	if err := d.Configure(config); err != nil {
		return err
	}
	err := d.start(datadir.Sim)
	if err == nil {
		d.guarded, err = d.newGuarded(ctx)
	}
	if err != nil {
		return err
	}
	if err := d.start(parts...); err != nil {
		return err
	}
	if err := d.Connect(ctx); err != nil {
		return err
	}
	if d.RealLimits {
		go d.watchForBans(ctx)
	}
	early := d.Options
	early.Orders -= 2 * lateOrders(d.Orders)
	if err := d.trade(ctx, plan(early, parts)); err != nil {
		return err
	}
	if err := judge.Settle(ctx, d.Sandbox); err != nil {
		return err
	}
	if err := d.damageFiles(ctx); err != nil {
		return err
	}
	d.Progress("Waiting for every order to settle", d.Orders)
	if err := judge.Settle(ctx, d.Sandbox); err != nil {
		return err
	}
	d.Progress("Comparing with the venue's record", d.Orders)
	for _, answer := range d.traders.answers {
		d.result.Amends += len(answer.Amends)
	}
	if d.result.RateLimited, err = d.checkLimits(ctx); err != nil {
		return err
	}
	d.result.Emergencies = d.guarded.emergencies
	d.result.Verdict, err = judge.Run(ctx, d.Sandbox, slices.Concat(d.traders.answers, d.guarded.answers))
	return err
}

// trade plays the rounds, and lets every order's story end.
func (d *drill) trade(ctx context.Context, rounds []round) error {
	group, ctx := errgroup.WithContext(ctx)
	d.traders = &traders{Sandbox: d.Sandbox, seed: d.Seed, symbols: symbolsAt(d.Venue), group: group, answers: make([]judge.Answer, d.Orders)}
	begun := make(chan struct{}, 1)
	group.Go(func() error { return d.guarded.play(ctx, begun) })
	group.Go(func() error {
		defer close(begun)
		defer d.guarded.calm.Store(true)
		for _, r := range rounds {
			select {
			case begun <- struct{}{}:
			default:
			}
			d.Progress("Trading through faults and kills", int(d.traders.answered.Load()))
			if err := d.play(ctx, r); err != nil {
				return err
			}
		}
		return d.fillDisk(ctx)
	})
	return group.Wait()
}
