package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/report"
)

func (a *app) exportCommand() *cobra.Command {
	var t target
	var showSecrets bool
	command := &cobra.Command{
		Use:     "export",
		Short:   "Print a ClusterConfig of a cluster's add-ons, associations and IRSA service accounts",
		Example: `  addonctl export --cluster prod > prod.yaml`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			member, err := a.member(command.Context(), &t)
			if err != nil {
				return err
			}
			export := member.Client.Export
			if showSecrets {
				export = member.Client.ExportWithSecrets
			}
			config, notes, err := export(command.Context(), member.Config)
			if err != nil {
				return inCluster(member, err)
			}
			a.note(notes)
			return a.list(report.Listing{Data: config})
		},
	}
	t.addCluster(command)
	command.Flags().BoolVar(&showSecrets, "show-secrets", false, "also print the values that look like secrets")
	addOutput(command, outputYAML, outputJSON)
	return command
}
