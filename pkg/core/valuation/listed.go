package valuation

import (
	"iter"

	"github.com/truefill/truefill/pkg/core/model"
)

// Listed reports whether any of a venue's symbols has an asset. Without one, no profit can ever be counted in it.
func Listed(asset string, symbols iter.Seq[string]) bool {
	for symbol := range symbols {
		if base, quote := model.Assets(symbol); asset == base || asset == quote {
			return true
		}
	}
	return false
}
