package bench

import (
	"testing"
	"time"
)

func TestPercentile(t *testing.T) {
	var times []time.Duration
	for d := time.Duration(200); d > 0; d-- {
		times = append(times, d)
	}
	if p50, p99 := percentile(times, 50), percentile(times, 99); p50 != 100 || p99 != 198 {
		t.Errorf("p50 is %d and p99 is %d", p50, p99)
	}
}
