package okx

import (
	"github.com/truefill/truefill/pkg/sim/dialect"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

const (
	junkRow       = `{"instType":7,"instId":{},"ordId":"n/a","billId":"n/a","sz":[],"accFillSz":"n/a","state":[],"pos":"n/a"}`
	inventedState = "suspended_for_review"
)

var (
	sides          = [...]string{exchange.Buy: "buy", exchange.Sell: "sell"}
	selfTradeModes = [...]string{exchange.ExpireTaker: "cancel_taker", exchange.ExpireMaker: "cancel_maker", exchange.ExpireBoth: "cancel_both"}
	categories     = [...]string{exchange.ByAccount: "normal", exchange.Liquidation: "full_liquidation", exchange.Deleveraging: "adl"}
	// OKX has no state for an order that expired.
	states = [...]string{
		exchange.New: "live", exchange.PartiallyFilled: "partially_filled", exchange.Filled: "filled",
		exchange.Canceled: "canceled", exchange.Expired: "canceled",
	}
	cancelSources = [...]string{
		exchange.NotExpired: "1", exchange.UnfilledIOC: "14", exchange.UnfilledFOK: "13", exchange.NoLiquidity: "14",
		exchange.SelfTrade: "32", exchange.ExchangeCanceled: "0", exchange.WouldHaveTaken: "31",
		exchange.NothingLeftToReduce: "22", exchange.CountdownEnded: "20", exchange.Liquidated: "3",
	}
)

func typeOf(o *exchange.Order) string {
	switch {
	case o.Flags&optimalLimit != 0:
		return "optimal_limit_ioc"
	case o.Type == exchange.MarketOrder:
		return "market"
	case o.Type == exchange.PostOnly:
		return "post_only"
	}
	return [...]string{exchange.GTC: "limit", exchange.IOC: "ioc", exchange.FOK: "fok"}[o.TimeInForce]
}

func tradeModeOf(o *exchange.Order) string {
	switch {
	case o.Flags&isolatedMargin != 0:
		return "isolated"
	case o.Flags&crossMargin != 0, o.Market.Perpetual:
		return "cross"
	}
	return "cash"
}

func roleOf(t *exchange.Trade) string {
	switch {
	case t.Origin != exchange.ByAccount:
		return ""
	case t.Maker:
		return "M"
	}
	return "T"
}

// optional appends an amount that is "" where there is none.
func optional(b dialect.Out, key string, a exchange.Amount) dialect.Out {
	if a == 0 {
		return b.Raw(key).Raw(`""`)
	}
	return b.Amount(key, a)
}

// order begins a row with what REST and the stream share. trades are all the order's so far.
func (s *Server) order(b dialect.Out, o *exchange.Order, i *instrument, trades []exchange.Trade, f dialect.Flaws) dialect.Out {
	state, source, size, sizedIn := states[o.Status], "", i.size(o.Qty), ""
	if state == "canceled" {
		source = cancelSources[o.Expiry]
	}
	if f.InventedStatus {
		state = inventedState
	}
	if o.QuoteQty > 0 {
		size, sizedIn = o.QuoteQty, "quote_ccy"
	} else if o.Type == exchange.MarketOrder && !i.Perpetual {
		sizedIn = "base_ccy"
	}
	b = b.Word(`{"instType":`, i.kind).Word(`,"instId":`, i.id).QuotedInt(`,"ordId":`, firstOrderID+o.Seq).
		Word(`,"clOrdId":`, o.ClientID).Word(`,"tag":`, o.Label).Word(`,"side":`, sides[o.Side]).
		Word(`,"posSide":"net","tdMode":`, tradeModeOf(o)).Word(`,"ordType":`, typeOf(o)).Word(`,"tgtCcy":`, sizedIn).
		Bool(`,"reduceOnly":"`, o.ReduceOnly).Word(`","category":`, categories[o.Origin]).Word(`,"stpMode":`, selfTradeModes[o.SelfTrade]).
		Word(`,"state":`, state).Word(`,"cancelSource":`, source).Amount(`,"sz":`, size).Quantity(`,"accFillSz":`, i.size(o.Executed), f)
	var average, fee, rebate, profit exchange.Amount
	if o.Executed > 0 {
		average = o.ExecutedQuote.Over(o.Executed)
	}
	feeAsset, rebateAsset := i.Quote, i.Quote
	if !i.Perpetual {
		feeAsset, rebateAsset = i.FeeAsset(o.Side), i.FeeAsset(1-o.Side)
	}
	// These are running totals, and a fee that the account pays is negative.
	for n := range trades {
		t := &trades[n]
		fee, rebate, profit = fee-max(t.Fee, 0), rebate-min(t.Fee, 0), profit+t.Realized
	}
	return optional(optional(b, `,"px":`, o.Price), `,"avgPx":`, average).Amount(`,"fee":`, fee).Word(`,"feeCcy":`, feeAsset).
		Amount(`,"rebate":`, rebate).Word(`,"rebateCcy":`, rebateAsset).Amount(`,"pnl":`, profit).Millis(`,"cTime":`, o.Created)
}

// lastFill appends the one trade that an order's row has room for. A forced trade's id shows as 0.
func lastFill(b dialect.Out, i *instrument, t *exchange.Trade, f dialect.Flaws) dialect.Out {
	if t == nil {
		return b.Raw(`,"tradeId":"","fillPx":"","fillSz":"0","fillTime":""`)
	}
	return b.QuotedInt(`,"tradeId":`, max(tradeID(t), 0)).Amount(`,"fillPx":`, t.Price).Quantity(`,"fillSz":`, i.size(t.Qty), f).Millis(`,"fillTime":`, t.At)
}

func (s *Server) orderRow(b dialect.Out, o *exchange.Order, asOf exchange.Time, f dialect.Flaws) dialect.Out {
	i := s.byMarket[o.Market]
	s.trades = o.Market.AppendTrades(s.trades[:0], o.ID, asOf)
	var last *exchange.Trade
	if n := len(s.trades); n > 0 {
		last = &s.trades[n-1]
	}
	return lastFill(s.order(b, o, i, s.trades, f), i, last, f).Millis(`,"uTime":`, o.Updated).Raw("}")
}

func (s *Server) pushedOrder(b dialect.Out, e *exchange.Event, i *instrument, updated exchange.Time, f dialect.Flaws) dialect.Out {
	o := &e.Order
	s.trades = s.trades[:0]
	if o.Executed > 0 {
		// The event may be an earlier one of its order's.
		s.trades = o.Market.AppendTrades(s.trades, o.ID, exchange.Latest)
		n := 0
		for sum := exchange.Amount(0); n < len(s.trades) && sum < o.Executed; n++ {
			sum += s.trades[n].Qty
		}
		s.trades = s.trades[:n]
	}
	b = s.order(b, o, i, s.trades, f).Millis(`,"uTime":`, updated)
	if t := &e.Trade; e.Kind == exchange.OrderTraded {
		b = lastFill(b, i, t, f).Amount(`,"fillFee":`, -t.Fee).Word(`,"fillFeeCcy":`, i.FeeAssetOf(t)).
			Amount(`,"fillPnl":`, t.Realized).Word(`,"execType":`, roleOf(t))
	} else {
		b = lastFill(b, i, nil, f).Raw(`,"fillFee":"0","fillFeeCcy":"","fillPnl":"0","execType":""`)
	}
	switch {
	case e.Kind == exchange.RevisionFailed:
		return b.Word(`,"reqId":`, e.Label).Word(`,"amendResult":"-1","amendSource":"1","code":`, errAmendFunds.code).Text(`,"msg":`, errAmendFunds.message).Raw("}")
	case e.Kind == exchange.OrderAmended && e.Trimmed:
		b = b.Raw(`,"reqId":"","amendResult":"0","amendSource":"2"`)
	case e.Kind == exchange.OrderAmended:
		b = b.Word(`,"reqId":`, e.Label).Raw(`,"amendResult":"0","amendSource":"1"`)
	default:
		b = b.Raw(`,"reqId":"","amendResult":"","amendSource":""`)
	}
	return b.Raw(`,"code":"0","msg":""}`)
}

// The types and subtypes of bills, by origin. A subtype is that of a buy, and a sell's is the next.
var billTypes = [...]struct{ kind, buy int64 }{exchange.ByAccount: {2, 1}, exchange.Liquidation: {5, 106}, exchange.Deleveraging: {9, 127}}

const fundingBill = 8

func billType(e *exchange.Entry) (kind, subType int64) {
	switch {
	case !e.IsCash:
		t := billTypes[e.Trade.Origin]
		return t.kind, t.buy + int64(e.Trade.Side)
	case e.Cash.Amount < 0:
		return fundingBill, 173
	}
	return fundingBill, 174
}

// entry begins a row with what fills and bills share.
func (s *Server) entry(b dialect.Out, e *exchange.Entry) (dialect.Out, *instrument) {
	i := s.byMarket[e.Market]
	_, subType := billType(e)
	b = b.Word(`{"instType":`, i.kind).Word(`,"instId":`, i.id).QuotedInt(`,"billId":`, firstBillID+e.Seq).QuotedInt(`,"subType":`, subType).Millis(`,"ts":`, e.At)
	if e.IsCash {
		return b.Raw(`,"ordId":"","clOrdId":"","tag":"","tradeId":"0","execType":"","fee":"0"`), i
	}
	t := &e.Trade
	return b.QuotedInt(`,"ordId":`, firstOrderID+e.Order.Seq).Word(`,"clOrdId":`, e.Order.ClientID).Word(`,"tag":`, e.Order.Label).
		QuotedInt(`,"tradeId":`, tradeID(t)).Word(`,"execType":`, roleOf(t)).Amount(`,"fee":`, -t.Fee).Millis(`,"fillTime":`, t.At), i
}

func (s *Server) fillRow(b dialect.Out, e *exchange.Entry, f dialect.Flaws) dialect.Out {
	b, i := s.entry(b, e)
	t := &e.Trade
	return b.Word(`,"side":`, sides[t.Side]).Amount(`,"posSide":"net","fillPx":`, t.Price).Quantity(`,"fillSz":`, i.size(t.Qty), f).
		Word(`,"feeCcy":`, i.FeeAssetOf(t)).Amount(`,"fillPnl":`, t.Realized).Raw("}")
}

// billRow gives a spot trade one bill, for what it brought in.
func (s *Server) billRow(b dialect.Out, e *exchange.Entry, f dialect.Flaws) dialect.Out {
	b, i := s.entry(b, e)
	t, asset := &e.Trade, i.Quote
	profit, change, qty, price := t.Realized, t.Realized-t.Fee, t.Qty, t.Price
	switch {
	case e.IsCash:
		profit, change, qty, price = e.Cash.Amount, e.Cash.Amount, e.Cash.Position.Abs(), e.Cash.Price
	case i.Perpetual:
	case t.Side == exchange.Buy:
		asset, change = i.Base, t.Qty-max(t.Fee, 0)
	default:
		change = t.Quote() - max(t.Fee, 0)
	}
	kind, _ := billType(e)
	return b.QuotedInt(`,"type":`, kind).Word(`,"ccy":`, asset).Quantity(`,"pnl":`, profit, f).Amount(`,"balChg":`, change).
		Amount(`,"posBalChg":"0","sz":`, i.size(qty)).Amount(`,"px":`, price).Raw("}")
}
