package judge

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

// Answer is the definite answer that the caller of an intent was given.
type Answer struct {
	Intent *pb.Intent
	// OrderID is empty if the intent was refused.
	OrderID string
	// Canceled means that a cancel was acknowledged too.
	Canceled bool
	Amends   []Amend
	// Protects marks a stop that its strategy's position covers, and Pulled one that was then cancelled by hand at the venue.
	Protects, Pulled bool
	// ExitRefused marks an order that would only have reduced its strategy's position, and was refused for a lapsed heartbeat.
	ExitRefused bool
}

// fill is one trade of one of our orders, with its amounts in a form that can be compared.
type fill struct{ orderID, tradeID, qty, price, fee, feeAsset, quoteQty, quoteAsset string }

func newFill(orderID, tradeID, qty, price, fee, feeAsset string) fill {
	return fill{orderID: orderID, tradeID: tradeID, qty: plain(qty), price: plain(price), fee: plain(fee), feeAsset: feeAsset}
}

// paid adds what changed hands. Each is empty where it follows from the quantity, the price and the symbol.
func (f fill) paid(amount, asset string) fill {
	if f.quoteAsset = asset; amount != "" {
		f.quoteQty = plain(amount)
	}
	return f
}

func (f fill) String() string {
	paid := strings.TrimSpace(f.quoteQty + " " + f.quoteAsset)
	if paid != "" {
		paid = " for " + paid
	}
	return fmt.Sprintf("trade %s of order %s (%s at %s%s, fee %s %s)", f.tradeID, f.orderID, f.qty, f.price, paid, f.fee, f.feeAsset)
}

// forcedOrder stands for the ID of any order that the venue itself made.
const forcedOrder = "(forced)"

type venueKey struct{ symbol, id string }

// judge is shown the venue's orders, then ours, then each store's fills.
type judge struct {
	Verdict
	// answers holds, by key, those whose order has not been seen yet.
	answers   map[string]Answer
	unclaimed map[venueKey]*sim.Order
	// clientIDs holds the first venue order under each.
	clientIDs map[string]venueKey
	fills     []fill
	// forced holds the IDs of our records of the venue's own orders.
	forced map[string]bool
	// flows adds up the venue's trades on each perpetual.
	flows       map[string]*flow
	attribution attribution
	// unprotected holds the positions whose stops were pulled.
	unprotected map[owner]bool
}

func newJudge(answers []Answer) *judge {
	j := &judge{
		Verdict: Verdict{Offenders: []string{}},
		answers: map[string]Answer{}, unclaimed: map[venueKey]*sim.Order{}, clientIDs: map[string]venueKey{},
		forced: map[string]bool{}, flows: map[string]*flow{}, attribution: newAttribution(), unprotected: map[owner]bool{},
	}
	for _, answer := range answers {
		j.answers[answer.Intent.GetKey()] = answer
	}
	return j
}

func (j *judge) venueOrder(order sim.Order) {
	j.VenueOrders, j.VenueFills = j.VenueOrders+1, j.VenueFills+len(order.Trades)
	j.addFlows(&order)
	if order.Origin != "" { // A venue may show such an order only as trades, so those are what is compared.
		j.VenueForced++
		j.attribution.addTrades("", &order)
		j.expectFills(forcedOrder, &order)
		return
	}
	key := venueKey{order.Symbol, order.VenueOrderID}
	if _, taken := j.clientIDs[order.ClientOrderID]; taken {
		j.blame(&j.DuplicateOrders, "duplicate order", "the venue took %s again, as %s order %s", order.ClientOrderID, order.Symbol, order.VenueOrderID)
	} else {
		j.clientIDs[order.ClientOrderID] = key
	}
	j.unclaimed[key] = &order
}

func (j *judge) ourOrder(order *pb.Order) {
	if origin := order.GetOrigin(); order.GetExternal() && (origin == pb.Origin_LIQUIDATION || origin == pb.Origin_AUTO_DELEVERAGING) {
		j.forced[order.GetOrderId()] = true
		if why := whyUnsettled(order); why != "" {
			j.blame(&j.Unsettled, "unsettled", "the forced order %s %s", order.GetOrderId(), why)
		}
		return
	}
	legs := j.claimLegs(order)
	answer, asked := j.answers[order.GetKey()]
	delete(j.answers, order.GetKey())

	name := fmt.Sprintf("order %s (key %q)", order.GetOrderId(), order.GetKey())
	j.replacements(name, legs, answer.Amends)
	j.protectiveOrder(name, order, answer, joined(legs))
	for _, leg := range legs {
		j.attribution.addTrades(cmp.Or(answer.Intent.GetStrategy(), order.GetStrategy()), leg)
	}
	if why := whyUnsettled(order); why != "" {
		j.blame(&j.Unsettled, "unsettled", "%s %s", name, why)
	} else if !asked {
		j.wrong("%s was asked for by nobody", name)
	} else if problem := againstAnswer(order, answer); problem != "" {
		j.wrong("%s %s", name, problem)
	} else if problem := againstVenue(order, joined(legs)); problem != "" {
		j.wrong("%s %s", name, problem)
	}
}

func (j *judge) expectFills(orderID string, theirs *sim.Order) {
	for _, t := range theirs.Trades {
		j.fills = append(j.fills, newFill(orderID, t.TradeID, t.Qty, t.Price, t.Fee, t.FeeAsset).paid(t.QuoteQty, t.QuoteAsset))
	}
}

// endOrders blames whatever none of our orders accounted for.
func (j *judge) endOrders() {
	for key, answer := range j.answers {
		if answer.OrderID != "" {
			j.wrong("order %s (key %q) was acknowledged, and is gone", answer.OrderID, key)
		}
	}
	for _, theirs := range j.unclaimed {
		j.wrong("%s order %s (%s) is %s at the venue, and none of ours is it", theirs.Symbol, theirs.VenueOrderID, theirs.ClientOrderID, theirs.Status)
		j.expectFills(theirs.ClientOrderID, theirs)
	}
}

// store compares how often a store holds each fill with the venue's trades. It uses held up.
func (j *judge) store(name string, held map[fill]int) {
	for f, times := range held {
		if j.forced[f.orderID] {
			delete(held, f)
			f.orderID = forcedOrder
			held[f] += times
		}
	}
	for _, f := range j.fills {
		if held[f]--; held[f] < 0 {
			j.blame(&j.LostFills, "lost fill", "%s lacks %s", name, f)
		}
	}
	for f, extra := range held {
		for range extra {
			j.blame(&j.PhantomFills, "phantom fill", "%s has %s, beyond the venue's record", name, f)
		}
	}
}

// whyUnsettled says why an order does not yet claim to be the truth, or nothing if it does.
func whyUnsettled(order *pb.Order) string {
	switch status := order.GetStatus(); {
	case order.GetInDoubt():
		return "is in doubt: " + order.GetDoubtReason()
	case status == pb.Status_PENDING_NEW, status == pb.Status_CANCEL_REQUESTED:
		return "is still " + status.String()
	case order.GetAmend().GetState() == pb.Amend_PENDING:
		return "has an amend pending"
	case order.GetDisputedSince() != nil:
		return "is disputed"
	case order.GetFeesPending():
		return "lacks a fee"
	case !order.GetFillsComplete():
		return "is short of trades"
	case order.GetStale():
		return "is stale"
	}
	return ""
}

func resting(order *pb.Order) bool {
	return order.GetStatus() == pb.Status_WORKING || order.GetStatus() == pb.Status_PARTIALLY_FILLED
}

func againstAnswer(order *pb.Order, answer Answer) string {
	intent := answer.Intent
	qty, price, problem := askedTerms(order, answer)
	switch {
	case answer.OrderID == "":
		return "exists, though its intent was refused"
	case answer.OrderID != order.GetOrderId():
		return "was acknowledged as " + answer.OrderID
	case order.GetExternal():
		return "is booked as placed by someone else"
	case answer.Canceled && resting(order):
		return "still rests, though its cancel was acknowledged"
	case problem != "":
		return problem
	case order.GetReduceOnly() != intent.GetReduceOnly():
		return "differs from its intent in being reduce-only"
	case intent.GetReduceOnly() && number(order.GetQty()).Cmp(number(qty)) < 0: // The venue cuts it to the position.
		qty = order.GetQty()
	}
	return differ("in its intent and amends",
		terms(order.GetSymbol(), order.GetSide().String(), order.GetQty(), order.GetPrice().GetValue(), order.GetPostOnly()),
		terms(intent.GetSymbol(), intent.GetSide().String(), qty, price, intent.GetPostOnly()))
}

func againstVenue(order *pb.Order, theirs *sim.Order) string {
	status, executed, remaining := order.GetStatus().String(), number(order.GetExecutedQty()), number(order.GetRemainingQty())
	if theirs == nil {
		unplaced := order.GetStatus() == pb.Status_REJECTED || order.GetStatus() == pb.Status_CANCELED || order.GetStatus() == pb.Status_EXPIRED
		if !unplaced || order.GetVenueOrderId() != "" || executed.Sign() != 0 || remaining.Sign() != 0 {
			return fmt.Sprintf("is %s with %s executed, and the venue has no such order", status, order.GetExecutedQty())
		}
		return ""
	}
	if !strings.HasPrefix(theirs.ClientOrderID, order.GetOrderId()) {
		return "is booked as the venue's order " + theirs.ClientOrderID
	}
	if order.GetReduceOnly() != theirs.ReduceOnly {
		return "differs from the venue's order in being reduce-only"
	}
	if problem := differ("at the venue",
		terms(order.GetSymbol(), order.GetSide().String(), order.GetQty(), order.GetPrice().GetValue(), order.GetPostOnly()),
		terms(theirs.Symbol, theirs.Side, theirs.Qty, theirs.Price, theirs.Type == "POST_ONLY")); problem != "" {
		return problem
	}

	theirStatus, left := strings.Replace(theirs.Status, "NEW", "WORKING", 1), new(big.Rat)
	if open(theirs) {
		left.Sub(number(theirs.Qty), number(theirs.ExecutedQty))
	}
	const state = "%s with %s executed and %s left"
	if problem := differ("at the venue",
		fmt.Sprintf(state, status, decimal(executed), decimal(remaining)),
		fmt.Sprintf(state, theirStatus, plain(theirs.ExecutedQty), decimal(left))); problem != "" {
		return problem
	}
	return againstAverage(number(order.GetAvgPrice().GetValue()), theirs.Trades)
}

// lastPlace is the unit of an average price's last decimal place.
var lastPlace = big.NewRat(1, 1e18)

func againstAverage(ours *big.Rat, trades []sim.Trade) string {
	qty, average := new(big.Rat), new(big.Rat)
	for _, trade := range trades {
		qty.Add(qty, number(trade.Qty))
		average.Add(average, new(big.Rat).Mul(number(trade.Qty), number(trade.Price)))
	}
	if qty.Sign() > 0 {
		average.Quo(average, qty)
	}
	if gap := new(big.Rat).Sub(ours, average); gap.Abs(gap).Cmp(lastPlace) >= 0 {
		return fmt.Sprintf("has the average price %s, and the venue's trades give %s", decimal(ours), decimal(average))
	}
	return ""
}

func terms(symbol, side, qty, price string, postOnly bool) string {
	return fmt.Sprintf("%s %s %s at %s (post-only: %t)", side, plain(qty), symbol, plain(price), postOnly)
}

func differ(where, ours, theirs string) string {
	if ours == theirs {
		return ""
	}
	return fmt.Sprintf("is %s, but %s %s", ours, theirs, where)
}

// number reads an amount. An absent one is 0, and an unreadable one -1, which no true figure equals.
func number(text string) *big.Rat {
	if text == "" {
		return new(big.Rat)
	}
	if n, ok := new(big.Rat).SetString(text); ok {
		return n
	}
	return big.NewRat(-1, 1)
}

func decimal(n *big.Rat) string { return plain(n.FloatString(20)) }

// plain drops the zeros that end an amount's fraction.
func plain(text string) string {
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "" {
		return "0"
	}
	return text
}
