package truefill

import (
	"context"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/pb"
)

// CancelAll returns once the wish to cancel every matching open order is on disk.
// It leaves alone the orders that Truefill did not place.
func (c *Client) CancelAll(ctx context.Context, request *pb.CancelAllRequest) (*pb.StopReply, error) {
	return call[pb.StopReply](ctx, c, bus.CancelAll, request.GetAccount(), request.GetStrategy(), request)
}

// Halt stops the new orders of a strategy or, with none, of the account. Cancels still pass.
func (c *Client) Halt(ctx context.Context, request *pb.HaltRequest) (*pb.StopReply, error) {
	return call[pb.StopReply](ctx, c, bus.Halt, request.GetAccount(), request.GetStrategy(), request)
}

// Resume lifts one halt. The reply lists those that remain.
func (c *Client) Resume(ctx context.Context, request *pb.ResumeRequest) (*pb.StopReply, error) {
	return call[pb.StopReply](ctx, c, bus.Resume, request.GetAccount(), request.GetStrategy(), request)
}

// Heartbeat turns on a strategy's cancel-on-disconnect and keeps it from firing or, with a timeout of 0, turns it off.
func (c *Client) Heartbeat(ctx context.Context, beat *pb.Heartbeat) error {
	return c.Call(ctx, bus.Heartbeat, beat.GetAccount(), c.trader(beat.GetStrategy()), beat, &pb.OrderReply{})
}
