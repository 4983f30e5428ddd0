package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (a *app) auditCommand() *cobra.Command {
	t := clustersOnly()
	var ignored, codes []string
	for _, code := range addon.FindingCodes() {
		codes = append(codes, string(code))
	}
	command := &cobra.Command{
		Use:   "audit",
		Short: "Show which service account can assume which role, and what is wrong; exit 2 on any finding",
		Example: `  addonctl audit --cluster prod
  addonctl audit -f clusters/ -o markdown --ignore unused-role`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			for _, code := range ignored {
				if !slices.Contains(codes, code) {
					return apis.Refuse(fmt.Sprintf("%q is not the code of a finding", code), suggest.Remedy(code, codes))
				}
			}
			ctx := command.Context()
			members, err := a.members(ctx, &t)
			if err != nil {
				return err
			}
			answers := fleet.Ask(fleet.Batched(members), t.bound, func(m fleet.Member) (*addon.Audit, error) {
				audit, err := m.Client.Audit(ctx, m.Config)
				if err == nil {
					audit.Findings = slices.DeleteFunc(audit.Findings, func(f addon.Finding) bool { return slices.Contains(ignored, string(f.Code)) })
				}
				return audit, err
			})
			hasFindings := func(answer *fleet.Answer[*addon.Audit]) bool { return len(answer.Value.Findings) > 0 }
			if tellFailures(ctx, a, answers) && slices.ContainsFunc(answers, hasFindings) {
				a.code = exitPending
			}
			switch a.output {
			case outputJSON:
				return report.JSON(a.stdout.Out, report.AuditDocument(answers, a.code))
			case outputMarkdown:
				return report.AuditMarkdown(a.stdout.Out, answers)
			}
			a.stdout.Audits(answers)
			return nil
		},
	}
	t.addFleet(command)
	t.addCluster(command)
	command.Flags().StringSliceVar(&ignored, "ignore", nil, "drop the findings of a code; may be repeated")
	complete(command, "ignore", codes...)
	addOutput(command, outputText, outputJSON, outputMarkdown)
	return command
}
