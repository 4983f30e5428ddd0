package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:        "plan",
		SuggestFor: []string{"diff"},
		Short:      "Show what update would do; only reads",
		Example: `  addonctl plan -f cluster.yaml
  addonctl plan -f clusters/ -o markdown --out plan.json
  addonctl plan -f cluster.yaml --detailed-exitcode`,
	}
	p := a.newPipeline(command, addon.Converge, nil).withPlanningFlags()
	out := command.Flags().String("out", "", "save the plan for update --plan; the file holds the values, secrets too")
	detailed := command.Flags().Bool("detailed-exitcode", false, "exit 2 if there are changes")

	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		members, err := p.members(ctx)
		if err != nil {
			return err
		}
		reports := p.showPlans(ctx, members)
		if a.code == exitOK && *out != "" {
			err = fleet.SavePlans(*out, reports)
		}
		switch {
		case err != nil:
			a.code = exitCode(ctx, []addon.Status{fleet.StatusOf(err)}, false)
		case a.code == exitOK && *detailed && slices.ContainsFunc(reports, func(r *fleet.Report) bool { return r.Plan.Pending() }):
			a.code = exitPending
		}
		return p.finish(reports, err)
	}
	return command
}
