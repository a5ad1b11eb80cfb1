package binance

import (
	"context"

	"github.com/truefill/truefill/pkg/venue/kit"
	"github.com/truefill/truefill/pkg/venue/socket"
)

// sessionWeight is the cost of connecting, of logging on and of subscribing.
const sessionWeight = 2

// openingID is the id of a connection's first call.
const openingID = 1

// connect opens a WebSocket API connection and, given a method, makes that signed call on it.
func (c *Client) connect(ctx context.Context, method string) (*socket.Socket, error) {
	cost := kit.Cost{Weight: sessionWeight}
	if method == "" {
		return c.Connect(ctx, c.hosts.WSURL, cost)
	}
	var reply frame
	return c.Connect(ctx, c.hosts.WSURL, cost, kit.Step{
		Name: method, Weight: sessionWeight, Figures: &reply.limits,
		Message: func() []byte {
			request := framer{signer: signer{key: c.key}}
			request.begin(openingID, method, true)
			c.stamp(&request)
			return request.end()
		},
		Reply: func(message []byte) (bool, error) {
			switch readable := reply.scan(message) == nil; {
			case readable && reply.announces("serverShutdown"):
				return false, kit.ErrReplace
			case !readable || reply.isEvent:
				return false, nil
			case !reply.ok():
				return false, c.failed(&reply.failure)
			}
			return reply.id == openingID, nil
		},
	})
}
