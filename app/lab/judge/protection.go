package judge

import (
	"slices"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/sim"
)

// protectiveOrder wants a stop that reached the venue to rest there still, unless it was cancelled by hand.
func (j *judge) protectiveOrder(name string, order *pb.Order, answer Answer, theirs *sim.Order) {
	if !answer.Protects || theirs == nil {
		return
	}
	j.VenueStops++
	of := owner{order.GetStrategy(), order.GetSymbol()}
	switch {
	case order.GetCancelRequested() || (!open(theirs) && !answer.Pulled):
		j.blame(&j.LostProtection, "lost protection", "%s is %s at the venue, and its strategy never asked for that", name, theirs.Status)
	case answer.Pulled:
		j.unprotected[of] = true
	case !order.GetProtective():
		j.blame(&j.LostProtection, "lost protection", "%s does not count as protective", name)
	}
}

// protection wants every exit to have been accepted, and each position whose stops were pulled to say so.
func (j *judge) protection(answers []Answer, positions []*pb.Holding) {
	for _, answer := range answers {
		if answer.ExitRefused {
			j.blame(&j.LostProtection, "lost protection", "the exit %q was refused while its strategy's heartbeat had lapsed", answer.Intent.GetKey())
		}
	}
	for of := range j.unprotected {
		if !slices.ContainsFunc(positions, func(h *pb.Holding) bool {
			return of == owner{h.GetStrategy(), h.GetSymbol()} && h.GetUnprotectedSince() != nil
		}) {
			j.blame(&j.LostProtection, "lost protection", "%s of %s has no stop left, and does not say so", of.symbol, of.strategy)
		}
	}
}
