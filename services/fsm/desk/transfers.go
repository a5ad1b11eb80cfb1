package desk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/core/parse"
	"github.com/truefill/truefill/pkg/pb"
)

// keyedTransfer lets a transfer use the receipts. Its key belongs to the account, and a dry run says what a repeat would.
type keyedTransfer struct{ key string }

func (keyedTransfer) GetStrategy() string { return "" }
func (k keyedTransfer) GetKey() string    { return k.key }
func (keyedTransfer) GetDryRun() bool     { return false }

func (d *Desk) transfer(r request, sent *pb.TransferRequest) *pb.TransferReply {
	move, refusal := parse.Transfer(sent)
	if refusal != nil {
		return &pb.TransferReply{Error: refusal}
	}
	terms := fmt.Sprintf("%s %s at %s, from %q to %q", move.Qty, move.Symbol, move.Price, move.From, move.To)
	receipt, repeated, refusal := d.receiptFor("transfer", r, keyedTransfer{move.Key}, terms)
	if refusal == nil && !repeated {
		refusal = cmp.Or(d.checkSymbolFilter(move.Symbol), d.checkSides(move), d.whileClosing(move), d.drawOnBalance(move))
	}
	if refusal != nil {
		return &pb.TransferReply{Error: refusal}
	}
	var sides []model.Holding
	switch {
	case repeated:
		move = receipt.Move
	case sent.GetDryRun():
		d.stampMove(move)
		sides = d.book.SidesAfter(move)
	default:
		d.move(move)
		receipt.Move = move
		d.keep(receipt, nil)
	}
	if sides == nil {
		sides = []model.Holding{d.book.Holding(move.From, move.Symbol), d.book.Holding(move.To, move.Symbol)}
	}
	// A redelivery of the first request is no repeat to its caller.
	return &pb.TransferReply{
		Move: codec.PositionMove.Message(move), Positions: codec.Holding.Messages(sides), Repeated: repeated && receipt.RequestID != r.id, DryRun: sent.GetDryRun(),
	}
}

// checkSides catches a mistyped name. Only the side that receives may be new.
func (d *Desk) checkSides(move *model.PositionMove) *model.Refusal {
	known := d.book.Account.Strategies
	for _, name := range [...]string{move.From, move.To} {
		if name == "" || slices.Contains(known, name) {
			continue
		}
		switch i := slices.IndexFunc(known, func(other string) bool { return strings.EqualFold(other, name) }); {
		case strings.EqualFold(name, "unassigned"):
			return model.Refuse(pb.CodeInvalidStrategy, "there is no strategy %s; leave a side out to mean the unassigned position", name)
		case i >= 0:
			return model.Refuse(pb.CodeInvalidStrategy, "account %s has no strategy %s; did you mean %s?", d.settings.Name, name, known[i])
		case name == move.From:
			return model.Refuse(pb.CodeInvalidStrategy, "account %s has had no strategy %s, so there is nothing to take from it", d.settings.Name, name)
		case len(known) >= maxStrategies:
			return d.tooManyStrategies()
		}
	}
	return nil
}

// drawOnBalance makes opening inventory of the coins that the unassigned position is to give, and does not hold.
// The exact opposite of such a transfer puts them back, or its mistake would stay in the unassigned position.
func (d *Desk) drawOnBalance(move *model.PositionMove) *model.Refusal {
	if (move.From != "" && move.To != "") || model.IsPerpetual(move.Symbol) {
		return nil
	}
	strategy, gain := move.To, move.Qty
	if strategy == "" {
		strategy, gain = move.From, gain.Neg()
	}
	held := dec.Max(d.book.Stake("", move.Symbol).Qty, dec.D{})
	opening := dec.Max(gain.Sub(held), dec.D{})
	if gain.IsNeg() {
		opening = d.book.OpeningGiven(strategy, move.Symbol, gain.Neg(), move.Price).Neg()
	}
	if opening.IsZero() {
		return nil
	}
	move.From, move.To, move.Qty, move.OpeningQty = "", strategy, gain, opening // Every reader takes it off From's side.
	if opening.IsNeg() {
		return nil
	}
	if d.book.Account.LastVerifiedAt.IsZero() {
		return model.Refuse(pb.CodeVenueUnavailable, "opening inventory needs the venue's balances, which have not been read yet").ForNow()
	}
	asset, _ := model.Assets(move.Symbol)
	spent, traded := d.spentSinceBalances(asset)
	spare := dec.Max(d.unaccounted(asset, strategy).Sub(spent), dec.D{})
	if !opening.GreaterThan(spare) {
		return nil
	}
	refusal := model.Refuse(pb.CodeInsufficientFunds, "%s %s can be assigned at most: the unassigned position holds %s, and the balance, as last read, has %s that no position accounts for",
		held.Add(spare), asset, held, spare)
	if traded {
		refusal.Message += "; it has just been traded, so the next reading may show more"
		return refusal.ForNow()
	}
	return refusal
}

// spentSinceBalances is how much of an asset the last reading of the balances may still include, and whether any trade has moved it since.
func (d *Desk) spentSinceBalances(asset string) (spent dec.D, traded bool) {
	return d.book.SpentSince(asset, d.book.Account.VerifiedVenueTime.Add(-order.RaceWindow))
}

// unaccounted is how much of an asset's balance a strategy can be given that is in no position. What it has sold
// beyond its own position came from such coins, and has left the balance already, so it counts too.
func (d *Desk) unaccounted(asset, strategy string) dec.D {
	owned := map[string]dec.D{}
	for stake := range d.book.OpenStakes() {
		if base, _ := model.Assets(stake.Symbol); base == asset && !model.IsPerpetual(stake.Symbol) {
			owned[stake.Strategy] = owned[stake.Strategy].Add(stake.Qty)
		}
	}
	balance := d.book.Account.Balances[asset]
	spare := balance.Free.Add(balance.Locked)
	for owner, qty := range owned {
		if qty.IsPos() || owner == strategy {
			spare = spare.Sub(qty)
		}
	}
	return spare
}
