package dialect

import (
	"slices"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

// Second is one second of a venue's time.
const Second = exchange.Time(1_000_000)

// Counter counts in fixed windows that are aligned to the clock.
type Counter struct {
	Limit, Used int64
	Length      exchange.Time
	start       exchange.Time
}

// Advance starts a new window if now lies outside the present one.
func (c *Counter) Advance(now exchange.Time) {
	if now < c.start || now >= c.End() {
		c.start, c.Used = now-now%c.Length, 0
	}
}

// End is when the present window ends.
func (c *Counter) End() exchange.Time { return c.start + c.Length }

// Spend counts n, and reports whether the count is still within the limit.
func (c *Counter) Spend(now exchange.Time, n int64) (within bool) {
	c.Advance(now)
	c.Used += n
	return c.Used <= c.Limit
}

// Refund takes n off the count.
func (c *Counter) Refund(n int64) { c.Used = max(0, c.Used-n) }

// Allowance is a limit over a rolling window. Those that differ in any field are counted apart.
type Allowance struct {
	Name   string
	Market *exchange.Market // Nil for a limit on the whole account.
	Limit  int
	Window exchange.Time
}

// Rolling counts allowances. Its zero value is ready.
type Rolling struct{ spent map[Allowance][]exchange.Time }

// Take grants as many of n as the allowance has room for. It also returns the room that is left, and when there will be some.
func (r *Rolling) Take(a Allowance, now exchange.Time, n int) (granted, left int, roomAt exchange.Time) {
	if r.spent == nil {
		r.spent = map[Allowance][]exchange.Time{}
	}
	// What lies ahead of a clock that has stepped back is forgotten too.
	spent := slices.DeleteFunc(r.spent[a], func(at exchange.Time) bool { return at <= now-a.Window || at > now })
	for granted < n && len(spent) < a.Limit {
		spent, granted = append(spent, now), granted+1
	}
	r.spent[a] = spent
	if left = a.Limit - len(spent); left == 0 && len(spent) > 0 {
		return granted, 0, spent[0] + a.Window
	}
	return granted, left, now
}
