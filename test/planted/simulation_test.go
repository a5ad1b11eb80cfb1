package planted

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheSimulationCatches(t *testing.T) {
	for _, fault := range For(Simulation) {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			overlay, err := fault.Overlay(dir)
			if err != nil {
				t.Fatal(err)
			}
			binary := filepath.Join(dir, "simulation.test")
			if output, err := exec.Command("go", "test", "-c", overlay, "-vet=off", "-ldflags=-s -w", "-o", binary, "../simulation").CombinedOutput(); err != nil {
				t.Fatalf("build: %v\n%s", err, output)
			}
			t.Logf("%.220s", firstFailure(t, binary, fault.Says))
		})
	}
}

// firstFailure runs seeds until one fails in these words. A fault may break other promises first.
// Any change to the product deals every seed anew, so there are far more than a fault usually needs.
func firstFailure(t *testing.T, binary, words string) string {
	run := exec.Command(binary, "-test.v", "-test.cpu=1", "-test.run=Seeds", "-small-orders=30000", "-failures=200")
	stdout, err := run.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = run.Process.Kill()
		_ = run.Wait()
	}()
	var output []string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if _, failure, _ := strings.Cut(lines.Text(), ": seed "); strings.Contains(failure, words) {
			return "seed " + failure
		}
		output = append(output, lines.Text())
	}
	t.Fatalf("no seed failed with %q:\n%s", words, strings.Join(output, "\n"))
	return ""
}
