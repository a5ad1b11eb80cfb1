package main

import "github.com/spf13/cobra"

func (a *app) runningCommands() []*cobra.Command {
	return []*cobra.Command{
		a.upCommand(), a.serveCommand(), a.statusCommand(), a.consoleCommand(), a.accessCommand(), a.engineCommand(),
		a.deployCommand(), a.probeCommand(), group("config", "Work with the configuration", a.configCheckCommand()),
	}
}
