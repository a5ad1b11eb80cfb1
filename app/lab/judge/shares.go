package judge

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

// A venue stamps to the millisecond, so a trade this close to a forced one, or to funding, may count on either side of it.
const tooClose = 2000 // Microseconds.

// A share of money is cut at 8 places.
var moneyStep = big.NewRat(1, 1e8)

// owner is a strategy on a symbol. No strategy is the unassigned position.
type owner struct{ strategy, symbol string }

// amounts holds one figure for each owner.
type amounts map[owner]*big.Rat

func (a amounts) of(o owner) *big.Rat { return cmp.Or(a[o], new(big.Rat)) }

func (a amounts) add(o owner, amount *big.Rat) { a[o] = new(big.Rat).Add(a.of(o), amount) }

// cause names a forced trade or a payment of funding.
type cause struct {
	symbol, id string
	funding    bool
}

// change is a strategy's own trade or, with a cause, something that the strategies must share.
type change struct {
	owner
	at     int64
	amount *big.Rat
	cause  *cause
}

// attribution is who should hold what by the venue's record, and the shares that the ledger gave out.
type attribution struct {
	changes []change
	given   map[cause]amounts
	// held and funded are the outcome, once the shares have been judged.
	held, funded amounts
}

func newAttribution() attribution {
	return attribution{given: map[cause]amounts{}, held: amounts{}, funded: amounts{}}
}

// addTrades takes a venue order as a strategy's, unless the venue forced it.
func (a *attribution) addTrades(strategy string, order *sim.Order) {
	for _, trade := range order.Trades {
		c := change{owner: owner{strategy, order.Symbol}, at: trade.At, amount: number(trade.Qty)}
		if order.Side == "SELL" {
			c.amount.Neg(c.amount)
		}
		if strings.HasPrefix(order.Symbol, trade.FeeAsset+"-") {
			c.amount.Sub(c.amount, number(trade.Fee))
		}
		if order.Origin != "" {
			c.cause = &cause{symbol: order.Symbol, id: trade.TradeID}
		}
		a.changes = append(a.changes, c)
	}
}

// addMove takes one of the ledger's. Those that a later one takes back add up to nothing.
func (a *attribution) addMove(move *pb.PositionMove) {
	of, amount := cause{symbol: move.GetSymbol(), id: move.GetTradeId()}, number(move.GetQty())
	switch move.GetCause() {
	case pb.PositionMove_FUNDING:
		of.id, of.funding, amount = move.GetEntryId(), true, number(move.GetCash())
	case pb.PositionMove_LIQUIDATION, pb.PositionMove_AUTO_DELEVERAGING:
	default: // Nothing here calls for another, so it shows as a wrong position if it lasts.
		return
	}
	if a.given[of] == nil {
		a.given[of] = amounts{}
	}
	a.given[of].add(owner{move.GetTo(), of.symbol}, amount)
}

// shares goes through the venue's record in order. At each forced trade and payment it judges the ledger's
// shares by the positions of that moment, and then goes on from those shares, which are rounded.
func (j *judge) shares(paid []sim.Cash, symbols []sim.Symbol) {
	a, lots := &j.attribution, map[string]*big.Rat{}
	for _, s := range symbols {
		lots[s.Symbol] = number(s.Lot)
	}
	for _, cash := range paid {
		a.changes = append(a.changes, change{owner{symbol: cash.Symbol}, cash.At, number(cash.Amount), &cause{cash.Symbol, cash.ID, true}})
	}
	slices.SortStableFunc(a.changes, func(x, y change) int { return cmp.Or(strings.Compare(x.symbol, y.symbol), cmp.Compare(x.at, y.at)) })
	for i, c := range a.changes {
		if c.cause == nil {
			a.held.add(c.owner, c.amount)
			continue
		}
		into, step, what := a.held, lots[c.symbol], "the forced trade"
		if c.cause.funding {
			into, step, what = a.funded, moneyStep, "the funding"
		}
		if problem := a.misshared(c, step, a.raced(i)); problem != "" {
			j.blame(&j.WrongShares, "wrong share", "of %s %s on %s (%s), %s", what, c.cause.id, c.symbol, decimal(c.amount), problem)
		}
		for o, share := range a.given[*c.cause] {
			into.add(o, share)
		}
	}
}

// raced reports whether another change to the symbol's positions is too close to say which came first.
func (a *attribution) raced(i int) bool {
	c := a.changes[i]
	for _, step := range [...]int{-1, 1} {
		for k := i + step; k >= 0 && k < len(a.changes); k += step {
			other := a.changes[k]
			if other.symbol != c.symbol || (other.at-c.at)*int64(step) > tooClose {
				break
			}
			if other.cause == nil || !other.cause.funding {
				return true
			}
		}
	}
	return false
}

// misshared wants all of a change shared out: funding by signed position, and a forced trade among those whose side it closes.
func (a *attribution) misshared(c change, step *big.Rat, raced bool) string {
	given, shared, weights, total := a.given[*c.cause], new(big.Rat), amounts{}, new(big.Rat)
	for o, share := range given {
		shared.Add(shared, share)
		weights[o] = new(big.Rat)
	}
	if shared.Cmp(c.amount) != 0 {
		return "the strategies were given " + decimal(shared)
	}
	for o, qty := range a.held {
		if o.symbol == c.symbol && (c.cause.funding || qty.Sign() == -c.amount.Sign()) {
			weights[o] = qty
			total.Add(total, qty)
		}
	}
	if raced || total.Sign() == 0 {
		return ""
	}
	for _, o := range sortedOwners(weights) {
		due := new(big.Rat).Mul(c.amount, new(big.Rat).Quo(weights[o], total))
		if gap := new(big.Rat).Sub(given.of(o), due); gap.Abs(gap).Cmp(step) > 0 {
			return fmt.Sprintf("%s was given %s, and its position calls for %s", o.strategy, decimal(given.of(o)), due.FloatString(8))
		}
	}
	return ""
}

func sortedOwners(all ...amounts) []owner {
	var owners []owner
	for _, a := range all {
		owners = slices.AppendSeq(owners, maps.Keys(a))
	}
	slices.SortFunc(owners, func(a, b owner) int {
		return cmp.Or(strings.Compare(a.symbol, b.symbol), strings.Compare(a.strategy, b.strategy))
	})
	return slices.Compact(owners)
}

// holdings compares each strategy's position and funding in a store with its trades and its shares.
func (j *judge) holdings(name string, rows []*pb.Holding) {
	a, held, funded := &j.attribution, amounts{}, amounts{}
	for _, row := range rows {
		o := owner{row.GetStrategy(), row.GetSymbol()}
		held.add(o, number(row.GetQty()))
		funded.add(o, number(row.GetFunding()))
	}
	const sums = "%s with %s of funding"
	for _, o := range sortedOwners(held, a.held, a.funded) {
		if problem := differ("by its trades and shares",
			fmt.Sprintf(sums, decimal(held.of(o)), decimal(funded.of(o))), fmt.Sprintf(sums, decimal(a.held.of(o)), decimal(a.funded.of(o)))); problem != "" {
			j.blame(&j.WrongShares, "wrong share", "in %s, %s of %s %s", name, o.symbol, cmp.Or(o.strategy, "no strategy"), problem)
		}
	}
}
