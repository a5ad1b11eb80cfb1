package desk

import (
	"cmp"
	"maps"
	"slices"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
)

// A loss limit that has been reached is in the ledger, and holds whatever the price does next.

const lossCause = "loss limit"

// lossStop returns the limit's stop, whether it holds or has been resumed, or nil.
func (d *Desk) lossStop(name lossName) *model.LossStop {
	for i := range d.book.Account.LossStops {
		if stop := &d.book.Account.LossStops[i]; stop.Strategy == name.strategy && stop.Asset == name.asset {
			return stop
		}
	}
	return nil
}

func (d *Desk) reaches(r lossReading) bool {
	if r.loss.LessThan(r.limit) {
		return false
	}
	stop := d.lossStop(r.lossName)
	return stop == nil || (stop.LiftedBy != "" && !r.loss.Sub(stop.Loss).LessThan(r.limit))
}

func (d *Desk) stopForLoss(r lossReading) {
	if d.full() {
		d.watch.changed = true
		return
	}
	marks := d.marksBehind(r.lossName)
	// Should the fsm be down at midnight, the next day opens at these, and does not count this loss again.
	if due := d.unrecordedMarks(slices.Collect(maps.Keys(marks)), 0); len(due) > 0 {
		d.note(&model.Marks{BySymbol: due})
	}
	d.recordLossStop(model.LossStop{Strategy: r.strategy, Asset: r.asset, Limit: r.limit, Loss: r.loss, ReachedAt: d.env.Now, Marks: marks})
}

func (d *Desk) expireLossStops() {
	today := d.book.Day(d.env.Now).Start
	for _, stop := range slices.Clone(d.book.Account.LossStops) {
		switch {
		case d.full():
			return
		case stop.ReachedAt.Before(today):
			stop.LiftedBy = model.ByNewDay
		case d.limitsOf(stop.Strategy).DailyLoss[stop.Asset].IsZero() || d.settings.WatchOnly:
			stop.LiftedBy = model.ByRemoval
		default:
			continue
		}
		d.note(&stop)
	}
}

// haltsShown adds the loss stops to the halts that concern a strategy or, with none, to all.
func (d *Desk) haltsShown(strategy string) []model.Halt {
	return d.book.WithLossHalts(d.halts(strategy), strategy, maxOrdersShown)
}

// resumeLosses lifts a scope's loss stops, and returns them as halts. Like a halt, one that the caller cannot have seen stays.
func (d *Desk) resumeLosses(r request, asked *pb.ResumeRequest) (lifted []model.Halt) {
	if d.losses == nil {
		return nil
	}
	d.readLosses()
	for _, stop := range slices.Clone(d.book.Account.LossStops) {
		halt := d.book.LossHalt(stop)
		if stop.LiftedBy != "" || stop.Strategy != asked.GetStrategy() || !d.seen(r, asked, halt) {
			continue
		}
		if lifted = append(lifted, halt); asked.GetDryRun() {
			continue
		}
		for _, now := range d.losses.readings {
			if now.lossName == (lossName{stop.Strategy, stop.Asset}) && now.certain {
				stop.Loss = dec.Max(now.loss, dec.D{})
			}
		}
		stop.LiftedBy = model.ByResume
		d.note(&stop)
	}
	d.judgeLosses()
	return lifted
}

// cancelNewRisk goes on for as long as a stop holds, since an order that would close a position adds risk once that has gone.
func (d *Desk) cancelNewRisk() {
	stopped := map[string]bool{}
	for _, stop := range d.book.Account.LossStops {
		if stop.LiftedBy == "" {
			stopped[stop.Strategy] = true
		}
	}
	if len(stopped) == 0 || d.Busy() {
		return
	}
	var open []*book.Entry
	for entry := range d.book.Unsettled() {
		if !entry.External && !entry.Status.Final() && !entry.CancelRequested && (stopped[""] || stopped[entry.Intent.Strategy]) {
			open = append(open, entry)
		}
	}
	if risky := d.addingRisk(open); len(risky) > 0 {
		d.startSweep(risky, order.Cancel{CancelRequested: request{receivedAt: d.env.Now}.cancel(lossCause)}, request{}, nil)
	}
}

// addingRisk leaves out protective orders, exits, and the oldest of the other orders as far as their positions cover them.
func (d *Desk) addingRisk(open []*book.Entry) (risky []*book.Entry) {
	slices.SortFunc(open, func(a, b *book.Entry) int { return cmp.Compare(a.Rank, b.Rank) })
	others, _ := d.sparingProtection(open)
	others = slices.DeleteFunc(others, func(e *book.Entry) bool { return e.Status.Final() || e.CancelRequested })
	closing := map[positionOf]dec.D{}
	for _, entry := range others {
		if entry.Exit {
			of := positionOf{entry.Intent.Strategy, entry.Intent.Symbol}
			closing[of] = closing[of].Add(entry.AtRisk())
		}
	}
	for _, entry := range others {
		terms := entry.Intent
		gone := endsAtOnce(terms) && terms.Trigger == model.NoTrigger && !entry.AwaitsAttempt() && d.placing[entry.ID] == nil
		if entry.Exit || gone || d.flattenOf(entry.ID, terms) != nil {
			continue
		}
		of := positionOf{terms.Strategy, terms.Symbol}
		exposure, _ := d.book.Exposure(terms.Strategy, terms.Symbol)
		if sum := closing[of].Add(entry.AtRisk()); sum.GreaterThan(reducible(exposure.Qty, terms.Side)) {
			risky = append(risky, entry)
		} else {
			closing[of] = sum
		}
	}
	return risky
}
