package bench

import (
	"context"
	"fmt"

	"github.com/truefill/truefill/pkg/audit"
	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/rig"
)

// checkBooks makes the intents again, so that the timed part keeps nothing.
func (in *instance) checkBooks(ctx context.Context, r *Result) error {
	ledger, err := in.Conn.Ledger(ctx, rig.Account)
	if err != nil {
		return err
	}
	var answers []audit.Answer
	filled := func(key string, n int) {
		intent := marketOrder(key, int64(n))
		answers = append(answers, audit.Answer{Intent: intent, OrderID: ids.Order(ledger.Prefix, rig.Account, ids.DefaultStrategy, intent.GetKey())})
	}
	for n := range idleOrders {
		filled(idleKey, n)
	}
	for n := range r.Orders {
		filled(loadKey, n+1)
	}
	verdict, err := audit.Run(ctx, in.Rig, answers)
	if err != nil {
		return err
	}
	if r.OrdersChecked = verdict.VenueOrders; verdict.Err() == nil && verdict.VenueOrders != len(answers) {
		return fmt.Errorf("%d orders were filled, and the venue has %d", len(answers), verdict.VenueOrders)
	}
	return verdict.Err()
}
