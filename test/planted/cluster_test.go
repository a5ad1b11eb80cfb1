package planted

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/test/cluster"
)

func TestTheClusterDrillCatchesItsFaults(t *testing.T) {
	if *drills == 0 {
		t.Skip("it takes minutes: add -drills N")
	}
	repository, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range For(ClusterDrill) {
		t.Run(fault.Name, func(t *testing.T) {
			dir := t.TempDir()
			overlay, err := Overlay(dir, fault)
			if err != nil {
				t.Fatal(err)
			}
			if output, err := exec.Command("go", "build", overlay, "-o", dir,
				"github.com/truefill/truefill/cmd/truefill", "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			programs := cluster.Programs{
				Repository: repository, Truefill: dir + "/truefill", NATSServer: dir + "/nats-server", Compose: repository + "/bin/tools/docker-compose",
			}
			for seed := range uint64(*drills) {
				ctx, c, err := cluster.Up(t.Context(), programs, t.TempDir())
				var result cluster.Result
				if err == nil {
					result, err = c.Drill(ctx, cluster.Plan{Seed: seed + 1, Orders: 10_000, Faults: 10, Progress: func(int, string, time.Duration) {}})
				}
				c.Down()
				if err = errors.Join(err, result.Err()); err == nil || !strings.Contains(err.Error(), fault.Says) {
					t.Errorf("the drill did not fail with %q", fault.Says)
				}
				t.Log(err)
			}
		})
	}
}
