package desk

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/core/model"
	"github.com/truefill/truefill/pkg/pb"
)

// takeMargin keeps a reading in memory alone. A new writer has one again after a pass.
func (d *Desk) takeMargin(read *pb.Margin) {
	slices.SortFunc(read.GetPositions(), func(a, b *pb.PositionMargin) int { return strings.Compare(a.GetSymbol(), b.GetSymbol()) })
	// A listing that shifts between its pages may repeat a row.
	read.Positions = slices.CompactFunc(read.Positions, func(a, b *pb.PositionMargin) bool { return a.GetSymbol() == b.GetSymbol() })
	d.health.margin, d.pending.margin = read, read
}

// margin shows the last reading, for one symbol or for all, with each distance taken at the newest mark. It is nil without a reading.
func (d *Desk) margin(symbol string) *pb.Margin {
	if d.health.margin == nil {
		return nil
	}
	margin, prices := proto.CloneOf(d.health.margin), d.prices()
	margin.Stale = d.env.Now.Sub(pb.Time(margin.GetReadAt())).Abs() > d.staleAfter()
	margin.Positions = slices.DeleteFunc(margin.Positions, func(p *pb.PositionMargin) bool { return symbol != "" && p.GetSymbol() != symbol })
	for _, p := range margin.GetPositions() {
		held, _ := d.book.AccountExposure(p.GetSymbol())
		// The estimate for a position that has since been closed or flipped would read as a liquidation.
		if read := d.book.Account.PositionChecks[p.GetSymbol()]; read.Difference.IsZero() && !read.Venue.Qty.IsZero() && read.Venue.Qty.Sign() != held.Qty.Sign() {
			p.LiquidationPrice = ""
		}
		mark, liquidation := dec.Of(p.GetMarkPrice()), dec.Of(p.GetLiquidationPrice())
		short := liquidation.GreaterThan(mark)
		if !held.Qty.IsZero() {
			short = held.Qty.IsNeg()
		}
		p.MarkedAt = margin.GetReadAt()
		if live, age := prices.Mark(p.GetSymbol()); live.Given && (age.MarkedAt.After(pb.Time(p.GetMarkedAt())) || mark.IsZero()) {
			mark, p.MarkPrice, p.MarkedAt = live.D, live.String(), pb.At(age.MarkedAt)
		}
		if !mark.IsPos() || !liquidation.IsPos() {
			continue
		}
		room := mark.Sub(liquidation)
		if short {
			room = room.Neg()
		}
		distance, _ := dec.Max(room, dec.D{}).Div(mark) // The mark is not 0.
		p.LiquidationDistance = distance.RoundHAZ(8).String()
	}
	return margin
}

// leverageUnset is why an order may not add risk on its symbol yet, or nil. The venue sees to it that a reduce-only one adds none.
func (d *Desk) leverageUnset(terms *model.Intent) *model.Refusal {
	if why := d.health.leverageUnset[terms.Symbol]; why != nil && !terms.ReduceOnly {
		return proto.CloneOf(why)
	}
	return nil
}

func (d *Desk) leverageReasons() (reasons []string) {
	const mostNamed = 5
	symbols := slices.Sorted(maps.Keys(d.health.leverageUnset))
	for _, symbol := range symbols[:min(len(symbols), mostNamed)] {
		reasons = append(reasons, "new risk is refused: "+d.health.leverageUnset[symbol].GetMessage())
	}
	if len(symbols) > mostNamed {
		reasons = append(reasons, fmt.Sprintf("the leverage of %d more symbols is not in force", len(symbols)-mostNamed))
	}
	return reasons
}
