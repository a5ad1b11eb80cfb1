package ingest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// A symbol that needs a mark and is not listed is looked up after pauses that double between these.
	firstLookupPause, lastLookupPause = 2 * time.Second, 15 * time.Minute
	maxLookedUp                       = 4
	maxHurried                        = 64
)

// unlisted holds the symbols that need a mark and that the listings lack. They may be new, and the listings are read only now and then.
type unlisted struct {
	grown chan struct{}

	mu      sync.Mutex
	symbols []string
	// hurried holds those that have gone ahead of the fsm's list. Each does so once.
	hurried []string
}

func (u *unlisted) hurry(symbol string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.hurried) < maxHurried && !slices.Contains(u.hurried, symbol) {
		u.hurried, u.symbols = append(u.hurried, symbol), slices.Concat([]string{symbol}, u.symbols)
		signal(u.grown)
	}
}

func (u *unlisted) replace(symbols []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if slices.ContainsFunc(symbols, func(symbol string) bool { return !slices.Contains(u.symbols, symbol) }) {
		signal(u.grown)
	}
	u.symbols = symbols
}

// take gives the symbols in turns, so that those which will never be listed hold up no other.
func (u *unlisted) take() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	n := min(len(u.symbols), maxLookedUp)
	next := u.symbols[:n]
	u.symbols = slices.Concat(u.symbols[n:], next)
	return next
}

// wantFeePair does not wait for the fsm to ask, since a fee is valued at the first price that comes.
func (m *market) wantFeePair(symbol string) {
	if listed := m.listed.Load(); symbol != "" && listed != nil && (*listed)[symbol].Symbol == "" {
		m.unlisted.hurry(symbol)
	}
	m.want(symbol)
}

// wantAll reports whether it could, which takes the venue's listings.
func (m *market) wantAll(symbols []string) bool {
	listed := m.listed.Load()
	if listed == nil {
		return false
	}
	for _, symbol := range symbols {
		m.want(symbol)
	}
	m.unlisted.replace(slices.DeleteFunc(slices.Clone(symbols), func(symbol string) bool { return (*listed)[symbol].Symbol != "" }))
	return true
}

func (m *market) keepLookingUp(ctx context.Context) {
	var again <-chan time.Time
	for pause := firstLookupPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-m.unlisted.grown:
			pause = firstLookupPause
		case <-again:
			pause = min(2*pause, lastLookupPause)
		}
		symbols := m.unlisted.take()
		if len(symbols) == 0 {
			continue
		}
		if instruments, err := m.Venue.Instruments(venue.ForPurpose(ctx, "instruments"), symbols...); err == nil {
			m.listed.Store(&instruments)
			for _, symbol := range symbols {
				m.want(symbol)
			}
		}
		again = time.After(pause)
		retry.Sleep(ctx, firstLookupPause)
	}
}
