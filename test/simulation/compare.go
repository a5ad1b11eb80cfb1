package simulation

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
	"github.com/truefill/truefill/pkg/store/ledger"
	"github.com/truefill/truefill/services/fsm/desk"
)

// unrest says what is still going on, and is empty if nothing is.
func (w *world) unrest() string {
	switch {
	case w.fsm.desk == nil || w.elapsed < w.fsm.pausedUntil || w.reconciler.inspector == nil:
		return "a service is down"
	case w.clients.pending > 0:
		return "clients are waiting"
	case len(w.fsm.book.Account.Flattens) > 0:
		return "a flatten is running: " + w.fsm.ask().Status("").GetFlattens()[0].String()
	case !w.checker.live:
		return "the stream is not LIVE"
	}
	var restless []model.OrderID
	for entry := range w.fsm.book.Unsettled() {
		if !entry.Verifiable() || !entry.FillsComplete() || entry.Status == pb.Status_CANCEL_REQUESTED {
			restless = append(restless, entry.ID)
		}
	}
	if len(restless) > 0 {
		return fmt.Sprintf("%d orders are unresolved, such as %s", len(restless), briefOrder(w.fsm.book.Get(slices.Min(restless)).Order))
	}
	for _, check := range w.fsm.book.Account.PositionChecks {
		if !check.Difference.IsZero() {
			return "a position differs from the venue's"
		}
	}
	if w.elapsed-w.checker.busyAt < w.plan.reconcileInterval {
		return "the ledger keeps growing"
	}
	if w.fsm.ask().Status("").GetOrdersStale() > 0 { // One that the venue has forgotten is written off only after the lag allowance.
		return "an order is stale"
	}
	return ""
}

// compare holds what the fsm answers against the venue's own record.
func (w *world) compare() {
	if reasons := w.fsm.ask().Status("").GetReasons(); len(reasons) > 0 {
		w.fail("not trusted after healing: %s", strings.Join(reasons, "; "))
	}
	for _, wish := range w.clients.wishes {
		s := w.checker.byKey[wish.intent.GetKey()]
		switch {
		case s == nil && wish.orderID != "":
			w.fail("lost intent: %s was acknowledged, and the ledger lacks it", wish.orderID)
		case s == nil:
		case s.amending():
			w.fail("amend left pending: %s of %s", s.amend.key, s.id)
		case wish.cancelConfirmed && !s.status.Final():
			w.fail("lost cancel: %s is still %s", s.id, s.status)
		case len(s.atVenue) == 0 && !s.status.Final():
			w.fail("wrong state: %s is %s, and tied to no venue order", s.id, s.status)
		}
	}
	for o := range w.venue.x.Accepted(0) {
		w.compareOrder(o)
	}
	for _, m := range w.venue.x.Markets() {
		for i, t := range w.checker.record(m.Name).trades {
			if t.booked == t.busted {
				w.fail("wrong trades: trade %d of %s %s/%d has booked=%t and busted=%t", i+1, t.order.clientID, m.Name, t.order.id, t.booked, t.busted)
			}
		}
	}
	for o := range w.venue.x.Accepted(0) {
		w.compareMoney(o)
	}
	w.compareHoldings()
	w.comparePerpetuals()
}

func (w *world) compareOrder(o exchange.Order) {
	s := nth(w.checker.record(o.Market.Name).orders, o.ID).shown
	if owner := nth(w.checker.record(o.Market.Name).orders, o.ID).owner; (owner != nil && owner.vanished) || (s != nil && s.vanished) {
		return // It was judged then, and cannot have changed.
	}
	if s == nil {
		// A person's order that came and went in a gap, with no trade, leaves nothing for a pass to find.
		if len(w.plan.faults) == 0 || !byHand(o.ClientID) || o.Status.Open() || o.Executed > 0 {
			w.fail("lost order: the venue has %s %s/%d as %s with %s executed, and the ledger lacks it", o.ClientID, o.Market.Name, o.ID, o.Status, o.Executed)
		}
		return
	}
	if s.atVenue[len(s.atVenue)-1].id != o.ID {
		return // The newest leg speaks for the order.
	}
	entry := w.fsm.store.entries[model.OrderID(s.id)]
	average := ""
	if price, known := entry.AvgPrice(); known {
		average = price.String()
	}
	var trades []exchange.Trade
	var executed exchange.Amount
	for _, leg := range s.atVenue {
		trades = o.Market.AppendTrades(trades, leg.id, exchange.Latest)
	}
	for _, t := range trades {
		executed += t.Qty
	}
	status := statuses[o.Status]
	if status == pb.Status_WORKING && executed > 0 {
		status = pb.Status_PARTIALLY_FILLED
	}
	total, price := w.checker.venueTerms(s)
	// A quote-sized order shows no quantity, nor does one known only by its trades, and a bust leaves the venue with less than the total that it was given.
	sameTerms := entry.Price.Equal(price.Dec()) && (entry.Qty.Equal(total.Dec()) || o.QuoteQty > 0 || (o.Origin != exchange.ByAccount && entry.Qty.IsZero()) || (s.busted() && len(s.atVenue) > 1))
	if entry.Status != status || !entry.Executed().Equal(executed.Dec()) || average != averagePrice(trades) ||
		!sameTerms || !entry.FillsComplete() || entry.Origin != origins[o.Origin] || entry.External != byHand(o.ClientID) {
		w.fail("wrong state: the venue has %s/%d as %s, for %s at %s with %s executed at %q, and we show %s",
			o.Market.Name, o.ID, o.Status, total, price, executed, averagePrice(trades), briefOrder(entry.Order))
	}
}

// averagePrice works out the mean of the venue's trades to 18 places, with no decimal library.
func averagePrice(trades []exchange.Trade) string {
	if len(trades) == 0 {
		return ""
	}
	if !slices.ContainsFunc(trades, func(t exchange.Trade) bool { return t.Price != trades[0].Price }) {
		return trades[0].Price.String()
	}
	var value, qty big.Int
	for _, t := range trades {
		value.Add(&value, new(big.Int).Mul(big.NewInt(int64(t.Qty)), big.NewInt(int64(t.Price))))
		qty.Add(&qty, big.NewInt(int64(t.Qty)))
	}
	mean := new(big.Rat).SetFrac(&value, qty.Mul(&qty, big.NewInt(int64(exchange.Unit))))
	return strings.TrimSuffix(strings.TrimRight(mean.FloatString(18), "0"), ".")
}

// compareReplays checks that the ledger's bytes alone give the live state, with histories and without.
func (w *world) compareReplays() {
	store := newMemoryStore(len(w.ledger.summaries))
	replayed := book.New(accountName, ledgerStart, store)
	for _, stored := range w.ledger.records {
		record, at, err := ledger.Open(stored.raw, replayed.Position)
		w.must(err)
		w.must(desk.Replay(replayed, store, record, at))
	}
	live := codec.Snapshot.Message(w.snapshotOf(w.fsm.book))
	for _, other := range []*book.Book{replayed, w.ledger.summary} {
		if got := codec.Snapshot.Message(w.snapshotOf(other)); !proto.Equal(got, live) {
			w.fail("replay differs: the account is %s, and replays as %s", brief(live), brief(got))
		}
	}
	if len(store.entries) != len(w.fsm.store.entries) {
		w.fail("replay differs: there are %d orders, and a replay has %d", len(w.fsm.store.entries), len(store.entries))
	}
	for _, id := range slices.Sorted(maps.Keys(store.entries)) {
		entry := w.fsm.store.entries[id]
		want := encodeView(entry.Order)
		for _, other := range []*order.Order{store.entries[id].Order, w.ledger.summaries[id]} {
			if !bytes.Equal(encodeView(other), want) {
				w.fail("replay differs: %s replays as %s", briefOrder(entry.Order), briefOrder(other))
			}
		}
	}
}

func encodeView(o *order.Order) []byte {
	view := o.View(accountName)
	return codec.Order.Append(nil, &view)
}

// briefOrder writes an order on one line.
func briefOrder(o *order.Order) string {
	view := o.View(accountName)
	return brief(codec.Order.Message(&view))
}
