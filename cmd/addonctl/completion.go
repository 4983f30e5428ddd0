package main

import "github.com/spf13/cobra"

// addCompletion adds cobra's own command, with the examples that it lacks.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	must(err)
	completion.Example = "  source <(addonctl completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = "  addonctl completion " + shell.Name() + " > addonctl." + shell.Name()
	}
}
