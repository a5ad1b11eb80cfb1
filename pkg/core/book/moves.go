package book

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// applyToOwners follows an account event that changes the strategies' figures.
func (b *Book) applyToOwners(e *model.Event) {
	switch kind := e.Kind.(type) {
	case *model.PositionMove:
		b.applyMove(e, kind)
	case *model.Quotes:
		b.applyQuotes(e, kind)
	}
}

func (b *Book) applyMove(e *model.Event, move *model.PositionMove) {
	l := Lot{Price: move.Price, VenueTime: cmp.Or(move.VenueTime, e.RecordedAt)}
	if s := b.sharings.movedBy(move); s != nil {
		l.OrderID, l.TradeID, l.Number = s.OrderID, s.TradeID, s.Number
		s.count(move)
		b.sharings.dropIfDone(s)
	} else {
		l.OrderID, l.TradeID = model.OrderID(strings.Clone(string(move.OrderID))), model.TradeID(strings.Clone(string(move.TradeID)))
		l.Number = b.nextLot()
		b.offerTransfer(e, move, l)
	}
	b.moveSide(e, move, move.From, l, -1)
	b.moveSide(e, move, move.To, l, 1)
}

// gainOf is what a move adds to the position of the side that is named.
func gainOf(move *model.PositionMove, strategy string) dec.D {
	qty := move.Qty
	if strategy != move.To {
		qty = qty.Neg()
	}
	if strategy == "" {
		qty = qty.Add(move.OpeningQty)
	}
	return qty
}

func (b *Book) moveSide(e *model.Event, move *model.PositionMove, strategy string, l Lot, sign int) {
	sum := b.holdings.of(owner{strategy, move.Symbol})
	b.Account.Symbols = including(b.Account.Symbols, sum.owner.symbol)
	b.Account.Strategies = including(b.Account.Strategies, sum.owner.strategy)
	l.Qty = gainOf(move, strategy)
	share := figures{Exposure: Exposure{Qty: l.Qty}}
	if move.Unpriced {
		if share.unpriced = l.Qty.Abs(); move.Reverses == (sign > 0) {
			share.unpriced = share.unpriced.Neg()
		}
		b.holdings.add(sum, &share, 1)
		return
	}
	var fee, cash dec.D
	addTo(&fee, &move.Fee, sign)
	addTo(&cash, &move.Cash, sign)
	if l.Qty.IsZero() && fee.IsZero() && cash.IsZero() {
		return
	}
	if _, quote := model.Assets(sum.owner.symbol); !fee.IsZero() {
		share.fees = []model.AssetAmount{{Asset: quote, Amount: fee}}
	}
	share.cash = value(l.Qty, l.Price).Add(fee).Neg()
	b.holdings.add(sum, &share, 1)

	p := b.posting(e, PostedMove, sum, &l)
	p.Cause, p.EntryID, p.FeesPaid = move.Cause, cmp.Or(move.EntryID, move.Key), fee
	p.receive(move.Cause, cash)
	if !l.Qty.IsZero() {
		b.addLot(p, sum, &l)
	}
	b.post(p, sum)
}

// movedBy finds what a move is a share of. A trade that was taken back and booked again has two, and the old one's shares go first.
func (all *sharings) movedBy(move *model.PositionMove) *Sharing {
	if !shared(move.Cause) && !move.Reverses {
		return nil
	}
	matches := func(s *Sharing) bool {
		return s.Cause == move.Cause && s.TradeID == move.TradeID && (s.OrderID == move.OrderID || !shared(s.Cause)) &&
			s.EntryID == cmp.Or(move.EntryID, move.Key) && s.Unpriced == move.Unpriced && s.VenueTime.Equal(move.VenueTime) && s.Price.Equal(move.Price)
	}
	if move.Reverses {
		if s := all.newest(move.Symbol, func(s *Sharing) bool { return s.Void && matches(s) && s.find(move.To) >= 0 }); s != nil {
			return s
		}
	}
	return all.newest(move.Symbol, func(s *Sharing) bool { return !s.Void && matches(s) })
}

// count adds a move from the sharing's owner to the share of the other side.
func (s *Sharing) count(move *model.PositionMove) {
	i, found := s.search(move.To)
	if !found {
		s.Shares = slices.Insert(s.Shares, i, Share{Strategy: strings.Clone(move.To)})
	}
	share := &s.Shares[i]
	if share.Qty, share.Fee, share.Cash = share.Qty.Add(move.Qty), share.Fee.Add(move.Fee), share.Cash.Add(move.Cash); share.nothing() {
		s.Shares = slices.Delete(s.Shares, i, i+1)
	}
}

// SidesAfter returns the two holdings as a new move would leave them, and changes nothing.
func (b *Book) SidesAfter(move *model.PositionMove) []model.Holding {
	before := &Snapshot{Account: model.Account{Name: b.Account.Name}, Holdings: []model.Holding{b.Holding(move.From, move.Symbol), b.Holding(move.To, move.Symbol)}}
	for _, strategy := range [...]string{move.From, move.To} {
		now := b.standingOf(owner{strategy, move.Symbol})
		before.Costs = append(before.Costs, CostBasis{Strategy: strategy, Symbol: move.Symbol, Qty: now.qty, Cost: now.cost, Realized: now.realized})
	}
	trial := Restore(before, nil)
	trial.applyMove(&model.Event{}, move)
	after := []model.Holding{trial.Holding(move.From, move.Symbol), trial.Holding(move.To, move.Symbol)}
	for i := range after {
		after[i].Disputed = before.Holdings[i].Disputed
	}
	return after
}

// LastTradedAt is the time of the newest lot in a symbol, by the venue's clock.
func (b *Book) LastTradedAt(symbol string) (at time.Time) {
	for _, sum := range b.holdings.holders[symbol] {
		if sum.cost != nil && len(sum.cost.lots) > 0 {
			if last := sum.cost.lots[len(sum.cost.lots)-1].VenueTime; last.After(at) {
				at = last
			}
		}
	}
	return at
}

// SpentSince is how much of an asset spot trades have sold or paid with since a time, by the venue's clock, and whether any has moved it at all.
func (b *Book) SpentSince(asset string, since time.Time) (spent dec.D, moved bool) {
	for of, cost := range b.costs {
		base, quote := model.Assets(of.symbol)
		if model.IsPerpetual(of.symbol) || (base != asset && quote != asset) {
			continue
		}
		for _, l := range cost.lots[cost.upTo(since):] {
			if l.TradeID == "" {
				continue
			}
			out := l.Qty.Neg()
			if quote == asset {
				out = value(l.Qty, l.Price)
			}
			spent, moved = spent.Add(dec.Max(out, dec.D{})), true
		}
	}
	return spent, moved
}
