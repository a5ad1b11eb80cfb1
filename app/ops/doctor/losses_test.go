package doctor

import (
	"testing"

	"github.com/truefill/truefill/pkg/venue"
)

func TestALossLimitNeedsAnAssetThatTheVenueLists(t *testing.T) {
	rules := map[string]venue.Instrument{"BTC-USDT-PERP": {}, "ETH-BTC": {}}
	finds(t, []Finding{checkLossAssets([]string{"ETH", "USDT"}, rules)}, "daily loss", OK, "ETH and USDT")
	finds(t, []Finding{checkLossAssets([]string{"USD", "USDT"}, rules)}, "daily loss", Problem, "no symbol with USD,")
}
