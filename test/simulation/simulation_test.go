package simulation

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"
)

var (
	seedFlag      = flag.Uint64("seed", 0, "run this one seed")
	traceFlag     = flag.Bool("trace-events", false, "with -seed, print all that happens")
	ordersFlag    = flag.Int("orders", 24_000, "TestSeeds runs seeds, on all cores, until they have made this many orders")
	smallFlag     = flag.Int("small-orders", 4_000, "the same for TestSmallSeeds")
	amendFlag     = flag.Int("amend-orders", 8_000, "the same for TestAmendSeeds")
	perpetualFlag = flag.Int("perpetual-orders", 4_000, "the same for TestPerpetualSeeds")
	rollbackFlag  = flag.Int("rollback-orders", 3_000, "the same for TestRollbackSeeds")
	withFlag      = flag.String("with", "", "run only the seeds that have this fault, or this kind of rollback")
	fromFlag      = flag.Uint64("from", 1, "the first seed of each test, counted within its own billion")
	failuresFlag  = flag.Int("failures", 1, "stop after this many seeds have failed")
)

func TestMain(m *testing.M) {
	// A run's heap is small and short-lived, so the default would collect all the time.
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

// firstSeed takes any number, such as the time, and keeps each test to its own kind of seed.
func firstSeed() uint64 { return *fromFlag % FirstPerpetualSeed }

func report(t *testing.T, seed uint64, err error) {
	t.Errorf("%v\nreplay: go test ./test/simulation -run TestSeeds -v -seed %d -trace-events", err, seed)
}

// A busy account hides faults, since its next trade mends what the last one left wrong.
func TestSmallSeeds(t *testing.T) {
	runMany(t, firstSeed(), *smallFlag, func(p plan) bool { return p.orders <= 40 })
}

// Amends and stops meet faults most often in short runs that are full of them.
func TestAmendSeeds(t *testing.T) {
	runMany(t, firstSeed(), *amendFlag, func(p plan) bool {
		return p.amends > 0.5 && p.orders >= 40 && p.orders <= 200 && p.duration <= time.Minute && p.lagAllowance <= time.Minute && len(p.faults) > 0
	})
}

// In this run the venue changes a fee and changes it back, and the audit comes while that could still be lag.
func TestAFeeThatGoesBackIsCorrected(t *testing.T) { runOne(t, 9250) }

func TestSeeds(t *testing.T) {
	if *seedFlag != 0 {
		runOne(t, *seedFlag)
		return
	}
	runMany(t, firstSeed(), *ordersFlag, func(plan) bool { return true })
}

func TestPerpetualSeeds(t *testing.T) {
	runMany(t, FirstPerpetualSeed+firstSeed(), *perpetualFlag, func(p plan) bool { return p.orders <= 200 })
}

func TestRollbackSeeds(t *testing.T) {
	runMany(t, FirstRollbackSeed+firstSeed(), *rollbackFlag, func(p plan) bool { return p.orders <= 200 })
}

func runMany(t *testing.T, from uint64, orders int, wanted func(plan) bool) {
	named := func(f fault) bool { return f.name == *withFlag }
	if *withFlag != "" && !slices.ContainsFunc(faults, named) && !slices.Contains(rollbacks, rollback(*withFlag)) {
		t.Fatalf("there is no fault %q", *withFlag)
	}
	var (
		mu       sync.Mutex
		workers  sync.WaitGroup
		totals   Totals
		failures int
	)
	next, began, shown := from, time.Now(), time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for totals.Orders < orders && failures < *failuresFlag {
				seed := next
				next++
				if p := planOf(seed, newDice(seed)); !wanted(p) || (*withFlag != "" && !slices.ContainsFunc(p.faults, named) && string(p.rollback) != *withFlag) {
					continue
				}
				mu.Unlock()
				result, err := Run(seed, nil)
				mu.Lock()
				if totals.Add(result.Totals); err != nil {
					failures++
					report(t, seed, err)
				}
				if time.Since(shown) > 30*time.Second {
					shown = time.Now()
					t.Logf("so far %d orders in %d seeds", totals.Orders, totals.Seeds)
				}
			}
		})
	}
	workers.Wait()
	took := time.Since(began)
	t.Logf("%s\nseeds %d to %d, %d failed, in %s on %d cores: %.0f orders a second",
		totals, from, next-1, failures, took.Round(time.Millisecond), runtime.GOMAXPROCS(0), float64(totals.Orders)/took.Seconds())
}

func runOne(t *testing.T, seed uint64) {
	var trace io.Writer
	if *traceFlag {
		out := bufio.NewWriter(os.Stdout)
		defer func() { _ = out.Flush() }()
		trace = out
	}
	result, err := Run(seed, trace)
	if err != nil {
		report(t, seed, err)
	}
	t.Logf("%s; ledger hash %x", result.Totals, result.LedgerHash)
}

func TestASeedReplaysExactly(t *testing.T) {
	hashes := map[string]bool{}
	const seeds = 12
	for seed := firstSeed(); seed < firstSeed()+seeds; seed++ {
		first, err := Run(seed, nil)
		if err != nil {
			t.Fatal(err)
		}
		// Tracing must not change a run either. It is slow, so only small runs are traced.
		var trace io.Writer
		if first.Orders < 100 {
			trace = io.Discard
		}
		if second, err := Run(seed, trace); err != nil || first.Totals != second.Totals || !bytes.Equal(first.LedgerHash, second.LedgerHash) {
			t.Errorf("seed %d gave %x, and then %x (%v)", seed, first.LedgerHash, second.LedgerHash, err)
		}
		hashes[string(first.LedgerHash)] = true
	}
	if len(hashes) != seeds {
		t.Errorf("%d seeds gave only %d ledgers", seeds, len(hashes))
	}
}
