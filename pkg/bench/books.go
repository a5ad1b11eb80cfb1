package bench

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/warehouse"
)

// outcome is what became of one order.
type outcome struct{ status, side, executed, quote string }

// record is the simulator's account of a run.
type record struct {
	orders   map[string]outcome // By client order id.
	trades   int
	qty, fee dec.D
}

func (r *record) add(order sim.Order) error {
	if _, twice := r.orders[order.ClientOrderID]; twice {
		return fmt.Errorf("the venue has two orders with the id %s", order.ClientOrderID)
	}
	var quote dec.D
	for _, trade := range order.Trades {
		quote = quote.Add(dec.Of(trade.Qty).Mul(dec.Of(trade.Price)))
		r.trades, r.qty, r.fee = r.trades+1, r.qty.Add(dec.Of(trade.Qty)), r.fee.Add(dec.Of(trade.Fee))
	}
	r.orders[order.ClientOrderID] = outcome{order.Status, order.Side, dec.Of(order.ExecutedQty).String(), quote.String()}
	return nil
}

// compare fails unless ours are exactly the venue's orders, and as many as were placed. It empties the record.
func (r *record) compare(ours iter.Seq2[*pb.Order, error], placed int) error {
	if len(r.orders) != placed {
		return fmt.Errorf("%d orders were placed, and the venue has %d", placed, len(r.orders))
	}
	for order, err := range ours {
		if err != nil {
			return err
		}
		theirs, known := r.orders[clientOrderID(order)]
		if !known {
			return fmt.Errorf("our books hold order %s, which the venue does not", order.GetOrderId())
		}
		var quote dec.D
		for _, leg := range order.GetLegs() {
			quote = quote.Add(dec.Of(leg.GetTradedQuote()))
		}
		booked := outcome{order.GetStatus().String(), order.GetSide().String(), dec.Of(order.GetExecutedQty()).String(), quote.String()}
		if booked != theirs {
			return fmt.Errorf("order %s is %+v in our books, and %+v at the venue", order.GetOrderId(), booked, theirs)
		}
		delete(r.orders, clientOrderID(order))
	}
	if len(r.orders) > 0 {
		return fmt.Errorf("our books lack %d of the venue's orders", len(r.orders))
	}
	return nil
}

func (in *instance) checkBooks(ctx context.Context, r *Result) error {
	venue := &record{orders: map[string]outcome{}}
	if err := in.sim.EachOrder(ctx, venue.add); err != nil {
		return err
	}
	if err := venue.compare(in.client.List(ctx, &pb.ListRequest{}), idleOrders+r.Orders); err != nil {
		return err
	}
	r.OrdersChecked = idleOrders + r.Orders
	if !r.Analytics {
		return nil
	}
	var totals strings.Builder
	if err := warehouse.Query(ctx, in.analyst, "SELECT count(), sum(qty), sum(fee) FROM fills", &totals, warehouse.TSV); err != nil {
		return err
	}
	if want := fmt.Sprintf("%d\t%s\t%s\n", venue.trades, venue.qty, venue.fee); totals.String() != want {
		return fmt.Errorf("the count, quantity and fees of fills are %q in ClickHouse, and %q at the venue", totals.String(), want)
	}
	return nil
}

func clientOrderID(order *pb.Order) string {
	if len(order.GetLegs()) == 0 {
		return ""
	}
	return order.GetLegs()[0].GetClientOrderId()
}
