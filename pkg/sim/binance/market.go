package binance

import (
	"encoding/json"
	"slices"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

func (s *Server) ping(_ *request, b out) out { return b.raw("{}") }

func (s *Server) serverTime(r *request, b out) out {
	return b.time(`{"serverTime":`, s.x.Now(), r.unit).raw("}")
}

// chosenMarkets returns the markets that symbol or symbols names, or else all that are listed.
func (s *Server) chosenMarkets(r *request) []*exchange.Market {
	switch {
	case r.has(pSymbol) && r.has(pSymbols):
		r.fail(errCombination)
		return nil
	case r.has(pSymbolStatus) && r.values[pSymbolStatus] != "TRADING":
		return nil
	case r.has(pSymbol):
		return []*exchange.Market{r.market}
	}
	markets := slices.DeleteFunc(slices.Clone(s.x.Markets()), func(m *exchange.Market) bool { return !s.x.Listed(m) })
	if !r.has(pSymbols) {
		return markets
	}
	var names []string
	if json.Unmarshal([]byte(r.values[pSymbols]), &names) != nil {
		r.fail(illegal(pSymbols, `^\[("[A-Z0-9-_.]{1,20}"(,"[A-Z0-9-_.]{1,20}"){0,}){0,1}\]$`))
	}
	chosen := map[*exchange.Market]bool{}
	for _, name := range names {
		m := s.markets[name]
		if m == nil || !s.x.Listed(m) {
			r.fail(errSymbol)
		}
		chosen[m] = true
	}
	return slices.DeleteFunc(markets, func(m *exchange.Market) bool { return !chosen[m] })
}

func (s *Server) marketRows(r *request, b out, row func(out, *exchange.Market) out) out {
	b = b.raw("[")
	for _, m := range s.chosenMarkets(r) {
		b = row(b.next(), m)
	}
	return b.raw("]")
}

// ticker gives one object for a symbol parameter, and otherwise an array.
func (s *Server) ticker(r *request, b out, row func(out, *exchange.Market) out) out {
	if r.has(pSymbol) && !r.has(pSymbols) {
		return row(b, r.market)
	}
	return s.marketRows(r, b, row)
}

func (s *Server) tickerPrice(r *request, b out) out {
	return s.ticker(r, b, func(b out, m *exchange.Market) out {
		return b.symbol(`{"symbol":`, m).amount(`,"price":`, m.Price).raw("}")
	})
}

func (s *Server) tickerBook(r *request, b out) out {
	return s.ticker(r, b, func(b out, m *exchange.Market) out {
		return b.symbol(`{"symbol":`, m).amount(`,"bidPrice":`, m.Price).amount(`,"bidQty":`, m.MaxQty).
			amount(`,"askPrice":`, m.Price).amount(`,"askQty":`, m.MaxQty).raw("}")
	})
}

func (s *Server) avgPrice(r *request, b out) out {
	if r.require(pSymbol); r.failed != nil {
		return b
	}
	return b.amount(`{"mins":5,"price":`, r.market.Price).time(`,"closeTime":`, s.x.Now(), r.unit).raw("}")
}

func (s *Server) exchangeInfo(r *request, b out) out {
	l := &s.limits
	b = b.time(`{"timezone":"UTC","serverTime":`, s.x.Now(), r.unit).raw(`,"rateLimits":[`)
	for _, c := range []*counter{&l.weight, &l.orders10s, &l.ordersDay, &l.raw} {
		b = b.next().raw(c.prefix).raw("}")
	}
	return s.marketRows(r, b.raw(`],"exchangeFilters":[],"symbols":`), out.symbolInfo).raw("}")
}

func (b out) words(key string, words []string) out {
	b = b.raw(key).raw("[")
	for _, word := range words {
		b = b.next().word("", word)
	}
	return b.raw("]")
}

func (b out) symbolInfo(m *exchange.Market) out {
	down := exchange.Unit * exchange.Unit / m.Band
	b = b.symbol(`{"symbol":`, m).word(`,"status":"TRADING","baseAsset":`, m.Base).word(`,"baseAssetPrecision":8,"quoteAsset":`, m.Quote).
		raw(`,"quotePrecision":8,"quoteAssetPrecision":8,"baseCommissionPrecision":8,"quoteCommissionPrecision":8`).
		words(`,"orderTypes":`, orderTypes).
		raw(`,"icebergAllowed":false,"ocoAllowed":false,"otoAllowed":false,"opoAllowed":false,"quoteOrderQtyMarketAllowed":true`).
		raw(`,"allowTrailingStop":false,"cancelReplaceAllowed":true,"amendAllowed":true,"pegInstructionsAllowed":false`).
		raw(`,"isSpotTradingAllowed":true,"isMarginTradingAllowed":false,"filters":[`).
		amount(`{"filterType":"PRICE_FILTER","minPrice":`, m.Tick).amount(`,"maxPrice":`, m.MaxPrice).amount(`,"tickSize":`, m.Tick).
		amount(`},{"filterType":"LOT_SIZE","minQty":`, m.Lot).amount(`,"maxQty":`, m.MaxQty).amount(`,"stepSize":`, m.Lot).
		amount(`},{"filterType":"MARKET_LOT_SIZE","minQty":"0.00000000","stepSize":"0.00000000","maxQty":`, m.MaxQty).
		amount(`},{"filterType":"PERCENT_PRICE_BY_SIDE","avgPriceMins":5,"bidMultiplierUp":`, m.Band).amount(`,"bidMultiplierDown":`, down).
		amount(`,"askMultiplierUp":`, m.Band).amount(`,"askMultiplierDown":`, down).
		amount(`},{"filterType":"NOTIONAL","avgPriceMins":5,"applyMinToMarket":true,"applyMaxToMarket":true,"minNotional":`, m.MinNotional).
		amount(`,"maxNotional":`, m.MaxNotional).int(`},{"filterType":"MAX_NUM_ORDER_AMENDS","maxNumOrderAmends":`, exchange.MaxAmends)
	if m.MaxOpenOrders > 0 {
		b = b.int(`},{"filterType":"MAX_NUM_ORDERS","maxNumOrders":`, int64(m.MaxOpenOrders))
	}
	return b.raw(`}],"permissions":[],"permissionSets":[["SPOT"]],"defaultSelfTradePreventionMode":"NONE"`).
		words(`,"allowedSelfTradePreventionModes":`, selfTradeModes).raw("}")
}
