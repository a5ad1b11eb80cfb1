package desk

import (
	"fmt"
	"testing"
	"time"
)

func TestDeadTimersAreDroppedAndLiveOnesFire(t *testing.T) {
	var all timers
	start := time.Unix(1000, 0)
	for i := range 10_000 {
		if all.schedule(fmt.Sprint(i), start.Add(-time.Duration(i))); i%1000 != 0 {
			all.schedule(fmt.Sprint(i), time.Time{})
		}
	}
	if len(all.queue) > 2*maxDeadTimers {
		t.Errorf("%d timers wait for 10 orders", len(all.queue))
	}
	for want := 9000; want >= -1000; want -= 1000 {
		if got, found := all.pop(start); found != (want >= 0) || (found && got != fmt.Sprint(want)) {
			t.Fatalf("got %q, want %d", got, want)
		}
	}
}
