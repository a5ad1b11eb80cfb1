package earlier

import (
	"context"
	"errors"

	"github.com/truefill/truefill/pkg/core/book"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/store/ledger"
)

// recostTries bounds the race with a strategy that goes on trading.
const recostTries = 50

// Records opens the account's ledger as it now stands.
type Records func() (*ledger.Ledger, error)

// recost gives each spot position the average cost that it would have, had the imported coins been there from the start.
func (m *importer) recost(ctx context.Context, records Records) error {
	if len(m.heldSpot) == 0 {
		return nil
	}
	m.doing("reading the ledger's own trades")
	var recount *book.Recount
	for left, tries := m.heldSpot, 1; len(left) > 0; {
		now, err := records()
		if err != nil {
			return err
		}
		if recount == nil {
			recount = book.NewRecount(m.Account, now.Start(), m.Strategy, m.heldSpot)
		}
		if err := now.CatchUp(ctx, recount.Position(), recount.ApplyRecord); err != nil {
			return err
		}
		if qty, cost, gap := recount.Gap(m.Strategy, left[0]); !gap.IsZero() {
			_, err = m.step(ctx, &pb.ImportRequest{Symbol: left[0], Ending: &pb.ImportRequest_Ending{Qty: qty.String(), Cost: cost.String(), RealizedPnl: gap.String()}})
		}
		var refusal *pb.Refusal
		switch {
		case err == nil:
			left, tries = left[1:], 1
		case errors.As(err, &refusal) && refusal.GetCode() == pb.CodeKeyConflict && tries < recostTries:
			tries++
		default:
			return err
		}
	}
	return nil
}
