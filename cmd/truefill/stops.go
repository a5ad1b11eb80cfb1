package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/app/ops/errcode"
	"github.com/truefill/truefill/app/ops/stops"
	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

// stopFlags are those of the commands that act on whole accounts.
type stopFlags struct {
	waitFlags
	account, strategy, symbol, key string
	dryRun                         bool
	// spares means that protective orders are meant to stay open.
	spares bool
}

func (f *stopFlags) add(command *cobra.Command, strategyUsage string) {
	command.Flags().StringVar(&f.account, "account", "", "only this account (default: all)")
	command.Flags().StringVar(&f.strategy, "strategy", "", strategyUsage)
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "say what would happen, and change nothing")
}

func (f *stopFlags) addWait(command *cobra.Command) {
	f.waitFlags.add(command, "wait for the venue to confirm the cancels, and list the orders that survive", survivorPatience)
	command.MarkFlagsMutuallyExclusive("dry-run", "wait")
}

func (f *stopFlags) addKey(command *cobra.Command) {
	command.Flags().StringVar(&f.key, "key", "", "a repeat with the same key gets the first answer, and does nothing more (default: a new one)")
}

// showStops prints what came of a command, after any wait. For people, tell says it of each account that answered.
func (a *app) showStops(ctx context.Context, client *truefill.Client, f *stopFlags, outcomes []*stops.Outcome, tell func(*stops.Outcome)) error {
	limited, cancel := f.limit(ctx)
	defer cancel()
	var failures []*pb.Refusal
	var matched, sparedCount uint32
	var orders, spared, open []*pb.Order
	accounts, halts, lifted, allSeen := []document{}, []extended{}, []extended{}, f.wait
	for _, s := range outcomes {
		if s.Reply != nil || s.Left {
			tell(s)
			if s.Reply.GetWarning() != "" {
				a.say("%s: WARNING: %s.", s.Account, s.Reply.GetWarning())
			}
			_ = a.out.Flush() // The error stays with a.out.
		}
		if f.wait && s.Reply != nil {
			found, err := stops.Survivors(ctx, limited, client, &pb.ListRequest{Account: s.Account, Strategy: f.strategy, Symbol: f.symbol, Open: true})
			found = slices.DeleteFunc(found, func(o *pb.Order) bool { return f.spares && o.GetProtective() && !o.GetCancelRequested() })
			if open = append(open, found...); err != nil {
				s.Failure = pb.Refuse(errcode.NotEnded, "the cancels are accepted, but the orders cannot be read: %v", err).ForNow()
			}
		}
		if s.Failure.GetCode() == truefill.CodeOutcomeUnknown && f.key != "" {
			s.Failure.Message += "; its key is --key " + f.key
		}
		if s.Failure != nil {
			failures = append(failures, s.Failure)
			if len(outcomes) > 1 {
				a.say("%s: FAILED: %s", s.Account, refusalText(s.Failure))
			}
		}
		matched, orders, allSeen = matched+s.Reply.GetMatched(), append(orders, s.Reply.GetOrders()...), allSeen && s.Failure == nil
		sparedCount, spared = sparedCount+s.Reply.GetSparedCount(), append(spared, s.Reply.GetSpared()...)
		for _, halt := range s.Reply.GetHalts() {
			halts = append(halts, extended{halt, document{"account": s.Account}})
		}
		for _, halt := range s.Reply.GetLifted() {
			lifted = append(lifted, extended{halt, document{"account": s.Account}})
		}
		accounts = append(accounts, document{
			"name": s.Account, "matched": s.Reply.GetMatched(), "repeated": s.Reply.GetRepeated(),
			"warning": s.Reply.GetWarning(), "left_in_data_folder": s.Left, "error": message{s.Failure},
		})
	}

	result := document{"dry_run": f.dryRun, "accounts": accounts, "matched": matched, "orders": messages(orders), "halts": halts, "lifted": lifted, "survivors": nil}
	result["spared_count"], result["spared"] = sparedCount, messages(spared)
	if allSeen || len(open) > 0 {
		result["survivors"] = messages(open)
		none := "No order survives."
		if sparedCount > 0 {
			none = "No other order survives."
		}
		a.showOrdersOr(none, open, len(outcomes) > 1)
	}
	failure := summary(failures, fmt.Sprintf("%d of %d accounts failed", len(failures), len(outcomes)))
	if len(outcomes) == 1 {
		failure = outcomes[0].Failure
	}
	if len(open) > 0 {
		failure = cmp.Or(failure, pb.Refuse(errcode.NotEnded, "still open: %s, unconfirmed by the venue or placed since", counted(len(open), "order")).ForNow())
	}
	return a.conclude(result, failure)
}

// scopeText names a strategy, or the account for none.
func scopeText(strategy string) string {
	if strategy == "" {
		return "the whole account"
	}
	return "strategy " + strategy
}

func haltText(halt *pb.Halt) string {
	return fmt.Sprintf("Halt of %s, since %s: %s", scopeText(halt.GetStrategy()), pb.Time(halt.GetReceivedAt()).Format(time.RFC3339), halt.GetReason())
}

func guardText(guard *pb.Guard) string {
	state := "on, after " + (time.Duration(guard.GetTimeoutMs()) * time.Millisecond).String()
	switch {
	case guard.GetTimeoutMs() == 0:
		state = "off"
	case guard.GetLapsed():
		state = "LAPSED, so only its exits pass"
	}
	return fmt.Sprintf("Cancel-on-disconnect of strategy %s is %s", guard.GetStrategy(), state)
}
