// Package killswitch cancels one installation's open orders straight at the
// venue. It needs no NATS and no service, and can do without the ledger.
package killswitch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// The list of open orders is heavy, so the gap between two grows while they show nothing new.
	firstGap, lastGap = 500 * time.Millisecond, 4 * time.Second
	// maxExtension lets a run outwait one window of a rate limit.
	maxExtension = 65 * time.Second
	pollEvery    = 50 * time.Millisecond
)

// Venue is what the switch needs of one.
type Venue interface {
	venue.Trader
	OpenOrders(ctx context.Context) (venue.Orders, error)
	Order(ctx context.Context, priority venue.Priority, ref venue.OrderRef) (*pb.Report, error)
}

// Options describe a run.
type Options struct {
	// Prefix starts the client id of every order that is ours.
	Prefix string
	// Watch is how long after the start an order may still appear, having been in flight or unlisted.
	Watch time.Duration
	// Patience is how much longer than that to keep trying.
	Patience time.Duration
	// DryRun lists once, and cancels nothing.
	DryRun bool
	// Recorded, if set, gives the orders that our own records have as open, which a lagging
	// listing may hide. It bounds its own time, and may return some beside an error.
	Recorded func(ctx context.Context) ([]*pb.Report, error)
	Logger   *slog.Logger
}

// Order is an order as the venue last showed it.
type Order struct {
	*pb.Report
	// Why says, of a survivor, what kept it from being cancelled.
	Why string
}

// Result is what a run did.
type Result struct {
	// Canceled includes, with no status, an order whose cancel was accepted and that then ended, if no lookup showed how.
	Canceled []Order
	// Ended holds our orders that were listed or recorded as open, and had ended by the time of their cancel.
	Ended []Order
	// Survivors holds our orders that are open, or may be. In a dry run, that is all of them.
	Survivors []Order
	// Others holds the open orders that are not ours.
	Others []Order
	// Unconfirmed says why more of ours may be open than Survivors shows. It is nil after a good last listing.
	Unconfirmed error
	// RecordsErr says why our own records could not be read to their end, so that the result rests on the venue's listing.
	RecordsErr error
}

// run is the state of one Run. One goroutine has it.
type run struct {
	Options
	venue   Venue
	answers chan venue.Answer

	targets  map[orderKey]*target
	inFlight map[*venue.Request]*target
	others   []Order

	// readings is nil once the last has been taken.
	readings   <-chan reading
	recordsErr error

	unconfirmed            error
	listedAt, listAt       time.Time // When the last good listing began, and the next is due.
	gap                    time.Duration
	giveUpAt, latestGiveUp time.Time
	lookups                int
	// listLimited means that the rate budget, and no gap of ours, holds the next listing back.
	listLimited bool
}

var errNotYetListed = errors.New("time ran out before the open orders could be listed a last time")

// Run cancels our open orders one by one, and lists again until none is left or patience runs out.
func Run(ctx context.Context, v Venue, options Options) Result {
	watchUntil := time.Now().Add(options.Watch)
	r := &run{
		Options: options, venue: v, answers: make(chan venue.Answer, maxInFlight),
		targets: map[orderKey]*target{}, inFlight: map[*venue.Request]*target{},
		unconfirmed: errNotYetListed, gap: firstGap, giveUpAt: watchUntil.Add(options.Patience),
	}
	r.Logger, r.latestGiveUp = cmp.Or(r.Logger, slog.New(slog.DiscardHandler)), r.giveUpAt.Add(maxExtension)

	var trading sync.WaitGroup
	defer trading.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if !r.DryRun {
		trading.Go(func() { v.Trade(ctx, func(a venue.Answer) { r.answers <- a }) })
	}
	r.readings = r.readRecords(ctx, watchUntil)
	for ctx.Err() == nil && time.Now().Before(r.giveUpAt) {
		if !time.Now().Before(r.listAt) && (!r.DryRun || r.listedAt.IsZero()) {
			r.list(ctx, watchUntil)
		}
		if refusesKey(r.unconfirmed) || (r.DryRun && !r.listedAt.IsZero() && r.readings == nil) {
			break
		}
		if r.DryRun {
			r.collect(ctx)
			continue
		}
		r.sendCancels()
		r.collect(ctx)
		r.lookUpMissing(ctx)
		if r.unconfirmed == nil && r.readings == nil && r.settled() {
			break
		}
	}
	return r.result()
}

func refusesKey(err error) bool {
	refusal, ok := errors.AsType[*pb.Refusal](err)
	return ok && refusal.GetCode() == pb.CodeVenueCredentials
}

// outwait moves the end of the run past a wait that the venue's rate limit asks for, if that is short enough.
func (r *run) outwait(until time.Time) {
	if end := until.Add(lastGap); end.After(r.giveUpAt) && end.Before(r.latestGiveUp) {
		r.giveUpAt = end
	}
}

func (r *run) settled() bool {
	for _, t := range r.targets {
		if t.state == open {
			return false
		}
	}
	return true
}

func (r *run) result() Result {
	result := Result{Others: r.others, Unconfirmed: r.unconfirmed, RecordsErr: r.recordsErr}
	if r.readings != nil {
		result.RecordsErr = errors.New("the run ended before the last reading")
	}
	for _, t := range r.targets {
		switch t.state {
		case canceled:
			result.Canceled = append(result.Canceled, Order{Report: t.report})
		case ended:
			result.Ended = append(result.Ended, Order{Report: t.report})
		case open, refused:
			result.Survivors = append(result.Survivors, Order{Report: t.report, Why: t.why})
		}
	}
	for _, orders := range [][]Order{result.Canceled, result.Ended, result.Survivors, result.Others} {
		slices.SortFunc(orders, func(a, b Order) int {
			x, y := a.GetVenueOrderId(), b.GetVenueOrderId()
			return cmp.Or(cmp.Compare(a.GetSymbol(), b.GetSymbol()), len(x)-len(y), cmp.Compare(x, y))
		})
	}
	return result
}
