package desk

import (
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
)

const maxParkedBytes = 4096

// InboxPosition is how far the desk has read, or nil if it never has.
func (d *Desk) InboxPosition() *pb.Position { return d.inbox }

// Inbox handles the message at a position of the inbox.
func (d *Desk) Inbox(at *pb.Position, subject string, data []byte) {
	if (d.inbox != nil && at.GetIncarnation() != d.inbox.GetIncarnation()) || at.GetSeq() != d.inbox.GetSeq()+1 {
		d.distrustStream("inbox messages may have been lost")
	}
	d.inbox = at

	envelope := &pb.Envelope{}
	if err := envelope.UnmarshalVT(data); err != nil {
		d.park(subject, "not an envelope: "+err.Error(), data)
		return
	}
	if problem := d.handle(envelope); problem != "" {
		d.park(subject, problem, data)
	}
}

// handle returns what is wrong with an envelope, if anything is.
func (d *Desk) handle(envelope *pb.Envelope) (problem string) {
	if problem := unfit(envelope); problem != "" {
		return problem
	}
	switch body := envelope.GetBody().(type) {
	case *pb.Envelope_Place:
		if refusal := order.CheckText(body.Place); refusal != nil {
			return refusal.Error()
		}
		d.place(envelope, body.Place)
	case *pb.Envelope_Cancel:
		d.cancel(envelope, body.Cancel)
	case *pb.Envelope_Resolve:
		d.resolve(envelope, body.Resolve)
	case *pb.Envelope_Reports:
		for _, report := range body.Reports.GetReports() {
			d.report(report)
		}
	case *pb.Envelope_Absence:
		orderID := body.Absence.GetOrderId()
		d.inform(orderID, d.find(orderID), order.Absence{Absence: body.Absence})
	case *pb.Envelope_Unreadable:
		d.note(&pb.Event{Kind: &pb.Event_Anomaly{Anomaly: &pb.Anomaly{
			Kind: order.AnomalyUnreadable, Detail: body.Unreadable.GetProblem(),
			Source: body.Unreadable.GetSource(), Raw: body.Unreadable.GetRaw(),
		}}})
		if body.Unreadable.GetSource() == pb.Source_STREAM {
			d.distrustStream("a stream message could not be read")
		}
	case *pb.Envelope_StreamHealth:
		d.heartbeat(body.StreamHealth)
	case *pb.Envelope_Verification:
		d.verified(body.Verification)
	case *pb.Envelope_VerificationFailed:
		d.health.passProblem = body.VerificationFailed
	default:
		return "the envelope holds nothing that this release knows"
	}
	return ""
}

// unfit says why the ledger, or those who read it, could not take an envelope. Reports are checked one by one.
func unfit(envelope *pb.Envelope) (problem string) {
	switch intent := envelope.GetPlace(); {
	case envelope.GetReports() != nil:
	case envelope.SizeVT() > maxRecordBytes:
		return "too large to record"
	case !utf8.ValidString(envelope.GetRequestId()):
		return "the request id is not UTF-8"
	case intent != nil: // CheckText does the rest, without reflection.
		if err := bus.CheckName(intent.GetStrategy()); err != nil {
			return "the strategy " + err.Error()
		}
	default:
		if _, err := proto.Marshal(envelope); err != nil { // Unlike the generated code, it checks UTF-8.
			return err.Error()
		}
	}
	return ""
}

func (d *Desk) park(subject, problem string, payload []byte) {
	d.note(&pb.Event{Kind: &pb.Event_Parked{Parked: &pb.Parked{
		Subject: clean(subject), Problem: clean(problem), Payload: payload[:min(len(payload), maxParkedBytes)],
	}}})
}

func clean(text string) string { return strings.ToValidUTF8(text[:min(len(text), 512)], "?") }
