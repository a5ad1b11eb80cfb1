package binance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// maxSymbols is far above the few thousand that Binance has ever listed.
const maxSymbols = 100_000

// symbols maps Binance's BTCUSDT back to BTC-USDT. It forgets nothing, since a
// delisted symbol still has orders and trades.
type symbols struct {
	mu     sync.RWMutex
	ours   map[string]string
	listed bool
}

// theirs returns Binance's name for a symbol, and remembers the way back.
func (s *symbols) theirs(symbol string) string {
	name := strings.ReplaceAll(symbol, "-", "")
	s.mu.RLock()
	_, known := s.ours[name]
	s.mu.RUnlock()
	if !known && name != symbol && symbol == venue.Text(symbol, venue.MaxName) {
		s.mu.Lock()
		if _, known := s.ours[name]; !known {
			s.add(name, symbol)
		}
		s.mu.Unlock()
	}
	return name
}

func (s *symbols) add(name, symbol string) {
	if s.ours == nil {
		s.ours = map[string]string{}
	}
	if len(s.ours) < maxSymbols {
		s.ours[name] = symbol
	}
}

func (s *symbols) find(name []byte) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.ours[string(name)]
}

func (s *symbols) everListed() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.listed
}

// Instruments reads the current trading rules by symbol, and measures the clock.
func (c *Client) Instruments(ctx context.Context) (map[string]venue.Instrument, error) {
	// No order is taken without the rules, so they rank with new orders.
	if err := c.measure(ctx, venue.Place, time.Now()); err != nil {
		return nil, err
	}
	return c.list(ctx, venue.Place)
}

// needSymbols reads the venue's symbols if that has never been done.
func (c *Client) needSymbols(ctx context.Context, priority venue.Priority) error {
	if c.symbols.everListed() {
		return nil
	}
	// The clock comes first: its short timeout finds a silent venue sooner.
	if err := c.freshenClock(ctx, priority); err != nil {
		return err
	}
	if err := c.listing.take(ctx); err != nil {
		return err
	}
	defer c.listing.release()
	if c.symbols.everListed() {
		return nil
	}
	_, err := c.list(ctx, priority)
	return err
}

// ourSymbol returns our name for a row's symbol, which may be newly listed, or "".
func (c *Client) ourSymbol(ctx context.Context, priority venue.Priority, v value) string {
	name := v.bytes()
	if symbol := c.symbols.find(name); symbol != "" || len(name) == 0 || c.listing.take(ctx) != nil {
		return symbol
	}
	defer c.listing.release()
	if c.symbols.find(name) == "" && time.Since(c.relistedAt) >= c.timing.relist {
		if _, err := c.list(ctx, priority); err != nil {
			c.log.Warn("cannot look up a new Binance symbol", "symbol", v.text(venue.MaxName), "error", err)
		}
		c.relistedAt = time.Now()
	}
	return c.symbols.find(name)
}

func (c *Client) list(ctx context.Context, priority venue.Priority) (map[string]venue.Instrument, error) {
	body, err := c.get(ctx, priority, getExchangeInfo, nil)
	if err != nil {
		return nil, err
	}
	info, err := readExchangeInfo(body)
	if err != nil {
		return nil, fmt.Errorf("the venue's exchangeInfo cannot be read: %w", err)
	}
	if info.skipped > 0 {
		c.log.Warn("some Binance symbols cannot be read", "count", info.skipped)
	}
	c.budget.SetLimit(info.limits.weightLimit, info.limits.weightWindow)
	c.outbox.Observe(info.limits.orders)
	c.symbols.mu.Lock()
	defer c.symbols.mu.Unlock()
	c.symbols.listed = true
	for name, symbol := range info.names {
		c.symbols.add(name, symbol)
	}
	return info.instruments, nil
}

type exchangeInfo struct {
	instruments map[string]venue.Instrument
	names       map[string]string
	limits      limits
	skipped     int
}

type symbolRow struct {
	Symbol  string                      `json:"symbol"`
	Status  string                      `json:"status"`
	Base    string                      `json:"baseAsset"`
	Quote   string                      `json:"quoteAsset"`
	Spot    *bool                       `json:"isSpotTradingAllowed"`
	Filters []map[string]jsontext.Value `json:"filters"`

	OrderTypes []string `json:"orderTypes"`
	Resizable  bool     `json:"amendAllowed"`
	QuoteSized bool     `json:"quoteOrderQtyMarketAllowed"`
	SelfTrade  []string `json:"allowedSelfTradePreventionModes"`
}

func readExchangeInfo(body []byte) (exchangeInfo, error) {
	info := exchangeInfo{instruments: map[string]venue.Instrument{}, names: map[string]string{}}
	var s scanner
	s.reset(body)
	listed := false
	for open := s.open('{'); open && s.more(); {
		switch string(s.name()) {
		case "rateLimits":
			info.limits.scan(&s)
		case "symbols":
			for listed = s.open('['); listed && s.more(); {
				info.add(s.value())
			}
		default:
			s.value()
		}
	}
	if err := s.finish(); err != nil || listed {
		return info, err
	}
	return info, errors.New("it has no list of symbols")
}

func (info *exchangeInfo) add(raw value) {
	var row symbolRow
	err := json.Unmarshal(raw, &row)
	symbol := row.Base + "-" + row.Quote
	if err != nil || row.Base == "" || row.Quote == "" || len(symbol) > venue.MaxName || row.Symbol == "" {
		info.skipped++
		return
	}
	info.names[row.Symbol] = symbol
	i := venue.Instrument{Symbol: symbol, Base: row.Base, Quote: row.Quote, Status: venue.Text(row.Status, venue.MaxName)}
	row.readAbilities(&i)
	switch err := readFilters(&i, row.Filters); {
	case err != nil:
		i.Status += ", with rules that cannot be read: " + err.Error()
	case row.Spot != nil && !*row.Spot:
		i.Status += ", with spot trading not allowed"
	case row.Symbol != strings.ReplaceAll(symbol, "-", ""):
		// An order for it would go out under another symbol's name, or none.
		i.Status += ", under a name that is not its base and quote"
	default:
		i.Trading = row.Status == "TRADING"
	}
	if !info.instruments[symbol].Trading {
		info.instruments[symbol] = i
	}
}

func (row *symbolRow) readAbilities(i *venue.Instrument) {
	i.Resizable, i.QuoteSized = row.Resizable, row.QuoteSized
	i.Triggers = slices.ContainsFunc(row.OrderTypes, func(name string) bool {
		return kindNamed([]byte(name)).trigger != pb.Trigger_TRIGGER_UNSPECIFIED
	})
	for _, mode := range []pb.SelfTrade{pb.SelfTrade_EXPIRE_MAKER, pb.SelfTrade_EXPIRE_TAKER, pb.SelfTrade_EXPIRE_BOTH} {
		if slices.Contains(row.SelfTrade, selfTradeNames[mode]) {
			i.SelfTrade = append(i.SelfTrade, mode)
		}
	}
}

func readFilters(i *venue.Instrument, filters []map[string]jsontext.Value) error {
	var c converter
	for _, filter := range filters {
		bound := func(name string) dec.D {
			if filter[name] == nil {
				return dec.D{}
			}
			return c.amount(name, value(filter[name]))
		}
		switch string(value(filter["filterType"]).bytes()) {
		case "PRICE_FILTER":
			i.Price = venue.Range{Min: bound("minPrice"), Max: bound("maxPrice"), Step: bound("tickSize")}
		case "LOT_SIZE":
			i.Qty = venue.Range{Min: bound("minQty"), Max: bound("maxQty"), Step: bound("stepSize")}
		case "MARKET_LOT_SIZE":
			i.MarketQty = venue.Range{Min: bound("minQty"), Max: bound("maxQty"), Step: bound("stepSize")}
		case "NOTIONAL":
			i.Notional = venue.Range{Min: dec.Max(i.Notional.Min, bound("minNotional")), Max: bound("maxNotional")}
		case "MIN_NOTIONAL":
			i.Notional.Min = dec.Max(i.Notional.Min, bound("minNotional"))
		}
	}
	return c.err
}
