package inspector

import (
	"maps"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// Each trade is read twice: soon, to find those that the stream missed, and
// again after the lag allowance, to find those that the venue has taken back.
// Only the second reading moves the cursor in the ledger.

// symbol is the state of one symbol's trade history.
type symbol struct {
	name   string
	booked bookedTrades
	// unauditedFrom is no later than the first trade that awaits its audit, or zero.
	unauditedFrom time.Time
	// deniedAt is when an audit first missed a booked trade, until one has reached its end.
	deniedAt time.Time

	// head is where the next reading starts. It was passHead when the last pass
	// ended, and sureHead when the last one known to be in the ledger did.
	head, passHead, sureHead *pb.TradeCursor
	// headUnsaved means that a long reading has moved it, which a restart should not repeat.
	headUnsaved bool
	// audited is the audit's cursor, until the ledger has it.
	audited *pb.TradeCursor
	// readThrough is the time, by the venue's clock, up to which REST's trades have been read.
	readThrough       time.Time
	readAt, auditedAt time.Time
	// suspect means that the balances hint at a trade since the last reading began.
	suspect bool
	// unreported means that that reading met a trade whose order it could not find.
	unreported bool
	// lacking holds the orders just found short of trades, which the ledger may not show yet, and when, by the venue's clock.
	lacking map[model.OrderID]time.Time
	// recheckFrom is since when its ended orders should be read again, or zero.
	recheckFrom time.Time
	// unreadableFrom is the first reading, since the last whole audit, to meet such a row.
	unreadableFrom time.Time
	// restatedAt says when REST last changed a fee or an amount of a booked trade.
	restatedAt map[tradeKey]time.Time
}

func (s *symbol) has(key tradeKey) bool { return s.booked.find(key) != nil }

// isNews reports whether the ledger lacks a row's trade, or has it with other fees or another amount.
func (s *symbol) isNews(row venue.TradeRow) bool {
	trade := s.booked.find(keyOf(row.VenueOrderID, row.Trade.GetTradeId()))
	return trade == nil || trade.restatedBy(s.name, row)
}

func (in *Inspector) symbol(name string) *symbol {
	s := in.symbols[name]
	if s == nil {
		s = &symbol{name: name, lacking: map[model.OrderID]time.Time{}, restatedAt: map[tradeKey]time.Time{}}
		in.symbols[name] = s
	}
	return s
}

func (in *Inspector) noteTrades(e *model.Event, entry *book.Entry, seq uint64) {
	switch kind := e.Kind.(type) {
	case *model.Traded:
		s, trade := in.symbol(entry.Intent.Symbol), kind.Trade
		s.booked.add(string(kind.VenueOrderID), string(trade.TradeID), trade.VenueTime.UnixMicro(), seq).cash = bookedCash(trade, kind.Source)
		s.awaitAudit(trade.VenueTime)
		in.tally.booked.trade(entry.Intent, trade, false)
	case *model.TradeRestated:
		in.tally.booked.trade(entry.Intent, kind.Was, true)
		in.tally.booked.trade(entry.Intent, kind.Now, false)
		key := keyOf(string(entry.Legs[kind.Leg].VenueOrderID), string(kind.Now.TradeID))
		if trade := in.symbol(entry.Intent.Symbol).booked.find(key); trade != nil {
			trade.cash = bookedCash(kind.Now.WithoutOwnAsset(entry.Intent.Symbol), kind.Source)
			if kind.Source == model.FromREST {
				in.symbol(entry.Intent.Symbol).restatedAt[key] = e.RecordedAt
			}
		}
	case *model.Correction:
		for _, trade := range kind.Voided {
			in.tally.booked.trade(entry.Intent, trade, true)
			in.symbol(entry.Intent.Symbol).booked.remove(keyOf(string(entry.Legs[kind.Leg].VenueOrderID), string(trade.TradeID)))
		}
	}
}

func (s *symbol) awaitAudit(at time.Time) {
	if s.unauditedFrom.IsZero() || at.Before(s.unauditedFrom) {
		s.unauditedFrom = at
	}
}

func (s *symbol) forgetBefore(through time.Time) {
	if through.IsZero() {
		return
	}
	s.unauditedFrom = time.Time{}
	s.booked.forgetBefore(through.UnixMicro())
	maps.DeleteFunc(s.restatedAt, func(key tradeKey, _ time.Time) bool { return !s.has(key) })
	for trade := range s.booked.all() {
		s.awaitAudit(time.UnixMicro(trade.venueMicros))
	}
}

// catchUp is the first reading of a symbol's trades, up to the present.
type catchUp struct {
	walk
	// stalled keeps the head before a trade that could not be reported.
	stalled bool
}

// readNewTrades starts or hurries the reading of a symbol's new trades, and reports whether it has ended with all of them reported.
func (r *round) readNewTrades(name string) bool {
	s := r.symbol(name)
	for {
		j := r.idleJob(pb.Listing_TRADES, name)
		inherited := j != nil
		if !inherited {
			j = r.startCatchUp(name)
		}
		// A reading that began before the hint may hold a page from before the trade.
		if whole := r.hurry(j) && !s.unreported; !whole || !inherited || !s.suspect {
			return whole
		}
	}
}

func (r *round) startCatchUp(name string) *job {
	s, from := r.symbol(name), r.book.Account.Cursors[name]
	if s.head != nil {
		from = model.TradeCursor{Cursor: s.head.GetCursor(), Through: pb.Time(s.head.GetThrough())}
	} else if saved := r.book.Account.Heads[name]; saved.Through.After(from.Through) {
		from = saved
	}
	s.suspect, s.readAt = false, r.now.Ours
	return r.start(pb.Listing_TRADES, name, &catchUp{walk: walk{name: name, cursor: from.Cursor, reached: from.Through}})
}

// tradesRead reports whether a symbol's trades have been read up to a time, and sees to it if not.
func (r *round) tradesRead(name string, through time.Time) bool {
	s := r.symbol(name)
	if s.readThrough.Before(through) && r.job(pb.Listing_TRADES, name) == nil {
		r.readNewTrades(name)
	}
	return !s.readThrough.Before(through)
}

func (c *catchUp) step(r *round, j *job) outcome {
	page, ok := c.advance(r)
	if !ok {
		return blocked
	}
	if page == nil || (page.More && len(page.Rows) == 0) {
		return advanced
	}
	s := r.symbol(c.name)
	if s.readThrough = c.reached; !page.More {
		s.readThrough = page.askedAt
	}
	c.stalled = c.stalled || page.incomplete
	if s.unreported = s.unreported || c.stalled; !c.stalled {
		s.head, s.headUnsaved = &pb.TradeCursor{Cursor: page.Next, Through: pb.At(s.readThrough)}, s.headUnsaved || j.long()
	}
	if page.More {
		return advanced
	}
	s.unreported, s.suspect = c.stalled, s.suspect || c.stalled
	maps.DeleteFunc(s.lacking, func(_ model.OrderID, foundAt time.Time) bool { return !foundAt.After(page.askedAt) })
	return finished
}

func (in *Inspector) noteActivity(at time.Time) { in.activityAt = later(in.activityAt, at) }

// grace waits for the stream. One that is not live has missed what it missed, and is waited for only once.
func (r *round) grace() {
	if r.book.StreamLive() || r.graceEnds.IsZero() {
		r.awaitInbox()
		r.graceEnds = r.now.Ours.Add(streamGrace)
	}
	r.sleepUntil(r.graceEnds)
}
