package exchange

import "slices"

// EventKind is what an Event reports.
type EventKind uint8

// The kinds of event.
const (
	OrderAccepted   = EventKind(Accepted)
	OrderTraded     = EventKind(Traded)
	OrderEnded      = EventKind(Ended) // Cancelled or expired.
	OrderAmended    = EventKind(Amended)
	OrderTriggered  = EventKind(Triggered)
	BalancesChanged = OrderTriggered + 1
)

// Event is one message of the account's stream.
type Event struct {
	Kind        EventKind
	At          Time
	Order       Order      // After the event. For BalancesChanged, only its Market is set.
	ExecutionID int64      // Rises within a market, with gaps.
	Trade       Trade      // OrderTraded.
	PreviousID  string     // OrderAmended: the client id before it.
	Balances    [2]Balance // BalancesChanged: the base asset and the quote asset.
}

type stream struct {
	pending, ready []Event
	held           []Event // By reorder-events.
	heldReports    int
	releaseAt      Time
}

func (x *Exchange) emitExecution(m *Market, id int64, kind ChangeKind) {
	e := Event{Kind: EventKind(kind), At: x.stamped, Order: x.view(m, id, Latest), ExecutionID: m.executions}
	if kind == Traded {
		e.Trade = m.trades.at(m.trades.last).Trade
	}
	if kind == Amended {
		e.PreviousID = x.view(m, id, x.stamped-1).CurrentID
	}
	x.stream.pending = append(x.stream.pending, e)
}

func (x *Exchange) emitBalances(m *Market) {
	x.stream.pending = append(x.stream.pending, Event{
		Kind: BalancesChanged, At: x.stamped, Order: Order{Market: m}, Balances: [2]Balance{m.base.Balance, m.quote.Balance},
	})
}

// Events returns what the stream delivers now, once the faults have had their
// way. Call it after every change and Tick. The slice is reused by the next call.
func (x *Exchange) Events() []Event {
	s := &x.stream
	s.ready = s.ready[:0]
	if !x.Active(ReorderEvents) {
		s.release()
	}
	for i := range s.pending {
		x.route(&s.pending[i])
	}
	s.pending = s.pending[:0]
	if len(s.held) > 0 && (s.heldReports > 1 || x.trueNow() >= s.releaseAt) {
		s.release()
	}
	if x.Active(Outage) || x.Active(DropStream) || x.Active(Maintenance) || x.Active(RevokeKey) {
		return nil
	}
	return s.ready
}

func (x *Exchange) route(e *Event) {
	s, m := &x.stream, e.Order.Market
	if x.Strikes(MuteStream, m) {
		return
	}
	queue := &s.ready
	if x.Strikes(ReorderEvents, m) {
		queue = &s.held
		if len(s.held) == 0 {
			s.releaseAt = x.trueNow() + micros(x.faults[ReorderEvents].Delay)
		}
		if e.Kind != BalancesChanged {
			s.heldReports++
		}
	}
	*queue = append(*queue, *e)
	if x.Strikes(DuplicateEvents, m) {
		*queue = append(*queue, *e)
	}
}

func (s *stream) release() {
	slices.Reverse(s.held)
	s.ready = append(s.ready, s.held...)
	s.held, s.heldReports = s.held[:0], 0
}
