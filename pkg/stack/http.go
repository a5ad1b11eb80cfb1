package stack

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/truefill/truefill/pkg/datadir"
)

const rootPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Truefill</title>
<h1>Truefill</h1>
<p>Crypto order execution that tells the truth.</p>
<p>Run <code>truefill status</code> to see its state. This address serves only <a href="/metrics">metrics</a>.</p>
</html>
`

// startHTTP serves the metrics of the given services.
func (p *process) startHTTP(ctx context.Context, name string, services ...datadir.Part) error {
	listener, err := listen(ctx, p.address(name, p.ports[name]))
	if err != nil {
		return fmt.Errorf("listen for %s: %w", purposeOf(name), err)
	}
	if p.tls != nil {
		listener = tls.NewListener(listener, p.tls)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.GathererFunc(gatherMetrics), promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, rootPage) })
	server := &http.Server{
		Handler: loopbackOnly(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(p.Logger.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.Logger.Error("metrics are no longer served", "error", err)
		}
	}()
	p.onStop(func() { _ = server.Close() })
	return p.Dir.Update(func(i *datadir.Instance) {
		i.Ports[name], i.Endpoints[name] = portOf(listener.Addr().String()), p.endpoint
		for _, service := range services {
			i.Metrics[service] = name
		}
	})
}

// gatherMetrics gives the runtime's own metrics our prefix too.
func gatherMetrics() ([]*dto.MetricFamily, error) {
	const prefix = "truefill_"
	families, err := prometheus.DefaultGatherer.Gather()
	for _, family := range families {
		family.Name = new(prefix + strings.TrimPrefix(family.GetName(), prefix))
	}
	return families, err
}

// loopbackOnly keeps out a web page whose own host name has been pointed at 127.0.0.1.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "Truefill answers only to localhost and 127.0.0.1", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}
