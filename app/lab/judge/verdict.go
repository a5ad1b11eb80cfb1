// Package judge judges an instance's books against the simulator's own record.
// It uses none of the product's rules or arithmetic, so that one mistake cannot hide in both.
package judge

import (
	"fmt"
	"slices"
	"strings"
)

// maxOffenders is how many of each kind a verdict names.
const maxOffenders = 5

// Verdict counts what is wrong. All must be 0.
type Verdict struct {
	// Venue orders beyond the first under one client order id, and legs that
	// were live beside the one before, or went past their amend's total.
	DuplicateOrders int `json:"duplicate_orders"`
	// Venue trades that the ledger or ClickHouse lacks.
	LostFills int `json:"lost_fills"`
	// Trades in either that the venue never made, or that are there twice.
	PhantomFills int `json:"phantom_fills"`
	// Orders that differ from the venue's record, or from what their caller was told.
	WrongStates int `json:"wrong_states"`
	// Orders that are still pending, in doubt, disputed, stale or short of trades.
	Unsettled int `json:"unsettled"`
	// Payments of funding that the ledger or ClickHouse lacks, has twice, or has beyond the venue's record.
	WrongFunding int `json:"wrong_funding"`
	// Perpetuals whose position, profit, fees or funding differ from the venue's record, or that are disputed.
	WrongPositions int `json:"wrong_positions"`
	// Forced trades and funding that did not reach the strategies pro rata, and strategies whose position or funding
	// is not the sum of their trades and shares.
	WrongShares int `json:"wrong_shares"`
	// Protective orders that ended unasked, exits that were refused, and positions that do not say that they are unprotected.
	LostProtection int `json:"lost_protection"`
	// Offenders describes the first few of each kind.
	Offenders []string `json:"offenders"`

	// What was compared.
	VenueOrders int `json:"venue_orders"`
	// VenueLegs counts the venue orders that replaced another.
	VenueLegs  int `json:"venue_legs"`
	VenueFills int `json:"venue_fills"`
	// VenueForced counts the liquidations and deleveragings among the venue orders.
	VenueForced    int `json:"venue_forced"`
	VenueFunding   int `json:"venue_funding"`
	VenuePositions int `json:"venue_positions"`
	// VenueStops counts the protective orders among the venue orders.
	VenueStops int  `json:"venue_stops"`
	ClickHouse bool `json:"clickhouse"`
}

// Err is nil if nothing is wrong.
func (v Verdict) Err() error {
	if len(v.Offenders) == 0 {
		return nil
	}
	return fmt.Errorf("the books differ from the simulator's record: %s", strings.Join(v.Offenders, "; "))
}

func (v *Verdict) blame(count *int, kind, format string, args ...any) {
	if *count++; *count <= maxOffenders {
		v.Offenders = append(v.Offenders, kind+": "+fmt.Sprintf(format, args...))
		slices.Sort(v.Offenders)
	}
}

func (v *Verdict) wrong(format string, args ...any) {
	v.blame(&v.WrongStates, "wrong state", format, args...)
}
