package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/app/lab/sandbox"
	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/follower"
	"github.com/truefill/truefill/pkg/store/ledger"
	"github.com/truefill/truefill/pkg/store/warehouse"
)

const (
	analyticsPatience = 5 * time.Minute
	restartTry        = 400 * time.Millisecond
)

// Settings is the configuration of a measured instance. It adds to the defaults what a production account
// would have: all five limits, here too wide to refuse anything, and a receiver for traces.
func (v *Venue) Settings(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	receiver := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })}
	go func() { _ = receiver.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = receiver.Close() })
	return fmt.Sprintf(`tracing: {endpoint: "http://%s"}
accounts:
  - name: %s
    venue: %s
    environment: sim
    limits:
      order_notional: {USDT: 1000000}
      price_collar: 5%%
      open_orders: 1000000
      message_rate: 1000000
      position: {%s: 100000}
`, listener.Addr(), sandbox.Account, v.setup.Venue, Symbol), nil
}

// Instance is a child `truefill up`, and a Strategy that trades through it from this process.
type Instance struct {
	*Venue
	// Analytics says whether it has ClickHouse.
	Analytics bool
	// Filled counts the market orders that are known to be filled.
	Filled atomic.Int64

	up      *sandbox.Child
	keys    atomic.Int64
	resting []*pb.OrderRef
}

// StartInstance starts Truefill with its Settings and any more YAML, and waits until it is safe.
func (v *Venue) StartInstance(ctx context.Context, more string) (*Instance, error) {
	settings, err := v.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if err := v.Configure(settings + more); err != nil {
		return nil, err
	}
	in := &Instance{Venue: v}
	if err := in.start(); err != nil {
		return nil, err
	}
	if err := v.Connect(ctx); err != nil {
		return nil, err
	}
	analyst, err := v.Analyst()
	if in.Analytics = analyst != ""; err != nil {
		return nil, err
	}
	return in, in.findProcesses(ctx)
}

func (in *Instance) start() (err error) {
	in.up, err = in.Start(in.setup.Log, "up", "--no-download", "--sim-url", in.URL)
	return err
}

func (in *Instance) findProcesses(ctx context.Context) error {
	in.Processes["up"], in.Processes["client"] = in.up.PID(), os.Getpid()
	if !in.Analytics {
		return nil
	}
	_, err := in.AnalyticsLag(ctx) // ClickHouse has started by then.
	in.Processes["clickhouse"] = ChildOf(in.up.PID())
	return err
}

// Restart is `kill -9` and a new start. It returns the time from the kill until a new order is known to be filled.
func (in *Instance) Restart(ctx context.Context) (time.Duration, error) {
	killed := time.Now()
	sandbox.Kill(in.up)
	if err := in.start(); err != nil {
		return 0, err
	}
	// The client's own retries grow rarer as it waits, which would count against the instance.
	for intent := in.intent(); ; {
		trying, cancel := context.WithTimeout(ctx, restartTry)
		reply, err := in.Client.PlaceAndWait(trying, intent)
		if cancel(); err == nil {
			if err := expect(reply.GetOrder(), pb.Status_FILLED); err != nil {
				return 0, err
			}
			break
		}
		if !retry.Sleep(ctx, 10*time.Millisecond) || time.Since(killed) > analyticsPatience {
			return 0, fmt.Errorf("no order was filled %s after the kill: %w", time.Since(killed).Round(time.Second), err)
		}
	}
	in.Filled.Add(1)
	in.placed++
	took := time.Since(killed)
	return took, in.findProcesses(ctx)
}

// AnalyticsLag is how long ClickHouse takes to hold all that the ledger holds now.
func (in *Instance) AnalyticsLag(ctx context.Context) (time.Duration, error) {
	if !in.Analytics {
		return 0, nil
	}
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, analyticsPatience)
	defer cancel()
	for {
		// A service that is starting, or too busy to answer, is only more lag.
		if err := in.Client.AwaitAnalytics(ctx); err == nil || !retry.Sleep(ctx, 50*time.Millisecond) {
			return time.Since(started), err
		}
	}
}

// SyncedPublish is the yardstick for latency: the one fsync that no order can do without.
func (in *Instance) SyncedPublish(ctx context.Context) (Spread, error) {
	const subject = "bench.synced"
	if _, err := in.Conn.JS.CreateStream(ctx, jetstream.StreamConfig{
		Name: "BENCH", Subjects: []string{subject}, Storage: jetstream.FileStorage,
	}); err != nil {
		return nil, err
	}
	payload := make([]byte, 160)
	var times Spread
	for range singleOrders {
		started := time.Now()
		if _, err := in.Conn.JS.Publish(ctx, subject, payload); err != nil {
			return nil, err
		}
		times = append(times, time.Since(started).Microseconds())
		retry.Sleep(ctx, Gap) // As between the orders that it is compared with.
	}
	slices.Sort(times)
	return times, nil
}

// Replay is the speed of reading the whole ledger.
type Replay struct {
	Events                 int `json:"events"`
	ReplayEventsPerSecond  int `json:"replay_events_per_second"`
	RawReadEventsPerSecond int `json:"raw_read_events_per_second"`
}

// Replay reads the ledger twice: rebuilding state, and then decoding nothing.
func (in *Instance) Replay(ctx context.Context) (r Replay, err error) {
	started := time.Now()
	if r.Events, err = follower.Replay(ctx, in.Conn, sandbox.Account); err != nil {
		return r, err
	}
	r.ReplayEventsPerSecond = int(float64(r.Events) / time.Since(started).Seconds())

	started = time.Now()
	err = ledger.Read(ctx, in.Conn, sandbox.Account, func([]byte) error { return nil })
	r.RawReadEventsPerSecond = int(float64(r.Events) / time.Since(started).Seconds())
	return r, err
}

// Books reads the ledger and, if there is one, ClickHouse.
func (in *Instance) Books(ctx context.Context) (map[string]Books, error) {
	all := map[string]Books{}
	var err error
	if all["the ledger"], err = in.ledgerBooks(ctx); err == nil && in.Analytics {
		all["ClickHouse"], err = in.clickHouseBooks(ctx)
	}
	return all, err
}

func inVenueWords(status string) string { return strings.Replace(status, "WORKING", "NEW", 1) }

func (in *Instance) ledgerBooks(ctx context.Context) (Books, error) {
	l, err := ledger.Connect(ctx, in.Conn, sandbox.Account)
	if err != nil {
		return nil, err
	}
	books, b := Books{}, book.New(sandbox.Account, l.Start(), nil)
	put := func(entry *book.Entry) {
		o := entry.View(sandbox.Account)
		books.Put(string(o.VenueOrderID), State{o.Side.String(), inVenueWords(o.Status.String()), o.ExecutedQty.String(), o.AvgPrice.String()})
	}
	err = l.CatchUp(ctx, b.Position, func(record *book.Record, at *pb.Position) error {
		changes, err := b.ApplyRecord(record, at)
		for _, change := range changes.Orders {
			if change.Settled() {
				put(change.Entry)
			}
		}
		return err
	})
	for entry := range b.Unsettled() {
		put(entry)
	}
	return books, err
}

func (in *Instance) clickHouseBooks(ctx context.Context) (Books, error) {
	if _, err := in.AnalyticsLag(ctx); err != nil {
		return nil, err
	}
	analyst, err := in.Analyst()
	if err != nil {
		return nil, err
	}
	const query = "SELECT venue_order_id, side, status, executed_qty, ifNull(avg_price, 0) FROM orders"
	var rows strings.Builder
	if err := warehouse.Query(ctx, analyst, query, &rows, warehouse.TSV); err != nil {
		return nil, err
	}
	books := Books{}
	for row := range strings.Lines(rows.String()) {
		cells := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		if len(cells) != 5 {
			return nil, fmt.Errorf("%q is not a row of orders", row)
		}
		books.Put(cells[0], State{cells[1], inVenueWords(cells[2]), cells[3], cells[4]})
	}
	return books, nil
}
