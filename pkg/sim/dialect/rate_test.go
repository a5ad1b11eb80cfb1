package dialect

import (
	"fmt"
	"testing"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

func TestRollingWindow(t *testing.T) {
	var r Rolling
	a := Allowance{Name: "place", Limit: 5, Window: 100}
	for _, c := range []struct {
		now  exchange.Time
		n    int
		want string
	}{{1000, 3, "3 2 1000"}, {1050, 3, "2 0 1100"}, {1099, 1, "0 0 1100"}, {1100, 4, "3 0 1150"}, {900, 1, "1 4 900"}} {
		if got := fmt.Sprint(r.Take(a, c.now, c.n)); got != c.want {
			t.Errorf("%d at %d: got %s, want %s", c.n, c.now, got, c.want)
		}
	}
}

func TestOutWritesSignedAmounts(t *testing.T) {
	got := Out("[").Amount("", 0).Next().Amount("", -100*exchange.Unit).Next().Amount("", -exchange.Unit/20).Next().Amount("", 1).Raw("]")
	if want := `["0","-100","-0.05","0.00000001"]`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
