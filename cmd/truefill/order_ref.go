package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/core/codec"
	"github.com/truefill/truefill/pkg/pb"
)

func refFlags(command *cobra.Command, ref *pb.OrderRef) {
	command.Flags().StringVar(&ref.Account, "account", "", "the account, if there are several")
	command.Flags().StringVar(&ref.Strategy, "strategy", "", "the strategy, if several have used the key")
	byFlag(command, &ref.By, pb.RefKind_KEY, pb.RefKind_ORDER_ID, pb.RefKind_VENUE_ORDER_ID)
}

// byFlag adds --by, which says which of these kinds a reference is.
func byFlag(command *cobra.Command, by *pb.RefKind, kinds ...pb.RefKind) {
	spell := func(name string) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	}
	var names []string
	for _, kind := range kinds {
		names = append(names, spell(kind.String()))
	}
	choices := strings.Join(names, ", ")
	command.Flags().Func("by", "read the reference only as this `kind`: "+choices, func(text string) error {
		i := slices.Index(names, spell(text))
		if i < 0 {
			return fmt.Errorf("choose from %s", choices)
		}
		*by = kinds[i]
		return nil
	})
}

// refCommand is a command about one order.
func (a *app) refCommand(command *cobra.Command, body func(context.Context, *truefill.Client, *pb.OrderRef) error) *cobra.Command {
	ref := &pb.OrderRef{}
	command.Args = one("a key, an order ID or a venue order id")
	refFlags(command, ref)
	command.RunE = a.withClient(func(ctx context.Context, client *truefill.Client, args []string) error {
		ref.Ref = args[0]
		return body(ctx, client, ref)
	})
	return command
}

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

func (a *app) explainCommand() *cobra.Command {
	return a.refCommand(&cobra.Command{
		Use:     "explain REF",
		Short:   "Show an order's timeline",
		Example: "  truefill order explain quote-17",
	}, a.explain)
}

func (a *app) explain(ctx context.Context, client *truefill.Client, ref *pb.OrderRef) error {
	found, events, err := client.Explain(ctx, ref)
	if err != nil {
		return err
	}
	if a.json {
		described := make([]extended, len(events))
		for i, event := range events {
			described[i] = extended{event, document{"kind": event.KindName(), "description": codec.Describe(event)}}
		}
		return a.printJSON(extended{found, document{"events": described}})
	}
	a.sayOrder(found, "")
	rows := [][]string{{"#", "RECORDED (UTC)", "STATUS", "WHAT HAPPENED"}}
	for _, event := range events {
		rows = append(rows, []string{
			fmt.Sprint(event.GetVersion()), pb.Time(event.GetRecordedAt()).Format(microseconds),
			event.GetStatus().String(), codec.Describe(event),
		})
	}
	a.say("")
	a.table(rows)
	if origin := found.GetOrigin(); origin == pb.Origin_LIQUIDATION || origin == pb.Origin_AUTO_DELEVERAGING || origin == pb.Origin_SETTLEMENT {
		a.say("\nFor who bore it, run: truefill replay --account %s --order %s --kind position_moved", found.GetAccount(), found.GetOrderId())
	}
	return nil
}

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
