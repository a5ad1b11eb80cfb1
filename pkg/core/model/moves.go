package model

import (
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// PositionMove hands a part of a position, or of its costs, from one owner to another. Only opening inventory changes the account's sum.
type PositionMove struct {
	kind
	Cause pb.PositionMove_Cause
	// From and To are strategies. Empty is the unassigned position.
	Symbol, From, To string
	// Qty is what To gains and From loses, as if traded at Price. To also takes over Fee, and receives Cash. Both are in the quote asset.
	Qty, Price, Fee, Cash dec.D `schema:"omitzero"`
	// What is being shared: a trade, or a cash entry.
	OrderID   OrderID
	TradeID   TradeID
	EntryID   string
	VenueTime time.Time
	// Reverses means that it takes back some of an earlier move. Its amounts have the opposite signs.
	Reverses    bool
	Key, Reason string
	// OpeningQty is the part of Qty that comes from the balance, so the unassigned position does not lose it. It is negative in an undoing, and From is empty.
	OpeningQty dec.D `schema:"omitzero"`
	// Unpriced means that the trades are still being fetched, so there is no Price.
	Unpriced bool
	// Strategy is set only in the feed, to the one whose copy this is.
	Strategy string
}
