package desk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/valuation"
	"github.com/truefill/truefill/pkg/pb"
)

// The daily losses are worked out whenever marks or positions have changed, and not for each order. An order only looks up the verdict.

// firstMarkWithin is how long a new position, or a fee in a new asset, may lack a price. Its trade has just shown one.
const firstMarkWithin = 3 * time.Second

// losses is how the daily loss limits stand. It is nil for an account that has none.
type losses struct {
	assets []string
	// readings are sorted by strategy and asset.
	readings []lossReading
	// refusals holds why new risk is refused, by strategy. The account's is under "".
	refusals map[string]*model.Refusal
	// newcomers says why a strategy that has yet to trade may not, or is empty.
	newcomers string
	// lacking holds since when each loss has lacked a price. That is zero if it did so when the desk began.
	lacking map[lossName]time.Time
	// ended holds the last flatten of each stop, which spares the store a read at every mark.
	ended map[lossName]*model.Flatten
}

type lossName struct{ strategy, asset string }

// lossReading is one limit, and how much of it is used.
type lossReading struct {
	lossName
	limit, loss dec.D
	flattens    bool
	// problem says why the loss is not known. Even so it may be certain to be no less.
	problem string
	certain bool
	// excused means that it lacks only a price that is on its way, so that the order after a first fill is not refused.
	excused bool
}

func (d *Desk) startLosses() {
	if assets := d.settings.LossAssets(); (len(assets) > 0 && !d.settings.WatchOnly) || len(d.book.Account.LossStops) > 0 {
		d.losses, d.watch.run = &losses{assets: assets, lacking: map[lossName]time.Time{}, ended: map[lossName]*model.Flatten{}}, d.watchLosses
	}
}

// lossRefusal says why a loss limit refuses a strategy's new risk, or is nil.
func (d *Desk) lossRefusal(strategy string) *model.Refusal {
	if d.losses == nil {
		return nil
	}
	if d.losses.refusals == nil { // An order has come in the first turn.
		d.readLosses()
		d.judgeLosses()
	}
	refusal := cmp.Or(d.losses.refusals[""], d.losses.refusals[strategy])
	if refusal == nil && d.losses.newcomers != "" {
		if _, named := d.settings.StrategyLimits[strategy]; !named {
			return d.lossUnknown(strategy, d.losses.newcomers)
		}
	}
	if refusal == nil {
		return nil
	}
	return proto.CloneOf(refusal)
}

func (d *Desk) watchLosses() {
	d.readLosses()
	d.expireLossStops()
	for _, r := range d.losses.readings {
		if r.certain && !d.mayLackHistory() && d.reaches(r) {
			d.stopForLoss(r)
		}
	}
	d.renewLossFlattens()
	d.judgeLosses()
	d.cancelNewRisk()
}

func (d *Desk) limitsOf(strategy string) account.Limits {
	if strategy == "" {
		return d.settings.Limits
	}
	return d.settings.LimitsOf(strategy)
}

func (d *Desk) readLosses() {
	l, sheet := d.losses, d.sheet()
	l.readings, l.newcomers = l.readings[:0], ""
	for _, asset := range l.assets {
		today, unlisted := sheet.Today(asset), d.unlisted(asset)
		if d.settings.EachStrategy.DailyLoss[asset].IsPos() {
			l.newcomers = cmp.Or(l.newcomers, unlisted)
		}
		today.Strategies[""] = &today.Account
		for strategy := range d.settings.StrategyLimits {
			today.Strategies[strategy] = cmp.Or(today.Strategies[strategy], &valuation.Profit{})
		}
		for strategy, profit := range today.Strategies {
			if limits := d.limitsOf(strategy); limits.DailyLoss[asset].IsPos() && !d.settings.WatchOnly {
				r := d.readLoss(lossName{strategy, asset}, limits, profit)
				if unlisted != "" {
					r.problem, r.excused = unlisted, false
				}
				l.readings = append(l.readings, r)
			}
		}
	}
	slices.SortFunc(l.readings, func(a, b lossReading) int {
		return cmp.Or(strings.Compare(a.strategy, b.strategy), strings.Compare(a.asset, b.asset))
	})
}

// unlisted says why no loss can ever be counted in an asset, or is empty.
func (d *Desk) unlisted(asset string) string {
	if d.instruments == nil || valuation.Listed(asset, maps.Keys(d.instruments)) {
		return ""
	}
	return "the venue lists no symbol with " + asset + ", which daily_loss is given in"
}

func (d *Desk) readLoss(name lossName, limits account.Limits, profit *valuation.Profit) lossReading {
	r := lossReading{lossName: name, limit: limits.DailyLoss[name.asset], loss: profit.Net.Known.Neg(), flattens: limits.FlattenOnLoss}
	// A fee of unknown worth can only add to the loss. A missing or stale price can go either way.
	r.certain = !profit.MarkStale && !profit.Unrealized.Partial && !profit.Realized.Partial && !profit.Funding.Partial && !profit.Adjustments.Partial
	switch {
	case profit.MarkStale:
		d.losses.lacking[name] = time.Time{}
		r.problem = fmt.Sprintf("%s is stale: the venue last confirmed it at %s", d.markFrom(name.strategy, profit.MarkedAt), profit.MarkedAt.Format(time.RFC3339))
	case profit.Net.Partial:
		since, lacked := d.losses.lacking[name]
		if !lacked && d.losses.refusals != nil {
			since = d.env.Now
		}
		d.losses.lacking[name] = since
		r.problem, r.excused = strings.Join(profit.Missing, "; "), d.env.Now.Sub(since).Abs() < firstMarkWithin
	default:
		delete(d.losses.lacking, name)
	}
	return r
}

// markFrom names the mark of that time which a strategy's loss depends on.
func (d *Desk) markFrom(strategy string, at time.Time) string {
	var symbol string
	for stake := range d.book.OpenStakes() {
		if (strategy == "" || strategy == stake.Strategy) && d.marking.live[stake.Symbol].At.Equal(at) {
			symbol = min(cmp.Or(symbol, stake.Symbol), stake.Symbol)
		}
	}
	if symbol == "" {
		return "a rate between two currencies"
	}
	return "the mark of " + symbol
}

func (d *Desk) lossUnknown(strategy, why string) *model.Refusal {
	return model.Refuse(pb.CodeLossLimit, "the daily loss of %s is not known, so only exits pass: %s", d.book.Whose(strategy), why).ForNow()
}

// judgeLosses works out whose new risk is refused.
func (d *Desk) judgeLosses() {
	l := d.losses
	l.refusals = map[string]*model.Refusal{}
	for _, r := range l.readings {
		if r.problem != "" && !r.excused {
			l.refusals[r.strategy] = d.lossUnknown(r.strategy, r.problem)
		}
	}
	for _, stop := range d.book.Account.LossStops {
		if stop.LiftedBy == "" {
			l.refusals[stop.Strategy] = model.Refuse(pb.CodeLossLimit, "%s. Only exits pass, until midnight UTC or an operator's resume", d.book.LossHalt(stop).Reason)
		}
	}
}

// lossStatus shows a strategy its own limits, and of the account's only whether they refuse it.
func (d *Desk) lossStatus(strategy string) (list []*pb.LossLimit) {
	if d.losses == nil {
		return nil
	}
	for _, r := range d.losses.readings {
		if strategy != "" && r.strategy != "" && r.strategy != strategy {
			continue
		}
		row := &pb.LossLimit{Strategy: r.strategy, Asset: r.asset, Limit: r.limit.String(), Flattens: r.flattens}
		if !r.excused {
			row.Problem = r.problem
		}
		shown := strategy == "" || strategy == r.strategy
		if r.problem == "" && shown {
			row.Loss = r.loss.String()
		}
		switch stop := d.lossStop(r.lossName); {
		case stop == nil:
		case stop.LiftedBy == "":
			row.ReachedAt = pb.At(stop.ReachedAt)
		case shown:
			row.ResumedAtLoss = stop.Loss.String()
		}
		list = append(list, row)
	}
	troubled := func(row *pb.LossLimit) bool { return row.GetReachedAt() != nil || row.GetProblem() != "" }
	if len(list) > maxPage {
		list = slices.DeleteFunc(list, func(row *pb.LossLimit) bool { return !troubled(row) && row.GetStrategy() != "" })
	}
	return list[:min(len(list), maxPage)]
}

// marksBehind holds the prices that a loss was worked out at.
func (d *Desk) marksBehind(name lossName) map[string]model.Mark {
	quotes, marks := map[string]bool{}, map[string]model.Mark{}
	for stake := range d.book.Stakes() {
		if name.strategy == "" || name.strategy == stake.Strategy {
			_, quote := model.Assets(stake.Symbol)
			quotes[quote] = true
			if mark, known := d.marking.live[stake.Symbol]; known && !stake.Qty.IsZero() {
				marks[stake.Symbol] = mark
			}
		}
	}
	for quote := range quotes {
		for _, pair := range d.prices().Rate(quote, name.asset).Pairs {
			marks[pair] = d.marking.live[pair]
		}
	}
	return marks
}
