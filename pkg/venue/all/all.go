// Package all is the registry of venues. Adding one is a line in Adapters.
package all

import (
	"fmt"
	"strings"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/binance"
	"github.com/truefill/truefill/pkg/venue/bybit"
	"github.com/truefill/truefill/pkg/venue/okx"
)

// Adapters lists every venue. The first is the one that is simulated when none is named.
func Adapters() []venue.Adapter {
	return []venue.Adapter{
		binance.Adapter(),
		bybit.Adapter(),
		okx.Adapter(),
	}
}

// Default is the name of the first venue.
func Default() string { return Adapters()[0].Name }

// Names lists the venues as a configuration file spells them.
func Names() (names []string) {
	for _, adapter := range Adapters() {
		names = append(names, adapter.Name)
	}
	return names
}

// Named finds a venue, whatever the case of its name.
func Named(name string) (venue.Adapter, error) {
	for _, adapter := range Adapters() {
		if strings.EqualFold(adapter.Name, strings.TrimSpace(name)) {
			return adapter, nil
		}
	}
	return venue.Adapter{}, fmt.Errorf("%q is not a venue: choose from %s", name, strings.Join(Names(), ", "))
}
