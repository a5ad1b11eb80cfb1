package exchange

import (
	"cmp"
	"fmt"
)

// Symbol is an instrument and its rules. The least price is one tick, and the least quantity one lot.
type Symbol struct {
	Base, Quote   string
	StartPrice    Amount
	Tick, Lot     Amount
	MaxPrice      Amount
	MaxQty        Amount
	MinNotional   Amount
	MaxNotional   Amount
	Band          Amount // A limit price lies between the market's divided and multiplied by this.
	MaxOpenOrders int    // 0 for no cap.
}

// NewSymbol returns BASE-USDT with wide rules.
func NewSymbol(base string, price, tick, lot Amount) Symbol {
	return Symbol{
		Base: base, Quote: "USDT", StartPrice: price, Tick: tick, Lot: lot,
		MaxPrice: 1e6 * Unit, MaxQty: 9e6 * Unit, MinNotional: Unit, MaxNotional: 9e9 * Unit, Band: 1000 * Unit,
	}
}

// DefaultSymbols returns BTC-USDT, ETH-USDT, SOL-USDT, and extra more named X001-USDT and so on.
func DefaultSymbols(extra int) []Symbol {
	const cent = Unit / 100
	symbols := []Symbol{
		NewSymbol("BTC", 60000*Unit, cent, Unit/100_000),
		NewSymbol("ETH", 3000*Unit, cent, Unit/10_000),
		NewSymbol("SOL", 150*Unit, cent, Unit/1000),
	}
	for n := 1; n <= extra; n++ {
		symbols = append(symbols, NewSymbol(fmt.Sprintf("X%03d", n), 100*Unit, cent, Unit/1000))
	}
	return symbols
}

// Market is a symbol with its price and its history. Callers only read it.
type Market struct {
	Symbol
	Name  string // BASE-QUOTE.
	Price Amount // Both the bid and the ask.

	index       uint32
	base, quote *holding
	orders      series[orderRecord]
	trades      series[tradeRecord]
	amends      series[amendRecord]
	updates     series[update]
	byClientID  map[uint64]uint32 // From a client id's hash to the latest such order.
	renamed     map[string]int64  // From a client id to the latest order that an amend gave it.
	resting     []int64           // Ascending. It holds every open order, and some that have ended.
	open        int
	executions  int64
	mayCross    bool // A resting order may lie at or through the price, where an arriving one would meet it.
}

// FeeAsset is the asset that a side receives, and so pays its fee in.
func (m *Market) FeeAsset(side Side) string {
	if side == Buy {
		return m.Base
	}
	return m.Quote
}

func (m *Market) checkPrice(price Amount) error {
	if price <= 0 || price > m.MaxPrice || price%m.Tick != 0 {
		return refuse(BadPrice, "price %s: a price on %s is a multiple of %s, above 0 and at most %s", price, m.Name, m.Tick, m.MaxPrice)
	}
	return nil
}

func (m *Market) checkQty(qty, step Amount) error {
	if qty <= 0 || qty > m.MaxQty || qty%step != 0 {
		return refuse(BadQty, "quantity %s: a quantity on %s is a multiple of %s, above 0 and at most %s", qty, m.Name, step, m.MaxQty)
	}
	return nil
}

func (m *Market) checkTrigger(t Terms) error {
	switch {
	case t.Trigger == NoTrigger && t.TriggerPrice == 0:
		return nil
	case t.Trigger == NoTrigger || t.Type == PostOnly || t.QuoteQty > 0:
		return refuse(Invalid, "a trigger price needs a trigger, on a limit or market order with a base quantity")
	}
	return m.checkPrice(t.TriggerPrice)
}

// Check applies the symbol's filters, and returns the terms as the engine would take them.
func (m *Market) Check(t Terms) (Terms, error) {
	price := t.Price
	if t.Type != Limit {
		t.TimeInForce = GTC
	}
	if err := m.checkTrigger(t); err != nil {
		return t, err
	}
	if t.Type == MarketOrder {
		price, t.Price = cmp.Or(t.TriggerPrice, m.Price), 0
		if t.QuoteQty > 0 {
			t.Qty = scale(t.QuoteQty, Unit, price).floorTo(m.Lot)
		}
	} else if err := m.checkPrice(price); err != nil {
		return t, err
	}
	if err := m.checkQty(t.Qty, m.Lot); err != nil {
		return t, err
	}
	if price > m.Price.Times(m.Band) || price.Times(m.Band) < m.Price {
		return t, refuse(OutsideBand, "price %s is more than a factor of %s from the market's %s", price, m.Band, m.Price)
	}
	// A sell below the market trades at the market, so that is the value to bound.
	if t.Qty.Times(price) < m.MinNotional || t.Qty.Times(max(price, m.Price)) > m.MaxNotional {
		return t, refuse(BadNotional, "an order on %s is worth from %s to %s %s", m.Name, m.MinNotional, m.MaxNotional, m.Quote)
	}
	return t, nil
}
