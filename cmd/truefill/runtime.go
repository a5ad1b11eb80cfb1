package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"time"

	"github.com/truefill/truefill/pkg/retry"
)

// profileEnv, when set, is the start of the names of this process's CPU and allocation profiles.
const profileEnv = "TRUEFILL_PPROF"

const (
	gcHeadroom   = 256 << 20
	minGCPercent = 100
	maxGCPercent = 400
)

// tuneRuntime sets up the collector and any profiling, and returns what writes the profiles.
func tuneRuntime(ctx context.Context) (finish func()) {
	if os.Getenv("GOGC") == "" {
		go paceCollector(ctx)
	}
	prefix := os.Getenv(profileEnv)
	if prefix == "" {
		return func() {}
	}
	create := func(kind string) *os.File {
		file, err := os.Create(fmt.Sprintf("%s.%d.%s.prof", prefix, os.Getpid(), kind))
		if err != nil {
			fmt.Fprintf(os.Stderr, "truefill: %s: %v\n", profileEnv, err)
		}
		return file // Writing to a nil file only fails.
	}
	cpu := create("cpu")
	_ = pprof.StartCPUProfile(cpu)
	return func() {
		pprof.StopCPUProfile()
		allocs := create("allocs")
		_ = pprof.Lookup("allocs").WriteTo(allocs, 0)
		_, _ = cpu.Close(), allocs.Close()
	}
}

// paceCollector lets a small heap grow fivefold between collections, which
// would otherwise run many times a second under load, and a large one only double.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for set := uint64(0); ctx.Err() == nil; retry.Beat(ctx, time.Second) {
		metrics.Read(live)
		if percent := min(max(100*gcHeadroom/max(1, live[0].Value.Uint64()), minGCPercent), maxGCPercent); percent != set {
			set = percent
			debug.SetGCPercent(int(percent)) // It stops the world.
		}
	}
}
