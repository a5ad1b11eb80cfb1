package main

import "github.com/spf13/cobra"

func (a *app) panicCommands() []*cobra.Command { return nil }
