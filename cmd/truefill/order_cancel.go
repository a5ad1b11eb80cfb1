package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

const confirmationPatience = time.Second

func (a *app) cancelCommand() *cobra.Command {
	return a.refCommand(&cobra.Command{
		Use:   "cancel REF",
		Short: "Cancel an order",
		Long: "Succeeds once the cancel is on disk. It waits a second for the venue to confirm,\n" +
			"and prints the order as it then is. Cancelling again changes nothing.",
		Example: "  truefill order cancel quote-17",
	}, a.cancel)
}

func (a *app) cancel(ctx context.Context, client *truefill.Client, ref *pb.OrderRef) error {
	reply, err := client.Cancel(ctx, ref)
	if err != nil {
		return err
	}
	order := reply.GetOrder()
	if !order.GetStatus().Final() {
		brief, stop := context.WithTimeout(ctx, confirmationPatience)
		defer stop()
		if ended, err := client.Wait(brief, truefill.Ref(order)); err == nil {
			order = ended
		} else {
			order = refresh(ctx, client, order)
		}
	}
	status := order.GetStatus()
	tooLate := reply.GetTooLate() || (status.Final() && status != pb.Status_CANCELED)
	headline := "The cancel is accepted. The venue has not confirmed it, so the order may still fill."
	switch {
	case tooLate:
		headline = fmt.Sprintf("Too late: the order is %s, with %s executed.", status, order.GetExecutedQty())
	case status == pb.Status_CANCELED && reply.GetRepeated():
		headline = "Already cancelled."
	case status == pb.Status_CANCELED:
		headline = "Cancelled."
	}
	return a.showOrder(order, headline, document{"repeated": reply.GetRepeated(), "too_late": tooLate})
}
