package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/truefill/truefill/pkg/datadir"
	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/warehouse"
)

const catchUpPatience = 5 * time.Second

func (a *app) sqlCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sql QUERY",
		Short: "Run a read-only query on ClickHouse",
		Long: "Prints a table on a terminal, and tab-separated values without a header when piped.\n" +
			"It first waits briefly for ClickHouse to catch up with the ledger, and warns if it has not.",
		Example: `  truefill sql "SHOW TABLES"
  truefill sql "SELECT symbol, sum(qty) FROM fills GROUP BY symbol"`,
		Args: one("the query in quotes"),
		RunE: a.run(func(ctx context.Context, args []string) error { return coded(codeQueryFailed, a.sql(ctx, args[0])) }),
	}
}

func (a *app) sql(ctx context.Context, query string) error {
	dsn, err := a.analystDSN()
	if err != nil {
		return err
	}
	if err := a.awaitAnalytics(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "truefill: the result may be out of date:", harmless(err.Error()))
	}
	switch {
	case a.json:
		return a.sqlAsJSON(ctx, dsn, query)
	case term.IsTerminal(int(os.Stdout.Fd())):
		return warehouse.Query(ctx, dsn, query, a.out, warehouse.Table)
	}
	return warehouse.Query(ctx, dsn, query, a.out, warehouse.TSV)
}

// sqlAsJSON keeps the result in a file until it is whole, so that a failure prints no half document.
func (a *app) sqlAsJSON(ctx context.Context, dsn, query string) error {
	spool, err := os.CreateTemp("", "truefill-sql-")
	if err != nil {
		return err
	}
	defer func() { _ = spool.Close() }()
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	if err := warehouse.Query(ctx, dsn, query, spool, warehouse.JSON); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	a.printed = true
	_, err = io.Copy(a.out, spool)
	return err
}

func (a *app) analystDSN() (string, error) {
	c, err := a.config()
	if err != nil {
		return "", err
	}
	if c.ClickHouse.URL != "" {
		return c.ClickHouse.Analyst().DSN()
	}
	instance, err := a.dir.Instance()
	switch {
	case err != nil:
		return "", err
	case instance.Analyst.URL != "" && (!instance.EmbeddedClickHouse || a.dir.Running(datadir.ClickHouse)):
		return instance.Analyst.DSN()
	case !a.dir.Running(append(datadir.Services(), datadir.NATS)...):
		return "", a.dir.NotRunning()
	case instance.AnalyticsOff != "":
		return "", pb.Refuse(codeAnalyticsOff, "analytics are off: %s", instance.AnalyticsOff)
	}
	return "", fmt.Errorf("embedded ClickHouse is %w in %s: start it with `truefill serve clickhouse`", datadir.ErrNotRunning, a.dir)
}

func (a *app) awaitAnalytics(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpPatience)
	defer cancel()
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.AwaitAnalytics(ctx)
}
