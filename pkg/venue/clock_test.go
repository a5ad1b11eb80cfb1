package venue

import (
	"testing"
	"time"
)

func TestClockErrsSlowAndKeepsABetterEstimate(t *testing.T) {
	var c Clock
	ours := time.Now()
	observe := func(sent, received, theirs time.Duration) time.Duration {
		return c.Observe(ours.Add(sent), ours.Add(received), ours.Round(0).Add(theirs))
	}
	const ms = time.Millisecond
	if got := observe(0, 10*ms, time.Hour+5*ms); got != time.Hour-5*ms {
		t.Errorf("the first offset is %s", got)
	}
	if got := observe(time.Second, 4*time.Second, time.Hour+time.Second); got != time.Hour-5*ms {
		t.Errorf("a slow round trip moved the offset to %s", got)
	}
	if got := observe(5*time.Second, 5*time.Second+10*ms, 5*time.Second); got != -10*ms {
		t.Errorf("after the venue's clock stepped back, the offset is %s", got)
	}
}
