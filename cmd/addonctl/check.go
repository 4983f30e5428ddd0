package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) checkCommand() *cobra.Command {
	t := addonsOnly()
	var kubernetes kubernetesVersion
	command := &cobra.Command{
		Use:   "check",
		Short: "Say which add-ons block another Kubernetes version; exit 2 if any does",
		Example: `  addonctl check --cluster prod --kubernetes-version 1.35
  addonctl check -f clusters/ --kubernetes-version 1.35 -o markdown`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			members, err := a.members(ctx, &t)
			if err != nil {
				return err
			}
			answers := fleet.Ask(members, t.bound, func(m fleet.Member) (*addon.Upgrade, error) {
				return m.Client.Check(ctx, m.Config, string(kubernetes))
			})
			if len(answers) == 1 && answers[0].Err != nil {
				return inCluster(members[0], answers[0].Err)
			}
			blocks := func(answer *fleet.Answer[*addon.Upgrade]) bool { return report.Blocks(answer.Value) }
			if tellFailures(ctx, a, answers) && slices.ContainsFunc(answers, blocks) {
				a.code = exitPending
			}
			return a.list(report.Readiness(answers, string(kubernetes), a.code))
		},
	}
	t.addFleet(command)
	t.addCluster(command)
	command.Flags().Var(&kubernetes, "kubernetes-version", "the version to move to, such as 1.35")
	must(command.MarkFlagRequired("kubernetes-version"))
	addOutput(command, outputTable, outputJSON, outputYAML, outputMarkdown)
	return command
}
