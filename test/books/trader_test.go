package books

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/test/harness"
)

const feeSymbol = "BNB-USDT"

var (
	strategies = []string{"carry", "maker", "trend"}
	happenings = []string{"trade", "flip", "funding", "liquidation", "deleveraging", "transfer", "opening inventory", "bust", "third-asset fee"}
	prices     = map[string]int{"BTC-USDT": 60000, "ETH-USDT": 3000, "BTC-USDT-PERP": 60000, "ETH-USDT-PERP": 3000}
)

// trader has random things happen to one account, one after another.
type trader struct {
	record
	account string
	venue   *sim.Client
	random  *rand.Rand
	traded  []string
	// did counts the happenings.
	did map[string]int
}

func newTrader(t *testing.T, account string, venue *sim.Client, seed uint64) *trader {
	tr := &trader{
		record:  record{strategies: map[string]string{}, feePrice: "600", penaltyInFee: account == "bybit"},
		account: account, venue: venue, did: map[string]int{},
		random: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(account))))), traded: []string{"BTC-USDT", "ETH-USDT"},
	}
	if account != "binance" {
		tr.traded = []string{"BTC-USDT", "BTC-USDT-PERP", "BTC-USDT-PERP", "ETH-USDT-PERP"}
	}
	ok(t, venue.PayFeesIn(t.Context(), "BNB")) // That lists it.
	return tr
}

func (tr *trader) read(t *testing.T) record {
	rec, ctx := tr.record, t.Context()
	rec.orders, rec.funding, rec.symbols = must(tr.venue.Orders(ctx))(t), must(tr.venue.Cash(ctx))(t), must(tr.venue.Symbols(ctx))(t)
	return rec
}

func (tr *trader) pick(from []string) string { return from[tr.random.IntN(len(from))] }

func (tr *trader) size() string { return big.NewRat(int64(1+tr.random.IntN(200)), 100).FloatString(2) }

func (tr *trader) price(symbol string) string {
	return fmt.Sprint(prices[symbol] * (900 + tr.random.IntN(200)) / 1000)
}

func (tr *trader) play(t *testing.T, client *truefill.Client, steps int) {
	for range steps {
		symbol := tr.pick(tr.traded)
		ok(t, tr.venue.MovePrice(t.Context(), symbol, tr.price(symbol)))
		switch draw, perpetual := tr.random.IntN(100), pb.IsPerpetual(symbol); {
		case draw < 15 && perpetual:
			tr.fund(t, symbol)
		case draw < 30 && perpetual:
			tr.force(t, symbol)
		case draw >= 30 && draw < 42:
			tr.transfer(t, client, symbol)
		default:
			tr.trade(t, client, symbol, draw >= 95)
		}
		nextStamp(time.Now())
	}
}

// whileDown is what the venue does while Truefill is dead.
func (tr *trader) whileDown(t *testing.T) {
	if symbol := tr.traded[1]; pb.IsPerpetual(symbol) {
		tr.fund(t, symbol)
		nextStamp(time.Now())
		tr.force(t, symbol)
	}
}

func (tr *trader) trade(t *testing.T, client *truefill.Client, symbol string, busted bool) {
	ctx := t.Context()
	ok(t, tr.venue.PayFeesIn(ctx, tr.pick([]string{"BNB", ""})))
	intent := &pb.Intent{Account: tr.account, Strategy: tr.pick(strategies), Symbol: symbol, Side: pb.Side(1 + tr.random.IntN(2)), Qty: tr.size()}
	before := reckon(tr.read(t)).of(symbol, intent.GetStrategy()).qty
	var order *pb.Order
	harness.Eventually(t, func() error { // On a slow machine an order can expire unsent.
		intent.Key = fmt.Sprint("order-", len(tr.strategies))
		reply, err := client.PlaceAndWait(ctx, intent)
		if order = reply.GetOrder(); order != nil {
			tr.strategies[order.GetOrderId()] = intent.GetStrategy()
		}
		if order.GetStatus() != pb.Status_FILLED {
			return errors.Join(err, fmt.Errorf("the order is not filled: %v", order))
		}
		return nil
	})
	tr.did["trade"]++
	if after := reckon(tr.read(t)).of(symbol, intent.GetStrategy()).qty; before.Sign()*after.Sign() < 0 {
		tr.did["flip"]++
	}
	if strings.Contains(fmt.Sprint(order.GetFees()), "BNB") {
		tr.did["third-asset fee"]++
	}
	if busted { // Truefill learns of it only after more has happened, and must then share that anew.
		must(tr.venue.Bust(ctx, sim.BustRequest{Ref: sim.Ref{Order: order.GetOrderId()}}))(t)
		tr.did["bust"]++
		nextStamp(time.Now())
		tr.trade(t, client, symbol, false) // Only a later trade shows that REST is not lagging.
	}
}

// held is the size of the account's position at the venue.
func (tr *trader) held(t *testing.T, symbol string) *big.Rat {
	for _, p := range must(tr.venue.Positions(t.Context()))(t) {
		if p.Symbol == symbol {
			return abs(number(p.Qty))
		}
	}
	return new(big.Rat)
}

func (tr *trader) fund(t *testing.T, symbol string) {
	if tr.held(t, symbol).Sign() > 0 {
		must(tr.venue.Fund(t.Context(), sim.FundRequest{Symbol: symbol, Rate: tr.pick([]string{"0.0001", "-0.0007"})}))(t)
		tr.did["funding"]++
	}
}

func (tr *trader) force(t *testing.T, symbol string) {
	request, held := sim.LiquidateRequest{Symbol: symbol, ADL: tr.random.IntN(3) == 0}, tr.held(t, symbol)
	if part := tr.size(); number(part).Cmp(held) < 0 {
		request.Qty = part
	}
	what := "deleveraging"
	if !request.ADL {
		what, request.Penalty = "liquidation", tr.pick([]string{"", "7.5"})
	}
	if held.Sign() > 0 {
		must(tr.venue.Liquidate(t.Context(), request))(t)
		tr.did[what]++
	}
}

func (tr *trader) transfer(t *testing.T, client *truefill.Client, symbol string) {
	pair := tr.random.Perm(len(strategies))
	move, what := transfer{symbol: symbol, from: strategies[pair[0]], to: strategies[pair[1]], qty: tr.size(), price: tr.price(symbol)}, "transfer"
	if !pb.IsPerpetual(symbol) && tr.random.IntN(2) == 0 {
		move.from, what = "", "opening inventory"
	} else { // An operator hands on a part of what there is.
		held := &reckon(tr.read(t)).of(symbol, move.from).qty
		if move.qty = over(held, big.NewRat(3, 1)).FloatString(2); number(move.qty).Sign() == 0 {
			return
		}
	}
	reply := must(client.Transfer(t.Context(), &pb.TransferRequest{
		Account: tr.account, Key: fmt.Sprint("transfer-", len(tr.transfers)), Symbol: symbol, From: move.from, To: move.to, Qty: move.qty, Price: move.price, Reason: "test",
	}))(t)
	move.at = pb.Time(reply.GetMove().GetVenueTime())
	tr.transfers = append(tr.transfers, move)
	tr.did[what]++
	nextStamp(move.at)
}
