package book

import (
	"cmp"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
)

// Exposure is a position, and what open orders may add to it.
type Exposure struct {
	// Qty is net of the fees paid in the base asset.
	Qty, WorkingBuy, WorkingSell dec.D
	OpenOrders                   int
	// Reducing is the part of the working quantities that can only shrink the account's position.
	Reducing Sides
	// Closing counts, by side, the orders that close whatever the position is.
	Closing [2]int
}

// Sides holds an amount for buying, and one for selling.
type Sides [2]dec.D

// SideIndex is a side's place in Sides.
func SideIndex(side model.Side) int {
	if side == model.Sell {
		return 1
	}
	return 0
}

// figures are one order's share of a holding, or the sum of many.
type figures struct {
	Exposure
	cash, unpriced  dec.D
	fees, otherCash []model.AssetAmount
	// disputed counts the orders with a fill that the venue disputes.
	disputed int
}

type owner struct{ strategy, symbol string }

func ownerOf(o *order.Order) owner { return owner{o.Intent.Strategy, o.Intent.Symbol} }

// holding is one owner's sum, and the wider sums that it is a part of.
type holding struct {
	figures
	owner        owner
	total        *Exposure
	strategyOpen *int
	// The rest is the sum of its postings. cost is nil until it has had a lot.
	cost                           *basis
	funding, adjustments, feesPaid dec.D
	unvalued                       []model.AssetAmount
	// listed is set while notFlat has it.
	listed bool
}

// holdings sums the orders by strategy and symbol. An order's share is brought
// up to date only when a sum is needed, or the order settles.
type holdings struct {
	byOwner map[owner]*holding
	// bySymbol is over every strategy, and openBy over every symbol.
	bySymbol map[string]*Exposure
	openBy   map[string]*int
	open     int
	changed  []*Entry
	pairs    pairs
	// holders lists each symbol's, by strategy. notFlat may also have some that have since become flat.
	holders map[string][]*holding
	notFlat []*holding
	// disputed counts as in figures, by symbol.
	disputed map[string]int
}

func newHoldings() holdings {
	return holdings{
		byOwner: map[owner]*holding{}, bySymbol: map[string]*Exposure{}, openBy: map[string]*int{},
		holders: map[string][]*holding{}, disputed: map[string]int{},
	}
}

func shareOf(o *order.Order) figures {
	share := figures{fees: o.Fees}
	for i := range o.Legs {
		leg := &o.Legs[i]
		addTo(&share.Qty, &leg.TradedQty, 1)
		if o.QuoteAmounts == nil {
			addTo(&share.cash, &leg.TradedQuote, -1)
		}
		if leg.Disputed() && leg.Executed().IsPos() {
			share.disputed = 1
		}
		if !leg.FillsComplete() {
			unpriced := leg.CumQty.Sub(leg.TradedQty)
			share.Qty, share.unpriced = share.Qty.Add(unpriced), share.unpriced.Add(unpriced)
		}
	}
	if share.WorkingBuy = o.AtRisk(); o.Intent.Side == model.Sell {
		share.Qty, share.cash, share.WorkingBuy, share.WorkingSell = share.Qty.Neg(), share.cash.Neg(), dec.D{}, share.WorkingBuy
	}
	if !o.Status.Final() {
		share.OpenOrders = 1
		share.countReducing(o)
	}
	share.countMoney(o)
	return share
}

func (f *figures) countReducing(o *order.Order) {
	side := SideIndex(o.Intent.Side)
	if o.Intent.ReduceOnly || o.Intent.ClosesPosition {
		f.Reducing[side] = o.AtRisk()
	}
	if o.Intent.ClosesPosition {
		f.Closing[side] = 1
	}
}

// countMoney adds the venue's own quote amounts, and takes each fee from what was traded in its asset.
func (f *figures) countMoney(o *order.Order) {
	base, quote := model.Assets(o.Intent.Symbol)
	for _, paid := range o.QuoteAmounts {
		if flow := signed(paid.Amount, o.Intent.Side).Neg(); paid.Asset == quote {
			f.cash = f.cash.Add(flow)
		} else {
			f.otherCash = model.Plus(f.otherCash, paid.Asset, flow)
		}
	}
	for _, fee := range o.Fees {
		switch {
		case fee.Asset == base:
			f.Qty = f.Qty.Sub(fee.Amount)
		case fee.Asset == quote:
			f.cash = f.cash.Sub(fee.Amount)
		case slices.ContainsFunc(f.otherCash, func(cash model.AssetAmount) bool { return cash.Asset == fee.Asset }):
			f.otherCash = model.Plus(f.otherCash, fee.Asset, fee.Amount.Neg())
		}
	}
}

func (h *holdings) update() {
	for _, entry := range h.changed {
		h.count(entry)
	}
	clear(h.changed)
	h.changed = h.changed[:0]
}

// maxChanged bounds the list of changed orders between records. Most in a list that long have settled.
const maxChanged = 4096

func (h *holdings) tidy() {
	if len(h.changed) > maxChanged {
		h.update()
	}
}

// count brings an order's share up to date.
func (h *holdings) count(entry *Entry) {
	if !entry.recount {
		return
	}
	if entry.holding != nil {
		h.add(entry.holding, &entry.share, -1)
	}
	if of := ownerOf(entry.Order); entry.holding == nil || entry.holding.owner != of {
		entry.holding = h.of(of)
	}
	entry.share, entry.recount = shareOf(entry.Order), false
	h.add(entry.holding, &entry.share, 1)
	h.pairs.count(entry)
}

// adopt takes in an order that the sums count already. A snapshot lacks what only the limits need, so that is added here.
func (h *holdings) adopt(entry *Entry) {
	entry.holding, entry.share = h.of(ownerOf(entry.Order)), shareOf(entry.Order)
	h.add(entry.holding, &figures{Exposure: Exposure{Reducing: entry.share.Reducing, Closing: entry.share.Closing}, disputed: entry.share.disputed}, 1)
	h.pairs.count(entry)
}

func (h *holdings) of(o owner) *holding {
	sum := h.byOwner[o]
	if sum == nil {
		o = owner{strings.Clone(o.strategy), strings.Clone(o.symbol)} // They are parts of a whole record.
		sum = &holding{owner: o, total: cmp.Or(h.bySymbol[o.symbol], &Exposure{}), strategyOpen: cmp.Or(h.openBy[o.strategy], new(int))}
		h.byOwner[o], h.bySymbol[o.symbol], h.openBy[o.strategy] = sum, sum.total, sum.strategyOpen
		i, _ := slices.BinarySearchFunc(h.holders[o.symbol], sum, inOwnerOrder)
		h.holders[o.symbol] = slices.Insert(h.holders[o.symbol], i, sum)
	}
	return sum
}

func inOwnerOrder(a, b *holding) int {
	return cmp.Or(strings.Compare(a.owner.strategy, b.owner.strategy), strings.Compare(a.owner.symbol, b.owner.symbol))
}

func (h *holdings) add(sum *holding, share *figures, sign int) {
	open := sign * share.OpenOrders
	for _, e := range [...]*Exposure{&sum.Exposure, sum.total} {
		addTo(&e.Qty, &share.Qty, sign)
		addTo(&e.WorkingBuy, &share.WorkingBuy, sign)
		addTo(&e.WorkingSell, &share.WorkingSell, sign)
		e.OpenOrders += open
		for side := range e.Reducing {
			addTo(&e.Reducing[side], &share.Reducing[side], sign)
			e.Closing[side] += sign * share.Closing[side]
		}
	}
	*sum.strategyOpen += open
	h.open += open
	addTo(&sum.cash, &share.cash, sign)
	addTo(&sum.unpriced, &share.unpriced, sign)
	addAll(&sum.fees, share.fees, sign)
	addAll(&sum.otherCash, share.otherCash, sign)
	if share.disputed != 0 {
		sum.disputed += sign
		h.disputed[sum.owner.symbol] += sign
	}
	if !sum.listed && !sum.flat() {
		sum.listed, h.notFlat = true, append(h.notFlat, sum)
	}
}

func addAll(sums *[]model.AssetAmount, amounts []model.AssetAmount, sign int) {
	for _, a := range amounts {
		if sign < 0 {
			a.Amount = a.Amount.Neg()
		}
		*sums = model.Plus(*sums, a.Asset, a.Amount)
	}
}

func byAsset(sums []model.AssetAmount) map[string]dec.D {
	if len(sums) == 0 {
		return nil
	}
	amounts := map[string]dec.D{}
	for _, sum := range sums {
		if !sum.Amount.IsZero() {
			amounts[sum.Asset] = sum.Amount
		}
	}
	return amounts
}

// addTo skips a zero, which most of a share's figures are.
func addTo(sum, amount *dec.D, sign int) {
	switch {
	case amount.IsZero():
	case sign < 0:
		*sum = sum.Sub(*amount)
	default:
		*sum = sum.Add(*amount)
	}
}

// Exposure returns a strategy's exposure on a symbol, and its open orders on all symbols.
func (b *Book) Exposure(strategy, symbol string) (exposure Exposure, openOrders int) {
	b.holdings.update()
	if sum := b.holdings.byOwner[owner{strategy, symbol}]; sum != nil {
		exposure = sum.Exposure
	}
	if open := b.holdings.openBy[strategy]; open != nil {
		openOrders = *open
	}
	return exposure, openOrders
}

// BaseFees is all that a strategy's trades in a symbol have paid in its base asset.
func (b *Book) BaseFees(strategy, symbol string) dec.D {
	b.holdings.update()
	if sum := b.holdings.byOwner[owner{strategy, symbol}]; sum != nil {
		base, _ := model.Assets(symbol)
		for _, fee := range sum.fees {
			if fee.Asset == base {
				return fee.Amount
			}
		}
	}
	return dec.D{}
}

// AccountExposure is Exposure for the whole account, with its external orders. Of a pair, only the larger order counts as working.
func (b *Book) AccountExposure(symbol string) (exposure Exposure, openOrders int) {
	b.holdings.update()
	if total := b.holdings.bySymbol[symbol]; total != nil {
		exposure = *total
	}
	b.holdings.pairs.discount(symbol, &exposure)
	return exposure, b.holdings.open
}

// Holdings lists, by strategy and then symbol, every holding that has traded or has an open order.
func (b *Book) Holdings() []model.Holding {
	b.holdings.update()
	shown := make([]*holding, 0, len(b.holdings.byOwner))
	for _, sum := range b.holdings.byOwner {
		if !sum.empty() {
			shown = append(shown, sum)
		}
	}
	slices.SortFunc(shown, inOwnerOrder)
	list := slices.Grow([]model.Holding(nil), len(shown))
	for _, sum := range shown {
		list = append(list, b.viewOf(sum))
	}
	return list
}

// Holding returns one, which may be all zeros.
func (b *Book) Holding(strategy, symbol string) model.Holding {
	b.holdings.update()
	of := owner{strategy, symbol}
	return b.viewOf(cmp.Or(b.holdings.byOwner[of], &holding{owner: of}))
}

func (b *Book) viewOf(sum *holding) model.Holding {
	of, now := sum.owner, sum.standing()
	return model.Holding{
		Account: b.Account.Name, Strategy: of.strategy, Symbol: of.symbol, Qty: sum.Qty, Cash: sum.cash,
		WorkingBuyQty: sum.WorkingBuy, WorkingSellQty: sum.WorkingSell,
		OpenOrders: uint32(sum.OpenOrders), UnpricedQty: sum.unpriced, Fees: byAsset(sum.fees), OtherCash: byAsset(sum.otherCash),
		EntryPrice: now.entryPrice(), Cost: now.cost, RealizedPnl: dec.Given(now.realized),
		Funding: sum.funding, Adjustments: sum.adjustments, FeesPaid: sum.feesPaid, UnvaluedFees: byAsset(sum.unvalued), Disputed: b.disputes(sum),
	}
}

func (h *holdings) restore(list []model.Holding) {
	for _, holding := range list {
		sum := figures{
			Exposure: Exposure{Qty: holding.Qty, WorkingBuy: holding.WorkingBuyQty, WorkingSell: holding.WorkingSellQty, OpenOrders: int(holding.OpenOrders)},
			cash:     holding.Cash, unpriced: holding.UnpricedQty,
		}
		for asset, amount := range holding.Fees {
			sum.fees = append(sum.fees, order.Fee{Asset: asset, Amount: amount})
		}
		for asset, amount := range holding.OtherCash {
			sum.otherCash = append(sum.otherCash, model.AssetAmount{Asset: asset, Amount: amount})
		}
		restored := h.of(owner{holding.Strategy, holding.Symbol})
		restored.funding, restored.adjustments, restored.feesPaid = holding.Funding, holding.Adjustments, holding.FeesPaid
		h.add(restored, &sum, 1)
	}
}
