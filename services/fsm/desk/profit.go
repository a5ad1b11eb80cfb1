package desk

import (
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/parse"
	"github.com/truefill/truefill/pkg/core/valuation"
	"github.com/truefill/truefill/pkg/pb"
)

// A watcher runs at most so often, since a burst of fills must not wait for it, and at least so often, since marks age.
const watchGap, watchEvery = 100 * time.Millisecond, 500 * time.Millisecond

// watch runs a function at the end of a turn in which marks or positions have changed.
type watch struct {
	// run is nil unless something decides by profit.
	run     func()
	changed bool
	ranAt   time.Time
}

func (w *watch) waiting() bool { return w.run != nil && w.changed }

func (d *Desk) watchProfit() {
	w := &d.watch
	if w.run == nil || d.waiting.draining {
		return
	}
	if since := d.env.Now.Sub(w.ranAt).Abs(); since >= watchEvery || (w.changed && since >= watchGap) {
		w.changed, w.ranAt = false, d.env.Now
		w.run()
	}
}

// sheet shares the desk's own marks, and so is for this turn only.
func (d *Desk) sheet() *valuation.Sheet {
	sheet := &valuation.Sheet{
		Account: d.settings.Name, Holdings: d.book.Holdings(), Day: d.book.Day(d.env.Now), Handovers: d.book.Account.Handovers, Prices: d.prices(),
	}
	if d.book.DayOver(d.env.Now) { // The next turn will close the day at these.
		sheet.Day.Marks = maps.Clone(sheet.Marks)
	}
	// A pass counts as a verification even if it could not read the positions or the funding.
	unread := len(d.book.Account.Problems) > 0 && len(d.book.PerpetualSymbols()) > 0
	sheet.Stale = d.stale() || unread || len(d.overdueComparisons()) > 0
	return sheet
}

// Sheet returns the holdings and their marks, to be valued on another goroutine.
func (q Queries) Sheet() *valuation.Sheet {
	sheet := q.d.sheet()
	sheet.Marks, sheet.Handovers = maps.Clone(sheet.Marks), slices.Clone(sheet.Handovers)
	return sheet
}

// Valued is a query's part of the account, whose figures have yet to be worked out.
type Valued struct {
	refusal          *model.Refusal
	sheet            *valuation.Sheet
	currency, cursor string
	perpetuals       []model.Perpetual
	// known holds what a PositionsReply has beside the positions.
	known *pb.PositionsReply
}

// Value copies what the verbs positions and profit need.
func (q Queries) Value(query *pb.AccountQuery) Valued {
	d, symbol := q.d, parse.Symbol(query.GetSymbol())
	if refusal := d.checkSymbolFilter(symbol); refusal != nil {
		return Valued{refusal: refusal}
	}
	v := Valued{
		sheet: q.Sheet(), currency: d.settings.ReportingCurrency, cursor: query.GetCursor(),
		known: &pb.PositionsReply{LastVerifiedAt: pb.At(d.book.Account.LastVerifiedAt)},
	}
	d.showProtection(v.sheet.Holdings)
	v.sheet.Strategy, v.sheet.Symbol = query.GetStrategy(), symbol
	if v.cursor == "" {
		v.known.Margin = d.margin(symbol)
		v.perpetuals = slices.DeleteFunc(d.book.Perpetuals(), func(p model.Perpetual) bool { return symbol != "" && p.Symbol != symbol })
	}
	return v
}

// Profit returns the profit and the exposure.
func (v Valued) Profit() *pb.ProfitReply {
	if v.refusal != nil {
		return &pb.ProfitReply{Error: v.refusal}
	}
	return v.sheet.Reply(v.currency)
}

// Positions returns a page of the holdings.
func (v Valued) Positions() *pb.PositionsReply {
	if v.refusal != nil {
		return &pb.PositionsReply{Error: v.refusal}
	}
	sheet, reply := v.sheet, v.known
	// A perpetual's row has no figure for what is in its quantity, and not yet in its entry price and profit.
	reply.Stale = sheet.Stale || slices.ContainsFunc(sheet.Holdings, func(h model.Holding) bool { return model.IsPerpetual(h.Symbol) && !h.UnpricedQty.IsZero() })
	sheet.MarkPerpetuals(v.perpetuals, sheet.Holdings)
	holdings := slices.DeleteFunc(slices.Clone(sheet.Holdings), func(h model.Holding) bool { return !sheet.Covers(h.Strategy, h.Symbol) })
	holdings, reply.NextCursor = page(holdings, v.cursor, func(h model.Holding) string { return h.Strategy + "," + h.Symbol })
	sheet.MarkHoldings(holdings)
	reply.Positions, reply.Perpetuals = codec.Holding.Messages(holdings), codec.Perpetual.Messages(v.perpetuals)
	return reply
}

// Positions is for a caller that is in no hurry.
func (q Queries) Positions(query *pb.AccountQuery) *pb.PositionsReply {
	return q.Value(query).Positions()
}
