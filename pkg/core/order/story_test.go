package order_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/core/order"
	"github.com/truefill/truefill/pkg/core/parse"
	"github.com/truefill/truefill/pkg/pb"
)

const (
	orderID = "tf00000123456789abcdefghjkmn"
	// The venue's clock is far from ours, so that mixing them up shows.
	venueSkew = time.Hour
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func envAt(elapsed, lagAllowance time.Duration) order.Env {
	return order.Env{
		Now: start.Add(elapsed), VenueNow: start.Add(venueSkew + elapsed),
		LagAllowance: lagAllowance, WatchedSince: start.Add(venueSkew),
	}
}

// TestScenarios plays the stories in testdata. Each line is one of these
// commands, with times counted from the start of the story:
//
//	new [amendable]          start again with no order, on a venue that may amend in place
//	place [qty=1] [price=60000] [send-by=30s] [canceled] [reduce-only]
//	amend [key=a] [qty=] [price=] [send-by=] [no-resize]
//	halt | resume | restore | reopened | unreplaceable
//	cancel | takeover | tick | resolve [reason=] [after-pass] | absent [attempt=] [forgotten]
//	place-accepted | cancel-accepted | resize-accepted [attempt=]
//	place-answer | cancel-answer | resize-answer CODE [unknown] [retryable] [probe] [attempt=] [retry-at=]
//	reply | stream | rest [STATUS] [cum=] [quote=] [trade=ID:QTY@PRICE]...
//	    [at=] [id=] [leg=] [qty=] [price=] [ours]
//	    [raw=] [reason=] [asked=] [all-trades] [activity=]
//	    [origin=] [echo=ATTEMPT] [amend-refused]
//	    [fee=AMOUNT:ASSET | fee=unknown] [other-fee=AMOUNT:ASSET] [paid=AMOUNT:ASSET]
//	    [trigger=] [trigger-price=] [venue-type=] [pair=] [closes]
//	wait DURATION            let time pass, ticking whenever NextTick says
//	skip DURATION            let time pass with no tick
//	stale [stream-down]      is it stale, if 30 s is too old?
//	verifiable               would a listing of open orders confirm it?
//	explain                  the timeline as people read it
//	given                    play the lines below it without printing their events
//
// The lag allowance is 120 s. After the events, "=>" shows the order.
func TestScenarios(t *testing.T) { playStories(t, map[amendMove]bool{}) }

func playStories(t *testing.T, amendMoves map[amendMove]bool) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if !strings.HasSuffix(path, ".txt") {
			return
		}
		s := newStory(t)
		s.amendMoves = amendMoves
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.t, s.lines = t, nil
			if d.Cmd == "given" {
				s.play(d.Input)
				s.lines = nil
			} else {
				s.run(d.Cmd, d.CmdArgs)
				s.play(d.Input)
			}
			return strings.Join(append(s.lines, "=> "+s.state()), "\n")
		})
	})
}

func TestLeadsAreBounded(t *testing.T) {
	s := newStory(t)
	s.play("place; reply WORKING cum=0")
	for i := range 100 {
		s.play(fmt.Sprintf("rest trade=t%d:0.001@60000", i))
	}
	waiting := len(s.order.RestLeads)
	s.play("wait 2s")
	if missed := strings.Count(strings.Join(s.lines, "\n"), order.DivergenceMissedFill); waiting != 64 || missed != 100 {
		t.Errorf("%d leads waited and %d fills were recorded as missed; want 64 and 100", waiting, missed)
	}
}

func TestFeesPendingAreBoundedAndAllArrive(t *testing.T) {
	s := newStory(t)
	s.play("place; reply WORKING cum=0")
	for i := range 100 {
		s.play(fmt.Sprintf("stream trade=t%d:0.001@60000 fee=unknown", i))
	}
	waiting := len(s.order.LiveLeg().FeesPending)
	for i := range 100 {
		s.play(fmt.Sprintf("rest trade=t%d:0.001@60000 fee=0.5:USDT", i))
	}
	if state := s.state(); waiting != 64 || !strings.HasSuffix(state, "avg=60000 fee=50:USDT") {
		t.Errorf("%d fees were pending, and the order is %s", waiting, state)
	}
}

func TestAFeeIsStillAwaitedAfterTheStreamGivesOnlyTheQuoteAmount(t *testing.T) {
	s := newStory(t)
	s.play("place; reply WORKING cum=0; stream trade=t:0.001@60000 fee=unknown; stream trade=t:0.001@60000 fee=unknown paid=60.01:USDT")
	if !s.order.FeesPending() {
		t.Errorf("the fee is no longer awaited: %s", s.state())
	}
	s.play("rest trade=t:0.001@60000 fee=0.5:USDT paid=60.01:USDT")
	if state := s.state(); s.order.FeesPending() || !strings.Contains(state, "fee=0.5:USDT") || !strings.Contains(state, "60.01") {
		t.Errorf("after REST has spoken, the order is %s", state)
	}
}

func TestEventsHoldTimesAsAReplayHasThem(t *testing.T) {
	now := time.Now()
	place := order.Place{Accepted: &model.Accepted{Intent: &model.Intent{SendBy: now.Add(time.Minute)}}}
	events, _ := order.Decide(order.New(orderID), place, order.Env{Now: now, VenueNow: now})
	replayed, err := codec.Event.Decode(codec.Event.Append(nil, events[1]))
	if err != nil || !reflect.DeepEqual(replayed, events[1]) {
		t.Errorf("decided at %v, and replayed at %v: %v", events[1].RecordedAt, replayed.RecordedAt, err)
	}
}

func TestAConflictWithTheVenuesTermsSaysThatTheyAreRecovered(t *testing.T) {
	s := newStory(t)
	s.play("place")
	s.order = order.FromHistory(s.order.History()[:1]) // It was held, and never sent.
	s.play("rest WORKING cum=0 qty=0.8 ours; place; place qty=0.8")
	if conflict, repeat := s.lines[len(s.lines)-2], s.lines[len(s.lines)-1]; !strings.Contains(conflict, "a lost amend") || repeat != "nothing" {
		t.Errorf("the first terms get %q, and the venue's %q", conflict, repeat)
	}
}

type story struct {
	t              *testing.T
	order          *order.Order
	elapsed        time.Duration
	halt, noNewLeg *pb.Refusal
	restored       bool
	amendable      bool
	lines          []string
	amendMoves     map[amendMove]bool
}

func newStory(t *testing.T) *story {
	return &story{t: t, order: order.New(orderID), amendMoves: map[amendMove]bool{}}
}

// play runs commands that are separated by line ends or semicolons.
func (s *story) play(script string) {
	for _, line := range strings.FieldsFunc(script, func(r rune) bool { return r == '\n' || r == ';' }) {
		command, args, err := datadriven.ParseLine(line)
		if err != nil {
			s.t.Fatal(err)
		}
		s.run(command, args)
	}
}

func (s *story) run(command string, list []datadriven.CmdArg) {
	a := &arguments{t: s.t, left: list}
	switch command {
	case "new":
		s.order, s.elapsed, s.halt, s.restored = order.New(orderID), 0, nil, false
		s.amendable, s.noNewLeg = a.flag("amendable"), nil
	case "restore":
		s.restored = true
		fallthrough
	case "halt":
		s.halt = pb.Refuse(pb.CodeHalted, "halted")
		s.decide(order.Tick{}, "")
	case "unreplaceable":
		s.noNewLeg = pb.Refuse(pb.CodeSymbolNotTrading, "no new orders")
	case "resume":
		s.halt = nil
	case "skip":
		s.elapsed += a.duration(a.word())
	case "wait":
		until := s.elapsed + a.duration(a.word())
		for due := s.order.NextTick(); !due.IsZero() && due.Sub(start) <= until; due = s.order.NextTick() {
			s.elapsed = max(s.elapsed, due.Sub(start))
			s.decide(order.Tick{}, fmt.Sprintf("at %s: ", s.elapsed))
			if s.order.NextTick().Equal(due) {
				s.t.Fatalf("the tick at %s left itself due", s.elapsed)
			}
		}
		s.elapsed = until
	case "stale":
		s.lines = append(s.lines, fmt.Sprint("stale: ", s.order.Stale(start.Add(s.elapsed), 30*time.Second, !a.flag("stream-down"))))
	case "verifiable":
		s.lines = append(s.lines, fmt.Sprint("verifiable: ", s.order.Verifiable()))
	case "explain":
		for _, e := range s.order.History() {
			s.lines = append(s.lines, order.Describe(e))
		}
	default:
		s.decide(s.input(command, a), "")
	}
	if len(a.left) > 0 {
		s.t.Fatalf("%s does not take %v", command, a.left)
	}
}

func (s *story) input(command string, a *arguments) order.Input {
	var leg order.Leg
	var live uint32
	if s.order.Exists() {
		leg, live = *s.order.LiveLeg(), s.order.LiveLegNumber()
	}
	switch command {
	case "place":
		intent, refusal := parse.Intent(&pb.Intent{
			Key: "k", Symbol: "BTC-USDT", Side: pb.Side_BUY, Qty: a.text("qty", "1"), Price: a.text("price", "60000"),
			SendBy: pb.At(a.time("send-by", 30*time.Second)), ReduceOnly: a.flag("reduce-only"),
		})
		if refusal != nil {
			s.t.Fatal(refusal)
		}
		place := order.Place{Accepted: &model.Accepted{Intent: intent}}
		if a.flag("canceled") {
			place.Canceled = &model.CancelRequested{}
		}
		return place
	case "amend":
		admit := func(_ *model.Intent, way order.Way) *pb.Refusal {
			if way.InPlace {
				return nil
			}
			return s.noNewLeg
		}
		return order.Amend{Admit: admit, Resizable: !a.flag("no-resize"), AmendRequested: &model.AmendRequested{Amendment: &model.Amendment{
			Key: a.text("key", "a"), Qty: dec.Of(a.text("qty", "")), Price: dec.Of(a.text("price", "")), SendBy: a.time("send-by", s.elapsed+30*time.Second),
		}}}
	case "cancel":
		return order.Cancel{CancelRequested: &model.CancelRequested{}}
	case "takeover":
		return order.Takeover{}
	case "reopened":
		return order.Reopened{}
	case "tick":
		return order.Tick{}
	case "resolve":
		resolve := order.Resolve{Reason: a.text("reason", "")}
		if a.flag("after-pass") {
			resolve.PassAt = envAt(s.elapsed, 0).Now
		}
		return resolve
	case "absent":
		return order.Absence{Absence: &model.Absence{Leg: live, Attempt: a.number("attempt", leg.Place.Attempt), Evidence: "not in the history", Forgotten: a.flag("forgotten")}}
	case "place-accepted", "cancel-accepted", "resize-accepted":
		action := map[string]pb.Action{"cancel-accepted": pb.Cancel, "resize-accepted": pb.Resize}[command]
		accepted := &model.CallAccepted{Action: action, Leg: live, Attempt: a.number("attempt", leg.Call(action).Attempt)}
		if action == pb.Place {
			accepted.VenueOrderID = "V1"
		}
		return order.Receipt{CallAccepted: accepted}
	case "place-answer", "cancel-answer", "resize-answer":
		code, action := a.word(), map[string]pb.Action{"cancel-answer": pb.Cancel, "resize-answer": pb.Resize}[command]
		return order.Answer{
			Action: action, Leg: a.number("leg", live), Attempt: a.number("attempt", leg.Call(action).Attempt),
			Unknown: a.flag("unknown"), Probe: a.flag("probe"), RetryAt: a.time("retry-at", 0),
			Refusal: &pb.Refusal{Code: code, Message: strings.ToLower(code), By: pb.ByVenue, Retryable: a.flag("retryable")},
		}
	case "reply", "stream", "rest":
		return s.report(pb.Source(pb.Source_value[strings.ToUpper(command)]), a)
	}
	s.t.Fatalf("unknown command %q", command)
	return nil
}

func (s *story) report(source pb.Source, a *arguments) order.Report {
	leg := a.number("leg", 0)
	report := &pb.Report{
		Source: source, Symbol: "BTC-USDT", VenueOrderId: a.text("id", fmt.Sprint("V", leg+1)),
		Side: pb.Side_BUY, Type: pb.OrderType_LIMIT, TimeInForce: pb.TimeInForce_GTC, Qty: a.text("qty", "1"), Price: a.text("price", "60000"),
		CumQty: a.text("cum", ""), CumQuote: a.text("quote", ""), RawStatus: a.text("raw", ""), Reason: a.text("reason", ""),
		VenueTime: pb.At(a.time("at", s.elapsed).Add(venueSkew)),
	}
	report.Origin, report.AmendAttempt = pb.Origin(pb.Origin_value[a.text("origin", "")]), a.number("echo", 0)
	report.Trigger, report.TriggerPrice = pb.Trigger(pb.Trigger_value[a.text("trigger", "")]), a.text("trigger-price", "")
	report.VenueType, report.PairId, report.ClosesPosition = a.text("venue-type", ""), a.text("pair", ""), a.flag("closes")
	report.CanceledByOther = a.flag("by-other")
	if a.flag("amend-refused") {
		report.AmendRefusal = pb.Refuse(pb.CodeVenueRejected, "refused")
	}
	for name, status := range pb.Status_value {
		if a.flag(name) {
			report.Status = pb.Status(status)
		}
	}
	for text := a.text("trade", ""); text != ""; text = a.text("trade", "") {
		id, figures, _ := strings.Cut(text, ":")
		qty, price, _ := strings.Cut(figures, "@")
		trade := &pb.Trade{TradeId: id, Qty: qty, Price: price, VenueTime: report.GetVenueTime()}
		trade.Fee, trade.FeeAsset, _ = strings.Cut(a.text("fee", "0"), ":")
		trade.Fee = strings.TrimPrefix(trade.Fee, "unknown")
		trade.QuoteQty, trade.QuoteAsset, _ = strings.Cut(a.text("paid", ""), ":")
		if amount, asset, given := strings.Cut(a.text("other-fee", ""), ":"); given {
			trade.OtherFees = []*pb.AssetAmount{{Asset: asset, Amount: amount}}
		}
		report.Trades = append(report.Trades, trade)
	}
	if source == pb.Source_REST {
		report.Reading = &pb.Reading{
			AskedAt: pb.At(a.time("asked", s.elapsed)), AllTrades: a.flag("all-trades"),
			VenueActivityAt: pb.At(a.time("activity", s.elapsed).Add(venueSkew)),
		}
	}
	parsed, err := parse.Report(report)
	if err != nil {
		s.t.Fatal(err)
	}
	return order.Report{Leg: leg, Ours: a.flag("ours"), Report: parsed}
}

func (s *story) decide(in order.Input, prefix string) {
	env := envAt(s.elapsed, 120*time.Second)
	env.Halt, env.HistoryLost, env.Amendable = s.halt, s.restored, s.amendable
	env.CheckReplacement = func(model.OrderID, *model.Intent) *pb.Refusal { return s.noNewLeg }
	events, refusal := order.Decide(s.order, in, env)
	if refusal != nil {
		s.lines = append(s.lines, "refused "+refusal.Error())
	} else if len(events) == 0 {
		s.lines = append(s.lines, "nothing")
	}
	for _, e := range events {
		phase := s.order.AmendPhase()
		s.order.Apply(e)
		s.amendMoves[amendMove{amendTrigger(in, e), phase, s.order.AmendPhase()}] = true
		s.lines = append(s.lines, prefix+eventLine(codec.Event.Message(e)))
	}
}

func eventLine(e *pb.Event) string {
	var detail string
	switch started, _ := e.Started(); {
	case started != nil:
		detail = fmt.Sprint("#", started.GetAttempt())
	case e.GetLegOpened() != nil:
		detail = e.GetLegOpened().GetQty() + "@" + e.GetLegOpened().GetPrice()
	case e.GetAmended() != nil:
		detail = e.GetAmended().GetQty() + "@" + e.GetAmended().GetPrice()
	case e.GetCorrected() != nil:
		for _, trade := range e.GetCorrected().GetVoided() {
			detail += " void=" + trade.GetTradeId()
		}
	default:
		detail = cmp.Or(e.GetTraded().GetTrade().GetTradeId(), e.GetUnplaced().GetCode(), e.GetAnomaly().GetKind(),
			e.GetDiverged().GetKind(), e.GetRestAhead().GetDivergence().GetKey(), e.GetStreamCaughtUp(), e.GetAmendFailed().GetCode())
	}
	if e.GetTransition() != "" {
		detail += " (" + e.GetTransition() + ")"
	}
	return strings.Join(strings.Fields(e.KindName()+" "+detail), " ")
}

// shown is an order as a caller reads it.
func shown(o *order.Order) *pb.Order {
	view := o.View("sim")
	return codec.Order.Message(&view)
}

func (s *story) state() string {
	if !s.order.Exists() {
		return "no order"
	}
	view := shown(s.order)
	text := fmt.Sprintf("%s executed=%s remaining=%s", view.GetStatus(), view.GetExecutedQty(), view.GetRemainingQty())
	add := func(applies bool, word string) {
		if applies {
			text += " " + word
		}
	}
	add(view.GetAvgPrice() != nil, "avg="+view.GetAvgPrice().GetValue())
	add(view.GetEndReason() != nil, "reason="+view.GetEndReason().GetCode())
	add(view.GetAmend() != nil, strings.TrimSpace("amend="+view.GetAmend().GetState().String()+" "+view.GetAmend().GetFailure().GetCode()))
	add(!view.GetFillsComplete(), "fills-missing")
	add(view.GetFeesPending(), "fees-pending")
	for _, fee := range view.GetFees() {
		text += " fee=" + fee.GetAmount() + ":" + fee.GetAsset()
	}
	for _, paid := range view.GetQuoteAmounts() {
		text += " paid=" + paid.GetAmount() + ":" + paid.GetAsset()
	}
	add(view.GetTrigger() != pb.Trigger_TRIGGER_UNSPECIFIED, view.GetTrigger().String()+"@"+view.GetTriggerPrice().GetValue())
	add(view.GetOverfilled(), "overfilled")
	add(view.GetInDoubt(), "in-doubt")
	add(view.GetDisputedSince() != nil, "disputed")
	add(view.GetExternal(), "external")
	add(view.GetOrigin() > pb.Origin_MANUAL, view.GetOrigin().String())
	add(view.GetRecovered(), "recovered")
	add(s.order.Settled(), "settled")
	return text
}

// arguments hands each argument out once, so that a misspelt one is left over.
type arguments struct {
	t    *testing.T
	left []datadriven.CmdArg
}

func (a *arguments) word() string {
	word := a.left[0].Key
	a.left = a.left[1:]
	return word
}

func (a *arguments) text(key, otherwise string) string {
	for i, arg := range a.left {
		if arg.Key == key {
			a.left = append(a.left[:i:i], a.left[i+1:]...)
			return strings.Join(arg.Vals, ",")
		}
	}
	return otherwise
}

func (a *arguments) flag(key string) bool { return a.text(key, "absent") == "" }

func (a *arguments) number(key string, otherwise uint32) uint32 {
	number, err := strconv.ParseUint(a.text(key, fmt.Sprint(otherwise)), 10, 32)
	if err != nil {
		a.t.Fatal(err)
	}
	return uint32(number)
}

func (a *arguments) time(key string, otherwise time.Duration) time.Time {
	return start.Add(a.duration(a.text(key, otherwise.String())))
}

func (a *arguments) duration(text string) time.Duration {
	duration, err := time.ParseDuration(text)
	if err != nil {
		a.t.Fatal(err)
	}
	return duration
}
