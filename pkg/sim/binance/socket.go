package binance

import (
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/truefill/truefill/pkg/sim/exchange"
	"github.com/truefill/truefill/pkg/wsbatch"
)

// socket is one connection, to the WebSocket API or to market streams. The server's lock guards all but conn, severed and the outbox.
type socket struct {
	outbox
	unit             timeUnit
	returnRateLimits bool
	connected        exchange.Time
	severed          atomic.Bool // An outage has cut it off, and it has not been told.

	feed          *feed // Nil on the WebSocket API.
	key           *apiKey
	authorized    exchange.Time
	subscription  *subscription
	subscriptions int64

	closeAt, pingAt time.Time
	pingPayload     string
	missedPongs     int
}

// unsupported stands for a request that names no method, so that it is counted and meets faults like any other.
var unsupported = &method{weight: 1}

func (s *Server) serveSocket(w http.ResponseWriter, req *http.Request, handshake *method, feed *feed) {
	if reply := s.call(&request{method: handshake}, req); reply.status != http.StatusOK {
		reply.write(w)
		return
	}
	conn, err := wsbatch.Upgrade(websocket.Upgrader{}, w, req, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	query, now := req.URL.Query(), time.Now()
	c := &socket{
		outbox: outbox{conn: conn, limit: s.config.MaxBacklog, wakeup: make(chan struct{}, 1)},
		unit:   unitNamed(query.Get("timeUnit")), returnRateLimits: query.Get("returnRateLimits") != "false",
		closeAt: now.Add(s.config.SocketLifetime), pingAt: now.Add(s.config.PingInterval), feed: feed,
	}
	admitted := false
	s.Do(func(x *exchange.Exchange) {
		if admitted = !s.closed && len(s.sockets) < maxSockets; admitted {
			c.connected = x.Now()
			feed.begin()
			s.sockets = append(s.sockets, c)
			s.running.Add(1)
			s.running.Go(c.write)
		}
	})
	if !admitted {
		_ = conn.Close()
		return
	}
	defer s.running.Done()
	s.readSocket(c)
	s.Do(func(*exchange.Exchange) {
		s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == c })
		c.close()
		c.wake()
	})
	if c.overflowed() {
		s.config.Logger.Warn("simulator dropped a socket that was not keeping up", "backlog_limit_bytes", c.limit)
	}
}

func (s *Server) readSocket(c *socket) {
	var received exchange.Time
	c.conn.SetReadLimit(maxRequestSize)
	// Writers are woken only when the requests that arrived together have all been served.
	c.conn.OnDrained(func() {
		if received != 0 {
			received = 0
			s.Do(func(*exchange.Exchange) {})
		}
	})
	pong := c.conn.PingHandler()
	c.conn.SetPingHandler(func(payload string) error {
		if c.severed.Load() {
			return nil
		}
		return pong(payload)
	})
	c.conn.SetPongHandler(func(payload string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if payload == c.pingPayload {
			c.missedPongs = 0
		}
		return nil
	})

	var reader frameReader
	var r request
	respond := s.respondOnSocket
	for {
		frame, err := c.conn.Next()
		if err != nil {
			return
		}
		if received == 0 {
			received = exchange.Time(time.Now().UnixMicro())
		}
		if c.feed != nil {
			s.serveFeedFrame(c, frame)
			continue
		}
		r = request{socket: c, received: received, unit: c.unit, respond: respond}
		s.serveFrame(&r, &reader, frame)
	}
}

func (s *Server) serveFrame(r *request, reader *frameReader, frame []byte) {
	if r.method = s.methods[reader.read(frame, r)]; r.method == nil {
		r.method = unsupported
		r.fail(errUnsupported)
	}
	ownKey := r.method.access == selfSigned || (r.method.access == signed && (r.has(pAPIKey) || r.has(pSignature)))
	if ownKey {
		r.require(pAPIKey)
		s.authenticate(r, r.values[pAPIKey], reader.signedPayload())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.socket.closing {
		return
	}
	if !ownKey {
		if r.key = r.socket.key; r.key == nil && r.method.access == signed {
			r.require(pAPIKey)
		}
	}
	s.serve(r)
	s.publish()
}

func (s *Server) respondOnSocket(r *request, result out) {
	if r.socket.severed.Load() {
		return
	}
	b := s.frame[:0].raw(`{"id":`).raw(r.id)
	if f := r.failed; f == nil {
		b = append(b.raw(`,"status":200,"result":`), result...)
	} else {
		b = b.int(`,"status":`, int64(f.status)).raw(`,"error":`).failure(f)
		if f.retryAt != 0 {
			b = b.time(`,"data":{"serverTime":`, s.x.Now(), r.unit).time(`,"retryAfter":`, f.retryAt+exchange.Time(r.unit)-1, r.unit).raw("}")
		}
		b = b.raw("}")
	}
	if asked := r.values[pReturnRateLimits]; asked == "true" || (asked == "" && r.socket.returnRateLimits) {
		b = b.raw(`,"rateLimits":[`)
		if r.method.call == exchange.PlaceCall {
			b = b.usage(&s.limits.orders10s).raw(",").usage(&s.limits.ordersDay)
		}
		b = b.next().usage(&s.limits.weight).raw("]")
	}
	s.frame = b.raw("}")
	r.socket.send(s.frame)
}
