package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/truefill/truefill/pkg/book"
	"github.com/truefill/truefill/pkg/ids"
	"github.com/truefill/truefill/pkg/ledger"
	"github.com/truefill/truefill/pkg/pb"
)

// ledgerPatience bounds one reading of the ledger's open orders.
const ledgerPatience = 5 * time.Second

// ledgerOf finds an account's ledger. Beside an error it is nil.
func (p *panicRun) ledgerOf(ctx context.Context, account string) (_ *ledger.Source, release func(), _ error) {
	ledgers, release, err := p.findLedgers(ctx, p.settings)
	if i := slices.IndexFunc(ledgers, func(l ledger.Source) bool { return l.Account == account && isPrefix(l.Prefix) }); i >= 0 {
		return &ledgers[i], release, nil
	}
	return nil, release, cmp.Or(err, fmt.Errorf("account %s has no ledger", account))
}

func (p *panicRun) ledgerPrefix(ctx context.Context, account string) (string, error) {
	source, release, err := p.ledgerOf(ctx, account)
	defer release()
	if err != nil {
		return "", err
	}
	return source.Prefix, nil
}

// recordedOrders lists the orders that the ledger has as open. With the ledger out of reach, the services' snapshots stand in.
func (p *panicRun) recordedOrders(ctx context.Context, account string) ([]*pb.Report, error) {
	cache := p.dir.Path("cache")
	b, err := within(ctx, ledgerPatience, func(ctx context.Context) (*book.Book, error) {
		source, release, err := p.ledgerOf(ctx, account)
		defer release()
		if err != nil {
			return nil, err
		}
		return book.Peek(ctx, cache, account, source)
	})
	if b == nil {
		if b, _ = briefly(ctx, func(ctx context.Context) (*book.Book, error) { return book.Peek(ctx, cache, account, nil) }); b == nil {
			return nil, err
		}
	}
	var reports []*pb.Report
	for o := range b.Unsettled() {
		if leg := o.LiveLeg(); !o.External && !o.Status.Final() {
			reports = append(reports, &pb.Report{
				Symbol: o.Intent.GetSymbol(), ClientOrderId: ids.Client(o.ID, o.LiveLegNumber()), VenueOrderId: leg.VenueOrderID,
				Side: o.Intent.GetSide(), Qty: leg.Qty.String(), Price: leg.Price, Status: leg.VenueStatus, CumQty: leg.Executed().String(),
			})
		}
	}
	return reports, err
}
