package exchange

import (
	"hash/maphash"
	"slices"
)

// ChangeKind is what a Change does.
type ChangeKind uint8

// The kinds of change. Journals store these numbers.
const (
	Accepted ChangeKind = iota + 1
	Traded
	Ended
	Busted
	Repriced
	Amended
	Triggered
)

// Change is one step of an exchange's history. All that outlives a restart follows from these.
type Change struct {
	Kind     ChangeKind
	Symbol   string
	At       Time
	ID       int64  // Busted: the trade. Accepted and Repriced: none. Otherwise the order.
	Terms           // Accepted: all. Traded: Qty and Price. Repriced: Price. Amended: Qty.
	ClientID string // Accepted: the order's. Ended: the cancel's. Amended: the new one.
	Received Time   // Accepted.
	Fee      Amount // Traded.
	Maker    bool   // Traded.
	Expiry   Expiry // Ended: NotExpired for a cancel.
}

// Restore replays a recorded change, with no events. Replay precedes all other calls.
func (x *Exchange) Restore(c Change) error {
	m := x.byName[c.Symbol]
	if m == nil {
		return refuse(UnknownSymbol, "it has orders on %s, which is not listed now: start with as many extra symbols as before", c.Symbol)
	}
	fits := c.Side <= Sell && c.Type <= MarketOrder && c.TimeInForce <= FOK && c.Expiry <= ExchangeCanceled &&
		c.Trigger <= TakeProfit && c.SelfTrade <= ExpireBoth && len(c.ClientID) <= MaxClientIDLength && c.At >= x.stamped
	switch c.Kind {
	case Accepted, Repriced:
	case Traded, Ended, Amended, Triggered:
		fits = fits && m.orders.has(c.ID) && m.orders.at(c.ID).Status.Open()
	case Busted:
		fits = fits && m.trades.has(c.ID) && m.trades.at(c.ID).visible(Latest)
	default:
		fits = false
	}
	if !fits {
		return refuse(Invalid, "a change to %s does not follow from those before it", c.Symbol)
	}
	x.apply(m, &c)
	m.mayCross = true
	return nil
}

// commit records and applies a change, and returns the id of the order that it touched.
func (x *Exchange) commit(m *Market, c Change) int64 {
	c.Symbol = m.Name
	if x.config.Record != nil {
		x.config.Record(c)
	}
	id := x.apply(m, &c)
	if c.Kind != Busted && c.Kind != Repriced {
		x.emitExecution(m, id, c.Kind)
	}
	return id
}

func (x *Exchange) apply(m *Market, c *Change) int64 {
	x.stamped = c.At
	id := c.ID
	switch c.Kind {
	case Repriced:
		m.Price, m.mayCross = c.Price, true
		x.moves++
		return 0
	case Accepted:
		id = x.addOrder(m, c)
	case Busted:
		id = m.trades.at(c.ID).OrderID
	case Traded, Ended, Amended, Triggered:
	}
	o := m.orders.at(id)
	wasOpen, wasReserved := o.Status.Open(), reserved(o.Terms, o.State)
	switch c.Kind {
	case Traded:
		if o.lastTrade == 0 {
			x.traded++
		}
		m.addTrade(o, c)
	case Busted:
		m.removeTrade(o, c)
	case Ended:
		o.Status, o.Expiry, o.cancelID = Expired, c.Expiry, x.texts.add(c.ClientID)
		if c.Expiry == NotExpired {
			o.Status = Canceled
		}
	case Amended:
		x.addAmend(m, o, c)
	case Triggered:
		o.Triggered = c.At
	case Accepted, Repriced:
	}
	m.wallet().lock(o.Side, reserved(o.Terms, o.State)-wasReserved)
	if wasOpen && !o.Status.Open() {
		o.ended = c.At
		m.closeOne()
	}
	if o.Updated != c.At {
		o.Updated = c.At
		m.updates.add(update{at: c.At, order: id})
	}
	// Execution ids skip values, as a venue's do, so that a gap reveals nothing.
	m.executions += 1 + id%2
	return id
}

func (x *Exchange) addOrder(m *Market, c *Change) int64 {
	hash := maphash.String(x.hashSeed, c.ClientID)
	id := m.orders.add(orderRecord{
		Terms: c.Terms, clientID: x.texts.add(c.ClientID), received: c.Received, created: c.At, sameHash: m.byClientID[hash],
	})
	m.byClientID[hash] = uint32(id)
	m.resting = append(m.resting, id)
	m.open++
	m.wallet().lock(c.Side, reserved(c.Terms, State{}))
	x.accepted.add(orderKey{market: m.index, order: uint32(id)})
	return id
}

func (m *Market) addTrade(o *orderRecord, c *Change) {
	t := Trade{ID: m.trades.last + 1, OrderID: c.ID, Qty: c.Qty, Price: c.Price, Fee: c.Fee, At: c.At, Side: o.Side, Maker: c.Maker}
	o.lastTrade = uint32(m.trades.add(tradeRecord{Trade: t, previous: o.lastTrade}))
	o.Executed += t.Qty
	o.ExecutedQuote += t.Quote()
	o.Status = PartiallyFilled
	if o.Executed >= o.Qty {
		o.Status = Filled
	}
	m.wallet().settle(t, 1)
}

func (m *Market) removeTrade(o *orderRecord, c *Change) {
	t := m.trades.at(c.ID)
	t.busted = c.At
	o.Executed -= t.Qty
	o.ExecutedQuote -= t.Quote()
	if o.Status.Open() && o.Executed == 0 {
		o.Status = New
	}
	m.wallet().settle(t.Trade, -1)
}

// closeOne counts an order out, and sweeps the resting list once most of it has ended.
func (m *Market) closeOne() {
	m.open--
	if len(m.resting) > 2*m.open {
		m.resting = slices.DeleteFunc(m.resting, func(id int64) bool { return !m.orders.at(id).Status.Open() })
	}
}
