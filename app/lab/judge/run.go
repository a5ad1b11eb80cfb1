package judge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/truefill/truefill/app/lab/sandbox"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/store/ledger"
	"github.com/truefill/truefill/pkg/store/warehouse"
)

const analyticsPatience = 2 * time.Minute

// Run judges a sandbox that nobody is trading on, given the answers to all its intents.
func Run(ctx context.Context, r *sandbox.Sandbox, answers []Answer) (Verdict, error) {
	j := newJudge(answers)
	if err := r.Sim.EachOrder(ctx, func(order sim.Order) error { j.venueOrder(order); return nil }); err != nil {
		return Verdict{}, err
	}
	for order, err := range r.Client.List(ctx, &pb.ListRequest{}) {
		if err != nil {
			return Verdict{}, fmt.Errorf("list the orders: %w", err)
		}
		j.ourOrder(order)
	}
	j.endOrders()

	paid, err := r.Sim.Cash(ctx)
	if err != nil {
		return Verdict{}, err
	}
	positions, err := r.Client.Positions(ctx, &pb.AccountQuery{})
	if err != nil {
		return Verdict{}, fmt.Errorf("read the positions: %w", err)
	}
	j.positions(paid, positions.GetPerpetuals())
	j.protection(answers, positions.GetPositions())

	fills, payments, err := readLedger(ctx, r, j.attribution.addMove)
	if err != nil {
		return Verdict{}, err
	}
	symbols, err := r.Sim.Symbols(ctx)
	if err != nil {
		return Verdict{}, err
	}
	j.shares(paid, symbols)
	j.holdings("the fsm", positions.GetPositions())
	j.store("the ledger", fills)
	j.funding("the ledger", paid, payments)

	analyst, err := r.Analyst()
	if err != nil || analyst == "" {
		return j.Verdict, err
	}
	if fills, payments, err = readClickHouse(ctx, r, analyst); err != nil {
		return Verdict{}, fmt.Errorf("read ClickHouse: %w", err)
	}
	j.store("ClickHouse", fills)
	j.funding("ClickHouse", paid, payments)
	var rows []*pb.Holding
	if err := eachRow(ctx, analyst, "positions WHERE account = '"+sandbox.Account+"'", "strategy, symbol, qty, funding", func(c []string) {
		rows = append(rows, &pb.Holding{Strategy: c[0], Symbol: c[1], Qty: c[2], Funding: c[3]})
	}); err != nil {
		return Verdict{}, fmt.Errorf("read ClickHouse: %w", err)
	}
	j.holdings("ClickHouse", rows)
	j.ClickHouse = true
	return j.Verdict, nil
}

// readLedger reads the whole ledger, and so checks its chain too.
func readLedger(ctx context.Context, r *sandbox.Sandbox, moved func(*pb.PositionMove)) (map[fill]int, map[payment]int, error) {
	l, err := ledger.Connect(ctx, r.Conn, sandbox.Account)
	if err != nil {
		return nil, nil, err
	}
	fills, payments := map[fill]int{}, map[payment]int{}
	count := func(orderID string, t *pb.Trade, times int) {
		fills[newFill(orderID, t.GetTradeId(), t.GetQty(), t.GetPrice(), t.GetFee(), t.GetFeeAsset()).paid(t.GetQuoteQty(), t.GetQuoteAsset())] += times
	}
	return fills, payments, l.Source().WalkRaw(ctx, l.Start(), func(record *pb.Record, _ *pb.Position, _ []byte) error {
		for _, e := range record.GetEvents() {
			if trade := e.GetTraded().GetTrade(); trade != nil {
				count(e.GetOrderId(), trade, 1)
			}
			if move := e.GetPositionMoved(); move != nil {
				moved(move)
			}
			if restated := e.GetTradeRestated(); restated != nil {
				count(e.GetOrderId(), restated.GetWas(), -1)
				count(e.GetOrderId(), restated.GetNow(), 1)
			}
			if cash := e.GetCashBooked(); cash.GetKind() == pb.CashEntry_FUNDING {
				payments[newPayment(cash.GetEntryId(), cash.GetSymbol(), cash.GetAsset(), cash.GetAmount())]++
			}
			for _, trade := range e.GetCorrected().GetVoided() {
				count(e.GetOrderId(), trade, -1)
			}
		}
		return nil
	})
}

// fillsAsPaid leaves empty what follows from the rest, as the venue's record does.
const fillsAsPaid = `(SELECT *, if(quote_qty = notional, '', toString(quote_qty)) AS paid,
	if(quote_asset = splitByChar('-', symbol)[2], '', quote_asset) AS paid_in FROM fills)`

func readClickHouse(ctx context.Context, r *sandbox.Sandbox, analyst string) (map[fill]int, map[payment]int, error) {
	waiting, cancel := context.WithTimeout(ctx, analyticsPatience)
	defer cancel()
	if err := r.Client.AwaitAnalytics(waiting); err != nil {
		return nil, nil, err
	}
	fills, payments := map[fill]int{}, map[payment]int{}
	return fills, payments, errors.Join(
		eachRow(ctx, analyst, fillsAsPaid, "order_id, trade_id, qty, price, fee, fee_asset, paid, paid_in", func(c []string) {
			fills[newFill(c[0], c[1], c[2], c[3], c[4], c[5]).paid(c[6], c[7])]++
		}),
		eachRow(ctx, analyst, "cash_entries WHERE kind = 'FUNDING'", "entry_id, symbol, asset, amount", func(c []string) { payments[newPayment(c[0], c[1], c[2], c[3])]++ }),
	)
}

func eachRow(ctx context.Context, analyst, view, columns string, visit func(cells []string)) error {
	var rows strings.Builder
	if err := warehouse.Query(ctx, analyst, "SELECT "+columns+" FROM "+view, &rows, warehouse.TSV); err != nil {
		return err
	}
	for row := range strings.Lines(rows.String()) {
		cells := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		if len(cells) != strings.Count(columns, ",")+1 {
			return fmt.Errorf("%q is not a row of %s", row, view)
		}
		visit(cells)
	}
	return nil
}
