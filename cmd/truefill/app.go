package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	truefill "github.com/truefill/truefill/clients/go"
	"github.com/truefill/truefill/pkg/config"
	"github.com/truefill/truefill/pkg/datadir"
	"github.com/truefill/truefill/pkg/pb"
)

// app holds the global flags, and what every command needs.
type app struct {
	data, configPath string
	json             bool

	dir datadir.Dir
	out *bufio.Writer
	// running is set once the command line has been understood.
	running bool
	// printed is set once the one JSON document is out.
	printed bool
}

// run adapts a command's body. Any error from before it is a usage error.
func (a *app) run(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		// An unset shell variable must not pick another instance, or make a limit order a market order.
		for _, name := range []string{"data", "config", "sim-url", "price", "account", "strategy", "send-by"} {
			if flag := command.Flag(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
				return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
			}
		}
		a.running = true
		if a.dir, err = datadir.Find(a.data); err != nil {
			return err
		}
		return body(command.Context(), args)
	}
}

// group is a command that only holds others.
func group(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, RunE: func(command *cobra.Command, args []string) error {
		var names []string
		for _, child := range command.Commands() {
			names = append(names, child.Name())
		}
		if len(args) > 0 {
			return fmt.Errorf("unknown command %q: choose from %s", args[0], strings.Join(names, ", "))
		}
		return fmt.Errorf("choose a command: %s", strings.Join(names, ", "))
	}}
	command.AddCommand(children...)
	return command
}

// one accepts exactly one argument.
func one(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("expected one argument, %s, and got %d", what, len(args))
		}
		return nil
	}
}

func require(command *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
}

func (a *app) config() (config.Config, error) {
	c, err := config.Load(cmp.Or(a.configPath, os.Getenv(config.Env)))
	return c, coded(codeInvalidConfig, err)
}

// connect reaches the NATS that the configuration names, or else the data folder's instance.
func (a *app) connect(ctx context.Context) (*truefill.Client, error) {
	c, err := a.config()
	if err != nil {
		return nil, err
	}
	if c.NATS.URL == "" {
		return truefill.Open(ctx, string(a.dir), truefill.Options{})
	}
	login, err := c.NATS.Login().Options()
	if err != nil {
		return nil, err
	}
	return truefill.Connect(ctx, truefill.Options{URL: c.NATS.URL, NATS: login, Accounts: c.AccountNames()})
}

// withClient is run for a command that talks to the services.
func (a *app) withClient(body func(ctx context.Context, client *truefill.Client, args []string) error) func(*cobra.Command, []string) error {
	return a.run(func(ctx context.Context, args []string) error {
		client, err := a.connect(ctx)
		if err != nil {
			refusal := asRefusal(err)
			if refusal.GetCode() == codeFailed {
				refusal.Code = pb.CodeUnavailable
			}
			// No key was looked up.
			refusal.Retryable, refusal.EarlierAttemptMayBeLive = refusal.GetCode() != codeInvalidConfig, true
			return refusal
		}
		defer client.Close()
		return body(ctx, client, args)
	})
}

// refCommand is a command about one order.
func (a *app) refCommand(command *cobra.Command, body func(context.Context, *truefill.Client, *pb.OrderRef) error) *cobra.Command {
	ref := &pb.OrderRef{}
	command.Args = one("a key, an order ID or a venue order id")
	command.Flags().StringVar(&ref.Account, "account", "", "the account, if there are several")
	command.Flags().StringVar(&ref.Strategy, "strategy", "", "the strategy, if several have used the key")
	command.RunE = a.withClient(func(ctx context.Context, client *truefill.Client, args []string) error {
		ref.Ref = args[0]
		return body(ctx, client, ref)
	})
	return command
}
