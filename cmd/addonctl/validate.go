package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (a *app) validateCommand() *cobra.Command {
	var t target
	var against []string
	command := &cobra.Command{
		Use:   "validate",
		Short: "Check files, with no credentials or network",
		Example: `  addonctl validate -f clusters/
  git show main:prod.yaml | addonctl validate -f prod.yaml --against -`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			sources, err := a.sources(command.Context(), &t)
			if err != nil {
				return err
			}
			earlier, err := fleet.Load(command.Context(), against, a.stdin, apis.Loader{NamesOnly: true, SkipServiceAccounts: true}.Load)
			if err != nil {
				return err
			}
			if err := fleet.Validate(fleet.Configs(sources), fleet.Configs(earlier)); err != nil {
				return err
			}
			if a.output == outputText {
				for _, config := range fleet.Configs(sources) {
					a.stdout.Say("%s: cluster %s is valid", config.Position().File, config.Metadata.Name)
				}
			}
			return a.writeDocument(command.Name(), nil, nil)
		},
	}
	t.addFiles(command)
	t.addSkip(command)
	command.Flags().StringArrayVar(&against, "against", nil, "an earlier file or folder, to find changes to immutable fields")
	addOutput(command, outputText, outputJSON)
	return command
}
