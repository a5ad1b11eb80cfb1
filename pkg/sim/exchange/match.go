package exchange

import "cmp"

// NewOrder is a request to place an order.
type NewOrder struct {
	Terms
	ClientID string // Made up if empty.
	Received Time   // When the request was read; by default now.
}

// Place accepts an order and trades what it can at once, unless it has a trigger to wait for.
func (x *Exchange) Place(m *Market, request NewOrder) (Order, error) {
	if !x.Listed(m) {
		return Order{}, refuse(UnknownSymbol, "%s is delisted", m.Name)
	}
	terms, err := m.Check(request.Terms)
	if err != nil {
		return Order{}, err
	}
	if request.ClientID == "" {
		request.ClientID = x.NewClientID()
	}
	var book [thinLevels]level
	var arrival plan
	if terms.Trigger == NoTrigger {
		arrival = x.match(m, terms, book[:0])
	}
	if err := x.admit(m, terms, request.ClientID, arrival); err != nil {
		return Order{}, err
	}
	if request.Received == 0 {
		request.Received = x.trueNow()
	}
	at := x.stamp()
	id := x.commit(m, Change{Kind: Accepted, At: at, Terms: terms, ClientID: request.ClientID, Received: request.Received})
	x.carryOut(m, id, arrival, at)
	return x.finish(m, id), nil
}

// admit makes the checks that depend on the account and the book.
func (x *Exchange) admit(m *Market, t Terms, clientID string, arrival plan) error {
	if err := cmp.Or(checkClientID(clientID), x.checkUnused(m, clientID)); err != nil {
		return err
	}
	switch {
	case m.MaxOpenOrders > 0 && m.open >= m.MaxOpenOrders:
		return refuse(TooManyOpen, "%s allows %d open orders", m.Name, m.MaxOpenOrders)
	case t.Type == PostOnly && arrival.takes():
		return refuse(WouldTake, "a post-only order at %s would trade at once", t.Price)
	case t.Trigger != NoTrigger && t.triggersAt(m.Price):
		return refuse(WouldTrigger, "a %s %s at %s would trigger at once, with the market at %s", t.Trigger, t.Side, t.TriggerPrice, m.Price)
	}
	return m.checkFunds(t.Side, arrival.needs(t))
}

func (m *Market) checkFunds(side Side, needed Amount) error {
	if funds := m.wallet().spends(side); funds.Free.LessThan(needed.Dec()) {
		return refuse(NoBalance, "the order needs %s %s, and %s is free", needed, funds.Asset, funds.Free)
	}
	return nil
}

func (x *Exchange) checkUnused(m *Market, clientID string) error {
	if id := x.goingBy(m, clientID, Latest); id != 0 && m.orders.at(id).Status.Open() {
		return refuse(DuplicateClientID, "an open order on %s has the client id %q", m.Name, clientID)
	}
	return nil
}

func checkClientID(id string) error {
	if !ValidClientID(id) {
		return refuse(Invalid, "a client order id is at most %d letters, digits, hyphens and underscores", MaxClientIDLength)
	}
	return nil
}

// ValidClientID reports whether id is empty or could be a client order id.
func ValidClientID(id string) bool {
	for _, c := range []byte(id) {
		if lower := c | 0x20; (lower < 'a' || lower > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
			return false
		}
	}
	return len(id) <= MaxClientIDLength
}

func (x *Exchange) trade(m *Market, id int64, fill level, maker bool, at Time) {
	received := fill.qty
	if m.orders.at(id).Side == Sell {
		received = fill.qty.Times(fill.price)
	}
	x.commit(m, Change{
		Kind: Traded, At: at, ID: id, Terms: Terms{Qty: fill.qty, Price: fill.price}, Fee: received.Times(FeeRate), Maker: maker,
	})
}

// finish ends a call that changed an order: the balance event comes after the order's own.
func (x *Exchange) finish(m *Market, id int64) Order {
	x.emitBalances(m)
	return x.view(m, id, Latest)
}

func (x *Exchange) openOrder(m *Market, id int64) (Order, error) {
	o, found := x.Order(m, id, Latest)
	if !found {
		return o, refuse(UnknownOrder, "%s has no order %d", m.Name, id)
	}
	if !o.Status.Open() {
		return o, refuse(NotOpen, "order %s is %s, no longer open", o.ClientID, o.Status)
	}
	return o, nil
}

// Cancel cancels an open order and renames it to cancelID, which is made up if empty.
func (x *Exchange) Cancel(m *Market, id int64, cancelID string) (Order, error) {
	if err := checkClientID(cancelID); err != nil {
		return Order{}, err
	}
	if cancelID == "" {
		cancelID = x.NewClientID()
	}
	return x.end(m, Change{ID: id, ClientID: cancelID})
}

// Expire ends an open order on the venue's own initiative.
func (x *Exchange) Expire(m *Market, id int64, why Expiry) (Order, error) {
	return x.end(m, Change{ID: id, Expiry: cmp.Or(why, ExchangeCanceled)})
}

func (x *Exchange) end(m *Market, c Change) (Order, error) {
	if _, err := x.openOrder(m, c.ID); err != nil {
		return Order{}, err
	}
	c.Kind, c.At = Ended, x.stamp()
	return x.finish(m, x.commit(m, c)), nil
}

// Fill is a command to trade a resting order.
type Fill struct {
	Qty      Amount // By default, all that remains.
	Price    Amount // By default, the order's limit.
	Overfill bool   // Allows more than remains, and a quantity off the lot size.
}

// Fill trades a resting order, as a maker.
func (x *Exchange) Fill(m *Market, id int64, f Fill) (Order, error) {
	o, err := x.openOrder(m, id)
	if err != nil {
		return Order{}, err
	}
	if o.Held() {
		return Order{}, refuse(Invalid, "order %s is held until the price reaches %s: move the price first", o.ClientID, o.TriggerPrice)
	}
	qty, price, step := cmp.Or(f.Qty, o.Remaining()), cmp.Or(f.Price, o.Price), m.Lot
	if f.Overfill || qty == o.Remaining() {
		step = 1
	}
	if err := cmp.Or(m.checkQty(qty, step), m.checkPrice(price)); err != nil {
		return Order{}, err
	}
	switch {
	case qty > o.Remaining() && !f.Overfill:
		return Order{}, refuse(Invalid, "cannot fill %s: only %s of order %s remains", qty, o.Remaining(), o.ClientID)
	case !o.accepts(price):
		return Order{}, refuse(Invalid, "cannot fill at %s: that is worse than the %s order's limit of %s", price, o.Side, o.Price)
	case qty.Times(price) > m.MaxNotional-o.ExecutedQuote:
		return Order{}, refuse(BadNotional, "an order on %s trades at most %s %s", m.Name, m.MaxNotional, m.Quote)
	}
	x.trade(m, id, level{qty, price}, true, x.stamp())
	return x.finish(m, id), nil
}

// Bust undoes a trade without any event. An order that has ended stays so.
func (x *Exchange) Bust(m *Market, tradeID int64) (Order, error) {
	if !m.trades.has(tradeID) || !m.trades.at(tradeID).visible(Latest) {
		return Order{}, refuse(UnknownTrade, "%s has no trade %d", m.Name, tradeID)
	}
	return x.view(m, x.commit(m, Change{Kind: Busted, At: x.stamp(), ID: tradeID}), Latest), nil
}
