package simulation

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
	"github.com/truefill/truefill/pkg/venue"
)

// venueModel is the exchange's core, and an adapter's translation of it.
type venueModel struct {
	*world
	// quoting gives the fsm quotes, which only bands and flattens need.
	quoting     bool
	x           *exchange.Exchange
	instruments map[string]venue.Instrument
	outbox      *venue.Outbox
	// measuredOffset is what our side believes the venue's clock to be ahead by.
	measuredOffset time.Duration
	// worstLag is the furthest that REST has trailed the engine.
	worstLag time.Duration
	// trading means that others still trade with the account's orders.
	trading bool
	// shreds counts the trades of one lot.
	shreds int64
}

func newVenue(w *world) *venueModel {
	v := &venueModel{world: w, instruments: map[string]venue.Instrument{}, outbox: venue.NewOutbox()}
	symbols, habits := w.plan.exchange()
	for i := range symbols {
		if w.plan.rounded && !symbols[i].Perpetual {
			symbols[i].Tick = fineTick
		}
		if w.plan.banded {
			symbols[i].Band = narrowBand
		}
	}
	v.x = exchange.Open(exchange.Config{
		Now: func() time.Time { return w.Now().Add(w.plan.clockOffset) }, Seed: w.Uint64(),
		Symbols: symbols, Habits: habits,
		RenameCanceled: w.plan.renameCanceled, Record: w.checker.venueChanged,
	})
	for _, m := range v.x.Markets() {
		v.instruments[m.Name] = venue.Instrument{
			Symbol: m.Name, Base: m.Base, Quote: m.Quote, Trading: true,
			Price: venue.Range{Step: m.Tick.Dec()}, Qty: venue.Range{Step: m.Lot.Dec()},
			BuyBand: bandOf(m, exchange.Buy), SellBand: bandOf(m, exchange.Sell),
			Resizable: w.plan.resizable, Triggers: true, QuoteSized: !m.Perpetual,
		}
	}
	v.measureClock()
	w.every(time.Minute, v.measureClock)
	w.every(250*time.Millisecond, func() {
		v.x.Tick()
		v.flush()
	})
	return v
}

func venueTime(t exchange.Time) time.Time { return time.UnixMicro(int64(t)).UTC() }

func (v *venueModel) measureClock() {
	v.measuredOffset = venueTime(v.x.Now()).Sub(v.Now()) + v.toVenue() - v.toVenue()
}

func (v *venueModel) measuredNow() time.Time { return v.Now().Add(v.measuredOffset) }

func (v *venueModel) market(symbol string) *exchange.Market {
	m, err := v.x.Market(symbol)
	v.must(err)
	return m
}

func (v *venueModel) inject(kind exchange.FaultKind, lasting time.Duration) {
	f, parameters := exchange.Fault{Kind: kind, Duration: lasting}, kind.Info().Parameters
	if slices.Contains(parameters, "probability") {
		f.Probability = oneOf(v.dice, 0.05, 0.4, 1, 1)
	}
	switch kind {
	case exchange.StaleREST:
		if v.x.Active(kind) {
			return // It would go on from the first one's moment, past the lag allowance.
		}
		f.Duration = min(lasting, v.plan.maxRESTLag()-time.Second)
	case exchange.LagREST:
		f.Delay = v.between(time.Millisecond, v.plan.maxRESTLag()>>v.IntN(5))
	case exchange.ClockSkew:
		f.Delay = v.between(-maxClockJump/2, maxClockJump/2)
	default:
	}
	v.must(v.x.Inject(f))
	switch kind {
	case exchange.DropStream, exchange.Maintenance, exchange.Ban:
		v.ingest.hangUp("the venue closed the socket")
	case exchange.Outage:
		v.after(readTimeout, func() {
			if v.x.Active(kind) {
				v.ingest.hangUp("the venue has gone silent")
			}
		})
	default:
	}
}

func (v *venueModel) heal() {
	v.trading = false
	v.x.Heal()
	v.flush()
}

// flush sends the stream's events.
func (v *venueModel) flush() {
	var reports []*pb.Report
	events := v.x.Events()
	for i := range events {
		if e := &events[i]; e.Kind.AboutOrder() {
			report := v.report(pb.Source_STREAM, e.Order)
			if e.Kind == exchange.OrderTraded {
				report.Trades = []*pb.Trade{v.pushed(pb.Source_STREAM, e.Order.Market, e.Trade)}
			}
			if v.plan.perpetuals {
				v.apart(e, report)
			}
			reports = append(reports, report)
		}
	}
	if len(reports) > 0 {
		v.ingest.push(reports)
	}
}

var (
	statuses = [...]pb.Status{
		exchange.New: pb.Status_WORKING, exchange.PartiallyFilled: pb.Status_PARTIALLY_FILLED,
		exchange.Filled: pb.Status_FILLED, exchange.Canceled: pb.Status_CANCELED, exchange.Expired: pb.Status_EXPIRED,
	}
	sides       = [...]pb.Side{exchange.Buy: pb.Side_BUY, exchange.Sell: pb.Side_SELL}
	triggers    = [...]pb.Trigger{exchange.StopLoss: pb.Trigger_STOP_LOSS, exchange.TakeProfit: pb.Trigger_TAKE_PROFIT}
	preventions = [...]pb.SelfTrade{
		exchange.ExpireTaker: pb.SelfTrade_EXPIRE_TAKER, exchange.ExpireMaker: pb.SelfTrade_EXPIRE_MAKER, exchange.ExpireBoth: pb.SelfTrade_EXPIRE_BOTH,
	}
	timesInForce = [...]pb.TimeInForce{exchange.GTC: pb.TimeInForce_GTC, exchange.IOC: pb.TimeInForce_IOC, exchange.FOK: pb.TimeInForce_FOK}
)

func (v *venueModel) stamp(t exchange.Time) *timestamppb.Timestamp {
	return pb.At(venueTime(t - t%exchange.Time(v.plan.precision.Microseconds())))
}

func (v *venueModel) report(source pb.Source, o exchange.Order) *pb.Report {
	report := &pb.Report{
		Source: source, Symbol: o.Market.Name, VenueOrderId: strconv.FormatInt(o.ID, 10), ClientOrderId: o.ClientID,
		Status: statuses[o.Status], CumQty: o.Executed.String(), CumQuote: o.ExecutedQuote.String(), VenueTime: v.stamp(o.Updated),
		Side: sides[o.Side], Type: pb.OrderType_MARKET, Qty: o.Qty.String(), ReduceOnly: o.ReduceOnly, Origin: origins[o.Origin],
	}
	if o.Type != exchange.MarketOrder {
		report.Type, report.TimeInForce, report.Price = pb.OrderType_LIMIT, timesInForce[o.TimeInForce], o.Price.String()
		report.PostOnly = o.Type == exchange.PostOnly
	}
	if o.Trigger != exchange.NoTrigger {
		report.Trigger, report.TriggerPrice = triggers[o.Trigger], o.TriggerPrice.String()
	}
	if o.Triggered > 0 {
		report.TriggeredAt = v.stamp(o.Triggered)
	}
	if o.QuoteQty > 0 {
		report.QuoteQty = o.QuoteQty.String()
	}
	return report
}

func (v *venueModel) trade(m *exchange.Market, t exchange.Trade) *pb.Trade {
	return &pb.Trade{
		TradeId: strconv.FormatInt(t.ID, 10), Qty: t.Qty.String(), Price: t.Price.String(), QuoteQty: t.Quote().String(),
		Fee: t.Fee.String(), FeeAsset: m.FeeAssetOf(&t), Maker: t.Maker, VenueTime: v.stamp(t.At),
	}
}

func (v *venueModel) terms(intent *pb.Intent) exchange.Terms {
	terms := exchange.Terms{
		Side: exchange.Side(slices.Index(sides[:], intent.GetSide())), Type: exchange.MarketOrder, ReduceOnly: intent.GetReduceOnly(),
		Qty: v.amount(intent.GetQty()), Price: v.amount(intent.GetPrice()), QuoteQty: v.amount(intent.GetQuoteQty()),
		Trigger: exchange.Trigger(slices.Index(triggers[:], intent.GetTrigger())), TriggerPrice: v.amount(intent.GetTriggerPrice()),
	}
	if !v.plan.large() { // Looking for the account's own orders takes the venue a walk through them all.
		terms.SelfTrade = exchange.Prevention(slices.Index(preventions[:], intent.GetSelfTrade()))
	}
	switch {
	case intent.GetPostOnly():
		terms.Type = exchange.PostOnly
	case intent.GetPrice() != "":
		terms.Type, terms.TimeInForce = exchange.Limit, exchange.TimeInForce(max(0, slices.Index(timesInForce[:], intent.GetTimeInForce())))
	}
	return terms
}

// amount reads a figure in the exchange's own arithmetic. An absent one is 0.
func (w *world) amount(text string) exchange.Amount {
	if text == "" {
		return 0
	}
	digits, negative := strings.CutPrefix(text, "-")
	amount, err := exchange.ParseAmount(digits)
	if w.must(err); negative {
		return -amount
	}
	return amount
}
