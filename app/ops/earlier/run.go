package earlier

import (
	"context"
	"errors"
	"fmt"

	"github.com/truefill/truefill/app/config"
	"github.com/truefill/truefill/app/ops/installation"
	"github.com/truefill/truefill/app/ops/orders"
	"github.com/truefill/truefill/pkg/store/ledger"
	"github.com/truefill/truefill/pkg/venue"
)

// Run imports into the account that options name, or else into all. Beside an error it returns those that it finished.
func Run(ctx context.Context, in installation.Installation, fsm Ledger, options Options) ([]Report, error) {
	c, err := in.Config()
	if err != nil {
		return nil, err
	}
	accounts, err := in.AccountsToCheck(c, options.Account)
	if err != nil {
		return nil, err
	}
	conn, err := in.DialBus(c)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	reports := []Report{}
	// With several symbols, passing over an account would leave out the others there.
	lacks := func(err error) bool { return len(options.Symbols) == 1 && errors.Is(err, venue.ErrUnknownSymbol) }
	err = orders.EachWithSymbol(accounts, lacks, func(account config.Account) error {
		options.Account = account.Name
		from, done, err := in.OpenVenue(ctx, c, account, false)
		defer done()
		records := func() (*ledger.Ledger, error) { return ledger.Find(ctx, conn, account.Name) }
		var report Report
		if err == nil {
			report, err = Import(ctx, fsm, records, from, options)
		}
		if err != nil {
			return fmt.Errorf("account %s: %w", account.Name, err)
		}
		reports = append(reports, report)
		return nil
	})
	return reports, err
}
