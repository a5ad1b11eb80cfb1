package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/app/config"
	"github.com/truefill/truefill/app/ops/doctor"
	accounts "github.com/truefill/truefill/pkg/core/account"
)

func (a *app) configCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check [FILE]",
		Short:   "Check a configuration and its secrets, and show how it is read",
		Long:    "It connects to nothing, and prints no secret.",
		Example: "  truefill config check truefill.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.run(func(_ context.Context, args []string) error {
			if len(args) == 1 {
				a.ConfigPath = args[0]
			}
			return a.checkConfig()
		}),
	}
}

func (a *app) checkConfig() error {
	c, err := a.Config()
	if err != nil {
		return err
	}
	tlsHost, idle, err := doctor.CheckConfig(c)
	if err != nil {
		return err
	}
	rows := [][]string{{"ACCOUNT", "VENUE", "ENVIRONMENT", "MODE", "SEND WITHIN", "RECONCILE INTERVAL", "LAG ALLOWANCE", "REST URL"}}
	for _, account := range c.Accounts {
		mode := "trades"
		if account.WatchOnly {
			mode = "watch only"
		}
		rows = append(rows, []string{
			account.Name, account.Venue, account.Environment, mode, time.Duration(account.SendWithin).String(),
			time.Duration(account.ReconcileInterval).String(), time.Duration(account.LagAllowance).String(), cmp.Or(account.RESTURL, "default"),
		})
	}
	if len(idle) == 0 {
		a.say("The configuration is valid.")
	} else {
		a.say("The configuration can be used, but these limits never apply:")
	}
	for _, limit := range idle {
		a.say("  %s", limit)
	}
	a.table(rows)
	a.showLimits(c)
	for _, account := range c.Accounts {
		for _, symbol := range slices.Sorted(maps.Keys(account.Leverage)) {
			a.say("Leverage of %s on %s: %s", account.Name, symbol, account.Leverage[symbol])
		}
		for _, asset := range account.Settings().LossAssets() {
			if asset != accounts.DefaultCurrency {
				a.say("A daily loss on %s is counted in %s. It refuses all new risk unless the venue lists %[2]s, which `truefill doctor` checks.", account.Name, asset)
			}
		}
	}
	clickHouse := cmp.Or(c.ClickHouse.URL, "embedded")
	if c.ClickHouse.Off {
		clickHouse = "off"
	}
	listen := c.Listen
	if tlsHost != "" {
		listen += ", with TLS, as " + tlsHost
	}
	a.table([][]string{{"NATS", cmp.Or(c.NATS.URL, "embedded")}, {"ClickHouse", clickHouse}, {"Listen", listen}, {"Alerts", cmp.Or(receiverNames(c.Alerts), "none")}})
	return a.result(struct {
		config.Config
		Warnings []string `json:"warnings"`
	}{c, append([]string{}, idle...)})
}

func (a *app) showLimits(c config.Config) {
	rows := [][]string{{"LIMITS OF", "ORDER NOTIONAL", "PRICE COLLAR", "OPEN ORDERS", "MESSAGE RATE", "POSITION", "DAILY LOSS"}}
	add := func(whose string, limits config.Limits) {
		row := []string{whose}
		for _, limit := range limits.Written() {
			row = append(row, cmp.Or(limit, "none"))
		}
		rows = append(rows, append(row, cmp.Or(limits.WrittenDailyLoss(), "none")))
	}
	for _, account := range c.Accounts {
		add(account.Name, account.Limits)
		for _, name := range slices.Sorted(maps.Keys(account.StrategyLimits)) {
			add("  strategy "+name, account.StrategyLimits[name])
		}
		add("  each other strategy", account.OtherStrategyLimits)
	}
	a.table(rows)
}
