package desk

import (
	"time"

	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/venue"
)

// Input is something that has happened: a *Message, an Answer, a Page, or one of the types in this file.
type Input interface{ queue(d *Desk) }

// Step queues an input for a later Ready. It decides nothing, and so may be called at any time.
func (d *Desk) Step(in Input) { in.queue(d) }

// waiting is the input that has not been decided.
type waiting struct {
	// urgent goes first, in its order, and whatever work is left over.
	urgent  []func()
	answers []Answer
	// messages are in the inbox's order. stops are those of them that go ahead.
	messages, stops []*Message
	bytes, resumes  int
	// lastStop is the newest that has gone ahead, which a redelivery must not do again.
	lastStop *model.Position
	tick     bool
	draining bool
}

func (d *Desk) first(run func()) { d.waiting.urgent = append(d.waiting.urgent, run) }

// Claim makes the first record of a new writer, which fences the last. An empty ledger is opened with Prefix.
type Claim struct{ Writer, Prefix string }

func (in Claim) queue(d *Desk) { d.first(func() { d.fail(d.claim(in)) }) }

// Gap says that no writer is known to have kept the ledger since a time. With a Suspicion, new orders are refused until SureAt.
type Gap struct {
	Since, SureAt time.Time
	Suspicion     string
}

func (in Gap) queue(d *Desk) { d.first(func() { d.openGap(in) }) }

// AwaitWitnesses holds a new ledger's first orders, so that a process that remembers another ledger can halt the account.
type AwaitWitnesses struct{}

func (AwaitWitnesses) queue(d *Desk) {
	d.first(func() { d.holding.until = d.env.Now.Add(firstPassPatience) })
}

// Loss says that the ledger lacks a part of its past. The account halts, and the reconciler searches the venue.
type Loss struct{ Evidence string }

func (in Loss) queue(d *Desk) { d.first(func() { d.historyLost(in.Evidence) }) }

// Halt is a halt of the account that did not come through the inbox. Look for these while ResumeWaiting, so that no resume misses one.
type Halt struct {
	Reason, RequestID string
	LeftAt            time.Time
	// StopFlattens is set for a panic.
	StopFlattens bool
	// All also stops the protective orders that have yet to be sent.
	All bool
}

func (in Halt) queue(d *Desk) { d.first(func() { d.haltAccount(in) }) }

// Tick says that time has passed. It is taken after the input that waits, so that nothing which has arrived counts as overdue.
type Tick struct{}

func (Tick) queue(d *Desk) { d.waiting.tick = true }

// Drain makes the desk take no more from the inbox, which is left for the next writer. Step no Tick
// after it, since a heartbeat that waits there must not lapse.
type Drain struct{}

func (Drain) queue(d *Desk) {
	d.waiting = waiting{urgent: d.waiting.urgent, answers: d.waiting.answers, draining: true}
}

// Conditions is how things stand with the venue. It holds from now on, also for queries.
type Conditions struct {
	// Instruments is nil until the trading rules have been read.
	Instruments map[string]venue.Instrument
	// NoRules then says why the last reading failed, if one has.
	NoRules *model.Refusal
	// AssetLimits holds those that have been read.
	AssetLimits venue.AssetLimits
	// Unfit refuses new orders, as for an unsupported account mode or a full disk.
	Unfit *model.Refusal
	// Countdown says why the venue's cancel countdown could not be renewed.
	Countdown *model.Refusal
	// LeverageUnset refuses new risk on each symbol whose configured leverage is not in force.
	LeverageUnset map[string]*model.Refusal
}

func (in Conditions) queue(d *Desk) {
	d.instruments, d.health.modeProblem, d.health.countdownProblem = in.Instruments, in.Unfit, in.Countdown
	d.health.rulesProblem, d.assetLimits = in.NoRules, in.AssetLimits
	d.health.leverageUnset = in.LeverageUnset
}

const (
	// MaxWaiting is how many messages a driver may have waiting. It is more than ingest allows, so that a stop is seen however far back it is.
	MaxWaiting = 1 << 15
	maxStops   = 4096
	// overtakeFromBytes is OvertakeFrom for batches.
	overtakeFromBytes = 16 << 10
)

func (m *Message) queue(d *Desk) {
	w := &d.waiting
	if w.draining {
		return
	}
	// An inbox that delivers again from some point, or that is another, replaces what waits.
	for n := len(w.messages); n > 0 && !follows(m.At, w.messages[n-1].At); n-- {
		w.count(w.messages[n-1], -1)
		w.messages = w.messages[:n-1]
	}
	if m.At.GetIncarnation() != w.lastStop.GetIncarnation() {
		w.stops, w.lastStop = nil, &model.Position{Incarnation: m.At.GetIncarnation()}
	}
	if m.Stop && follows(m.At, w.lastStop) && (m.Backlog || len(w.messages) >= d.OvertakeFrom || w.bytes >= overtakeFromBytes) {
		if len(w.stops) == maxStops { // The oldest waits its turn: hours of heartbeats must not crowd out a halt.
			pop(&w.stops)
		}
		w.stops, w.lastStop = append(w.stops, m), m.At
	}
	w.messages = append(w.messages, m)
	w.count(m, 1)
}

func follows(a, b *model.Position) bool {
	return a.GetIncarnation() == b.GetIncarnation() && a.GetSeq() > b.GetSeq()
}

func (w *waiting) count(m *Message, sign int) {
	w.bytes += sign * m.size
	if m.envelope.GetResume() != nil {
		w.resumes += sign
	}
}

// pop takes a queue's first item, and lets go of it.
func pop[T any](queue *[]T) T {
	var none T
	first := (*queue)[0]
	(*queue)[0], *queue = none, (*queue)[1:]
	return first
}

// Waiting counts the inbox messages that have yet to be decided.
func (d *Desk) Waiting() int { return len(d.waiting.messages) }

// ResumeWaiting reports whether one of them is a resume.
func (d *Desk) ResumeWaiting() bool { return d.waiting.resumes > 0 }
