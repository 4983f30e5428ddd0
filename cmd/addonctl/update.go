package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (a *app) updateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:        "update",
		SuggestFor: []string{"apply", "upgrade", "sync"},
		Short:      "Make clusters match their files: install what is missing, change what differs",
		Long: `Make clusters match their files: install what is missing, change what differs.
It prints its plan, applies it with no prompt, and waits until all is healthy.

Exit codes: 0 done, 1 failed, 3 refused and nothing written, 4 timed out.`,
		Example: `  addonctl update -f cluster.yaml
  addonctl update -f clusters/ --rollback-on-failure --soak 10m
  addonctl update -f clusters/ --wave 1
  addonctl update -f cluster.yaml --restart
  addonctl update --plan plan.json
  addonctl update addon --cluster prod --name coredns --version latest
  addonctl plan -f cluster.yaml    # a dry run`,
	}
	p := a.newPipeline(command, addon.Converge, nil).withPlanningFlags().withApplyingFlags()

	var saved string
	command.Flags().StringVar(&saved, "plan", "", "apply a plan that plan --out saved, if nothing that it read has changed")
	command.MarkFlagsMutuallyExclusive("plan", "config-file")
	fromFiles := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if saved == "" {
			return fromFiles(command, args)
		}
		for _, name := range []string{"force", "skip-schema-check", "allow-downgrade", "install-core", "prune", "restart", "skip", "override-existing-serviceaccounts"} {
			if command.Flags().Changed(name) {
				return apis.Refuse("--plan cannot go with --"+name, "give --"+name+" to plan --out, which saves it with the plan")
			}
		}
		members, err := a.connectBy(func(c *fleet.Connector) (members []fleet.Member, err error) {
			members, p.Files, err = c.Resume(command.Context(), saved, p.choice)
			return members, err
		})
		if err != nil {
			return err
		}
		return p.apply(command.Context(), members)
	}

	addons := addonCommand("Update add-ons that are installed; never install one",
		`  addonctl update addon -f cluster.yaml
  addonctl update addon --cluster prod --name coredns --version latest`)
	a.newPipeline(addons, addon.UpdateOnly, &addonNoun{}).withPlanningFlags().withApplyingFlags()

	associations := associationCommand("Update standalone associations in place; never create one",
		`  addonctl update podidentityassociation -f cluster.yaml
  addonctl update podidentityassociation --cluster prod --namespace apps --service-account-name api \
    --role-arn arn:aws:iam::111122223333:role/api`)
	a.newPipeline(associations, addon.UpdateOnly, &associationNoun{}).withApplyingFlags()

	accounts := accountCommand("Update IRSA service accounts and their roles; never create one",
		`  addonctl update iamserviceaccount -f cluster.yaml --approve
  addonctl update iamserviceaccount --cluster prod --namespace apps --name api --approve \
    --attach-policy-arn arn:aws:iam::aws:policy/AmazonSQSFullAccess`)
	a.accountPipeline(accounts, addon.UpdateOnly)

	command.AddCommand(addons, associations, accounts)
	return command
}
