package binance

import (
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

const (
	maxRequestSize = 64 << 10
	// maxSilence is how long a request that will never be answered keeps its connection.
	maxSilence = 2 * time.Minute
)

// ServeHTTP serves REST under /api/v3, the WebSocket API at /ws-api/v3, and market streams at /ws and /stream.
func (s *Server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	switch method, feed := s.routes[req.Method+" "+req.URL.Path], s.feedAt(req.URL); {
	case method != nil:
		r := &request{method: method, unit: unitNamed(req.Header.Get("X-MBX-TIME-UNIT"))}
		s.readREST(r, w, req)
		s.call(r, req).write(w)
	case req.URL.Path == "/ws-api/v3":
		s.serveSocket(w, req, connecting, nil)
	case feed != nil:
		s.serveSocket(w, req, connectingToMarket, feed)
	case req.URL.Path == "/api/v3/userDataStream":
		edgeReply(http.StatusGone).write(w)
	default:
		edgeReply(http.StatusNotFound).write(w)
	}
}

func (s *Server) readREST(r *request, w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxRequestSize))
	r.received = exchange.Time(time.Now().UnixMicro())
	if err != nil {
		r.fail(errTooManyParams)
		return
	}
	if req.Method == http.MethodGet {
		body = nil
	}
	payload := r.readForm(req.URL.RawQuery) + r.readForm(string(body))
	if r.method.access != public {
		s.authenticate(r, req.Header.Get("X-MBX-APIKEY"), []byte(payload))
	}
}

// readForm takes in a query or a form body, and returns the part that is signed. A value read earlier wins.
func (p *params) readForm(form string) (signed string) {
	var kept []string
	earlier := p.sent
	for pair := range strings.SplitSeq(form, "&") {
		name, escaped, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(escaped)
		which := paramsByName[name]
		if which != pSignature {
			kept = append(kept, pair)
		}
		switch {
		case err != nil:
			p.fail(errMalformed)
		case pair == "" || earlier&setOf(which) != 0:
		case which != pUnknown && p.has(which):
			p.fail(errDuplicateParam)
		default:
			p.set(name, value)
		}
	}
	return strings.Join(kept, "&")
}

type restReply struct {
	status int
	header http.Header
	body   []byte
}

// call serves a request and waits for its answer. If there is to be none, it drops the connection once the fault is over.
func (s *Server) call(r *request, req *http.Request) restReply {
	replies := make(chan restReply, 1)
	r.respond = func(r *request, result out) { replies <- s.restReply(r, result) }
	var silenceOver <-chan struct{}
	var tooLong <-chan time.Time
	s.Do(func(*exchange.Exchange) {
		if !s.serve(r) {
			silenceOver, tooLong = s.silence(), time.After(maxSilence)
		}
	})
	select {
	case reply := <-replies:
		return reply
	case <-silenceOver:
	case <-tooLong:
	case <-req.Context().Done():
	}
	panic(http.ErrAbortHandler)
}

func (s *Server) restReply(r *request, result out) restReply {
	if r.failed == errUnavailable {
		return edgeReply(r.failed.status)
	}
	used := strconv.FormatInt(s.limits.weight.used, 10)
	reply := restReply{status: http.StatusOK, header: http.Header{
		"Content-Type": {"application/json;charset=UTF-8"}, "X-Mbx-Used-Weight": {used}, "X-Mbx-Used-Weight-1m": {used},
	}}
	if f := r.failed; f != nil {
		reply.status, reply.body = f.status, out(nil).failure(f).raw("}")
		// Binance leaves Retry-After out when it is the order count that is spent.
		if f.code == -1003 {
			reply.header.Set("Retry-After", strconv.FormatInt(int64(max(1, (f.retryAt-s.x.Now()+second-1)/second)), 10))
		}
	} else {
		reply.body = append(reply.body, result...)
	}
	if r.method.call == exchange.PlaceCall {
		reply.header.Set("X-Mbx-Order-Count-10s", strconv.FormatInt(s.limits.orders10s.used, 10))
		reply.header.Set("X-Mbx-Order-Count-1d", strconv.FormatInt(s.limits.ordersDay.used, 10))
	}
	return reply
}

// edgeReply is an error from the proxies in front of the API, which speak no JSON.
func edgeReply(status int) restReply {
	return restReply{
		status: status, header: http.Header{"Content-Type": {"text/html"}},
		body: []byte("<html><body><h1>" + strconv.Itoa(status) + " " + http.StatusText(status) + "</h1></body></html>"),
	}
}

func (r restReply) write(w http.ResponseWriter) {
	for name, values := range r.header {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // A caller that has gone needs no answer.
}
