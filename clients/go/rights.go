package truefill

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// rights ends the tries that NATS has refused. The server reports that on the
// connection, and would leave the request itself to time out.
type rights struct {
	mu    sync.Mutex
	tries map[*try]struct{}
	// lockedOut holds from a refused login until one succeeds.
	lockedOut bool
}

type try struct {
	subject   string
	cancel    context.CancelFunc
	forbidden bool
}

func (r *rights) begin(subject string, cancel context.CancelFunc) *try {
	t := &try{subject: subject, cancel: cancel}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tries[t] = struct{}{}
	return t
}

// end returns a try's error, or the refusal that lies behind it.
func (r *rights) end(t *try, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tries, t)
	switch {
	case err != nil && t.forbidden:
		return nats.ErrPermissionViolation
	case r.lockedOut && errors.Is(err, nats.ErrReconnectBufExceeded):
		return nats.ErrAuthorization
	}
	return err
}

// noticeError ignores a slow subscription, as waits poll for whatever it drops.
func (r *rights) noticeError(_ *nats.Conn, _ *nats.Subscription, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lockedOut = r.lockedOut || errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthRevoked)
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	for t := range r.tries {
		if strings.Contains(err.Error(), `Publish to "`+t.subject+`"`) {
			t.forbidden = true
			t.cancel()
		}
	}
}

func (r *rights) noticeLogin(*nats.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lockedOut = false
}
