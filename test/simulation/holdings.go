package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// limits are those of the account or of each strategy. 0 is none.
type limits struct {
	openOrders int
	// lots bounds the position on each symbol.
	lots exchange.Amount
}

func drawLimits(d dice, orders int) limits {
	return limits{oneOf(d, 0, 1+orders/4), exchange.Amount(oneOf(d, 0, 250+orders, 250+10*orders))}
}

func (l limits) settings(markets []*exchange.Market) account.Limits {
	settings := account.Limits{OpenOrders: l.openOrders, Position: map[string]dec.D{}}
	for _, m := range markets {
		if l.lots > 0 {
			settings.Position[m.Name] = (l.lots * m.Lot).Dec()
		}
	}
	return settings
}

// holder is a strategy on a symbol. The person who trades by hand has no name.
type holder struct{ strategy, symbol string }

// wholeAccount stands for every strategy together.
const wholeAccount = "*"

// exposure is what a holder has traded at the venue, and has open there.
type exposure struct {
	traded, working [2]exchange.Amount
	baseFees        exchange.Amount
	// excess is how much more quote-sized orders came to than their arrival quotes said, and how far moves have taken the position.
	excess exchange.Amount
	// busted means that the venue has moved the position in a way that no limit could prevent.
	busted bool
}

// expose follows a change that the venue is about to make to one of our orders.
func (c *checker) expose(o *trueOrder, change exchange.Change) {
	if o.owner == nil || !c.plan.limited || c.losses != nil {
		return
	}
	before, _ := c.state(o, exchange.Latest)
	for _, strategy := range [...]string{o.owner.strategy, wholeAccount} {
		of := holder{strategy, change.Symbol}
		e := c.exposures[of]
		switch change.Kind {
		case exchange.Accepted:
			e.working[change.Side] += change.Qty
			if quote := o.owner.intent.GetArrivalQuote(); quote != nil && change.Qty.Times(c.amount(quote.GetAsk())) > change.QuoteQty {
				e.excess += change.Qty/100 + o.market.Lot
			}
			c.checkPosition(strategy, o, change.Side, e)
		case exchange.Traded:
			e.working[before.Side], e.traded[before.Side] = e.working[before.Side]-change.Qty, e.traded[before.Side]+change.Qty
			if change.FeeInBase {
				e.baseFees += change.Fee
			}
		case exchange.Ended:
			e.working[before.Side] -= before.Remaining()
		case exchange.Amended:
			if e.working[before.Side] -= before.Qty - change.Qty; change.Qty > before.Qty {
				c.checkPosition(strategy, o, before.Side, e)
			}
		case exchange.Busted:
			e.busted = true
		case exchange.Repriced, exchange.Triggered, exchange.Funded:
		}
		c.exposures[of] = e
	}
}

// checkPosition objects to an order that would pass the limit if all that is open on its side filled.
func (c *checker) checkPosition(strategy string, o *trueOrder, side exchange.Side, e exposure) {
	limit := c.plan.strategyLimits.lots * o.market.Lot
	if strategy == wholeAccount {
		if limit = c.plan.accountLimits.lots * o.market.Lot; c.plan.byHand > 0 { // A person asks nobody.
			return
		}
	}
	worst := e.traded[side] + e.working[side] - e.traded[1-side]
	// Fees shorten a position too, but one cannot be counted before its trade is known.
	if side == exchange.Buy {
		worst -= e.baseFees
	}
	if limit > 0 && !e.busted && !c.plan.misstatesFees() && worst > limit+e.excess && !o.owner.everExit && !o.owner.flattens() && worst > limit+e.excess+c.exitsBeside(o.owner, strategy) {
		c.fail("position limit passed: with %s, %q can reach %s on the %s side of %s, and the limit is %s", o.clientID, strategy, worst, side, o.market.Name, limit)
	}
}

// countOpen follows the number of orders that the ledger shows open.
func (c *checker) countOpen(s *shownOrder, change int) {
	c.open[s.strategy] += change
	c.open[wholeAccount] += change
	over := func(strategy string, l limits) bool { return l.openOrders > 0 && c.open[strategy] > l.openOrders }
	if change > 0 && !s.external && !s.exit && !s.flattens() && (over(s.strategy, c.plan.strategyLimits) || over(wholeAccount, c.plan.accountLimits)) {
		c.fail("open-order limit passed: %s makes %d for its strategy, and %d in all", s.id, c.open[s.strategy], c.open[wholeAccount])
	}
}

type holding struct {
	qty, cash, baseFees, quoteFees, workingBuy, workingSell, unpriced exchange.Amount
	openOrders                                                        uint32
}

// trueHoldings works the holdings out from the venue's orders and trades.
func (w *world) trueHoldings() map[holder]holding {
	holdings := map[holder]holding{}
	for o := range w.venue.x.Accepted(0) {
		of, left := holder{symbol: o.Market.Name}, o.Remaining()
		if s := nth(w.checker.record(of.symbol).orders, o.ID).owner; s != nil {
			// What is busted of a replaced leg counts as working: the next amend may place it.
			if of.strategy = s.strategy; s.busted() {
				left = max(0, s.total-s.executed())
			}
		}
		h := holdings[of]
		for _, t := range o.Market.AppendTrades(nil, o.ID, exchange.Latest) {
			if t.Side == exchange.Buy {
				h.qty, h.cash = h.qty+t.Qty, h.cash-t.Quote()
			} else {
				h.qty, h.cash = h.qty-t.Qty, h.cash+t.Quote()
			}
			if t.FeeInBase {
				h.qty, h.baseFees = h.qty-t.Fee, h.baseFees+t.Fee
			} else {
				h.cash, h.quoteFees = h.cash-t.Fee, h.quoteFees+t.Fee
			}
		}
		if o.Status.Open() {
			if h.openOrders++; o.Side == exchange.Buy {
				h.workingBuy += left
			} else {
				h.workingSell += left
			}
		}
		if h != (holding{}) {
			holdings[of] = h
		}
	}
	return holdings
}

// compareHoldings holds the books of the writer, and of two followers that have been through snapshots, against the venue.
func (w *world) compareHoldings() {
	w.checker.checkShares()
	for _, h := range codec.Holding.Messages(append(w.fsm.book.Holdings(), w.ledger.summary.Holdings()...)) {
		w.checker.compareProfit(h)
	}
	want := w.trueHoldings()
	for i, list := range [][]model.Holding{w.fsm.book.Holdings(), w.ledger.summary.Holdings(), w.reconciler.book.Holdings()} {
		if got := w.checker.withoutMoves(codec.Holding.Messages(list)); !maps.Equal(got, want) {
			w.fail("wrong holdings: the %s has %s, and the venue's record gives %s", [...]string{"fsm", "projector", "reconciler"}[i], beyond(got, want), beyond(want, got))
		}
	}
}

// beyond describes the holdings that others lack.
func beyond(holdings, others map[holder]holding) string {
	var lines []string
	for of, h := range holdings {
		if others[of] != h {
			lines = append(lines, fmt.Sprintf("%v %+v", of, h))
		}
	}
	slices.Sort(lines)
	return "[" + strings.Join(lines, "; ") + "]"
}
