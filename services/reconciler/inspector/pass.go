package inspector

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/pb"
)

// With these, routine passes at the default interval take a quarter to a half of 6,000 request weight a minute.
const (
	suspectsPerPass = 5
	// routinePerPass symbols are read in turn, though nothing hints at a trade.
	routinePerPass = 1
	auditsPerPass  = 2
	// maxUnverified keeps a verification within one ledger record.
	maxUnverified = 5000
)

type venueKey struct{ symbol, venueOrderID string }

// pass compares the whole account with REST, and reports one Verification.
func (r *round) pass() {
	pass, open, verifying := r.beginPass()
	startedAt := r.world.Now() // Unlike the one in the pass, it is monotonic.

	listed, err := r.venue.OpenOrders(r.ctx)
	if !r.succeeded("open orders", err) {
		if r.ctx.Err() == nil {
			r.tell(bus.Any, &pb.Envelope{Body: &pb.Envelope_VerificationFailed{VerificationFailed: err.Error()}})
		}
		r.endPass(startedAt, true)
		return
	}
	r.reportUnreadable("open orders", listed.Unreadable...)
	pass.Unverified = r.compareOpen(open, listed.Reports, startedAt)
	if len(pass.GetUnverified()) > maxUnverified {
		pass.LedgerSeq, pass.Unverified = 0, nil
	}

	pass.Recovered = r.recover(pass.GetEpoch())
	if r.capabilities.Perpetuals {
		r.comparePositions(pass)
		r.readCash(pass)
	}
	r.compareBalances(pass)
	whole := true
	for _, name := range r.symbolsToRead(verifying) {
		whole = !r.stopped() && r.readNewTrades(name) && whole
	}
	pass.Partial = !whole || r.failures > 0
	for _, name := range r.symbolsToAudit(verifying) {
		if cursor := r.audit(name); cursor != nil {
			pass.Cursors[name] = cursor
		}
	}

	if !verifying {
		r.followDrifts()
		r.auditCash(pass)
	}

	pass.Problems, pass.Unexplained = r.problems, r.unexplained(pass)
	r.tell(bus.Any, &pb.Envelope{Body: &pb.Envelope_Verification{Verification: pass}})
	r.lastPass = pass
	r.endPass(startedAt, pass.GetPartial())
}

func (r *round) beginPass() (pass *pb.Verification, open map[venueKey]target, verifying bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	account := r.book.Account
	// A pass in the ledger proves that every report before it got there too.
	recorded := r.lastPass != nil && pb.Time(account.GetLastVerifiedAt()).Equal(pb.Time(r.lastPass.GetStartedAt()))
	for _, s := range r.symbols {
		if recorded {
			s.sureHead = s.passHead
		} else {
			s.head = s.sureHead
		}
	}

	if !recorded {
		r.resume(account)
	} else {
		for _, entry := range r.lastPass.GetCashEntries() {
			r.cashTold[entry.Name()] = pb.Time(entry.GetVenueTime())
		}
	}

	open = make(map[venueKey]target, r.book.Len())
	for entry := range r.book.Unsettled() {
		if entry.Status.Final() || !entry.LiveLeg().Known() {
			continue
		}
		key, t := venueKey{entry.Intent.GetSymbol(), entry.LiveLeg().VenueOrderID}, r.target(entry, entry.LiveLegNumber())
		// A reset venue hands an id out again. The older order gets a key that no row has, and so counts as gone from the list.
		if older, taken := open[key]; taken {
			if older.booked.FactVenueTime.After(t.booked.FactVenueTime) {
				older, t = t, older
			}
			open[venueKey{venueOrderID: older.orderID}] = older
		}
		open[key] = t
	}
	return &pb.Verification{
		Epoch: account.GetStream().GetEpoch(), StartedAt: pb.At(r.world.Now()), LedgerSeq: r.book.Position.GetSeq(),
		Cursors: map[string]*pb.TradeCursor{},
	}, open, account.GetStream().GetState() == pb.StreamState_VERIFYING
}

func (r *round) endPass(startedAt time.Time, failed bool) {
	r.mu.Lock()
	for _, s := range r.symbols {
		s.passHead = s.head
	}
	r.mu.Unlock()
	r.schedule.passed(startedAt, r.world.Now(), r.retryAt, r.settings.ReconcileInterval, failed)
}

// compareOpen reports every row that differs from the ledger, examines the
// orders that have left the list, and returns those that it could not confirm.
func (r *round) compareOpen(open map[venueKey]target, rows []*pb.Report, askedAt time.Time) (unverified []string) {
	var moved []target
	for _, row := range rows {
		key := venueKey{row.GetSymbol(), row.GetVenueOrderId()}
		t, ours := open[key]
		if ours = ours && !t.booked.Predates(row); ours {
			delete(open, key)
		}
		r.noteActivity(pb.Time(row.GetVenueTime()))
		if ours && t.agrees(row) {
			continue
		}
		r.report(row, askedAt, false)
		if ours {
			unverified, moved = append(unverified, t.orderID), append(moved, t)
		}
	}
	if len(open) == 0 && len(moved) == 0 {
		return nil
	}

	r.grace()
	left := map[string]bool{}
	var targets []target
	r.mu.Lock()
	for _, t := range moved {
		if entry := r.book.Get(t.orderID); entry != nil && !entry.FillsComplete() {
			targets = append(targets, r.targets(entry)...)
		}
	}
	for _, t := range open {
		left[t.orderID] = true
		// An order that the venue denies is left to its chase, which backs off.
		if entry := r.book.Get(t.orderID); entry != nil && !entry.Concluded() && (t.chase.misses == 0 || !t.chase.due.After(askedAt)) && t.leg == entry.LiveLegNumber() {
			targets = append(targets, r.target(entry, t.leg))
		}
	}
	r.mu.Unlock()
	for _, orderID := range r.examine(targets) {
		delete(left, orderID)
	}
	return append(unverified, slices.Sorted(maps.Keys(left))...)
}

// symbolsToRead picks whose new trades this pass reads: after a gap in the
// stream every suspect, and otherwise those that have waited longest.
func (r *round) symbolsToRead(verifying bool) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var suspects, others []string
	for _, name := range r.knownSymbols() {
		if r.symbol(name).suspect {
			suspects = append(suspects, name)
		} else {
			others = append(others, name)
		}
	}
	longestWaiting := func(names []string, most int) []string {
		slices.SortStableFunc(names, func(a, b string) int { return r.symbols[a].readAt.Compare(r.symbols[b].readAt) })
		return names[:min(len(names), most)]
	}
	if verifying {
		return append(longestWaiting(suspects, len(suspects)), longestWaiting(others, routinePerPass)...)
	}
	return append(longestWaiting(suspects, suspectsPerPass), longestWaiting(others, routinePerPass)...)
}

// knownSymbols lists, sorted, every symbol that the account is known or suspected to have traded.
func (in *Inspector) knownSymbols() []string {
	account := in.book.Account
	names := slices.Concat(account.GetSymbols(), slices.Collect(maps.Keys(account.GetCursors())), slices.Collect(maps.Keys(in.symbols)))
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *round) symbolsToAudit(verifying bool) []string {
	if verifying || r.stopped() { // Going live comes first.
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var due []string
	for name, s := range r.symbols {
		if !s.unauditedFrom.IsZero() && s.unauditedFrom.Before(r.auditBefore(s)) {
			due = append(due, name)
		}
	}
	slices.SortFunc(due, func(a, b string) int {
		return cmp.Or(r.symbols[a].auditedAt.Compare(r.symbols[b].auditedAt), strings.Compare(a, b))
	})
	due = due[:min(len(due), auditsPerPass)]
	for _, name := range due {
		r.symbols[name].auditedAt = r.world.Now()
	}
	return due
}
