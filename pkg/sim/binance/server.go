// Package binance serves a simulated exchange in the dialect of Binance Spot:
// REST, the WebSocket API, the user data stream and the stream of quotes.
package binance

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

const (
	maxSockets     = 1024
	maxMissedPongs = 3
)

// Config sets up a Server. Only Keys is required.
type Config struct {
	Keys       []Key
	RealLimits bool // Enforce Binance's request weights and order counts.
	// Commit is called between calls to the exchange, before anything about them is queued to be sent.
	Commit         func()
	Logger         *slog.Logger
	PingInterval   time.Duration // By default 20 s. Three pings unanswered end a socket.
	SocketLifetime time.Duration // By default 24 h.
	MaxBacklog     int           // The bytes that a socket may fall behind before it is dropped; by default 64 MiB.
}

// Stats count what a Server has served.
type Stats struct {
	Requests    int64
	TradeCalls  int64 // Orders and cancels, executed or not.
	Weight      int64 // Charged, over all windows.
	RateLimited int64 // Answers with status 429.
	Banned      int64 // Answers with status 418.
	Subscribers int
}

func (s *Stats) count(status int) {
	switch status {
	case http.StatusTooManyRequests:
		s.RateLimited++
	case http.StatusTeapot:
		s.Banned++
	}
}

// Server is an http.Handler that owns an exchange. Its owner calls Tick several times a second.
type Server struct {
	config          Config
	keys            map[string]*apiKey
	methods, routes map[string]*method
	markets         map[string]*exchange.Market
	running         sync.WaitGroup

	mu            sync.Mutex
	x             *exchange.Exchange
	limits        limits
	stats         Stats
	sockets       []*socket
	silenceOver   chan struct{}
	closed        bool
	quotedMoves   int64 // The exchange's count of moves when quotes were last sent.
	result, frame out   // Scratch space, as is trades.
	trades        []exchange.Trade
}

// NewServer returns a server of x, which from now on is reached only through Do.
func NewServer(x *exchange.Exchange, config Config) *Server {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.PingInterval = cmp.Or(config.PingInterval, 20*time.Second)
	config.SocketLifetime = cmp.Or(config.SocketLifetime, 24*time.Hour)
	config.MaxBacklog = cmp.Or(config.MaxBacklog, 64<<20)
	if config.Commit == nil {
		config.Commit = func() {}
	}
	s := &Server{
		config: config, x: x, limits: newLimits(config.RealLimits, x.TradedOrders()),
		keys: map[string]*apiKey{}, methods: map[string]*method{}, routes: map[string]*method{}, markets: map[string]*exchange.Market{},
	}
	for _, key := range config.Keys {
		s.keys[key.APIKey] = newAPIKey(key)
	}
	for _, m := range allMethods() {
		s.methods[m.name], s.routes[m.route] = m, m
	}
	delete(s.methods, "") // Those that only REST has.
	for _, m := range x.Markets() {
		s.markets[m.Base+m.Quote] = m
	}
	return s
}

// Do lends the exchange to f, then sends what f gave rise to and acts on any fault that it began or ended.
func (s *Server) Do(f func(*exchange.Exchange)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.x)
	s.actOnFaults()
	s.publish()
	s.publishQuotes()
	for _, c := range s.sockets {
		c.wake()
	}
}

// Heal ends all faults, and any wait or ban.
func (s *Server) Heal() {
	s.Do(func(x *exchange.Exchange) {
		s.limits.retryAt, s.limits.bannedUntil = 0, 0
		x.Heal()
	})
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	for _, c := range s.sockets {
		if c.subscription != nil && !c.closing {
			stats.Subscribers++
		}
	}
	return stats
}

// Tick does what falls due with time: it ends faults, releases held events, pings and cuts sockets.
func (s *Server) Tick() {
	s.Do(func(x *exchange.Exchange) {
		x.Tick()
		now := time.Now()
		for _, c := range s.sockets {
			switch {
			case c.severed.Load():
			case now.After(c.closeAt), now.After(c.pingAt) && c.missedPongs >= maxMissedPongs:
				c.close()
			case now.After(c.pingAt):
				// The payload stays until it is echoed, so that a late pong still counts.
				if c.missedPongs == 0 {
					c.pingPayload = strconv.FormatInt(now.UnixMicro(), 10)
				}
				c.missedPongs++
				c.pingAt = now.Add(s.config.PingInterval)
				c.ping(c.pingPayload)
			}
		}
	})
}

// Close drops every socket and waits for their goroutines. The HTTP server's own Close drops REST calls.
func (s *Server) Close() {
	s.Do(func(*exchange.Exchange) {
		s.closed = true
		for _, c := range s.sockets {
			c.close()
			_ = c.conn.Close()
		}
	})
	s.running.Wait()
}

// silence returns a channel that closes when no fault is swallowing answers any more.
func (s *Server) silence() <-chan struct{} {
	if s.silenceOver == nil {
		s.silenceOver = make(chan struct{})
	}
	return s.silenceOver
}

func (s *Server) actOnFaults() {
	x := s.x
	outage := x.Active(exchange.Outage)
	if s.silenceOver != nil && !outage && !x.Active(exchange.LoseReplies) && !x.Active(exchange.LoseRequests) {
		close(s.silenceOver)
		s.silenceOver = nil
	}
	shut := x.Active(exchange.Maintenance) || x.Active(exchange.Ban) || x.Now() < s.limits.bannedUntil
	for _, c := range s.sockets {
		switch {
		case outage:
			c.severed.Store(true)
			continue
		// TCP cannot lose bytes and carry on, so a socket does not outlive an outage.
		case c.severed.Load(), shut, c.subscription != nil && x.Active(exchange.DropStream):
			c.close()
		case x.Active(exchange.RevokeKey):
			s.revoke(c)
		}
		if x.Active(exchange.ServerShutdown) {
			notice := out(nil).time(`{"e":"serverShutdown","E":`, x.Now(), c.unit).raw("}")
			if c.feed != nil {
				s.sendOnFeed(c, "!serverShutdown", notice)
			} else {
				c.send(append(s.frame[:0].raw(`{"event":`), notice...).raw("}"))
			}
			c.closeAt = time.Now().Add(x.Delay(exchange.ServerShutdown))
		}
	}
	x.End(exchange.ServerShutdown)
}

func (s *Server) revoke(c *socket) {
	if c.key != nil {
		c.key = nil
		c.send(s.frame[:0].raw(`{"id":null,"status":401,"error":`).failure(errKeyRefused).raw("}}"))
	}
	if c.subscription != nil {
		s.endSubscription(c)
	}
}
