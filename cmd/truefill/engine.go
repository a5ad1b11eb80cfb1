package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/truefill/truefill/pkg/engine"
)

func (a *app) engineCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "engine",
		Short: "Fetch embedded ClickHouse into the user's cache, once",
		Args:  cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			path, err := engine.Fetch(ctx, os.Stderr)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(document{"path": path})
			}
			a.say("Embedded ClickHouse is at %s", path)
			return nil
		}),
	}
}
