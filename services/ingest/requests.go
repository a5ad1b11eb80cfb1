package ingest

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/order"
	"github.com/truefill/truefill/pkg/pb"
)

const maxReason = 1024

// request passes a call on to the fsm, which answers it once the decision is on disk.
func (w *worker) request(call *nats.Msg) {
	if call.Reply != "" && !bus.SafeReply(call.Reply) {
		w.log.Warn("dropped a request whose reply subject is not under _INBOX")
		return
	}
	verb, _, strategy := bus.Caller(call.Subject)
	now := time.Now()
	envelope := &pb.Envelope{RequestId: randomHex(12), ReplyTo: call.Reply, ReceivedAt: pb.At(now)}

	var orderID string
	var refusal *pb.Refusal
	switch verb {
	case bus.Place:
		orderID, refusal = w.readPlace(call.Data, strategy, now, envelope)
	case bus.Cancel:
		orderID, refusal = w.readCancel(call.Data, strategy, envelope)
	case bus.Resolve:
		orderID, refusal = w.readResolve(call.Data, strategy, envelope)
	default:
		w.conn.Answer(call, &pb.OrderReply{})
		return
	}
	if refusal == nil {
		if err := w.toInbox(orderID, envelope); err != nil {
			refusal = pb.Refuse(pb.CodeUnavailable, "the request could not be queued: %v", err).ForNow()
		}
	}
	if refusal != nil {
		refusal.EarlierAttemptMayBeLive = true // Only the fsm looks keys up.
		w.conn.Answer(call, &pb.OrderReply{Error: refusal})
	}
}

func (w *worker) readPlace(data []byte, strategy string, now time.Time, envelope *pb.Envelope) (string, *pb.Refusal) {
	intent := &pb.Intent{}
	if refusal := cmp.Or(bus.Decode(data, intent), order.CheckText(intent)); refusal != nil {
		return "", refusal
	}
	if account := intent.GetAccount(); account != "" && account != w.Settings.Name {
		return "", pb.Refuse(pb.CodeUnknownAccount, "the intent is for account %.80q, but its subject is for %s", account, w.Settings.Name)
	}
	if named := intent.GetStrategy(); named != "" && strategy != "" && named != strategy {
		return "", pb.Refuse(pb.CodeInvalidStrategy, "the intent is for strategy %q, but its subject is for %.80q", named, strategy)
	}
	intent.Account, intent.Strategy = w.Settings.Name, cmp.Or(strategy, intent.GetStrategy(), ids.DefaultStrategy)
	if err := bus.CheckName(intent.GetStrategy()); err != nil {
		return "", pb.Refuse(pb.CodeInvalidStrategy, "strategy %v", err)
	}
	if intent.GetSendBy() == nil {
		intent.SendBy = pb.At(now.Add(w.Settings.SendWithin))
	}
	if pb.TraceID(intent.GetTraceparent()) == "" {
		intent.Traceparent = "00-" + randomHex(16) + "-" + randomHex(8) + "-00"
	}
	envelope.Body = &pb.Envelope_Place{Place: intent}
	return ids.Order(*w.prefix.Load(), w.Settings.Name, intent.GetStrategy(), intent.GetKey()), nil
}

func (w *worker) readCancel(data []byte, strategy string, envelope *pb.Envelope) (string, *pb.Refusal) {
	ref := &pb.OrderRef{}
	if refusal := bus.Decode(data, ref); refusal != nil {
		return "", refusal
	}
	ref = bus.Scoped(ref, strategy)
	envelope.Body = &pb.Envelope_Cancel{Cancel: ref}
	return w.subjectFor(ref), nil
}

func (w *worker) readResolve(data []byte, strategy string, envelope *pb.Envelope) (string, *pb.Refusal) {
	resolution := &pb.Resolution{}
	if refusal := bus.Decode(data, resolution); refusal != nil {
		return "", refusal
	}
	if reason := strings.TrimSpace(resolution.GetReason()); reason == "" || len(reason) > maxReason {
		return "", pb.Refuse(pb.CodeMalformed, "a resolution needs a reason, of at most %d bytes", maxReason)
	}
	resolution.Order = bus.Scoped(resolution.GetOrder(), strategy)
	envelope.Body = &pb.Envelope_Resolve{Resolve: resolution}
	return w.subjectFor(resolution.GetOrder()), nil
}

// subjectFor is the order ID that a reference stands for, where that needs no lookup.
func (w *worker) subjectFor(ref *pb.OrderRef) string {
	switch {
	case ids.IsOrder(ref.GetRef()):
		return ref.GetRef()
	case ref.GetStrategy() != "":
		return ids.Order(*w.prefix.Load(), w.Settings.Name, ref.GetStrategy(), ref.GetRef())
	}
	return bus.Any
}

// randomHex makes an id of up to 16 bytes that is unique, but no secret.
func randomHex(bytes int) string {
	var random [16]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
	return hex.EncodeToString(random[:bytes])
}
