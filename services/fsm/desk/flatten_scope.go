package desk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/services/fsm/flatten"
)

// symbolScope is what a flatten's step looks at in one symbol.
type symbolScope struct {
	symbol    string
	market    flatten.Market
	positions []*flatten.Position
}

// survey gathers, by symbol, each position in a flatten's scope that is held, has an order, or has been worked on. It changes nothing.
func (d *Desk) survey(f *model.Flatten, preview bool) []symbolScope {
	found := map[positionOf]*flatten.Position{}
	at := func(strategy, symbol string) *flatten.Position {
		name := positionOf{strategy, symbol}
		if found[name] == nil {
			found[name] = &flatten.Position{FlattenPosition: model.FlattenPosition{Strategy: strategy, Symbol: symbol}}
		}
		return found[name]
	}
	for _, recorded := range f.Positions {
		at(recorded.Strategy, recorded.Symbol).FlattenPosition = recorded
	}
	for stake := range d.book.OpenStakes() {
		if f.Covers(stake.Strategy, stake.Symbol) {
			at(stake.Strategy, stake.Symbol)
		}
	}
	busy, offered := map[string]bool{}, map[string]dec.D{}
	for entry := range d.book.Unsettled() {
		terms := entry.Intent
		inScope := !entry.External && f.Covers(terms.Strategy, terms.Symbol)
		if terms.Side == model.Sell && terms.Trigger == model.NoTrigger && terms.PairID == "" && !model.IsPerpetual(terms.Symbol) && (!inScope || !preview) {
			base, _ := model.Assets(terms.Symbol)
			offered[base] = offered[base].Add(entry.AtRisk())
		}
		underWay := terms.ParentID != "" && !entry.Status.Final() && entry.Doubt() == "" &&
			(terms.Trigger == model.NoTrigger || !entry.LiveLeg().Known()) && d.flattenOf(entry.ID, terms) != nil
		busy[terms.Symbol] = busy[terms.Symbol] || underWay
		if inScope && !entry.Concluded() {
			p := at(terms.Strategy, terms.Symbol)
			p.Open = append(p.Open, entry.Order)
			if underWay {
				p.UnderWay = entry.ID
			}
		}
	}

	var scope []symbolScope
	for _, p := range slices.SortedFunc(maps.Values(found), func(a, b *flatten.Position) int { return a.Compare(b.FlattenPosition) }) {
		if len(scope) == 0 || scope[len(scope)-1].symbol != p.Symbol {
			scope = append(scope, symbolScope{symbol: p.Symbol, market: d.market(p.Symbol, offered)})
		}
		in := &scope[len(scope)-1]
		in.market.Busy, in.positions = busy[p.Symbol], append(in.positions, d.completed(f, p))
	}
	return scope
}

func (d *Desk) completed(f *model.Flatten, p *flatten.Position) *flatten.Position {
	exposure, _ := d.book.Exposure(p.Strategy, p.Symbol)
	p.RemainingQty, p.StartQty, p.Collar = exposure.Qty, dec.Or(p.StartQty, exposure.Qty), d.collarOf(f, p.Strategy)
	slices.SortFunc(p.Open, func(a, b *order.Order) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	if run := d.flattens.runs[f.Key]; run != nil {
		name := positionOf{p.Strategy, p.Symbol}
		p.StuckSince, p.Wary = run.stuck[name], run.wary[name]
	}
	if !mayPlace(f) {
		p.Stops = nil
	}
	if !p.GivenUp && !p.RemainingQty.IsZero() {
		p.Last = d.remembered(f, p.OrderID)
	}
	if len(p.Stops) > 0 {
		p.Stop = d.remembered(f, p.Stops[0])
	}
	return p
}

// remembered keeps a flatten's settled orders at hand, since each step looks at them.
func (d *Desk) remembered(f *model.Flatten, id model.OrderID) *order.Order {
	run := d.flattens.runs[f.Key]
	if id == "" || run == nil {
		return nil
	}
	entry := d.book.Get(id)
	if entry == nil && run.orders[id] == nil {
		entry = d.find(id)
	}
	if entry != nil {
		run.orders[id] = entry.Order
	}
	return run.orders[id]
}

func (d *Desk) market(symbol string, offered map[string]dec.D) flatten.Market {
	exposure, _ := d.book.AccountExposure(symbol)
	m := flatten.Market{
		Now: d.env.Now, Rules: d.instruments[symbol], AssetLimits: d.assetLimits, AccountQty: exposure.Qty,
		Verified: !d.stale() && d.book.Account.PositionChecks[symbol].Difference.IsZero(), Heard: d.recentlyVerified(),
	}
	if quote := d.quotes[symbol]; quote != nil && venue.Fresh(quote.At, d.env.Now) && dec.Or(quote.Bid, quote.Ask).IsPos() {
		m.Quote = quote
	}
	if mark, age := d.prices().Mark(symbol); !age.MarkStale {
		m.Mark = mark.D
	}
	if unassigned, _ := d.book.Exposure("", symbol); !unassigned.Qty.IsZero() {
		if d.flag(recoveredTrades(symbol, map[bool]model.Side{true: model.Buy, false: model.Sell}[unassigned.Qty.IsPos()])) {
			m.RecoveredQty = unassigned.Qty
		}
	}
	base, _ := model.Assets(symbol)
	m.Coins, m.CoinsAt = d.coins(base)
	m.Coins = m.Coins.Sub(offered[base])
	return m
}

// recoveredTrades names the flag that a recovered order raises, if it has traded while it had no owner.
func recoveredTrades(symbol string, side model.Side) string {
	return fmt.Sprintf("recovered orders to %s %s", side, symbol)
}

// coins is an asset's last balance, less what flattens may have sold since. It has no time if the last pass may have failed to read it.
func (d *Desk) coins(asset string) (qty dec.D, readAt time.Time) {
	account := &d.book.Account
	if len(account.Problems) == 0 {
		readAt = account.LastVerifiedAt
	}
	qty = account.Balances[asset].Free.Add(account.Balances[asset].Locked)
	for id, sold := range d.flattens.sold {
		if sold.at.Add(order.RaceWindow).Before(readAt) {
			delete(d.flattens.sold, id)
		} else if sold.asset == asset {
			qty = qty.Sub(sold.qty)
		}
	}
	return qty, readAt
}
