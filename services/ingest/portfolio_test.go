package ingest

import (
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/pb"
)

func TestPortfolioRequestsAreConfinedAndBounded(t *testing.T) {
	const move = `"symbol": "BTC-USDT", "qty": "1", "price": "2", "reason": "r"`
	settings := account.Defaults("a")
	for _, c := range []struct {
		verb                api.Verb
		subject, body, want string
	}{
		{api.Transfer, "", `{"key": "k", "to": "s", ` + move + `}`, ""},
		{api.Transfer, "", `{"dry_run": true, "to": "s", ` + move + `}`, ""},
		{api.Transfer, "", `{"to": "s", ` + move + `}`, pb.CodeInvalidKey},
		{api.Transfer, "s", `{"key": "k", "to": "s", ` + move + `}`, pb.CodeForbidden},
		{api.Transfer, "", `{"key": "k", "to": "a.b", ` + move + `}`, pb.CodeInvalidStrategy},
		{api.Transfer, "", `{"key": "k", "from": null, "to": "s", ` + move + `}`, pb.CodeMalformed},
		{api.Transfer, "", `{"key": "k", "to": "s", "account": "b", ` + move + `}`, pb.CodeUnknownAccount},
		{api.Transfer, "", `{"key": "k", "to": "s"}`, pb.CodeMalformed},
		{api.Transfer, "", `{"key": "k", "symbol": "` + strings.Repeat("x", 999) + `"}`, pb.CodeTooLarge},
		{api.Flatten, "s", `{"key": "k"}`, ""},
		{api.Flatten, "s", `{"key": "k", "strategy": "other"}`, pb.CodeInvalidStrategy},
		{api.Flatten, "", `{"key": "k", "strategy": null}`, pb.CodeMalformed},
		{api.Flatten, "", `{"key": "k", "symbol": ""}`, pb.CodeMalformed},
		{api.Flatten, "", `{}`, pb.CodeInvalidKey},
		{api.Flatten, "s", `{"key": "k", "stop": true}`, pb.CodeForbidden},
		{api.Halt, "s", `{"reason": "r", "stop_flattens": true}`, pb.CodeForbidden},
		{api.Import, "s", `{}`, pb.CodeForbidden},
		{api.Reconcile, "", `{}`, ""},
		{api.Reconcile, "s", `{}`, pb.CodeForbidden},
		{api.Acknowledge, "", `{}`, pb.CodeMalformed},
		{api.Acknowledge, "ops", `{"refs": ["D1"], "reason": "r", "account": "b"}`, pb.CodeUnknownAccount},
	} {
		r, e := reader{settings: &settings, strategy: c.subject, now: time.Unix(1e9, 0)}, &pb.Envelope{}
		refusal := r.read(c.verb, []byte(c.body), e)
		if refusal.GetCode() != c.want {
			t.Errorf("%s %.90s for %q: got %v, want %q", c.verb, c.body, c.subject, refusal, c.want)
		}
		if refusal == nil && c.verb == api.Flatten && e.GetFlatten().GetStrategy() != c.subject {
			t.Errorf("%v is not confined to %q", e, c.subject)
		}
	}
}

func TestAnAcknowledgementIsSignedByItsSubject(t *testing.T) {
	settings := account.Defaults("a")
	for _, c := range []struct{ subject, by, want string }{
		{"ops", "", "ops"}, {"ops", "ops", "ops"}, {"ops", " ann ", "ops (as ann)"}, {"", "", "the owner"}, {"", "ops", "the owner (as ops)"},
	} {
		r, e := reader{settings: &settings, strategy: c.subject, now: time.Unix(1e9, 0)}, &pb.Envelope{}
		refusal := r.read(api.Acknowledge, []byte(`{"refs": ["D1"], "reason": "r", "by": "`+c.by+`"}`), e)
		if got := e.GetAcknowledge().GetBy(); refusal != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, refusal)
		}
	}
}

func TestFlattenGoesAheadOfNewOrders(t *testing.T) {
	w := &worker{Account: Account{Settings: account.Defaults("a")}}
	subject, stops := w.subjectFor(&pb.Envelope{Body: &pb.Envelope_Flatten{Flatten: &pb.FlattenRequest{}}})
	if !stops || !strings.HasSuffix(subject, ".stop") {
		t.Errorf("a flatten goes to %s, where it waits its turn", subject)
	}
}
