package main

import (
	"io"

	"github.com/spf13/cobra"
)

func (a *app) renderCommand() *cobra.Command {
	var t target
	command := &cobra.Command{
		Use:     "render",
		Short:   "Print a file with its bases merged in, as eksctl can read it; no credentials or network",
		Example: `  addonctl render -f clusters/prod.yaml`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			files, err := a.load(command.Context(), &t)
			if err != nil {
				return err
			}
			text, err := files.Render()
			if err == nil {
				_, err = io.WriteString(a.stdout.Out, text)
			}
			return err
		},
	}
	t.addFiles(command)
	t.addSkip(command)
	return command
}
