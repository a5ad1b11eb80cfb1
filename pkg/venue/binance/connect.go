package binance

import (
	"context"
	"errors"
	"fmt"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/socket"
)

const (
	// sessionWeight is the cost of connecting, of logging on and of subscribing.
	sessionWeight = 2
	// openingID is the id of a connection's first call. Orders count on from it.
	openingID = 1
)

var errShutdown = errors.New("the venue's server is shutting down")

// connect opens a WebSocket API connection and, given a method, makes that signed call on it.
func (c *Client) connect(ctx context.Context, method string) (*socket.Socket, error) {
	s, err := c.dial(ctx, c.hosts.WSURL, sessionWeight)
	if err != nil {
		return nil, fmt.Errorf("connect to Binance's WebSocket API: %w", err)
	}
	if method == "" {
		return s, nil
	}
	if err := c.withClock(ctx, venue.Doubt, func() error { return c.call(ctx, s, method) }); err != nil {
		s.Close(err)
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return s, nil
}

func (c *Client) dial(ctx context.Context, url string, weight int) (*socket.Socket, error) {
	ticket, err := c.budget.Take(venue.Doubt, weight)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timing.read)
	defer cancel()
	s, err := socket.Dial(ctx, url, c.timing.socket)
	c.budget.Settle(ticket, spentIfReached(ticket, err), venue.Uncounted)
	if refused := new(socket.RefusedError); errors.As(err, &refused) {
		f := httpFailure(refused.Status, refused.Header, nil)
		return nil, c.failed(&f)
	}
	return s, err
}

// call makes a signed call on a connection that nobody reads yet.
func (c *Client) call(ctx context.Context, s *socket.Socket, method string) error {
	ticket, err := c.budget.Take(venue.Doubt, sessionWeight)
	if err != nil {
		return err
	}
	var reply frame
	reply.limits.reset()
	defer c.settle(ticket, ticket.Weight, &reply.limits)
	ctx, cancel := context.WithTimeoutCause(ctx, c.timing.read, fmt.Errorf("no reply in %s", c.timing.read))
	defer cancel()
	defer s.CloseWith(ctx)()

	request := framer{signer: signer{key: c.key}}
	request.begin(openingID, method, true)
	c.stamp(&request)
	s.Queue(request.end())
	s.Flush()
	for {
		message, err := s.Next()
		if err != nil {
			return err
		}
		// An event that beats the confirmation is dropped: the snapshot that
		// follows a subscription, or the connection being replaced, has it.
		switch err := reply.scan(message); {
		case err != nil:
		case reply.announces("serverShutdown"):
			return errShutdown
		case reply.isEvent:
		case !reply.ok():
			return c.failed(&reply.failure)
		case reply.id == openingID:
			return nil
		}
	}
}
