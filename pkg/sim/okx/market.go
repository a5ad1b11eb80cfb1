package okx

import (
	"github.com/truefill/truefill/pkg/sim/dialect"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

func (s *Server) time(_ *request, b dialect.Out) dialect.Out {
	return b.Millis(`{"ts":`, s.x.Now()).Raw("}")
}

// each appends a row for every listed instrument of the type that is asked for.
func (s *Server) each(r *request, b dialect.Out, row func(dialect.Out, *instrument) dialect.Out) dialect.Out {
	r.class(true)
	for _, i := range s.instruments {
		if i.kind == r.query.Get("instType") && r.among("instId", i.id) && s.x.Listed(i.Market) {
			b = row(b.Next(), i)
		}
	}
	return b
}

func (s *Server) listInstruments(r *request, b dialect.Out) dialect.Out {
	return s.each(r, b, instrumentRow)
}

// instrumentRow has no minimum value, since OKX states none, although it refuses an order that is too small.
func instrumentRow(b dialect.Out, i *instrument) dialect.Out {
	b = b.Word(`{"instType":`, i.kind).Word(`,"instId":`, i.id).Int(`,"instIdCode":`, i.code).Millis(`,"state":"live","listTime":`, longAgo).
		Amount(`,"tickSz":`, i.Tick).Amount(`,"lotSz":`, i.size(i.Lot)).Amount(`,"minSz":`, i.size(i.Lot)).
		Amount(`,"maxLmtSz":`, i.size(i.MaxQty)).Amount(`,"maxLmtAmt":`, i.MaxNotional).Amount(`,"maxMktAmt":`, i.MaxNotional)
	if !i.Perpetual {
		return b.Word(`,"baseCcy":`, i.Base).Word(`,"quoteCcy":`, i.Quote).Amount(`,"maxMktSz":`, i.MaxNotional).
			Raw(`,"ctType":"","ctVal":"","ctMult":"","ctValCcy":"","settleCcy":"","uly":"","instFamily":"","lever":""}`)
	}
	pair := i.Base + "-" + i.Quote
	return b.Amount(`,"baseCcy":"","quoteCcy":"","maxMktSz":`, i.size(i.MaxQty)).Amount(`,"ctType":"linear","ctMult":"1","ctVal":`, i.ContractSize).
		Word(`,"ctValCcy":`, i.Base).Word(`,"settleCcy":`, i.Quote).Word(`,"uly":`, pair).Word(`,"instFamily":`, pair).
		QuotedInt(`,"lever":`, exchange.Leverage).Raw("}")
}

func (s *Server) tickers(r *request, b dialect.Out) dialect.Out { return s.each(r, b, s.tickerRow) }

func (s *Server) ticker(r *request, b dialect.Out) dialect.Out {
	if r.instrument == nil {
		r.fail(missing("instId"))
		return b
	}
	return s.tickerRow(b, r.instrument)
}

func (s *Server) tickerRow(b dialect.Out, i *instrument) dialect.Out {
	return b.Word(`{"instType":`, i.kind).Word(`,"instId":`, i.id).Amount(`,"last":`, i.Price).Amount(`,"askPx":`, i.Price).
		Amount(`,"askSz":"1000","bidPx":`, i.Price).Millis(`,"bidSz":"1000","ts":`, s.x.Now()).Raw("}")
}
