package simulation

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
)

var ledgerStart = &pb.Position{Incarnation: "ledger"}

// ledgerModel is the disk. It keeps every record that it has stored.
type ledgerModel struct {
	*world
	records []stored
	// summary follows the ledger as the projector does, and summaries keeps the orders that it lets go.
	summary   *book.Book
	summaries map[string]*order.Order
}

// stored is a record's bytes, and what every reader gets by opening them.
type stored struct {
	raw    []byte
	record *pb.Record
	at     *pb.Position
}

func newLedger(w *world) *ledgerModel {
	return &ledgerModel{world: w, summary: book.New(accountName, ledgerStart, nil), summaries: map[string]*order.Order{}}
}

func (l *ledgerModel) tail() *pb.Position { return l.summary.Position }

// seal is ledger.Seal with maps in a fixed order, so that a seed has one hash.
func (l *ledgerModel) seal(record *pb.Record, previous *pb.Position) []byte {
	raw, _, err := ledger.Seal(record, previous)
	l.must(err)
	if slices.ContainsFunc(record.GetEvents(), func(e *pb.Event) bool {
		return len(e.GetVerified().GetCursors()) > 1 || len(e.GetVerified().GetUnexplained()) > 1
	}) {
		raw, err = proto.MarshalOptions{Deterministic: true}.Marshal(record)
		l.must(err)
	}
	return raw
}

// store appends a record and returns its position, or nil if its writer has been fenced.
func (l *ledgerModel) store(raw []byte, expected uint64) *pb.Position {
	if expected != l.tail().GetSeq() {
		return nil
	}
	record, at, err := ledger.Open(raw, l.tail())
	l.must(err)
	l.records = append(l.records, stored{raw, record, at})
	l.totals.Records++
	l.checker.recorded(record)

	changes, err := l.summary.ApplyRecord(record, at)
	l.must(err)
	for _, change := range changes.Orders {
		l.summaries[change.ID] = change.Order
	}
	l.reconciler.follow(at.GetSeq())
	for _, e := range changes.Account {
		l.ingest.follow(e)
	}
	return at
}

// inboxModel is the unsynced stream in front of the fsm.
type inboxModel struct {
	*world
	incarnation int
	// messages holds nil for one that was dropped before it was read.
	messages [][]byte
	delivery pipe
	// delivered is how many messages have reached the fsm's side.
	delivered int
}

func (in *inboxModel) name() string { return strconv.Itoa(in.incarnation) }

func (in *inboxModel) encode(envelope *pb.Envelope) []byte {
	// Its bytes are never hashed, so the order of its maps does not matter.
	data, err := envelope.MarshalVT()
	in.must(err)
	return data
}

func (in *inboxModel) store(data []byte) {
	if in.strikes(in.weather.inboxRepeats) {
		in.after(in.upTo(in.weather.inboxRepeats.most), func() { in.add(data) })
	}
	in.add(data)
}

func (in *inboxModel) add(data []byte) {
	if in.strikes(in.weather.inboxGaps) {
		in.tracef("inbox drops message %d", len(in.messages)+1)
		data = nil
	}
	in.messages = append(in.messages, data)
	count, incarnation := len(in.messages), in.incarnation
	in.delivery.send(&in.clock, in.delay(in.weather.slowInbox), func() {
		if incarnation == in.incarnation {
			in.delivered = count
			in.fsm.wake()
		}
	})
}

// lose replaces the inbox with an empty one. Mostly the services notice, as their connections break.
func (in *inboxModel) lose() {
	in.incarnation++
	in.messages, in.delivered = nil, 0
	if in.chance(0.7) {
		in.fsm.startOver(in.onBus())
		in.ingest.markLoss()
		in.reconciler.crash(in.onBus())
	}
}
