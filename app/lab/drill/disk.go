package drill

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/truefill/truefill/pkg/base/retry"
	"github.com/truefill/truefill/pkg/store/datadir"
	"github.com/truefill/truefill/pkg/store/disk"
)

// lateOrders is how many of a drill's orders meet the full disk. As many again are lost with the damaged ledger.
func lateOrders(orders int) int { return min(20, orders/10) }

// fillDisk trades while NATS can write nothing. The cause must be named, and trading must come back with no process restarted.
func (d *drill) fillDisk(ctx context.Context) error {
	d.Progress("Trading through a full disk", int(d.traders.answered.Load()))
	free, err := d.children[datadir.NATS].FillDisk()
	d.traders.start(ctx, lateOrders(d.Orders), 0)
	if err != nil {
		d.result.Skipped = append(d.result.Skipped, "a full disk: "+err.Error())
		return nil
	}
	if _, err := d.awaitReason(ctx, disk.ErrFull.Error()); err != nil {
		return err
	}
	if err := free(); err != nil {
		return err
	}
	d.result.FullDisks++
	return d.awaitTrading(ctx)
}

// awaitReason returns the reason in the status that holds a phrase.
func (d *drill) awaitReason(ctx context.Context, phrase string) (reason string, err error) {
	err = insistOn(ctx, func() error {
		reasons := d.Client.Status(ctx).Reasons
		i := slices.IndexFunc(reasons, func(reason string) bool { return strings.Contains(reason, phrase) })
		if i < 0 {
			return fmt.Errorf("the status does not say that %s: %q", phrase, reasons)
		}
		reason = reasons[i]
		return nil
	})
	return reason, err
}

// insistOn returns the last error of a step that has not succeeded within recoveryPatience.
func insistOn(ctx context.Context, step func() error) error {
	return insistFor(ctx, recoveryPatience, step)
}

func insistFor(ctx context.Context, patience time.Duration, step func() error) error {
	for began := time.Now(); ; {
		err := step()
		if err == nil || time.Since(began) > patience || !retry.Sleep(ctx, 5*time.Millisecond+time.Since(began)/10) {
			return err
		}
	}
}
