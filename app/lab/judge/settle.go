package judge

import (
	"context"
	"fmt"
	"time"

	"github.com/truefill/truefill/app/lab/sandbox"
	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/pb"
)

const settlePatience = 90 * time.Second

// Settle heals the venue, and waits until the instance claims that all it shows is true. That
// is the claim to judge. If some orders never settle, it leaves them for Run to name.
func Settle(ctx context.Context, r *sandbox.Sandbox) error {
	if err := r.Sim.Heal(ctx); err != nil {
		return err
	}
	healed := time.Now()
	for retry.Sleep(ctx, 250*time.Millisecond) {
		status := r.Client.Status(ctx)
		if status.Halted() { // Nobody asked it to, and it will not resume by itself.
			return fmt.Errorf("the instance halted itself: %s", status.Accounts[0].Books.GetHalts()[0].GetReason())
		}
		claimed := status.Safe() && pb.Time(status.Accounts[0].Books.GetLastVerifiedAt()).After(healed)
		late := time.Since(healed) > settlePatience
		if !claimed && !late {
			continue
		}
		unsettled, err := anyUnsettled(ctx, r)
		if err == nil && !unsettled {
			unsettled, err = fundingOwed(ctx, r)
		}
		switch {
		case err != nil:
			return err
		case claimed && !unsettled, late && unsettled:
			return nil
		case late:
			return fmt.Errorf("the instance was not safe %s after the last fault: %q", settlePatience, status.Reasons)
		}
	}
	return context.Cause(ctx)
}

// fundingOwed says whether the instance has yet to book some funding. It reads that at its own pace, and claims nothing of it meanwhile.
func fundingOwed(ctx context.Context, r *sandbox.Sandbox) (bool, error) {
	paid, err := r.Sim.Cash(ctx)
	if err != nil || len(paid) == 0 {
		return false, err
	}
	_, payments, err := readLedger(ctx, r, func(*pb.PositionMove) {})
	return len(payments) < len(paid), err
}

func anyUnsettled(ctx context.Context, r *sandbox.Sandbox) (bool, error) {
	for order, err := range r.Client.List(ctx, &pb.ListRequest{}) {
		if err != nil || whyUnsettled(order) != "" {
			return true, err
		}
	}
	return false, nil
}
