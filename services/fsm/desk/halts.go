package desk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/pb"
)

// halts lists those that apply to a strategy or, with none, all of them.
func (d *Desk) halts(strategy string) (list []model.Halt) {
	names := []string{"", strategy}
	if strategy == "" {
		names = slices.Sorted(maps.Keys(d.book.Account.Halts))
	}
	for _, name := range names[:min(len(names), maxOrdersShown)] {
		list = append(list, d.book.Halts(name)...)
	}
	return list[:min(len(list), maxOrdersShown)]
}

// newRiskStopped says why a strategy may send only exits, or is nil.
func (d *Desk) newRiskStopped(strategy string) *model.Refusal {
	if !d.book.Account.Guards[strategy].Lapsed {
		return d.lossRefusal(strategy)
	}
	return model.Refuse(pb.CodeHeartbeatLapsed,
		"the heartbeat of strategy %s has lapsed, so only exits pass: send it again, or turn cancel-on-disconnect off", strategy).ForNow()
}

// halted says why a strategy may send nothing new, not even an exit, or is nil.
func (d *Desk) halted(strategy string) *model.Refusal {
	account := &d.book.Account
	var refusal *model.Refusal
	if halt, inForce := account.Halts[""]; inForce {
		refusal = model.Refuse(pb.CodeHalted, "account %s is halted: %s", d.settings.Name, halt.Reason)
	} else if halt, inForce := account.Halts[strategy]; inForce {
		refusal = model.Refuse(pb.CodeHalted, "strategy %s is halted: %s", strategy, halt.Reason)
	}
	return refusal
}

func (d *Desk) haltAccount(in Halt) {
	d.halt(request{id: in.RequestID, receivedAt: in.LeftAt}, &pb.HaltRequest{All: in.All, StopFlattens: in.StopFlattens, Reason: in.Reason})
}

func (d *Desk) halt(r request, asked *pb.HaltRequest) {
	strategy, halts := asked.GetStrategy(), d.book.Account.Halts
	terms := fmt.Sprintf("cancel %t, for %s", asked.GetCancel(), asked.GetReason())
	if asked.GetAll() {
		terms = "all, " + terms
	}
	receipt, kept, conflict := d.receiptFor("halt", r, asked, terms)
	_, inForce := halts[strategy]
	refusal := cmp.Or(d.decided(r.id), conflict)
	switch {
	case refusal != nil || inForce:
	case kept:
		refusal = model.Refuse(pb.CodeAlreadyDecided, "the halt with the key %q has been lifted since: give a new key to halt again", asked.GetKey())
	case strategy != "" && len(halts) >= maxStrategies:
		refusal = d.tooManyStrategies()
	}
	if refusal != nil {
		d.replyToStop(r, &pb.StopReply{Error: refusal})
		return
	}
	entries := d.ours(strategy, "")
	matched, spared := d.sparingProtection(entries)
	if asked.GetAll() {
		matched, spared = entries, nil
	}
	if !asked.GetCancel() || d.settings.WatchOnly {
		matched, spared = nil, nil
	}
	if !kept {
		receipt.Repeated = inForce
		d.keep(receipt, matched)
	}
	if !kept && !asked.GetDryRun() { // Also when one is in force, so that a resume from before it lifts nothing.
		d.note(&model.Halted{Halt: model.Halt{
			Strategy: strategy, Reason: asked.GetReason(), RequestID: r.id, ReceivedAt: r.receivedAt, Adds: inForce, All: asked.GetAll(),
		}})
		if asked.GetAll() {
			d.forgoStops(strategy, "", "")
		}
		if asked.GetStopFlattens() {
			d.panicFlattens(r, asked)
		}
		for id, place := range d.placing {
			if entry := d.book.Get(id); covers(strategy, "", place.Terms) && (entry == nil || d.haltFor(entry, entry.Exit) != nil) {
				place.Withdrawn.Store(true)
			}
		}
	}
	reply := d.stopReply(strategy, asked.GetDryRun())
	reply.Repeated = receipt.Repeated
	d.listSpared(reply, spared)
	if receipt.Matched > 0 {
		d.cancelMatched(matched, "halt", r, receipt, reply)
		return
	}
	d.startSweep(entries, order.Tick{}, r, reply) // Ends those that are waiting for another attempt.
}

func (d *Desk) resume(r request, asked *pb.ResumeRequest) *pb.StopReply {
	strategy := asked.GetStrategy()
	receipt, kept, _ := d.receiptFor("resume", r, asked, "")
	if !kept {
		receipt.Lifted = d.book.Halts(strategy)
		if refusal := cmp.Or(d.decided(r.id), d.checkResume(r, asked, receipt.Lifted)); refusal != nil {
			return &pb.StopReply{Error: refusal}
		}
		if halt, inForce := d.book.Account.Halts[strategy]; inForce && !asked.GetDryRun() {
			d.note(&model.Resumed{Halt: model.Halt{
				Strategy: strategy, Reason: halt.Reason, RequestID: r.id, ReceivedAt: r.receivedAt,
			}})
			d.setFlag(flattensWithheld(strategy), false)
		}
		receipt.Lifted = append(receipt.Lifted, d.resumeLosses(r, asked)...)
		d.keep(receipt, nil)
	}
	reply := d.stopReply(strategy, asked.GetDryRun())
	reply.Lifted, reply.Repeated = codec.Halt.Messages(receipt.Lifted), len(receipt.Lifted) == 0
	reply.Halts = slices.DeleteFunc(reply.GetHalts(), func(h *pb.Halt) bool { return asked.GetDryRun() && h.Strategy == strategy })
	return reply
}

// checkResume refuses one whose caller cannot have seen every halt that it would lift. That holds for a dry run too,
// since the clients go on to lift what theirs returns, however long it has waited.
func (d *Desk) checkResume(r request, asked *pb.ResumeRequest, halts []model.Halt) *model.Refusal {
	if refusal := d.recovering(); refusal != nil && asked.GetStrategy() == "" {
		return refusal
	}
	if age := d.env.Now.Sub(r.receivedAt); age > d.settings.SendWithin {
		return model.Refuse(pb.CodeSendByPassed, "the resume has waited %s, and the limit is %s: look again, and repeat it", age.Round(time.Millisecond), d.settings.SendWithin)
	}
	var unseen []string
	for _, halt := range halts {
		if !d.seen(r, asked, halt) {
			unseen = append(unseen, fmt.Sprintf("%s (halt %s)", halt.Reason, halt.RequestID))
		}
	}
	if unseen == nil {
		return nil
	}
	return model.Refuse(pb.CodeHalted, "nothing was lifted, as there is a halt that the caller has not seen: %s", strings.Join(unseen, "; "))
}

// seen reports whether the caller of a resume can have seen a halt.
func (d *Desk) seen(r request, asked *pb.ResumeRequest, halt model.Halt) bool {
	if len(asked.GetHalts()) > 0 {
		return slices.Contains(asked.GetHalts(), halt.RequestID)
	}
	// A halt in the future means that the clock has stepped back, and says nothing of which came first.
	return !halt.ReceivedAt.After(r.receivedAt) || halt.ReceivedAt.After(d.env.Now)
}
