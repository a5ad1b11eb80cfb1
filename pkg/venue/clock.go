package venue

import (
	"sync/atomic"
	"time"
)

// Clock follows a venue's clock. Its zero value reads our own until the first
// measurement. After that it runs on monotonic time, so a step of our wall
// clock does not move it, and it errs on the slow side: a venue forgives an old
// timestamp more than an early one, and a deadline that has passed by this
// clock has passed at the venue.
type Clock struct{ last atomic.Pointer[measurement] }

type measurement struct{ ours, theirs time.Time }

// Now is the venue's time. It never blocks.
func (c *Clock) Now() time.Time {
	last := c.last.Load()
	if last == nil {
		return time.Now().Round(0)
	}
	return last.theirs.Add(time.Since(last.ours))
}

// MeasuredAt is when the last measurement ended, by our clock, or the zero time.
func (c *Clock) MeasuredAt() time.Time {
	if last := c.last.Load(); last != nil {
		return last.ours
	}
	return time.Time{}
}

// Observe records that the venue read theirs, rounded down to a millisecond,
// between our times sent and received. It returns how far the venue is ahead of us.
func (c *Clock) Observe(sent, received, theirs time.Time) time.Duration {
	if last := c.last.Load(); last != nil {
		// A slow round trip must not spoil a better estimate that it agrees with.
		estimate := last.theirs.Add(received.Sub(last.ours))
		if lead := estimate.Sub(theirs); lead > 0 && lead <= received.Sub(sent)+time.Millisecond {
			theirs = estimate
		}
	}
	c.last.Store(&measurement{ours: received, theirs: theirs})
	return theirs.Sub(received.Round(0))
}
