package binance

import (
	"errors"
	"testing"

	"github.com/truefill/truefill/pkg/sim"
	"github.com/truefill/truefill/pkg/venue"
)

func TestAProcessThatStartsInABusyMinuteLearnsTheLimit(t *testing.T) {
	for _, spent := range []int{assumedWeight * 95 / 100, 3 * assumedWeight} {
		m := newMarket(t, sim.Options{})
		for range spent / getOpenOrders.weight {
			_, err := m.OpenOrders(t.Context())
			check(t, err)
		}
		restarted := m.login(m.server.Credentials().APIKey, m.server.Credentials().APISecret)
		_, err := restarted.Order(t.Context(), venue.Poll, venue.OrderRef{Symbol: "BTC-USDT", VenueOrderID: "1"})
		if _, limit := restarted.Budget.Usage(); !errors.Is(err, venue.ErrNotFound) || limit <= 10*assumedWeight {
			t.Errorf("with %d spent by others, a lookup gave %v, and the limit is %d", spent, err, limit)
		}
	}
}
