package exchange

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"
)

func TestWhenAClientIDIsFree(t *testing.T) {
	const taken = DuplicateClientID
	for rule, want := range map[IDRule][3]Code{FreeInMarket: {}, FreeWhenEnded: {taken}, NeverFree: {taken, taken}} {
		f := newFixture(t, Config{Habits: Habits{ClientIDs: rule}})
		o := f.place("a", limit(Buy, "1", "59000"))
		elsewhere := codeOf(f.Place(f.Markets()[1], NewOrder{ClientID: "a", Terms: market(Buy, "1")}))
		f.must(f.Cancel(f.btc, o.ID, ""))
		afterwards := f.try("a", market(Buy, "1"))
		f.inject(Fault{Kind: ForgetIDs})
		if got := [3]Code{elsewhere, afterwards, f.try("a", market(Buy, "1"))}; got != want {
			t.Errorf("rule %d: got %q, want %q", rule, got, want)
		}
		var tally Tally
		f.expect(f.AddUp(&tally, 0, 10)-1, fmt.Sprint(tally.Repeats))
	}
}

func TestTallyFindsAnOrderThatDisagreesWithItsTrades(t *testing.T) {
	f := newFixture(t, Config{})
	f.place("a", market(Buy, "1"))
	f.place("b", market(Sell, "2"))
	f.btc.orders.at(2).executed++
	var tally Tally
	f.expect(fmt.Sprint(f.AddUp(&tally, 0, 1), f.AddUp(&tally, 1, 5), f.AddUp(&tally, 2, 5)), "1 1 0")
	f.expect(fmt.Sprint(tally.Statuses, tally.Trades, tally.Repeats, tally.Unbalanced, tally.Bought[f.btc], tally.Sold[f.btc]), "[0 0 2 0 0] 2 0 1 1 2")
}

func TestRevise(t *testing.T) {
	config := modest()
	config.Habits.CancelsPostOnly = true
	f := newFixture(t, config)
	id := f.place("a", limit(Buy, "1", "59000")).ID
	f.must(f.Fill(f.btc, id, Fill{Qty: amount("0.5")}))
	for code, r := range map[Code]Revision{NoChange: {Qty: Unit}, BelowExecuted: {Qty: Unit / 2}, NoBalance: {Qty: 2 * Unit}, BadPrice: {Price: 1}} {
		f.expect(codeOf(f.Revise(f.btc, id, r)), string(code))
	}
	f.must(f.Revise(f.btc, id, Revision{Qty: amount("1.5"), Price: amount("50000")}))
	f.expect(f.btc.quote.Balance, "{USDT 20500 50000}")
	f.Events()
	o := f.must(f.Revise(f.btc, id, Revision{Price: amount("61000"), Label: "r"}))
	f.expect(o.CurrentID+" "+summary(o)+" "+f.eventKinds(), "a FILLED 1.5 89500 amend:rfalse trade balances")

	postOnly := Terms{Type: PostOnly, Qty: Unit / 10, Price: amount("60000")}
	o = f.place("b", postOnly)
	f.expect(fmt.Sprint(summary(o), " ", o.Expiry == WouldHaveTaken, " ", f.eventKinds()), "CANCELED 0 0 true new end balances")
	postOnly.Price -= Unit
	f.expect(codeOf(f.Revise(f.btc, f.place("c", postOnly).ID, Revision{Price: amount("60000")})), "WOULD_TAKE")
}

func TestFeeAssets(t *testing.T) {
	for inQuote, want := range map[bool]string{false: "0.001 BTC, 61 USDT, -5.9 USDT, -0.0001 BTC, ", true: "59 USDT, 61 USDT, -5.9 USDT, -6.1 USDT, "} {
		f, got := newFixture(t, Config{Habits: Habits{FeesInQuote: inQuote}}), ""
		for range 2 {
			for _, terms := range []Terms{limit(Buy, "1", "59000"), limit(Sell, "1", "61000")} {
				trade := f.btc.AppendTrades(nil, f.must(f.Fill(f.btc, f.place("", terms).ID, Fill{})).ID, Latest)[0]
				got += fmt.Sprint(trade.Fee, " ", f.btc.FeeAssetOf(&trade), ", ")
			}
			f.inject(Fault{Kind: MakerRebates})
		}
		f.expect(got, want)
	}
}

func (f *fixture) listed(l Listing) (seqs []int64) {
	for _, o := range f.ListOrders(l, Latest, nil) {
		seqs = append(seqs, o.Seq)
	}
	return seqs
}

func TestListingsAndWhatTheyForget(t *testing.T) {
	f := newPerpetualFixture(t, Config{Habits: Habits{ForgetsUnfilled: 2 * time.Hour}})
	var orders []Order
	for n := range 6 {
		m := []*Market{f.Markets()[0], f.btc}[n%2]
		orders = append(orders, f.must(f.Place(m, NewOrder{ClientID: fmt.Sprint("n", n+1), Terms: limit(Buy, "1", "59000")})))
	}
	f.expect(f.listed(Listing{Limit: 2, Below: 5}), "[4 3]")
	f.expect(f.listed(Listing{Limit: 2, Above: 1, Oldest: true}), "[2 3]")
	f.expect(f.listed(Listing{Class: Spot, Start: orders[2].Created}), "[5 3]")
	f.expect(f.listed(Listing{Market: f.btc, End: orders[3].Created}), "[4 2]")
	f.expect(f.listed(Listing{Market: f.btc, Class: Spot}), "[]")
	f.expect(f.must(f.FindBySeq("x4", 4, nil)).ClientID, "n4")

	f.must(f.Fill(f.btc, 1, Fill{Qty: Unit / 2}))
	f.must(f.Cancel(f.btc, 1, ""))
	f.must(f.Cancel(f.btc, 2, ""))
	f.inject(Fault{Kind: ForgetCanceled})
	f.expect(f.listed(Listing{Class: Perpetuals}), "[6 2]")
	f.Heal()
	f.expect(f.listed(Listing{Class: Perpetuals}), "[6 4 2]")
	f.now = f.now.Add(2*time.Hour + time.Second)
	_, found := f.OrderNamed(nil, "n4", Latest)
	f.expect(fmt.Sprint(f.listed(Listing{Class: Perpetuals}), found), "[6 2] false")
}

func TestCountdown(t *testing.T) {
	f := newPerpetualFixture(t, Config{})
	f.must(f.Place(f.btc, NewOrder{Terms: limit(Buy, "1", "59000"), Label: "ours"}))
	f.place("", limit(Buy, "1", "59000"))
	openAfter := func(scope Scope, wait, pass time.Duration) int {
		if _, err := f.CancelAfter(scope, wait); err != nil {
			t.Fatal(err)
		}
		f.now = f.now.Add(pass)
		f.Tick()
		return f.btc.open
	}
	const s = time.Second
	f.expect([]int{
		openAfter(Scope{}, 10*s, 9*s), openAfter(Scope{}, 10*s, 9*s), openAfter(Scope{}, 0, 60*s),
		openAfter(Scope{Class: Spot}, s, s), openAfter(Scope{Label: "ours"}, s, s), openAfter(Scope{}, s, s),
	}, "[2 2 2 2 1 0]")
}

// BenchmarkFilledOrder is the core's share of an order that fills at once, with its events, and the memory that it keeps.
func BenchmarkFilledOrder(b *testing.B) {
	for _, symbol := range []string{"BTC-USDT", "BTC-USDT-PERP"} {
		b.Run(symbol, func(b *testing.B) {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			x := Open(Config{Now: time.Now, Symbols: SymbolsWithPerpetuals(0), Habits: Habits{ClientIDs: NeverFree}})
			m, name, n := x.byName[symbol], append(make([]byte, 0, 32), "twentycharacterslong"...), int64(1e9)
			for b.Loop() {
				n++
				order := NewOrder{ClientID: string(strconv.AppendInt(name, n, 10)), Terms: Terms{Side: Side(n % 2), Type: MarketOrder, Qty: Unit / 1000}}
				if _, err := x.Place(m, order); err != nil {
					b.Fatal(err)
				}
				x.Events()
			}
			runtime.GC()
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/float64(x.accepted.last), "kept-B/op")
		})
	}
}
