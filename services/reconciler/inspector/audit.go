package inspector

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// maxBooked trades of a symbol bring its audit forward.
	maxBooked = 1 << 19
	// unreadableAllowances lag allowances is how long an audit or a recovery waits for rows to become readable.
	unreadableAllowances = 10
)

// audit compares a symbol's older trades with the ledger both ways.
type audit struct {
	walk
	// denied holds the orders with a booked trade that REST lacks. Once they are reported, the audit has reached next.
	denied []string
	next   *pb.TradeCursor
	last   bool
	// denies is set once it has found such an order.
	denies bool
	// unreadable is set once it has passed over such a row.
	unreadable bool
}

// auditBefore is the time before which REST must by now show every trade.
func (in *Inspector) auditBefore(s *symbol) time.Time {
	if s.booked.len() > maxBooked {
		return in.now.Venue.Add(-order.RaceWindow)
	}
	return earlier(in.now.Venue.Add(-in.settings.LagAllowance), in.activityAt.Add(time.Millisecond))
}

// auditSome starts on the symbols that have waited longest.
func (r *round) auditSome() {
	var due []string
	recovering := r.book.Account.Recovering != nil
	for name, s := range r.symbols {
		catchingUp := recovering || (r.job(pb.Listing_TRADES, name) != nil && s.readThrough.Before(r.auditBefore(s)))
		if !s.unauditedFrom.IsZero() && s.unauditedFrom.Before(r.auditBefore(s)) && s.audited == nil &&
			r.job(pb.Listing_AUDIT, name) == nil && (!catchingUp || s.booked.len() > maxBooked) {
			due = append(due, name)
		}
	}
	slices.SortFunc(due, func(a, b string) int {
		return cmp.Or(r.symbols[a].auditedAt.Compare(r.symbols[b].auditedAt), strings.Compare(a, b))
	})
	each(r, due[:min(len(due), auditsPerPass)], func(r *round, name string) {
		if !r.stopped() {
			r.hurry(r.start(pb.Listing_AUDIT, name, r.newAudit(name)))
		}
	})
}

func (r *round) newAudit(name string) *audit {
	s, from := r.symbol(name), r.book.Account.Cursors[name]
	before, through := r.auditBefore(s), from.Through
	for trade := range s.booked.all() {
		trade.unlisted = trade.venueMicros < before.UnixMicro() && trade.venueMicros >= through.UnixMicro()
	}
	s.auditedAt = r.now.Ours
	return &audit{walk: walk{name: name, cursor: from.Cursor, before: before}}
}

func (a *audit) step(r *round, _ *job) outcome {
	s := r.symbol(a.name)
	if len(a.denied) > 0 {
		if failures := r.ownFailures; !r.reportDenied(a.name, a.denied[0]) {
			if r.ownFailures > failures {
				return blocked
			}
			return finished // The next audit starts from the last cursor.
		}
		a.denied = a.denied[1:]
	} else {
		page, ok := a.advance(r)
		switch {
		case !ok:
			return blocked
		case page == nil:
			return advanced
		case page.incomplete, len(page.Unreadable) > 0 && r.now.Ours.Sub(s.unreadableFrom) < unreadableAllowances*r.settings.LagAllowance:
			return finished
		}
		a.unreadable = a.unreadable || len(page.Unreadable) > 0
		a.compare(r, s, page)
	}
	if len(a.denied) > 0 || a.next == nil {
		return advanced
	}
	// The fsm takes a denial of what it has only just booked for a race, so the audit must come back to it.
	if a.tooSoon || (a.denies && r.now.Ours.Sub(s.deniedAt).Abs() <= 2*order.RaceWindow) {
		return finished
	}
	if s.audited, a.next = a.next, nil; !a.last {
		return advanced
	}
	s.deniedAt = time.Time{}
	if !a.unreadable {
		s.unreadableFrom = time.Time{}
	}
	return finished
}

// compare finds how far a page has taken the audit, and which booked trades it has passed without meeting.
func (a *audit) compare(r *round, s *symbol, page *tradePage) {
	if a.last = !page.More; a.last {
		a.next = &pb.TradeCursor{Cursor: page.Next, Through: pb.At(a.before)}
	} else if shared := slices.IndexFunc(page.Rows, func(row venue.TradeRow) bool { return !tradedAt(row).Before(a.reached) }); shared > 0 {
		// The next page may have more trades of the last row's time.
		a.next = &pb.TradeCursor{Cursor: page.Rows[shared-1].Cursor, Through: pb.At(a.reached)}
	} else {
		return
	}
	denied, through := map[string]bool{}, pb.Time(a.next.GetThrough()).UnixMicro()
	for trade, venueOrderID := range s.booked.all() {
		if trade.unlisted && trade.venueMicros < through {
			trade.unlisted = false
			denied[string(venueOrderID)] = true
		}
	}
	if a.denied = slices.Sorted(maps.Keys(denied)); len(denied) > 0 {
		a.denies, s.deniedAt = true, cmp.Or(s.deniedAt, r.now.Ours)
	}
}

func (r *round) reportDenied(name, venueID string) bool {
	report, err := r.lookUp(venue.Poll, venue.OrderRef{Symbol: name, VenueOrderID: venueID})
	if errors.Is(err, venue.ErrNotFound) {
		r.reportUnreadable("trades on "+name, &pb.Unreadable{
			Source: model.FromREST, Problem: "REST shows neither a booked trade nor its order", Raw: name + " order " + venueID,
		})
		return true
	}
	return r.succeeded("orders on "+name, err) && r.reportWithTrades(report)
}
