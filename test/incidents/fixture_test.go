// Package incidents_test retells failures reported against other order systems,
// and tries Truefill's promises, on the real services, NATS, a venue's adapter
// and the simulator, all in one process.
package incidents_test

import (
	"cmp"
	"context"
	"flag"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/truefill/truefill/app/stack/simulated"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/base/tracing"
	"github.com/truefill/truefill/pkg/base/tracing/tracingtest"
	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/store/bus"
	"github.com/truefill/truefill/pkg/store/haltfile"
	"github.com/truefill/truefill/pkg/store/natsd/natsdtest"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/services/fsm"
	"github.com/truefill/truefill/services/ingest"
	"github.com/truefill/truefill/services/projector"
	"github.com/truefill/truefill/services/reconciler"
)

func TestMain(m *testing.M) {
	// The cases mostly wait, so the cores are no guide. A -parallel flag still overrides this.
	if err := flag.Set("test.parallel", "20"); err != nil {
		panic(err)
	}
	go watchForFreezes()
	os.Exit(m.Run())
}

const accountName = "sim"

type service string

const (
	theIngest     service = "ingest"
	theFSM        service = "fsm"
	theReconciler service = "reconciler"
	theProjector  service = "projector"
	// theStandby is a second fsm.
	theStandby service = "standby"
)

var allServices = []service{theIngest, theFSM, theReconciler, theProjector}

// fixture is one installation and its venue. Each service has a connection, an
// adapter and a budget of its own, as it would in a process of its own.
type fixture struct {
	t        *testing.T
	ctx      context.Context
	settings account.Settings
	adapter  venue.Adapter
	habits   habits
	options  sim.Options
	// intercept, if set, sees each REST call on its way to the venue, and may answer it instead.
	intercept func(w http.ResponseWriter, r *http.Request, venue http.Handler)
	// interceptsSockets has it see their handshakes too.
	interceptsSockets bool
	// neighbour, if set, is the installation whose venue this one uses too, as the account simAccount.
	neighbour  *fixture
	simAccount string
	// budget, if set, is shared by the services, as in one process.
	budget *venue.Budget
	// budgets, if set, has one for each service that shares its process with other accounts.
	budgets map[service]*venue.Budget

	nats    *natsdtest.Server
	conn    *bus.Conn
	client  *truefill.Client
	server  *sim.Server
	venue   *sim.Client
	restURL string
	dir     string
	running map[service]func()
	// answers is locked to delay the venue's answers on their way to the fsm.
	answers sync.RWMutex
}

type option func(*fixture)

func defaultSettings(r *fixture) { r.settings = account.Defaults(accountName) }

func lagAllowance(d time.Duration) option { return func(r *fixture) { r.settings.LagAllowance = d } }

func symbols(extra int) option { return func(r *fixture) { r.options.ExtraSymbols = extra } }

// start runs a case beside the others, on a stack that has become safe.
func start(t *testing.T, options ...option) *fixture {
	t.Helper()
	t.Parallel()
	return startAlone(t, options...)
}

// startAlone is for a case that needs the cores, or the heap, to itself.
func startAlone(t *testing.T, options ...option) *fixture {
	t.Helper()
	r := prepare(t, options...)
	r.run(allServices...)
	r.awaitSafe()
	return r
}

// prepare starts NATS and the venue, but no service.
func prepare(t *testing.T, options ...option) *fixture {
	t.Helper()
	r := &fixture{t: t, ctx: tracing.With(t.Context(), tracingtest.Check(t)), settings: account.Defaults(accountName), dir: t.TempDir(), running: map[service]func(){}}
	r.adapter = venueOf(t)
	r.habits = habitsOf[r.adapter.Name]
	r.settings.ReconcileInterval, r.settings.LagAllowance = 500*time.Millisecond, 3*time.Second
	for _, apply := range options {
		apply(r)
	}
	r.settings.Venue, r.settings.Environment = r.adapter.Name, "sim"
	r.options.Venue = r.adapter.Name
	r.nats = natsdtest.Start(t)
	r.conn = r.nats.Connect()
	r.client = must(truefill.Connect(r.ctx, truefill.Options{
		URL: r.nats.URL(), User: r.nats.Options.User, Password: r.nats.Options.Password, Accounts: []string{accountName}, Patience: patience,
	}))(t)
	t.Cleanup(r.client.Close)
	r.openVenue()
	return r
}

func (r *fixture) openVenue() {
	if r.neighbour != nil {
		r.server, r.venue, r.restURL = r.neighbour.server, r.neighbour.venue.As(r.simAccount), r.neighbour.restURL
		r.stats() // The account is opened on first use.
		return
	}
	server := must(sim.Start(r.options))(r.t)
	r.t.Cleanup(func() { _ = server.Close() })
	r.server, r.venue, r.restURL = server, server.Client(), server.URL()
	if r.intercept != nil {
		toVenue := httputil.NewSingleHostReverseProxy(must(url.Parse(server.URL()))(r.t))
		toVenue.Transport = &http.Transport{MaxIdleConnsPerHost: 128} // A new connection to a distant venue costs round trips.
		toVenue.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) { r.intercept(w, call, toVenue) }))
		r.t.Cleanup(proxy.Close)
		r.restURL = proxy.URL
	}
}

func (r *fixture) run(services ...service) {
	for _, name := range services {
		ctx, cancel := context.WithCancel(r.ctx)
		conn, done := r.nats.Connect(), make(chan struct{})
		go func() {
			defer close(done)
			if err := r.serve(ctx, name, conn); err != nil && ctx.Err() == nil {
				r.t.Errorf("%s stopped: %v", name, err)
			}
		}()
		r.running[name] = func() { cancel(); <-done; conn.Close() }
		r.t.Cleanup(r.running[name])
	}
}

func (r *fixture) stop(services ...service) {
	for _, name := range services {
		r.running[name]()
	}
}

func (r *fixture) restart(services ...service) {
	r.stop(services...)
	r.run(services...)
}

func (r *fixture) serve(ctx context.Context, name service, conn *bus.Conn) error {
	log := slog.New(slog.DiscardHandler)
	dir := filepath.Join(r.dir, string(name))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if name == theStandby {
		name = theFSM
	}
	if name == theProjector {
		return projector.Run(ctx, conn, []account.Settings{r.settings}, "", dir, log)
	}
	config := simulated.Config(r.adapter, r.server.URL(), r.server.Credentials().For(r.simAccount), name == theFSM && !r.settings.WatchOnly)
	config.RESTURL, config.Budget, config.Simulated = r.restURL, cmp.Or(r.budget, r.budgets[name], venue.NewBudget()), !r.options.RealLimits
	config.ListingShare = map[service]venue.ListingShare{theFSM: venue.FSMShare, theReconciler: venue.ReconcilerShare}[name]
	if name == theFSM {
		config.Cache = dir
	}
	if r.interceptsSockets {
		config.WSURL = strings.Replace(config.WSURL, strings.TrimPrefix(r.server.URL(), "http"), strings.TrimPrefix(r.restURL, "http"), 1)
	}
	if err := conn.SharePauses(ctx, "simulator", config.Budget); err != nil {
		return err
	}
	adapter, err := r.adapter.New(config)
	switch {
	case err != nil:
		return err
	case name == theIngest:
		return ingest.Run(ctx, conn, []ingest.Account{{Settings: r.settings, Venue: adapter}}, log)
	case name == theFSM:
		return fsm.Run(ctx, conn, []fsm.Account{{Settings: r.settings, Venue: delayable{adapter, &r.answers}, Halts: haltfile.In(r.dir, accountName)}}, dir, log)
	}
	return reconciler.Run(ctx, conn, []reconciler.Account{{Settings: r.settings, Venue: adapter}}, dir, log)
}

type delayable struct {
	venue.Venue
	gate *sync.RWMutex
}

func (d delayable) Trade(ctx context.Context, answer func(venue.Answer)) {
	d.Venue.Trade(ctx, func(a venue.Answer) {
		d.gate.RLock()
		defer d.gate.RUnlock()
		answer(a)
	})
}

// delayAnswers keeps the venue's answers from the fsm until it is released.
func (r *fixture) delayAnswers() (release func()) {
	r.answers.Lock()
	release = sync.OnceFunc(r.answers.Unlock)
	r.t.Cleanup(release)
	return release
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
