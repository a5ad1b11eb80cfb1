package simulation

import (
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim/exchange"
	"github.com/truefill/truefill/pkg/venue"
)

// narrowBand takes prices from half the market's to twice it.
const narrowBand = 2 * exchange.Unit

func bandOf(m *exchange.Market, side exchange.Side) venue.Band {
	band := m.BandOf(side)
	return venue.Band{Down: band.Down.Dec(), Up: band.Up.Dec()}
}

// pastTheBand is a price that would rest, were it not so far off.
func pastTheBand(m *exchange.Market, side pb.Side) exchange.Amount {
	ticks := m.Price / m.Tick
	if side == pb.Side_BUY {
		return ticks * 2 / 5 * m.Tick
	}
	return ticks * 5 / 2 * m.Tick
}

// quotes are what ingest has of the markets. Only a run with bands needs them.
func (v *venueModel) quotes() map[string]*pb.Quote {
	if !v.plan.banded && !v.quoting {
		return nil
	}
	quotes := map[string]*pb.Quote{}
	for _, m := range v.x.Markets() {
		quotes[m.Name] = &pb.Quote{Bid: m.Price.String(), Ask: m.Price.String(), At: pb.At(v.Now())}
	}
	return quotes
}

// outsideBand hears of each place that the venue refuses for its price. A later leg has cost its order by then.
func (c *checker) outsideBand(request *venue.Request) {
	if request.Leg > 0 {
		c.fail("order lost to a band: %s was cancelled for a new leg at %s, which the venue refuses", request.OrderID, request.Terms.Price)
	}
}
