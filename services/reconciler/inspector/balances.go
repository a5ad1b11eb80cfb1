package inspector

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
)

const instrumentsMaxAge = time.Hour

// compareBalances puts the balances that changed in the pass, and marks the
// symbols on which a trade could explain them. The venue lists trades only by
// symbol, so this is how a trade is found on one that we never touched.
func (r *round) compareBalances(pass *pb.Verification, verifying bool) {
	if r.stopped() {
		return
	}
	theirs, err := r.venue.Balances(r.ctx)
	if !r.succeeded("balances", err) {
		return
	}
	r.noteActivity(theirs.UpdatedAt)

	r.mu.Lock()
	ours, known := maps.Clone(r.book.Account.GetBalances()), r.knownSymbols()
	// The first reading is only a baseline, unless the account has been active since it was opened.
	first := len(ours) == 0 && theirs.UpdatedAt.Before(pb.Time(r.book.Account.GetOpened().GetVenueTime()))
	r.mu.Unlock()
	changed, moved := changes(ours, theirs.Assets)

	unexplained := maps.Clone(moved)
	var suspects []string
	for _, name := range known {
		base, quote, _ := strings.Cut(name, "-")
		if moved[base] {
			suspects = append(suspects, name)
			delete(unexplained, base)
			delete(unexplained, quote)
		}
	}
	if !first && len(moved) > 1 && (verifying || len(unexplained) > 0) {
		if !r.loadInstruments() {
			return // The change stays unrecorded, so the next pass sees it again.
		}
		for name, instrument := range r.instruments {
			if moved[instrument.Base] && moved[instrument.Quote] && (verifying || unexplained[instrument.Base] || unexplained[instrument.Quote]) {
				suspects = append(suspects, name)
			}
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range suspects {
		r.symbol(name).suspect = true
		if _, has := r.book.Account.GetCursors()[name]; !has {
			pass.Cursors[name] = &pb.TradeCursor{} // So that it is still read after a restart.
		}
	}
	pass.Balances = changed
}

// changes returns the balances that differ from ours, and the assets whose total does. It empties ours.
func changes(ours map[string]*pb.Balance, theirs []*pb.Balance) (changed []*pb.Balance, moved map[string]bool) {
	moved = map[string]bool{}
	total := func(b *pb.Balance) dec.D { return dec.Of(b.GetFree()).Add(dec.Of(b.GetLocked())) }
	compare := func(now *pb.Balance) {
		was := ours[now.GetAsset()]
		delete(ours, now.GetAsset())
		switch {
		case now.GetFree() == "" || now.GetLocked() == "": // Unreadable, which is not zero.
		case !total(now).Equal(total(was)):
			changed, moved[now.GetAsset()] = append(changed, now), true
		case !dec.Of(now.GetFree()).Equal(dec.Of(was.GetFree())):
			changed = append(changed, now)
		}
	}
	for _, balance := range theirs {
		compare(balance)
	}
	for _, asset := range slices.Sorted(maps.Keys(ours)) {
		compare(&pb.Balance{Asset: asset, Free: "0", Locked: "0"})
	}
	return changed, moved
}

func (r *round) loadInstruments() bool {
	if r.instruments != nil && r.world.Now().Sub(r.instrumentsAt) < instrumentsMaxAge {
		return true
	}
	instruments, err := r.venue.Instruments(r.ctx)
	if !r.succeeded("instruments", err) {
		return false
	}
	r.instruments, r.instrumentsAt = instruments, r.world.Now()
	return true
}
