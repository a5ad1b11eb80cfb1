package book

import (
	"cmp"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// offerTransfer remembers what an operator has given out of the unassigned position, which may turn out to be a
// strategy's own order, or a mistake. The sharing's Qty is the opening inventory that came with it.
func (b *Book) offerTransfer(e *model.Event, move *model.PositionMove, l Lot) {
	if move.Cause != pb.PositionMove_TRANSFER || move.Reverses || (move.From != "" && move.To != "") {
		return
	}
	if move.OpeningQty.IsNeg() {
		if undone := b.openingOf(move.To, move.Symbol, move.Qty.Neg(), move.Price); undone != nil {
			undone.Qty = dec.D{}
		}
	}
	given := gainOf(move, "").Neg()
	if l.Qty = dec.Max(move.OpeningQty, dec.D{}); given.IsZero() && (l.Qty.IsZero() || move.Key == "") { // An import has no key.
		return
	}
	s := sharingOf(move.Cause, b.holdings.of(owner{symbol: move.Symbol}), &l)
	s.EntryID, s.Shares = strings.Clone(move.Key), []Share{{Strategy: strings.Clone(cmp.Or(move.From, move.To)), Qty: given}}
	b.offer(e, s)
}

func (b *Book) openingOf(strategy, symbol string, qty, price dec.D) *Sharing {
	return b.sharings.newest(symbol, func(s *Sharing) bool {
		return s.Cause == pb.PositionMove_TRANSFER && s.Qty.IsPos() && s.find(strategy) == 0 && s.Price.Equal(price) && s.Qty.Add(s.Shares[0].Qty).Equal(qty)
	})
}

// OpeningGiven is the opening inventory in a transfer that gave a strategy this very quantity at this price, unless that has been undone.
func (b *Book) OpeningGiven(strategy, symbol string, qty, price dec.D) dec.D {
	return cmp.Or(b.openingOf(strategy, symbol, qty, price), &Sharing{}).Qty
}

// TransfersOvertaken returns the moves that take back an operator's transfers of a recovered order, which its strategy has just reclaimed.
// A transfer counts as that order's if it gave that strategy the order's very quantity, or as far as the unassigned position now lacks it.
func (b *Book) TransfersOvertaken(entry *Entry) (moves []*model.PositionMove) {
	strategy, symbol, qty := entry.Intent.Strategy, entry.Intent.Symbol, shareOf(entry.Order).Qty
	var own, others []*Sharing
	for _, s := range slices.Backward(b.sharings.bySymbol[symbol]) {
		switch {
		case s.Cause != pb.PositionMove_TRANSFER || len(s.Shares) == 0 || s.Shares[0].Qty.Sign() != qty.Sign() || s.RecordedAt.Before(entry.CreatedAt):
		case s.Shares[0].Strategy == strategy:
			own = append(own, s)
		default:
			others = append(others, s)
		}
	}
	transfers, left := slices.Concat(own, others), closable(b.Stake("", symbol).Qty, qty)
	if i := slices.IndexFunc(transfers, func(s *Sharing) bool { return s.Shares[0].Qty.Equal(qty) }); i >= 0 {
		if i < len(own) {
			left = qty.Abs()
		}
		transfers = transfers[i : i+1]
	}
	for _, s := range transfers {
		back := dec.Min(left, s.Shares[0].Qty.Abs())
		if left = left.Sub(back); !back.IsPos() {
			continue
		}
		move := &model.PositionMove{
			Cause: s.Cause, Symbol: symbol, To: s.Shares[0].Strategy, Qty: like(back, qty).Neg(), Price: s.Price, VenueTime: s.VenueTime,
			Reverses: true, Key: s.EntryID, Reason: "strategy " + strategy + " has reclaimed order " + string(entry.ID) + ", which this transfer had given out",
		}
		if move.To != strategy { // It loses the order, where that strategy only comes by it in another way.
			move.OrderID = entry.ID
		}
		moves = append(moves, move)
	}
	return moves
}
