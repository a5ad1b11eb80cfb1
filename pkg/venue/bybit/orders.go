package bybit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/kit"
	"github.com/truefill/truefill/pkg/venue/scan"
)

const (
	// realtimePath has the open orders, and the last 500 that ended since Bybit restarted. historyPath has the ended ones, later.
	realtimePath = "/v5/order/realtime"
	historyPath  = "/v5/order/history"
	orderPage    = "50"
	// earlierPages bounds the search for orders that were created before a time, and ended after it.
	earlierPages = 5
)

// orderList gathers the orders of several pages and queries, each in its newest state.
type orderList struct {
	venue.Orders
	client *Client
	index  map[[2]string]int
}

func (c *Client) newOrderList() *orderList { return &orderList{client: c, index: map[[2]string]int{}} }

func (l *orderList) reader(category string, name namer) eachRow {
	var r row
	return func(s *scan.Scanner, raw func() []byte) {
		if r.scan(s); r.outOfScope(category) {
			return
		}
		report, err := r.order(pb.Source_REST, name(r.symbol))
		if err != nil {
			l.Unreadable = append(l.Unreadable, venue.NewUnreadable(pb.Source_REST, err, raw()))
			return
		}
		l.client.noteActivity(r.updatedTime.Time())
		key := [2]string{report.Symbol, report.VenueOrderId}
		if i, seen := l.index[key]; !seen {
			l.index[key], l.Reports = len(l.Reports), append(l.Reports, report)
		} else if !pb.Time(report.VenueTime).Before(pb.Time(l.Reports[i].VenueTime)) && (report.Status.Final() || !l.Reports[i].Status.Final()) {
			l.Reports[i] = report
		}
	}
}

// OpenOrders is the complete list for the account: spot, and the USDT perpetuals.
func (c *Client) OpenOrders(ctx context.Context) (venue.Orders, error) {
	if err := c.catalog.Need(ctx, venue.Poll); err != nil {
		return venue.Orders{}, err
	}
	open := c.newOrderList()
	for _, category := range categories {
		q := ask(realtimePath, venue.Poll).whole(category).with("limit", orderPage)
		if err := c.list(ctx, q, open.reader(category, c.listed(ctx, venue.Poll, category))); err != nil {
			return venue.Orders{}, err
		}
	}
	return open.Orders, nil
}

// Order looks one order up. Bybit answers for one that it does not know with an empty list.
func (c *Client) Order(ctx context.Context, priority venue.Priority, ref venue.OrderRef) (*pb.Report, error) {
	by, id, idOf := "orderId", ref.VenueOrderID, (*pb.Report).GetVenueOrderId
	if id == "" {
		by, id, idOf = "orderLinkId", ref.ClientOrderID, (*pb.Report).GetClientOrderId
	}
	if id == "" {
		return nil, errors.New("a lookup needs a venue order id or a client order id")
	}
	if err := c.catalog.Need(ctx, priority); err != nil {
		return nil, err
	}
	found := c.newOrderList()
	for _, path := range [...]string{realtimePath, historyPath} {
		if _, err := c.page(ctx, c.about(ask(path, priority), ref.Symbol).with(by, id), found.reader(categoryOf(ref.Symbol), c.only(ref.Symbol))); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(found.Reports, func(r *pb.Report) bool { return idOf(r) == id }); i >= 0 {
			return found.Reports[i], nil
		}
	}
	if len(found.Unreadable) > 0 {
		return nil, &venue.UnreadableError{Row: found.Unreadable[0]}
	}
	return nil, venue.ErrNotFound
}

// OrdersSince lists every order on symbol that changed at or after since. It reads the three
// records in the order that an order passes through them, so that none slips between two.
func (c *Client) OrdersSince(ctx context.Context, symbol string, since time.Time) (venue.Orders, error) {
	if err := c.catalog.Need(ctx, venue.Doubt); err != nil {
		return venue.Orders{}, err
	}
	all := c.newOrderList()
	read := all.reader(categoryOf(symbol), c.only(symbol))
	for _, ended := range [...]string{"0", "1"} {
		if err := c.list(ctx, c.about(ask(realtimePath, venue.Doubt), symbol).with("openOnly", ended).with("limit", orderPage), read); err != nil {
			return venue.Orders{}, err
		}
	}
	history := c.about(ask(historyPath, venue.Doubt), symbol).with("limit", orderPage)
	if err := kit.Windows(since, c.Now().Add(kit.ClockMargin), longestSpan, func(start, end int64) error {
		return c.list(ctx, history.between(start, end), read)
	}); err != nil {
		return venue.Orders{}, err
	}
	// History may select by creation time. An order too old to be found here is left to a lookup.
	earlier, cursor := history.between(since.Add(-longestSpan).UnixMilli(), since.UnixMilli()-1), ""
	for range earlierPages {
		var err error
		if cursor, err = c.page(ctx, earlier.after(cursor), read); err != nil {
			return venue.Orders{}, err
		} else if cursor == "" {
			break
		}
	}
	all.Reports = slices.DeleteFunc(all.Reports, func(r *pb.Report) bool {
		return r.VenueTime != nil && pb.Time(r.VenueTime).UnixMilli() < since.UnixMilli()
	})
	return all.Orders, nil
}
