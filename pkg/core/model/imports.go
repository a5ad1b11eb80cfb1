package model

import (
	"time"

	"github.com/truefill/truefill/pkg/core/dec"
	"github.com/truefill/truefill/pkg/pb"
)

// ImportedTrade is a trade from before the ledger began. It brings its profit and its fees, and moves no position.
type ImportedTrade struct {
	kind
	// Strategy is empty for the unassigned position.
	Symbol, Strategy string
	Side             Side
	VenueOrderID     VenueOrderID
	Origin           Origin
	Trade            Trade
	// RealizedPnl is by average cost over the imported history, before fees.
	RealizedPnl dec.D
}

// Name is what an imported trade is remembered under, so that it is booked once.
func (t *ImportedTrade) Name() string {
	return "imported " + t.Symbol + " " + string(t.VenueOrderID) + " " + string(t.Trade.TradeID)
}

// ImportedCash is a perpetual's funding, or its other cash, from before the ledger began.
type ImportedCash struct {
	kind
	Strategy string
	Entry    CashEntry
}

// ImportSettled joins a symbol's imported history to the positions that the ledger began with.
type ImportSettled struct {
	kind
	Symbol, Strategy string
	// Qty is what the strategy gets, and Cost its cost: spot inventory that no position held yet, or
	// the perpetual's position that the ledger began with. The next event books it.
	Qty, Cost dec.D
	// RealizedPnl is what the imported trades' own figures lack, as when a longer history changes their cost.
	RealizedPnl dec.D
}

// Recosts means that Cost, with no Qty, is what the position's cost and its realised profit both lack.
func (s *ImportSettled) Recosts() bool { return s.Qty.IsZero() && !s.Cost.IsZero() }

// ImportState is what has been imported on one symbol.
type ImportState struct {
	Strategy string
	// SettledTrades are those of the Trades that the last settlement covered.
	Trades, SettledTrades  uint64
	Oldest                 time.Time
	Qty, Cost, RealizedPnl dec.D
	// UnvaluedFees had no price at their import, and stay so.
	UnvaluedFees map[string]dec.D
	// OpeningQty came from before the ledger with no import: an inherited perpetual, or opening inventory.
	OpeningQty, OpeningCost dec.D
}

// OfPerpetual reports whether an entry is a part of a perpetual's profit. Any other only explains a balance.
func (c *CashEntry) OfPerpetual() bool {
	_, quote := Assets(c.Symbol)
	return IsPerpetual(c.Symbol) && (c.Kind <= pb.CashEntry_FUNDING || (c.Asset == quote && c.Kind != pb.CashEntry_TRANSFER))
}

// JustBefore dates what the account had before its ledger began.
func (o AccountOpened) JustBefore() time.Time { return o.VenueTime.Add(-time.Millisecond) }
