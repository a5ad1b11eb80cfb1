package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truefill/truefill/app/lab/bench"
	"github.com/truefill/truefill/app/stack"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/venue/all"
	"github.com/truefill/truefill/test/harness"
)

const (
	markedPositions = 1000
	// Each of a second's steps moves so many prices that every symbol moves once a second.
	markingSteps   = 100
	markingSeconds = 20
)

// BenchmarkMarking measures the CPU time of `truefill up`, with NATS and all four services, and of its ClickHouse, while it marks
// 1,000 positions at 1,000 quotes a second. The simulator is another process. Run it with -benchtime 1x.
func BenchmarkMarking(b *testing.B) {
	for _, venue := range all.Names() {
		b.Run(venue, func(b *testing.B) { benchmarkMarking(b, venue, "") })
		if venue != "binance" {
			b.Run(venue+"-perpetuals", func(b *testing.B) { benchmarkMarking(b, venue, "-PERP") })
		}
	}
}

func benchmarkMarking(b *testing.B, venue, suffix string) {
	ctx, f := b.Context(), harness.New(b)
	check := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	symbol := func(i int) string { return fmt.Sprintf("X%03d-USDT%s", i+1, suffix) }
	f.Configure("accounts: [{name: sim, venue: %s, environment: sim, limits: {daily_loss: {USDT: 1000000}}}]", venue)
	f.Start("sim serve --ports auto --venue", venue, "--extra-symbols", strconv.Itoa(markedPositions))
	var url string
	harness.Eventually(b, func() error {
		instance, err := f.Dir.Instance()
		if url = instance.OwnSim; url == "" {
			return fmt.Errorf("the simulator has not started: %w", err)
		}
		return nil
	})
	market, err := stack.SimClient(f.Dir, "")
	check(err)
	for i := 0; suffix != "" && i < markedPositions; i++ {
		_, err := market.List(ctx, sim.ListRequest{Symbol: symbol(i), Price: "100"})
		check(err)
	}
	up := f.Up("--sim-url", url)
	client, err := truefill.OpenFolder(ctx, string(f.Dir), truefill.Options{})
	check(err)
	defer client.Close()
	var placing errgroup.Group
	placing.SetLimit(16)
	for i := range markedPositions {
		placing.Go(func() error {
			_, err := client.PlaceAndWait(ctx, &pb.Intent{Strategy: fmt.Sprint("s", i%10), Key: symbol(i), Symbol: symbol(i), Side: pb.Side_SELL, Qty: "1"})
			return err
		})
	}
	check(placing.Wait())
	// Quotes are sampled for a while after a trade. A restart ends that, and leaves only what is held.
	up.Stop()
	up = f.Up("--sim-url", url)

	move := func(from, to int, price string) {
		prices := map[string]string{}
		for i := from; i < to; i++ {
			prices[symbol(i)] = price
		}
		check(market.MovePrices(ctx, prices))
	}
	awaitMarks := func(price int) {
		f.Await("profit", fmt.Sprintf("firm.mark_stale=false firm.total.unrealized_pnl=%d", markedPositions*(100-price)))
	}
	move(0, markedPositions, "99")
	awaitMarks(99)
	f.AwaitRows("SELECT count() FROM positions WHERE mark_price = 99", strconv.Itoa(markedPositions))
	time.Sleep(10 * time.Second) // The venue takes subscriptions a few at a time.

	processes := bench.Venue{Processes: map[string]int{"up": up.PID(), "clickhouse": bench.ChildOf(up.PID())}}
	measure := func(name string, step func(second, step int)) {
		before, records, began := processes.Usage(), f.AwaitSafe().Field("accounts.0.ledger_seq"), time.Now()
		for i := range markingSeconds * markingSteps {
			time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / markingSteps)))
			step(i/markingSteps, i%markingSteps)
		}
		took := time.Since(began)
		for process, usage := range processes.Usage() {
			b.ReportMetric(100*(usage.CPU-before[process].CPU).Seconds()/took.Seconds(), "%core-"+process+"-"+name)
		}
		b.Logf("%s: %s, from ledger record %s to %s", name, took.Round(time.Millisecond), records, f.AwaitSafe().Field("accounts.0.ledger_seq"))
	}
	measure("still", func(int, int) {})
	const perStep = markedPositions / markingSteps
	measure("ticking", func(second, step int) { move(step*perStep, (step+1)*perStep, strconv.Itoa(101+second)) })
	profit, err := client.Profit(ctx, &pb.AccountQuery{})
	check(err)
	b.ReportMetric(time.Since(pb.Time(profit.GetFirm().GetMarkedAt())).Seconds(), "s-oldest-mark")
	awaitMarks(100 + markingSeconds)
	b.ReportMetric(0, "ns/op")
}
