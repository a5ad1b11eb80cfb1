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
	Funded
)

// Change is one step of an exchange's history. All that outlives a restart follows from these.
type Change struct {
	Kind      ChangeKind
	Symbol    string
	At        Time
	ID        int64  // Busted: the trade. Accepted, Repriced and Funded: none. Otherwise the order.
	Terms            // Accepted: all. Traded and Amended: Qty and Price. Repriced: Price. Funded: the rate, as Qty.
	ClientID  string // Accepted: the order's. Ended: the cancel's. Amended: the new one.
	Label     string // Accepted: the order's. Amended: the request's.
	Received  Time   // Accepted.
	Fee       Amount // Traded and Funded: what the account pays.
	FeeInBase bool   // Traded.
	Maker     bool   // Traded.
	Trimmed   bool   // Amended: by the venue.
	Expiry    Expiry // Ended: NotExpired for a cancel.
}

// Restore replays a recorded change, with no events. Replay precedes all other calls.
func (x *Exchange) Restore(c Change) error {
	m := x.byName[c.Symbol]
	if m == nil {
		return refuse(UnknownSymbol, "it has orders on %s, which is not listed now: start with as many extra symbols as before", c.Symbol)
	}
	fits := c.Side <= Sell && c.Type <= MarketOrder && c.TimeInForce <= FOK && c.Expiry <= Liquidated && c.Origin <= Deleveraging &&
		c.Trigger <= TakeProfit && c.SelfTrade <= ExpireBoth && max(len(c.ClientID), len(c.Label)) <= MaxClientIDLength && c.At >= x.stamped
	switch c.Kind {
	case Accepted, Repriced:
	case Traded, Ended, Amended, Triggered:
		fits = fits && m.orders.has(c.ID) && m.orders.at(c.ID).status.Open()
	case Busted:
		fits = fits && m.checkBust(c.ID) == nil
	case Funded:
		fits = fits && m.Perpetual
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
	if id != 0 && c.Kind != Busted {
		x.emitExecution(m, id, &c)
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
	case Funded:
		x.addCash(m, c)
		return 0
	case Accepted:
		id = x.addOrder(m, c)
	case Busted:
		id = int64(m.trades.at(c.ID).order)
	case Traded, Ended, Amended, Triggered:
	}
	o := m.orders.at(id)
	wasOpen, wasReserved := o.status.Open(), Amount(0)
	if c.Kind != Accepted {
		wasReserved = m.reserved(m.terms(o), m.state(o))
	}
	switch c.Kind {
	case Traded:
		x.addTrade(m, o, c)
	case Busted:
		m.removeTrade(o, c)
	case Ended:
		x.endOrder(m, o, c)
	case Amended:
		x.addAmend(m, o, c)
	case Triggered:
		m.editRare(o).triggered = c.At
	case Accepted, Repriced, Funded:
	}
	more := m.reserved(m.terms(o), m.state(o)) - wasReserved
	if m.wallet().lock(o.side, more); m.Perpetual {
		m.orderMargin += more
	}
	if wasOpen && !o.status.Open() {
		m.closeOne()
	}
	if o.updated != c.At {
		o.updated = c.At
		m.updates.add(update{at: c.At, order: id})
	}
	// Execution ids skip values, as a venue's do, so that a gap reveals nothing.
	m.executions += 1 + id%2
	return id
}

func (x *Exchange) hash(clientID string) uint32 { return uint32(maphash.String(x.hashSeed, clientID)) }

func (x *Exchange) addOrder(m *Market, c *Change) int64 {
	seq := uint32(x.accepted.add(key{market: m.index, id: uint32(m.orders.last + 1)}))
	x.classes[m.class()].orders.add(seq)
	id := m.orders.add(orderRecord{
		qty: c.Qty, price: c.Price, received: c.Received, created: c.At, clientID: x.texts.add(c.ClientID), seq: seq,
		side: c.Side, pricing: c.Type, timeInForce: c.TimeInForce, selfTrade: c.SelfTrade, trigger: c.Trigger,
		reduceOnly: c.ReduceOnly, origin: c.Origin, flags: c.Flags,
	})
	o := m.orders.at(id)
	if c.ClientID != "" {
		hash := x.hash(c.ClientID)
		o.sameHash, x.byClientID[hash] = x.byClientID[hash], seq
	}
	if rare := (rareRecord{quoteQty: c.QuoteQty, triggerPrice: c.TriggerPrice, label: x.addLabel(c.Label)}); rare != (rareRecord{}) {
		*m.editRare(o) = rare
	}
	if c.ReduceOnly {
		m.reducing = append(m.reducing, id)
	}
	m.resting = append(m.resting, id)
	m.open++
	return id
}

// addLabel keeps one copy for a run of orders with the same label.
func (x *Exchange) addLabel(label string) text {
	if label == "" {
		return 0
	}
	if x.texts.get(x.lastLabel) != label {
		x.lastLabel = x.texts.add(label)
	}
	return x.lastLabel
}

func (x *Exchange) endOrder(m *Market, o *orderRecord, c *Change) {
	o.status, o.expiry = Expired, c.Expiry
	if c.Expiry == NotExpired || c.Expiry > ExchangeCanceled || (c.Expiry >= SelfTrade && x.config.Habits.NeverExpires) {
		o.status = Canceled
	}
	if c.ClientID != "" {
		m.editRare(o).cancelID = x.texts.add(c.ClientID)
	}
}

// addEntry gives a trade or a payment its Seq.
func (x *Exchange) addEntry(m *Market, id uint32) uint32 {
	seq := uint32(x.entries.add(key{market: m.index, id: id}))
	x.classes[m.class()].entries.add(seq)
	m.entries.add(seq)
	return seq
}

func (x *Exchange) addTrade(m *Market, o *orderRecord, c *Change) {
	if o.lastTrade == 0 {
		x.traded++
	}
	id := m.trades.add(tradeRecord{
		qty: c.Qty, price: c.Price, fee: c.Fee, at: c.At, order: uint32(c.ID), seq: x.addEntry(m, uint32(m.trades.last+1)),
		previous: o.lastTrade, side: o.side, maker: c.Maker, feeInBase: c.FeeInBase,
	})
	if m.Perpetual {
		m.setStake(m.stake.after(o.side, c.Qty, c.Price))
		m.stakes.add(m.stake)
	}
	t := m.trade(id)
	o.lastTrade = uint32(id)
	o.executed += t.Qty
	o.executedQuote += t.Quote()
	o.status = PartiallyFilled
	if o.executed >= o.qty {
		o.status = Filled
	}
	m.wallet().settle(t, 1)
}

func (m *Market) removeTrade(o *orderRecord, c *Change) {
	t := m.trade(c.ID)
	m.trades.at(c.ID).busted, m.busts[c.ID] = true, c.At
	o.executed -= t.Qty
	o.executedQuote -= t.Quote()
	if at, ended := m.endedBy(o, Latest); ended {
		m.editRare(o).ended = at
	} else if o.executed == 0 {
		o.status = New
	}
	if m.Perpetual {
		before, _, _ := m.stakeAsOf(Latest)
		m.setStake(before)
	}
	m.wallet().settle(t, -1)
}

// closeOne counts an order out, and sweeps the lists of open orders once most of them have ended.
func (m *Market) closeOne() {
	m.open--
	if len(m.resting) > 2*m.open {
		m.resting, m.reducing = slices.DeleteFunc(m.resting, m.hasEnded), slices.DeleteFunc(m.reducing, m.hasEnded)
	}
}

func (m *Market) hasEnded(id int64) bool { return !m.orders.at(id).status.Open() }
