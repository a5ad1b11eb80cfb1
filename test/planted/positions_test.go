package planted

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/truefill/truefill/test/harness"
)

func TestThePositionChecksCatchTheirFaults(t *testing.T) {
	if *drills == 0 {
		t.Skip("it takes a minute: add -drills 1")
	}
	t.Parallel()
	dir := t.TempDir()
	overlay, err := Overlay(dir, slices.Concat(For(PositionsDrill), For(Agreement))...)
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(dir, "truefill")
	if output, err := exec.Command("go", "build", overlay, "-o", binary, "github.com/truefill/truefill/cmd/truefill").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for check, line := range map[Check][]string{
		PositionsDrill: {binary, "drill", "--venue=bybit", "--seed=1", "--orders=300", "--kills=6", "--latency=0", "--dir", dir},
		Agreement:      {"go", "test", "-count=1", "-vet=off", "-run=Agrees", "../books", "-patience=20s"}, // A bust must have had the time to show.
	} {
		t.Run(string(check), func(t *testing.T) {
			t.Parallel()
			command := exec.CommandContext(t.Context(), line[0], line[1:]...)
			command.Env = append(os.Environ(), harness.ProgramEnv+"="+binary)
			output, err := command.CombinedOutput()
			for _, fault := range For(check) {
				if err == nil || !strings.Contains(string(output), fault.Says) {
					t.Errorf("%s, and the %s did not fail with %q (%v)", fault.Name, check, fault.Says, err)
				}
			}
			t.Logf("%s", output)
		})
	}
}
