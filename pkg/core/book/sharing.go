package book

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// formatWithoutShares is the ledger format in which nothing was shared. What it left unassigned stays so, until an operator transfers it.
const formatWithoutShares = 1

// A symbol keeps so many sharings at least, but those that a bust cannot take shares from only for a day.
const keptSharings, routineKeptFor = 512, 24 * time.Hour

// Sharing is something that was booked to one owner, and the shares of it that others have been given.
// It is kept, since a late trade or a bust changes who held what.
type Sharing struct {
	Cause         pb.PositionMove_Cause
	Symbol, Owner string
	OrderID       model.OrderID
	TradeID       model.TradeID
	// EntryID is a cash entry's id, or a transfer's key.
	EntryID string
	// Number is that of its lot.
	Number                uint64
	Qty, Price, Fee, Cash dec.D `schema:"omitzero"`
	VenueTime, RecordedAt time.Time
	// Unpriced stands for all that an order has executed beyond its known trades. Void means that the venue has taken it back.
	Unpriced, Void bool
	Shares         []Share
}

// Share is what one strategy, or the unassigned position, has of a Sharing.
type Share struct {
	Strategy       string
	Qty, Fee, Cash dec.D `schema:"omitzero"`
}

func (s *Share) nothing() bool { return s.Qty.IsZero() && s.Fee.IsZero() && s.Cash.IsZero() }

// shared reports whether moves with a cause are worked out from the positions, and not asked for.
func shared(cause pb.PositionMove_Cause) bool {
	return cause != pb.PositionMove_TRANSFER && cause != pb.PositionMove_NETTING
}

var forcedCauses = map[model.Origin]pb.PositionMove_Cause{
	pb.Origin_LIQUIDATION: pb.PositionMove_LIQUIDATION, pb.Origin_AUTO_DELEVERAGING: pb.PositionMove_AUTO_DELEVERAGING, pb.Origin_SETTLEMENT: pb.PositionMove_SETTLEMENT,
}

// causeOf says why an order's trades may belong to others than its owner, if they may.
func causeOf(entry *Entry) (cause pb.PositionMove_Cause, may bool) {
	if entry.Intent.Strategy != "" {
		return pb.PositionMove_REDUCE_ONLY, entry.Intent.ReduceOnly
	}
	cause, may = forcedCauses[entry.Origin]
	return cause, may
}

func sharingOf(cause pb.PositionMove_Cause, sum *holding, l *Lot) *Sharing {
	return &Sharing{
		Cause: cause, Symbol: sum.owner.symbol, Owner: sum.owner.strategy,
		OrderID: l.OrderID, TradeID: l.TradeID, Number: l.Number, Qty: l.Qty, Price: l.Price, VenueTime: l.VenueTime,
	}
}

func (s *Sharing) find(strategy string) int {
	if i, found := s.search(strategy); found {
		return i
	}
	return -1
}

func (s *Sharing) search(strategy string) (int, bool) {
	return slices.BinarySearchFunc(s.Shares, strategy, func(share Share, strategy string) int { return strings.Compare(share.Strategy, strategy) })
}

func (s *Sharing) ofCash() bool {
	return s.Cause == pb.PositionMove_FUNDING || s.Cause == pb.PositionMove_PENALTY
}

func (s *Sharing) idle() bool { return s.Cause == pb.PositionMove_REDUCE_ONLY && len(s.Shares) == 0 }

// sharings holds each symbol's, in the venue's order.
type sharings struct {
	bySymbol map[string][]*Sharing
	// closed is set during a record that shares nothing.
	closed bool
	// changedAt has, by symbol, the earliest time at which a position has changed since its shares were last worked out.
	// queue has those that are being worked out. Neither is in a snapshot.
	changedAt map[string]time.Time
	queue     []*Sharing
}

// offer keeps a new sharing.
func (b *Book) offer(e *model.Event, s *Sharing) {
	all := &b.sharings
	if all.closed {
		return
	}
	if all.bySymbol == nil {
		all.bySymbol = map[string][]*Sharing{}
	}
	s.RecordedAt = e.RecordedAt
	list := trimmed(all.bySymbol[s.Symbol], e.RecordedAt)
	i := len(list)
	for i > 0 && (list[i-1].VenueTime.After(s.VenueTime) || (list[i-1].VenueTime.Equal(s.VenueTime) && list[i-1].Number > s.Number)) {
		i--
	}
	all.bySymbol[s.Symbol] = slices.Insert(list, i, s)
	all.review(s.Symbol, s.VenueTime)
}

func trimmed(list []*Sharing, now time.Time) []*Sharing {
	if since := now.Add(-routineKeptFor); len(list) > 0 && list[0].RecordedAt.Before(since) {
		list = slices.DeleteFunc(list, func(s *Sharing) bool { return s.RecordedAt.Before(since) && (s.ofCash() || s.idle()) })
	}
	if len(list) < 2*keptSharings {
		return list
	}
	// A strategy's own exits must not crowd out a liquidation.
	older := slices.DeleteFunc(list[:keptSharings], (*Sharing).idle)
	return slices.Concat(older[max(0, len(older)-keptSharings/2):], list[keptSharings:])
}

func (b *Book) offerTrade(e *model.Event, entry *Entry, sum *holding, l *Lot, fee dec.D) {
	if cause, may := causeOf(entry); may {
		s := sharingOf(cause, sum, l)
		s.Fee = feesWorth(l, fee)
		b.offer(e, s)
	}
}

// feesWorth is all that a trade paid, as far as it has been valued. A share takes that over in the quote asset.
func feesWorth(l *Lot, quoteFee dec.D) dec.D {
	var p Posting
	p.pay(l, &money{quoteFee: quoteFee}, 1)
	return p.FeesPaid
}

// addFee is for a fee that has been valued after its trade was offered.
func (all *sharings) addFee(symbol string, l *Lot, worth dec.D) {
	if s := all.ofTrade(symbol, l); s != nil {
		s.Fee = s.Fee.Add(worth)
		all.review(symbol, s.VenueTime)
	}
}

// offerKept is for an order that has traded before it was known to be forced, or a strategy's. Its fee goes by quantity.
func (b *Book) offerKept(e *model.Event, entry *Entry) {
	sum := b.holdingOf(entry)
	if _, may := causeOf(entry); !may || sum.cost == nil {
		return
	}
	lots := keptLotsOf(entry, sum.cost)
	_, whole := remainderOf(entry, nil)
	var traded dec.D
	for i := range entry.Legs {
		traded = traded.Add(entry.Legs[i].TradedQty)
	}
	if fact := e.Fact(); fact != nil && fact.Trade != nil { // It is about to be offered with its own fee.
		_, own := lotOf(e, entry, fact.Trade)
		whole.quoteFee, traded = whole.quoteFee.Sub(own.quoteFee), traded.Sub(fact.Trade.Qty)
	}
	for i := range lots {
		qty := lots[i].Qty.Add(lots[i].BaseFee).Abs()
		fee := scaled(whole.quoteFee, qty, traded).D
		whole.quoteFee, traded = whole.quoteFee.Sub(fee), traded.Sub(qty)
		if b.sharings.ofTrade(sum.owner.symbol, &lots[i]) == nil {
			b.offerTrade(e, entry, sum, &lots[i], fee)
		}
	}
}

// offerUnpriced follows what a forced order has executed beyond its known trades, so that limits need not wait for those.
func (b *Book) offerUnpriced(e *model.Event, entry *Entry) {
	cause, may := causeOf(entry)
	if !may || cause == pb.PositionMove_REDUCE_ONLY {
		return
	}
	qty, symbol := signed(shareOf(entry.Order).unpriced, entry.Intent.Side), entry.Intent.Symbol
	s := b.sharings.newest(symbol, func(s *Sharing) bool { return s.Unpriced && !s.Void && s.OrderID == entry.ID })
	if s != nil && s.Qty.Equal(qty) {
		return
	}
	if s != nil {
		b.sharings.void(s)
	}
	if !qty.IsZero() {
		l := &Lot{OrderID: model.OrderID(strings.Clone(string(entry.ID))), Qty: qty, VenueTime: entry.LiveLeg().FactVenueTime, Number: math.MaxUint64}
		if l.VenueTime.IsZero() {
			l.VenueTime = e.RecordedAt
		}
		s = sharingOf(cause, b.holdingOf(entry), l)
		s.Unpriced = true
		b.offer(e, s)
	}
}

func (all *sharings) newest(symbol string, wanted func(*Sharing) bool) *Sharing {
	for _, s := range slices.Backward(all.bySymbol[symbol]) {
		if wanted(s) {
			return s
		}
	}
	return nil
}

func (all *sharings) ofTrade(symbol string, l *Lot) *Sharing {
	return all.newest(symbol, func(s *Sharing) bool {
		return s.TradeID == l.TradeID && s.OrderID == l.OrderID && !s.Void && !s.Unpriced
	})
}

func (all *sharings) void(s *Sharing) {
	s.Void = true
	all.review(s.Symbol, s.VenueTime)
	all.dropIfDone(s)
}

func (all *sharings) dropIfDone(s *Sharing) {
	if s.Void && len(s.Shares) == 0 {
		all.bySymbol[s.Symbol] = slices.DeleteFunc(all.bySymbol[s.Symbol], func(kept *Sharing) bool { return kept == s })
	}
}

// review notes that a position has changed at a time, so the shares from then on may be wrong.
func (all *sharings) review(symbol string, at time.Time) {
	if len(all.bySymbol) == 0 {
		return
	}
	list := all.bySymbol[symbol]
	if len(list) == 0 || list[len(list)-1].VenueTime.Before(at) {
		return
	}
	if all.changedAt == nil {
		all.changedAt = map[string]time.Time{}
	}
	if was, changed := all.changedAt[symbol]; !changed || at.Before(was) {
		all.changedAt[list[0].Symbol] = at
	}
}

func (all *sharings) views() (views []Sharing) {
	for _, symbol := range slices.Sorted(maps.Keys(all.bySymbol)) {
		for _, s := range all.bySymbol[symbol] {
			views = append(views, *s)
		}
	}
	return views
}

func (all *sharings) restore(views []Sharing) {
	all.bySymbol = map[string][]*Sharing{}
	for _, s := range views {
		all.bySymbol[s.Symbol] = append(all.bySymbol[s.Symbol], &s)
	}
}
