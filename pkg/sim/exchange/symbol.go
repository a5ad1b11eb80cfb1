package exchange

import (
	"cmp"
	"fmt"
)

// Symbol is an instrument and its rules. The least price is one tick, and the least quantity one lot.
type Symbol struct {
	Base, Quote        string
	StartPrice         Amount
	Tick, Lot          Amount
	MaxPrice           Amount
	MaxQty             Amount
	MinNotional        Amount
	MaxNotional        Amount
	Band               Amount // A limit price lies between the market's divided and multiplied by this.
	MaxOpenOrders      int    // 0 for no cap.
	MakerFee, TakerFee Amount // Shares of a trade. A negative one is a rebate.
	// Perpetual makes it a linear swap that is settled in Quote. Its quantities are in Base all the same.
	Perpetual    bool
	ContractSize Amount // Of a perpetual, in Base, for a dialect that counts contracts.
}

// NewSymbol returns BASE-USDT with wide rules.
func NewSymbol(base string, price, tick, lot Amount) Symbol {
	return Symbol{
		Base: base, Quote: "USDT", StartPrice: price, Tick: tick, Lot: lot,
		MaxPrice: 1e6 * Unit, MaxQty: 9e6 * Unit, MinNotional: Unit, MaxNotional: 9e9 * Unit, Band: 1000 * Unit,
		MakerFee: FeeRate, TakerFee: FeeRate,
	}
}

// NewPerpetual returns BASE-USDT-PERP with wide rules.
func NewPerpetual(base string, price, tick, lot, contractSize Amount) Symbol {
	s := NewSymbol(base, price, tick, lot)
	s.Perpetual, s.ContractSize, s.MakerFee, s.TakerFee = true, contractSize, Unit/5000, Unit/2000
	return s
}

// SymbolsWithPerpetuals returns DefaultSymbols, then BTC-USDT-PERP and ETH-USDT-PERP.
func SymbolsWithPerpetuals(extra int) []Symbol {
	return append(DefaultSymbols(extra),
		NewPerpetual("BTC", 60000*Unit, Unit/10, Unit/1000, Unit/100),
		NewPerpetual("ETH", 3000*Unit, Unit/100, Unit/100, Unit/10))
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
	Name  string // BASE-QUOTE, or BASE-QUOTE-PERP.
	Price Amount // Both the bid and the ask.

	index       uint32
	base, quote *holding
	orders      series[orderRecord]
	trades      series[tradeRecord]
	amends      series[amendRecord]
	updates     series[update]
	rare        series[rareRecord]
	entries     series[uint32]   // The Seq of each trade and payment.
	busts       map[int64]Time   // When each busted trade was.
	renamed     map[string]int64 // From a client id to the latest order that an amend gave it.
	resting     []int64          // Ascending. It holds every open order, and some that have ended.
	open        int
	executions  int64
	mayCross    bool // A resting order may lie at or through the price, where an arriving one would meet it.

	// These are for a perpetual.
	spot        *Market       // The market that its price follows, if any.
	stakes      series[stake] // The position after each trade.
	stake       stake         // The position now.
	cash        series[Cash]
	reducing    []int64 // It holds every open reduce-only order, and some that have ended.
	orderMargin Amount
}

// FeeAssetOf is the asset of a trade's fee.
func (m *Market) FeeAssetOf(t *Trade) string {
	if t.FeeInBase {
		return m.Base
	}
	return m.Quote
}

// FeeAsset is the asset that a side receives on spot, and so by default pays its fee in.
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
	if t.ReduceOnly && !m.Perpetual {
		return t, refuse(Invalid, "%s is no perpetual, so an order on it cannot be reduce-only", m.Name)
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
	if (t.Qty.Times(price) < m.MinNotional && !t.ReduceOnly) || t.Qty.Times(max(price, m.Price)) > m.MaxNotional {
		return t, refuse(BadNotional, "an order on %s is worth from %s to %s %s", m.Name, m.MinNotional, m.MaxNotional, m.Quote)
	}
	return t, nil
}
