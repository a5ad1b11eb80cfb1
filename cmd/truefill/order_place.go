package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/pb"
)

type placeFlags struct {
	intent              pb.Intent
	side, tif, sendBy   string
	tags                []string
	sendWithin, timeout time.Duration
	wait                bool
}

func (a *app) placeCommand() *cobra.Command {
	f := &placeFlags{}
	command := &cobra.Command{
		Use:   "place --key K --symbol S --side buy|sell --qty Q [--price P]",
		Short: "Place an order, once",
		Long: "Place a limit order, or a market order without --price, and print it once it is on disk.\n" +
			"Repeating a key with the same terms prints the original order and places nothing.",
		Example: `  truefill order place --key rebal-0314-BTC --symbol BTC-USDT --side buy --qty 0.5 --wait
  truefill order place --key quote-17 --symbol BTC-USDT --side sell --qty 1 --price 61000 --post-only --tag desk=mm`,
		Args:    cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error { return f.settle(command) },
		RunE: a.withClient(func(ctx context.Context, client *truefill.Client, _ []string) error {
			return a.place(ctx, client, f)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&f.intent.Key, "key", "", "the idempotency key: one key, one order")
	flags.StringVar(&f.intent.Symbol, "symbol", "", "BASE-QUOTE, such as BTC-USDT")
	flags.StringVar(&f.side, "side", "", "buy or sell")
	flags.StringVar(&f.intent.Qty, "qty", "", "the quantity, in the base asset")
	flags.StringVar(&f.intent.Price, "price", "", "the limit price (default: a market order)")
	flags.StringVar(&f.intent.Account, "account", "", "the account, if there are several")
	flags.StringVar(&f.intent.Strategy, "strategy", "", `the strategy that owns the key (default "default")`)
	flags.StringVar(&f.tif, "tif", "", "the time in force of a limit order: GTC, IOC or FOK (default GTC)")
	flags.BoolVar(&f.intent.PostOnly, "post-only", false, "only make liquidity")
	flags.StringVar(&f.sendBy, "send-by", "", "send nothing after this `time`, such as 2030-01-31T09:30:00Z")
	flags.DurationVar(&f.sendWithin, "send-within", 0, "send nothing after this long (default: the account's send_within)")
	flags.StringArrayVar(&f.tags, "tag", nil, "a `name=value` to keep for analysis; may be repeated")
	flags.StringVar(&f.intent.ParentId, "parent", "", "the `id` of the parent order or rebalance")
	flags.StringVar(&f.intent.DecisionPrice, "decision-price", "", "the price that the decision was made on")
	flags.BoolVar(&f.wait, "wait", false, "print the order once it has ended and all its fills are in")
	flags.DurationVar(&f.timeout, "timeout", 0, "stop waiting after this long, and exit 3 (default: no limit)")
	require(command, "key", "symbol", "side", "qty")
	command.MarkFlagsMutuallyExclusive("send-by", "send-within")
	return command
}

// settle reads the flags whose form is the command line's own. The terms are the server's to judge.
func (f *placeFlags) settle(command *cobra.Command) error {
	for name, value := range map[string]time.Duration{"send-within": f.sendWithin, "timeout": f.timeout} {
		if command.Flag(name).Changed && value <= 0 {
			return fmt.Errorf("--%s must be above zero", name)
		}
	}
	if f.sendWithin > 0 {
		f.intent.SendBy = pb.At(time.Now().Add(f.sendWithin))
	}
	if f.sendBy != "" {
		at, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(f.sendBy)), " ", "T", 1))
		if err != nil {
			return fmt.Errorf("--send-by %q is not a time with its zone, such as 2030-01-31T09:30:00Z", f.sendBy)
		}
		f.intent.SendBy = timestamppb.New(at)
	}
	f.intent.Tags = map[string]string{}
	for _, tag := range f.tags {
		name, value, ok := strings.Cut(tag, "=")
		if _, twice := f.intent.Tags[name]; !ok || twice {
			return fmt.Errorf("--tag %q must be name=value, with each name once", tag)
		}
		f.intent.Tags[name] = value
	}
	return nil
}

func (f *placeFlags) readChoices() error {
	name := func(text string) string { return strings.ToUpper(strings.TrimSpace(text)) }
	if f.intent.Side = pb.Side(pb.Side_value[name(f.side)]); f.intent.Side == 0 {
		return pb.Refuse(pb.CodeInvalidSide, "the side is %.40q, and must be buy or sell", f.side)
	}
	if f.intent.TimeInForce = pb.TimeInForce(pb.TimeInForce_value[name(f.tif)]); f.intent.TimeInForce == 0 && f.tif != "" {
		return pb.Refuse(pb.CodeInvalidTerms, "the time in force is %.40q, and must be GTC, IOC or FOK", f.tif)
	}
	return nil
}

func (a *app) place(ctx context.Context, client *truefill.Client, f *placeFlags) error {
	if err := f.readChoices(); err != nil {
		return err
	}
	limited, send := ctx, client.Place
	if f.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	if f.wait {
		send = client.PlaceAndWait
	}
	reply, err := send(limited, &f.intent)
	if reply == nil {
		return err
	}
	order := reply.GetOrder()
	if err != nil {
		order = refresh(ctx, client, order)
	}
	var failure *pb.Refusal
	switch {
	case f.wait && !order.Done():
		failure = pb.Refuse(codeNotEnded, "the order is accepted, and had not ended when the wait did: repeat with the same key to wait again").ForNow()
	case f.wait && order.GetStatus() == pb.Status_REJECTED:
		failure = cmp.Or(order.GetEndReason(), pb.Refuse(pb.CodeVenueRejected, "the order was rejected"))
	}

	headline, more := "Accepted.", document{"repeated": reply.GetRepeated(), "too_late": reply.GetTooLate()}
	if reply.GetRepeated() {
		headline = "This key already has its order, so nothing new was placed."
	}
	if failure == nil {
		return a.showOrder(order, headline, more)
	}
	more["error"] = message{failure}
	return cmp.Or[error](a.showOrder(order, "", more), failure)
}

// refresh reads an order again after a wait was cut short. If it cannot, it marks what it has as stale.
func refresh(ctx context.Context, client *truefill.Client, order *pb.Order) *pb.Order {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if now, err := client.Get(ctx, truefill.Ref(order)); err == nil {
		return now
	}
	order.Stale = true
	return order
}
