package inspector

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/core/ids"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// walk goes through a symbol's trades, oldest first, and reports those that the ledger lacks.
type walk struct {
	// tooSoon is set once a row has differed from a trade that was restated within the lag allowance. The fsm may take that for lag.
	tooSoon      bool
	name, cursor string
	// before ends an audit's walk, and is zero in any other.
	before time.Time
	// askedAt is when, by the venue's clock, the calls for the next page began.
	askedAt, reached time.Time
	rows             uint64
	// page waits for its orders.
	page *tradePage
}

// tradePage is a page of trades. A trade may name no client id, so an order that is not known to lack one has to be read first.
type tradePage struct {
	venue.Trades
	askedAt time.Time
	// reading dates the page's reports. Its orders are read later, when one of its trades may have been voided.
	reading  *pb.Reading
	unbooked []venue.TradeRow
	// orders is by venue id. unlisted is what the rows say of an order that a lookup may never show.
	orders, unlisted map[string]*pb.Report
	// missing holds the venue ids that have yet to be read, and listing is the cheap way to many.
	missing []string
	listing *listing
	// incomplete means that some trade could not be reported.
	incomplete bool
}

// advance makes one call, and returns a page once it has been reported.
func (w *walk) advance(r *round) (reported *tradePage, ok bool) {
	if w.page == nil {
		ok = w.fetch(r)
	} else {
		ok = w.page.readOrders(r, w.name)
	}
	if !ok || len(w.page.missing) > 0 {
		return nil, ok
	}
	reported, w.page, w.cursor = w.page, nil, w.page.Next
	if reported.report(r, w.name); len(reported.Rows) > 0 {
		w.askedAt, w.reached, w.rows = time.Time{}, tradedAt(reported.Rows[len(reported.Rows)-1]), w.rows+uint64(len(reported.Rows))
	}
	return reported, true
}

func (w *walk) describe(into *pb.Listing) { into.Reached, into.Rows = pb.At(w.reached), w.rows }

func tradedAt(row venue.TradeRow) time.Time { return pb.Time(row.Trade.GetVenueTime()) }

func (w *walk) fetch(r *round) bool {
	s, since := r.symbol(w.name), r.book.Account.Opened.VenueTime
	since = later(since, r.book.Account.Cursors[w.name].Through)

	what, reading := "trades on "+w.name, r.reading()
	w.askedAt = cmp.Or(w.askedAt, r.now.Venue)
	page, err := ask[venue.Trades](r, Read{Kind: ReadTrades, OrderRef: onSymbol(w.name), Cursor: w.cursor, Since: since})
	delisted := errors.Is(err, venue.ErrUnknownSymbol)
	if errors.Is(err, venue.ErrBadCursor) {
		w.cursor = ""
	}
	if delisted {
		page.Next = cmp.Or(page.Next, w.cursor)
	} else if !r.succeeded(what, err) {
		return false
	}
	r.reportUnreadable(what, page.Unreadable...)
	audit := !w.before.IsZero()
	if late := slices.IndexFunc(page.Rows, func(row venue.TradeRow) bool { return audit && !tradedAt(row).Before(w.before) }); late >= 0 {
		if page.Rows, page.Next, page.More = page.Rows[:late], w.cursor, false; late > 0 {
			page.Next = page.Rows[late-1].Cursor
		}
	}

	var unbooked []venue.TradeRow
	if len(page.Unreadable) > 0 { // It may be a trade that nothing else will show.
		s.unreadableFrom = cmp.Or(s.unreadableFrom, r.now.Ours)
		s.awaitAudit(later(r.activityAt, since))
	}
	if delisted { // There is nothing to compare with.
		for trade := range s.booked.all() {
			trade.unlisted = false
		}
	}
	for _, row := range page.Rows {
		key := keyOf(row.VenueOrderID, row.Trade.GetTradeId())
		trade := s.booked.find(key)
		if trade == nil || trade.restatedBy(s.name, row) {
			unbooked = append(unbooked, row)
			w.tooSoon = w.tooSoon || pb.Time(reading.GetAskedAt()).Sub(s.restatedAt[key]) <= r.settings.LagAllowance
		}
		if trade != nil && audit {
			trade.unlisted = false
		}
	}
	if len(page.Rows) > 0 {
		r.noteActivity(tradedAt(page.Rows[len(page.Rows)-1]))
	}
	w.page = r.pageOf(w.name, unbooked)
	w.page.Trades, w.page.askedAt, w.page.reading = page, w.askedAt, reading
	return true
}

// pageOf keeps the rows that the ledger still lacks after a moment's grace, and finds which of their orders must be read.
func (r *round) pageOf(name string, rows []venue.TradeRow) *tradePage {
	if len(rows) == 0 {
		return &tradePage{}
	}
	if r.now.Venue.Sub(tradedAt(rows[len(rows)-1])) < order.RaceWindow {
		r.grace()
	}
	p := &tradePage{orders: map[string]*pb.Report{}, unlisted: map[string]*pb.Report{}}
	s := r.symbol(name)
	p.unbooked = slices.DeleteFunc(rows, func(row venue.TradeRow) bool { return !s.isNews(row) })
	for _, row := range p.unbooked {
		if _, seen := p.orders[row.VenueOrderID]; !seen {
			p.orders[row.VenueOrderID], p.missing = nil, append(p.missing, row.VenueOrderID)
		}
		if report := r.withoutOrder(name, row); report != nil {
			p.unlisted[row.VenueOrderID] = report
		}
	}
	for entry := range r.book.Unsettled() {
		for i := range entry.Legs {
			leg := &entry.Legs[i]
			venueID := string(leg.VenueOrderID)
			_, wanted := p.orders[venueID]
			if wanted && entry.Intent.Symbol == name && (!leg.TradesWhole() || !s.lacking[entry.ID].IsZero()) {
				p.orders[venueID] = &pb.Report{Symbol: name, VenueOrderId: venueID, ClientOrderId: entry.ID.Client(uint32(i))}
			}
		}
	}
	if p.dropFound(); len(p.missing) >= bulkFrom {
		last := tradedAt(p.unbooked[len(p.unbooked)-1])
		p.listing = &listing{Span: venue.Span{Symbol: name, Since: tradedAt(p.unbooked[0]), Until: last.Add(time.Millisecond), Changed: true}}
	}
	return p
}

func (p *tradePage) dropFound() {
	p.missing = slices.DeleteFunc(p.missing, func(venueID string) bool { return p.orders[venueID] != nil })
}

// readOrders makes one call for the missing orders.
func (p *tradePage) readOrders(r *round, name string) bool {
	if p.listing != nil && p.listing.worthMore(len(p.missing)) {
		p.listing.Wanted = slices.Clone(p.missing)
		page, ok := p.listing.read(r)
		if !ok {
			return false
		}
		for _, row := range page.Reports {
			if was, wanted := p.orders[row.GetVenueOrderId()]; wanted && venue.Supersedes(row, was) {
				p.orders[row.GetVenueOrderId()] = row
			}
		}
		p.listing.passOver(page)
		p.dropFound()
		return true
	}
	venueID, failures := p.missing[0], r.ownFailures
	report, err := r.lookUp(venue.Poll, venue.OrderRef{Symbol: name, VenueOrderID: venueID})
	switch {
	case errors.Is(err, venue.ErrUnknownSymbol) && p.unlisted[venueID] != nil:
		p.orders[venueID] = p.unlisted[venueID]
	case r.succeeded("orders on "+name, err):
		p.orders[venueID] = report
	case r.ownFailures > failures:
		return false
	case errors.Is(err, venue.ErrNotFound):
		p.orders[venueID] = p.unlisted[venueID]
	}
	p.missing = p.missing[1:]
	return true
}

// report tells the trades in the venue's order, on which a position's cost depends.
func (p *tradePage) report(r *round, name string) {
	var reports []*pb.Report
	var last *pb.Report
	for _, row := range p.unbooked {
		listed := p.orders[row.VenueOrderID]
		if listed == nil {
			p.incomplete = p.incomplete || !r.symbol(name).has(keyOf(row.VenueOrderID, row.Trade.GetTradeId()))
			continue
		}
		if last.GetVenueOrderId() != row.VenueOrderID {
			last = proto.CloneOf(listed)
			stamp(last, p.reading)
			last.Trades, last.Origin = nil, cmp.Or(listed.GetOrigin(), p.unlisted[row.VenueOrderID].GetOrigin())
			reports = append(reports, last)
		}
		last.Trades = append(last.Trades, row.Trade)
	}
	p.incomplete = !r.send(reports...) || p.incomplete
}

// withoutOrder is what a trade's row says of an order that a lookup may never show, if that is enough
// to book it. A liquidation or a block trade may have no order, and one of ours may be too old to be found.
func (r *round) withoutOrder(name string, row venue.TradeRow) *pb.Report {
	report := &pb.Report{Symbol: name, VenueOrderId: row.VenueOrderID, Side: row.Side, Origin: row.Origin, VenueTime: row.Trade.GetVenueTime()}
	if orderID, leg, ours := ids.ParseClient(r.book.Account.Opened.Prefix, row.ClientOrderID); ours {
		if entry := r.book.Get(model.OrderID(orderID)); entry != nil && int(leg) < len(entry.Legs) && string(entry.Legs[leg].VenueOrderID) == row.VenueOrderID {
			report.ClientOrderId = row.ClientOrderID
			return report
		}
	}
	if row.Origin == model.NoOrigin || row.Side == model.NoSide {
		return nil
	}
	return report
}
