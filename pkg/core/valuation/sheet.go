package valuation

import (
	"cmp"
	"strings"

	"github.com/truefill/truefill/pkg/core/model"
)

// Sheet is one account's holdings at one moment.
type Sheet struct {
	Account string
	// Holdings, like the day's, are sorted by strategy and then symbol.
	Holdings []model.Holding
	Day      *model.Day
	// Handovers may include those of other days.
	Handovers []model.Handover
	Prices
	// Stale means that fills may be missing.
	Stale bool
	// Strategy and Symbol each narrow its sums, if set.
	Strategy, Symbol string
}

// Profits holds the whole account's profit, and each strategy's. The empty strategy is the unassigned position.
type Profits struct {
	Account    Profit
	Strategies map[string]*Profit
}

// Total is the profit since the ledger began.
func (s *Sheet) Total(currency string) Profits { return s.profitSince(&model.Day{}, currency) }

// Today is the profit since the day began. A position that had no mark then counts from its cost.
// One that was handed over since counts from its mark at that moment, as what it had gained before is not today's.
func (s *Sheet) Today(currency string) Profits {
	today := s.profitSince(s.Day, currency)
	s.leaveOutHandovers(&today, currency)
	return today
}

func (s *Sheet) profitSince(day *model.Day, currency string) Profits {
	profits := Profits{Account: Profit{Trust: Trust{Stale: s.Stale}}, Strategies: map[string]*Profit{}}
	opening, rates := Prices{Marks: day.Marks}, s.ratesTo(currency)
	eachPair(s.Holdings, day.Holdings, func(now, then *model.Holding) {
		if !s.Covers(now.Strategy, now.Symbol) {
			return
		}
		profit := s.profitOf(now, then.UnvaluedFees)
		if then.Symbol != "" {
			before := opening.profitOf(then, then.UnvaluedFees)
			before.Unrealized.add(Amount{Known: then.UnrealizedPnl.D}) // What an import has brought in since.
			before.sumNet()
			profit = profit.since(&before)
		}
		_, quote := model.Assets(now.Symbol)
		rates.convert(&profit, quote)
		profit.Stale = profit.Stale || s.Stale
		entryOf(profits.Strategies, now.Strategy).add(&profit)
		profits.Account.add(&profit)
	})
	return profits
}

// Covers reports whether a position is in its sums.
func (s *Sheet) Covers(strategy, symbol string) bool {
	return (s.Strategy == "" || s.Strategy == strategy) && (s.Symbol == "" || s.Symbol == symbol)
}

// eachPair joins two sorted lists of holdings. What one lacks is empty there, and in the first still has its names.
func eachPair(now, then []model.Holding, visit func(now, then *model.Holding)) {
	var none model.Holding
	for len(now)+len(then) > 0 {
		order := len(then) - len(now)
		if len(now) > 0 && len(then) > 0 {
			order = cmp.Or(strings.Compare(now[0].Strategy, then[0].Strategy), strings.Compare(now[0].Symbol, then[0].Symbol))
		}
		switch {
		case order < 0:
			visit(&now[0], &none)
			now = now[1:]
		case order > 0:
			visit(&model.Holding{Strategy: then[0].Strategy, Symbol: then[0].Symbol}, &then[0])
			then = then[1:]
		default:
			visit(&now[0], &then[0])
			now, then = now[1:], then[1:]
		}
	}
}

func entryOf[V any](entries map[string]*V, key string) *V {
	if entries[key] == nil {
		entries[key] = new(V)
	}
	return entries[key]
}

// rates looks up each asset's rate to one currency only once.
type rates struct {
	prices   Prices
	currency string
	found    map[string]Rate
}

func (p Prices) ratesTo(currency string) rates { return rates{p, currency, map[string]Rate{}} }

// of returns an asset's rate, and notes its age, or its absence, against the figure that needs it.
func (r rates) of(asset string, trust *Trust) Rate {
	rate, found := r.found[asset]
	if !found {
		rate = r.prices.Rate(asset, r.currency)
		r.found[asset] = rate
	}
	if trust.Age.add(rate.Age); !rate.Known {
		trust.lacks("there is no rate from " + asset + " to " + r.currency)
	}
	return rate
}

func (r rates) convert(profit *Profit, asset string) {
	if asset == r.currency || profit.isZero() {
		return
	}
	rate := r.of(asset, &profit.Trust)
	for _, amount := range profit.amounts() {
		*amount = amount.at(rate)
	}
	profit.sumNet()
}
