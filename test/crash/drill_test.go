package crash_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	appstack "github.com/truefill/truefill/app/stack"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/store/datadir"
	"github.com/truefill/truefill/test/harness"
)

func TestAShortDrillPasses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := harness.New(t).Run("drill --seed 1 --orders 600 --kills 6 --json --dir", dir).Exits(0)
	r.Has("passed=true orders=600 kills=6 latency_ms=150 duplicate_orders=0 lost_fills=0 phantom_fills=0 wrong_states=0 unsettled=0 wrong_shares=0 lost_protection=0")
	for _, field := range []string{"faults", "damages", "venue_orders", "venue_fills", "emergencies", "venue_stops", "killed.nats", "killed.ingest", "killed.fsm", "killed.reconciler", "killed.projector"} {
		if n, _ := strconv.Atoi(r.Field(field)); n == 0 {
			t.Errorf("no %s: %s", field, r)
		}
	}
	if runtime.GOOS == "linux" {
		r.Has("full_disks=1 skipped.#=0")
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the drill left %s behind", left[0].Name())
	}
}

func TestABanFailsTheDrillUnderRealLimits(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	drill := harness.New(t).Start("drill --real-limits --latency 0 --kills 0 --dir", parent)
	drill.AwaitOutput("Trading")
	folders, _ := filepath.Glob(filepath.Join(parent, "drill-*"))
	venue, err := appstack.SimClient(datadir.Dir(folders[0]), "")
	if err == nil {
		err = venue.Fault(t.Context(), sim.Fault{Name: "ban"})
	}
	if err != nil {
		t.Fatal(err)
	}
	drill.AwaitOutput("the venue banned the address")
	if drill.Wait() == 0 {
		t.Error("the drill claims success")
	}
}

func TestAnInterruptedDrillLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		parent := t.TempDir()
		drill := harness.New(t).Start("drill --dir", parent)
		drill.AwaitOutput("Trading")
		folders, _ := filepath.Glob(filepath.Join(parent, "drill-*"))
		if len(folders) != 1 {
			t.Fatalf("the drill has the folders %q", folders)
		}
		dir, parts := datadir.Dir(folders[0]), append(datadir.Services(), datadir.NATS, datadir.Sim, datadir.ClickHouse)
		if !dir.Running(datadir.Sim) {
			t.Fatal("the drill's simulator is not running")
		}
		drill.Signal(signal)
		if drill.Wait() == 0 {
			t.Errorf("after %s the drill claims success", signal)
		}
		harness.Eventually(t, func() error {
			if dir.Running(parts...) {
				return fmt.Errorf("a process has outlived %s", signal)
			}
			return nil
		})
		if _, err := os.Stat(folders[0]); signal == syscall.SIGINT && err == nil {
			t.Error("an interrupted drill left its folder")
		}
	}
}
