package order

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// A trade's quantity and price change only by a correction. Its fees and its quote amount may come late, or be restated.

// maxFeesPending bounds a leg's list. The reading that brings those fees brings all the others.
const maxFeesPending = 64

// count adds a trade to the leg's sums and the order's, or takes it out.
func (o *Order) count(leg *Leg, trade *model.Trade, voided bool) {
	signed := func(amount dec.D) dec.D {
		if voided {
			return amount.Neg()
		}
		return amount
	}
	if trade.QuoteQty.Given || trade.QuoteAsset != "" || o.QuoteAmounts != nil {
		o.countQuote(trade.QuoteAsset, signed(trade.Quote()))
	}
	qty := signed(trade.Qty)
	leg.TradedQty = leg.TradedQty.Add(qty)
	leg.TradedQuote = leg.TradedQuote.Add(qty.Mul(trade.Price))
	for asset, fee := range trade.Fees {
		o.Fees = model.Plus(slices.Clone(o.Fees), asset, signed(fee))
	}
	if voided && len(leg.FeesPending) > 0 {
		leg.FeesPending = slices.DeleteFunc(slices.Clone(leg.FeesPending), func(id model.TradeID) bool { return id == trade.TradeID })
	}
}

// countQuote begins the list with the trades that had no need of one.
func (o *Order) countQuote(asset string, amount dec.D) {
	_, quote := model.Assets(o.Intent.Symbol)
	amounts := slices.Clone(o.QuoteAmounts)
	for i := 0; o.QuoteAmounts == nil && i < len(o.Legs); i++ {
		amounts = model.Plus(amounts, quote, o.Legs[i].TradedQuote)
	}
	amounts = slices.DeleteFunc(model.Plus(amounts, cmp.Or(asset, quote), amount), isNothing)
	if len(amounts) == 0 {
		amounts = append(amounts, model.AssetAmount{Asset: quote})
	}
	o.QuoteAmounts = amounts
}

func isNothing(a model.AssetAmount) bool { return a.Amount.IsZero() }

func (o *Order) applyRestatement(restated *model.TradeRestated) {
	leg := &o.Legs[restated.Leg]
	o.count(leg, restated.Was, true)
	o.count(leg, restated.Now, false)
	o.Fees = slices.DeleteFunc(slices.Clone(o.Fees), isNothing) // The fee may have been in another asset.
}

func (d *decision) awaitsFee(fact *model.VenueFact) bool {
	return !fact.Trade.Fee.Given && fact.Source != model.FromREST && len(d.Legs[fact.Leg].FeesPending) < maxFeesPending
}

// restate takes up what a row says of a booked trade's money. Any source may give a figure that was missing, and only REST may change one.
func (d *decision) restate(in Report, booked, row *model.Trade) {
	rest := in.Source == model.FromREST
	if rest {
		row = d.speltLike(row, booked)
	}
	now := booked.RestatedBy(row)
	switch {
	case now == nil && rest && slices.Contains(d.Legs[in.Leg].FeesPending, booked.TradeID):
		now = booked // REST has no fee either, so nothing is left to wait for.
	case now == nil:
		return
	case contradicts(now, booked) && (!rest || d.mayBeOlder(in, now)):
		if now = booked.RestatedBy(withoutKnown(row, booked)); now == nil {
			return
		}
	}
	if !rest && !now.Fee.Given && slices.Contains(d.Legs[in.Leg].FeesPending, booked.TradeID) {
		return // A restatement ends the wait for the fee. REST will bring both.
	}
	d.note(d.restatement(in, booked, now))
	if contradicts(now, booked) {
		d.diverge(&model.Divergence{
			Kind: DivergenceRestated, Resolution: "corrected to the venue's record",
			Ours: describeMoney(booked), Theirs: describeMoney(now),
		})
	}
}

// speltLike spells a row from REST as the booked trade is spelt. A venue that rounds amounts lists them all,
// so a row with none was for its quantity times its price. A row that names no asset says nothing of it.
func (d *decision) speltLike(row, booked *model.Trade) *model.Trade {
	if booked.QuoteAsset == "" {
		row = row.WithoutOwnAsset(d.Intent.Symbol)
	}
	if !booked.QuoteQty.Given || row.QuoteQty.Given {
		return row
	}
	exact := *row
	exact.QuoteQty = dec.Given(row.Quote())
	return &exact
}

func (d *decision) restatement(in Report, was, now *model.Trade) *model.TradeRestated {
	booked := d.before.trades.get(in.Leg, was.TradeID)
	return &model.TradeRestated{
		Leg: in.Leg, Source: in.Source, Was: was, Now: now,
		BookedFrom: booked.event.Fact().Source, BookedAt: booked.event.RecordedAt, AfterCancel: booked.afterCancel,
	}
}

// contradicts reports whether now changes a figure that the venue had given.
func contradicts(now, was *model.Trade) bool {
	return (was.Fee.Given && !was.SameFees(now)) || (was.QuoteQty.Given && !was.QuoteQty.Equal(now.Quote())) ||
		(was.QuoteAsset != "" && was.QuoteAsset != now.QuoteAsset)
}

// withoutKnown cuts a row down to the figures that the booked trade lacks.
func withoutKnown(row, booked *model.Trade) *model.Trade {
	rest := *row
	rest.Fee.Given = row.Fee.Given && !booked.Fee.Given
	rest.QuoteQty.Given = row.QuoteQty.Given && !booked.QuoteQty.Given
	rest.QuoteAsset = cmp.Or(booked.QuoteAsset, row.QuoteAsset)
	return &rest
}

// mayBeOlder reports whether a reading began before the trade was last restated, or brings back what lagging REST may still show.
func (d *decision) mayBeOlder(in Report, now *model.Trade) bool {
	return slices.ContainsFunc(d.before.trades.get(in.Leg, now.TradeID).restatements, func(e *model.Event) bool {
		earlier, askedAfter := model.As[*model.TradeRestated](e), in.Reading.AskedAt.Sub(e.RecordedAt)
		goesBack := (!contradicts(now, earlier.Was) && contradicts(earlier.Now, earlier.Was)) ||
			(d.paidAlike(now, earlier.Was) && !d.paidAlike(earlier.Now, earlier.Was))
		return earlier.Source == model.FromREST && (askedAfter <= 0 || (goesBack && askedAfter <= d.env.LagAllowance))
	})
}

// paidAlike reports whether two trades were for the same amount of the same asset.
func (d *decision) paidAlike(a, b *model.Trade) bool {
	_, quote := model.Assets(d.Intent.Symbol)
	return a.Quote().Equal(b.Quote()) && cmp.Or(a.QuoteAsset, quote) == cmp.Or(b.QuoteAsset, quote)
}

func describeMoney(trade *model.Trade) string {
	return strings.Join(append([]string{"trade " + string(trade.TradeID)}, moneyWords(trade)...), ", ")
}

func moneyWords(trade *model.Trade) (words []string) {
	if trade.QuoteQty.Given || trade.QuoteAsset != "" {
		words = append(words, strings.TrimSpace(fmt.Sprintf("for %s %s", trade.Quote(), trade.QuoteAsset)))
	}
	if trade.Fee.Given && trade.FeeAsset != "" {
		words = append(words, fmt.Sprintf("fee %s %s", trade.Fee, trade.FeeAsset))
	}
	for _, fee := range trade.OtherFees {
		words = append(words, fmt.Sprintf("fee %s %s", fee.Amount, fee.Asset))
	}
	return words
}
