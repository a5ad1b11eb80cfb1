package sim

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

func TestVenuesKeepSeparateRecordsThroughARestart(t *testing.T) {
	ctx, options := t.Context(), Options{Dir: t.TempDir()}
	v, server := start(t, options)
	v.expect(must(v.Venues(ctx)), fmt.Sprint(Venues()))
	expectError(t, errorOf(v.On("mtgox").Stats(ctx)), `and not "mtgox"`)
	expectError(t, errorOf(v.Fund(ctx, FundRequest{Symbol: "BTC-USDT-PERP"})), "binance has no perpetuals")
	record := func(c *Client) string {
		return fmt.Sprint(must(c.Orders(ctx)), must(c.Positions(ctx)), must(c.Cash(ctx)), must(c.Balances(ctx)), must(c.Tally(ctx)))
	}
	before := map[string]string{}
	for _, d := range dialects {
		c := v.On(d.Name)
		v.expect(must(c.Tally(ctx)).Orders, "0")
		placed := must(c.Place(ctx, PlaceRequest{Symbol: "ETH-USDT", Side: "buy", Qty: "1", Price: "2000"}))
		v.expect(must(c.Fill(ctx, FillRequest{Ref: Ref{Order: placed.VenueOrderID}})).ClientOrderID, placed.ClientOrderID)
		if d.CashID != nil {
			const perpetual = "BTC-USDT-PERP"
			must(c.Place(ctx, PlaceRequest{Symbol: perpetual, Side: "sell", Qty: "2"}))
			v.expect(must(c.Fund(ctx, FundRequest{Symbol: perpetual, Rate: "-0.001"})).Amount, "-120")
			taken := must(c.Liquidate(ctx, LiquidateRequest{Symbol: perpetual, ADL: true, Qty: "0.5", Price: "61000"}))
			v.expect(taken.Origin+" "+taken.Trades[0].RealizedPnL+" "+must(c.Positions(ctx))[0].Qty, "AUTO_DELEVERAGING -500 -1.5")
		}
		before[d.Name] = record(c)
	}
	must(0, server.Close())

	v, server = start(t, options)
	for name, want := range before {
		v.expect(record(v.On(name)), want)
	}
	must(0, server.Close())

	options.Venue = dialects[len(dialects)-1].Name
	v, _ = start(t, options)
	v.expect(record(v.Client), before[options.Venue])
	expectError(t, errorOf(Start(Options{Venue: "mtgox"})), "it speaks binance")
}

// BenchmarkAudit times the reading of the record, for each filled order in it.
func BenchmarkAudit(b *testing.B) {
	v, server := start(b, Options{})
	filled := 0
	for name, read := range map[string]func() error{
		"EachOrder": func() error { return v.EachOrder(b.Context(), func(Order) error { return nil }) },
		"Tally":     func() error { return errorOf(v.Tally(b.Context())) },
	} {
		b.Run(name, func(b *testing.B) {
			server.sites[0].Do(func(x *exchange.Exchange) {
				for ; filled < b.N; filled++ {
					terms := exchange.Terms{Type: exchange.MarketOrder, Qty: exchange.Unit / 1000}
					must(x.Place(x.Markets()[0], exchange.NewOrder{Terms: terms, ClientID: "twentycharacterslong" + strconv.Itoa(filled)}))
					x.Events()
				}
			})
			b.ResetTimer()
			must(0, read())
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(filled), "ns/op")
		})
	}
}
