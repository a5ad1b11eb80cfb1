package main

import "github.com/spf13/cobra"

func (a *app) analysisCommands() []*cobra.Command { return []*cobra.Command{a.sqlCommand()} }
