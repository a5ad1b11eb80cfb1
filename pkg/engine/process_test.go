package engine

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// A port may be taken after it was checked, or between a crash and the restart.
func TestLaunchFailsOnATakenPort(t *testing.T) {
	library, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	o := Options{Library: library, Dir: t.TempDir(), WriterPassword: "w", AnalystPassword: "a", Logger: slog.New(slog.DiscardHandler)}
	if err := choosePorts(t.Context(), &o.TCPPort); err != nil {
		t.Fatal(err)
	}
	o.HTTPPort = taken.Listener.Addr().(*net.TCPAddr).Port
	if err := o.writeConfig(); err != nil {
		t.Fatal(err)
	}
	e := &Engine{options: o}
	if err = e.launch(t.Context()); err == nil {
		e.child.Load().kill()
	}
	if err == nil || !strings.Contains(err.Error(), fmt.Sprint(o.HTTPPort)) {
		t.Errorf("got %v", err)
	}
}
