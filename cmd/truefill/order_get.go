package main

import (
	"context"

	"github.com/spf13/cobra"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

func (a *app) getCommand() *cobra.Command {
	return a.refCommand(&cobra.Command{
		Use:     "get REF",
		Short:   "Show an order, by its key, order ID or venue order id",
		Example: "  truefill order get rebal-0314-BTC --json",
	}, func(ctx context.Context, client *truefill.Client, ref *pb.OrderRef) error {
		order, err := client.Get(ctx, ref)
		if err != nil {
			return err
		}
		return a.showOrder(order, "", nil)
	})
}
