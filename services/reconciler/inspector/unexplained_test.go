package inspector

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/truefill/truefill/pkg/account"
	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/venue"
)

// unlistable is a venue whose history of orders cannot be read.
type unlistable struct {
	orderless
	err                error
	listings, recorded int
}

func (u *unlistable) OrdersSince(context.Context, string, time.Time) (venue.Orders, error) {
	u.listings++
	return venue.Orders{}, u.err
}

func (u *unlistable) Tell(_ context.Context, _ string, envelope *pb.Envelope) error {
	if envelope.GetUnreadable() != nil {
		u.recorded++
	}
	return nil
}

func TestOnlyAHistoryThatIsTooLongIsGivenUpAndThatIsRecorded(t *testing.T) {
	for err, want := range map[error][2]int{venue.ErrTooLong: {1, 1}, errors.New("a timeout"): {3, 0}} {
		v := &unlistable{err: err}
		in := New(account.Settings{Name: "a"}, book.New("a", nil, nil), v, v)
		in.symbol("BTC-USDT").recheckFrom = time.Now()
		for range 3 {
			(&round{Inspector: in, ctx: t.Context(), inboxCtx: t.Context()}).recheck()
		}
		if got := [2]int{v.listings, v.recorded}; got != want {
			t.Errorf("%v: the listings and anomalies are %v, want %v", err, got, want)
		}
	}
}
