package bybit

import (
	"slices"

	"github.com/truefill/truefill/pkg/sim/dialect"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

func (s *Server) time(_ *request, b out) out {
	now := s.x.Now()
	return b.QuotedInt(`{"timeSecond":`, int64(now/dialect.Second)).QuotedInt(`,"timeNano":`, int64(now)*1000).Raw("}")
}

type listed struct {
	*exchange.Market
	seq int64
}

// listedIn numbers the markets downwards, as a cursor needs.
func (s *Server) listedIn(c scope) (rows []listed) {
	all := s.x.Markets()
	for i, m := range all {
		if seq := int64(len(all) - i); c.has(m) && s.x.Listed(m) && (c.Below == 0 || seq < c.Below) {
			rows = append(rows, listed{m, seq})
		}
	}
	return rows
}

// instruments pages the perpetuals, and not spot.
func (s *Server) instruments(r *request, b out) out {
	c := s.page(r, 500, 1000, false)
	rows := s.listedIn(c)
	if !slices.Contains([]string{"", "Trading"}, r.query.Get("status")) || r.failed != nil {
		rows = nil
	}
	more := r.category == linear && len(rows) > c.Limit
	if more {
		rows = rows[:c.Limit]
	}
	return listing(s, r, b, rows, func(b out, m *listed) (_ out, seq int64) {
		if more {
			seq = m.seq
		}
		return instrumentRow(b, m.Market), seq
	})
}

func instrumentRow(b out, m *exchange.Market) out {
	b = symbol(b, `"symbol":`, m).Word(`,"baseCoin":`, m.Base).Word(`,"quoteCoin":`, m.Quote).Amount(`,"status":"Trading","priceFilter":{"tickSize":`, m.Tick)
	if !m.Perpetual {
		return b.Amount(`},"marginTrading":"none","lotSizeFilter":{"quotePrecision":"0.00000001","basePrecision":`, m.Lot).
			Amount(`,"minOrderQty":`, m.Lot).Amount(`,"maxOrderQty":`, m.MaxQty).Amount(`,"maxLimitOrderQty":`, m.MaxQty).
			Amount(`,"maxMarketOrderQty":`, m.MaxQty).Amount(`,"minOrderAmt":`, m.MinNotional).Amount(`,"maxOrderAmt":`, m.MaxNotional).Raw("}}")
	}
	return b.Amount(`,"minPrice":`, m.Tick).Amount(`,"maxPrice":`, m.MaxPrice).Amount(`},"lotSizeFilter":{"qtyStep":`, m.Lot).
		Amount(`,"minOrderQty":`, m.Lot).Amount(`,"maxOrderQty":`, m.MaxQty).Amount(`,"maxMktOrderQty":`, m.MaxQty).
		Amount(`,"minNotionalValue":`, m.MinNotional).Word(`},"contractType":"LinearPerpetual","settleCoin":`, m.Quote).
		QuotedInt(`,"deliveryTime":"0","fundingInterval":480,"leverageFilter":{"minLeverage":"1","maxLeverage":`, exchange.Leverage).Raw("}}")
}

func (s *Server) tickers(r *request, b out) out {
	rows := s.listedIn(s.scope(r, r.query.Get("symbol"), "", "", false))
	return listing(s, r, b, rows, func(b out, m *listed) (out, int64) {
		return symbol(b, `"symbol":`, m.Market).Amount(`,"lastPrice":`, m.Price).Amount(`,"bid1Price":`, m.Price).Amount(`,"bid1Size":`, m.MaxQty).
			Amount(`,"ask1Price":`, m.Price).Amount(`,"ask1Size":`, m.MaxQty).Raw("}"), 0
	})
}
