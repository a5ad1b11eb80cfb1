package desk

import (
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
)

// A new writer checks the shares of this long before the last pass, since its predecessor may have stopped in the middle of some.
const reviewSharesFor = time.Hour

// maxSharingBytes lets shares go on in a full record, so that they are nearly always in that of their cause.
const maxSharingBytes = maxRecordBytes + 256<<10

// move records a transfer or a netting.
func (d *Desk) move(move *model.PositionMove) {
	d.stampMove(move)
	d.note(move)
}

// stampMove makes a move count after every trade that the ledger has, whatever the clocks say.
func (d *Desk) stampMove(move *model.PositionMove) {
	if move.VenueTime = d.book.LastTradedAt(move.Symbol); d.env.VenueNow.After(move.VenueTime) {
		move.VenueTime = d.env.VenueNow
	}
}

// shareOut records what an order's new events mean for the other owners of its symbol.
func (d *Desk) shareOut(entry *book.Entry, events []*model.Event) {
	if entry.Unclaimed() && entry.Executed().IsPos() {
		d.setFlag(recoveredTrades(entry.Intent.Symbol, entry.Intent.Side), true)
	}
	if entry.Recovered && slices.ContainsFunc(events, model.Is[*model.Reclaimed]) {
		for _, move := range d.book.TransfersOvertaken(entry) {
			d.note(move)
		}
	}
	if !d.sharesHeld {
		d.share()
	}
}

// shareHeld ends a burst of reports. Each late trade in it would otherwise share all that followed it once more.
func (d *Desk) shareHeld() {
	d.sharesHeld = false
	d.share()
}

// reviewShares waits for the trading rules, as shares that were made in whole lots would look wrong without them.
func (d *Desk) reviewShares() {
	if d.instruments != nil && !d.sharesInDoubt.IsZero() {
		d.book.ReviewShares(d.sharesInDoubt)
		d.sharesInDoubt = time.Time{}
	}
	d.share()
}

func (d *Desk) sharing() bool { return len(d.shares) > 0 || d.book.SharesDue() }

// share records the moves that give each strategy its part of forced trades and funding, as far as they fit.
func (d *Desk) share() {
	for d.sharing() && len(d.pending.record.Body) < maxSharingBytes {
		if len(d.shares) > 0 {
			d.note(pop(&d.shares))
		} else {
			d.shares = d.book.NextShares(d.lotSize)
		}
	}
}

func (d *Desk) lotSize(symbol string) dec.D { return d.instruments[symbol].Qty.Step }
