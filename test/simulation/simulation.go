// Package simulation runs the real desk and inspector against the exchange
// simulator's core, on one thread, with a fake clock and network. One seed
// decides everything, so a failure replays exactly.
//
// A run has three parts: orders under faults, healing until all is quiet, and
// winding up the orders left open. A checker watches throughout, and the books
// are compared with the venue's own record after each quiet time.
//
//	go test ./test/simulation                                                  # the quick seeds
//	go test ./test/simulation -v -from 123456                                  # as many fresh ones
//	go test ./test/simulation -run TestSeeds -v -seed 7 -trace-events          # one seed, in full
//	go test ./test/simulation -run TestSeeds -v -timeout 0 -orders 10000000    # a long run, on all cores
package simulation

import (
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
)

const (
	accountName = "sim"
	prefix      = "tfs1m0"
)

var strategies = []string{"s", "t"}

// Totals counts what runs have done.
type Totals struct {
	Seeds, Orders, ExternalOrders, Trades, Records int
	// Legs counts replacements, Stops halts, resumes and cancel-alls, and Early the requests that overtook the queue.
	Amends, FailedAmends, Resizes, Legs, Stops, Early int
	// Faults counts spells of faults, and Crashes the fsm's, ingest's and the reconciler's.
	Faults, Crashes                               int
	Doubts, NeverPlaced, Divergences, Corrections int
	Vanished, CashEntries, Moves                  int
	// These count restated trades, and PricesRefused the amends that were refused for their price.
	LateFees, CorrectedFees, LateAmounts, PricesRefused int
	// These count the orders that were protective, the exits that a limit let pass, their trims, and the losses of protection.
	Protective, ExitsPassed, Trims, Unprotected int
	// Slices counts the orders that flattens placed.
	Flattens, Slices int
	// Recovered counts the orders that were taken back after rollbacks.
	Rollbacks, Recovered int
	Simulated            time.Duration
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Seeds += other.Seeds
	t.Orders += other.Orders
	t.ExternalOrders += other.ExternalOrders
	t.Trades += other.Trades
	t.Records += other.Records
	t.Amends += other.Amends
	t.FailedAmends += other.FailedAmends
	t.Resizes += other.Resizes
	t.Legs += other.Legs
	t.Stops += other.Stops
	t.Early += other.Early
	t.Faults += other.Faults
	t.Crashes += other.Crashes
	t.Doubts += other.Doubts
	t.NeverPlaced += other.NeverPlaced
	t.Divergences += other.Divergences
	t.Corrections += other.Corrections
	t.Vanished += other.Vanished
	t.CashEntries += other.CashEntries
	t.Moves += other.Moves
	t.LateFees += other.LateFees
	t.CorrectedFees += other.CorrectedFees
	t.LateAmounts += other.LateAmounts
	t.PricesRefused += other.PricesRefused
	t.Protective += other.Protective
	t.ExitsPassed += other.ExitsPassed
	t.Trims += other.Trims
	t.Unprotected += other.Unprotected
	t.Flattens += other.Flattens
	t.Slices += other.Slices
	t.Rollbacks += other.Rollbacks
	t.Recovered += other.Recovered
	t.Simulated += other.Simulated
}

func (t Totals) String() string {
	return fmt.Sprintf("%d orders, %d seeds, %d faults, %d crashes; %d external orders, %d trades, %d ledger records, "+
		"%d amends (%d failed), %d resizes, %d new legs, %d stops, %d taken early, "+
		"%d late fees, %d corrected fees, %d late amounts, %d amends refused for their price, "+
		"%d protective orders, %d exits past a limit, %d trims, %d losses of protection, %d flattens with %d orders, "+
		"%d doubts, %d never placed, %d divergences, %d corrections, %d vanished, %d cash entries, %d position moves, %d rollbacks, %d recovered; %s simulated",
		t.Orders, t.Seeds, t.Faults, t.Crashes, t.ExternalOrders, t.Trades, t.Records,
		t.Amends, t.FailedAmends, t.Resizes, t.Legs, t.Stops, t.Early,
		t.LateFees, t.CorrectedFees, t.LateAmounts, t.PricesRefused,
		t.Protective, t.ExitsPassed, t.Trims, t.Unprotected, t.Flattens, t.Slices,
		t.Doubts, t.NeverPlaced, t.Divergences, t.Corrections, t.Vanished, t.CashEntries, t.Moves, t.Rollbacks, t.Recovered, t.Simulated.Round(time.Second))
}

// Result is the end of one run.
type Result struct {
	Totals
	// LedgerHash is the last record's, and so stands for the whole ledger.
	LedgerHash []byte
}

// world is one run.
type world struct {
	clock
	dice
	plan     plan
	settings account.Settings
	trace    io.Writer
	totals   Totals

	weather    weather
	venue      *venueModel
	ledger     *ledgerModel
	inbox      *inboxModel
	ingest     *ingestModel
	reconciler *reconcilerModel
	clients    *clients
	checker    *checker
	// fsm is the newest process. It may be down, and a paused one may live on beside it.
	fsm       *fsmProcess
	processes []*fsmProcess
	// losses is nil until the ledger has gone back, and evidence is what a new writer will find of that.
	losses   *lossChecker
	evidence evidence
}

// violation is a broken promise. It ends the run as a panic, from however deep in the event loop.
type violation string

func (w *world) fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

// must fails the run on an error that no fault explains.
func (w *world) must(err error) {
	if err != nil {
		w.fail("unexpected error: %v", err)
	}
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%11.6f %s\n", w.elapsed.Seconds(), fmt.Sprintf(format, args...))
	}
}

// Run runs one seed, and writes all that happens to trace unless that is nil.
func Run(seed uint64, trace io.Writer) (result Result, err error) {
	w := &world{dice: newDice(seed), trace: trace, totals: Totals{Seeds: 1}}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("seed %d, at %.6f s: %s\n%s", seed, w.elapsed.Seconds(), cause, w.plan)
		default:
			err = fmt.Errorf("seed %d, at %.6f s: panic: %v\n%s", seed, w.elapsed.Seconds(), cause, debug.Stack())
		}
		w.totals.Simulated = w.elapsed
		result.Totals = w.totals
	}()
	w.start(seed)
	defer w.reconciler.stop()
	w.run()
	return Result{LedgerHash: w.ledger.tail().GetHash()}, nil
}

func (w *world) start(seed uint64) {
	w.plan = planOf(seed, w.dice)
	w.tracef("%s", w.plan)
	w.settings = account.Defaults(accountName)
	w.settings.Venue, w.settings.Environment = "binance", "production" // A simulated account would not wait for REST.
	w.settings.LagAllowance, w.settings.ReconcileInterval = w.plan.lagAllowance, w.plan.reconcileInterval

	w.checker = newChecker(w)
	w.venue = newVenue(w)
	w.settings.Limits, w.settings.EachStrategy = w.plan.accountLimits.settings(w.venue.x.Markets()), w.plan.strategyLimits.settings(w.venue.x.Markets())
	w.ledger = newLedger(w)
	w.inbox = &inboxModel{world: w}
	w.clients = &clients{world: w}
	w.ingest = &ingestModel{world: w}
	w.reconciler = &reconcilerModel{world: w}
	w.ingest.start()
	w.startFSM(0)
}

func (w *world) run() {
	w.runUntil("opened", func() bool { return w.checker.live || (len(w.plan.faults) > 0 && len(w.ledger.records) > 0) })

	healAt := w.elapsed + w.plan.duration
	w.clients.begin()
	w.venue.beginTrading()
	w.scheduleFaults()
	w.scheduleRollbacks()
	w.after(w.plan.duration, w.heal)
	w.runUntil("healed", func() bool { return w.elapsed >= healAt })
	if w.plan.rollbacks > 0 {
		w.windUpRollback()
		return
	}

	// A busted trade shows nothing until its audit, a lag allowance later.
	w.runUntilQuiet(w.plan.lagAllowance + time.Duration(3+w.plan.symbols)*w.plan.reconcileInterval)
	w.checker.checkExitsFit()
	for w.checker.checkGuard(); w.clients.liftStops(); {
		w.runUntilQuiet(w.plan.reconcileInterval)
	}
	w.compare()

	w.tracef("winding up")
	w.clients.cancelTheRest()
	w.venue.cancelByHand()
	w.runUntilQuiet(2 * w.plan.reconcileInterval)
	w.compare()
	w.flattenTheRest()
	w.compareReplays()
	if open := w.fsm.book.Len(); open > 0 {
		w.fail("not settled: %d orders are still in memory", open)
	}
}

// runUntil runs the world, a moment at a time.
func (w *world) runUntil(what string, done func() bool) {
	for giveUp := w.elapsed + time.Hour; !done(); w.reconciler.step() {
		if w.elapsed > giveUp {
			w.fail("never %s: %s", what, w.unrest())
		}
	}
}

func (w *world) runUntilQuiet(span time.Duration) {
	began := w.elapsed
	w.runUntil("quiet", func() bool {
		if w.elapsed-max(began, w.checker.busyAt) < span {
			return false
		}
		if w.unrest() != "" {
			began = w.elapsed
		}
		return began != w.elapsed && w.fsm.idle()
	})
}
