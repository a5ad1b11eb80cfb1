package okx

import (
	"cmp"
	"slices"

	"github.com/truefill/truefill/pkg/sim/dialect"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// longAgo is when the instruments were listed, and the opening balances paid in.
const longAgo = 1_700_000_000 * dialect.Second

func (s *Server) config(r *request, b dialect.Out) dialect.Out {
	level, positions, rights := "2", "net_mode", "read_only"
	if s.x.Active(exchange.MarginMode) {
		level = "4"
	}
	if s.x.Active(exchange.HedgeMode) {
		positions = "long_short_mode"
	}
	if s.x.Active(exchange.AllowWithdrawals) {
		rights += ",withdraw"
	}
	if !r.key.ReadOnly {
		rights += ",trade"
	}
	return b.Word(`{"uid":`, accountID).Word(`,"mainUid":`, accountID).Word(`,"acctLv":`, level).Word(`,"posMode":`, positions).Word(`,"perm":`, rights).
		Raw(`,"acctStpMode":"cancel_maker","autoLoan":false,"enableSpotBorrow":false,"feeType":"0","level":"Lv1","type":"0","ip":"","label":""}`)
}

func (s *Server) balance(r *request, b dialect.Out) dialect.Out {
	balances, updated := s.x.Balances(s.x.QueryMoment(nil))
	return s.accountRow(b, slices.DeleteFunc(balances, func(b exchange.Balance) bool {
		return !r.among("ccy", b.Asset) || (b.Free.IsZero() && b.Locked.IsZero())
	}), updated)
}

// accountRow gives each currency its equity, which holds unrealised profit, beside its cash.
func (s *Server) accountRow(b dialect.Out, balances []exchange.Balance, updated exchange.Time) dialect.Out {
	b = b.Millis(`{"uTime":`, s.x.Now()).Raw(`,"details":[`)
	for _, balance := range balances {
		cash := balance.Free.Add(balance.Locked)
		equity := cash
		for _, i := range s.instruments {
			if i.Perpetual && i.Quote == balance.Asset {
				equity = equity.Add(i.Position(exchange.Latest).Unrealized(i.Price))
			}
		}
		b = b.Next().Word(`{"ccy":`, balance.Asset).Dec(`,"cashBal":`, cash).Dec(`,"eq":`, equity).Dec(`,"upl":`, equity.Sub(cash)).
			Dec(`,"availBal":`, balance.Free).Dec(`,"availEq":`, equity.Sub(balance.Locked)).Dec(`,"frozenBal":`, balance.Locked).
			Millis(`,"uTime":`, cmp.Or(updated, longAgo)).Raw("}")
	}
	return b.Raw("]}")
}

func (s *Server) positions(r *request, b dialect.Out) dialect.Out {
	if class := r.class(false); class != exchange.AnyClass && class != exchange.Perpetuals {
		return b
	}
	if s.x.Strikes(exchange.BadRows, r.market()) {
		b = b.Raw(junkRow)
	}
	return s.positionRows(b, func(i *instrument) bool { return r.among("instId", i.id) }, s.x.QueryMoment(r.market()))
}

// positionRows leaves flat positions out.
func (s *Server) positionRows(b dialect.Out, wanted func(*instrument) bool, asOf exchange.Time) dialect.Out {
	for _, i := range s.instruments {
		if p := i.Position(asOf); p.Qty != 0 && wanted(i) {
			b = s.positionRow(b.Next(), i, p, s.Flaws(i.Market))
		}
	}
	return b
}

func (s *Server) positionRow(b dialect.Out, i *instrument, p exchange.Position, f dialect.Flaws) dialect.Out {
	side, size := "net", i.size(p.Qty)
	if s.x.Active(exchange.HedgeMode) {
		if side = "long"; size < 0 {
			side, size = "short", -size
		}
	}
	b = b.Word(`{"instType":"SWAP","instId":`, i.id).QuotedInt(`,"posId":`, i.code).Word(`,"mgnMode":"cross","posSide":`, side).
		Quantity(`,"pos":`, size, f).Word(`,"ccy":`, i.Quote).QuotedInt(`,"lever":`, exchange.Leverage).Amount(`,"markPx":`, i.Price).
		Dec(`,"upl":`, p.Unrealized(i.Price)).Amount(`,"imr":`, p.Margin).Amount(`,"notionalUsd":`, p.Qty.Abs().Times(i.Price))
	return optional(b, `,"avgPx":`, p.EntryPrice).QuotedInt(`,"tradeId":`, p.LastTrade).Millis(`,"uTime":`, p.Updated).Raw("}")
}
