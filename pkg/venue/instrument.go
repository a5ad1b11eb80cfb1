package venue

import (
	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// Instrument holds a symbol's trading rules.
type Instrument struct {
	Symbol, Base, Quote string
	Trading             bool
	// Status is the venue's own word for the symbol's state.
	Status string
	Price  Range
	Qty    Range
	// MarketQty applies to market orders, on top of Qty.
	MarketQty Range
	// Notional bounds price times quantity. It has no step.
	Notional Range
}

// Range bounds an amount. A zero part is no bound.
type Range struct{ Min, Max, Step dec.D }

// Check refuses normalised terms that the venue would refuse. It rounds nothing.
func (i Instrument) Check(terms *pb.Intent) *pb.Refusal {
	if !i.Trading {
		return pb.Refuse(pb.CodeSymbolNotTrading, "%s is not trading: the venue says %s", i.Symbol, i.Status).ForNow()
	}
	qty := dec.Of(terms.GetQty())
	if refusal := i.check(i.Qty, qty, "quantity", "lot size", pb.CodeOffLot, pb.CodeQtyOutOfRange); refusal != nil {
		return refusal
	}
	if terms.GetType() == pb.OrderType_MARKET {
		return i.check(i.MarketQty, qty, "quantity", "market lot size", pb.CodeOffLot, pb.CodeQtyOutOfRange)
	}
	price := dec.Of(terms.GetPrice())
	if refusal := i.check(i.Price, price, "price", "tick size", pb.CodeOffTick, pb.CodePriceOutOfRange); refusal != nil {
		return refusal
	}
	return i.check(i.Notional, price.Mul(qty), "notional (price x quantity)", "", "", pb.CodeNotionalRange)
}

func (i Instrument) check(r Range, amount dec.D, name, stepName, stepCode, rangeCode string) *pb.Refusal {
	switch {
	case !dec.MultipleOf(amount, r.Step):
		return pb.Refuse(stepCode, "%s %s is not a multiple of %s's %s, %s", name, amount, i.Symbol, stepName, r.Step)
	case amount.LessThan(r.Min):
		return pb.Refuse(rangeCode, "%s %s is below %s's minimum, %s", name, amount, i.Symbol, r.Min)
	case r.Max.IsPos() && amount.GreaterThan(r.Max):
		return pb.Refuse(rangeCode, "%s %s is above %s's maximum, %s", name, amount, i.Symbol, r.Max)
	}
	return nil
}
