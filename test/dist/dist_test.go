// Package dist checks what `make dist` built, by installing it outside the checkout as a new user would.
package dist

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var (
	platforms = flag.String("platforms", "", "the OS/ARCH pairs that dist/ holds; `make check-dist` sets it")
	python    = flag.String("python", "python3", "the interpreter for the wheel's virtual environment")
)

// packages is the checkout, and the version that its dist/ should have.
type packages struct{ root, version string }

func built(t *testing.T) packages {
	t.Helper()
	if *platforms == "" {
		t.Skip("`make check-dist` runs this")
	}
	return packages{run(t, ".", "git", "rev-parse", "--show-toplevel"), run(t, ".", "git", "describe", "--tags", "--always", "--dirty")}
}

func (p packages) name(platform string) string {
	return strings.ReplaceAll("truefill-"+p.version+"-"+platform, "/", "-")
}

// unpack returns the one folder that a platform's archive makes in an empty one.
func (p packages) unpack(t *testing.T, platform string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, "tar", "-xzf", filepath.Join(p.root, "dist", p.name(platform)+".tar.gz"))
	folder := only(t, dir, "*")
	if filepath.Base(folder) != p.name(platform) {
		t.Fatalf("the archive for %s unpacks as %s", platform, folder)
	}
	return folder
}

func only(t *testing.T, dir, pattern string) string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, pattern))
	if len(found) != 1 {
		t.Fatalf("want one %s in %s, got %v (%v)", pattern, dir, found, err)
	}
	return found[0]
}

// run returns the output of a command, which must succeed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
