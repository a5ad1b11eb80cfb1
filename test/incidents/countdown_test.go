package incidents_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/pb"
)

func TestNoOrderLeavesBeforeTheCountdownRuns(t *testing.T) {
	t.Parallel()
	var allowed atomic.Bool
	r := prepare(t, usingVenue("okx"), func(r *rig) {
		r.settings.CancelAfter = 10 * time.Second
		r.intercept = func(w http.ResponseWriter, call *http.Request, venue http.Handler) {
			if strings.HasSuffix(call.URL.Path, "/cancel-all-after") && !allowed.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			venue.ServeHTTP(w, call)
		}
	})
	r.run(allServices...)
	r.awaitReason("the cancel countdown could not be renewed")
	r.awaitReason("the venue's cancel countdown is not running")
	_, err := r.client.Place(r.ctx, resting("early", sol))
	refused(t, err, pb.CodeVenueUnavailable)

	allowed.Store(true)
	r.awaitSafe()
	r.rest("protected", sol)
	r.converge(1)
}
