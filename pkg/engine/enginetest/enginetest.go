// Package enginetest starts a real embedded ClickHouse for a test. The test's
// package must call engine.RunIfChild first in its TestMain.
package enginetest

import (
	"crypto/rand"
	"log/slog"
	"testing"

	"github.com/truefill/truefill/pkg/engine"
)

// Options returns options for an engine with a folder, ports and passwords of
// its own. It fails the test if the engine is not installed.
func Options(t testing.TB) engine.Options {
	t.Helper()
	library, err := engine.Find()
	if err != nil {
		t.Fatal(err)
	}
	return engine.Options{
		Library:         library,
		Dir:             t.TempDir(),
		WriterPassword:  rand.Text(),
		AnalystPassword: rand.Text(),
		Logger:          slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
}

// Start runs an empty engine until the test ends.
func Start(t testing.TB) *engine.Engine {
	t.Helper()
	return StartWith(t, Options(t))
}

// StartWith runs an engine with the given options until the test ends.
func StartWith(t testing.TB, options engine.Options) *engine.Engine {
	t.Helper()
	e, err := engine.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}
