package binance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/venue"
)

const (
	// maxBody is several times the largest reply, exchangeInfo.
	maxBody = 128 << 20
	// Calls other than orders are signed this far in the past, since Binance
	// allows only 1 s for a clock that is fast.
	signEarly    = time.Second
	signedWindow = 10 * time.Second
)

// endpoint is a REST query.
type endpoint struct {
	path   string
	weight int
	signed bool
	// large replies get longer to arrive.
	large bool
	// root takes the place of restPath.
	root string
}

var (
	getTime         = endpoint{path: "/time", weight: 1}
	getExchangeInfo = endpoint{path: "/exchangeInfo", weight: 20, large: true}
	getQuote        = endpoint{path: "/ticker/bookTicker", weight: 2}
	getQuotes       = endpoint{path: "/ticker/bookTicker", weight: 4}
	getOrder        = endpoint{path: "/order", weight: 4, signed: true}
	getOpenOrders   = endpoint{path: "/openOrders", weight: 80, signed: true}
	getAllOrders    = endpoint{path: "/allOrders", weight: 20, signed: true}
	getTrades       = endpoint{path: "/myTrades", weight: 20, signed: true}
	getOrderTrades  = endpoint{path: "/myTrades", weight: 5, signed: true}
	getKeyRights    = endpoint{root: "/sapi/v1", path: "/account/apiRestrictions", weight: 1, signed: true}
	getAccount      = endpoint{path: "/account", weight: 20, signed: true}
)

func (e endpoint) String() string { return cmp.Or(e.root, restPath) + e.path }

type response struct {
	status int
	header http.Header
	body   []byte
	limits limits
}

// roundTrip bypasses http.Client, which follows redirects and puts the signed URL in its errors.
func (c *Client) roundTrip(request *http.Request) (response, error) {
	r := response{limits: limits{weightUsed: venue.Uncounted}}
	reply, err := c.transport.RoundTrip(request)
	if err != nil {
		return r, err
	}
	defer func() { _ = reply.Body.Close() }()
	r.status, r.header = reply.StatusCode, reply.Header
	r.limits.readHeader(reply.Header)
	r.body, err = io.ReadAll(io.LimitReader(reply.Body, maxBody+1))
	if len(r.body) > maxBody {
		err = fmt.Errorf("the reply is larger than %d MiB", maxBody>>20)
	}
	if f := httpFailure(r.status, r.header, nil); err != nil && f.limited() {
		c.heed(&f)
	}
	return r, err
}

// get makes a query, and returns the body of a successful reply.
func (c *Client) get(ctx context.Context, priority venue.Priority, e endpoint, query form) ([]byte, error) {
	var body []byte
	call := func() (err error) {
		body, err = c.getOnce(ctx, priority, e, query)
		return err
	}
	// The limit is learnt first, or a process that starts in a busy minute could spend its guess without ever learning it.
	var err error
	if assumed := c.budget.Assumed(); assumed && e.signed {
		err = c.needSymbols(ctx, priority)
	} else if assumed {
		priority = venue.Cancel
	}
	if err == nil && e.signed {
		err = c.withClock(ctx, priority, call)
	} else if err == nil {
		err = call()
	}
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", e, err)
	}
	return body, nil
}

func (c *Client) getOnce(ctx context.Context, priority venue.Priority, e endpoint, query form) ([]byte, error) {
	timeout := c.timing.read
	if e.large {
		timeout *= 4
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no reply in %s: %w", timeout, context.DeadlineExceeded))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.hosts.RESTURL+e.String(), nil)
	if err != nil {
		return nil, err
	}
	if e.signed {
		query = slices.Clone(query)
		c.stamp(&query)
		query.sign(c.key)
		request.Header.Set("X-Mbx-Apikey", c.key.apiKey)
	}
	request.URL.RawQuery = string(query)
	ticket, err := c.budget.Take(priority, e.weight)
	if err != nil {
		return nil, err
	}
	r, err := c.roundTrip(request)
	c.settle(ticket, spentIfReached(ticket, err), &r.limits)
	if err != nil {
		return nil, err
	}
	if r.status != http.StatusOK {
		f := httpFailure(r.status, r.header, r.body)
		return nil, c.failed(&f)
	}
	return r.body, nil
}

// spentIfReached keeps the calls that could not connect during an outage from using up the budget.
func spentIfReached(ticket venue.Ticket, err error) int {
	var op *net.OpError
	if errors.As(err, &op) && op.Op == "dial" {
		return 0
	}
	return ticket.Weight
}

// stamp dates a signed call other than an order.
func (c *Client) stamp(p params) {
	p.number("recvWindow", signedWindow.Milliseconds())
	p.number("timestamp", c.Now().Add(-signEarly).UnixMilli())
}
