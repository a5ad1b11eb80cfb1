package desk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/pb"
)

func (d *Desk) orderID(strategy, key string) string {
	return ids.Order(d.book.Account.GetOpened().GetPrefix(), d.settings.Name, strategy, key)
}

// lookUp reads a reference as an order ID, then as a key, then as a venue order id.
func (d *Desk) lookUp(ref *pb.OrderRef) (*book.Entry, *pb.Refusal) {
	entry, refusal := d.read(ref, d.asOrderID, d.asKey, d.asVenueID)
	if entry == nil && refusal == nil {
		refusal = d.notFound(ref)
	}
	return entry, refusal
}

// read returns the order of the first reading that finds one, or nothing.
func (d *Desk) read(ref *pb.OrderRef, readings ...func(*pb.OrderRef) []string) (*book.Entry, *pb.Refusal) {
	for _, reading := range readings {
		var found []*book.Entry
		for _, orderID := range reading(ref) {
			if entry := d.find(orderID); entry != nil && (ref.GetStrategy() == "" || ref.GetStrategy() == entry.Intent.GetStrategy()) {
				found = append(found, entry)
			}
		}
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return nil, ambiguous(ref.GetRef(), found)
		}
	}
	return nil, nil
}

func (d *Desk) notFound(ref *pb.OrderRef) *pb.Refusal {
	if refusal := d.keyRefusal(ref); refusal != nil {
		return pb.Refuse(pb.CodeNotFound, "the intent with the key %q never became an order: %s", ref.GetRef(), refusal.GetMessage())
	}
	if ref.GetStrategy() != "" {
		return pb.Refuse(pb.CodeNotFound, "strategy %s of account %s has no order with the key or order ID %.130q",
			ref.GetStrategy(), d.settings.Name, ref.GetRef())
	}
	return pb.Refuse(pb.CodeNotFound, "account %s has no order with the key, order ID or venue order id %.130q", d.settings.Name, ref.GetRef())
}

func (d *Desk) asOrderID(ref *pb.OrderRef) []string {
	if ids.IsOrder(ref.GetRef()) {
		return []string{ref.GetRef()}
	}
	if orderID, _, ours := ids.ParseClient(d.book.Account.GetOpened().GetPrefix(), ref.GetRef()); ours {
		return []string{orderID}
	}
	return nil
}

func (d *Desk) asKey(ref *pb.OrderRef) []string {
	if ref.GetStrategy() != "" {
		return []string{d.orderID(ref.GetStrategy(), ref.GetRef())}
	}
	var orderIDs []string
	for _, strategy := range d.book.Account.GetStrategies() {
		orderIDs = append(orderIDs, d.orderID(strategy, ref.GetRef()))
	}
	return orderIDs
}

func (d *Desk) keyRefusal(ref *pb.OrderRef) *pb.Refusal {
	for _, orderID := range append(d.asKey(ref), d.orderID(cmp.Or(ref.GetStrategy(), ids.DefaultStrategy), ref.GetRef())) {
		if refusal := d.decided(orderID); refusal != nil {
			return refusal
		}
	}
	return nil
}

// asVenueID finds nothing where a key may be meant. A strategy that numbers its
// keys must not reach another order with one that never became an order.
func (d *Desk) asVenueID(ref *pb.OrderRef) []string {
	if ref.GetStrategy() != "" || d.keyRefusal(ref) != nil {
		return nil
	}
	orderIDs, err := d.store.ByVenueID(ref.GetRef(), "")
	d.fail(err)
	return orderIDs
}

func ambiguous(ref string, found []*book.Entry) *pb.Refusal {
	var names []string
	for _, entry := range found[:min(len(found), 10)] {
		owner := "strategy " + entry.Intent.GetStrategy()
		if entry.External {
			owner = "external"
		}
		names = append(names, entry.ID+" ("+owner+", "+entry.Intent.GetSymbol()+")")
	}
	slices.Sort(names)
	return pb.Refuse(pb.CodeAmbiguousRef, "%q names %d orders; give the strategy or the order ID: %s", ref, len(found), strings.Join(names, ", "))
}
