package exchange

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const maxLegSuffix = 4

// Find resolves a person's name for an order, within one market or, if only is
// nil, all. It tries a client id; an open order's client id less a leg suffix;
// a venue order id; and last an ended order's client id less a leg suffix.
func (x *Exchange) Find(ref string, only *Market) (Order, error) {
	number, _ := strconv.ParseInt(strings.TrimSpace(ref), 10, 64) // Otherwise 0, which no order has.
	return x.find(ref, only, func(*Market) int64 { return number })
}

// FindBySeq is Find on a venue whose order ids are account-wide. As one of those, ref stands for seq, or else that is 0.
func (x *Exchange) FindBySeq(ref string, seq int64, only *Market) (Order, error) {
	return x.find(ref, only, func(m *Market) int64 {
		if x.accepted.has(seq) && x.accepted.at(seq).market == m.index {
			return int64(x.accepted.at(seq).id)
		}
		return 0
	})
}

func (x *Exchange) find(ref string, only *Market, byVenueID func(*Market) int64) (Order, error) {
	markets := x.markets
	if only != nil {
		markets = []*Market{only}
	}
	ref = strings.TrimSpace(ref)
	isLeg := func(m *Market, id int64) bool {
		suffix, ok := strings.CutPrefix(x.texts.get(m.orders.at(id).clientID), ref)
		return ok && ref != "" && len(suffix) <= maxLegSuffix
	}
	for _, candidates := range []func(m *Market) []int64{
		func(m *Market) []int64 { return []int64{cmp.Or(x.placedOn(m, ref, Latest), m.renamed[ref])} },
		func(m *Market) []int64 {
			return slices.DeleteFunc(slices.Clone(m.resting), func(id int64) bool { return m.hasEnded(id) || !isLeg(m, id) })
		},
		func(m *Market) []int64 { return []int64{byVenueID(m)} },
		func(m *Market) []int64 {
			return collect(Page{Limit: 1, Newest: true}, 1, m.orders.last, func(id int64) (int64, bool) { return id, isLeg(m, id) })
		},
	} {
		var found []Order
		for _, m := range markets {
			for _, id := range candidates(m) {
				if o, ok := x.Order(m, id, Latest); ok {
					found = append(found, o)
				}
			}
		}
		if len(found) > 0 {
			return choose(ref, found)
		}
	}
	return Order{}, refuse(UnknownOrder, "the simulator has no order %q", ref)
}

// choose picks the only order, or else the only open one.
func choose(ref string, found []Order) (Order, error) {
	if open := slices.DeleteFunc(slices.Clone(found), func(o Order) bool { return !o.Status.Open() }); len(open) > 0 {
		found = open
	}
	if len(found) > 1 {
		return Order{}, refuse(AmbiguousOrder, "%q fits %d orders, among them %s on %s and %s on %s: give the symbol or the whole client order id",
			ref, len(found), found[0].ClientID, found[0].Market.Name, found[1].ClientID, found[1].Market.Name)
	}
	return found[0], nil
}
