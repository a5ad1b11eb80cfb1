package killswitch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// Lookups weigh more than cancels, and must not crowd them out. Those that only tell how an order ended stop first.
	maxLookups, maxCourtesyLookups = 500, 50
	// answerDue is how long a cancel's answer is awaited before a lookup is spent on the order.
	answerDue = time.Second
	// lookupTurn bounds how long lookups keep cancels waiting.
	lookupTurn = 500 * time.Millisecond
)

// orderKey has the venue's id for an order that has been listed, and otherwise ours.
type orderKey struct{ symbol, venueOrderID, clientOrderID string }

// list reads the open orders. It confirms the run only if it began after the watch, and shows nothing new.
func (r *run) list(ctx context.Context, watchUntil time.Time) {
	began := time.Now()
	listing, err := r.venue.OpenOrders(ctx)
	found := 0
	if err == nil {
		r.listedAt, found = began, r.take(listing.Reports)
		if err = r.checkUnreadable(listing.Unreadable); err == nil {
			r.presumeCanceled()
		}
	}
	if found > 0 && !r.DryRun {
		r.gap = firstGap
		r.Logger.Info("cancelling", "orders", found)
	}
	r.listAt, r.gap = time.Now().Add(r.gap), min(2*r.gap, lastGap)
	if began.Before(watchUntil) && r.listAt.After(watchUntil) {
		r.listAt = watchUntil
	}
	r.listLimited = false
	switch {
	case err != nil:
		if wait, ok := errors.AsType[*venue.BudgetError](err); ok {
			r.listAt, r.listLimited = wait.Until, true
			r.outwait(wait.Until)
		}
		if r.unconfirmed = fmt.Errorf("the open orders cannot be listed: %w", err); !refusesKey(err) {
			r.Logger.Warn("cannot list the open orders; trying again", "error", err)
		}
	case !r.DryRun && (found > 0 || began.Before(watchUntil)):
		r.unconfirmed = errNotYetListed
	default:
		r.unconfirmed = nil
	}
}

// take sorts a listing into ours and others', and returns how many of ours are new.
func (r *run) take(reports []*pb.Report) (found int) {
	r.others = nil
	for _, report := range reports {
		key := orderKey{symbol: report.GetSymbol(), venueOrderID: report.GetVenueOrderId()}
		t := r.targets[key]
		// One that the venue had never shown starts anew, as a cancel that is under way may have come before it.
		if recorded := r.targets[unlistedKey(report)]; t == nil && recorded != nil {
			if delete(r.targets, unlistedKey(report)); recorded.report.GetVenueOrderId() != "" {
				t, r.targets[key] = recorded, recorded
			}
		}
		if _, _, ours := ids.ParseClient(r.Prefix, report.GetClientOrderId()); t == nil && !ours {
			r.others = append(r.others, Order{Report: report})
			continue
		}
		if t == nil {
			t = &target{}
			r.targets[key] = t
			found++
		}
		// A listing may lag, and so cannot reopen what the engine has said is closed.
		if t.listedAt = r.listedAt; t.state == open || t.presumed {
			t.report, t.state, t.presumed = report, open, false
		}
	}
	return found
}

// presumeCanceled closes the orders that a listing had shown, and that one begun after their accepted cancel lacks.
func (r *run) presumeCanceled() {
	for _, t := range r.targets {
		if t.state == open && !t.acceptedAt.IsZero() && t.acceptedAt.Before(r.listedAt) && !t.listedAt.IsZero() && t.listedAt.Before(r.listedAt) {
			t.state, t.presumed, t.report.Status = canceled, true, pb.Status_STATUS_UNSPECIFIED
		}
	}
}

// checkUnreadable fails for a row that may be an order of ours.
func (r *run) checkUnreadable(rows []*pb.Unreadable) error {
	for _, row := range rows {
		if strings.Contains(row.GetRaw(), r.Prefix) || len(row.GetRaw()) >= venue.MaxRaw {
			return fmt.Errorf("a row that may be ours is unreadable: %s", row.GetProblem())
		}
	}
	return nil
}

// lookUpMissing asks after our orders that a listing has dropped, once for each listing. Absence alone proves nothing.
func (r *run) lookUpMissing(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookupTurn)
	defer cancel()
	for key, t := range r.targets {
		courtesy := (t.state == ended || t.state == canceled) && !t.report.GetStatus().Final() && r.lookups < maxCourtesyLookups
		missing := t.state == open && t.listedAt.Before(r.listedAt) && time.Since(t.firstSentAt) > answerDue && r.lookups < maxLookups
		if (!courtesy && !missing) || !t.lookedUpAt.Before(r.listedAt) {
			continue
		}
		r.lookups++
		report, err := r.venue.Order(ctx, venue.Doubt, venue.OrderRef{Symbol: key.symbol, VenueOrderID: key.venueOrderID, ClientOrderID: key.clientOrderID})
		if t.lookedUpAt = r.listedAt; ctx.Err() != nil {
			return
		}
		if err == nil && report.GetStatus().Final() {
			t.close(report)
		}
	}
}
