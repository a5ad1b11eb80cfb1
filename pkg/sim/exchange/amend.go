package exchange

import (
	"cmp"
	"iter"
)

// MaxAmends is how often one order can be amended.
const MaxAmends = 10

// Amend lowers an open order's total quantity in place, and renames it to
// clientID, which is made up if empty. Lowering it to what has been executed,
// or below, ends it as filled, with that for its quantity.
func (x *Exchange) Amend(m *Market, id int64, qty Amount, clientID string) (Order, error) {
	o, err := x.openOrder(m, id)
	if err := cmp.Or(checkClientID(clientID), err, m.checkQty(qty, m.Lot)); err != nil {
		return Order{}, err
	}
	amends := 0
	for range m.amendsOf(m.orders.at(id)) {
		amends++
	}
	switch {
	case qty > o.Qty:
		return Order{}, refuse(QtyIncrease, "an amend cannot raise order %s from %s to %s", o.ClientID, o.Qty, qty)
	case qty == o.Qty:
		return Order{}, refuse(NoChange, "the quantity of order %s is %s already", o.ClientID, qty)
	case amends >= MaxAmends:
		return Order{}, refuse(TooManyAmends, "an order can be amended %d times", MaxAmends)
	case qty.Times(cmp.Or(o.Price, o.TriggerPrice)) < m.MinNotional:
		return Order{}, refuse(BadNotional, "an order on %s is worth at least %s %s", m.Name, m.MinNotional, m.Quote)
	case clientID == "":
		clientID = x.NewClientID()
	case clientID != o.CurrentID:
		if err := x.checkUnused(m, clientID); err != nil {
			return Order{}, err
		}
	}
	x.commit(m, Change{Kind: Amended, At: x.stamp(), ID: id, Terms: Terms{Qty: max(qty, o.Executed)}, ClientID: clientID})
	return x.finish(m, id), nil
}

func (x *Exchange) addAmend(m *Market, o *orderRecord, c *Change) {
	_, name := m.termsOf(o, Latest)
	if x.texts.get(name) != c.ClientID {
		name = x.texts.add(c.ClientID)
		m.renamed[x.texts.get(name)] = c.ID
	}
	o.lastAmend = uint32(m.amends.add(amendRecord{at: c.At, oldQty: o.Qty, newID: name, previous: o.lastAmend}))
	if o.Qty = c.Qty; o.Executed >= o.Qty {
		o.Status = Filled
	}
}

// amendsOf yields an order's amends, newest first.
func (m *Market) amendsOf(o *orderRecord) iter.Seq[*amendRecord] {
	return func(yield func(*amendRecord) bool) {
		for n := o.lastAmend; n != 0 && yield(m.amends.at(int64(n))); {
			n = m.amends.at(int64(n)).previous
		}
	}
}

// termsOf returns an order's terms and client id as of a moment.
func (m *Market) termsOf(o *orderRecord, asOf Time) (Terms, text) {
	terms := o.Terms
	for a := range m.amendsOf(o) {
		if a.at <= asOf {
			return terms, a.newID
		}
		terms.Qty = a.oldQty
	}
	return terms, o.clientID
}

// goingBy returns the order that had a client id at a moment, or 0. An open one comes before one that has ended.
func (x *Exchange) goingBy(m *Market, clientID string, asOf Time) (found int64) {
	for _, id := range [...]int64{x.placedAs(m, clientID, asOf), m.renamed[clientID]} {
		if o, ok := x.Order(m, id, asOf); ok && o.CurrentID == clientID && (found == 0 || o.Status.Open()) {
			found = id
		}
	}
	return found
}
