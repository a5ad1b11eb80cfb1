// Package binance is the adapter for Binance Spot.
package binance

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/socket"
)

// The environments. There is no default.
const (
	Production = "production"
	Testnet    = "testnet"
	Demo       = "demo"
)

// Endpoints are the addresses of one environment.
type Endpoints struct{ RESTURL, WSURL, MarketURL string }

// Hosts returns the addresses of every environment, by name.
func Hosts() map[string]Endpoints {
	return map[string]Endpoints{
		Production: {"https://api.binance.com", "wss://ws-api.binance.com:443" + wsPath, "wss://stream.binance.com:9443" + marketPath},
		Testnet:    {"https://testnet.binance.vision", "wss://ws-api.testnet.binance.vision" + wsPath, "wss://stream.testnet.binance.vision" + marketPath},
		Demo:       {"https://demo-api.binance.com", "wss://demo-ws-api.binance.com" + wsPath, "wss://demo-stream.binance.com" + marketPath},
	}
}

const (
	restPath   = "/api/v3"
	wsPath     = "/ws-api/v3"
	marketPath = "/ws"
	// assumedWeight is the limit for a minute until the venue has stated its own.
	assumedWeight = 6000
)

// Config describes one account.
type Config struct {
	// Environment is Production, Testnet or Demo. Give it or both URLs.
	Environment string
	// RESTURL and WSURL need no path. They must use TLS unless they are on loopback.
	// Market streams are then read from WSURL's host too, and never from one of Binance's own.
	RESTURL, WSURL string
	APIKey         string
	// Secret is an HMAC secret, or an Ed25519 private key as PKCS#8, in PEM or bare base64.
	Secret string
	// Budget is shared by all who call Binance from this process. By default the client has its own.
	Budget *venue.Budget
	// Logger is by default silent.
	Logger *slog.Logger
}

// String keeps the secrets out of errors.
func (Config) String() string { return "Binance configuration (hidden)" }

// LogValue keeps the secrets out of logs.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

type timing struct {
	socket socket.Timing
	// read bounds a query, and each step of opening a connection.
	read time.Duration
	// reply outlasts the 10 s after which Binance itself gives up on its engine.
	reply time.Duration
	// clock is how long a measurement of the venue's clock is trusted.
	clock time.Duration
	// relist is the least time between two readings of the symbols for an unknown one.
	relist time.Duration
	// quiet is how long a quote goes unconfirmed before REST is asked for it.
	quiet time.Duration
}

// Client is one Binance Spot account. It holds no goroutine outside its calls, and needs no closing.
type Client struct {
	venue.SpotOnly

	hosts     Endpoints
	key       *key
	budget    *venue.Budget
	log       *slog.Logger
	timing    timing
	transport *http.Transport
	outbox    *venue.Outbox
	symbols   symbols

	clock     venue.Clock
	measuring turn
	listing   turn
	// relistedAt is guarded by listing.
	relistedAt time.Time
	skewed     chan struct{}
}

var _ venue.Venue = (*Client)(nil)

// New checks the configuration and returns a client. It does no I/O.
func New(config Config) (*Client, error) {
	hosts, err := config.endpoints()
	if err != nil {
		return nil, err
	}
	key, err := parseKey(config.APIKey, config.Secret)
	if err != nil {
		return nil, err
	}
	c := &Client{
		hosts: hosts, key: key, budget: config.Budget, log: config.Logger,
		timing: timing{
			// Binance cuts a connection at 24 h.
			socket: socket.Timing{Ping: time.Second, Silence: 5 * time.Second, Life: 23 * time.Hour},
			read:   5 * time.Second, reply: 12 * time.Second, clock: time.Minute, relist: 10 * time.Second, quiet: 5 * time.Second,
		},
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 5 * time.Second,
			MaxIdleConnsPerHost: restSlots,
			IdleConnTimeout:     30 * time.Second,
		},
		outbox: venue.NewOutbox(), measuring: make(turn, 1), listing: make(turn, 1), skewed: make(chan struct{}, 1),
	}
	if c.budget == nil {
		c.budget = venue.NewBudget()
	}
	if c.log == nil {
		c.log = slog.New(slog.DiscardHandler)
	}
	c.budget.AssumeLimit(assumedWeight, time.Minute)
	return c, nil
}

func (c Config) endpoints() (Endpoints, error) {
	switch {
	case c.Environment != "" && c.RESTURL+c.WSURL != "":
		return Endpoints{}, errors.New("give Binance an environment or URLs, not both")
	case c.Environment != "":
		hosts, ok := Hosts()[strings.ToLower(strings.TrimSpace(c.Environment))]
		if !ok {
			return Endpoints{}, fmt.Errorf("%q is not a Binance environment: choose production, testnet or demo", c.Environment)
		}
		return hosts, nil
	case c.RESTURL == "" || c.WSURL == "":
		return Endpoints{}, errors.New("choose a Binance environment (production, testnet or demo), or give both a REST and a WebSocket URL")
	}
	rest, restErr := baseURL("REST", c.RESTURL, "http", restPath)
	ws, wsErr := baseURL("WebSocket", c.WSURL, "ws", wsPath)
	return Endpoints{RESTURL: rest, WSURL: ws + wsPath, MarketURL: ws + marketPath}, errors.Join(restErr, wsErr)
}

// baseURL never quotes the URL, which might hold a password.
func baseURL(name, text, plainScheme, path string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") ||
		(u.Scheme != plainScheme && u.Scheme != plainScheme+"s") {
		return "", fmt.Errorf("the %s URL must look like %ss://HOST, with no user or query", name, plainScheme)
	}
	if u.Scheme == plainScheme && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return "", fmt.Errorf("the %s URL would send the API key unencrypted: use %ss://", name, plainScheme)
	}
	return strings.TrimSuffix(strings.TrimRight(u.String(), "/"), path), nil
}
