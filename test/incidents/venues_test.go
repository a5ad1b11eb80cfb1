package incidents_test

import (
	"flag"
	"testing"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/all"
)

var venueName = flag.String("venue", all.Default(), "the venue that the cases run on")

func venueOf(t *testing.T) venue.Adapter {
	t.Helper()
	return must(all.Named(*venueName))(t)
}
