package main

import (
	"context"

	"github.com/spf13/cobra"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

func (a *app) resolveCommand() *cobra.Command {
	var reason string
	command := a.refCommand(&cobra.Command{
		Use:     "resolve REF --reason R",
		Short:   "Record that an order in doubt was never placed, or that a stale one is gone",
		Long:    "Ends an order in doubt, or one that REST has long stopped showing, on an operator's word.\nIf the venue later shows the order, it is booked after all.",
		Example: `  truefill order resolve quote-17 --reason "not in the exchange's order history"`,
	}, func(ctx context.Context, client *truefill.Client, ref *pb.OrderRef) error {
		reply, err := client.Resolve(ctx, ref, reason)
		if err != nil {
			return err
		}
		return a.showOrder(reply.GetOrder(), "Recorded.", document{"repeated": reply.GetRepeated()})
	})
	command.Flags().StringVar(&reason, "reason", "", "how you know; kept in the ledger")
	require(command, "reason")
	return command
}
