package fsm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/truefill/truefill/pkg/base/monitor"
	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// Each symbol is read again within leverageRound, but routine readings are at least leverageGap apart.
	leverageRound, leverageGap = time.Minute, 200 * time.Millisecond
	// leverageRest follows the venue's refusal, which someone must mend.
	leverageRest = 5 * time.Second
	// correctionShown is how long the status warns of a leverage that was changed behind our back.
	correctionShown = 15 * time.Minute
)

var leverageCorrections = monitor.NewCounter("truefill_leverage_corrections_total", "Times that a configured leverage was found changed at the venue.")

// leverageKeeper keeps an account's configured leverages in force at the venue.
type leverageKeeper struct {
	wanted map[string]dec.D
	// unset says why new risk is refused, for each symbol whose leverage is not known to be in force. It is replaced and never changed.
	unset atomic.Pointer[map[string]*pb.Refusal]

	mu sync.Mutex
	// dueAt is when each symbol is next read, and wake says that one has been brought forward.
	dueAt       map[string]time.Time
	wake        chan struct{}
	corrections map[string]correction
}

type correction struct {
	found dec.D
	at    time.Time
}

func newLeverageKeeper(settings account.Settings) *leverageKeeper {
	k := &leverageKeeper{dueAt: map[string]time.Time{}, wake: make(chan struct{}, 1), corrections: map[string]correction{}}
	if !settings.WatchOnly && len(settings.Leverage) > 0 {
		k.wanted = settings.Leverage
		leverageCorrections.WithLabelValues(settings.Name)
	}
	k.unset.Store(&map[string]*pb.Refusal{})
	return k
}

// begin starts a term. What the last one found in force stands unless it is old, so that a takeover refuses no order.
func (k *leverageKeeper) begin() {
	k.mu.Lock()
	defer k.mu.Unlock()
	unset := maps.Clone(*k.unset.Load())
	for symbol, leverage := range k.wanted {
		if unset[symbol] != nil || time.Since(k.dueAt[symbol]) > leverageRound {
			unset[symbol], k.dueAt[symbol] = pb.Refuse(pb.CodeLeverageNotSet, "the leverage of %s is being set to %s", symbol, leverage).ForNow(), time.Time{}
		}
	}
	k.unset.Store(&unset)
}

// note takes nil for a leverage that is in force.
func (k *leverageKeeper) note(symbol string, why *pb.Refusal) {
	unset := maps.Clone(*k.unset.Load())
	if unset[symbol] = why; why == nil {
		delete(unset, symbol)
	}
	k.unset.Store(&unset)
}

func (k *leverageKeeper) next() (symbol string, dueAt time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, at := range k.dueAt {
		if symbol == "" || at.Before(dueAt) {
			symbol, dueAt = name, at
		}
	}
	return symbol, dueAt
}

func (k *leverageKeeper) postpone(symbol string, wait time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dueAt[symbol] = time.Now().Add(wait)
}

// compare has a symbol read at once if the reconciler shows another leverage. That reading may be older than our setting.
func (k *leverageKeeper) compare(margin *pb.Margin) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range margin.GetPositions() {
		wanted, configured := k.wanted[p.GetSymbol()]
		if configured && p.GetLeverage() != "" && !dec.Of(p.GetLeverage()).Equal(wanted) && (*k.unset.Load())[p.GetSymbol()] == nil {
			k.dueAt[p.GetSymbol()] = time.Time{}
			select {
			case k.wake <- struct{}{}:
			default:
			}
		}
	}
}

func (k *leverageKeeper) warnings(account string) (warnings []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, symbol := range slices.Sorted(maps.Keys(k.corrections)) {
		if c := k.corrections[symbol]; time.Since(c.at) < correctionShown {
			warnings = append(warnings, fmt.Sprintf("%s: the leverage of %s was found changed to %s at %s; Truefill keeps it at the configured %s",
				account, symbol, c.found, c.at.UTC().Format(time.RFC3339), k.wanted[symbol]))
		}
	}
	return warnings
}

// startLeverage keeps the leverages for one term. A standby only reads them. tried is closed once each unknown one has had a try.
func (w *worker) startLeverage(ctx context.Context, sets bool) (tried chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	tried = make(chan struct{})
	var keeping sync.WaitGroup
	if w.leverage.begin(); len(w.leverage.wanted) == 0 {
		close(tried)
	} else {
		keeping.Go(func() {
			w.keepLeverage(venue.ForPurpose(ctx, "leverage"), sets, sync.OnceFunc(func() { close(tried) }))
		})
	}
	return tried, func() { cancel(); keeping.Wait() }
}

// keepLeverage takes the unknown leverages first, and then reads them all in turn.
func (w *worker) keepLeverage(ctx context.Context, sets bool, markTried func()) {
	k := w.leverage
	symbols := len(k.wanted)
	round := max(min(w.Settings.ReconcileInterval*time.Duration(symbols), leverageRound), leverageGap*time.Duration(symbols))
	for ctx.Err() == nil {
		symbol, dueAt := k.next()
		if !dueAt.IsZero() {
			markTried()
			select {
			case <-ctx.Done():
				return
			case <-k.wake:
				continue
			case <-time.After(time.Until(dueAt)):
			}
		}
		found, err := w.Venue.Leverage(ctx, symbol)
		differs := err == nil && !found.Equal(k.wanted[symbol])
		if differs && sets {
			differs, err = false, w.setLeverage(ctx, symbol, found)
		}
		switch why := (*k.unset.Load())[symbol]; {
		case differs:
			k.note(symbol, pb.Refuse(pb.CodeLeverageNotSet, "the leverage of %s is %s at the venue", symbol, found).ForNow())
			k.postpone(symbol, round)
		case err == nil:
			k.note(symbol, nil)
			k.postpone(symbol, round)
		case why == nil || !sets: // A reading that fails does not show that it has changed.
			k.postpone(symbol, round)
		case ctx.Err() == nil:
			k.postpone(symbol, w.noteLeverageFailure(symbol, why, err))
		}
		if !dueAt.IsZero() {
			retry.Sleep(ctx, leverageGap)
		}
	}
}

func (w *worker) setLeverage(ctx context.Context, symbol string, found dec.D) error {
	k, wanted := w.leverage, w.leverage.wanted[symbol]
	if (*k.unset.Load())[symbol] == nil {
		k.note(symbol, pb.Refuse(pb.CodeLeverageNotSet, "the leverage of %s was changed to %s at the venue, and is being set back to %s", symbol, found, wanted).ForNow())
		k.mu.Lock()
		k.corrections[symbol] = correction{found, time.Now()}
		k.mu.Unlock()
		leverageCorrections.WithLabelValues(w.Settings.Name).Inc()
		w.log.Warn("a leverage was changed at the venue, and is being set back", "symbol", symbol, "found", found, "configured", wanted)
	}
	err := w.Venue.SetLeverage(ctx, symbol, wanted)
	if err == nil {
		w.log.Info("set the leverage", "symbol", symbol, "was", found, "now", wanted)
	}
	return err
}

// noteLeverageFailure returns how long to wait before the next try.
func (w *worker) noteLeverageFailure(symbol string, before *pb.Refusal, err error) time.Duration {
	why := venueRefusal(fmt.Sprintf("the leverage of %s cannot be set to %s: ", symbol, w.leverage.wanted[symbol]), err)
	if errors.Is(err, venue.ErrUnknownSymbol) {
		why = pb.Refuse(pb.CodeUnknownSymbol, "the leverage of %s cannot be set: the venue does not list it", symbol)
	}
	lasting := slices.Contains([]string{pb.CodeVenueRejected, pb.CodeVenueCredentials, pb.CodeUnknownSymbol, pb.CodeAccountMode}, why.GetCode())
	why.Code, why.Retryable = pb.CodeLeverageNotSet, !lasting
	if w.leverage.note(symbol, why); lasting && why.GetMessage() != before.GetMessage() {
		w.log.Warn("orders that add risk are refused", "symbol", symbol, "reason", why.GetMessage())
	}
	if lasting {
		return leverageRest
	}
	return rulesRetry
}
