package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/app/ops/earlier"
	"github.com/truefill/truefill/app/ops/errcode"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/base/moment"
)

func (a *app) importCommand() *cobra.Command {
	var since string
	var options earlier.Options
	command := &cobra.Command{
		Use:   "import",
		Short: "Record the venue's trades and funding from before the ledger began",
		Long: "Reads the venue's history with the read-only key, while Truefill runs. It is safe to repeat: each trade counts once.\n" +
			"Old trades bring their profit, their fees and the coins that they left. They do not count as today's.",
		Example: "  truefill import --since 90d --dry-run\n  truefill import --since 2026-01-01 --symbol BTC-USDT --strategy carry",
		RunE: a.withClient(func(ctx context.Context, client *truefill.Client, _ []string) (err error) {
			if options.Since, err = moment.Parse(since, time.Now()); err != nil {
				return errcode.Usagef("--since: %v", err)
			}
			for i, symbol := range options.Symbols {
				options.Symbols[i] = upper(symbol)
			}
			var progress stageProgress
			options.Progress = progress.show
			reports, err := earlier.Run(ctx, a.Installation, client, options)
			progress.erase()
			for _, report := range reports {
				a.printImport(report, options)
			}
			if err != nil {
				return err
			}
			return a.result(document{"dry_run": options.DryRun, "accounts": reports})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&since, "since", "", "the `time` that the history starts at: "+moment.Forms)
	flags.StringVar(&options.Account, "account", "", "only this account")
	flags.StringSliceVar(&options.Symbols, "symbol", nil, "only these symbols")
	flags.BoolVar(&options.AllSymbols, "all-symbols", false, "read every symbol that the venue lists")
	flags.StringVar(&options.Strategy, "strategy", "", "the strategy that gets the history (default: the unassigned position)")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be imported, and change nothing")
	command.MarkFlagsMutuallyExclusive("symbol", "all-symbols")
	require(command, "since")
	return command
}

func (a *app) printImport(r earlier.Report, options earlier.Options) {
	rows, trades, cash := [][]string{{"SYMBOL", "TRADES", "NEW", "IN THE LEDGER", "NEW FUNDING", "LEAVES", "REALISED"}}, 0, 0
	for _, s := range r.Symbols {
		rows = append(rows, []string{s.Symbol, fmt.Sprint(s.Trades), fmt.Sprint(s.NewTrades), fmt.Sprint(s.InLedger), fmt.Sprint(s.NewCashEntries), s.Qty, s.RealizedPnl})
		trades, cash = trades+s.NewTrades, cash+s.NewCashEntries
	}
	if len(r.Symbols) > 0 {
		a.table(rows)
	}
	did := "imported"
	if options.DryRun {
		did = "would import"
	}
	a.say("%s, from %s until the ledger began at %s: %s %d trades and %d cash entries, for %s.", r.Account,
		r.Since.Format(time.RFC3339), r.Until.Format(time.RFC3339), did, trades, cash, cmp.Or(r.Strategy, "the unassigned position"))
	switch {
	case r.HistoryFrom == nil:
		a.say("The venue names no limit to its history.")
	case options.Since.Before(*r.HistoryFrom):
		a.say("The venue's history reaches back only to %s. Older trades cannot be imported.", r.HistoryFrom.Format(time.RFC3339))
	default:
		a.say("The venue's history reaches back to %s.", r.HistoryFrom.Format(time.RFC3339))
	}
	for _, s := range r.Symbols {
		a.printImportNotes(s)
	}
	if len(r.Unlisted) > 0 {
		a.say("The venue no longer gives the history of %s.", strings.Join(r.Unlisted, ", "))
	}
	if r.Unsearched > 0 && len(options.Symbols) == 0 {
		a.say("The venue's other %d symbols were not read; --all-symbols reads them.", r.Unsearched)
	}
}

func (a *app) printImportNotes(s earlier.Symbol) {
	if !s.PriorCostKnown {
		a.say("%s: %s was held before this history, and its cost is unknown. It is valued at a trade's price; an earlier --since may find it.", s.Symbol, s.PriorQty)
	}
	if len(s.ThirdFeeAssets) > 0 {
		a.say("%s: fees in %s are valued at the price when they are imported, since the price when they were paid is not known.", s.Symbol, strings.Join(s.ThirdFeeAssets, " and "))
	}
	if s.AssignedQty != "0" {
		a.say("%s: %s had been assigned as opening inventory, and stays where it is.", s.Symbol, s.AssignedQty)
	}
	if s.GoneQty != "0" {
		a.say("%s: the account no longer has %s of what the history leaves, so that is in no position.", s.Symbol, s.GoneQty)
	}
}
