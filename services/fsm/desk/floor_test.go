package desk

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/core/account"
	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

const coin = "X-USD"

// floor is a bench with a small venue, and with the heartbeats, marks and passes of the other services. Both symbols have one price.
type floor struct {
	*bench
	price, coins, position dec.D
	// depth is the most that one order gets, unless it is nil.
	depth *dec.D
	// A silent venue leaves requests unanswered, a dark one gives no prices, and one with a refusal rejects every IOC order.
	silent, dark bool
	refusal      *model.Refusal
	// unlisted, if set, says which IOC orders break a limit that the rules do not show.
	unlisted        func(*model.Intent) bool
	served          int
	beatAt, movedAt time.Time
	ledger          []*model.Event
}

func newFloor(t *testing.T, change ...func(*account.Settings)) *floor {
	f := &floor{bench: benchAt(t, venue.Capabilities{Perpetuals: true}, change...), price: dec.Of("100"), coins: dec.Of("1000")}
	for _, symbol := range []string{coin, swap} {
		f.instruments[symbol] = venue.Instrument{
			Symbol: symbol, Base: "X", Quote: "USD", Trading: true, Triggers: true, Price: venue.Range{Step: dec.Of("0.01")},
			Qty: venue.Range{Min: dec.Of("0.01"), Max: dec.Of("100"), Step: dec.Of("0.01")}, Notional: venue.Range{Min: dec.Of("5")},
		}
	}
	f.run(2 * time.Second)
	return f
}

func (f *floor) rules(symbol string, change func(*venue.Instrument)) {
	rules := f.instruments[symbol]
	change(&rules)
	f.instruments[symbol] = rules
}

func (f *floor) give(inputs ...Input) {
	f.do(inputs...)
	f.ledger = append(f.ledger, f.recorded...)
}

func (f *floor) send(envelope *pb.Envelope) *pb.Envelope {
	f.give(f.next(envelope))
	return envelope
}

// run lets time pass, in which the venue answers and the services do their rounds.
func (f *floor) run(length time.Duration) {
	for end := f.now.Add(length); f.now.Before(end); {
		f.wait(100 * time.Millisecond)
		if f.now.Sub(f.beatAt) >= time.Second {
			f.beat()
		}
		f.give(Tick{})
		f.serve()
	}
}

func (f *floor) beat() {
	f.beatAt = f.now
	health, marks := &pb.StreamHealth{Session: "s", Quotes: map[string]*pb.Quote{}}, &pb.Marks{BySymbol: map[string]*pb.Mark{}}
	for _, symbol := range []string{coin, swap} {
		if price := f.price.String(); !f.dark {
			health.Quotes[symbol], marks.BySymbol[symbol] = &pb.Quote{Bid: price, Ask: price, At: pb.At(f.now)}, &pb.Mark{Price: price, At: pb.At(f.now)}
		}
	}
	f.send(&pb.Envelope{Body: &pb.Envelope_StreamHealth{StreamHealth: health}})
	f.send(&pb.Envelope{Body: &pb.Envelope_Marks{Marks: marks}})
	f.send(&pb.Envelope{Body: &pb.Envelope_Verification{Verification: &pb.Verification{
		Epoch: f.stream().Epoch, StartedAt: pb.At(f.now), Balances: []*pb.Balance{{Asset: "X", Free: f.coins.String(), Locked: "0"}},
		Positions: &pb.PositionReading{AskedAt: pb.At(f.now), Positions: []*pb.VenuePosition{{Symbol: swap, Qty: f.position.String(), EntryPrice: "150", VenueTime: pb.At(cmp.Or(f.movedAt, time.Unix(9e8, 0)))}}},
	}}})
}

func (f *floor) moveTo(price string) {
	f.price = dec.Of(price)
	f.wait(time.Millisecond)
	f.beat()
	f.run(200 * time.Millisecond)
}

func (f *floor) serve() {
	for !f.silent && f.served < len(f.sent) {
		f.served++
		f.serveOne(f.sent[f.served-1])
	}
}

func (f *floor) serveOne(request *venue.Request) {
	f.wait(time.Millisecond)
	terms, id := request.Terms, request.ClientOrderID
	report := &pb.Report{Source: pb.Source_REPLY, Symbol: terms.Symbol, VenueOrderId: id, ClientOrderId: id, Status: pb.Status_WORKING, CumQty: "0", VenueTime: pb.At(f.now)}
	crosses := terms.Trigger == model.NoTrigger && (terms.Price.IsZero() || !terms.IsKeener(f.price, terms.Price))
	switch {
	case request.Action == model.Cancel:
		report.Status = pb.Status_CANCELED
	case request.Withdrawn.Load():
		f.give(ReadAnswer(venue.Answer{Request: request, Outcome: venue.Failed, Refusal: model.Refuse(pb.CodeWithdrawn, "withdrawn")}))
		return
	case terms.TimeInForce == model.IOC && f.refusal != nil && (f.unlisted == nil || f.unlisted(terms)):
		f.give(ReadAnswer(venue.Answer{Request: request, Outcome: venue.Failed, Refusal: f.refusal}))
		return
	case crosses || terms.TimeInForce == model.IOC:
		qty := dec.Min(terms.Qty, *cmp.Or(f.depth, &terms.Qty))
		if report.Status = pb.Status_EXPIRED; crosses && qty.IsPos() {
			f.fill(report, terms, qty)
		}
	}
	f.give(ReadAnswer(venue.Answer{Request: request, Outcome: venue.Done, Report: report}))
}

func (f *floor) fill(report *pb.Report, terms *model.Intent, qty dec.D) {
	report.CumQty = qty.String()
	report.Trades = []*pb.Trade{{TradeId: report.GetVenueOrderId(), Qty: qty.String(), Price: f.price.String(), Fee: "0", FeeAsset: "USD", VenueTime: pb.At(f.now)}}
	if qty.Equal(terms.Qty) {
		report.Status = pb.Status_FILLED
	}
	held := map[string]*dec.D{coin: &f.coins, swap: &f.position}[terms.Symbol]
	if terms.Side == model.Sell {
		qty = qty.Neg()
	}
	if terms.Symbol == swap {
		f.movedAt = f.now
	}
	was := *held
	*held = held.Add(qty)
	if f.coins.IsNeg() || (terms.ReduceOnly && (!held.Abs().LessThan(was.Abs()) || held.Sign() == -was.Sign())) {
		f.t.Fatalf("a real venue would refuse %s %s with %s held", qty, terms.Symbol, was)
	}
}

// order sends an intent for a signed quantity, which is a market order unless it is changed.
func (f *floor) order(strategy, symbol, qty string, change ...func(*pb.Intent)) *pb.Envelope {
	envelope := f.send(f.intent(fmt.Sprint("k", f.stamped), append([]func(*pb.Intent){func(i *pb.Intent) {
		if i.Strategy, i.Symbol, i.Qty, i.Price = strategy, symbol, strings.TrimPrefix(qty, "-"), ""; i.Qty != qty {
			i.Side = pb.Side_SELL
		}
	}}, change...)...))
	f.serve()
	return envelope
}

func limitAt(price string) func(*pb.Intent) { return func(i *pb.Intent) { i.Price = price } }

func stopLossAt(price string) func(*pb.Intent) {
	return func(i *pb.Intent) {
		i.Trigger, i.TriggerPrice, i.ReduceOnly = pb.Trigger_STOP_LOSS, price, i.GetSymbol() == swap
	}
}

func (f *floor) expectNow(envelope *pb.Envelope, want pb.Status) {
	f.t.Helper()
	f.expectStatus(envelope.GetPlace().GetStrategy(), envelope.GetPlace().GetKey(), want)
}

func (f *floor) expectHeld(strategy, symbol, want string) {
	f.t.Helper()
	if exposure, _ := f.book.Exposure(strategy, symbol); exposure.Qty.String() != want {
		f.t.Errorf("%q holds %s %s, and not %s", strategy, exposure.Qty, symbol, want)
	}
}

// crash hands the account to a new desk, through an encoded snapshot.
func (f *floor) crash(change ...func(*account.Settings)) {
	snapshot, err := codec.Snapshot.Decode(codec.Snapshot.Append(nil, f.book.AccountSnapshot()))
	if err != nil {
		f.t.Fatal(err)
	}
	restored, settings, instruments := book.Restore(snapshot, f.store), f.settings, f.instruments
	for entry := range f.book.Unsettled() {
		restored.Hold(&book.Entry{Order: entry.Order, Rank: entry.Rank})
	}
	for _, apply := range change {
		apply(&settings)
	}
	f.Desk = New(settings, f.capabilities, restored, f.store)
	f.give(Conditions{Instruments: instruments}, Claim{Writer: "next"})
}
