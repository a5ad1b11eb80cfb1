package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/app/lab/drill"
	"github.com/truefill/truefill/pkg/venue/all"
)

func (a *app) drillCommand() *cobra.Command {
	var options drill.Options
	var venueName string
	command := &cobra.Command{
		Use:   "drill",
		Short: "Trade through venue faults, kill -9, a full disk and damaged files, on a throwaway instance",
		Long: "Runs every part as a child process, places orders while the simulator misbehaves, and kills the parts.\n" +
			"It fills NATS's disk, damages each part of each of the ledger's files, and restores the ledger.\n" +
			"It fails if the books then differ from the simulator's record. It touches no other instance.",
		Example: "  truefill drill\n  truefill drill --real-limits\n  truefill drill --venue okx --seed 7 --orders 100000 --kills 100 --json",
		PreRunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Venue, err = all.Named(venueName); err != nil {
				return fmt.Errorf("--venue: %w", err)
			}
			if options.RealLimits && !command.Flag("orders").Changed {
				options.Orders = drill.DefaultLimitedOrders
			}
			switch {
			case options.Latency < 0 || options.Latency > drill.MaxLatency:
				return fmt.Errorf("--latency must be 0 to %s", drill.MaxLatency)
			case options.Orders < 1 || options.Orders > drill.MaxOrders:
				return fmt.Errorf("--orders must be 1 to %d", drill.MaxOrders)
			case options.Kills < 0 || options.Kills > drill.MaxKills:
				return fmt.Errorf("--kills must be 0 to %d", drill.MaxKills)
			case !command.Flag("seed").Changed:
				options.Seed = rand.Uint64N(1_000_000)
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.drill(ctx, options) }),
	}
	flags := command.Flags()
	flags.StringVar(&venueName, "venue", all.Default(), "the `venue` to simulate: "+strings.Join(all.Names(), ", "))
	flags.Uint64Var(&options.Seed, "seed", 0, "draw the orders, faults and kills from `N` (default: a random one)")
	flags.IntVar(&options.Orders, "orders", drill.DefaultOrders, "place `N` orders")
	flags.IntVar(&options.Kills, "kills", drill.DefaultKills, "kill a process `N` times; 6 reach every part")
	flags.DurationVar(&options.Latency, "latency", drill.DefaultLatency, "the round trip to the venue, to which chance adds up to a third; 0 for none")
	flags.BoolVar(&options.RealLimits, "real-limits", false,
		fmt.Sprintf("enforce the venue's rate limits, and fail on a ban; --orders is then %d by default", drill.DefaultLimitedOrders))
	flags.StringVar(&options.Parent, "dir", "", "the `folder` to make the throwaway one in (default: the user's cache)")
	return command
}

func (a *app) drill(ctx context.Context, options drill.Options) (err error) {
	if options.Binary, err = os.Executable(); err != nil {
		return err
	}
	progress := stageProgress{stagesOnly: true}
	options.Progress = func(doing string, orders int) { progress.show(doing, orders, options.Orders) }
	r, err := drill.Run(ctx, options)
	progress.erase()
	if err != nil {
		return err
	}
	a.printDrill(r)
	return a.verdict(r, r.Passed)
}

func (a *app) printDrill(r drill.Result) {
	kills := []string{strconv.Itoa(r.Kills) + " in all"}
	for _, part := range slices.Sorted(maps.Keys(r.Killed)) {
		kills = append(kills, fmt.Sprintf("%s %d", part, r.Killed[part]))
	}
	stores := "the ledger; ClickHouse is off until `truefill engine` has fetched it"
	if r.ClickHouse {
		stores = "the ledger and ClickHouse"
	}
	limits := "out of reach"
	if r.RealLimits {
		limits = fmt.Sprintf("the venue's own: no ban; told to slow down: %d", r.RateLimited)
	}
	a.table([][]string{
		{"Venue", fmt.Sprintf("%s, %d ms away", r.Venue, r.LatencyMS)},
		{"Rate limits", limits},
		{"Orders", fmt.Sprintf("%d and the guarded strategy's, of which the venue took %d", r.Orders, r.VenueOrders-r.VenueLegs-r.VenueForced)},
		{"Amends", fmt.Sprintf("%d, of which %d placed a new leg", r.Amends, r.VenueLegs)},
		{"Fills", fmt.Sprintf("%d, compared with %s", r.VenueFills, stores)},
		{"Perpetuals", fmt.Sprintf("%d, with %d payments of funding and %d forced trades", r.VenuePositions, r.VenueFunding, r.VenueForced)},
		{"Emergencies", fmt.Sprintf("%d halts and lapsed heartbeats, with %d protective orders", r.Emergencies, r.VenueStops)},
		{"Venue faults", strconv.Itoa(r.Faults)},
		{"Kills", strings.Join(kills, ", ")},
		{"Damaged files", strconv.Itoa(r.Damages)},
		{"Full disks", strconv.Itoa(r.FullDisks)},
		{"Duplicate orders", strconv.Itoa(r.DuplicateOrders)},
		{"Lost fills", strconv.Itoa(r.LostFills)},
		{"Phantom fills", strconv.Itoa(r.PhantomFills)},
		{"Wrong states", strconv.Itoa(r.WrongStates)},
		{"Wrong funding", strconv.Itoa(r.WrongFunding)},
		{"Wrong positions", strconv.Itoa(r.WrongPositions)},
		{"Wrong shares", strconv.Itoa(r.WrongShares)},
		{"Lost protection", strconv.Itoa(r.LostProtection)},
		{"Unsettled", strconv.Itoa(r.Unsettled)},
	})
	a.say("")
	for _, skipped := range r.Skipped {
		a.say("Not tried on this system: %s.", skipped)
	}
	if r.Passed {
		a.say("PASSED in %d s, with seed %d.", r.Seconds, r.Seed)
		return
	}
	a.say("FAILED in %d s, with seed %d. The first offenders:", r.Seconds, r.Seed)
	for _, offender := range r.Offenders {
		a.say("  %s", offender)
	}
	a.say("The data folder and the logs are kept in %s", r.Folder)
}
