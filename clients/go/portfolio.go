package truefill

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/pb"
)

const progressPoll = 200 * time.Millisecond

// Transfer moves a quantity from one strategy's position to another's. Nothing is sent to the venue. It needs a key.
func (c *Client) Transfer(ctx context.Context, request *pb.TransferRequest) (*pb.TransferReply, error) {
	return call[pb.TransferReply](ctx, c, api.Transfer, request.GetAccount(), "", request)
}

// Flatten cancels open orders and then closes positions, also while halted. It returns once that has begun.
// It needs a key, and a repeat of the key says how far it has come.
func (c *Client) Flatten(ctx context.Context, request *pb.FlattenRequest) (*pb.FlattenReply, error) {
	return call[pb.FlattenReply](ctx, c, api.Flatten, request.GetAccount(), request.GetStrategy(), request)
}

// FlattenAndWait is Flatten, and then waits until that is Done: see whether it is Flat, or what is Remaining. It outlasts
// outages. When it returns both a reply and an error, the flatten has begun and the wait was cut short.
func (c *Client) FlattenAndWait(ctx context.Context, request *pb.FlattenRequest) (*pb.FlattenReply, error) {
	first, err := c.Flatten(ctx, request)
	if err != nil || request.GetDryRun() {
		return first, err
	}
	look := proto.CloneOf(request)
	look.DryRun, look.Stop = true, false // Asked so, it cannot begin another.
	return untilDone(ctx, c, first, func() (*pb.FlattenReply, error) {
		reply, err := c.Flatten(ctx, look)
		if err != nil {
			return nil, err
		}
		if !reply.GetRepeated() {
			return nil, pb.Refuse(pb.CodeFlattenNotFound, "the ledger no longer has the flatten: it may have been restored from a backup")
		}
		reply.Repeated, reply.DryRun = first.GetRepeated(), false
		return reply, nil
	})
}

// ReconcileAndWait is Reconcile, and then waits for the pass as FlattenAndWait does for its flatten.
func (c *Client) ReconcileAndWait(ctx context.Context, request *pb.ReconcileRequest) (*pb.ReconcileReply, error) {
	first, err := c.Reconcile(ctx, request)
	if err != nil {
		return nil, err
	}
	look := &pb.ReconcileRequest{Account: request.GetAccount(), Ticket: first.GetTicket()}
	return untilDone(ctx, c, first, func() (*pb.ReconcileReply, error) { return c.Reconcile(ctx, look) })
}

func untilDone[R interface{ GetDone() bool }](ctx context.Context, c *Client, last R, look func() (R, error)) (R, error) {
	for !last.GetDone() {
		if !retry.Sleep(ctx, progressPoll) {
			return last, ctx.Err()
		}
		reply, err := look()
		if refusal, refused := errors.AsType[*pb.Refusal](err); err == nil {
			last = reply
		} else if c.nats.IsClosed() || (refused && !refusal.GetRetryable()) {
			return last, err
		}
	}
	return last, nil
}

// Reconcile asks for the account to be compared with the venue now, and returns at once.
func (c *Client) Reconcile(ctx context.Context, request *pb.ReconcileRequest) (*pb.ReconcileReply, error) {
	return call[pb.ReconcileReply](ctx, c, api.Reconcile, request.GetAccount(), "", request)
}

// Acknowledge records an operator's word on a divergence or an anomaly, in the credential's name.
func (c *Client) Acknowledge(ctx context.Context, request *pb.AcknowledgeRequest) (*pb.AcknowledgeReply, error) {
	return call[pb.AcknowledgeReply](ctx, c, api.Acknowledge, request.GetAccount(), "", request)
}

func stopsFlattens(request api.Marshaler) bool {
	flatten, _ := request.(*pb.FlattenRequest)
	halt, _ := request.(*pb.HaltRequest)
	return flatten.GetStop() || halt.GetStopFlattens()
}
