package book

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// importing lasts for one record at most, and so is in no snapshot.
type importing struct {
	// booking means that the next event books a settlement's quantity.
	booking bool
	// day is the copy of the day that the record after copiedAfter may change. Queries share any other.
	day         *model.Day
	copiedAfter uint64
}

// applyToImports follows an account event, whose postings start at an index.
func (b *Book) applyToImports(e *model.Event, posted int) {
	imported := true
	switch kind := e.Kind.(type) {
	case *model.ImportedTrade:
		b.applyImportedTrade(e, kind)
	case *model.ImportedCash:
		b.applyImportedCash(e, kind)
	case *model.ImportSettled:
		b.applySettled(e, kind)
	default:
		if imported, b.importing.booking = b.importing.booking, false; !imported {
			b.noteOpening(e)
		}
	}
	for i := posted; imported && i < len(b.changes.Postings); i++ {
		b.backdate(&b.changes.Postings[i])
	}
}

func (b *Book) changeImport(symbol string, change func(*model.ImportState)) {
	if b.Account.Imports == nil {
		b.Account.Imports = map[string]model.ImportState{}
	}
	state := b.Account.Imports[symbol]
	change(&state)
	b.Account.Imports[strings.Clone(symbol)] = state
}

// noteOpening remembers what came from before the ledger, which an import must explain and not add again.
func (b *Book) noteOpening(e *model.Event) {
	var symbol string
	var qty, price dec.D
	if adjustment := model.As[*model.PositionAdjustment](e); adjustment != nil && adjustment.Opening {
		symbol, qty, price = adjustment.Symbol, adjustment.Qty, adjustment.Price
	} else if move := model.As[*model.PositionMove](e); move != nil {
		symbol, qty, price = move.Symbol, move.OpeningQty, move.Price
	}
	if !qty.IsZero() {
		b.changeImport(symbol, func(state *model.ImportState) {
			state.OpeningQty, state.OpeningCost = state.OpeningQty.Add(qty), state.OpeningCost.Add(value(qty, price))
		})
	}
}

func (b *Book) importPosting(e *model.Event, of owner, l *Lot) (*Posting, *holding) {
	sum := b.holdings.of(of)
	b.Account.Symbols = including(b.Account.Symbols, sum.owner.symbol)
	b.Account.Strategies = including(b.Account.Strategies, sum.owner.strategy)
	return b.posting(e, PostedImport, sum, l), sum
}

// realizeEarlier adds a profit that no lot gives.
func (b *Book) realizeEarlier(p *Posting, sum *holding, pnl dec.D) {
	add := func(cost *basis) {
		cost.base.realized = cost.base.realized.Add(pnl)
		for i := range cost.lots {
			cost.lots[i].then.realized = cost.lots[i].then.realized.Add(pnl)
		}
	}
	add(b.costOf(sum))
	b.changeAccountCost(p, add)
	p.PnL = pnl
	b.holdings.add(sum, &figures{cash: pnl.Add(p.Adjustments).Sub(p.FeesPaid).Add(p.ConvertedFees)}, 1)
	b.changeImport(p.Symbol, func(state *model.ImportState) {
		state.Strategy, state.RealizedPnl = p.Strategy, state.RealizedPnl.Add(pnl)
	})
}

func (b *Book) applyImportedTrade(e *model.Event, t *model.ImportedTrade) {
	l, m := splitTrade(t.Symbol, t.Side, &t.Trade)
	l.TradeID = t.Trade.TradeID
	p, sum := b.importPosting(e, owner{t.Strategy, t.Symbol}, &l)
	b.valuer.value(l.ThirdFees, sum, e.RecordedAt) // The ledger has no price from before it began.
	p.pay(&l, &m, 1)
	b.post(p, sum)
	b.realizeEarlier(p, sum, t.RealizedPnl)
	var paid figures
	for asset, amount := range t.Trade.Fees {
		paid.fees = model.Plus(paid.fees, strings.Clone(asset), amount)
	}
	b.holdings.add(sum, &paid, 1)
	b.changeImport(t.Symbol, func(state *model.ImportState) {
		if state.Trades++; state.Oldest.IsZero() || l.VenueTime.Before(state.Oldest) {
			state.Oldest = l.VenueTime
		}
		state.UnvaluedFees = withFees(state.UnvaluedFees, p.Unvalued)
	})
}

// withFees leaves the old map as it is.
func withFees(fees map[string]dec.D, more []model.AssetAmount) map[string]dec.D {
	if len(more) == 0 {
		return fees
	}
	sums := map[string]dec.D{}
	maps.Copy(sums, fees)
	for _, fee := range more {
		sums[fee.Asset] = sums[fee.Asset].Add(fee.Amount)
	}
	return sums
}

func (b *Book) applyImportedCash(e *model.Event, cash *model.ImportedCash) {
	entry := &cash.Entry
	b.sumCash(entry)
	p, sum := b.importPosting(e, owner{cash.Strategy, entry.Symbol}, &Lot{VenueTime: entry.VenueTime})
	if p.EntryID = entry.EntryID; entry.Kind > pb.CashEntry_FUNDING {
		p.Adjustments = entry.Amount
	} else {
		p.Funding = entry.Amount
	}
	b.post(p, sum)
}

func (b *Book) applySettled(e *model.Event, s *model.ImportSettled) {
	if s.Recosts() {
		b.applyRecost(e, s)
		return
	}
	if !s.RealizedPnl.IsZero() {
		p, sum := b.importPosting(e, owner{s.Strategy, s.Symbol}, &Lot{VenueTime: b.Account.Opened.JustBefore()})
		b.realizeEarlier(p, sum, s.RealizedPnl)
	}
	b.changeImport(s.Symbol, func(state *model.ImportState) {
		state.SettledTrades, state.Qty, state.Cost = state.Trades, state.Qty.Add(s.Qty), state.Cost.Add(s.Cost)
	})
	b.importing.booking = !s.Qty.IsZero()
}

// backdate has the day begin with a posting, so that it is no part of today's profit. A position counts from its recorded mark.
func (b *Book) backdate(p *Posting) {
	if b.day == nil {
		return
	}
	if m := &b.importing; m.day != b.day || m.copiedAfter != b.Position.GetSeq() {
		day := *b.day
		day.Holdings = slices.Clone(day.Holdings)
		m.day, m.copiedAfter = &day, b.Position.GetSeq()
		b.keepDay(&day)
	}
	i, found := slices.BinarySearchFunc(b.day.Holdings, p, func(h model.Holding, p *Posting) int {
		return cmp.Or(strings.Compare(h.Strategy, p.Strategy), strings.Compare(h.Symbol, p.Symbol))
	})
	if !found {
		b.day.Holdings = slices.Insert(b.day.Holdings, i, model.Holding{Account: b.Account.Name, Strategy: p.Strategy, Symbol: p.Symbol})
	}
	h := &b.day.Holdings[i]
	h.RealizedPnl, h.UnvaluedFees = dec.Given(h.RealizedPnl.Add(p.PnL)), withFees(h.UnvaluedFees, p.Unvalued)
	h.Funding, h.Adjustments, h.FeesPaid = h.Funding.Add(p.Funding), h.Adjustments.Add(p.Adjustments), h.FeesPaid.Add(p.FeesPaid)
	h.UnrealizedPnl = dec.Given(h.UnrealizedPnl.Add(value(p.Qty, dec.Or(b.marks[p.Symbol].Price, p.Price))).Sub(p.Cost))
}
