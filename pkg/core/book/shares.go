package book

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// cashLag is how far a venue's stamp on funding or a penalty may be from the position or the liquidation that it is for.
const cashLag = time.Minute

var (
	// smallestShare is the step of money, and of a quantity whose lot size is not known.
	smallestShare = dec.Of("0.00000001")
	// highestRate is more than any venue's funding, with room for a price that has risen. An entry that implies more is not for the position that the ledger has.
	highestRate = dec.Of("0.25")
)

// SharesDue reports whether NextShares may have any.
func (b *Book) SharesDue() bool { return len(b.sharings.changedAt)+len(b.sharings.queue) > 0 }

// AssumeShared is for a book that has been replayed: it keeps NextShares from going through all of history again.
func (b *Book) AssumeShared() { clear(b.sharings.changedAt) }

// ReviewShares has NextShares look again at all that was recorded since a time.
func (b *Book) ReviewShares(since time.Time) {
	all := &b.sharings
	for symbol, list := range all.bySymbol {
		if i := slices.IndexFunc(list, func(s *Sharing) bool { return s.Void || !s.RecordedAt.Before(since) }); i >= 0 {
			all.review(symbol, list[i].VenueTime)
		}
	}
}

// NextShares returns the moves that put one sharing right, or none once all are. They must be applied before the next call.
// Quantities are shared in whole lots, so that each strategy can close what it is left with.
func (b *Book) NextShares(lotSize func(symbol string) dec.D) []*model.PositionMove {
	all := &b.sharings
	for b.SharesDue() {
		if len(all.queue) == 0 {
			all.fillQueue()
			continue
		}
		s := all.queue[0]
		all.queue = all.queue[1:]
		if due, known := b.sharesOf(s, dec.Or(lotSize(s.Symbol), smallestShare)); known || len(s.Shares) == 0 {
			if moves := s.movesTo(due); moves != nil {
				return moves
			}
		}
	}
	return nil
}

// fillQueue takes up one symbol. Each stage depends only on those before it.
func (all *sharings) fillQueue() {
	symbol := slices.Min(slices.Collect(maps.Keys(all.changedAt)))
	from, list := all.changedAt[symbol], all.bySymbol[symbol]
	delete(all.changedAt, symbol)
	i := len(list)
	for i > 0 && !list[i-1].VenueTime.Before(from) {
		i--
	}
	all.queue = slices.DeleteFunc(slices.Clone(list[i:]), func(s *Sharing) bool { return !shared(s.Cause) })
	if slices.ContainsFunc(all.queue, func(s *Sharing) bool { return s.Cause == pb.PositionMove_LIQUIDATION }) {
		for ; i > 0 && from.Sub(list[i-1].VenueTime) <= cashLag; i-- {
			if list[i-1].Cause == pb.PositionMove_PENALTY {
				all.queue = append(all.queue, list[i-1])
			}
		}
	}
	slices.SortStableFunc(all.queue, func(a, b *Sharing) int { return a.stage() - b.stage() })
}

func (s *Sharing) stage() int {
	switch {
	case s.Void:
		return 0
	case s.ofCash():
		return 3
	case s.Unpriced:
		return 2
	}
	return 1
}

// movesTo returns the moves from the shares that have been given to those that are due.
func (s *Sharing) movesTo(due []Share) (moves []*model.PositionMove) {
	for _, given := range s.Shares {
		if _, found := (&Sharing{Shares: due}).search(given.Strategy); !found {
			moves = append(moves, s.moveTo(given, Share{Strategy: given.Strategy}))
		}
	}
	for _, share := range due {
		var given Share
		if i := s.find(share.Strategy); i >= 0 {
			given = s.Shares[i]
		}
		if move := s.moveTo(given, share); share.Strategy != s.Owner && (!move.Qty.IsZero() || !move.Fee.IsZero() || !move.Cash.IsZero()) {
			moves = append(moves, move)
		}
	}
	return moves
}

func (s *Sharing) moveTo(given, due Share) *model.PositionMove {
	return &model.PositionMove{
		Cause: s.Cause, Symbol: s.Symbol, From: s.Owner, To: due.Strategy, Price: s.Price,
		Qty: due.Qty.Sub(given.Qty), Fee: due.Fee.Sub(given.Fee), Cash: due.Cash.Sub(given.Cash),
		OrderID: s.OrderID, TradeID: s.TradeID, EntryID: s.EntryID, VenueTime: s.VenueTime, Unpriced: s.Unpriced,
		Reverses: due.nothing() || due.Qty.Abs().LessThan(given.Qty.Abs()) || due.Cash.Abs().LessThan(given.Cash.Abs()),
	}
}

// sharesOf works out who is due what, by strategy. They are not known for sure if some position is no longer kept that far back.
func (b *Book) sharesOf(s *Sharing, lotSize dec.D) (due []Share, known bool) {
	switch {
	case s.Void:
		return nil, true
	case s.Cause == pb.PositionMove_REDUCE_ONLY:
		return b.uncovered(s)
	case s.ofCash():
		return b.cashShares(s)
	}
	b.holdings.update()
	held, known := b.heldBefore(s.Symbol, s.VenueTime, s.Number)
	if s.Unpriced {
		b.addUnpriced(held, s)
	}
	qty := s.Qty.Abs()
	if s.Cause == pb.PositionMove_ADJUSTMENT { // It falls on what nobody was assigned first, and only as far as it shrinks the account's position.
		qty = closable(sumOf(held), s.Qty)
		if len(held) > 0 && held[0].Strategy == "" {
			qty, held = qty.Sub(dec.Min(qty, closable(held[0].Qty, s.Qty))), held[1:]
		}
	}
	held = slices.DeleteFunc(held, func(h Share) bool { return h.Qty.Sign() != -s.Qty.Sign() })
	if len(held) == 0 {
		return nil, known
	}
	qty = like(dec.Min(qty, sumOf(held).Abs()), s.Qty)
	for i, part := range proRata(qty, held, lotSize, true) {
		due = append(due, Share{Strategy: held[i].Strategy, Qty: part})
	}
	if qty.IsZero() {
		return nil, known
	}
	for i, part := range proRata(s.feeOn(qty), due, smallestShare, false) {
		due[i].Fee = part
	}
	return due, known
}

func (s *Sharing) feeOn(qty dec.D) dec.D {
	if qty.Equal(s.Qty) {
		return s.Fee
	}
	return inSteps(scaled(s.Fee, qty, s.Qty).D, smallestShare)
}

// uncovered gives the unassigned position what a reduce-only fill took beyond its strategy's own.
func (b *Book) uncovered(s *Sharing) ([]Share, bool) {
	own, ownKnown := qtyBefore(b.costs[owner{s.Owner, s.Symbol}], s.VenueTime, s.Number)
	unassigned, known := qtyBefore(b.costs[owner{symbol: s.Symbol}], s.VenueTime, s.Number)
	qty := closable(unassigned, s.Qty.Sub(like(closable(own, s.Qty), s.Qty)))
	if qty = like(qty, s.Qty); qty.IsZero() {
		return nil, known && ownKnown
	}
	return []Share{{Qty: qty, Fee: s.feeOn(qty)}}, known && ownKnown
}

func (b *Book) cashShares(s *Sharing) (due []Share, known bool) {
	var weights []Share
	if s.Cause == pb.PositionMove_PENALTY {
		weights, known = b.liquidated(s), true
	}
	if sumOf(weights).IsZero() {
		weights, known = b.funded(s)
	}
	if sumOf(weights).IsZero() {
		return nil, known
	}
	for i, part := range proRata(s.Cash, weights, smallestShare, false) {
		due = append(due, Share{Strategy: weights[i].Strategy, Cash: part})
	}
	return due, known
}

// liquidated says who bore how much of the liquidation that is nearest in time to a penalty.
func (b *Book) liquidated(penalty *Sharing) (weights []Share) {
	near := slices.DeleteFunc(slices.Clone(b.sharings.bySymbol[penalty.Symbol]), func(s *Sharing) bool {
		return s.Cause != pb.PositionMove_LIQUIDATION || s.Void || s.VenueTime.Sub(penalty.VenueTime).Abs() > cashLag
	})
	if len(near) == 0 {
		return nil
	}
	nearest := slices.MinFunc(near, func(a, b *Sharing) int {
		return cmp.Compare(a.VenueTime.Sub(penalty.VenueTime).Abs(), b.VenueTime.Sub(penalty.VenueTime).Abs())
	})
	borne := map[string]dec.D{}
	for _, s := range near {
		if s.OrderID != nearest.OrderID {
			continue
		}
		borne[""] = borne[""].Add(s.Qty.Sub(sumOf(s.Shares)))
		for _, share := range s.Shares {
			borne[share.Strategy] = borne[share.Strategy].Add(share.Qty)
		}
	}
	for _, strategy := range slices.Sorted(maps.Keys(borne)) {
		weights = append(weights, Share{Strategy: strategy, Qty: borne[strategy]})
	}
	return weights
}

// funded returns the positions that a cash entry is for. A flat account is paid nothing, so
// an entry that finds it flat is for the position that had just closed, if one had.
func (b *Book) funded(s *Sharing) (held []Share, known bool) {
	account := b.costs[owner{wholeAccount, s.Symbol}]
	if account == nil {
		return nil, true
	}
	account = account.reaching(s.VenueTime.Add(-cashLag))
	at, number := s.VenueTime, s.Number
	i := account.ahead(at, number)
	for ; i > 0 && account.before(i).qty.IsZero() && s.VenueTime.Sub(account.lots[i-1].VenueTime) <= cashLag; i-- {
		at, number = account.lots[i-1].VenueTime, account.lots[i-1].Number
	}
	held, known = b.heldBefore(s.Symbol, at, number)
	net, count := sumOf(held), len(held)
	sameSide := slices.DeleteFunc(slices.Clone(held), func(h Share) bool { return h.Qty.Sign() != net.Sign() })
	// Against a small net position, opposite ones would multiply an entry that the ledger cannot yet explain.
	worth := dec.Max(account.before(i).cost.Abs(), value(net.Abs(), b.marks[s.Symbol].Price))
	if s.Cause == pb.PositionMove_PENALTY || (len(sameSide) < count && s.Cash.Abs().GreaterThan(worth.Mul(highestRate))) {
		return sameSide, known
	}
	return held, known
}

// heldBefore lists, by strategy, the positions just before a lot.
func (b *Book) heldBefore(symbol string, at time.Time, number uint64) (held []Share, known bool) {
	known = true
	for _, sum := range b.holdings.holders[symbol] {
		qty, sure := qtyBefore(sum.cost, at, number)
		if known = known && sure; !qty.IsZero() || !sum.unpriced.IsZero() {
			held = append(held, Share{Strategy: sum.owner.strategy, Qty: qty})
		}
	}
	return held, known
}

// addUnpriced adds to positions what has no lot yet, but for the sharing's own part.
func (b *Book) addUnpriced(held []Share, s *Sharing) {
	for i := range held {
		h := &held[i]
		stake := b.Stake(h.Strategy, s.Symbol)
		h.Qty = h.Qty.Add(stake.Qty.Sub(stake.PricedQty))
		if h.Strategy == s.Owner {
			h.Qty = h.Qty.Sub(s.Qty.Sub(sumOf(s.Shares)))
		} else if i := s.find(h.Strategy); i >= 0 {
			h.Qty = h.Qty.Sub(s.Shares[i].Qty)
		}
	}
}

func qtyBefore(cost *basis, at time.Time, number uint64) (qty dec.D, known bool) {
	if cost == nil {
		return dec.D{}, true
	}
	i := cost.ahead(at, number)
	if i == 0 && cost.dropped != nil {
		cost = cost.dropped
		i = cost.ahead(at, number)
	}
	return cost.before(i).qty, at.After(cost.through)
}
