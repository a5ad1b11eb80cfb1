package book

import (
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// Imported coins come before all of the ledger's trades, and a book keeps only the last of those. So where older ones
// have been dropped, a Recount finds the true average cost from the whole ledger, and a settlement records the gap.

// recountedLots bounds a Recount's memory for each position.
const recountedLots = 1 << 20

// Recount follows a ledger from its start twice: as any book does, and keeping all the lots of some spot positions.
type Recount struct{ usual, whole *Book }

// NewRecount follows a strategy's positions in these symbols.
func NewRecount(account string, start *model.Position, strategy string, symbols []string) *Recount {
	r := &Recount{New(account, start, nil), New(account, start, nil)}
	r.whole.recounted = map[owner]bool{}
	for _, symbol := range symbols {
		r.whole.recounted[owner{strategy, symbol}] = true
	}
	return r
}

// Position is the last record applied.
func (r *Recount) Position() *model.Position { return r.usual.Position }

// ApplyRecord folds in the next record.
func (r *Recount) ApplyRecord(record *Record, at *model.Position) (err error) {
	if _, err = r.usual.ApplyRecord(record, at); err == nil {
		_, err = r.whole.ApplyRecord(record, at)
	}
	return err
}

// Gap returns a position's quantity and cost as the books have them, and what that cost lacks.
func (r *Recount) Gap(strategy, symbol string) (qty, cost, gap dec.D) {
	usual := r.usual.standingOf(owner{strategy, symbol})
	return usual.qty, usual.cost, r.whole.standingOf(owner{strategy, symbol}).cost.Sub(usual.cost)
}

// GapNow carries a Recount's gap over the trades since. It fails if those are more than the book keeps.
func (b *Book) GapNow(strategy, symbol string, qty, cost, gap dec.D) (dec.D, bool) {
	kept := b.costs[owner{strategy, symbol}]
	if kept == nil {
		return dec.D{}, false
	}
	for i := len(kept.lots); i >= 0; i-- {
		if then := kept.before(i); then.qty.Equal(qty) && then.cost.Equal(cost) {
			then.cost = cost.Add(gap)
			for j := i; j < len(kept.lots); j++ {
				then = then.after(kept.lots[j].Qty, kept.lots[j].Price)
			}
			return then.cost.Sub(kept.now().cost), true
		}
	}
	return dec.D{}, false
}

// applyRecost moves profit between realised and unrealised. The lots go, since restating them would undo that.
func (b *Book) applyRecost(e *model.Event, s *model.ImportSettled) {
	of := owner{s.Strategy, s.Symbol}
	if b.recounted[of] {
		return
	}
	p, sum := b.importPosting(e, of, &Lot{VenueTime: b.Account.Opened.JustBefore()})
	cost := b.costOf(sum)
	if len(cost.lots) > 0 {
		cost.drop(len(cost.lots))
	}
	cost.base.cost, cost.base.realized = cost.base.cost.Add(s.Cost), cost.base.realized.Add(s.Cost)
	p.Cost, p.PnL = s.Cost, s.Cost
}
