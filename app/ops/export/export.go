// Package export lists for an accountant all that moved an account's balances, and reconciles it with the venue's readings of them.
package export

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/store/warehouse"
)

// The kinds of line that state a reconciliation. The others are the journal's.
const (
	OpeningBalance = "OPENING_BALANCE"
	Unexplained    = "UNEXPLAINED"
	Rounding       = "ROUNDING"
	ClosingBalance = "CLOSING_BALANCE"
)

// UnexplainedNote says all that is known of such a change. On some venues a deposit leaves no other trace.
const UnexplainedNote = "a balance change that no trade or cash entry explains. On Binance every deposit, withdrawal and transfer shows so: " +
	"find each UNEXPLAINED row's time and amount in the venue's history of those, and book it as that. If it is not there, run `truefill check-fills` for the period"

// Books is where the export comes from.
type Books interface {
	Journal(ctx context.Context, account string, since, until time.Time, visit func(*warehouse.JournalEntry) error) error
}

// Line is one row of the export. It moves at most one balance, by Amount.
type Line struct {
	Time     time.Time `json:"time"`
	Account  string    `json:"account"`
	Kind     string    `json:"kind"`
	Asset    string    `json:"asset,omitempty"`
	Amount   string    `json:"amount,omitempty"`
	Strategy string    `json:"strategy,omitempty"`
	Symbol   string    `json:"symbol,omitempty"`
	Side     string    `json:"side,omitempty"`
	Qty      string    `json:"qty,omitempty"`
	Price    string    `json:"price,omitempty"`
	// Value is in ValueAsset: a fee's worth when it was paid, a strategy's realised profit, or the cash in a share.
	Value        string `json:"value,omitempty"`
	ValueAsset   string `json:"value_asset,omitempty"`
	FromStrategy string `json:"from_strategy,omitempty"`
	OrderID      string `json:"order_id,omitempty"`
	VenueOrderID string `json:"venue_order_id,omitempty"`
	ID           string `json:"id,omitempty"`
	Note         string `json:"note,omitempty"`
}

// Reconciliation is one asset's: Opening + Movements + Rounding + Unexplained = Closing.
type Reconciliation struct {
	Account string    `json:"account"`
	Asset   string    `json:"asset"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	// Opening and Closing are nil if the venue's balances have never been read.
	Opening     *dec.D `json:"opening"`
	Movements   dec.D  `json:"movements"`
	Rounding    dec.D  `json:"rounding"`
	Unexplained dec.D  `json:"unexplained"`
	Closing     *dec.D `json:"closing"`
	// Changes add up to Unexplained.
	Changes []Change `json:"unexplained_changes"`
	// ReadFrom and ReadUntil are the first and the last of the readings that it rests on.
	ReadFrom  time.Time `json:"read_from,omitzero"`
	ReadUntil time.Time `json:"read_until,omitzero"`
	// Problem is empty if it reconciles.
	Problem string `json:"problem,omitempty"`
}

// Change is a change of a balance that nothing explains, and the first reading that showed it.
type Change struct {
	SeenAt time.Time `json:"seen_at"`
	Amount dec.D     `json:"amount"`
}

// Reconciles reports whether none has a problem.
func Reconciles(all []Reconciliation) bool {
	return !slices.ContainsFunc(all, func(r Reconciliation) bool { return r.Problem != "" })
}

// account is the export of one.
type account struct {
	period
	name                string
	write               func(*Line) error
	balances            map[string]*balance
	readFrom, readUntil time.Time
}

// Account writes one account's lines in the order of time, and returns each asset's reconciliation.
// It holds no more than the movements between two readings.
func Account(ctx context.Context, books Books, name string, since, until time.Time, write func(*Line) error) ([]Reconciliation, error) {
	a := &account{period: period{since, until}, name: name, write: write, balances: map[string]*balance{}}
	if err := books.Journal(ctx, name, since.Add(-lag), until.Add(lag), a.take); err != nil {
		return nil, err
	}
	var all []Reconciliation
	for _, asset := range slices.Sorted(maps.Keys(a.balances)) {
		b := a.balances[asset]
		r := b.reconcile()
		r.Account, r.Asset, r.Since, r.Until, r.ReadFrom, r.ReadUntil = name, asset, since, until, a.readFrom, a.readUntil
		switch {
		case !b.active && len(r.Changes) == 0 && (r.Opening == nil || r.Opening.IsZero() || !a.readFrom.Before(until)):
			continue
		case r.Opening == nil:
			r.Problem = "the venue's balance has not been read"
		case !r.Unexplained.IsZero():
			r.Problem = r.Unexplained.String() + " is " + UnexplainedNote
		case !a.readFrom.Before(until):
			r.Problem = "the period ends before the venue's balance was first read"
		case a.readUntil.Add(time.Microsecond).Before(until):
			r.Problem = "the venue's balance was last read at " + a.readUntil.Format(time.RFC3339) + ", before the period ends"
		}
		all = append(all, r)
	}
	return all, nil
}

func (a *account) balance(asset string) *balance {
	b := a.balances[asset]
	if b == nil {
		b = &balance{period: a.period}
		if a.balances[asset] = b; !a.readUntil.IsZero() { // The readings so far showed none of it.
			b.read(a.readUntil)
		}
	}
	return b
}

func (a *account) take(e *warehouse.JournalEntry) error {
	line := Line{
		Time: e.At, Account: a.name, Kind: e.Kind, Asset: e.Asset, Amount: e.Amount, Strategy: e.Strategy, Symbol: e.Symbol, Side: e.Side,
		Qty: e.Qty, Price: e.Price, Value: e.Value, FromStrategy: e.From, OrderID: e.OrderID, VenueOrderID: e.VenueOrderID, ID: e.ID, Note: e.Note,
	}
	switch e.Kind {
	case warehouse.JournalBalance:
		shown, err := dec.Stored(e.Amount)
		a.balance(e.Asset).shown = shown
		return err
	case warehouse.JournalReading:
		a.read(e.Began)
		return nil
	case warehouse.JournalTrade:
		return a.trade(e, line)
	}
	return a.post(line)
}

func (a *account) read(began time.Time) {
	for _, b := range a.balances {
		b.read(began)
	}
	if a.readUntil = began; a.readFrom.IsZero() {
		a.readFrom = began
	}
}

// trade gives a spot trade a line for each of its two assets. A perpetual's moves no balance, but by its fee and what it realises.
func (a *account) trade(e *warehouse.JournalEntry, line Line) error {
	line.Value = ""
	lines := append(make([]Line, 0, 3), line)
	if model.IsPerpetual(e.Symbol) {
		lines[0].Asset, lines[0].Amount = "", ""
	} else {
		lines = append(lines, line)
		lines[0].Asset, _ = model.Assets(e.Symbol)
		if lines[0].Amount = e.Qty; e.Side == "SELL" {
			lines[0].Amount = "-" + e.Qty
		}
		lines[1].Qty, lines[1].Price = "", ""
	}
	if e.FeeAmount != "" {
		line.Kind, line.Asset, line.Amount, line.Value, line.Qty, line.Price = warehouse.JournalFee, e.FeeAsset, e.FeeAmount, e.Value, "", ""
		lines = append(lines, line)
	}
	for _, line := range lines {
		if err := a.post(line); err != nil {
			return err
		}
	}
	return nil
}

func (a *account) post(line Line) error {
	if line.Amount != "" {
		amount, err := dec.Stored(line.Amount)
		if err != nil {
			return err
		}
		var slack dec.D
		if line.Kind == warehouse.JournalRealized { // The venue also rounds the entry price, which the quantity multiplies.
			slack = roundingStep.Add(roundingStep.Mul(dec.Of(line.Qty)))
		}
		a.balance(line.Asset).move(line.Time, amount, slack)
	}
	if !a.holds(line.Time) {
		return nil
	}
	if line.Value != "" {
		var base string
		base, line.ValueAsset = model.Assets(line.Symbol)
		if line.Kind == warehouse.JournalFee && strings.HasPrefix(line.Note, "IMPORTED") && line.Asset != base && line.Asset != line.ValueAsset {
			line.Note += "; valued at the price when it was imported"
		}
	}
	return a.write(&line)
}

// lines states a reconciliation in the form of the other lines, so that each asset's amounts before the last add up to it.
func (r *Reconciliation) lines() []Line {
	line := func(at time.Time, kind string, amount *dec.D, note string) Line {
		l := Line{Time: at, Account: r.Account, Kind: kind, Asset: r.Asset, Note: note}
		if amount != nil {
			l.Amount = amount.String()
		}
		return l
	}
	opened := ""
	if r.ReadFrom.After(r.Since) {
		opened = "worked back from the first reading, at " + r.ReadFrom.Format(time.RFC3339)
	}
	lines := []Line{line(r.Since, OpeningBalance, r.Opening, opened)}
	for _, c := range r.Changes {
		lines = append(lines, line(c.SeenAt, Unexplained, &c.Amount, UnexplainedNote))
	}
	if !r.Rounding.IsZero() {
		lines = append(lines, line(r.Until, Rounding, &r.Rounding, "the venue's rounding of realised profit"))
	}
	closed := "reconciles"
	if r.Problem != "" {
		closed = "does not reconcile: " + r.Problem
	}
	return append(lines, line(r.Until, ClosingBalance, r.Closing, closed))
}
