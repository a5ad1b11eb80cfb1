package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

// positive reads an optional amount. An explicit 0 is refused, or it would pass for the default.
func positive(name, text string) (exchange.Amount, error) {
	if text == "" {
		return 0, nil
	}
	amount, err := exchange.ParseAmount(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	if amount == 0 {
		return 0, fmt.Errorf("%s must be above 0", name)
	}
	return amount, nil
}

func optionalMarket(x *exchange.Exchange, symbol string) (m *exchange.Market, err error) {
	if symbol != "" {
		m, err = x.Market(symbol)
	}
	return m, err
}

func find(x *exchange.Exchange, r Ref) (exchange.Order, error) {
	m, err := optionalMarket(x, r.Symbol)
	if err != nil {
		return exchange.Order{}, err
	}
	return x.Find(r.Order, m)
}

func fill(x *exchange.Exchange, r FillRequest) (exchange.Order, error) {
	qty, badQty := positive("qty", r.Qty)
	price, badPrice := positive("price", r.Price)
	o, notFound := find(x, r.Ref)
	if err := cmp.Or(badQty, badPrice, notFound); err != nil {
		return o, err
	}
	return x.Fill(o.Market, o.ID, exchange.Fill{Qty: qty, Price: price, Overfill: r.Overfill})
}

func place(x *exchange.Exchange, r PlaceRequest) (exchange.Order, error) {
	m, badSymbol := x.Market(r.Symbol)
	qty, badQty := positive("qty", r.Qty)
	price, badPrice := positive("price", r.Price)
	if err := cmp.Or(badSymbol, badQty, badPrice); err != nil {
		return exchange.Order{}, err
	}
	terms := exchange.Terms{Qty: qty, Price: price}
	switch strings.ToLower(strings.TrimSpace(r.Side)) {
	case "buy":
	case "sell":
		terms.Side = exchange.Sell
	default:
		return exchange.Order{}, fmt.Errorf("side is buy or sell, not %q", r.Side)
	}
	if price == 0 {
		terms.Type = exchange.MarketOrder
	}
	return x.Place(m, exchange.NewOrder{Terms: terms, ClientID: cmp.Or(r.ClientOrderID, "web_"+x.NewClientID())})
}

func cancel(x *exchange.Exchange, r Ref) (exchange.Order, error) {
	o, err := find(x, r)
	if err != nil {
		return o, err
	}
	return x.Cancel(o.Market, o.ID, "web_"+x.NewClientID())
}

func expire(x *exchange.Exchange, r ExpireRequest) (exchange.Order, error) {
	o, err := find(x, r.Ref)
	if err != nil {
		return o, err
	}
	why := exchange.ExchangeCanceled
	if r.SelfTrade {
		why = exchange.SelfTrade
	}
	return x.Expire(o.Market, o.ID, why)
}

func bust(x *exchange.Exchange, r BustRequest) (exchange.Order, error) {
	o, err := find(x, r.Ref)
	if err != nil {
		return o, err
	}
	for _, t := range slices.Backward(o.Market.AppendTrades(nil, o.ID, exchange.Latest)) {
		if r.TradeID == "" || r.TradeID == strconv.FormatInt(t.ID, 10) {
			return x.Bust(o.Market, t.ID)
		}
	}
	return o, &exchange.Refusal{Code: exchange.UnknownTrade, Message: strings.TrimSpace("order " + o.ClientID + " has no trade " + r.TradeID)}
}

func movePrice(x *exchange.Exchange, r priceRequest) (any, error) {
	m, badSymbol := x.Market(r.Symbol)
	price, badPrice := positive("price", r.Price)
	if err := cmp.Or(badSymbol, badPrice); err != nil {
		return nil, err
	}
	return struct{}{}, x.MovePrice(m, price)
}

func inject(x *exchange.Exchange, f Fault) (any, error) {
	kind, badName := exchange.FaultNamed(f.Name)
	m, badSymbol := optionalMarket(x, f.Symbol)
	qty, badQty := positive("qty", f.Qty)
	if err := cmp.Or(badName, badSymbol, badQty); err != nil {
		return nil, err
	}
	return struct{}{}, x.Inject(exchange.Fault{Kind: kind, Probability: f.Probability, Market: m, Duration: f.Duration, Delay: f.Delay, Qty: qty})
}
