package desk

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/pb"
)

// Queries show only what is on disk, so they may be asked only between a Commit and the next input.

const (
	maxPage       = 500
	maxScan       = 10 * maxPage
	maxReplyBytes = 512 << 10
)

// Err is the error that spoiled the desk, if one has. A query's answer is good only without one.
func (d *Desk) Err() error { return d.err }

// Get returns one order.
func (d *Desk) Get(ref *pb.OrderRef) *pb.OrderReply {
	return d.Explain(&pb.ExplainRequest{Order: ref, AfterVersion: math.MaxUint32})
}

// Explain returns one order and a page of its events.
func (d *Desk) Explain(request *pb.ExplainRequest) *pb.OrderReply {
	entry, refusal := d.lookUp(request.GetOrder())
	if refusal != nil {
		return &pb.OrderReply{Error: refusal}
	}
	reply, bytes := &pb.OrderReply{Order: d.view(entry.Order)}, 0
	for _, e := range entry.History()[min(request.GetAfterVersion(), entry.Version):] {
		if bytes += e.SizeVT(); bytes > maxReplyBytes {
			reply.More = true
			break
		}
		reply.Events = append(reply.Events, e)
	}
	return reply
}

// Before yields every order that ranks below a rank, newest first.
type Before func(rank uint64) iter.Seq2[*book.Entry, error]

// List returns a page of orders, newest first.
func (d *Desk) List(request *pb.ListRequest, all Before) *pb.ListReply {
	below, err := strconv.ParseUint(cmp.Or(request.GetCursor(), strconv.FormatUint(math.MaxUint64, 10)), 10, 64)
	if err != nil {
		return &pb.ListReply{Error: pb.Refuse(pb.CodeMalformed, "%.40q is not the next_cursor of a page", request.GetCursor())}
	}
	if refusal := d.checkSymbolFilter(request.GetSymbol()); refusal != nil {
		return &pb.ListReply{Error: refusal}
	}
	limit := int(min(cmp.Or(request.GetLimit(), maxPage), maxPage))
	source := all(below)
	if request.GetOpen() || request.GetDoubt() {
		source = d.newestUnsettled(request, below, limit+1)
	}

	reply, bytes, scanned := &pb.ListReply{}, 0, 0
	for entry, err := range source {
		if d.fail(err); err != nil {
			break
		}
		if len(reply.GetOrders()) == limit || bytes > maxReplyBytes || scanned == maxScan {
			reply.NextCursor = strconv.FormatUint(below, 10)
			break
		}
		below, scanned = entry.Rank, scanned+1
		if live := d.book.Get(entry.ID); live != nil {
			entry = live // It knows of later verifications.
		}
		if wanted(request, entry) {
			view := d.view(entry.Order)
			reply.Orders, bytes = append(reply.Orders, view), bytes+view.SizeVT()
		}
	}
	return reply
}

// checkSymbolFilter keeps a misspelt symbol from reading as "no orders".
func (d *Desk) checkSymbolFilter(symbol string) *pb.Refusal {
	symbol = strings.ToUpper(symbol)
	if _, listed := d.instruments[symbol]; listed || symbol == "" || d.instruments == nil || slices.Contains(d.book.Account.GetSymbols(), symbol) {
		return nil
	}
	return d.unknownSymbol(symbol)
}

func wanted(request *pb.ListRequest, entry *book.Entry) bool {
	return (request.GetStrategy() == "" || request.GetStrategy() == entry.Intent.GetStrategy()) &&
		(request.GetSymbol() == "" || strings.EqualFold(request.GetSymbol(), entry.Intent.GetSymbol())) &&
		(!request.GetOpen() || !entry.Status.Final()) &&
		(!request.GetDoubt() || entry.Doubt() != "")
}

// newestUnsettled picks the first count orders of a listing without sorting them all.
func (d *Desk) newestUnsettled(request *pb.ListRequest, below uint64, count int) iter.Seq2[*book.Entry, error] {
	var best []*book.Entry
	var floor uint64
	trim := func() {
		slices.SortFunc(best, func(a, b *book.Entry) int { return cmp.Compare(b.Rank, a.Rank) })
		if len(best) >= count {
			best, floor = best[:count], best[count-1].Rank
		}
	}
	for entry := range d.book.Unsettled() {
		if entry.Rank < below && entry.Rank > floor && wanted(request, entry) {
			if best = append(best, entry); len(best) == 2*count {
				trim()
			}
		}
	}
	trim()
	return func(yield func(*book.Entry, error) bool) {
		for _, entry := range best {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// Status says whether what the account shows can be trusted, and why not.
func (d *Desk) Status() *pb.AccountStatus {
	account := d.book.Account
	status := &pb.AccountStatus{
		Name: d.settings.Name, Venue: d.settings.Venue, Environment: d.settings.Environment, WatchOnly: d.settings.WatchOnly,
		Stream: d.stream().GetState(), LastVerifiedAt: account.GetLastVerifiedAt(), LedgerSeq: d.book.Position.GetSeq(),
		Anomalies: account.GetAnomalies(), Divergences: account.GetDivergences(),
		Parked: account.GetParked(), RecentlyParked: account.GetRecentlyParked(),
	}
	for _, asset := range slices.Sorted(maps.Keys(account.GetBalances())) {
		status.Balances = append(status.Balances, account.GetBalances()[asset])
	}
	count := func(tally *uint32, holds bool) {
		if holds {
			*tally++
		}
	}
	for entry := range d.book.Unsettled() {
		count(&status.OpenOrders, !entry.Status.Final())
		count(&status.OrdersInDoubt, entry.Doubt() != "")
		count(&status.OrdersDisputed, entry.Disputed())
		count(&status.OrdersStale, entry.Stale(d.env.Now, d.settings.StaleAfter(), d.book.StreamLive()))
	}
	status.Reasons = d.reasons(status)
	return status
}

func (d *Desk) reasons(status *pb.AccountStatus) []string {
	var reasons []string
	add := func(holds bool, format string, args ...any) {
		if holds {
			reasons = append(reasons, fmt.Sprintf(format, args...))
		}
	}
	account, now := d.book.Account, d.env.Now
	age := now.Sub(pb.Time(account.GetLastVerifiedAt()))
	silence := now.Sub(pb.Time(account.GetStreamSilentAt()))

	add(status.GetStream() == pb.StreamState_RECONNECTING, "reconnecting, verifying orders: %s", cmp.Or(d.health.streamProblem, d.stream().GetReason()))
	add(status.GetStream() == pb.StreamState_VERIFYING, "verifying orders: %s", d.stream().GetReason())
	add(d.book.StreamLive() && silence.Abs() < d.settings.ReconcileInterval, "the stream dropped events %s ago, and has been replaced", silence.Round(time.Second))
	add(account.GetLastVerifiedAt() != nil && age.Abs() > d.settings.StaleAfter(), "the reconciler last verified the account %s ago", age.Round(time.Second))
	add(d.health.passProblem != "", "the reconciler cannot read the venue: %s", d.health.passProblem)
	for _, problem := range account.GetProblems() {
		add(true, "not verified: %s", problem)
	}
	add(d.instruments == nil, "the venue has not yet given its trading rules")
	add(status.GetOrdersInDoubt() > 0, "orders in doubt: %d", status.GetOrdersInDoubt())
	add(status.GetOrdersDisputed() > 0, "orders that REST disputes: %d", status.GetOrdersDisputed())
	add(d.book.StreamLive() && status.GetOrdersStale() > status.GetOrdersDisputed(), "stale orders: %d", status.GetOrdersStale())
	return reasons
}
