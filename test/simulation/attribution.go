package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
)

// reach is how many trades in a symbol the book is sure to keep. Past that, a late one need not correct the shares.
const reach = 1000

// attribution follows who was given what, from the ledger's events alone.
type attribution struct {
	// bookings holds each perpetual's in the order of the ledger, and unchecked the symbols that have had news.
	bookings  map[string][]*booking
	unchecked map[string]bool
	// moved sums the moves, and funded each holder's funding.
	moved       map[holder]moved
	funded      map[holder]exchange.Amount
	transferred map[string]bool
}

// moved has its cash apart, as a share that is in no whole lots can be worth more places than the venue keeps.
type moved struct {
	qty, fee exchange.Amount
	cash     dec.D
}

// booking is a trade, a payment of funding, an adjustment or a transfer.
type booking struct {
	// name is a trade's id or a cash entry's, with its kind.
	name, owner string
	at          time.Time
	cause       pb.PositionMove_Cause
	qty, cash   exchange.Amount
	// shares are what others have been moved of it: cash for funding, and otherwise quantity.
	shares map[string]exchange.Amount
}

func (c *checker) withAttribution() *checker {
	c.attribution = attribution{map[string][]*booking{}, map[string]bool{}, map[holder]moved{}, map[holder]exchange.Amount{}, map[string]bool{}}
	c.every(time.Second, c.checkShares)
	return c
}

func (c *checker) addBooking(symbol string, b *booking) {
	if b.shares = map[string]exchange.Amount{}; pb.IsPerpetual(symbol) {
		c.bookings[symbol], c.unchecked[symbol] = append(c.bookings[symbol], b), true
	}
}

func (c *checker) booking(symbol, name string) *booking {
	c.unchecked[symbol] = true
	for _, b := range slices.Backward(c.bookings[symbol]) {
		if b.name == name {
			return b
		}
	}
	c.fail("share of nothing: %s has no %s", symbol, name)
	return nil
}

func (c *checker) attribute(e *pb.Event) {
	s := c.shown[e.GetOrderId()]
	switch kind := e.GetKind().(type) {
	case *pb.Event_Traded:
		c.attributeTrade(s, kind.Traded.GetTrade())
	case *pb.Event_Corrected:
		for _, trade := range kind.Corrected.GetVoided() {
			if pb.IsPerpetual(s.symbol) {
				c.booking(s.symbol, "trade "+trade.GetTradeId()).qty = 0
			}
		}
	case *pb.Event_TradeRestated:
		if was, now := kind.TradeRestated.GetWas(), kind.TradeRestated.GetNow(); pb.IsPerpetual(s.symbol) {
			c.booking(s.symbol, "trade "+now.GetTradeId()).qty += c.baseFee(s, was) - c.baseFee(s, now)
		}
	case *pb.Event_CashBooked:
		entry := kind.CashBooked
		c.funded[holder{symbol: entry.GetSymbol()}] += c.amount(entry.GetAmount())
		c.addBooking(entry.GetSymbol(), &booking{name: "entry " + entry.GetEntryId(), at: pb.Time(entry.GetVenueTime()), cause: pb.PositionMove_FUNDING, cash: c.amount(entry.GetAmount())})
	case *pb.Event_PositionAdjusted:
		adjustment := kind.PositionAdjusted
		c.addBooking(adjustment.GetSymbol(), &booking{name: "adjustment", at: pb.Time(adjustment.GetVenueTime()), cause: pb.PositionMove_ADJUSTMENT, qty: c.amount(adjustment.GetQty())})
	case *pb.Event_PositionMoved:
		c.positionMoved(kind.PositionMoved)
	}
}

func (c *checker) baseFee(s *shownOrder, trade *pb.Trade) exchange.Amount {
	if trade.GetFeeAsset() != c.venue.market(s.symbol).Base {
		return 0
	}
	return c.amount(trade.GetFee())
}

func (c *checker) attributeTrade(s *shownOrder, trade *pb.Trade) {
	if !pb.IsPerpetual(s.symbol) {
		return
	}
	b := &booking{name: "trade " + trade.GetTradeId(), owner: s.strategy, at: pb.Time(trade.GetVenueTime()), qty: c.amount(trade.GetQty())}
	if s.intent.GetSide() == pb.Side_SELL {
		b.qty = -b.qty
	}
	b.qty -= c.baseFee(s, trade)
	if truth, _ := c.state(nth(c.record(s.symbol).trades, c.number(trade.GetTradeId())).order, exchange.Latest); truth.Origin != exchange.ByAccount {
		b.cause = pb.PositionMove_LIQUIDATION
	} else if s.intent.GetReduceOnly() && s.strategy != "" {
		b.cause = pb.PositionMove_REDUCE_ONLY
	}
	c.addBooking(s.symbol, b)
}

func (c *checker) positionMoved(move *pb.PositionMove) {
	c.totals.Moves++
	symbol, qty, cash, opening := move.GetSymbol(), c.amount(move.GetQty()), c.amount(move.GetCash()), c.amount(move.GetOpeningQty())
	for strategy, sign := range map[string]exchange.Amount{move.GetFrom(): -1, move.GetTo(): 1} {
		of, gain := holder{strategy, symbol}, sign*qty
		if strategy == "" {
			gain += opening
		}
		h, fee := c.moved[of], sign*c.amount(move.GetFee())
		c.moved[of] = moved{h.qty + gain, h.fee + fee, h.cash.Sub(fee.Dec()).Sub(gain.Dec().Mul(dec.Of(move.GetPrice())))}
		c.funded[of] += sign * cash
		c.excuse(of, qty.Abs())
	}
	c.excuse(holder{wholeAccount, symbol}, opening)
	switch cause := move.GetCause(); {
	case move.GetUnpriced():
	case cause == pb.PositionMove_TRANSFER, cause == pb.PositionMove_NETTING:
		if c.transferred[move.GetKey()] && cause == pb.PositionMove_TRANSFER && !move.GetReverses() {
			c.fail("duplicate transfer: key %s has been recorded twice", move.GetKey())
		}
		c.transferred[move.GetKey()] = true
		at := pb.Time(move.GetVenueTime())
		c.addBooking(symbol, &booking{owner: move.GetFrom(), at: at, qty: -qty})
		c.addBooking(symbol, &booking{owner: move.GetTo(), at: at, qty: qty})
	case cause == pb.PositionMove_FUNDING:
		c.booking(symbol, "entry "+move.GetEntryId()).shares[move.GetTo()] += cash
	case cause == pb.PositionMove_ADJUSTMENT:
		for _, b := range c.bookings[symbol] {
			if b.cause == cause && b.at.Equal(pb.Time(move.GetVenueTime())) {
				b.shares[move.GetTo()] += qty
				break
			}
		}
	default:
		c.booking(symbol, "trade "+move.GetTradeId()).shares[move.GetTo()] += qty
	}
}

// excuse allows for a position that has moved by no order of its holder's.
func (c *checker) excuse(of holder, qty exchange.Amount) {
	e := c.exposures[of]
	e.excess += qty
	c.exposures[of] = e
}

// checkShares goes through each perpetual's whole history in the venue's order, and then holds the sums against a reader's book.
func (c *checker) checkShares() {
	if c.losses != nil {
		return
	}
	for _, symbol := range slices.Sorted(maps.Keys(c.unchecked)) {
		bookings, held := slices.Clone(c.bookings[symbol]), map[string]exchange.Amount{}
		slices.SortStableFunc(bookings, func(a, b *booking) int { return a.at.Compare(b.at) })
		for _, b := range bookings {
			if b.cause != pb.PositionMove_CAUSE_UNSPECIFIED && len(bookings) < reach {
				c.checkBooking(symbol, b, held)
			}
			held[b.owner] += b.qty
			for strategy, share := range b.shares {
				if b.cause != pb.PositionMove_FUNDING {
					held[strategy], held[b.owner] = held[strategy]+share, held[b.owner]-share
				}
			}
		}
		for _, strategy := range owners {
			if stake := c.ledger.summary.Stake(strategy, symbol); !stake.PricedQty.Equal(held[strategy].Dec()) {
				c.fail("positions do not add up: %q is shown with %s of %s, and its trades and moves give %s", strategy, stake.PricedQty, symbol, held[strategy])
			}
		}
	}
	clear(c.unchecked)
}

// owners are the strategies, and the unassigned position.
var owners = append([]string{""}, strategies...)

// closes is how much of a quantity shrinks a position, with the quantity's sign.
func closes(position, qty exchange.Amount) exchange.Amount {
	return min(max(qty, min(0, -position)), max(0, -position))
}

// checkBooking sets the shares of one booking against the positions just before it.
func (c *checker) checkBooking(symbol string, b *booking, held map[string]exchange.Amount) {
	var net, side exchange.Amount
	for _, qty := range held {
		if net += qty; closes(qty, b.qty) != 0 {
			side += qty
		}
	}
	expect := func(strategy string, want dec.D, slack exchange.Amount) {
		if got := b.shares[strategy]; got.Dec().Sub(want).Abs().GreaterThan(slack.Dec()) {
			c.fail("wrong share: %q has %s of %s on %s (%s, %s for %s), and is due %s with the positions at %v",
				strategy, got, b.name, symbol, b.cause, b.qty, b.cash, want, held)
		}
	}
	part := func(amount, own, whole exchange.Amount) dec.D {
		part, _ := amount.Dec().Mul(own.Dec()).Div(whole.Dec())
		return part
	}
	lot := c.venue.market(symbol).Lot
	for _, strategy := range strategies {
		switch own := held[strategy]; b.cause {
		case pb.PositionMove_REDUCE_ONLY:
			expect("", closes(held[""], b.qty-closes(held[b.owner], b.qty)).Dec(), 0)
		case pb.PositionMove_FUNDING:
			// Funding on what the ledger shows as flat, or nearly so, is for trades that it has yet to learn of.
			if worth := net.Abs().Times(c.venue.market(symbol).Price); b.cash.Abs() < worth/20 {
				expect(strategy, part(b.cash, own, net), 1)
			}
		default:
			qty, whole := closes(side, b.qty), side
			if b.cause == pb.PositionMove_ADJUSTMENT {
				qty = closes(net, b.qty)
				if closes(held[""], qty) != 0 {
					qty, whole = qty-closes(held[""], qty), whole-held[""]
				}
			}
			if closes(own, qty) == 0 {
				expect(strategy, dec.D{}, 0)
			} else if qty == -whole {
				expect(strategy, (-own).Dec(), 0)
			} else {
				expect(strategy, part(qty, own, whole), lot-1)
			}
		}
	}
}

// withoutMoves is what each holder's own orders add up to, by a book's holdings.
func (c *checker) withoutMoves(list []*pb.Holding) map[holder]holding {
	shown := map[holder]*pb.Holding{}
	for of := range c.moved {
		shown[of] = nil // One that has handed everything on is not listed.
	}
	for _, h := range list {
		shown[holder{h.GetStrategy(), h.GetSymbol()}] = h
	}
	holdings := map[holder]holding{}
	for of, h := range shown {
		m, moved := c.venue.market(of.symbol), c.moved[of]
		own := holding{
			c.amount(h.GetQty()) - moved.qty, c.amount(dec.Of(h.GetCash()).Sub(moved.cash).String()), c.amount(h.GetFees()[m.Base]), c.amount(h.GetFees()[m.Quote]) - moved.fee,
			c.amount(h.GetWorkingBuyQty()), c.amount(h.GetWorkingSellQty()), c.amount(h.GetUnpricedQty()), h.GetOpenOrders(),
		}
		if own != (holding{}) {
			holdings[of] = own
		}
	}
	return holdings
}

// compareProfit holds a position's profit against its cash, which is summed apart from it, and its funding against its shares.
func (c *checker) compareProfit(h *pb.Holding) {
	of := holder{h.GetStrategy(), h.GetSymbol()}
	flow := dec.Of(h.GetRealizedPnl()).Sub(dec.Of(h.GetCost())).Add(dec.Of(h.GetAdjustments())).Sub(dec.Of(h.GetFeesPaid()))
	if !flow.Equal(dec.Of(h.GetCash())) || c.amount(h.GetFunding()) != c.funded[of] {
		c.fail("wrong profit: it implies %s of cash, and the shares %s of funding, in %s", flow, c.funded[of], brief(h))
	}
}
