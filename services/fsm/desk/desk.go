package desk

import (
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/venue"
)

// Store remembers what the book does not: settled orders, venue ids and refusals.
type Store interface {
	book.Archive
	// Note takes in an event, with its order if it has one.
	Note(e *model.Event, entry *book.Entry)
	// ByVenueID returns the orders with this venue id: only the newest, if a symbol is given.
	ByVenueID(id model.VenueOrderID, symbol string) ([]model.OrderID, error)
	// Refusal returns the answer that an event has decided for a name (see model.Event.Decided), or nil.
	Refusal(name string) (*model.Refusal, error)
	// Receipt returns the receipt with a name, or nil.
	Receipt(name string) (*model.StopReceipt, error)
	// Slow reports whether it has had to wait for so many old orders that this turn should end.
	Slow() bool
}

// Desk is one account's writer. After any error it must be discarded, since its
// state may be ahead of the ledger. It is not safe for concurrent use.
type Desk struct {
	// OvertakeFrom is how many messages must wait for a stop to go ahead of them. Fewer share its record anyway.
	OvertakeFrom int

	settings     account.Settings
	book         *book.Book
	store        Store
	instruments  map[string]venue.Instrument
	assetLimits  venue.AssetLimits
	capabilities venue.Capabilities

	// waiting is the input that Step has queued, and pending the work of this turn.
	waiting waiting
	pending pending
	env     order.Env
	// blank stands for an order that has no events yet. Deciding does not change it.
	blank     *order.Order
	room      int
	placeRoom func() int
	err       error
	// inbox is how far the desk has read.
	inbox *model.Position

	// Work that did not fit a record: the last writer's orders, those of a market that has reopened, reports, and bulk actions.
	inherited, reopened []model.OrderID
	backlog             []*model.Report
	sweeps              []*sweep
	// shares are those of one trade or cash entry that have yet to be recorded.
	shares []*model.PositionMove
	// sharesInDoubt is from when the shares are to be checked, once the trading rules give the lot sizes.
	sharesInDoubt time.Time
	// sharesHeld is set during a burst of reports.
	sharesHeld bool

	// placing holds the places, and the amends that add risk, that may still be withdrawn.
	placing map[model.OrderID]*venue.Request
	// replacing holds the orders whose live leg is being cancelled for a new one.
	replacing map[model.OrderID]bool
	// spared holds the open orders that an attempt at an earlier amend may still make larger.
	spared map[model.OrderID]*book.Entry
	// probes holds, by symbol, the order whose cancel keeps trying a closed market.
	probes map[string]model.OrderID
	timers timers
	// early holds the requests that were taken ahead of their turn, in the inbox's order.
	early      early
	protection protection
	health     health
	holding    holding
	listing    listing
	rates      map[string]time.Time
	beats      map[string]beat
	samples    map[string]*sample
	// uncompared holds since when each position has traded too fast to be set against the venue's.
	uncompared map[string]time.Time
	// quotes are those of ingest's last heartbeat.
	quotes   map[string]*model.Quote
	marking  marking
	watch    watch
	flattens flattens
	losses   *losses
	// toSample lists the symbols that this turn has traded after a rest.
	toSample []string
	// verifiedBeforeClaim is the latest that the ledger is known to have been whole, should it turn out not to be.
	verifiedBeforeClaim time.Time
}

// New returns the desk for a book that has been replayed to the ledger's tail. Its first input must be a Claim.
func New(settings account.Settings, capabilities venue.Capabilities, b *book.Book, store Store) *Desk {
	d := &Desk{
		OvertakeFrom: 64, blank: order.New(""), settings: settings, capabilities: capabilities, book: b, store: store, inbox: b.Inbox,
		env:     order.Env{LagAllowance: settings.LagAllowance, WatchedSince: b.Account.Opened.VenueTime, Amendable: capabilities.Amend},
		placing: map[model.OrderID]*venue.Request{}, rates: map[string]time.Time{}, beats: map[string]beat{},
		samples: map[string]*sample{}, uncompared: map[string]time.Time{},
		replacing: map[model.OrderID]bool{}, spared: map[model.OrderID]*book.Entry{}, probes: map[string]model.OrderID{},
	}
	d.marking = newMarking(b)
	d.env.MovesPrices = capabilities.MovesPrices
	d.env.CheckReplacement = func(id model.OrderID, remainder *model.Intent) *model.Refusal {
		entry := d.book.Get(id)
		return d.checkReplacement(entry, remainder, entry.Exit)
	}
	b.AssumeShared()
	d.sharesInDoubt = b.Account.LastVerifiedAt.Add(-reviewSharesFor)
	d.startLosses()
	return d
}

// Replay folds a record of an earlier writer into a book and its store.
func Replay(b *book.Book, store Store, record *book.Record, at *model.Position) error {
	changes, err := b.ApplyRecord(record, at)
	for _, change := range changes.Orders {
		for _, e := range change.Events {
			store.Note(e, change.Entry)
		}
	}
	for _, e := range changes.Account {
		store.Note(e, nil)
	}
	return err
}

// InboxPosition is how far the desk has read, or nil if it never has.
func (d *Desk) InboxPosition() *model.Position { return d.inbox }

// Abandon withdraws the places that have not left. A desk that is being discarded
// must do so: its successor does not know them, so no halt or cancel could stop them.
func (d *Desk) Abandon() {
	for _, place := range d.placing {
		place.Withdrawn.Store(true)
	}
}

func (d *Desk) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}
