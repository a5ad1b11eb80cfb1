package okx

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/kit"
	"github.com/truefill/truefill/pkg/venue/scan"
)

// olderOrders is how many orders created before a time are searched for changes since: twice what can rest on one instrument.
const olderOrders = 1000

// orderList collects listings of orders. Of two rows for one order, the later stands.
type orderList struct {
	venue.Orders
	find  finder
	since time.Time
	index map[string]int
	// older counts the rows of orders that were created before since.
	older int
}

func (c *Client) newOrderList(ctx context.Context, priority venue.Priority, since time.Time) (*orderList, error) {
	return &orderList{find: c.finder(ctx, priority, nil), since: since.Truncate(time.Millisecond), index: map[string]int{}}, c.symbols.Need(ctx, priority)
}

func (l *orderList) read(s *scan.Scanner, raw func() []byte) (id scan.Value) {
	var row orderRow
	row.scan(s)
	if created := row.created.Time(); !created.IsZero() && created.Before(l.since) {
		l.older++
	}
	if updated := row.updated.Time(); foreign(row.kind, row.instrument) || (!updated.IsZero() && updated.Before(l.since)) {
		return row.id
	}
	report, err := row.report(pb.Source_REST, l.find(row.kind, row.instrument))
	if err != nil {
		l.Unreadable = append(l.Unreadable, venue.NewUnreadable(pb.Source_REST, err, raw()))
	} else if i, seen := l.index[report.GetVenueOrderId()]; seen {
		l.Reports[i] = report
	} else {
		l.index[report.GetVenueOrderId()], l.Reports = len(l.Reports), append(l.Reports, report)
	}
	return row.id
}

// OpenOrders lists the account's pending orders in spot and USDT swaps.
func (c *Client) OpenOrders(ctx context.Context) (venue.Orders, error) {
	list, err := c.newOrderList(ctx, venue.Poll, time.Time{})
	if err == nil {
		err = c.readPending(ctx, venue.Poll, url.Values{}, list)
	}
	if err != nil {
		return venue.Orders{}, err
	}
	return list.Orders, nil
}

func (c *Client) readPending(ctx context.Context, priority venue.Priority, query url.Values, into *orderList) error {
	return kit.Pages(func(cursor string) (string, error) {
		return c.page(ctx, priority, getPending, query, cursor, into.read)
	})
}

// Order looks one order up. By client id, OKX shows only the newest order to have used it.
func (c *Client) Order(ctx context.Context, priority venue.Priority, ref venue.OrderRef) (*pb.Report, error) {
	_, name := theirName(ref.Symbol)
	query := url.Values{"instId": {name}}
	switch {
	case isOrderID(ref.VenueOrderID):
		query.Set("ordId", ref.VenueOrderID)
	case ref.VenueOrderID == "" && isClientID(ref.ClientOrderID):
		query.Set("clOrdId", ref.ClientOrderID)
	default: // No order has such a name. It may stand for a trade that has no order.
		return nil, venue.ErrNotFound
	}
	list, err := c.newOrderList(ctx, priority, time.Time{})
	if err == nil {
		err = c.call(ctx, priority, getOrder, query, nil, func(s *scan.Scanner, raw func() []byte) { list.read(s, raw) })
	}
	switch {
	case err != nil:
		return nil, err
	case len(list.Unreadable) > 0:
		return nil, &venue.UnreadableError{Row: list.Unreadable[0]}
	case len(list.Reports) != 1: // Only OKX's own code is evidence that there is no such order.
		return nil, errors.New("the venue answered a lookup with neither an order nor an error")
	}
	return list.Reports[0], nil
}

// OrdersSince lists the symbol's orders that changed at or after since. OKX's history goes by creation, so
// of the ended orders that were created before since, only the newest olderOrders are looked at.
func (c *Client) OrdersSince(ctx context.Context, symbol string, since time.Time) (venue.Orders, error) {
	list, err := c.newOrderList(ctx, venue.Doubt, since)
	if err == nil { // Pending orders come first, so that one that ends meanwhile is met in the history.
		err = c.readPending(ctx, venue.Doubt, about(symbol), list)
	}
	if err == nil && !c.within(historyReach, since) {
		err = c.readHistory(ctx, getOldHistory, symbol, list)
	}
	if err == nil {
		err = c.readHistory(ctx, getHistory, symbol, list)
	}
	if err != nil {
		return venue.Orders{}, err
	}
	return list.Orders, nil
}

func (c *Client) readHistory(ctx context.Context, e *endpoint, symbol string, into *orderList) error {
	into.older = 0
	return kit.Pages(func(cursor string) (string, error) {
		if into.older >= olderOrders {
			return "", nil
		}
		return c.page(ctx, venue.Doubt, e, about(symbol), cursor, into.read)
	})
}
