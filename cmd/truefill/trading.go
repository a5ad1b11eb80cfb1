package main

import "github.com/spf13/cobra"

func (a *app) tradingCommands() []*cobra.Command {
	commands := []*cobra.Command{
		group("order", "Place, follow, amend and cancel orders",
			a.placeCommand(), a.placeBatchCommand(), a.amendCommand(), a.cancelCommand(), a.cancelAllCommand(),
			a.getCommand(), a.listCommand(), a.watchCommand(), a.explainCommand(), a.resolveCommand()),
		a.positionsCommand(), a.balancesCommand(), a.instrumentsCommand(),
		a.haltCommand(), a.resumeCommand(), a.guardCommand(),
	}
	for _, command := range commands {
		a.takesCredential(command)
	}
	return commands
}
