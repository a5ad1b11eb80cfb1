package bybit

import (
	"github.com/truefill/truefill/pkg/sim/dialect"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// Each row is appended to its opening brace, since the stream begins it with a category and REST does not.

// Bybit's names, in the order of the exchange's numbers for them.
var (
	sides        = []string{"Buy", "Sell"}
	timesInForce = []string{"GTC", "IOC", "FOK"}
	smpTypes     = []string{"None", "CancelTaker", "CancelMaker", "CancelBoth"}
	createTypes  = []string{"CreateByUser", "CreateByTakeOver_PassThrough", "CreateByAdl_PassThrough"}
	execTypes    = []string{"Trade", "BustTrade", "AdlTrade"}
)

type ending struct{ cancelType, rejectReason string }

var (
	notEnded      = ending{"UNKNOWN", "EC_NoError"}
	cancelTooLate = ending{"CancelByUser", "EC_OrigClOrdIDDoesNotExist"}
	endings       = [...]ending{
		exchange.NotExpired:          {"CancelByUser", "EC_PerCancelRequest"},
		exchange.UnfilledIOC:         {"UNKNOWN", "EC_NoImmediateQtyToFill"},
		exchange.UnfilledFOK:         {"UNKNOWN", "EC_CancelForNoFullFill"},
		exchange.NoLiquidity:         {"UNKNOWN", "EC_NoEnoughQtyToFill"},
		exchange.SelfTrade:           {"CancelBySmp", "EC_BySelfMatch"},
		exchange.ExchangeCanceled:    {"CancelByAdmin", "EC_NoError"},
		exchange.WouldHaveTaken:      {"UNKNOWN", "EC_PostOnlyWillTakeLiquidity"},
		exchange.NothingLeftToReduce: {"CancelByReduceOnly", "EC_NoError"},
		exchange.CountdownEnded:      {"CancelByDCP", "EC_NoError"},
		exchange.Liquidated:          {"CancelByPrepareLiq", "EC_NoError"},
	}
)

func symbol(b out, key string, m *exchange.Market) out {
	return b.Raw(key).Raw(`"`).Raw(m.Base).Raw(m.Quote).Raw(`"`)
}

// orderIDsOf appends both ids. A spot order that was given no client id shows one that Bybit made up.
func orderIDsOf(b out, o *exchange.Order) out {
	b = out(appendOrderID(b.Raw(`"orderId":"`), o)).Raw(`"`)
	if o.ClientID == "" && !o.Market.Perpetual {
		return b.QuotedInt(`,"orderLinkId":`, int64(o.Created))
	}
	return b.Word(`,"orderLinkId":`, o.ClientID)
}

func averagePrice(o *exchange.Order) exchange.Amount { return o.ExecutedQuote.Over(o.Executed) }

func statusOf(o *exchange.Order) (string, ending) {
	switch left := o.QuoteQty - o.ExecutedQuote; {
	case o.Status.Open() && o.Held():
		return "Untriggered", notEnded
	case o.Status == exchange.New:
		return "New", notEnded
	case o.Status == exchange.PartiallyFilled:
		return "PartiallyFilled", notEnded
	case o.Status == exchange.Filled && left > 0 && o.Executed > 0 && left < o.Market.Lot.Times(averagePrice(o)):
		return "PartiallyFilledCanceled", endings[exchange.UnfilledFOK] // What is left buys nothing.
	case o.Status == exchange.Filled:
		return "Filled", notEnded
	case o.Held():
		return "Deactivated", endings[o.Expiry]
	case o.Executed > 0 && !o.Market.Perpetual:
		return "PartiallyFilledCanceled", endings[o.Expiry]
	}
	return "Cancelled", endings[o.Expiry]
}

// terms appends what an order's row and an execution's share.
func terms(b out, o *exchange.Order, qtyKey, priceKey string) out {
	m, qty, price, kind, unit, stop := o.Market, o.Qty, o.Price, "Limit", "", ""
	if o.Type == exchange.MarketOrder {
		switch kind = "Market"; {
		case m.Perpetual: // It shows its bound on slippage as its price.
			price = m.StartPrice * [...]exchange.Amount{exchange.Buy: 105, exchange.Sell: 95}[o.Side] / 100
		case o.QuoteQty > 0:
			qty, unit = o.QuoteQty, "quoteCoin"
		default:
			unit = "baseCoin"
		}
	}
	if o.Trigger != exchange.NoTrigger {
		stop = "Stop"
	}
	b = symbol(orderIDsOf(b, o), `,"symbol":`, m).Word(`,"side":`, sides[o.Side]).Word(`,"orderType":`, kind).
		Amount(qtyKey, qty).Amount(priceKey, price).Word(`,"marketUnit":`, unit).Word(`,"stopOrderType":`, stop)
	if m.Perpetual {
		b = b.Word(`,"createType":`, createTypes[o.Origin])
	}
	return b.Raw(`,"blockTradeId":"","isLeverage":"0"`)
}

// orderRow with tooLate is the second Filled row that a cancel brings when it loses to a fill.
func orderRow(b out, o *exchange.Order, f dialect.Flaws, tooLate bool) out {
	status, why := statusOf(o)
	if f.InventedStatus {
		status = "UnderReview"
	}
	if tooLate {
		why = cancelTooLate
	}
	timeInForce, leaves := timesInForce[o.TimeInForce], exchange.Amount(0)
	if o.Type != exchange.Limit {
		timeInForce = [...]string{exchange.PostOnly: "PostOnly", exchange.MarketOrder: "IOC"}[o.Type]
	}
	if o.Status.Open() {
		leaves = o.Remaining()
	}
	b = terms(b, o, `,"qty":`, `,"price":`).Word(`,"timeInForce":`, timeInForce).Word(`,"orderStatus":`, status).
		Word(`,"cancelType":`, why.cancelType).Word(`,"rejectReason":`, why.rejectReason).
		Quantity(`,"cumExecQty":`, o.Executed, f).Amount(`,"cumExecValue":`, o.ExecutedQuote).
		Amount(`,"leavesQty":`, leaves).Amount(`,"leavesValue":`, leaves.Times(o.Price))
	if o.Market.Perpetual { // Clients tell a perpetual's order from a spot one by this member.
		b = b.Raw(`,"tpslMode":""`)
	}
	if o.Executed > 0 {
		b = b.Amount(`,"avgPrice":`, averagePrice(o))
	} else {
		b = b.Raw(`,"avgPrice":""`)
	}
	switch {
	case o.Trigger == exchange.NoTrigger:
		b = b.Raw(`,"triggerPrice":"","triggerBy":"","triggerDirection":0`)
	case (o.Trigger == exchange.StopLoss) == (o.Side == exchange.Buy):
		b = b.Amount(`,"triggerBy":"LastPrice","triggerDirection":1,"triggerPrice":`, o.TriggerPrice)
	default:
		b = b.Amount(`,"triggerBy":"LastPrice","triggerDirection":2,"triggerPrice":`, o.TriggerPrice)
	}
	return b.Bool(`,"positionIdx":0,"takeProfit":"","stopLoss":"","closeOnTrigger":false,"reduceOnly":`, o.ReduceOnly).
		Word(`,"smpGroup":0,"smpType":`, smpTypes[o.SelfTrade]).Millis(`,"createdTime":`, o.Created).Millis(`,"updatedTime":`, o.Updated).Raw("}")
}

func tradeRow(b out, o *exchange.Order, t *exchange.Trade, leaves exchange.Amount, f dialect.Flaws) out {
	m, rate := o.Market, o.Market.TakerFee
	if t.Maker {
		rate = m.MakerFee
	}
	b = appendUUID(terms(b, o, `,"orderQty":`, `,"orderPrice":`).Raw(`,"execId":"`), executionIDs, t.Seq)
	return b.Word(`","execType":`, execTypes[o.Origin]).Quantity(`,"execQty":`, t.Qty, f).Amount(`,"execPrice":`, t.Price).
		Amount(`,"execValue":`, t.Quote()).Amount(`,"execFee":`, t.Fee).Word(`,"feeCurrency":`, m.FeeAssetOf(t)).Amount(`,"feeRate":`, rate).
		Bool(`,"extraFees":"","isMaker":`, t.Maker).Amount(`,"leavesQty":`, leaves).Amount(`,"closedSize":`, t.Closed).
		Millis(`,"execTime":`, t.At).Int(`,"seq":`, int64(t.At)).Raw("}")
}

// fundingRow looks like a trade of the whole position, by an order that does not exist.
func fundingRow(b out, m *exchange.Market, c *exchange.Cash, f dialect.Flaws) out {
	side, rate := exchange.Buy, c.Rate
	if c.Position < 0 {
		side, rate = exchange.Sell, -rate
	}
	b = appendUUID(b.Raw(`"orderId":"`), fundingOrderIDs, c.Seq)
	b = appendUUID(b.Raw(`","orderLinkId":"","execId":"`), executionIDs, c.Seq)
	return symbol(b, `","execType":"Funding","symbol":`, m).Word(`,"side":`, sides[side]).
		Raw(`,"orderType":"UNKNOWN","orderQty":"0","orderPrice":"0","leavesQty":"0","closedSize":"0","isMaker":false`).
		Amount(`,"execQty":`, c.Position.Abs()).Amount(`,"execPrice":`, c.Price).Amount(`,"execValue":`, c.Position.Abs().Times(c.Price)).
		Quantity(`,"execFee":`, -c.Amount, f).Word(`,"feeCurrency":`, m.Quote).Amount(`,"feeRate":`, rate).
		Millis(`,"execTime":`, c.At).Int(`,"seq":`, int64(c.At)).Raw("}")
}

// positionRow takes the entry price's key, which differs between REST and the stream.
func positionRow(b out, entryKey string, m *exchange.Market, p exchange.Position, index int64, f dialect.Flaws) out {
	side := ""
	if p.Qty > 0 {
		side = "Buy"
	} else if p.Qty < 0 {
		side = "Sell"
	}
	return symbol(b, `"symbol":`, m).Int(`,"positionIdx":`, index).Word(`,"side":`, side).Quantity(`,"size":`, p.Qty.Abs(), f).
		Amount(entryKey, p.EntryPrice).Amount(`,"positionValue":`, p.Cost).Amount(`,"markPrice":`, m.Price).
		Amount(`,"positionIM":`, p.Margin).QuotedInt(`,"leverage":`, exchange.Leverage).
		Dec(`,"unrealisedPnl":`, p.Unrealized(m.Price)).Amount(`,"cumRealisedPnl":`, p.Realized).
		Raw(`,"tradeMode":0,"positionStatus":"Normal","liqPrice":"","positionMM":"0"`).
		Millis(`,"createdTime":`, p.Updated).Millis(`,"updatedTime":`, p.Updated).Int(`,"seq":`, int64(p.Updated)).Raw("}")
}
