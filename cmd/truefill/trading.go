package main

import "github.com/spf13/cobra"

func (a *app) tradingCommands() []*cobra.Command {
	return []*cobra.Command{
		group("order", "Place, follow and cancel orders",
			a.placeCommand(), a.getCommand(), a.cancelCommand(), a.listCommand(), a.explainCommand(), a.resolveCommand()),
	}
}
