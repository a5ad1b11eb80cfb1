package desk

import (
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// An order can be larger than its strategy's position for two good reasons. It may be sized by the purchase,
// whose fee was paid in the coin. Or it may be a stop for what the account held before Truefill.

// mostFeeShare keeps the fees of a strategy's earlier positions from adding up to a licence to go short.
var mostFeeShare = dec.Of("0.02")

// coinFees is how much less than was bought a holding of some size may be, by the fees paid in the coin.
func (d *Desk) coinFees(of positionOf, side model.Side, size dec.D) dec.D {
	if side != model.Sell {
		return dec.D{}
	}
	return dec.Max(dec.Min(d.book.BaseFees(of.strategy, of.symbol), size.Mul(mostFeeShare)), dec.D{})
}

// beforeFees is the most that exits may ask for: the position, with the fees that were taken from it.
func (d *Desk) beforeFees(of positionOf, side model.Side) dec.D {
	exposure, _ := d.book.Exposure(of.strategy, of.symbol)
	held := reducible(exposure.Qty, side)
	if d.wholeLots(of.symbol, held).IsZero() {
		return held
	}
	return held.Add(d.coinFees(of, side, held))
}

// nobodys is what a side can close of the account's holding that no strategy has.
func (d *Desk) nobodys(of positionOf, side model.Side) dec.D {
	qty := d.closable("", of.symbol, side)
	if side == model.Sell && !model.IsPerpetual(of.symbol) {
		base, _ := model.Assets(of.symbol)
		qty = qty.Add(d.wholeLots(of.symbol, d.unaccounted(base, of.strategy)))
	}
	return qty
}

// mayGuardNobodys reports whether an order is a stop that was not placed for its strategy's own position, as far as is known.
func (w *followed) mayGuardNobodys(entry *book.Entry) bool {
	if entry.Intent.Trigger != model.StopLoss || w.forEntry[entry.ID] {
		return false
	}
	accepted := model.As[*model.Accepted](entry.History()[0])
	return accepted == nil || !accepted.Exit
}

// guardedForNobody is the part of a strategy's stops that need not give way to its close.
func (d *Desk) guardedForNobody(of positionOf, side model.Side) (qty dec.D) {
	if w := d.watchOf(of.strategy, of.symbol); w != nil {
		for _, entry := range w.orders {
			if !entry.Exit && entry.Intent.Side == side && entry.Status != model.Canceling && w.mayGuardNobodys(entry) {
				qty = qty.Add(entry.AtRisk())
			}
		}
	}
	if qty.IsZero() {
		return qty
	}
	return dec.Min(qty, d.nobodys(of, side))
}
