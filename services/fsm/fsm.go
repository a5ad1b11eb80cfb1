// Package fsm is the service that decides. For each account it reads the inbox,
// appends what it decided to the ledger, and only then replies and calls the venue.
package fsm

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/truefill/truefill/pkg/account"
	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/haltfile"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/retry"
	"github.com/truefill/truefill/pkg/tracing"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	rulesRefresh = time.Minute
	rulesRetry   = time.Second
	// rulesWait is how long start-up waits for the rules before it serves without them.
	rulesWait = 2 * time.Second
)

// Account is an account and its way to the venue.
type Account struct {
	Settings account.Settings
	Venue    venue.Trader
	// Budget, if set, is the one that Venue draws on. It is only reported.
	Budget *venue.Budget
	// Halts is where a halt is left when NATS cannot carry it.
	Halts haltfile.Folder
}

// Run serves the accounts until ctx ends, with their indexes under dir. It rides
// out outages, and returns an error only for what no retry can mend.
func Run(ctx context.Context, conn *bus.Conn, accounts []Account, dir string, log *slog.Logger) error {
	for _, a := range accounts {
		if refusal := a.Venue.Capabilities().CheckCancelAfter(a.Settings.Venue, a.Settings.CancelAfter); refusal != nil {
			return fmt.Errorf("account %s: cancel_after: %w", a.Settings.Name, refusal)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, a := range accounts {
		metrics := newMetrics(a.Settings.Name)
		w := &worker{
			Account: a, conn: conn, name: rand.Text(), wire: newWire(a, metrics, tracing.From(ctx)),
			canTrade: make(chan struct{}), metrics: metrics, warnings: rate.NewLimiter(warningRate, warningBurst),
			dir: filepath.Join(dir, a.Settings.Name), log: log.With("account", a.Settings.Name),
		}
		defer w.wire.spans.close()
		w.modeProblem.Store(pb.Refuse(pb.CodeVenueUnavailable, "the account's mode has not been checked yet"))
		rulesKnown, modeKnown := make(chan struct{}), make(chan struct{})
		group.Go(func() error { return w.keepAccountChecked(ctx, sync.OnceFunc(func() { close(modeKnown) })) })
		if a.Settings.CancelAfter > 0 && !a.Settings.WatchOnly {
			group.Go(func() error { w.keepCountdown(ctx); return nil })
		}
		group.Go(func() error { w.wire.run(ctx); return nil })
		group.Go(func() error { w.keepRules(ctx, rulesKnown); return nil })
		group.Go(func() error {
			wait, stop := context.WithTimeout(ctx, rulesWait)
			defer stop()
			for _, known := range []chan struct{}{rulesKnown, modeKnown} {
				select {
				case <-known:
				case <-wait.Done():
				}
			}
			return retry.Forever(ctx, w.log, "the fsm", func(ctx context.Context) error {
				return conn.WithLease(ctx, "fsm."+a.Settings.Name, w.name, w.serve)
			})
		})
	}
	return group.Wait()
}

// worker is what outlives one spell as an account's writer.
type worker struct {
	Account
	conn *bus.Conn
	name string
	dir  string
	log  *slog.Logger
	wire *wire

	metrics  *metrics
	warnings *rate.Limiter

	// tailLost says that the index has shown the ledger to be shorter than it was, and that no record says so yet.
	tailLost bool

	rules                         atomic.Pointer[map[string]venue.Instrument]
	modeProblem, countdownProblem atomic.Pointer[pb.Refusal]
	// canTrade has no buffer, so that only a writer that is turning now can renew the countdown.
	canTrade chan struct{}
}

func (w *worker) keepRules(ctx context.Context, known chan<- struct{}) {
	for pause, failing := time.Duration(0), false; retry.Sleep(ctx, pause); {
		instruments, err := w.Venue.Instruments(ctx)
		if err != nil {
			if !failing && ctx.Err() == nil {
				w.log.Warn("cannot read the venue's trading rules", "error", err)
			}
			pause, failing = rulesRetry, true
			continue
		}
		if w.rules.Swap(&instruments) == nil {
			close(known)
		}
		pause, failing = rulesRefresh, false
	}
}
