package inspector

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// Each trade is read twice: soon, to find those that the stream missed, and
// again after the lag allowance, to find those that the venue has taken back.
// Only the second reading moves the cursor in the ledger.

const (
	// maxUnbooked rows that the ledger lacks end a reading. The rest waits for the next.
	maxUnbooked = 100_000
	// maxBooked trades of a symbol bring its audit forward.
	maxBooked = 1 << 19
	// unreadableAllowances lag allowances is how long an audit waits for rows to become readable.
	unreadableAllowances = 10
)

// symbol is the state of one symbol's trade history.
type symbol struct {
	// The lock guards booked and unauditedFrom.
	booked bookedTrades
	// unauditedFrom is no later than the first trade that awaits its audit, or zero.
	unauditedFrom time.Time

	// head is where the next reading starts. It was passHead when the last pass
	// ended, and sureHead when the last one known to be in the ledger did.
	head, passHead, sureHead string
	readAt, auditedAt        time.Time
	// suspect means that the balances hint at a trade since readAt.
	suspect bool
	// recheckFrom is since when its ended orders should be read again, or zero.
	recheckFrom time.Time
	// unreadableFrom and unreadableAt are the first and the latest reading, since the last whole audit, to meet such a row.
	unreadableFrom, unreadableAt time.Time
}

func (s *symbol) has(key tradeKey) bool { return s.booked.find(key) != nil }

func (in *Inspector) symbol(name string) *symbol {
	s := in.symbols[name]
	if s == nil {
		s = &symbol{}
		in.symbols[name] = s
	}
	return s
}

func (in *Inspector) noteTrades(e *pb.Event, entry *book.Entry, seq uint64) {
	name := entry.Intent.GetSymbol()
	if fact := e.GetTraded(); fact != nil {
		s, at := in.symbol(name), pb.Time(fact.GetTrade().GetVenueTime())
		s.booked.add(fact.GetVenueOrderId(), fact.GetTrade().GetTradeId(), at.UnixMicro(), seq)
		s.awaitAudit(at)
		in.tally.booked.trade(entry.Intent, fact.GetTrade(), false)
	}
	for _, trade := range e.GetCorrected().GetVoided() {
		in.tally.booked.trade(entry.Intent, trade, true)
		in.symbol(name).booked.remove(keyOf(entry.Legs[e.GetCorrected().GetLeg()].VenueOrderID, trade.GetTradeId()))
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
	for trade := range s.booked.all() {
		s.awaitAudit(time.UnixMicro(trade.venueMicros))
	}
}

// readNewTrades reports the symbol's trades that the ledger lacks, and says whether it read them all.
func (r *round) readNewTrades(name string) bool {
	r.mu.Lock()
	s := r.symbol(name)
	cursor := cmp.Or(s.head, r.book.Account.GetCursors()[name].GetCursor())
	r.mu.Unlock()

	startedAt := r.world.Now()
	cursor, unbooked, whole := r.readTrades(name, cursor, time.Time{})
	if !r.reportTrades(name, unbooked) {
		return false
	}
	s.head = cursor
	if whole {
		s.readAt, s.suspect = startedAt, false
	}
	return whole
}

// readTrades pages from cursor, up to a time if one is given. It returns the
// cursor after what it read, the rows that the ledger lacks, and whether it got
// to the end. No trade that it reads stays unlisted.
func (r *round) readTrades(name, cursor string, before time.Time) (string, []venue.TradeRow, bool) {
	r.mu.Lock()
	s, since := r.symbol(name), pb.Time(r.book.Account.GetOpened().GetVenueTime())
	r.mu.Unlock()

	var unbooked []venue.TradeRow
	for len(unbooked) < maxUnbooked && !r.stopped() {
		page, err := r.venue.Trades(r.ctx, name, cursor, since)
		if errors.Is(err, venue.ErrUnknownSymbol) { // Delisted: there is nothing to compare with.
			r.mu.Lock()
			for trade := range s.booked.all() {
				trade.unlisted = false
			}
			r.mu.Unlock()
			return cursor, unbooked, true
		}
		if !r.succeeded("trades on "+name, err) {
			break
		}
		r.reportUnreadable("trades on "+name, page.Unreadable...)
		rows := page.Rows
		if late := slices.IndexFunc(rows, func(row venue.TradeRow) bool {
			return !before.IsZero() && !pb.Time(row.Trade.GetVenueTime()).Before(before)
		}); late >= 0 {
			if rows, page.Next, page.More = rows[:late], cursor, false; late > 0 {
				page.Next = rows[late-1].Cursor
			}
		}

		r.mu.Lock()
		if len(page.Unreadable) > 0 { // It may be a trade that nothing else will show.
			s.unreadableAt = r.world.Now()
			s.unreadableFrom = cmp.Or(s.unreadableFrom, s.unreadableAt)
			s.awaitAudit(later(r.activityAt, since))
		}
		for _, row := range rows {
			if trade := s.booked.find(keyOf(row.VenueOrderID, row.Trade.GetTradeId())); trade != nil {
				trade.unlisted = false
			} else {
				unbooked = append(unbooked, row)
			}
		}
		r.mu.Unlock()
		if len(rows) > 0 {
			r.noteActivity(pb.Time(rows[len(rows)-1].Trade.GetVenueTime()))
		}
		if cursor = page.Next; !page.More {
			return cursor, unbooked, true
		}
	}
	return cursor, unbooked, false
}

func (in *Inspector) noteActivity(at time.Time) {
	if at.After(in.activityAt) {
		in.activityAt = at
	}
}

// grace waits for the stream. One that is not live has missed what it missed, and is waited for only once.
func (r *round) grace() {
	r.mu.Lock()
	live := r.book.StreamLive()
	r.mu.Unlock()
	if live || !r.graced {
		r.graced = true
		r.world.Sleep(r.ctx, streamGrace)
	}
}

// reportTrades reports the rows that the ledger still lacks after a moment's
// grace, and says whether it could report them all.
func (r *round) reportTrades(name string, rows []venue.TradeRow) bool {
	if len(rows) == 0 {
		return true
	}
	if newest := pb.Time(rows[len(rows)-1].Trade.GetVenueTime()); r.venue.Now().Sub(newest) < order.RaceWindow {
		r.grace()
	}

	var venueIDs []string
	trades, known, unlisted := map[string][]*pb.Trade{}, map[string]*pb.Report{}, map[string]*pb.Report{}
	r.mu.Lock()
	s := r.symbol(name)
	for _, row := range rows {
		if s.has(keyOf(row.VenueOrderID, row.Trade.GetTradeId())) {
			continue
		}
		if trades[row.VenueOrderID] == nil {
			venueIDs = append(venueIDs, row.VenueOrderID)
		}
		trades[row.VenueOrderID] = append(trades[row.VenueOrderID], row.Trade)
		if report := r.withoutOrder(name, row); report != nil {
			unlisted[row.VenueOrderID] = report
		}
	}
	for entry := range r.book.Unsettled() {
		for i := range entry.Legs {
			if leg := &entry.Legs[i]; trades[leg.VenueOrderID] != nil && entry.Intent.GetSymbol() == name && (!leg.FillsComplete() || r.lacking[entry.ID]) {
				known[leg.VenueOrderID] = &pb.Report{Symbol: name, VenueOrderId: leg.VenueOrderID, ClientOrderId: ids.Client(entry.ID, uint32(i))}
			}
		}
	}
	r.mu.Unlock()

	// A trade names no client id, so an order that is not known to lack one has to be read first.
	askedAt := r.world.Now()
	if len(venueIDs)-len(known) >= bulkFrom {
		since := askedAt.Add(pb.Time(rows[0].Trade.GetVenueTime()).Sub(r.venue.Now()))
		if listed := r.list(name, []target{{changedSince: since}}); listed != nil {
			maps.Copy(known, listed.byVenueID)
		}
	}
	all := true
	for _, venueID := range venueIDs {
		report := known[venueID]
		if report == nil && !r.stopped() {
			var err error
			report, err = r.venue.Order(r.ctx, venue.Poll, venue.OrderRef{Symbol: name, VenueOrderID: venueID})
			if !r.succeeded("orders on "+name, err) && errors.Is(err, venue.ErrNotFound) {
				report = unlisted[venueID]
			}
		}
		if report == nil {
			all = false
			continue
		}
		report.Trades, report.Origin = trades[venueID], cmp.Or(report.GetOrigin(), unlisted[venueID].GetOrigin())
		r.report(report, askedAt, false)
	}
	return all && r.inboxErr == nil
}

// withoutOrder is what a trade's row says of an order that a lookup may never show, if that is enough
// to book it. A liquidation or a block trade may have no order, and one of ours may be too old to be found.
func (r *round) withoutOrder(name string, row venue.TradeRow) *pb.Report {
	report := &pb.Report{Symbol: name, VenueOrderId: row.VenueOrderID, Side: row.Side, Origin: row.Origin, VenueTime: row.Trade.GetVenueTime()}
	if orderID, leg, ours := ids.ParseClient(r.book.Account.GetOpened().GetPrefix(), row.ClientOrderID); ours {
		if entry := r.book.Get(orderID); entry != nil && int(leg) < len(entry.Legs) && entry.Legs[leg].VenueOrderID == row.VenueOrderID {
			report.ClientOrderId = row.ClientOrderID
			return report
		}
	}
	if row.Origin == pb.Origin_ORIGIN_UNSPECIFIED || row.Side == pb.Side_SIDE_UNSPECIFIED {
		return nil
	}
	return report
}

// auditBefore is the time before which REST must by now show every trade.
func (in *Inspector) auditBefore(s *symbol) time.Time {
	if s.booked.len() > maxBooked {
		return in.venue.Now().Add(-order.RaceWindow)
	}
	before := in.venue.Now().Add(-in.settings.LagAllowance)
	if shown := in.activityAt.Add(time.Millisecond); shown.Before(before) {
		return shown
	}
	return before
}

// audit compares a symbol's older trades with the ledger both ways, and returns
// the cursor after them, or nil if it could not finish.
func (r *round) audit(name string) *pb.TradeCursor {
	r.mu.Lock()
	s, from := r.symbol(name), r.book.Account.GetCursors()[name]
	before, through := r.auditBefore(s), pb.Time(from.GetThrough())
	for trade := range s.booked.all() {
		trade.unlisted = trade.venueMicros < before.UnixMicro() && trade.venueMicros >= through.UnixMicro()
	}
	r.mu.Unlock()

	startedAt := r.world.Now()
	cursor, unbooked, whole := r.readTrades(name, from.GetCursor(), before)
	if !r.reportTrades(name, unbooked) || !whole {
		return nil
	}
	if s.unreadableAt.Before(startedAt) {
		s.unreadableFrom = time.Time{}
	} else if startedAt.Sub(s.unreadableFrom) < unreadableAllowances*r.settings.LagAllowance {
		return nil
	}
	denied := map[string]bool{}
	r.mu.Lock()
	for trade, venueOrderID := range s.booked.all() {
		if trade.unlisted {
			denied[string(venueOrderID)] = true
		}
	}
	r.mu.Unlock()
	for _, venueID := range slices.Sorted(maps.Keys(denied)) {
		if r.stopped() {
			return nil
		}
		askedAt := r.world.Now()
		report, err := r.venue.Order(r.ctx, venue.Poll, venue.OrderRef{Symbol: name, VenueOrderID: venueID})
		if errors.Is(err, venue.ErrNotFound) {
			r.reportUnreadable("trades on "+name, &pb.Unreadable{
				Source: pb.Source_REST, Problem: "REST shows neither a booked trade nor its order", Raw: name + " order " + venueID,
			})
		} else if !r.succeeded("orders on "+name, err) || !r.reportWithTrades(report, askedAt) {
			return nil
		}
	}
	return &pb.TradeCursor{Cursor: cursor, Through: pb.At(before)}
}
