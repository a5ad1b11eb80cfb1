package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/truefill/truefill/test/harness"
)

// madeTool returns a program that the Makefile provides.
func madeTool(t *testing.T, name string) string {
	t.Helper()
	if output, err := exec.Command("make", "-C", "../..", "bin/tools/"+name).CombinedOutput(); err != nil {
		t.Fatalf("make %s: %v\n%s", name, err, output)
	}
	return "../../bin/tools/" + name
}

// otlpCollector is the OpenTelemetry Collector's receiver, in a process of its own.
type otlpCollector struct {
	t         *testing.T
	url, file string
	process   *os.Process
}

func startCollector(t *testing.T) *otlpCollector {
	program := madeTool(t, "collector")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	c := &otlpCollector{t: t, url: "http://" + free.Addr().String(), file: filepath.Join(t.TempDir(), "spans")}
	output, err := os.Create(c.file)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	command := exec.Command(program, strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	command.Stdout, command.Stderr = output, os.Stderr
	if _, err = command.StdinPipe(); err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	c.process = command.Process
	t.Cleanup(func() { _, _ = c.process.Kill(), command.Wait() })
	harness.Eventually(t, func() error {
		conn, err := net.Dial("tcp", free.Addr().String())
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return c
}

type otlpRef struct{ TraceID, SpanID string }

type otlpSpan struct {
	otlpRef
	ParentSpanID, Name string
	Links              []otlpRef
	Attributes         []struct {
		Key   string
		Value struct{ StringValue, IntValue string }
	}
}

// is matches a name and fields, written as "fsm.fill source=REST".
func (s otlpSpan) is(pattern string) bool {
	has := []string{s.Name, "trace=" + s.TraceID, "parent=" + s.ParentSpanID}
	for _, a := range s.Attributes {
		has = append(has, strings.TrimPrefix(a.Key, "truefill.")+"="+a.Value.StringValue+a.Value.IntValue)
	}
	for _, link := range s.Links {
		has = append(has, "link="+link.SpanID)
	}
	return !slices.ContainsFunc(strings.Fields(pattern), func(word string) bool { return !slices.Contains(has, word) })
}

func (c *otlpCollector) text() string {
	text, err := os.ReadFile(c.file)
	if err != nil {
		c.t.Fatal(err)
	}
	return string(text)
}

func (c *otlpCollector) find(format string, args ...any) (found []otlpSpan) {
	for line := range strings.Lines(c.text()) {
		var request struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []otlpSpan } }
		}
		if err := json.Unmarshal([]byte(line), &request); err != nil && strings.HasSuffix(line, "\n") {
			c.t.Fatal(err)
		}
		for _, resource := range request.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				found = append(found, scope.Spans...)
			}
		}
	}
	pattern := fmt.Sprintf(format, args...)
	return slices.DeleteFunc(found, func(s otlpSpan) bool { return !s.is(pattern) })
}

func (c *otlpCollector) await(format string, args ...any) (span otlpSpan) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		found := c.find(format, args...)
		if len(found) == 0 {
			return fmt.Errorf("no span is %q, among %+v", fmt.Sprintf(format, args...), c.find("%s", strings.Fields(format)[0]))
		}
		span = found[0]
		return nil
	})
	return span
}
