package desk

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
)

// The desk watches each position that has a stop or an exit, or has lost its protection. At the end of a turn
// it reviews those that the turn has touched, so the outcome shares a record with its cause. Others cost nothing.

// protection is all derived from the book, and need not outlive the desk.
type protection struct {
	watches map[positionOf]*followed
	due     []*followed
	// leftToVenue holds, by symbol, the positions whose surplus is harmless until somebody else trades it.
	leftToVenue map[string][]*followed
	// leftOver means that the record was full before the review was done.
	leftOver bool
}

type positionOf struct{ strategy, symbol string }

// watchTimer starts the ID of a watch's timer.
const watchTimer = "protection "

// followed is one position that is being watched.
type followed struct {
	positionOf
	// orders holds the open stops and exits, and ended the stops that have ended since the last review.
	orders map[model.OrderID]*book.Entry
	ended  []*book.Entry
	// last is the cover as the last review left it.
	last cover
	// exited is, by side, the size of the largest exit that has traded since then.
	exited book.Sides
	due    bool
	// forEntry holds the stops that were placed for an entry order that had yet to fill.
	forEntry map[model.OrderID]bool
	yielded  []yielded
	// steady means that the last review, at a position of steadyAt, left nothing that depends on the strategy's other orders.
	steady   bool
	steadyAt dec.D
	// trimAfter holds back the next trim, after one that failed.
	trimAfter time.Time
}

// cover is a position in whole lots, the side that closes it, and how much of it protective orders would close.
type cover struct {
	side            model.Side
	held, protected dec.D
}

func (c cover) bare() dec.D { return c.held.Sub(c.protected) }

func (d *Desk) watchOf(strategy, symbol string) *followed {
	if len(d.protection.watches) == 0 {
		return nil
	}
	return d.protection.watches[positionOf{strategy, symbol}]
}

func (d *Desk) startWatch(strategy, symbol string) *followed {
	p, of := &d.protection, positionOf{strategy, symbol}
	if p.watches == nil {
		p.watches = map[positionOf]*followed{}
	}
	if p.watches[of] == nil {
		p.watches[of] = &followed{positionOf: of, orders: map[model.OrderID]*book.Entry{}, forEntry: map[model.OrderID]bool{}}
	}
	return p.watches[of]
}

// touch has a position reviewed in this turn, if it is watched.
func (d *Desk) touch(strategy, symbol string) {
	if w := d.watchOf(strategy, symbol); w != nil && !w.due {
		w.due, d.protection.due = true, append(d.protection.due, w)
	}
}

func (d *Desk) leaveToVenue(w *followed) {
	p := &d.protection
	if p.leftToVenue == nil {
		p.leftToVenue = map[string][]*followed{}
	}
	if !slices.Contains(p.leftToVenue[w.symbol], w) {
		p.leftToVenue[w.symbol] = append(p.leftToVenue[w.symbol], w)
	}
}

// touchSymbol follows whatever may have changed the account's position.
func (d *Desk) touchSymbol(symbol string) {
	if p := &d.protection; len(p.leftToVenue) > 0 {
		for _, w := range p.leftToVenue[symbol] {
			d.touch(w.strategy, w.symbol)
		}
		delete(p.leftToVenue, symbol)
	}
}

// followMove is for an account's event, which may change a position without any order.
func (d *Desk) followMove(e *model.Event) {
	switch kind := e.Kind.(type) {
	case *model.PositionMove:
		d.touch(kind.From, kind.Symbol)
		d.touch(kind.To, kind.Symbol)
		d.touchSymbol(kind.Symbol)
	case *model.PositionAdjustment:
		d.touchSymbol(kind.Symbol)
	}
}

func (d *Desk) reviewAt(w *followed, at time.Time) {
	d.timers.schedule(model.Owner{Kind: model.AccountOwner, ID: watchTimer + w.strategy + " " + w.symbol}, at)
}

func (d *Desk) wakeWatch(timer model.Owner) {
	if name, is := strings.CutPrefix(timer.ID, watchTimer); is {
		strategy, symbol, _ := strings.Cut(name, " ")
		d.touch(strategy, symbol)
	}
}

// followProtection is for an order that has just had these events, or has been inherited.
func (d *Desk) followProtection(entry *book.Entry, events []*model.Event) {
	terms := entry.Intent
	d.touchSymbol(terms.Symbol)
	follows := terms.Strategy != "" && (entry.Exit || terms.Trigger == model.StopLoss)
	if follows {
		d.startWatch(terms.Strategy, terms.Symbol)
	}
	w := d.watchOf(terms.Strategy, terms.Symbol)
	if w == nil {
		return
	}
	switch _, listed := w.orders[entry.ID]; {
	case follows && !entry.Status.Final():
		w.orders[entry.ID] = entry
		if !entry.Exit && slices.ContainsFunc(events, model.Is[*model.Accepted]) {
			exposure, _ := d.book.Exposure(terms.Strategy, terms.Symbol)
			coming := entering(exposure, terms.Side)
			w.forEntry[entry.ID] = coming.IsPos() && !terms.Qty.GreaterThan(coming.Add(d.beforeFees(w.positionOf, terms.Side)))
		}
	case listed:
		delete(w.forEntry, entry.ID)
		if delete(w.orders, entry.ID); terms.Trigger == model.StopLoss {
			w.ended = append(w.ended, entry)
		}
	case w.steady && !follows:
		if exposure, _ := d.book.Exposure(terms.Strategy, terms.Symbol); exposure.Qty.Equal(w.steadyAt) {
			return
		}
	}
	if entry.Exit && slices.ContainsFunc(events, model.Is[*model.Traded]) {
		exited := &w.exited[book.SideIndex(terms.Side)]
		*exited = dec.Max(*exited, entry.Qty)
	}
	d.touch(terms.Strategy, terms.Symbol)
}

// inheritProtection takes up the cover that the last writer left, before this one changes any order.
func (d *Desk) inheritProtection() {
	for _, id := range d.inherited {
		d.followProtection(d.book.Get(id), nil)
	}
	for _, state := range d.book.Account.Unprotected {
		d.startWatch(state.Strategy, state.Symbol)
		d.touch(state.Strategy, state.Symbol)
	}
	for _, w := range d.protection.due {
		w.last = d.coverOf(w, func(e *book.Entry) bool { return e.Protective })
	}
}

// reviewProtection goes on until its own decisions have touched nothing more.
func (d *Desk) reviewProtection() {
	p := &d.protection
	var unfinished []*followed
	for len(p.due) > 0 {
		w := pop(&p.due)
		w.due = false
		if d.fitExits(w); d.full() {
			unfinished = append(unfinished, w)
		}
		d.judgeCover(w) // Also in a full record: the next writer could not tell what had ended.
		if len(w.orders)+len(w.yielded) == 0 && !w.due && !d.full() && !d.book.Unprotected(w.strategy, w.symbol).Unprotected {
			delete(p.watches, w.positionOf)
		}
	}
	for _, w := range unfinished {
		d.touch(w.strategy, w.symbol)
	}
	p.leftOver = len(p.due) > 0
}

// closable is what orders on a side can close of a strategy's position. Dust that no order can trade does not count.
func (d *Desk) closable(strategy, symbol string, side model.Side) dec.D {
	exposure, _ := d.book.Exposure(strategy, symbol)
	return d.wholeLots(symbol, reducible(exposure.Qty, side))
}

func (d *Desk) wholeLots(symbol string, qty dec.D) dec.D {
	lots := d.instruments[symbol].Qty
	if rest, err := qty.Mod(lots.Step); err == nil {
		qty = qty.Sub(rest)
	}
	if qty.IsNeg() || qty.LessThan(lots.Min) {
		return dec.D{}
	}
	return qty
}

func (d *Desk) coverOf(w *followed, protects func(*book.Entry) bool) cover {
	c := cover{side: model.Sell, held: d.closable(w.strategy, w.symbol, model.Sell)}
	if c.held.IsZero() {
		c = cover{side: model.Buy, held: d.closable(w.strategy, w.symbol, model.Buy)}
	}
	for _, entry := range w.orders {
		if entry.Intent.Side == c.side && protects(entry) {
			c.protected = c.protected.Add(entry.AtRisk())
		}
	}
	c.protected = dec.Min(c.protected, c.held)
	return c
}

// missedMarket reports whether a stop has fired, and has had the time to fill. The market has then left it behind.
func (d *Desk) missedMarket(entry *book.Entry) bool {
	return !entry.TriggeredAt.IsZero() && d.env.VenueNow.Sub(entry.TriggeredAt) >= order.RaceWindow
}

func (d *Desk) protects(entry *book.Entry) bool { return entry.Protective && !d.missedMarket(entry) }

// judgeCover records that a position has lost protection, or has it again.
func (d *Desk) judgeCover(w *followed) {
	was, now, ended := w.last, d.coverOf(w, d.protects), w.ended
	ended = slices.DeleteFunc(ended, func(e *book.Entry) bool { return e.Intent.Side != now.side || e.Status == model.Filled })
	if w.ended = nil; d.instruments == nil { // Dust cannot be told from a position yet, so only a stop's end counts.
		if d.reviewAt(w, d.env.Now.Add(lookAgainAfter)); len(ended) == 0 {
			return
		}
	}
	w.last = now
	state := model.ProtectionState{Strategy: w.strategy, Symbol: w.symbol}
	if lost := d.book.Unprotected(w.strategy, w.symbol); lost.Unprotected {
		if had := dec.Min(reducible(lost.HadQty, now.side), now.held); now.protected.LessThan(had) {
			return
		}
		d.note(new(state))
	}
	was.protected = was.protected.Sub(d.replaced(w, ended))
	if was.side == now.side && now.protected.LessThan(was.protected) && now.bare().GreaterThan(was.bare()) {
		state.HadQty = was.protected
	}
	for _, stop := range ended {
		// It was the last, or an emergency took one that the position had yet to grow to, as when its entry was still filling.
		cause := cancelCause(stop)
		last, early := stop.Protective && now.protected.IsZero(), !stop.Protective && (cause == "halt" || cause == "disconnect")
		if (last || early) && now.bare().IsPos() && state.HadQty.IsZero() {
			state.HadQty = now.protected.Add(dec.Min(stop.Qty, now.bare()))
		}
	}
	if state.HadQty.IsZero() {
		return
	}
	if state.Unprotected, state.Since = true, d.env.Now; now.side == model.Buy {
		state.HadQty = state.HadQty.Neg()
	}
	state.OrderID, state.Reason = d.explainLoss(w, ended)
	d.note(&state)
}

// replaceWithin is how long after placing a stop its strategy may cancel an older one, and be taken to have replaced that.
const replaceWithin = time.Minute

// replaced is how much of the stops that have ended was cancelled in favour of newer ones.
func (d *Desk) replaced(w *followed, ended []*book.Entry) (qty dec.D) {
	var oldest *book.Entry
	for _, stop := range ended {
		if stop.Protective && cancelCause(stop) == byRequest {
			if qty = qty.Add(stop.Qty.Sub(stop.Executed())); oldest == nil || stop.Rank < oldest.Rank {
				oldest = stop
			}
		}
	}
	if oldest == nil {
		return qty
	}
	var newer dec.D
	for _, entry := range w.orders {
		if entry.Rank > oldest.Rank && entry.Intent.Side == oldest.Intent.Side && d.protects(entry) && d.env.Now.Sub(entry.CreatedAt) < replaceWithin {
			newer = newer.Add(entry.AtRisk())
		}
	}
	return dec.Min(qty, newer)
}

const byRequest = "a request"

// cancelCause is that of the order's first cancel, or "a request" for one that named the order. It is empty if there was none.
func cancelCause(entry *book.Entry) string {
	for _, e := range entry.History() {
		if request := model.As[*model.CancelRequested](e); request != nil {
			return cmp.Or(request.Cause, byRequest)
		}
	}
	return ""
}

func (d *Desk) explainLoss(w *followed, ended []*book.Entry) (model.OrderID, string) {
	if len(ended) > 0 {
		stop := ended[0]
		switch why := stop.EndReason; {
		case stop.Status == model.Canceled && stop.CancelRequested:
			return stop.ID, "its stop was cancelled by " + cancelCause(stop)
		case why != nil:
			return stop.ID, clean(strings.TrimSuffix("its stop ended: "+why.GetMessage()+": "+why.GetVenueMessage(), ": "))
		}
		return stop.ID, "its stop was cancelled at the venue, and not by Truefill"
	}
	var newest *book.Entry
	for _, entry := range w.sorted() {
		switch {
		case !entry.Protective:
		case d.missedMarket(entry):
			return entry.ID, "its stop has fired, and rests unfilled"
		case newest == nil || entry.UpdatedAt.After(newest.UpdatedAt):
			newest = entry
		}
	}
	if newest == nil {
		return "", "no stop covers it any more"
	}
	return newest.ID, "its stop has been trimmed to less than the position"
}

// sorted lists the orders, oldest first.
func (w *followed) sorted() []*book.Entry {
	return slices.SortedFunc(maps.Values(w.orders), func(a, b *book.Entry) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.ID, b.ID))
	})
}

// showProtection completes the holdings of a reply.
func (d *Desk) showProtection(holdings []model.Holding) {
	for i := range holdings {
		h := &holdings[i]
		if w := d.watchOf(h.Strategy, h.Symbol); w != nil {
			h.ProtectedQty, h.UnprotectedSince = w.last.protected, d.book.Unprotected(h.Strategy, h.Symbol).Since
		}
	}
}

// unprotected lists the positions of a strategy, or of all, that have lost their protection.
func (d *Desk) unprotected(strategy string) []model.ProtectionState {
	list := slices.DeleteFunc(slices.Clone(d.book.Account.Unprotected), func(s model.ProtectionState) bool { return strategy != "" && s.Strategy != strategy })
	return list[:min(len(list), maxPage)]
}
