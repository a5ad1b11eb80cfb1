package simulation

import (
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// An order of shredFrom lots fills one lot at a time, in more trades than one decision takes.
const shredFrom = 300

// maxShreds bounds a run's trades of one lot. Exits are as large as their positions, so they would multiply those trades.
const maxShreds = 5000

// beginTrading starts the rest of the market, and a person who uses the account by hand.
func (v *venueModel) beginTrading() {
	v.trading = true
	v.must(v.x.Inject(exchange.Fault{Kind: exchange.ThinBook, Probability: 0.15}))
	for range v.IntN(6) {
		v.whileTrading(v.between(0, v.plan.duration), v.movePrices)
	}
	v.beginPerpetuals()
	for range v.plan.orders {
		if v.chance(v.plan.byHand) {
			// What precedes the account's opening, by the venue's clock, is not ours to book.
			v.whileTrading(v.between(maxClockJump, v.plan.duration), v.placeByHand)
		}
	}
}

// movePrices takes each market a few ticks on, through the orders that rest there.
func (v *venueModel) movePrices() {
	for _, m := range v.x.Markets() {
		v.must(v.x.MovePrice(m, m.Price+m.Tick*exchange.Amount(v.IntN(41)-20)))
	}
}

func (v *venueModel) whileTrading(delay time.Duration, act func()) {
	v.after(delay, func() {
		if v.trading {
			act()
			v.flush()
		}
	})
}

// drawIntent makes up an order of any kind. Some are ones that the venue refuses.
func (v *venueModel) drawIntent() *pb.Intent {
	m := oneOf(v.dice, v.x.Markets()...)
	intent := &pb.Intent{Symbol: m.Name, Side: oneOf(v.dice, pb.Side_BUY, pb.Side_SELL), Qty: (m.Lot * exchange.Amount(9+v.IntN(200))).String()}
	if v.chance(v.plan.shredded) {
		intent.Qty = (m.Lot * (shredFrom + exchange.Amount(v.IntN(1000)))).String()
	}
	intent.SelfTrade = oneOf(v.dice, preventions[:]...)
	price := v.drawPrice(m, intent.GetSide())
	intent.ReduceOnly = m.Perpetual && v.chance(0.2)
	switch v.IntN(12) {
	case 0:
		return intent
	case 1:
		intent.Qty, intent.QuoteQty = "", (v.amount(intent.GetQty()).Times(m.Price) + oneOf(v.dice, 0, m.Tick)).String()
		return intent
	case 2:
		intent.TimeInForce, price = oneOf(v.dice, pb.TimeInForce_IOC, pb.TimeInForce_FOK), oneOf(v.dice, price, 2*m.Price-price)
	case 3:
		intent.PostOnly = true
	case 4:
		if intent.Trigger, intent.TriggerPrice = pb.Trigger_TAKE_PROFIT, price.String(); v.chance(0.5) {
			intent.Trigger, intent.TriggerPrice = pb.Trigger_STOP_LOSS, (2*m.Price - price).String()
		}
		if v.chance(0.5) {
			return intent
		}
	}
	intent.Price = price.String()
	return intent
}

// drawPrice is near the market, and now and then across it.
func (v *venueModel) drawPrice(m *exchange.Market, side pb.Side) exchange.Amount {
	away := m.Tick * exchange.Amount(v.IntN(40)-8)
	if side == pb.Side_BUY {
		away = -away
	}
	return m.Price + away
}

func (v *venueModel) placeByHand() {
	intent := v.drawIntent()
	if o, err := v.x.Place(v.market(intent.GetSymbol()), exchange.NewOrder{Terms: v.terms(intent), ClientID: "web-" + v.x.NewClientID()}); err == nil {
		v.letRest(o)
	}
}

// letRest schedules the next thing that happens to an order, if it is open.
func (v *venueModel) letRest(o exchange.Order) {
	if !o.Status.Open() || v.chance(0.2) {
		return
	}
	v.whileTrading(v.upTo(v.plan.duration), func() {
		m := o.Market
		o, _ = v.x.Order(m, o.ID, exchange.Latest)
		var err error
		switch {
		case !o.Status.Open():
			return
		case o.Held():
			if v.chance(20 / float64(v.plan.orders)) { // Each move sweeps the book.
				err = v.x.MovePrice(m, o.TriggerPrice)
			}
		case o.Remaining() >= m.Lot*shredFrom && v.shreds < maxShreds:
			for left := min(1+v.Int64N(int64(o.Remaining()/m.Lot)), maxShreds-v.shreds); left > 0 && err == nil; left-- {
				v.shreds++
				o, err = v.x.Fill(m, o.ID, exchange.Fill{Qty: m.Lot})
				v.flush()
			}
		case v.chance(0.03):
			o, err = v.x.Expire(m, o.ID, exchange.SelfTrade)
		// No evidence can tie a renamed order to its key, so a person cancels only those that are tied already.
		case v.chance(0.1) && (!v.plan.renameCanceled || v.checker.tied(m, o.ID)):
			o, err = v.x.Cancel(m, o.ID, "")
		default:
			part := m.Lot * exchange.Amount(1+v.Int64N(int64(o.Remaining()/m.Lot)))
			o, err = v.x.Fill(m, o.ID, exchange.Fill{Qty: oneOf(v.dice, part, o.Remaining())})
		}
		v.must(err)
		v.letRest(o)
	})
}

// mayBust has the venue take a trade back soon, if that is the weather.
func (v *venueModel) mayBust(m *exchange.Market, orderID, tradeID int64) {
	if v.strikes(v.weather.busts) && v.chance(0.3) && !v.plan.forgetsSoon() {
		v.whileTrading(v.upTo(v.weather.busts.most), func() {
			// A correction needs activity later than what it denies, so a bust in the same
			// millisecond rightly stays a dispute until the account next does something.
			if o, _ := v.x.Order(m, orderID, exchange.Latest); v.x.Now()-o.Updated >= exchange.Time(v.plan.precision.Microseconds()) {
				if !m.Perpetual || (o.Origin == exchange.ByAccount && m.Position(exchange.Latest).LastTrade == tradeID) { // It takes back no other.
					_, err := v.x.Bust(m, tradeID)
					v.must(err)
				}
			}
		})
	}
}

// cancelByHand has the person cancel their own open orders.
func (v *venueModel) cancelByHand() {
	for _, m := range v.x.Markets() {
		for _, o := range v.x.OpenOrders(m, exchange.Latest) {
			if byHand(o.ClientID) {
				_, err := v.x.Cancel(m, o.ID, "")
				v.must(err)
				v.flush()
			}
		}
	}
}
