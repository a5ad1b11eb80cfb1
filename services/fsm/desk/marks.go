package desk

import (
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/valuation"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// recordMarksEvery bounds what a restart, or SQL without its live marks, has to fall back on.
const recordMarksEvery = time.Hour

// marking is the desk's live marks. Ticks never reach the ledger.
type marking struct {
	// live starts as what the ledger holds.
	live map[string]model.Mark
	// heard is set once ingest has sent any, and closed is the midnight of the last close.
	heard  bool
	closed time.Time
	// handoversDue means that a position has changed hands, or that marks have come, since handovers were last marked.
	handoversDue bool
	// feePairs holds each third asset that fees have been paid in, so that the next finds its price.
	feePairs map[conversion]bool
}

type conversion struct{ from, to string }

func newMarking(b *book.Book) marking {
	m := marking{live: map[string]model.Mark{}, feePairs: map[conversion]bool{}}
	maps.Copy(m.live, b.RecordedMarks())
	for _, h := range b.Holdings() {
		base, quote := model.Assets(h.Symbol)
		for asset := range h.Fees {
			if asset != base && asset != quote {
				m.feePairs[conversion{asset, quote}] = true
			}
		}
	}
	return m
}

// readMarks leaves out a mark that is no price.
func readMarks(sent *pb.Marks) map[string]model.Mark {
	marks := make(map[string]model.Mark, len(sent.GetBySymbol()))
	for symbol, mark := range sent.GetBySymbol() {
		if price, plain := dec.Plain(mark.GetPrice()); plain && price.IsPos() && mark.GetAt() != nil {
			marks[symbol] = model.Mark{Price: price, At: pb.Time(mark.GetAt())}
		}
	}
	return marks
}

func (d *Desk) takeMarks(marks map[string]model.Mark) {
	m := &d.marking
	for symbol, mark := range marks {
		// A new writer reads the inbox again from the last record, and a clock may step back.
		was, known := m.live[symbol]
		if (known || len(m.live) < 2*venue.MaxQuoted) && (!mark.At.Before(was.At) || was.At.After(d.env.Now)) {
			m.live[symbol] = mark
		}
	}
	m.heard, m.handoversDue, d.watch.changed = true, true, true
}

// prices shares the desk's own marks, and so is for this turn only.
func (d *Desk) prices() valuation.Prices {
	return valuation.Prices{Marks: d.marking.live, Now: d.env.Now}
}

// currencies lists the assets that profit is counted in.
func (d *Desk) currencies() []string {
	if d.losses == nil {
		return []string{d.settings.ReportingCurrency}
	}
	return append([]string{d.settings.ReportingCurrency}, d.losses.assets...)
}

// neededMarks lists, sorted, what is held, and the pairs that convert its profit and its fees.
func (d *Desk) neededMarks() (symbols []string) {
	for stake := range d.book.OpenStakes() {
		symbols = append(symbols, stake.Symbol)
	}
	for asset, quote := range d.book.UnvaluedFeePairs() {
		d.marking.feePairs[conversion{asset, quote}] = true
	}
	conversions, currencies := maps.Clone(d.marking.feePairs), d.currencies()
	for _, symbol := range slices.Concat(symbols, d.book.Account.Symbols) {
		_, quote := model.Assets(symbol)
		for _, currency := range currencies {
			conversions[conversion{quote, currency}] = true
		}
	}
	for c := range conversions {
		pairs := d.pairsBetween(c.from, c.to)
		if len(pairs) == 0 && c.from != c.to && d.instruments != nil { // Either may have been listed since the rules were read.
			pairs = []string{c.from + "-" + c.to, c.to + "-" + c.from}
		}
		symbols = append(symbols, pairs...)
	}
	slices.Sort(symbols)
	return slices.Compact(symbols)
}

// pairsBetween names the symbols by which one asset is converted to another.
func (d *Desk) pairsBetween(from, to string) []string {
	return model.Route(from, to, func(symbol string) bool { return d.instruments[symbol].Trading || d.quotes[symbol] != nil })
}

// followMarks answers a heartbeat with the symbols to mark, unless ingest has that list, and records each one's mark once an hour.
func (d *Desk) followMarks(r request, digest uint64) {
	needed := d.neededMarks()
	if now := digestOf(needed); now != digest {
		d.addReply(pendingReply{to: r, other: &pb.Marking{Symbols: needed, Digest: now}})
	}
	if due := d.unrecordedMarks(needed, recordMarksEvery); len(due) > 0 {
		d.note(&model.Marks{BySymbol: due})
	}
}

// digestOf is 0 for no symbols.
func digestOf(symbols []string) uint64 {
	if len(symbols) == 0 {
		return 0
	}
	hash := fnv.New64a()
	for _, symbol := range symbols {
		_, _ = io.WriteString(hash, symbol+" ") // A hash takes everything.
	}
	return hash.Sum64()
}

// unrecordedMarks picks the marks that are of another period than the ledger's. With no period, any other time counts.
func (d *Desk) unrecordedMarks(symbols []string, period time.Duration) map[string]model.Mark {
	due, recorded := map[string]model.Mark{}, d.book.RecordedMarks()
	for _, symbol := range symbols {
		if mark, known := d.marking.live[symbol]; known && !mark.At.Truncate(period).Equal(recorded[symbol].At.Truncate(period)) {
			due[symbol] = mark
		}
	}
	return due
}

// markHandovers records the prices at which transfers and opening positions begin to count.
func (d *Desk) markHandovers() {
	if !d.marking.handoversDue {
		return
	}
	d.marking.handoversDue = false
	due := map[string]model.Mark{}
	for _, h := range d.book.Account.Handovers {
		if mark, age := d.prices().Mark(h.Symbol); !h.UnmarkedQty.IsZero() && mark.Given && !age.MarkStale {
			due[h.Symbol] = d.marking.live[h.Symbol]
		}
	}
	if len(due) > 0 {
		d.note(&model.Marks{BySymbol: due})
	}
}

// closeDay records the marks at which the next day opens. It comes before all else in a turn.
func (d *Desk) closeDay() {
	m := &d.marking
	if !m.heard || !d.book.DayOver(d.env.Now) || m.closed.Equal(model.Midnight(d.env.Now)) {
		return
	}
	m.closed, d.watch.changed = model.Midnight(d.env.Now), true
	if needed := d.neededMarks(); len(needed) > 0 {
		d.note(&model.Marks{BySymbol: d.unrecordedMarks(needed, 0), Closing: true})
	}
}
