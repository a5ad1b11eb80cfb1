package doctor

import (
	"maps"
	"strings"

	"github.com/truefill/truefill/pkg/core/valuation"
	"github.com/truefill/truefill/pkg/venue"
)

func checkLossAssets(assets []string, rules map[string]venue.Instrument) Finding {
	const check = "daily loss"
	for _, asset := range assets {
		if !valuation.Listed(asset, maps.Keys(rules)) {
			return problem(check, "the venue lists no symbol with "+asset+", so no loss can be counted in it, and that limit refuses all new risk",
				"give `daily_loss` in an asset that the venue lists, such as USDT")
		}
	}
	return fine(check, "the venue lists %s", strings.Join(assets, " and "))
}
