package exchange

import (
	"fmt"
	"testing"
)

func TestAmendLowersAndRenames(t *testing.T) {
	f := newFixture(t, modest())
	id, other := f.place("a", limit(Buy, "1", "59000")).ID, f.place("b", limit(Sell, "1", "61000")).ID
	f.must(f.Fill(f.btc, id, Fill{Qty: amount("0.2")}))
	before := f.stamped
	for qty, want := range map[string]Code{"2": QtyIncrease, "1": NoChange, "0": BadQty, "0.500001": BadQty, "0.00001": BadNotional} {
		f.expect(codeOf(f.Amend(f.btc, id, amount(qty), "a")), string(want))
	}
	f.expect(codeOf(f.Amend(f.btc, id, amount("0.5"), "b")), string(DuplicateClientID))
	f.expect(f.must(f.Amend(f.btc, id, amount("0.5"), "c")).Remaining(), "0.3")
	f.expect(f.balances(), "[{BTC 1.1998 1} {USDT 70500 17700}]")

	past, hadA := f.OrderByClientID(f.btc, "a", before)
	_, hasA := f.OrderByClientID(f.btc, "a", Latest)
	present, hasC := f.OrderByClientID(f.btc, "c", Latest)
	f.expect(fmt.Sprint(past.Qty, hadA, hasA, present.Qty, hasC), "1 true false 0.5 true")
	f.expect(codeOf(f.Amend(f.btc, other, amount("0.5"), "c")), string(DuplicateClientID))
	f.place("a", limit(Buy, "0.1", "50000")) // The old id is free again.

	ended := f.must(f.Amend(f.btc, id, amount("0.1"), "c"))
	f.expect(fmt.Sprint(summary(ended), " ", ended.Qty), "FILLED 0.2 11800 0.2")
	f.checkLocked("5000")
}

func (f *fixture) checkLocked(quote string) {
	f.t.Helper()
	all, _ := f.Balances(Latest)
	f.expect(all[1].Locked, quote)
}

func (f *fixture) moveTo(price string) {
	f.t.Helper()
	f.must(Order{}, f.MovePrice(f.btc, amount(price)))
}

func (f *fixture) state(id int64) string {
	o, _ := f.Order(f.btc, id, Latest)
	if o.Expiry == SelfTrade {
		return fmt.Sprint("PREVENTED ", o.Executed)
	}
	return fmt.Sprint(o.Status, " ", o.Executed)
}

func TestTriggers(t *testing.T) {
	for _, c := range []struct {
		side           Side
		trigger        Trigger
		at, near, past string
	}{
		{Sell, StopLoss, "59000", "59000.01", "61000"}, {Buy, StopLoss, "61000", "60999.99", "59000"},
		{Sell, TakeProfit, "61000", "60999.99", "59000"}, {Buy, TakeProfit, "59000", "59000.01", "61000"},
	} {
		f := newFixture(t, modest())
		terms := Terms{Side: c.side, Type: MarketOrder, Qty: Unit, Trigger: c.trigger, TriggerPrice: amount(c.past)}
		f.expect(codeOf(f.Place(f.btc, NewOrder{Terms: terms})), string(WouldTrigger))
		terms.TriggerPrice = amount(c.at)
		id := f.place("a", terms).ID
		f.expect(codeOf(f.Fill(f.btc, id, Fill{})), string(Invalid))
		f.moveTo(c.near)
		f.expect(f.state(id), "NEW 0")
		f.moveTo(c.at)
		f.expect(f.state(id), "FILLED 1")
		f.checkLocked("0")
	}
}

func TestAPriceThatJumpsPastAStop(t *testing.T) {
	f := newFixture(t, modest())
	sell := limit(Sell, "1", "58900")
	sell.Trigger, sell.TriggerPrice = StopLoss, amount("59000")
	rests := f.place("rests", sell).ID
	dear := f.place("dear", Terms{Type: MarketOrder, Qty: Unit, Trigger: StopLoss, TriggerPrice: amount("61000")}).ID
	f.moveTo("60500") // Its limit is marketable, and it is still held.
	f.moveTo("50000")
	f.expect(f.state(rests), "NEW 0")
	f.must(f.Fill(f.btc, rests, Fill{Qty: amount("0.1")}))
	f.moveTo("900000")
	f.expect(f.state(rests)+", "+f.state(dear), "FILLED 1, EXPIRED 0")
}

func TestSelfTradePrevention(t *testing.T) {
	for _, c := range []struct {
		thin  bool
		mode  Prevention
		price string
		want  string // The taker, then the near and the far ask.
	}{
		{false, ExpireBoth, "", "FILLED 1, NEW 0, NEW 0"},
		{false, ExpireBoth, "80000", "FILLED 1, NEW 0, NEW 0"},
		{true, NoPrevention, "60001", "PARTIALLY_FILLED 0.75, NEW 0, NEW 0"},
		{true, ExpireMaker, "60001", "PARTIALLY_FILLED 0.75, PREVENTED 0, NEW 0"},
		{true, ExpireMaker, "80000", "PARTIALLY_FILLED 0.75, PREVENTED 0, PREVENTED 0"},
		{true, ExpireMaker, "", "EXPIRED 0.75, PREVENTED 0, NEW 0"},
		{true, ExpireTaker, "80000", "PREVENTED 0.25, NEW 0, NEW 0"},
		{true, ExpireBoth, "80000", "PREVENTED 0.25, PREVENTED 0, NEW 0"},
	} {
		f := newFixture(t, Config{})
		far, near := f.place("far", limit(Sell, "1", "70000")).ID, f.place("near", limit(Sell, "1", "60000.01")).ID
		if c.thin {
			f.inject(Fault{Kind: ThinBook})
		}
		terms := Terms{Type: MarketOrder, Qty: Unit, SelfTrade: c.mode}
		if c.price != "" {
			terms.Type, terms.Price = Limit, amount(c.price)
		}
		f.expect(f.state(f.place("taker", terms).ID)+", "+f.state(near)+", "+f.state(far), c.want)
	}
}

func TestAnOrderLeftAtTheMarketIsMet(t *testing.T) {
	f := newFixture(t, Config{})
	f.inject(Fault{Kind: ThinBook})
	bid := f.place("bid", limit(Buy, "1", "60010")).ID
	f.Heal()
	ask := limit(Sell, "1", "60005")
	ask.Type, ask.SelfTrade = PostOnly, ExpireMaker
	f.expect(codeOf(f.Place(f.btc, NewOrder{Terms: ask})), string(WouldTake))
	ask.Type = Limit
	f.expect(f.state(f.place("ask", ask).ID)+", "+f.state(bid), "NEW 0, PREVENTED 0.75")
}
