package exchange

// MovePrice moves a market. Each resting order that it crosses fills, at its own
// limit, and then each held order whose trigger it has reached is released.
func (x *Exchange) MovePrice(m *Market, price Amount) error {
	if err := m.checkPrice(price); err != nil {
		return err
	}
	x.move(m, price, Order.Remaining)
	return nil
}

// Walk moves every market one random step of up to 0.03%, drawn back towards
// where it began or, for a perpetual, towards spot. A resting order that it crosses often fills only in part.
func (x *Exchange) Walk() {
	for _, m := range x.markets {
		reach := max(m.Tick, m.Price*3/10_000)
		pull := (m.StartPrice - m.Price) / 200
		if m.spot != nil {
			pull = (m.spot.Price - m.Price) / 5
		}
		step := Amount(x.random.Int64N(int64(2*reach+1))) - reach + pull
		x.move(m, min(max(m.Tick, (m.Price+step+m.Tick/2).floorTo(m.Tick)), m.MaxPrice), func(o Order) Amount {
			part := (o.Qty / 4 * Amount(1+x.random.IntN(5))).floorTo(m.Lot)
			return min(max(m.Lot, part), o.Remaining())
		})
	}
}

func (x *Exchange) move(m *Market, price Amount, share func(Order) Amount) {
	x.commit(m, Change{Kind: Repriced, At: x.stamp(), Terms: Terms{Price: price}})
	open := x.OpenOrders(m, Latest)
	for _, o := range open {
		// An earlier fill may have trimmed or ended a reduce-only order, so each is read afresh.
		if !o.Held() && o.accepts(price) && !m.hasEnded(o.ID) {
			x.trade(m, o.ID, level{share(x.view(m, o.ID, Latest)), o.Price}, true, x.stamp())
			x.conclude(m)
		}
	}
	for _, o := range open {
		if o.Held() && o.triggersAt(price) && !m.hasEnded(o.ID) {
			x.release(m, x.view(m, o.ID, Latest))
		}
	}
}

// release sends a held order to the book. The price may have jumped, so it is checked afresh.
func (x *Exchange) release(m *Market, o Order) {
	arrival, at := x.match(m, o.Terms, nil), x.stamp()
	_, outOfRule := m.Check(o.Terms)
	if outOfRule != nil || m.checkFunds(o.Side, m.needs(o.Terms, arrival)-m.reserved(o.Terms, o.State)) != nil {
		arrival = plan{expiry: ExchangeCanceled}
	}
	x.commit(m, Change{Kind: Triggered, At: at, ID: o.ID})
	x.carryOut(m, o.ID, arrival, at)
	x.conclude(m)
}
