package exchange

import "cmp"

// NewOrder is a request to place an order.
type NewOrder struct {
	Terms
	ClientID string // Made up if empty, unless the venue keeps names.
	Label    string // The dialect's own, under the rules of a client id.
	Received Time   // When the request was read; by default now.
}

// Place accepts an order and trades what it can at once, unless it has a trigger to wait for.
// A reduce-only order for more than the position is accepted, and then trimmed.
func (x *Exchange) Place(m *Market, request NewOrder) (Order, error) {
	if !x.Listed(m) {
		return Order{}, refuse(UnknownSymbol, "%s is delisted", m.Name)
	}
	asked, err := m.Check(request.Terms)
	if err != nil {
		return Order{}, err
	}
	terms := asked
	if terms.ReduceOnly {
		if terms.Qty = min(terms.Qty, reducible(m.stake.qty, terms.Side)); terms.Qty == 0 {
			return Order{}, refuse(NothingToReduce, "the position on %s is %s, which a %s does not reduce", m.Name, m.stake.qty, terms.Side)
		}
	}
	request.ClientID = x.named(request.ClientID)
	var arrival plan
	if terms.Trigger == NoTrigger {
		arrival = x.match(m, terms, x.fills[:0])
	}
	if terms.Type == PostOnly && arrival.takes() && x.config.Habits.CancelsPostOnly {
		arrival = plan{expiry: WouldHaveTaken}
	}
	if err := cmp.Or(checkLabel(request.Label), x.admit(m, terms, request.ClientID, arrival)); err != nil {
		return Order{}, err
	}
	if request.Received == 0 {
		request.Received = x.trueNow()
	}
	at := x.stamp()
	id := x.commit(m, Change{Kind: Accepted, At: at, Terms: asked, ClientID: request.ClientID, Label: request.Label, Received: request.Received})
	if terms.Qty < asked.Qty {
		x.trim(m, id, terms.Qty)
	}
	x.carryOut(m, id, arrival, at)
	return x.finish(m, id), nil
}

// named makes up a client id for a request that has none, if that is the venue's habit.
func (x *Exchange) named(clientID string) string {
	if clientID == "" && !x.config.Habits.KeepsNames {
		return x.NewClientID()
	}
	return clientID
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
	return m.checkFunds(t.Side, m.needs(t, arrival))
}

func (m *Market) checkFunds(side Side, needed Amount) error {
	switch funds := m.wallet().spends(side); {
	case needed <= 0:
	case funds.Free.LessThan(needed.Dec()):
		return refuse(NoBalance, "the order needs %s %s, and %s is free", needed, funds.Asset, funds.Free)
	case m.Perpetual && m.stake.margin()+m.orderMargin+needed > m.MaxNotional/Leverage:
		return refuse(PositionLimit, "the position and the open orders on %s are worth at most %s %s", m.Name, m.MaxNotional, m.Quote)
	}
	return nil
}

func (x *Exchange) checkUnused(m *Market, clientID string) error {
	rule := x.config.Habits.ClientIDs
	if rule == FreeInMarket {
		if id := x.goingBy(m, clientID, Latest); id != 0 && !m.hasEnded(id) {
			return refuse(DuplicateClientID, "an open order on %s has the client id %q", m.Name, clientID)
		}
		return nil
	}
	other, id := x.placedAs(nil, clientID, Latest)
	if id != 0 && (!other.hasEnded(id) || (rule == NeverFree && !x.Strikes(ForgetIDs, m))) {
		return refuse(DuplicateClientID, "an order on %s has the client id %q", other.Name, clientID)
	}
	return nil
}

func checkLabel(label string) error {
	if !ValidClientID(label) {
		return refuse(Invalid, "a label is at most %d letters, digits, hyphens and underscores", MaxClientIDLength)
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

// rebateRate is what makers are paid under the maker-rebates fault.
const rebateRate = Unit / 10_000

func (x *Exchange) trade(m *Market, id int64, fill level, maker bool, at Time) {
	o, rate := m.orders.at(id), m.TakerFee
	switch {
	case o.origin == Deleveraging:
		rate = 0
	case maker && x.Strikes(MakerRebates, m):
		rate = -rebateRate
	case maker:
		rate = m.MakerFee
	}
	c := Change{Kind: Traded, At: at, ID: id, Terms: Terms{Qty: fill.qty, Price: fill.price}, Maker: maker}
	c.FeeInBase = !m.Perpetual && !x.config.Habits.FeesInQuote && (o.side == Buy) == (rate >= 0)
	charged := fill.qty
	if !c.FeeInBase {
		charged = fill.qty.Times(fill.price)
	}
	c.Fee = charged.timesSigned(rate)
	x.commit(m, c)
}

// finish ends a call that changed an order, and returns the order.
func (x *Exchange) finish(m *Market, id int64) Order {
	x.conclude(m)
	return x.view(m, id, Latest)
}

// conclude follows the events of a call's orders with those of the position and the balances.
func (x *Exchange) conclude(m *Market) {
	if m.Perpetual {
		x.fitReducers(m)
		if m.trades.last > 0 && m.trades.at(m.trades.last).at == x.stamped {
			x.emit(PositionChanged, m).Position = m.Position(Latest)
		}
	}
	x.emit(BalancesChanged, m).Balances = [2]Balance{m.base.Balance, m.quote.Balance}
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

// Cancel cancels an open order and renames it to cancelID, which is made up if empty, unless the venue keeps names.
func (x *Exchange) Cancel(m *Market, id int64, cancelID string) (Order, error) {
	if err := checkClientID(cancelID); err != nil {
		return Order{}, err
	}
	if x.config.Habits.KeepsNames {
		cancelID = ""
	}
	return x.end(m, Change{ID: id, ClientID: x.named(cancelID)})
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
	if err := m.checkBust(tradeID); err != nil {
		return Order{}, err
	}
	id := x.commit(m, Change{Kind: Busted, At: x.stamp(), ID: tradeID})
	x.fitReducers(m)
	return x.view(m, id, Latest), nil
}

func (m *Market) checkBust(tradeID int64) error {
	if !m.trades.has(tradeID) || !m.visible(tradeID, Latest) {
		return refuse(UnknownTrade, "%s has no trade %d", m.Name, tradeID)
	}
	if m.Perpetual {
		if _, latest, _ := m.stakeAsOf(Latest); latest != tradeID {
			return refuse(Invalid, "only the latest trade on %s can be busted, as the profit of later ones rests on it", m.Name)
		}
	}
	return nil
}
