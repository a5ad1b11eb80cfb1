package killswitch

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/app/stack/simulated"
	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/all"
)

const ours, theirs = "tfaaaa", "tfbbbb"

// account is a simulator that holds two orders of ours, one of another installation and a manual one.
type account struct {
	*sim.Client
	t       *testing.T
	adapter venue.Adapter
	config  venue.Config
	keys    sim.Credentials
	options Options
	// afterList runs after each listing, before the switch sees it.
	afterList func(n int)
}

func newAccount(t *testing.T, options sim.Options) *account {
	adapter, err := all.Named(cmp.Or(options.Venue, all.Default()))
	if err != nil {
		t.Fatal(err)
	}
	server, err := sim.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	keys := server.Credentials()
	a := &account{
		Client: server.Client(), t: t, adapter: adapter, keys: keys, options: Options{Prefix: ours, Patience: time.Minute, LagAllowance: 2 * time.Minute}, afterList: func(int) {},
		config: simulated.Config(adapter, server.URL(), keys, true),
	}
	for _, id := range []string{clientID(ours, "a"), clientID(ours, "b"), clientID(theirs, "a"), ours + "byhand"} {
		a.place(id)
	}
	return a
}

func clientID(prefix, key string) string { return ids.Client(ids.Order(prefix, "main", "s", key), 0) }

func (a *account) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a *account) place(id string) {
	_, err := a.Place(a.t.Context(), sim.PlaceRequest{Symbol: "BTC-USDT", Side: "buy", Qty: "1", Price: "50000", ClientOrderID: id})
	a.check(err)
}

func (a *account) fault(f sim.Fault) { a.check(a.Fault(a.t.Context(), f)) }

type watched struct {
	venue.Venue
	lists int
	after func(int)
}

func (w *watched) OpenOrders(ctx context.Context) (venue.Orders, error) {
	w.lists++
	defer w.after(w.lists)
	return w.Venue.OpenOrders(ctx)
}

// expect runs the switch, and compares its counts and how many orders the venue then truly has open.
func (a *account) expect(want string, trulyOpen int) Result {
	a.t.Helper()
	client, err := a.adapter.New(a.config)
	a.check(err)
	r := Run(a.t.Context(), &watched{Venue: client, after: a.afterList}, a.options)
	got := fmt.Sprintf("%d cancelled, %d ended, %d survived, %d others, confirmed %t",
		len(r.Canceled), len(r.Ended), len(r.Survivors), len(r.Others), r.Unconfirmed == nil)
	stats, err := a.Stats(a.t.Context())
	a.check(err)
	if got != want || stats.OpenOrders != trulyOpen || stats.Banned > 0 {
		a.t.Fatalf("got %s (%v), with %d open and %d bans\nwant %s, with %d open", got, r.Unconfirmed, stats.OpenOrders, stats.Banned, want, trulyOpen)
	}
	return r
}

// together runs cases at once, however few cores there are: they mostly wait.
func together(t *testing.T, cases *sync.WaitGroup, name string, test func(*testing.T)) {
	cases.Go(func() { t.Run(name, test) })
}

const clean = "2 cancelled, 0 ended, 0 survived, 2 others, confirmed true"

func TestFaultsThatPass(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	for _, f := range []sim.Fault{
		{Name: "lose-replies"}, {Name: "timeout-after"}, {Name: "stale-rest", Duration: time.Second}, {Name: "rename-canceled"}, {Name: "bad-rows"}, {Name: "unknown-status"},
		{Name: "clock-skew", Delay: time.Minute}, {Name: "5xx-before", Duration: time.Second}, {Name: "lose-requests", Duration: time.Second},
		{Name: "maintenance", Duration: time.Second}, {Name: "garble-rows", Duration: time.Second},
		{Name: "rate-limit", Duration: 500 * time.Millisecond, Delay: 2 * time.Second},
	} {
		for _, name := range all.Names() {
			together(t, &cases, name+"/"+f.Name, func(t *testing.T) {
				a := newAccount(t, sim.Options{Venue: name})
				a.fault(f)
				a.expect(clean, 2)
			})
		}
	}
}

func TestADryRunChangesNothing(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sim.Options{})
	a.options.DryRun, a.options.Watch = true, time.Hour
	a.expect("0 cancelled, 0 ended, 2 survived, 2 others, confirmed true", 4)
}

func TestAnOrderThatArrivesLateAndOneThatFills(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sim.Options{})
	a.options.Watch = 3 * time.Second
	a.afterList = func(n int) {
		if n == 1 {
			_, err := a.Fill(t.Context(), sim.FillRequest{Ref: sim.Ref{Order: clientID(ours, "a")}})
			a.check(err)
			a.place(clientID(ours, "late"))
		}
	}
	r := a.expect("2 cancelled, 1 ended, 0 survived, 2 others, confirmed true", 2)
	if got := r.Ended[0].GetStatus().String() + " " + r.Ended[0].GetCumQty(); got != "FILLED 1" {
		t.Errorf("the order that filled is %s", got)
	}
}

func TestTheWatchOutlastsLaggingRecords(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sim.Options{RESTLag: time.Second})
	a.options.Watch = 1500 * time.Millisecond
	client, err := a.adapter.New(a.config)
	a.check(err)
	if r := Run(t.Context(), client, a.options); len(r.Canceled) != 2 || r.Unconfirmed != nil {
		t.Errorf("got %+v", r)
	}
}

func recorded(key, venueOrderID string) *pb.Report {
	return &pb.Report{Symbol: "BTC-USDT", ClientOrderId: clientID(ours, key), VenueOrderId: venueOrderID, VenueCreatedAt: pb.At(time.Now())}
}

func anHourOld(report *pb.Report) *pb.Report {
	report.VenueCreatedAt = pb.At(time.Now().Add(-time.Hour))
	return report
}

func (a *account) record(err error, reports ...*pb.Report) {
	a.options.Recorded = func(context.Context) (copies []Record, _ error) {
		for _, report := range reports {
			copies = append(copies, Record{Report: proto.CloneOf(report), Strategy: "s"})
		}
		return copies, err
	}
}

func (a *account) venueID(key string) string {
	o, err := a.Order(a.t.Context(), sim.Ref{Order: clientID(ours, key)})
	a.check(err)
	return o.VenueOrderID
}

// hide places an order that listings and lookups lack from now on, and leaves no other of ours.
func (a *account) hide(key string) {
	for _, other := range []string{"a", "b"} {
		_, err := a.Cancel(a.t.Context(), sim.Ref{Order: clientID(ours, other)})
		a.check(err)
	}
	a.fault(sim.Fault{Name: "stale-rest"})
	a.place(clientID(ours, key))
}

func TestOurRecordsShowWhatTheListingHides(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sim.Options{})
	a.hide("hidden")
	a.place(clientID(ours, "in doubt"))
	// The venue's id of the order that is gone now belongs to the manual one.
	a.record(nil, recorded("a", "1"), recorded("hidden", "5"), recorded("in doubt", ""), anHourOld(recorded("never arrived", "")), anHourOld(recorded("gone", "4")))
	a.options.DryRun = true
	a.expect("0 cancelled, 0 ended, 4 survived, 2 others, confirmed true", 4)
	a.options.DryRun = false
	a.expect("2 cancelled, 3 ended, 0 survived, 2 others, confirmed true", 2)
}

func TestAHiddenOrderThatArrivesAfterItsCancel(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sim.Options{})
	a.hide("hidden")
	readings := 0
	a.options.Watch, a.options.Recorded = 2*time.Second, func(context.Context) ([]Record, error) {
		if readings++; readings == 2 {
			a.place(clientID(ours, "late"))
		}
		return []Record{{Report: recorded("hidden", "5")}, {Report: recorded("late", "")}}, nil
	}
	a.expect("2 cancelled, 0 ended, 0 survived, 2 others, confirmed true", 2)
}

func TestWhatCannotBeCancelledIsSaid(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	for name, c := range map[string]struct{ want, why string }{
		"hold-cancels":  {"0 cancelled, 0 ended, 2 survived, 2 others, confirmed true", "not answered"},
		"read-only key": {"0 cancelled, 0 ended, 2 survived, 2 others, confirmed true", "-2015"},
		"revoke-key":    {"0 cancelled, 0 ended, 0 survived, 0 others, confirmed false", "-2015"},
		"maintenance":   {"0 cancelled, 0 ended, 0 survived, 0 others, confirmed false", "-1016"},
		"garble-rows":   {"0 cancelled, 0 ended, 0 survived, 0 others, confirmed false", "unreadable"},
	} {
		together(t, &cases, name, func(t *testing.T) {
			a := newAccount(t, sim.Options{})
			if a.options.Patience = 3 * time.Second; name == "read-only key" {
				a.config.APIKey, a.config.Secret = a.keys.ReadOnlyAPIKey, a.keys.ReadOnlySecret
			} else {
				a.fault(sim.Fault{Name: name})
			}
			r := a.expect(c.want, 4)
			if why := fmt.Sprint(r.Unconfirmed, whys(r)); !strings.Contains(why, c.why) {
				t.Errorf("%q lacks %q", why, c.why)
			}
		})
	}
}

func whys(r Result) (text string) {
	for _, o := range r.Survivors {
		text += o.Why
	}
	return text
}

func TestManyOrdersWithinTheRealLimits(t *testing.T) {
	t.Parallel()
	a := newAccount(t, sim.Options{RealLimits: true})
	for n := range 1500 {
		a.place(clientID(ours, fmt.Sprint(n)))
	}
	a.expect("1502 cancelled, 0 ended, 0 survived, 2 others, confirmed true", 2)
	if stats, _ := a.Stats(t.Context()); stats.RateLimited > 0 || stats.Weight > 3000 {
		t.Errorf("it weighed %d, and drew %d refusals", stats.Weight, stats.RateLimited)
	}
}

func TestEachVenuesOwnLimitsSlowButDoNotStopIt(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	for _, name := range all.Names() {
		together(t, &cases, name, func(t *testing.T) {
			a := newAccount(t, sim.Options{Venue: name, RealLimits: true})
			a.config.Simulated = false
			for n := range 120 {
				a.place(clientID(ours, fmt.Sprint(n)))
			}
			a.expect("122 cancelled, 0 ended, 0 survived, 2 others, confirmed true", 2)
		})
	}
}
