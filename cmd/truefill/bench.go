package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/pkg/bench"
)

func (a *app) benchCommand() *cobra.Command {
	options := bench.Options{Progress: os.Stderr, Log: os.Stderr}
	command := &cobra.Command{
		Use:   "bench",
		Short: "Measure Truefill end to end, on a throwaway instance",
		Long: "Runs `truefill up` with default settings as a child, and places market orders on its simulator.\n" +
			"It fails if the books then differ from the simulator's record. It touches no other instance.",
		Example: "  truefill bench\n  truefill bench --orders 100000 --json",
		Args:    cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			switch {
			case command.Flag("orders").Changed && (options.Orders < 1 || options.Orders > bench.MaxOrders):
				return fmt.Errorf("--orders must be 1 to %d", bench.MaxOrders)
			case options.Duration <= 0 || options.Duration > bench.MaxDuration:
				return fmt.Errorf("--duration must be above zero, and at most %s", bench.MaxDuration)
			case options.InFlight < 1 || options.InFlight > bench.MaxInFlight:
				return fmt.Errorf("--in-flight must be 1 to %d", bench.MaxInFlight)
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.bench(ctx, options) }),
	}
	flags := command.Flags()
	flags.IntVar(&options.Orders, "orders", 0, "place `N` orders at full speed")
	flags.DurationVar(&options.Duration, "duration", bench.DefaultDuration, "place orders at full speed for this long")
	flags.IntVar(&options.InFlight, "in-flight", bench.DefaultInFlight, "keep `N` orders unfinished at once")
	flags.StringVar(&options.Dir, "dir", "", "a `folder` on the disk to measure (default: the user's cache)")
	command.MarkFlagsMutuallyExclusive("orders", "duration")
	return command
}

func (a *app) bench(ctx context.Context, options bench.Options) (err error) {
	if options.Binary, err = os.Executable(); err != nil {
		return err
	}
	r, err := bench.Run(ctx, options)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(r)
	}
	clickHouse := "off, so these figures leave out its cost: run `truefill engine`"
	if r.Analytics {
		clickHouse = fmt.Sprintf("on, and caught up %d ms after the load", r.AnalyticsLagMS)
	}
	a.table([][]string{
		{"Completed orders", fmt.Sprintf("%d a second (%d in %.1f s, %d in flight)", r.OrdersPerSecond, r.Orders, r.Seconds, r.InFlight)},
		{"Intent to wire, idle", fmt.Sprintf("p50 %d µs, p99 %d µs", r.IntentToWireP50, r.IntentToWireP99)},
		{"One synced publish", fmt.Sprintf("p50 %d µs", r.SyncedPublishP50)},
		{"Replay", fmt.Sprintf("%d events a second (%d events)", r.ReplayEventsPerSecond, r.Events)},
		{"Raw ledger read", fmt.Sprintf("%d events a second", r.RawReadEventsPerSecond)},
		{"ClickHouse", clickHouse},
		{"Books", fmt.Sprintf("all %d orders match the simulator's record", r.OrdersChecked)},
	})
	return nil
}
