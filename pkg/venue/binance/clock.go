package binance

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/truefill/truefill/pkg/venue"
)

// turn is a lock whose wait ends with a context.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }

// Now is the venue's clock, as last measured.
func (c *Client) Now() time.Time { return c.clock.Now() }

// measure reads the venue's clock, unless that has been done after the given time.
func (c *Client) measure(ctx context.Context, priority venue.Priority, after time.Time) error {
	if c.clock.MeasuredAt().After(after) {
		return nil
	}
	// One timeout covers the wait too, or callers would queue up behind a silent venue.
	ctx, cancel := context.WithTimeout(ctx, c.timing.read)
	defer cancel()
	if err := c.measuring.take(ctx); err != nil {
		return err
	}
	defer c.measuring.release()
	if c.clock.MeasuredAt().After(after) {
		return nil
	}
	sent := time.Now()
	body, err := c.get(ctx, priority, getTime, nil)
	received := time.Now()
	if err != nil {
		return err
	}
	var reply struct {
		ServerTime jsontext.Value `json:"serverTime"`
	}
	if json.Unmarshal(body, &reply) != nil || value(reply.ServerTime).time().IsZero() {
		return errors.New("the venue's time cannot be read")
	}
	c.budget.SetOffset(c.clock.Observe(sent, received, value(reply.ServerTime).time()))
	return nil
}

func (c *Client) freshenClock(ctx context.Context, priority venue.Priority) error {
	return c.measure(ctx, priority, time.Now().Add(-c.timing.clock))
}

// withClock makes a signed call that is safe to repeat, and repeats it once if our clock was wrong.
func (c *Client) withClock(ctx context.Context, priority venue.Priority, call func() error) error {
	if err := c.freshenClock(ctx, priority); err != nil {
		return err
	}
	if err := call(); !isSkew(err) {
		return err
	}
	if err := c.measure(ctx, priority, time.Now()); err != nil {
		return err
	}
	return call()
}

// keepClock measures the clock when it is old, and at once when the venue says that it is wrong.
func (c *Client) keepClock(ctx context.Context) {
	tick := time.NewTicker(c.timing.clock / 12)
	defer tick.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			err = c.freshenClock(ctx, venue.Doubt)
		case <-c.skewed:
			// Cancels cannot be signed without it.
			err = c.measure(ctx, venue.Cancel, time.Now())
			// A burst of refusals needs only one measurement.
			select {
			case <-ctx.Done():
			case <-time.After(skewWait):
			}
		}
		if err != nil {
			c.log.Debug("cannot measure Binance's clock", "error", err)
		}
	}
}
