package book

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

const spot = "ETH-USDT"

// accountant is a book with a clock, and the sums of its postings.
type accountant struct {
	*follower
	now    time.Time
	posted map[string]*Posting
}

func newAccountant(t *testing.T) *accountant {
	return &accountant{follow(t), time.Unix(1e9, 0), map[string]*Posting{}}
}

func (a *accountant) apply(id model.OrderID, kinds ...model.Kind) {
	record, version := &Record{}, uint32(0)
	if entry := a.Get(id); entry != nil {
		version = entry.Version
	}
	for _, kind := range kinds {
		if id != "" {
			version++
		}
		record.Events = append(record.Events, &model.Event{OrderID: id, Version: version, Status: model.PartiallyFilled, RecordedAt: a.now, Kind: kind})
	}
	changes, err := a.ApplyRecord(record, &model.Position{Seq: a.Position.GetSeq() + 1})
	if err != nil {
		a.t.Fatal(err)
	}
	for _, p := range changes.Postings {
		sum := a.posted[p.Strategy]
		if sum == nil {
			sum = &Posting{}
		}
		sum.Qty, sum.Cost, sum.PnL, sum.FeesPaid = sum.Qty.Add(p.Qty), sum.Cost.Add(p.Cost), sum.PnL.Add(p.PnL), sum.FeesPaid.Add(p.FeesPaid)
		addAll(&sum.Unvalued, p.Unvalued, 1)
		a.posted[p.Strategy] = sum
	}
}

func spotIntent(strategy, qty string) *model.Intent {
	intent := fill{strategy: strategy, qty: qty}.intent()
	intent.Symbol = spot
	return intent
}

// trade is an order of its own, whose ID is the trade's.
func (a *accountant) trade(strategy, qty, price, fee, asset string) *model.Trade {
	a.now = a.now.Add(time.Second)
	trade := fill{strategy, qty, price, a.now.Unix()}.trade()
	trade.Fee, trade.FeeAsset = dec.Given(dec.Of(fee)), asset
	a.apply(model.OrderID(trade.TradeID), &model.Accepted{Intent: spotIntent(strategy, qty)}, &model.Traded{VenueFact: model.VenueFact{VenueOrderID: "v", Trade: trade}})
	return trade
}

func (a *accountant) restate(was *model.Trade, fee, asset string) *model.Trade {
	now := *was
	now.Fee, now.FeeAsset = dec.Given(dec.Of(fee)), asset
	a.apply(model.OrderID(was.TradeID), &model.TradeRestated{Was: was, Now: &now})
	return &now
}

func (a *accountant) void(trade *model.Trade) {
	a.apply(model.OrderID(trade.TradeID), &model.Correction{Voided: []*model.Trade{trade}})
}

// quote takes symbols and their prices, in turn.
func (a *accountant) quote(prices ...string) {
	quotes := &model.Quotes{BySymbol: map[string]*model.Quote{}}
	for i := 0; i < len(prices); i += 2 {
		quotes.BySymbol[prices[i]] = &model.Quote{Bid: dec.Of(prices[i+1]), Ask: dec.Of(prices[i+1])}
	}
	a.apply("", quotes)
}

func (a *accountant) expect(strategy, want string) {
	a.t.Helper()
	h := a.Holding(strategy, spot)
	if got := fmt.Sprintf("%s at %s, realised %s, fees %s %v", h.Qty, h.EntryPrice, h.RealizedPnl, h.FeesPaid, h.UnvaluedFees); got != want {
		a.t.Errorf("%q has %s; want %s", strategy, got, want)
	}
}

func TestAFeeInTheBaseAssetIsWorthItsTradesPrice(t *testing.T) {
	a := newAccountant(t)
	bought := a.trade("s", "10", "100", "0.1", "ETH")
	a.trade("s", "-5", "120", "0.6", "USDT")
	a.quote(spot, "500")
	a.expect("s", "4.9 at 100, realised 100, fees 10.6 map[]")
	a.restate(bought, "3", "USDT")
	a.expect("s", "5 at 100, realised 100, fees 3.6 map[]")
}

func TestAThirdFeeKeepsTheWorthThatItWasPaidAt(t *testing.T) {
	a := newAccountant(t)
	first := a.trade("s", "1", "100", "2", "BNB")
	a.expect("s", "1 at 100, realised 0, fees 0 map[BNB:2]")
	a.restart()
	a.quote("BNB-USDT", "5")
	a.quote("BNB-USDT", "7")
	a.restart()
	a.trade("s", "1", "100", "1", "BNB")
	a.expect("s", "2 at 100, realised 0, fees 17 map[]")
	first = a.restate(first, "4", "BNB")
	a.expect("s", "2 at 100, realised 0, fees 27 map[]")
	a.void(first)
	a.now = a.now.Add(time.Minute)
	a.trade("s", "1", "100", "1", "BNB")
	a.expect("s", "2 at 100, realised 0, fees 7 map[BNB:1]")
}

func TestAFeeAssetNeedsNoPairWithTheQuoteAsset(t *testing.T) {
	for want, prices := range map[string][]string{
		"0.5 map[]": {"USDT-FEE", "4"}, "600 map[]": {"FEE-BTC", "0.01", "BTC-USDT", "30000"}, "8 map[]": {"FEE-USDC", "5", "USDT-USDC", "1.25"},
		"0 map[FEE:2]": {"FEE-BTC", "0.01", "FEE-USDT-PERP", "3"},
	} {
		a := newAccountant(t)
		a.trade("s", "1", "100", "2", "FEE")
		a.quote(prices...)
		a.expect("s", "1 at 100, realised 0, fees "+want)
	}
}

// crowd gives the account very many spot positions.
func (a *accountant) crowd() {
	for i := range recentLots / fewestLots {
		a.keepBasis(owner{"idle", fmt.Sprintf("C%d-USDT", i)}, &basis{})
	}
}

func TestABusyPositionAmongVeryManyTakesABustExactly(t *testing.T) {
	a := newAccountant(t)
	a.crowd()
	a.lots = recentLots - 100
	a.trade("s", "1", "100", "0", "")
	dear := a.trade("s", "1", "200", "0", "")
	for range 200 {
		a.trade("s", "-0.001", "110", "0", "")
	}
	a.void(dear)
	a.expect("s", "0.8 at 100, realised 2, fees 0 map[]")

	a.lots += recentLots
	a.quote(spot, "100")
	if kept := a.costs[owner{"s", spot}].lots; cap(kept) > 2*fewestLots {
		t.Errorf("once it is idle, it keeps room for %d lots", cap(kept))
	}
	a.expect("s", "0.8 at 100, realised 2, fees 0 map[]")
}

func TestASpotPositionSaysThatItHasADisputedFill(t *testing.T) {
	a := newAccountant(t)
	id := model.OrderID(a.trade("s", "1", "100", "0", "").TradeID)
	a.trade("other", "1", "100", "0", "")
	a.apply(id, &model.Disputed{})
	if a.restart(); !a.Holding("s", spot).Disputed || a.Holding("other", spot).Disputed {
		t.Errorf("the holdings are %+v", a.Holdings())
	}
	if a.apply(id, &model.DisputeEnded{}); a.Holding("s", spot).Disputed {
		t.Error("it is still disputed")
	}
}

func TestTheFirstFormatsLiquidationsAreNeverShared(t *testing.T) {
	for format, want := range map[uint32]int{formatWithoutShares: 0, formatWithoutShares + 1: 1} {
		f := follow(t, fill{"s", "1", "100", 1})
		forced := fill{"", "-1", "90", 3}
		_, err := f.ApplyRecord(&Record{FormatVersion: format, Events: []*model.Event{
			{OrderID: "forced", Version: 1, Kind: &model.ExternalSeen{Intent: forced.intent()}},
			{OrderID: "forced", Version: 2, Kind: &model.Traded{VenueFact: model.VenueFact{Origin: pb.Origin_LIQUIDATION, Trade: forced.trade()}}},
		}}, &model.Position{Seq: 2})
		f.book(fill{"s", "1", "100", 2})
		if moves := f.NextShares(func(string) dec.D { return dec.D{} }); err != nil || len(moves) != want {
			t.Errorf("format %d gives %v, %v", format, moves, err)
		}
	}
}

// With BNB at a fixed 5, profit less fees must be the cash flow, whatever is late, restated, reclaimed or no longer kept.
func TestProfitAndPostingsAlwaysAddUpToTheCash(t *testing.T) {
	for seed := range uint64(60) {
		random, a := rand.New(rand.NewPCG(seed, 0)), newAccountant(t)
		if seed%2 == 1 {
			a.crowd()
		}
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		var trades []*model.Trade
		for range 80 {
			a.lots += thinEvery * (seed % 2) // As if the others had traded.
			i := random.IntN(max(1, len(trades)))
			switch choice := random.IntN(10); {
			case choice < 6 || len(trades) == 0:
				trades = append(trades, a.trade(pick("", "s"), pick("3", "1.7", "-2", "-0.3"), pick("99.5", "100", "107"), pick("0", "0.01", "-0.002"), pick("ETH", "USDT", "BNB")))
			case choice == 6:
				trades[i] = a.restate(trades[i], pick("0", "0.03"), pick("ETH", "USDT", "BNB"))
			case choice == 7:
				a.void(trades[i])
				trades = append(trades[:i], trades[i+1:]...)
			case choice == 8:
				a.quote("BNB-USDT", "5")
			default:
				if entry := a.Get(model.OrderID(trades[i].TradeID)); entry.Intent.Strategy == "" {
					a.apply(entry.ID, &model.Reclaimed{Intent: spotIntent("s", signed(dec.Of("1"), entry.Intent.Side).String())})
				}
			}
		}
		a.quote("BNB-USDT", "5")
		for _, h := range a.Holdings() {
			posted, flow := a.posted[h.Strategy], h.Cash.Sub(h.Fees["BNB"].Mul(dec.Of("5")))
			if !h.RealizedPnl.Sub(h.Cost).Sub(h.FeesPaid).Equal(flow) || len(h.UnvaluedFees) > 0 || anyAmount(posted.Unvalued) ||
				!posted.Qty.Equal(h.Qty) || !posted.Cost.Equal(h.Cost) || !posted.PnL.Equal(h.RealizedPnl.D) || !posted.FeesPaid.Equal(h.FeesPaid) {
				t.Fatalf("seed %d: the cash flow is %s, the holding %+v, and its postings %+v", seed, flow, h, posted)
			}
		}
	}
}

func TestProRataPartsAddUpAndStayNearTheirShares(t *testing.T) {
	random, step := rand.New(rand.NewPCG(1, 0)), dec.Of("0.01")
	for range 2000 {
		capped := random.IntN(2) == 0
		weights := make([]Share, 1+random.IntN(6))
		for i := range weights {
			if weights[i].Qty = dec.Of(fmt.Sprintf("%d.%03d", random.IntN(2), 1+random.IntN(999))); !capped && random.IntN(3) == 0 {
				weights[i].Qty = weights[i].Qty.Neg()
			}
		}
		total := sumOf(weights)
		if total.IsZero() {
			continue
		}
		amount := total.Mul(dec.Of(fmt.Sprintf("-0.%03d", random.IntN(1000)))).Trunc(3)
		if random.IntN(4) == 0 {
			amount = total.Neg()
		}
		left := amount
		for i, part := range proRata(amount, weights, step, capped) {
			left = left.Sub(part)
			if off := part.Sub(scaled(amount, weights[i].Qty, total).D).Abs(); off.GreaterThan(step.Add(step)) || (capped && part.Abs().GreaterThan(weights[i].Qty)) {
				t.Fatalf("part %d of %s by %v is %s", i, amount, weights, part)
			}
		}
		if !left.IsZero() {
			t.Fatalf("%s of %s by %v goes to nobody", left, amount, weights)
		}
	}
}
