package exchange

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
)

// QueryMoment is the moment as of which the venue now answers a query about m, or about the account if m is nil.
func (x *Exchange) QueryMoment(m *Market) Time {
	moment, lag := Latest, x.config.RESTLag
	if x.Strikes(LagREST, m) {
		lag += x.faults[LagREST].Delay
	}
	if lag > 0 {
		moment = x.Now() - micros(lag)
	}
	if x.Strikes(StaleREST, m) {
		moment = min(moment, x.faults[StaleREST].began)
	}
	return moment
}

// Order returns an order as of a moment, if it existed then.
func (x *Exchange) Order(m *Market, id int64, asOf Time) (Order, bool) {
	if !m.orders.has(id) || m.orders.at(id).created > asOf {
		return Order{}, false
	}
	return x.view(m, id, asOf), true
}

// OrderByClientID returns the latest order to go by an id, unless a cancel has hidden that name.
func (x *Exchange) OrderByClientID(m *Market, clientID string, asOf Time) (Order, bool) {
	o, found := x.Order(m, x.goingBy(m, clientID, asOf), asOf)
	return o, found && x.ShownClientID(o) == clientID
}

// ShownClientID is the client id that queries show for an order.
func (x *Exchange) ShownClientID(o Order) string {
	if o.Status == Canceled && (x.config.RenameCanceled || x.faults[RenameCanceled].covers(o.Market)) {
		return o.CancelID
	}
	return o.CurrentID
}

func (x *Exchange) placedAs(m *Market, clientID string, asOf Time) int64 {
	for id := int64(m.byClientID[maphash.String(x.hashSeed, clientID)]); id != 0; {
		o := m.orders.at(id)
		if o.created <= asOf && x.texts.get(o.clientID) == clientID {
			return id
		}
		id = int64(o.sameHash)
	}
	return 0
}

func (x *Exchange) view(m *Market, id int64, asOf Time) Order {
	o := m.orders.at(id)
	terms, currentID := m.termsOf(o, asOf)
	return Order{
		Market: m, ID: id, ClientID: x.texts.get(o.clientID), CurrentID: x.texts.get(currentID), CancelID: x.texts.get(o.cancelID),
		Received: o.received, Created: o.created, Terms: terms, State: m.stateOf(o, asOf),
	}
}

// stateOf works an order's past out from its trades, so no old versions are kept.
func (m *Market) stateOf(o *orderRecord, asOf Time) State {
	if o.Updated <= asOf {
		return o.State
	}
	s := State{Updated: o.created}
	if o.Triggered != 0 && o.Triggered <= asOf {
		s.Triggered, s.Updated = o.Triggered, o.Triggered
	}
	for a := range m.amendsOf(o) {
		if a.at <= asOf {
			s.Updated = max(s.Updated, a.at)
		}
	}
	for t := range m.tradesOf(o) {
		if t.visible(asOf) {
			s.Status, s.Executed, s.ExecutedQuote = PartiallyFilled, s.Executed+t.Qty, s.ExecutedQuote+t.Quote()
			s.Updated = max(s.Updated, t.At)
		} else if t.At <= asOf {
			s.Updated = max(s.Updated, t.busted)
		}
	}
	if !o.Status.Open() && o.ended <= asOf {
		s.Status, s.Expiry, s.Updated = o.Status, o.Expiry, max(s.Updated, o.ended)
	}
	return s
}

// tradesOf yields an order's trades, newest first, the busted among them.
func (m *Market) tradesOf(o *orderRecord) iter.Seq[*tradeRecord] {
	return func(yield func(*tradeRecord) bool) {
		for id := o.lastTrade; id != 0 && yield(m.trades.at(int64(id))); {
			id = m.trades.at(int64(id)).previous
		}
	}
}

// changedAfter yields, once each, the orders that have changed since a moment.
func (m *Market) changedAfter(moment Time) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for n := m.updates.last; n > 0 && m.updates.at(n).at > moment; n-- {
			if u := m.updates.at(n); u.at == m.orders.at(u.order).Updated && !yield(u.order) {
				return
			}
		}
	}
}

// AppendTrades appends an order's trades as of a moment, oldest first.
func (m *Market) AppendTrades(trades []Trade, orderID int64, asOf Time) []Trade {
	if !m.orders.has(orderID) {
		return trades
	}
	start := len(trades)
	for t := range m.tradesOf(m.orders.at(orderID)) {
		if t.visible(asOf) {
			trades = append(trades, t.Trade)
		}
	}
	slices.Reverse(trades[start:])
	return trades
}

// OpenOrders returns the orders that were open at a moment, by id.
func (x *Exchange) OpenOrders(m *Market, asOf Time) []Order {
	var orders []Order
	for _, id := range m.resting {
		if o := m.orders.at(id); o.Status.Open() && o.created <= asOf {
			orders = append(orders, x.view(m, id, asOf))
		}
	}
	for id := range m.changedAfter(asOf) {
		if o := m.orders.at(id); o.created <= asOf && o.ended > asOf {
			orders = append(orders, x.view(m, id, asOf))
		}
	}
	slices.SortFunc(orders, byID)
	return orders
}

func byID(a, b Order) int { return cmp.Compare(a.ID, b.ID) }

// Page selects rows of history. Bounds are inclusive, and 0 leaves one open.
type Page struct {
	FromID     int64
	Start, End Time
	Limit      int
	Newest     bool // Of more rows than Limit, keep the last and not the first.
}

// collect gathers a page from those rows, numbered first to last, that exist.
func collect[T any](p Page, first, last int64, row func(n int64) (T, bool)) []T {
	var rows []T
	n, step := first, int64(1)
	if p.Newest {
		n, step = last, -1
	}
	for ; n >= first && n <= last && len(rows) < p.Limit; n += step {
		if r, ok := row(n); ok {
			rows = append(rows, r)
		}
	}
	if p.Newest {
		slices.Reverse(rows)
	}
	return rows
}

// Orders returns a page of orders, by id. Times select by the last update, and override FromID.
func (x *Exchange) Orders(m *Market, p Page, asOf Time) []Order {
	if p.Start == 0 && p.End == 0 {
		return collect(p, max(1, p.FromID), m.orders.countUpTo(asOf, createdAt), func(id int64) (Order, bool) {
			return x.view(m, id, asOf), true
		})
	}
	first := m.updates.countUpTo(p.Start-1, updatedAt) + 1
	last := m.updates.countUpTo(min(asOf, cmp.Or(p.End, Latest)), updatedAt)
	orders := collect(p, first, last, func(n int64) (Order, bool) {
		u := m.updates.at(n)
		o := x.view(m, u.order, asOf)
		return o, o.Updated == u.at
	})
	slices.SortFunc(orders, byID)
	return orders
}

// Trades returns a page of trades, by id: those of one order or, if orderID is 0, of all.
func (m *Market) Trades(orderID int64, p Page, asOf Time) []Trade {
	first := max(p.FromID, m.trades.countUpTo(p.Start-1, tradedAt)+1)
	last := m.trades.countUpTo(min(asOf, cmp.Or(p.End, Latest)), tradedAt)
	if orderID != 0 {
		own := m.AppendTrades(nil, orderID, asOf)
		return collect(p, 0, int64(len(own))-1, func(n int64) (Trade, bool) {
			return own[n], own[n].ID >= first && own[n].ID <= last
		})
	}
	return collect(p, first, last, func(id int64) (Trade, bool) {
		t := m.trades.at(id)
		return t.Trade, t.visible(asOf)
	})
}

// Count returns how many orders were ever accepted, and how many are open.
func (x *Exchange) Count() (accepted, open int) {
	for _, m := range x.markets {
		open += m.open
	}
	return int(x.accepted.last), open
}

// TradedOrders returns how many orders have ever had a trade.
func (x *Exchange) TradedOrders() int64 { return x.traded }

// Moves returns how many times any market's price has been set.
func (x *Exchange) Moves() int64 { return x.moves }

// Executions returns the execution id of the market's latest event.
func (m *Market) Executions() int64 { return m.executions }

// Accepted yields every order ever accepted, as it is now, oldest first, after the first skip.
func (x *Exchange) Accepted(skip int) iter.Seq[Order] {
	return func(yield func(Order) bool) {
		for n := int64(max(0, skip)); n < x.accepted.last; n++ {
			key := x.accepted.at(n + 1)
			if !yield(x.view(x.markets[key.market], int64(key.order), Latest)) {
				return
			}
		}
	}
}
