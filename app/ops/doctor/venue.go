package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/truefill/truefill/app/config"
	"github.com/truefill/truefill/app/stack"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/datadir"
	"github.com/truefill/truefill/pkg/venue"
)

// maxDrift is the least that a venue allows a clock that is fast.
const maxDrift = time.Second

func (e *exam) venue(ctx context.Context, account config.Account) []Finding {
	if e.elsewhere(datadir.FSM, datadir.Ingest, datadir.Reconciler) && (e.Unconfigured || !readable(account.APIKey)) {
		return []Finding{unchecked("venue", "the services that have its keys run elsewhere: run `truefill doctor` beside the fsm, and beside ingest")}
	}
	budget := e.sharedBudget(ctx)
	trades := !e.elsewhere(datadir.FSM) || readable(account.APIKey)
	open := func(trades bool) (venue.Venue, error) {
		return stack.OpenVenue(account, stack.VenueOptions{Dir: e.Dir, Trades: trades, Budget: budget})
	}
	v, err := open(trades)
	var rules map[string]venue.Instrument
	if err == nil {
		rules, err = v.Instruments(ctx)
	}
	if err != nil {
		const why = "the venue cannot be asked"
		return []Finding{unreachable("venue", account, err), unchecked("clock", why), unchecked("key", why)}
	}
	findings := []Finding{fine("venue", "%s (%s) answers", account.Venue, account.Environment), judgeClock(time.Until(v.Now()))}
	if !trades {
		return append(findings, unchecked("key", "only the fsm has it, and that runs elsewhere"), checkKey(ctx, "read-only key", account, v, false))
	}
	findings = append(findings, checkKey(ctx, "key", account, v, !account.WatchOnly))
	if account.Adapter().Can.Perpetuals {
		findings = append(findings, checkMode(ctx, v))
	}
	if len(account.Leverage) > 0 && !account.WatchOnly {
		findings = append(findings, checkLeverage(ctx, account.Settings().Leverage, v, rules, e.Dir.Running(datadir.FSM)))
	}
	if assets := account.Settings().LossAssets(); len(assets) > 0 && !account.WatchOnly {
		findings = append(findings, checkLossAssets(assets, rules))
	}
	if !account.ReadOnlyAPIKey.IsZero() && !account.WatchOnly {
		if v, err = open(false); err != nil {
			return append(findings, unchecked("read-only key", err.Error()))
		}
		findings = append(findings, checkKey(ctx, "read-only key", account, v, false))
	}
	return findings
}

// sharedBudget obeys the Retry-After that the services were given, since one more call could turn it into a ban.
func (e *exam) sharedBudget(ctx context.Context) func(host string) (*venue.Budget, error) {
	budget, shared := venue.NewBudget(), e.conn == nil
	return func(host string) (*venue.Budget, error) {
		if !shared {
			shared = true
			loaded := make(chan struct{})
			go func() {
				defer close(loaded)
				_ = e.conn.SharePauses(ctx, host, budget) // It fails only when ctx ends.
			}()
			select {
			case <-loaded:
			case <-time.After(callPatience): // A NATS that is broken has its own finding.
			}
		}
		return budget, nil
	}
}

func unreachable(check string, account config.Account, err error) Finding {
	if limited, ok := errors.AsType[*venue.BudgetError](err); ok {
		what := fmt.Sprintf("this address is rate-limited until %s, in %s",
			limited.Until.UTC().Format(time.RFC3339), time.Until(limited.Until).Round(time.Second))
		if limited.Words != "" {
			what += ": " + limited.Words
		}
		return problem(check, what,
			"wait: Truefill resumes by itself. Stop other programs that call the venue from this address, as each call lengthens a ban")
	}
	if account.UsesInstanceSim() {
		return problem(check, err, "start the simulator with `truefill up` or `truefill sim serve`, or end its faults with `truefill sim heal`")
	}
	return problem(check, err, "check the network, the account's URLs and the venue's announcements of maintenance")
}

func checkMode(ctx context.Context, v venue.Venue) Finding {
	const check = "account mode"
	err := v.CheckAccount(ctx)
	switch refusal, _ := errors.AsType[*pb.Refusal](err); {
	case refusal.GetCode() == pb.CodeAccountMode:
		return problem(check, refusal.GetMessage(), "change it at the venue: Truefill places no order until then")
	case err != nil:
		return unchecked(check, err.Error())
	}
	return fine(check, "it is one that Truefill supports")
}

func judgeClock(venueAhead time.Duration) Finding {
	direction := "behind"
	if venueAhead < 0 {
		direction = "ahead of"
	}
	detail := fmt.Sprintf("this machine's clock is %s %s the venue's", venueAhead.Abs().Round(time.Millisecond), direction)
	if venueAhead.Abs() > maxDrift {
		return problem("clock", detail, "synchronise it with NTP; Truefill signs by the venue's clock meanwhile, but its recorded times are off")
	}
	return fine("clock", "%s", detail)
}

func checkKey(ctx context.Context, check string, account config.Account, v venue.Venue, mustTrade bool) Finding {
	rights, err := v.KeyRights(ctx)
	refusal, _ := errors.AsType[*pb.Refusal](err)
	is := func(right *bool, value bool) bool { return right != nil && *right == value }
	switch {
	case refusal.GetCode() == pb.CodeVenueCredentials:
		return problem(check, "the venue refuses it: "+refusal.GetMessage(),
			"see whether it was deleted, has expired or is tied to another IP address; put a new one in the configuration, and restart Truefill")
	case err != nil:
		return unreachable(check, account, err)
	case is(rights.CanWithdraw, true):
		return problem(check, "it can withdraw funds", "turn withdrawals off for it at the venue: Truefill never needs them")
	case mustTrade && is(rights.CanTrade, false):
		return problem(check, "it cannot trade", "allow trading for it at the venue, or set watch_only")
	case check != "key" && is(rights.CanTrade, true):
		return problem(check, "it can trade", "turn trading off for it at the venue, so that only the fsm holds a key that can")
	case rights.CanTrade == nil || rights.CanWithdraw == nil:
		return unchecked(check, "the venue accepts it, and does not say what it may do")
	case mustTrade:
		return fine(check, "it can trade, and cannot withdraw")
	}
	return fine(check, "it can read, and cannot withdraw")
}
