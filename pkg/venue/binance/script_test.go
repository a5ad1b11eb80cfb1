package binance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gorilla/websocket"

	"github.com/truefill/truefill/pkg/venue"
)

const mockExchangeInfo = `{"symbols":[{"symbol":"BTCUSDT","baseAsset":"BTC","quoteAsset":"USDT","status":"TRADING",` +
	`"filters":[{"filterType":"LOT_SIZE","stepSize":"0.1"}]}]}`

// script is a server whose every move a test dictates, for the exact orders of
// events that the simulator cannot be asked for.
type script struct {
	*http.ServeMux
	client *Client
	peers  chan *peer
	// refuseSockets leaves the client only REST.
	refuseSockets atomic.Bool
	listings      atomic.Int32
	exchangeInfo  atomic.Value
}

// peer is the server's end of a connection.
type peer struct {
	t        *testing.T
	conn     *websocket.Conn
	requests chan request
	closed   chan struct{}
	mute     atomic.Bool
}

type request struct {
	ID     int64                     `json:"id"`
	Method string                    `json:"method"`
	Params map[string]jsontext.Value `json:"params"`
}

func (r request) param(name string) string { return strings.Trim(string(r.Params[name]), `"`) }

func newScript(t *testing.T) *script {
	s := &script{ServeMux: http.NewServeMux(), peers: make(chan *peer, 100)}
	s.exchangeInfo.Store(mockExchangeInfo)
	s.answer("/api/v3/time", func(*http.Request) string { return fmt.Sprintf(`{"serverTime":%d}`, time.Now().UnixMilli()) })
	s.answer("/api/v3/exchangeInfo", func(*http.Request) string {
		s.listings.Add(1)
		return s.exchangeInfo.Load().(string)
	})
	var sockets sync.WaitGroup
	s.HandleFunc(wsPath, func(w http.ResponseWriter, r *http.Request) {
		if s.refuseSockets.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		sockets.Add(1)
		defer sockets.Done()
		if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			p := &peer{t: t, conn: conn, requests: make(chan request, 1000), closed: make(chan struct{})}
			s.peers <- p
			p.serve()
		}
	})
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		server.Close()
		sockets.Wait()
	})
	var err error
	s.client, err = New(venue.Config{RESTURL: server.URL, WSURL: "ws" + server.URL[len("http"):], APIKey: "thekey", Secret: "thesecret"})
	check(t, err)
	s.client.Budget.SetLimit(1<<30, time.Minute)
	return s
}

func (s *script) answer(pattern string, body func(*http.Request) string) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(body(r))) })
}

func (p *peer) serve() {
	defer close(p.closed)
	defer p.drop()
	pong := p.conn.PingHandler()
	p.conn.SetPingHandler(func(payload string) error {
		if p.mute.Load() {
			return nil
		}
		return pong(payload)
	})
	for {
		var r request
		_, message, err := p.conn.ReadMessage()
		if err != nil {
			return
		}
		if err := json.Unmarshal(message, &r); err != nil {
			p.t.Errorf("%s: %v", message, err)
		}
		p.requests <- r
	}
}

func (p *peer) drop() { _ = p.conn.Close() }

func (p *peer) say(message string) {
	p.t.Helper()
	check(p.t, p.conn.WriteMessage(websocket.TextMessage, []byte(message)))
}

func (p *peer) confirm(r request) {
	p.t.Helper()
	result := strings.Replace(filledOrder, ourID, r.param("newClientOrderId"), 1)
	p.say(fmt.Sprintf(`{"id":%d,"status":200,"result":%s}`, r.ID, result))
}

func (p *peer) next() request {
	p.t.Helper()
	return next(p.t, p.requests)
}

const shutdownNotice = `{"event":{"e":"serverShutdown","E":1}}`
