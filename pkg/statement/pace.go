package statement

import (
	"context"
	"errors"
	"time"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/retry"
	"github.com/truefill/truefill/pkg/venue"
)

const (
	// The budget would let a check use all of routine reading's share, which the reconciler needs.
	// So after its first calls it makes one a second: a fifth of a limit of 6,000 weight a minute.
	quickCalls = 30
	callGap    = time.Second

	// maxWait is longer than a rate window, and shorter than a ban.
	maxWait     = 90 * time.Second
	maxWaits    = 20
	maxFailures = 3
)

// pacer spaces a check's calls to the venue.
type pacer struct {
	// began is the start, moved on by any time that went unused.
	began   time.Time
	calls   int
	waiting func(why string)
}

func (p *pacer) turn(ctx context.Context) bool {
	if earliest := time.Now().Add(-time.Duration(p.calls) * callGap); p.began.Before(earliest) {
		p.began = earliest
	}
	p.calls++
	return retry.Sleep(ctx, time.Until(p.began.Add(time.Duration(p.calls-quickCalls)*callGap)))
}

// paced makes a call in its turn. It waits for room in the rate budget, and rides out a brief failure.
func paced[T any](ctx context.Context, p *pacer, call func() (T, error)) (result T, err error) {
	for waits, failures := 0, 0; p.turn(ctx); {
		result, err = call()
		pause := callGap
		full, isFull := errors.AsType[*venue.BudgetError](err)
		refusal, refused := errors.AsType[*pb.Refusal](err)
		switch {
		case isFull:
			if pause, waits = time.Until(full.Until), waits+1; pause > maxWait || waits > maxWaits {
				return result, err
			}
			p.waiting("waiting for the rate budget")
		case err == nil, errors.Is(err, venue.ErrUnknownSymbol), refused && !refusal.GetRetryable():
			return result, err
		default:
			if failures++; failures == maxFailures {
				return result, err
			}
		}
		retry.Sleep(ctx, pause)
	}
	return result, ctx.Err()
}
