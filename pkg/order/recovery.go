package order

import (
	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// A ledger that has lost its tail lacks orders and legs that the venue shows under our client ids.

// Unclaimed reports whether the order was recovered, and its key has not been repeated since.
func (o *Order) Unclaimed() bool { return o.Recovered && o.Intent.GetKey() == "" }

// reclaim gives a recovered order the strategy and key that its ID was derived from.
func (d *decision) reclaim(intent *pb.Intent) *pb.Refusal {
	shown := proto.CloneOf(d.Intent)
	shown.SelfTrade = intent.GetSelfTrade() // Reports do not carry it.
	if len(d.Legs) > 1 || shown.GetQuoteQty() != "" {
		shown.Qty, shown.Price = intent.GetQty(), intent.GetPrice() // The venue shows others than were asked for.
	}
	refusal := conflict(d.ID, shown, intent)
	if refusal == nil {
		d.note(&pb.Event{Kind: &pb.Event_Reclaimed{Reclaimed: intent}})
	}
	return refusal
}

// recoverLegs opens the legs up to the one reported. Only its own terms are known.
func (d *decision) recoverLegs(in Report) {
	for d.LiveLegNumber() < in.Leg {
		opened := &pb.LegOpened{Leg: d.LiveLegNumber() + 1}
		if opened.GetLeg() == in.Leg {
			opened.Qty, opened.Price = in.GetQty(), in.GetPrice()
		}
		d.note(&pb.Event{Kind: &pb.Event_LegOpened{LegOpened: opened}})
	}
}

// recoverTotal adds to the order's quantity what an earlier leg turns out to have executed before it was replaced.
func (d *decision) recoverTotal(executed dec.D) {
	if executed.IsPos() {
		d.amended("", d.Qty.Add(executed), d.Price, d.LiveLeg().Qty)
	}
}
