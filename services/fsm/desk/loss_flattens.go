package desk

import (
	"fmt"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// With flatten_on_loss, a loss stop has one flatten after another until one succeeds. Each has a collar from the price at its start.

// The pause after a flatten that gave up is a quarter of the time since the limit was reached, within these bounds.
const shortestLossPause, longestLossPause = time.Second, 5 * time.Minute

// flattensWithheld names the flag that a panic or a loss of history raises, until that scope is resumed.
func flattensWithheld(strategy string) string {
	if strategy == "" {
		return "no flatten on loss for the account"
	}
	return "no flatten on loss for strategy " + strategy
}

func (d *Desk) mayFlattenOnLoss(strategy string) bool {
	return d.limitsOf(strategy).FlattenOnLoss && !d.mayLackHistory() && !slices.ContainsFunc([]string{"", strategy}, func(scope string) bool {
		_, halted := d.book.Account.Halts[scope]
		return halted && d.flag(flattensWithheld(scope))
	})
}

// recordLossStop records a stop that holds, and begins its flatten if one may begin.
func (d *Desk) recordLossStop(stop model.LossStop) {
	if !d.mayFlattenOnLoss(stop.Strategy) {
		d.note(&stop)
		return
	}
	stop.FlattenKey = ""
	for n := 1; stop.FlattenKey == ""; n++ {
		if key := fmt.Sprintf("loss-%d-%d", d.book.Position.GetSeq()+1, n); d.flattenByKey(key) == nil {
			stop.FlattenKey = key
		}
	}
	d.note(&stop)
	d.beginFlatten(&model.Flatten{Key: stop.FlattenKey, Strategy: stop.Strategy, Cause: d.book.LossHalt(stop).Reason}, "")
}

// renewLossFlattens begins a flatten for each stop whose last one gave up, was cut short, or could not begin.
func (d *Desk) renewLossFlattens() {
	for _, stop := range slices.Clone(d.book.Account.LossStops) {
		if stop.LiftedBy == "" && !d.full() && d.lossFlattenDue(stop) && d.mayFlattenOnLoss(stop.Strategy) {
			d.recordLossStop(stop)
		}
	}
}

func (d *Desk) lossFlattenDue(stop model.LossStop) bool {
	if stop.FlattenKey == "" || d.book.Flatten(stop.FlattenKey) != nil {
		return stop.FlattenKey == ""
	}
	name := lossName{stop.Strategy, stop.Asset}
	last := d.losses.ended[name]
	if last == nil || last.Key != stop.FlattenKey {
		last = d.flattenByKey(stop.FlattenKey)
		d.losses.ended[name] = last
	}
	if last == nil || last.State == pb.Flatten_FLAT || last.StoppedBy == byOperator {
		return false
	}
	pause := min(max(last.EndedAt.Sub(stop.ReachedAt)/4, shortestLossPause), longestLossPause)
	return d.env.Now.Sub(last.EndedAt).Abs() >= pause
}
