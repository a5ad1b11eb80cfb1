package kit

import (
	"testing"
	"time"
)

func TestASlowQueryHoldsItsPlaceFromItsReply(t *testing.T) {
	l, sent := new(Core).NewLimit(2, time.Second), time.Now()
	slow, quick := Cost{Limit: l}, Cost{Limit: l}
	slow.take(sent)
	quick.take(sent.Add(time.Millisecond))
	replied := sent.Add(900 * time.Millisecond)
	l.recount("", slow.takenAt, replied)

	later := sent.Add(1100 * time.Millisecond)
	if first, second := l.take("", later), l.take("", later); !first.IsZero() || !second.Equal(replied.Add(l.window)) {
		t.Fatalf("there was room from %v and from %v; the slow reply came at %v", first, second, replied)
	}
}
