package binance

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/venue"
)

// frame is one message from the WebSocket API: a reply, an event or a notice.
// It is reused, and refers to the message's bytes.
type frame struct {
	scanner scanner
	// id and status are 0 where the message has none.
	id      int64
	status  int
	isEvent bool
	order   orderRow
	failure failure
	limits  limits
}

func (f *frame) scan(message []byte) error {
	s := &f.scanner
	s.reset(message)
	f.id, f.status, f.isEvent, f.failure = 0, 0, false, failure{}
	f.order.reset()
	f.limits.reset()
	for open := s.open('{'); open && s.more(); {
		switch string(s.name()) {
		case "id":
			f.id, _ = s.value().integer()
		case "status":
			status, _ := s.value().integer()
			f.status = int(status)
		case "result":
			f.order.scan(s)
		case "event":
			f.isEvent = true
			f.order.scanEvent(s)
		case "error":
			f.failure.scan(s)
		case "rateLimits":
			f.limits.scan(s)
		default:
			s.value()
		}
	}
	f.failure.status = f.status
	if err := s.finish(); err != nil {
		return err
	}
	if f.isEvent && len(f.order.event.bytes()) == 0 || !f.isEvent && f.status == 0 {
		return errors.New("the message is neither a reply nor an event")
	}
	return nil
}

func (f *frame) ok() bool { return f.status == http.StatusOK }

func (f *frame) announces(event string) bool { return f.isEvent && f.order.event.is(event) }

// limits are the venue's rate figures, from a reply or from exchangeInfo.
type limits struct {
	weightLimit, weightUsed int
	weightWindow            time.Duration
	orders                  []venue.OrderCount
}

var intervals = map[string]time.Duration{"SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour, "DAY": 24 * time.Hour}

func (l *limits) reset() { *l = limits{weightUsed: venue.Uncounted, orders: l.orders[:0]} }

func (l *limits) scan(s *scanner) {
	for open := s.open('['); open && s.more(); {
		var kind, interval, number, limit, count value
		for open := s.open('{'); open && s.more(); {
			name := s.name()
			v := s.value()
			switch string(name) {
			case "rateLimitType":
				kind = v
			case "interval":
				interval = v
			case "intervalNum":
				number = v
			case "limit":
				limit = v
			case "count":
				count = v
			}
		}
		window := intervals[string(interval.bytes())] * time.Duration(min(figure(number), 1000))
		switch {
		case window <= 0:
		case kind.is("ORDERS"):
			l.orders = append(l.orders, venue.OrderCount{Window: window, Limit: max(figure(limit), 0), Count: figure(count)})
		case kind.is("REQUEST_WEIGHT") && (l.weightWindow == 0 || window == time.Minute):
			l.weightWindow, l.weightLimit, l.weightUsed = window, figure(limit), figure(count)
		}
	}
}

func (l *limits) readHeader(header http.Header) {
	l.reset()
	l.weightUsed = headerFigure(header, "X-Mbx-Used-Weight-1m")
	for name, window := range map[string]time.Duration{"X-Mbx-Order-Count-10s": 10 * time.Second, "X-Mbx-Order-Count-1d": 24 * time.Hour} {
		if count := headerFigure(header, name); count >= 0 {
			l.orders = append(l.orders, venue.OrderCount{Window: window, Count: count})
		}
	}
}

func headerFigure(header http.Header, name string) int {
	return figure(value(strings.Trim(header.Get(name), `"`)))
}

// figure reads a count or a limit, capped so that arithmetic on it cannot overflow.
func figure(v value) int {
	if n, ok := v.integer(); ok && n >= 0 {
		return int(min(n, 1<<40))
	}
	return venue.Uncounted
}

// settle ends a call in the budget, following whatever figures its reply had.
func (c *Client) settle(ticket venue.Ticket, spent int, l *limits) {
	if l.weightLimit > 0 {
		c.budget.SetLimit(l.weightLimit, l.weightWindow)
	}
	c.budget.Settle(ticket, spent, l.weightUsed)
}
