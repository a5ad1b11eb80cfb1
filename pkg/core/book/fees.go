package book

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// freshFor is how long a recorded price values fees. One that is in use is recorded more often.
const freshFor = 15 * time.Second

var half = dec.Of("0.5")

// ThirdFee is a fee in neither of its symbol's assets.
type ThirdFee struct {
	Asset  string
	Amount dec.D
	// Worth is in the quote asset, and missing until a price has been recorded.
	Worth dec.Optional
}

// thirdFee needs no recorded price for the asset that the trade was paid in, since the trade itself gives one.
func thirdFee(trade *model.Trade, asset string, amount dec.D) ThirdFee {
	fee := ThirdFee{Asset: strings.Clone(asset), Amount: amount}
	if asset == trade.QuoteAsset {
		fee.Worth = scaled(amount, value(trade.Qty, trade.Price), trade.Quote())
	}
	return fee
}

// scaled is amount times a fraction, and missing if that has no denominator.
func scaled(amount, numerator, denominator dec.D) dec.Optional {
	result, err := amount.Mul(numerator).Div(denominator)
	return dec.Optional{D: result.Trunc(dec.MaxPlaces), Given: err == nil}
}

// keepRates values restated fees at the prices that the old ones were paid at.
func keepRates(fees, old []ThirdFee) {
	for i := range fees {
		for _, was := range old {
			if fee := &fees[i]; was.Asset == fee.Asset && was.Worth.Given && !fee.Worth.Given {
				fee.Worth = scaled(fee.Amount, was.Worth.D, was.Amount)
			}
		}
	}
}

type assetPair struct{ base, quote string }

// valuer values third fees by the quotes in the ledger.
type valuer struct {
	// mids has the newest of each spot symbol, with the time that it was recorded.
	mids map[assetPair]*model.Mark
	// waiting lists, in order, the holdings with unvalued fees.
	waiting []*holding
}

// worth takes no price that was recorded before since.
func (v *valuer) worth(amount dec.D, asset string, sum *holding, since time.Time) dec.Optional {
	_, quote := model.Assets(sum.owner.symbol)
	worth, known := model.Convert(amount, asset, quote, func(base, quote string) dec.D {
		if mid := v.mids[assetPair{base, quote}]; mid != nil && !mid.At.Before(since) {
			return mid.Price
		}
		return dec.D{}
	})
	return dec.Optional{D: worth, Given: known}
}

// value gives a worth to the fees that lack one, where there is a fresh price.
func (v *valuer) value(fees []ThirdFee, sum *holding, now time.Time) {
	for i := range fees {
		if fee := &fees[i]; !fee.Worth.Given {
			fee.Worth = v.worth(fee.Amount, fee.Asset, sum, now.Add(-freshFor))
		}
	}
}

// recall is for the fees of a trade whose lot is gone. Unless they are still waiting, the last price must do.
func (v *valuer) recall(fees []ThirdFee, sum *holding) {
	for i := range fees {
		fee := &fees[i]
		waiting := slices.ContainsFunc(sum.unvalued, func(a model.AssetAmount) bool { return a.Asset == fee.Asset })
		if !waiting && !fee.Worth.Given {
			fee.Worth = v.worth(fee.Amount, fee.Asset, sum, time.Time{})
		}
	}
}

// await changes a holding's unvalued fees. They stay sorted, so that a book from a snapshot values them in the same order.
func (v *valuer) await(sum *holding, changes []model.AssetAmount) {
	addAll(&sum.unvalued, changes, 1)
	sum.unvalued = slices.DeleteFunc(sum.unvalued, func(a model.AssetAmount) bool { return a.Amount.IsZero() })
	slices.SortFunc(sum.unvalued, func(a, b model.AssetAmount) int { return strings.Compare(a.Asset, b.Asset) })
	switch i, listed := slices.BinarySearchFunc(v.waiting, sum, inOwnerOrder); {
	case listed && len(sum.unvalued) == 0:
		v.waiting = slices.Delete(v.waiting, i, i+1)
	case !listed && len(sum.unvalued) > 0:
		v.waiting = slices.Insert(v.waiting, i, sum)
	}
}

func (v *valuer) keep(symbol string, mid model.Mark) {
	base, quote := model.Assets(symbol)
	if kept := v.mids[assetPair{base, quote}]; kept != nil {
		*kept = mid
		return
	}
	if v.mids == nil {
		v.mids = map[assetPair]*model.Mark{}
	}
	v.mids[assetPair{strings.Clone(base), strings.Clone(quote)}] = &model.Mark{Price: mid.Price, At: mid.At}
}

func (b *Book) applyQuotes(e *model.Event, quotes *model.Quotes) {
	for symbol, quote := range quotes.BySymbol {
		if !model.IsPerpetual(symbol) && quote != nil && quote.Bid.IsPos() && quote.Ask.IsPos() {
			b.valuer.keep(symbol, model.Mark{Price: value(quote.Bid.Add(quote.Ask), half), At: e.RecordedAt})
		}
	}
	for _, sum := range slices.Clone(b.valuer.waiting) {
		for _, fee := range slices.Clone(sum.unvalued) {
			b.valueLate(e, sum, fee)
		}
	}
}

// awaited leaves out of an unvalued fee what had no price when it was imported.
func (b *Book) awaited(sum *holding, fee model.AssetAmount) dec.D {
	if imported := b.Account.Imports[sum.owner.symbol]; imported.Strategy == sum.owner.strategy {
		return fee.Amount.Sub(imported.UnvaluedFees[fee.Asset])
	}
	return fee.Amount
}

// valueLate values a holding's fees in one asset, if it now can: trade by trade, as far as their lots are kept.
func (b *Book) valueLate(e *model.Event, sum *holding, waiting model.AssetAmount) {
	since := e.RecordedAt.Add(-freshFor)
	if waiting.Amount = b.awaited(sum, waiting); waiting.Amount.IsZero() || !b.valuer.worth(waiting.Amount, waiting.Asset, sum, since).Given {
		return
	}
	settle := func(l *Lot, amount dec.D) dec.Optional {
		worth, p := b.valuer.worth(amount, waiting.Asset, sum, since), b.posting(e, PostedValuation, sum, l)
		p.FeesPaid, p.ConvertedFees, p.Unvalued = worth.D, worth.D, []model.AssetAmount{{Asset: waiting.Asset, Amount: amount.Neg()}}
		b.post(p, sum)
		waiting.Amount = waiting.Amount.Sub(amount)
		return worth
	}
	lots := b.costOf(sum).lots
	for i := range lots {
		for j := range lots[i].ThirdFees {
			if fee := &lots[i].ThirdFees[j]; fee.Asset == waiting.Asset && !fee.Worth.Given {
				fee.Worth = settle(&lots[i], fee.Amount)
				b.sharings.addFee(sum.owner.symbol, &lots[i], fee.Worth.D)
			}
		}
	}
	if !waiting.Amount.IsZero() {
		settle(&Lot{VenueTime: e.RecordedAt}, waiting.Amount)
	}
}

// UnvaluedFeePairs yields each fee asset that waits for a price, with the quote asset to value it in. A pair may come more than once.
func (b *Book) UnvaluedFeePairs() iter.Seq2[string, string] {
	return func(yield func(asset, quote string) bool) {
		for _, sum := range b.valuer.waiting {
			_, quote := model.Assets(sum.owner.symbol)
			for _, fee := range sum.unvalued {
				if !b.awaited(sum, fee).IsZero() && !yield(fee.Asset, quote) {
					return
				}
			}
		}
	}
}

func (v *valuer) views() map[string]model.Mark {
	views := make(map[string]model.Mark, len(v.mids))
	for pair, mid := range v.mids {
		views[pair.base+"-"+pair.quote] = *mid
	}
	return views
}

func (b *Book) restoreFees(snapshot *Snapshot) {
	for symbol, mid := range snapshot.Mids {
		b.valuer.keep(symbol, mid)
	}
	for i := range snapshot.Holdings {
		holding := &snapshot.Holdings[i]
		for asset, amount := range holding.UnvaluedFees {
			b.valuer.await(b.holdings.of(owner{holding.Strategy, holding.Symbol}), []model.AssetAmount{{Asset: asset, Amount: amount}})
		}
	}
}
