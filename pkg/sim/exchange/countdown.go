package exchange

import (
	"slices"
	"time"
)

// maxCountdowns is one for the account, and 20 for labels.
const maxCountdowns = 21

// Scope is the orders that a countdown cancels. The zero value is all.
type Scope struct {
	Class Class
	Label string
}

type countdown struct {
	Scope
	endsAt Time // On the true clock.
}

// CancelAfter starts or renews a countdown, at whose end Tick cancels the open orders in its scope, and
// returns when that will be. A wait of 0 disarms it. Countdowns run through every fault, and not through a restart.
func (x *Exchange) CancelAfter(scope Scope, wait time.Duration) (Time, error) {
	x.countdowns = slices.DeleteFunc(x.countdowns, func(c countdown) bool { return c.Scope == scope })
	switch {
	case wait <= 0:
		return 0, nil
	case len(x.countdowns) >= maxCountdowns:
		return 0, refuse(Invalid, "at most %d countdowns run at once", maxCountdowns)
	}
	x.countdowns = append(x.countdowns, countdown{scope, x.trueNow() + micros(wait)})
	return x.Now() + micros(wait), nil
}

func (x *Exchange) fireCountdowns(now Time) {
	x.countdowns = slices.DeleteFunc(x.countdowns, func(c countdown) bool {
		if now < c.endsAt {
			return false
		}
		for _, o := range x.ListOpen(Listing{Class: c.Class, Oldest: true}, Latest, nil) {
			if c.Label == "" || c.Label == o.Label {
				_, _ = x.Expire(o.Market, o.ID, CountdownEnded) // It is open, so it ends.
			}
		}
		return true
	})
}
