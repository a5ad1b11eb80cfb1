package binance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/kit"
	"github.com/truefill/truefill/pkg/venue/scan"
)

const (
	pageSize = 1000
	// windowMillis is the longest span of time that one query may cover.
	windowMillis = 24 * 60 * 60 * 1000
)

// listedOrder is one row of a listing. Even an unreadable row may have an id and a time to page by.
type listedOrder struct {
	// id is -1, and changedAt 0, where the row has none.
	id, changedAt int64
	report        *pb.Report
	unreadable    *pb.Unreadable
}

func readOrders(body []byte, symbolOf func(scan.Value) string) ([]listedOrder, error) {
	var s scan.Scanner
	var row orderRow
	var rows []listedOrder
	err := s.Rows(body, func(raw func() []byte) {
		row.scan(&s)
		listed := listedOrder{id: -1, changedAt: max(row.time().UnixMilli(), 0)}
		if id, ok := row.id.ID(); ok {
			listed.id = id
		}
		var err error
		if listed.report, err = row.report(pb.Source_REST, symbolOf(row.symbol)); err != nil {
			listed.unreadable = venue.NewUnreadable(pb.Source_REST, err, raw())
		}
		rows = append(rows, listed)
	})
	if err != nil {
		return nil, fmt.Errorf("the venue's list of orders cannot be read: %w", err)
	}
	return rows, nil
}

func collect(rows []listedOrder) (orders venue.Orders) {
	for _, row := range rows {
		if row.report != nil {
			orders.Reports = append(orders.Reports, row.report)
		} else {
			orders.Unreadable = append(orders.Unreadable, row.unreadable)
		}
	}
	return orders
}

// only names the symbol that a query asked for, and no other.
func only(symbol, theirs string) func(scan.Value) string {
	return func(v scan.Value) string {
		if v.Is(theirs) {
			return symbol
		}
		return ""
	}
}

func parseID(what, text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 0 {
		return 0, fmt.Errorf("%q is not a Binance %s", text, what)
	}
	return id, nil
}

// OpenOrders is the complete list for the account.
func (c *Client) OpenOrders(ctx context.Context) (venue.Orders, error) {
	if err := c.symbols.Need(ctx, venue.Poll); err != nil {
		return venue.Orders{}, err
	}
	body, err := c.get(ctx, venue.Poll, getOpenOrders, nil)
	if err != nil {
		return venue.Orders{}, err
	}
	rows, err := readOrders(body, func(v scan.Value) string { return c.ourSymbol(ctx, venue.Poll, v) })
	return collect(rows), err
}

// Order looks one order up.
func (c *Client) Order(ctx context.Context, priority venue.Priority, ref venue.OrderRef) (*pb.Report, error) {
	if ref.VenueOrderID != "" {
		if _, err := parseID("order id", ref.VenueOrderID); err != nil {
			return nil, err
		}
		return c.lookUp(ctx, priority, ref.Symbol, "orderId", ref.VenueOrderID)
	}
	id := ref.ClientOrderID
	report, err := c.lookUp(ctx, priority, ref.Symbol, "origClientOrderId", id)
	if errors.Is(err, venue.ErrNotFound) && !ref.NoCancelSent && strings.HasPrefix(id, ownPrefix) && len(id)+len(cancelSuffix) <= maxClientID {
		// A cancelled order may be on record only under its cancel's id.
		return c.lookUp(ctx, priority, ref.Symbol, "origClientOrderId", id+cancelSuffix)
	}
	return report, err
}

func (c *Client) lookUp(ctx context.Context, priority venue.Priority, symbol, by, id string) (*pb.Report, error) {
	theirs := c.theirs(symbol)
	var query form
	query.text("symbol", theirs)
	query.text(by, id)
	body, err := c.get(ctx, priority, getOrder, query)
	if err != nil {
		return nil, err
	}
	return readOrder(body, only(symbol, theirs))
}

func readOrder(body []byte, symbolOf func(scan.Value) string) (*pb.Report, error) {
	var s scan.Scanner
	var row orderRow
	s.Reset(body)
	row.scan(&s)
	if err := s.Finish(); err != nil {
		return nil, fmt.Errorf("the venue's reply cannot be read: %w", err)
	}
	report, err := row.report(pb.Source_REST, symbolOf(row.symbol))
	if err != nil {
		return nil, &venue.UnreadableError{Row: venue.NewUnreadable(pb.Source_REST, err, body)}
	}
	return report, nil
}

// history is one listing of a symbol's orders. An order read twice keeps its later row.
type history struct {
	*Client
	symbol string
	pages  int
	rows   []listedOrder
	index  map[int64]int
}

func (h *history) page(ctx context.Context, query form) ([]listedOrder, error) {
	if h.pages++; h.pages > kit.MaxPages {
		return nil, kit.ErrTooLong
	}
	theirs := h.theirs(h.symbol)
	query.text("symbol", theirs)
	query.number("limit", pageSize)
	body, err := h.get(ctx, venue.Doubt, getAllOrders, query)
	if err != nil {
		return nil, err
	}
	return readOrders(body, only(h.symbol, theirs))
}

func (h *history) keep(row listedOrder) {
	if i, seen := h.index[row.id]; seen && row.id >= 0 {
		h.rows[i] = row
		return
	}
	h.index[row.id] = len(h.rows)
	h.rows = append(h.rows, row)
}

// byID reads the orders with ids from this one on, and keeps those that changed at or after since.
func (h *history) byID(ctx context.Context, from, since int64) error {
	for {
		var query form
		query.number("orderId", from)
		rows, err := h.page(ctx, query)
		if err != nil {
			return err
		}
		next := from
		for _, row := range rows {
			next = max(next, row.id+1)
			if row.changedAt >= since || row.changedAt == 0 {
				h.keep(row)
			}
		}
		if len(rows) < pageSize {
			return nil
		}
		if next == from {
			return kit.ErrStuck
		}
		from = next
	}
}

// byTime reads the orders that last changed in start..end. Binance filters by
// that time but does not say that it sorts by it, so a full page gives no place
// to continue from. Instead the span is split until each part fits a page.
func (h *history) byTime(ctx context.Context, start, end int64) error {
	for start <= end {
		var query form
		query.number("startTime", start)
		query.number("endTime", end)
		rows, err := h.page(ctx, query)
		if err != nil {
			return err
		}
		var times []int64
		lastID := int64(-1)
		for _, row := range rows {
			h.keep(row)
			if row.changedAt > start {
				times = append(times, min(row.changedAt, end))
			}
			lastID = max(lastID, row.id)
		}
		switch {
		case len(rows) < pageSize:
			return nil
		case len(times) > 0:
			split := splitTime(times)
			err = h.byTime(ctx, start, split-1)
			start = split
		default:
			// One millisecond cannot be split, and within it only ids give an order.
			err = h.byID(ctx, lastID+1, start)
			start++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// splitTime picks the split that takes the fewest pages. Any would be correct.
func splitTime(times []int64) int64 {
	if slices.IsSorted(times) {
		return times[len(times)-1]
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// OrdersSince lists every order on symbol that changed at or after since.
func (c *Client) OrdersSince(ctx context.Context, symbol string, since time.Time) (venue.Orders, error) {
	if err := c.FreshenClock(ctx, venue.Doubt); err != nil {
		return venue.Orders{}, err
	}
	h := history{Client: c, symbol: symbol, index: map[int64]int{}}
	read := func(start, end int64) error { return h.byTime(ctx, start, end) }
	if err := kit.Windows(since, c.Now().Add(kit.ClockMargin), windowMillis*time.Millisecond, read); err != nil {
		return venue.Orders{}, err
	}
	return collect(h.rows), nil
}
