// Package flatten decides how a flatten closes the positions in one symbol. It touches no bus, network, file or clock.
//
// It works from levels: each [Step] looks at what is held and what is open now, and plans whatever closes the gap.
// So a crash, a late fill, a bust or another flatten needs no case of its own. The desk gathers what Step looks at,
// and records the plan with the flatten's own state, in one ledger record.
package flatten

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// Why a position remains, beside the codes of refusals.
const (
	CodeDust       = "DUST"
	CodeNotHeld    = "NOT_HELD"
	CodeRecovered  = "RECOVERED_ORDERS"
	CodeNoBalance  = "NO_BALANCE"
	CodeOrdersOpen = "ORDERS_OPEN"
	CodeInDoubt    = "IN_DOUBT"
	CodeStopped    = "STOPPED"
	CodeTooMany    = "TOO_MANY_ORDERS"
)

const (
	// Patience is how long a position waits for a quote, or for the market to come back, while the venue can be heard.
	Patience = 20 * time.Second
	// MaxMisses orders in a row may trade nothing, and MaxOrders is the most for one position.
	MaxMisses, MaxOrders = 8, 10_000
	// The pause after an order that did not fill doubles with each miss.
	firstPause, longestPause = 250 * time.Millisecond, 4 * time.Second
	// quoteLag is how far the quotes that a flatten sees may trail the market.
	quoteLag = 2 * time.Second
	// maxDetail keeps a venue's words from filling a record.
	maxDetail = 300
	// maxStops are remembered for one position, to be put back.
	maxStops = 20
)

// DefaultCollar applies where neither the request nor the limits name one.
var DefaultCollar = dec.Of("0.02")

// Market is one symbol, and the account's standing in it.
type Market struct {
	Now         time.Time
	Rules       venue.Instrument
	AssetLimits venue.AssetLimits
	// Quote is nil unless it is live. Mark is 0 unless it is.
	Quote *model.Quote
	Mark  dec.D
	// AccountQty is the whole account's position. Verified means that the venue has lately shown the same.
	AccountQty dec.D
	Verified   bool
	// RecoveredQty is the unassigned position, if orders that the ledger once lost may have made it.
	RecoveredQty dec.D
	// Coins is how much of the base asset can be sold for certain, going by the balance that was read at CoinsAt.
	Coins   dec.D
	CoinsAt time.Time
	// Heard means that the venue is answering, so that waiting in vain says something of the market.
	Heard bool
	// Obstacle keeps any order from being placed for now, and passes by itself.
	Obstacle *model.Refusal
	// Busy means that an order of this flatten or another is under way. There is one at a time.
	Busy bool
}

// Position is one position in the flatten's scope. Step changes it.
type Position struct {
	// RemainingQty is the position as it is now.
	model.FlattenPosition
	Collar dec.D
	// Open holds its owner's orders in the symbol that Truefill placed, and that are not yet concluded.
	Open []*order.Order
	// UnderWay is the one among them that a flatten has just placed, if any.
	UnderWay model.OrderID
	// Last is the order with OrderID, and Stop the first of Stops. Either may be nil.
	Last, Stop *order.Order
	// StuckSince is when the market began to keep it waiting. It need not outlive the writer.
	StuckSince time.Time
	// Wary means that one of its orders has been refused. That need not outlive the writer either.
	Wary bool
	// Changed means that Step has changed what the ledger must keep.
	Changed bool
}

// Plan is what is to be done, in this order.
type Plan struct {
	Cancel []model.OrderID
	Moves  []*model.PositionMove
	// Place is an order for the position For, which counts it already. It lacks what names it.
	Place *model.Intent
	For   *Position
}

// Step plans the next things to do about a symbol's positions, and says on each what it waits for.
func Step(f *model.Flatten, m Market, positions []*Position) (plan Plan) {
	for _, p := range positions {
		if !p.GivenUp {
			p.Code, p.Detail = "", ""
		}
		if f.StoppedBy != "" && !p.GivenUp && !p.Closed() {
			p.giveUp(CodeStopped, "stopped by "+f.StoppedBy)
		}
	}
	if f.StoppedBy == "" {
		plan.cancelUnwanted(m, positions)
		plan.closeNext(f, m, positions)
	}
	for _, p := range positions {
		if p.GivenUp && len(p.Stops) > 0 && plan.Place == nil && !m.Busy && m.Obstacle == nil {
			plan.putStopBack(m, p)
		}
	}
	return plan
}

// Closed reports whether nothing is left that a flatten could close.
func (p *Position) Closed() bool {
	return p.RemainingQty.IsZero() || p.Code == CodeDust || p.notHeld()
}

// notHeld is true of coins that no strategy holds. A perpetual is a risk whoever holds it.
func (p *Position) notHeld() bool { return p.Strategy == "" && !model.IsPerpetual(p.Symbol) }

// Finished reports whether the flatten has no more to do or wait for here. It is for after a Step that planned nothing.
func (p *Position) Finished() bool {
	if p.GivenUp {
		return len(p.Stops) == 0
	}
	return p.Closed()
}

func (p *Position) side() model.Side {
	if p.RemainingQty.IsNeg() {
		return model.Buy
	}
	return model.Sell
}

func (p *Position) wait(code, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	p.Code, p.Detail = code, strings.ToValidUTF8(detail[:min(len(detail), maxDetail)], "")
}

func (p *Position) giveUp(code, detail string) {
	p.wait(code, "%s", detail)
	p.GivenUp, p.Changed = true, true
}

// endure waits for the market, but not for ever.
func (p *Position) endure(m Market, why *model.Refusal) {
	if p.StuckSince.IsZero() || p.StuckSince.After(m.Now) || !m.Heard {
		p.StuckSince = m.Now
	}
	p.wait(why.GetCode(), "%s", why.GetMessage())
	over := m.Now.Sub(p.StuckSince) >= Patience
	if why.GetCode() == CodeNoBalance { // Only a later reading can say that the coins are not there.
		over = m.CoinsAt.After(p.StuckSince.Add(order.RaceWindow))
	}
	if over {
		p.giveUp(p.Code, p.Detail)
	}
}

// closeNext nets what it can, and plans one order.
func (plan *Plan) closeNext(f *model.Flatten, m Market, positions []*Position) {
	var open []*Position
	for _, p := range positions {
		switch {
		case p.notHeld() && !p.RemainingQty.IsZero():
			p.wait(CodeNotHeld, "no strategy holds these coins, so they are left alone")
		case !p.GivenUp && !p.RemainingQty.IsZero():
			open = append(open, p)
		}
	}
	if m.Busy || len(plan.Cancel) > 0 || slices.ContainsFunc(open, func(p *Position) bool { return p.awaitsCancels(f, m.Now) }) {
		for _, p := range open {
			if why := p.dust(m); why != "" {
				p.wait(CodeDust, "%s", why)
			} else if !m.Busy {
				p.wait(CodeOrdersOpen, "its open orders are being cancelled")
			}
		}
		return
	}
	if m.Obstacle == nil && plan.net(f, m, open) {
		return
	}
	for _, p := range open {
		p.anchor(f, m)
		if terms := p.nextOrder(m); terms != nil && plan.Place == nil && len(plan.Cancel) == 0 && !plan.release(p) {
			plan.place(p, terms)
		}
	}
}

func (plan *Plan) place(p *Position, terms *model.Intent) {
	p.Misses, p.Changed = p.misses(), true
	p.Orders++
	plan.Place, plan.For = terms, p
}

// misses counts the orders in a row that have traded nothing. One in doubt may have.
func (p *Position) misses() uint32 {
	if p.Last == nil || p.Last.Executed().IsPos() {
		return 0
	}
	if !p.Last.Status.Final() {
		return p.Misses
	}
	return p.Misses + 1
}

// nextOrder returns the order that the position is ready for, or says on it why there is none.
func (p *Position) nextOrder(m Market) *model.Intent {
	if why := p.dust(m); why != "" {
		p.wait(CodeDust, "%s", why)
		return nil
	}
	if p.exhausted() || p.pauses(m.Now) {
		return nil
	}
	free := p.free()
	if !p.tradable(m, free) && free.LessThan(p.RemainingQty.Abs()) {
		p.awaitOrders()
		return nil
	}
	if certain := p.certainlyOpen(m, free); certain.LessThan(free) {
		if free = certain; !p.tradable(m, free) {
			p.giveUp(CodeRecovered, fmt.Sprintf("recovered orders may have closed it already: the unassigned position is %s, so transfer that first", m.RecoveredQty))
			return nil
		}
	}
	if m.Obstacle != nil {
		p.StuckSince = time.Time{}
		p.wait(m.Obstacle.GetCode(), "%s", m.Obstacle.GetMessage())
		return nil
	}
	if model.IsPerpetual(p.Symbol) && !p.reduces(m, free) && !m.Verified {
		p.wait(pb.CodeVenueUnavailable, "the order cannot be reduce-only, so it waits until the venue has confirmed the account's position")
		return nil
	}
	p.Wary = p.Wary || (p.Last != nil && p.Last.Status == model.Rejected)
	terms, refusal := p.slice(m, free)
	if refusal != nil {
		p.endure(m, refusal)
		return nil
	}
	p.StuckSince = time.Time{}
	return terms
}

// certainlyOpen leaves out of a quantity what lost orders may have closed, unless the account's own position covers it.
// After a restore their fills are unassigned, and their strategy seems to hold what it held before.
func (p *Position) certainlyOpen(m Market, qty dec.D) dec.D {
	closed, held := m.RecoveredQty.Mul(p.sign()), m.AccountQty.Mul(p.sign()).Neg()
	if !closed.IsPos() {
		return qty
	}
	covered := held.Sub(p.RemainingQty.Abs().Sub(qty)) // Its own orders may yet close the rest.
	return dec.Min(qty, dec.Max(qty.Sub(closed), covered))
}

// exhausted gives up once the orders have come to nothing too often.
func (p *Position) exhausted() bool {
	switch {
	case p.misses() >= MaxMisses:
		why := p.whyMissed()
		p.giveUp(why.GetCode(), fmt.Sprintf("%d orders in a row traded nothing; the last: %s", MaxMisses, why.GetMessage()))
	case p.Orders >= MaxOrders:
		p.giveUp(CodeTooMany, fmt.Sprintf("it has placed %d orders, which is the limit", MaxOrders))
	}
	return p.GivenUp
}

// pauses lets a thin book fill again, and a venue that has refused an order recover.
func (p *Position) pauses(now time.Time) bool {
	if p.Last == nil || !p.Last.Status.Final() || p.Last.Status == model.Filled {
		return false
	}
	pause := min(firstPause<<max(int(p.misses())-1, 0), longestPause)
	if now.Sub(p.Last.UpdatedAt).Abs() >= pause {
		return false
	}
	why := p.whyMissed()
	p.wait(why.GetCode(), "it will try again: %s", why.GetMessage())
	return true
}

func (p *Position) whyMissed() *model.Refusal {
	if why := p.Last.EndReason; why != nil && (p.Last.Status == model.Rejected || !p.Last.LiveLeg().Known()) {
		if words := why.GetVenueMessage(); !strings.Contains(why.GetMessage(), words) {
			return model.Refuse(why.GetCode(), "%s: %s", why.GetMessage(), words)
		}
		return why
	}
	return model.Refuse(pb.CodePriceCollar, "the book had no more at %s or better", p.Last.Price)
}

// Preview says on each position how it would be netted and priced once its orders were cancelled, and what would stand in the way.
func Preview(f *model.Flatten, m Market, positions []*Position) {
	m.Busy = false
	for _, p := range positions {
		p.Open = nil
	}
	for netting := true; netting; {
		netting = len(Step(f, m, positions).Moves) > 0
	}
	for _, p := range positions {
		p.RemainingQty, p.Orders = p.RemainingQty.Add(p.NettedQty), 0
	}
}
