// Package harness runs the real truefill program for tests.
package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/app/config"
	"github.com/truefill/truefill/pkg/store/datadir"
)

// Patience bounds every wait. It is generous, as the machine may be loaded.
const Patience = time.Minute

// ProgramEnv names a program that is already built, so that each package need not link its own.
const ProgramEnv = "TRUEFILL_PROGRAM"

// raceReport opens each report of a program that was built with -race.
const raceReport = "WARNING: DATA RACE"

// binary is the program under test, and built a folder for what the tests build.
var binary, built string

// Main runs the tests on the program that ProgramEnv names, or else builds it. Call it from TestMain.
func Main(m *testing.M) {
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	var err error
	if built, err = os.MkdirTemp("", "truefill-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = os.RemoveAll(built) }()
	if binary = os.Getenv(ProgramEnv); binary == "" {
		if binary, err = build("truefill", "github.com/truefill/truefill/cmd/truefill"); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return m.Run()
}

func build(name, source string) (path string, err error) {
	path = filepath.Join(built, name)
	if output, err := exec.Command("go", "build", "-o", path, source).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// Folder is a data folder, and the commands that run on it.
type Folder struct {
	Dir datadir.Dir
	// Env holds further variables for every command, as NAME=VALUE.
	Env []string
	// Program is Main's, unless a test names another.
	Program string
	// Work is how long a command runs by design, as a drill does. It is added to the bound on each command.
	Work time.Duration
	t    testing.TB
}

// New returns an empty data folder.
func New(t testing.TB) *Folder {
	return &Folder{Dir: datadir.Dir(filepath.Join(t.TempDir(), "data")), Program: binary, t: t}
}

// Configure gives every later command this configuration.
func (f *Folder) Configure(format string, args ...any) {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "truefill.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
		f.t.Fatal(err)
	}
	f.Env = append(f.Env, config.Env+"="+path)
}

func (f *Folder) command(ctx context.Context, program string, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(append(os.Environ(), datadir.Env+"="+string(f.Dir), config.Env+"="), f.Env...)
	return command
}

// Result is what a finished command did.
type Result struct {
	Exit           int
	Stdout, Stderr string
	args           []string
	t              testing.TB
}

// Run runs a command to its end. The words of line are its first arguments.
func (f *Folder) Run(line string, more ...string) Result {
	f.t.Helper()
	return f.run(f.Program, append(strings.Fields(line), more...))
}

// Shell runs a line as a user would paste it.
func (f *Folder) Shell(line string) Result {
	f.t.Helper()
	return f.run("sh", []string{"-c", line})
}

func (f *Folder) run(program string, args []string) Result {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), f.Work+2*Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := f.command(ctx, program, args)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil || ctx.Err() != nil {
		f.t.Fatalf("%.200q did not finish: %v\n%s%s", args, err, &stdout, &stderr)
	}
	if strings.Contains(stderr.String(), raceReport) {
		f.t.Errorf("%.200q has a data race:\n%s", args, &stderr)
	}
	return Result{command.ProcessState.ExitCode(), stdout.String(), stderr.String(), args, f.t}
}

func (r Result) String() string {
	return fmt.Sprintf("%.200q exited %d:\n%.8000s%s", r.args, r.Exit, r.Stdout, r.Stderr)
}

// Exits fails the test on any other exit code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Exit != code {
		r.t.Fatalf("want exit %d, but %s", code, r)
	}
	return r
}

// Says fails the test unless the output, on either stream, holds every phrase.
func (r Result) Says(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			r.t.Fatalf("want %q, but %s", phrase, r)
		}
	}
	return r
}

// Field returns a value from the output, which must be one JSON document. A path
// looks like orders.0.status, and # stands for a list's length.
func (r Result) Field(path string) string {
	r.t.Helper()
	var value any
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.t.Fatalf("want one JSON document (%v), but %s", err, r)
	}
	for step := range strings.SplitSeq(path, ".") {
		fields, _ := value.(map[string]any)
		if list, ok := value.([]any); ok {
			fields = map[string]any{"#": len(list)}
			for i, item := range list {
				fields[fmt.Sprint(i)] = item
			}
		}
		var found bool
		if value, found = fields[step]; !found {
			return "missing"
		}
	}
	if value == nil {
		return "null"
	}
	return fmt.Sprint(value)
}

// Has fails the test unless the output has these fields, written as "path=value path=value".
func (r Result) Has(fields string) Result {
	r.t.Helper()
	if err := r.check(fields); err != nil {
		r.t.Fatal(err)
	}
	return r
}

func (r Result) check(fields string) error {
	r.t.Helper()
	for field := range strings.FieldsSeq(fields) {
		path, want, _ := strings.Cut(field, "=")
		if got := r.Field(path); got != want {
			return fmt.Errorf("%s is %s, want %s: %s", path, got, want, r)
		}
	}
	return nil
}

// Await repeats a command with --json until its output has the fields.
func (f *Folder) Await(line, fields string) (r Result) {
	f.t.Helper()
	Eventually(f.t, func() error {
		r = f.Run(line, "--json")
		return r.check(fields)
	})
	return r
}

// AwaitSafe waits until the instance is safe, and returns its status.
func (f *Folder) AwaitSafe() Result {
	f.t.Helper()
	return f.Await("status", "state=SAFE").Exits(0)
}

// AwaitRows repeats a query until it prints these rows.
func (f *Folder) AwaitRows(query string, rows ...string) {
	f.t.Helper()
	Eventually(f.t, func() error {
		if r := f.Run("sql", query); r.Exit != 0 || r.Stdout != strings.Join(rows, "\n")+"\n" {
			return fmt.Errorf("want %q, but %s", rows, r)
		}
		return nil
	})
}

// Eventually fails the test with check's last error unless it passes within Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Within(t, Patience, check)
}

// Within is Eventually with another patience.
func Within(t testing.TB, patience time.Duration, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
