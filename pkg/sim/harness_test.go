package sim

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"
)

const (
	patience = 30 * time.Second
	resting  = "symbol=BTCUSDT&side=BUY&type=LIMIT&timeInForce=GTC&quantity=1&price=59000&newClientOrderId="
	taking   = "symbol=BTCUSDT&side=BUY&type=MARKET&quantity=1&newClientOrderId="
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		serveUntilKilled(dir)
	}
	goleak.VerifyTestMain(m)
}

// venue is a simulator, and a plain Binance client of it.
type venue struct {
	*Client
	t           testing.TB
	credentials Credentials
	apiKey      string
	sign        func(payload string) string
}

func start(t testing.TB, options Options) (*venue, *Server) {
	t.Helper()
	isolateCache(t)
	server := must(Start(options))
	t.Cleanup(func() { _ = server.Close() })
	return connect(t, server.URL()), server
}

func isolateCache(t testing.TB) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
}

func connect(t testing.TB, url string) *venue {
	v := &venue{Client: must(Connect(url)), t: t, credentials: must(CredentialsFor(url))}
	v.useHMAC(v.credentials.APIKey, v.credentials.APISecret)
	return v
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (v *venue) useHMAC(key, secret string) {
	v.apiKey, v.sign = key, func(payload string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(payload))
		return hex.EncodeToString(mac.Sum(nil))
	}
}

func (v *venue) useEd25519() {
	block, _ := pem.Decode([]byte(v.credentials.Ed25519PEM))
	key := must(x509.ParsePKCS8PrivateKey(block.Bytes)).(ed25519.PrivateKey)
	v.apiKey, v.sign = v.credentials.Ed25519APIKey, func(payload string) string {
		return base64.StdEncoding.EncodeToString(ed25519.Sign(key, []byte(payload)))
	}
}

// stamped adds a timestamp, and a window wide enough for a loaded machine.
func stamped(query string) string {
	if strings.Contains(query, "timestamp=") {
		return query
	}
	return strings.TrimPrefix(query+"&recvWindow=60000&timestamp="+strconv.FormatInt(time.Now().UnixMilli(), 10), "&")
}

// reply is an answer or an event. A status of 0 is a dropped connection.
type reply struct {
	status int
	header http.Header
	body   any
}

// at returns the value at a dotted path, where * maps over an array.
func (r reply) at(path string) string { return fmt.Sprint(lookup(r.body, strings.Split(path, "."))) }

func lookup(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	list, isList := value.([]any)
	if !isList {
		object, _ := value.(map[string]any)
		return lookup(object[path[0]], path[1:])
	}
	if path[0] != "*" {
		return lookup(list[must(strconv.Atoi(path[0]))], path[1:])
	}
	var all []any
	for _, item := range list {
		all = append(all, lookup(item, path[1:]))
	}
	return all
}

func (r reply) outcome() string {
	if object, _ := r.body.(map[string]any); object["code"] != nil {
		return fmt.Sprint(r.status, " ", object["code"])
	}
	return strconv.Itoa(r.status)
}

func parse(text io.Reader) (value any) {
	decoder := json.NewDecoder(text)
	decoder.UseNumber()
	_ = decoder.Decode(&value) // An error from the edge is HTML, and has no value.
	return value
}

func (v *venue) unsigned(route, query, body string) reply {
	method, path, _ := strings.Cut(route, " ")
	if path[0] != '/' {
		path = "/api/v3/" + path
	}
	ctx, cancel := context.WithTimeout(v.t.Context(), patience)
	defer cancel()
	req := must(http.NewRequestWithContext(ctx, method, v.url+path+"?"+query, strings.NewReader(body)))
	req.Header.Set("X-MBX-APIKEY", v.apiKey)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return reply{}
	}
	defer func() { _ = resp.Body.Close() }()
	return reply{status: resp.StatusCode, header: resp.Header, body: parse(resp.Body)}
}

func (v *venue) rest(route, query string) reply {
	query = stamped(query)
	return v.unsigned(route, query+"&signature="+url.QueryEscape(v.sign(query)), "")
}

// pending sends a REST call, and returns once the simulator has dealt with it.
func (v *venue) pending(route, query string) <-chan reply {
	replies := make(chan reply, 1)
	v.served(func() { go func() { replies <- v.rest(route, query) }() })
	return replies
}

func (v *venue) served(send func()) {
	before := v.stats().Requests
	send()
	v.eventually(func() bool { return v.stats().Requests > before })
}

func (v *venue) eventually(condition func() bool) {
	v.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.t.Fatal("timed out")
		}
	}
}

func (v *venue) expect(got any, want string) {
	v.t.Helper()
	if text := fmt.Sprint(got); text != want {
		v.t.Errorf("got %s, want %s", text, want)
	}
}

func (v *venue) stats() Stats  { return must(v.Stats(v.t.Context())) }
func (v *venue) fault(f Fault) { must(0, v.Fault(v.t.Context(), f)) }
func (v *venue) heal()         { must(0, v.Heal(v.t.Context())) }

func (v *venue) fill(order, qty string) {
	must(v.Fill(v.t.Context(), FillRequest{Ref: Ref{Order: order}, Qty: qty}))
}

// record sums up the venue's own record.
func (v *venue) record() (record []string) {
	for _, o := range must(v.Orders(v.t.Context())) {
		record = append(record, o.ClientOrderID+":"+o.Status+":"+o.ExecutedQty)
	}
	return record
}

type socket struct {
	*websocket.Conn
	v      *venue
	events []reply // Those that came before an awaited answer.
}

func (v *venue) dial(query string) (*socket, int) {
	conn, resp, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(v.url, "http")+"/ws-api/v3?"+query, nil)
	if resp == nil {
		v.t.Fatal(err)
	}
	_ = resp.Body.Close()
	if conn != nil {
		v.t.Cleanup(func() { _ = conn.Close() })
	}
	return &socket{Conn: conn, v: v}, resp.StatusCode
}

func (v *venue) socket() *socket {
	s, _ := v.dial("")
	return s
}

func (v *venue) subscriber() *socket {
	v.t.Helper()
	s := v.socket()
	v.expect(s.call("userDataStream.subscribe.signature", v.signed("")).status, "200")
	return s
}

func (v *venue) signed(query string) string {
	query = stamped(query) + "&apiKey=" + v.apiKey
	return query + "&signature=" + url.QueryEscape(v.sign(must(url.ParseQuery(query)).Encode()))
}

func frame(method, query string) []byte {
	params := map[string]string{}
	for name, values := range must(url.ParseQuery(query)) {
		params[name] = values[0]
	}
	return must(json.Marshal(map[string]any{"id": method, "method": method, "params": params}))
}

func (s *socket) send(method, query string) {
	must(0, s.WriteMessage(websocket.TextMessage, frame(method, query)))
}

// read returns the next frame: an answer's result or error, or else an event with status -1.
func (s *socket) read() reply {
	s.v.t.Helper()
	_ = s.SetReadDeadline(time.Now().Add(patience))
	_, text, err := s.NextReader()
	if os.IsTimeout(err) {
		s.v.t.Fatal("the socket is silent")
	}
	if err != nil {
		return reply{}
	}
	message := parse(text).(map[string]any)
	if message["event"] != nil {
		return reply{status: -1, body: message["event"]}
	}
	r := reply{status: int(must(message["status"].(json.Number).Int64())), body: message["result"]}
	if r.status != http.StatusOK {
		r.body = message["error"]
	}
	r.header = http.Header{"Id": {fmt.Sprint(message["id"])}, "Counts": {reply{body: message}.at("rateLimits.*.count")}}
	return r
}

func (s *socket) call(method, query string) reply {
	s.v.t.Helper()
	s.send(method, query)
	for {
		r := s.read()
		if r.status != -1 {
			return r
		}
		s.events = append(s.events, r)
	}
}

// sofar returns the events that have been sent since it was last called. A ping's answer marks their end.
func (s *socket) sofar() reply {
	s.v.t.Helper()
	s.v.expect(s.call("ping", "").header.Get("Id"), "ping")
	events := []any{}
	for _, event := range s.events {
		events = append(events, event.body)
	}
	s.events = nil
	return reply{body: events}
}
