package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of the config, for editors",
		Example: `  addonctl schema > addonctl.schema.json`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := apis.Schema()
			if err != nil {
				return err
			}
			return report.JSON(a.stdout.Out, schema)
		},
	}
}
