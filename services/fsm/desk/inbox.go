package desk

import (
	"slices"
	"strconv"
	"strings"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
)

const maxParkedBytes = 4096

// take handles a message whose turn has come.
func (d *Desk) take(m *Message) {
	if (d.inbox != nil && m.At.GetIncarnation() != d.inbox.GetIncarnation()) || m.At.GetSeq() != d.inbox.GetSeq()+1 {
		d.distrustStream(book.InboxGap)
	}
	d.inbox = m.At
	switch {
	case d.answeredEarly(m.At):
	case m.unreadable != nil:
		d.note(m.unreadable)
	default:
		d.handle(m)
	}
	d.forgetEarly(m.At.GetSeq())
}

func (d *Desk) handle(m *Message) {
	switch r := m.from; body := m.envelope.GetBody().(type) {
	case *pb.Envelope_Place:
		d.reply(r, d.place(r, m.intents[0]))
	case *pb.Envelope_PlaceBatch:
		d.replyToBatch(r, each(r, m.intents, d.place))
	case *pb.Envelope_Amend:
		d.reply(r, d.amend(r, body.Amend))
	case *pb.Envelope_Cancel:
		d.reply(r, d.cancel(r, body.Cancel))
	case *pb.Envelope_CancelBatch:
		d.replyToBatch(r, each(r, body.CancelBatch.GetOrders(), d.cancel))
	case *pb.Envelope_CancelAll:
		if d.cancelAll(r, body.CancelAll) {
			d.noteCancelAll(m)
		}
	case *pb.Envelope_Halt:
		d.halt(r, body.Halt)
	case *pb.Envelope_Resume:
		d.replyToStop(r, d.resume(r, body.Resume))
	case *pb.Envelope_Flatten:
		d.addReply(pendingReply{to: r, other: d.flatten(r, body.Flatten)})
	case *pb.Envelope_Heartbeat:
		d.reply(r, d.strategyBeat(r, body.Heartbeat))
	case *pb.Envelope_Resolve:
		d.reply(r, d.resolve(r, body.Resolve))
	case *pb.Envelope_Transfer:
		d.addReply(pendingReply{to: r, other: d.transfer(r, body.Transfer)})
	case *pb.Envelope_Reconcile:
		d.addReply(pendingReply{to: r, other: d.reconcile(body.Reconcile)})
	case *pb.Envelope_Acknowledge:
		d.addReply(pendingReply{to: r, other: d.acknowledge(r, body.Acknowledge)})
	case *pb.Envelope_ImportStep:
		d.addReply(pendingReply{to: r, other: d.importStep(body.ImportStep)})
	case *pb.Envelope_Marker:
		d.reply(r, outcome{})
	case *pb.Envelope_Reports:
		d.takeReports(m)
	case *pb.Envelope_Absence:
		absence, _ := codec.Absence.From(body.Absence) // It holds no amount.
		d.inform(absence.OrderID, d.find(absence.OrderID), order.Absence{Absence: absence})
	case *pb.Envelope_Unreadable:
		d.noteUnreadable(body.Unreadable)
	case *pb.Envelope_StreamHealth:
		d.sampleQuotes(m.quotes)
		d.heartbeat(body.StreamHealth)
		d.followMarks(r, body.StreamHealth.GetMarking())
	case *pb.Envelope_Marks:
		d.takeMarks(m.marks)
	case *pb.Envelope_Verification:
		d.verified(body.Verification)
	case *pb.Envelope_Margin:
		d.takeMargin(body.Margin)
	case *pb.Envelope_VerificationFailed:
		d.health.passProblem = body.VerificationFailed
	}
}

// each answers a batch, item by item.
func each[T any](r request, items []T, answer func(request, T) outcome) []outcome {
	outcomes := make([]outcome, len(items))
	for i, item := range items {
		outcomes[i] = answer(request{id: r.id + "." + strconv.Itoa(i), receivedAt: r.receivedAt}, item)
	}
	return outcomes
}

// takeReports dates those that have waited in the inbox from when they were received.
func (d *Desk) takeReports(m *Message) {
	receivedAt := m.from.receivedAt
	waited := !receivedAt.IsZero() && d.env.Now.Sub(receivedAt) > order.RaceWindow
	for _, read := range m.reports {
		if waited && read.report != nil && read.report.Reading == (model.Reading{}) {
			read.report.Reading.AskedAt = receivedAt
		}
		d.sharesHeld = read.report != nil && read.report.Source == model.FromREST
		d.report(read)
	}
	d.shareHeld()
}

func (d *Desk) noteUnreadable(row *pb.Unreadable) {
	d.note(&model.Anomaly{Kind: order.AnomalyUnreadable, Detail: row.GetProblem(), Source: row.GetSource(), Raw: row.GetRaw()})
	if row.GetSource() == model.FromStream {
		d.distrustStream("a stream message could not be read")
	}
}

func parked(subject, problem string, payload []byte) *model.Parked {
	return &model.Parked{Subject: clean(subject), Problem: clean(problem), Payload: slices.Clone(payload[:min(len(payload), maxParkedBytes)])}
}

func (d *Desk) park(subject, problem string, payload []byte) {
	d.note(parked(subject, problem, payload))
}

func clean(text string) string { return strings.ToValidUTF8(text[:min(len(text), 512)], "?") }
