package ingest

import (
	"cmp"
	"strings"

	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/core/parse"
	"github.com/truefill/truefill/pkg/pb"
)

// wholeAccount is scope for a request that reaches beyond any one strategy.
func (r reader) wholeAccount(verb api.Verb, account string) *pb.Refusal {
	if r.strategy != "" {
		return pb.Refuse(pb.CodeForbidden, "%s is for the whole account, but the subject confines it to strategy %.80q", verb, r.strategy)
	}
	return r.scope(account, new(string))
}

// transfer bounds the request's text. Whether its amounts make sense is for the fsm to say.
func (r reader) transfer(t *pb.TransferRequest) *pb.Refusal {
	if size := max(len(t.GetSymbol()), len(t.GetQty()), len(t.GetPrice())); size > parse.MaxKey {
		return pb.Refuse(pb.CodeTooLarge, "the symbol, quantity or price has %d bytes, and the limit is %d", size, parse.MaxKey)
	}
	return cmp.Or(r.wholeAccount(api.Transfer, t.GetAccount()), r.scope("", &t.From), r.scope("", &t.To),
		checkOwnKey(api.Transfer, t.GetKey(), t.GetDryRun()), checkReason("a transfer", t.GetReason()))
}

func (r reader) flatten(f *pb.FlattenRequest) *pb.Refusal {
	return cmp.Or(r.scope(f.GetAccount(), &f.Strategy), checkSymbolFilter(f.GetSymbol()), checkOwnKey(api.Flatten, f.GetKey(), f.GetDryRun()),
		r.mayStopFlattens(f.GetStop()))
}

// mayStopFlattens keeps a strategy from stopping the flatten that an operator, or its loss limit, has begun.
// Only an operator can use the subject that names no strategy.
func (r reader) mayStopFlattens(asked bool) *pb.Refusal {
	if asked && r.strategy != "" {
		return pb.Refuse(pb.CodeForbidden, "only an operator may stop a flatten, under the subject that names no strategy")
	}
	return nil
}

// acknowledgement signs the request with its subject's name, which NATS lets only that credential use.
func (r reader) acknowledgement(a *pb.AcknowledgeRequest) *pb.Refusal {
	const maxRefs = 100
	if refusal := r.scope(a.GetAccount(), new(string)); refusal != nil {
		return refusal
	}
	if refs := len(a.GetRefs()) + len(a.GetThrough()); refs == 0 || refs > maxRefs {
		return pb.Refuse(pb.CodeMalformed, "an acknowledgement names 1 to %d findings, such as D12 or A3, in refs or through", maxRefs)
	}
	person := strings.TrimSpace(a.GetBy())
	if len(person) > parse.MaxKey {
		return pb.Refuse(pb.CodeTooLarge, "`by` has %d bytes, and the limit is %d", len(person), parse.MaxKey)
	}
	if a.By = cmp.Or(r.strategy, "the owner"); person != "" && person != a.GetBy() {
		a.By += " (as " + person + ")"
	}
	return checkReason("an acknowledgement", a.GetReason())
}

func (r reader) importStep(step *pb.ImportRequest) *pb.Refusal {
	if rows := len(step.GetTrades()) + len(step.GetCashEntries()); rows > api.MaxBatch {
		return pb.Refuse(pb.CodeTooLarge, "the request has %d rows, and the limit is %d", rows, api.MaxBatch)
	}
	return cmp.Or(r.wholeAccount(api.Import, step.GetAccount()), r.scope("", &step.Owner), checkSymbolFilter(step.GetSymbol()))
}

// checkOwnKey is for a request that would do harm if a retry did it twice.
func checkOwnKey(verb api.Verb, key string, dryRun bool) *pb.Refusal {
	if key == "" && !dryRun {
		return pb.Refuse(pb.CodeInvalidKey, "the request has no key; give each %s its own, and repeat it when you retry", verb)
	}
	return checkStopKey(key)
}
