package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) createCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "create",
		Short:   "Install add-ons, and create associations and service accounts; leave alone what exists",
		Example: `  addonctl create -f cluster.yaml`,
	}
	a.newPipeline(command, addon.CreateOnly, nil).withPlanningFlags().withApplyingFlags()

	addons := addonCommand("Install add-ons",
		`  addonctl create addon -f cluster.yaml
  addonctl create addon --cluster prod --name external-dns --auto-apply-pod-identity-associations`)
	a.newPipeline(addons, addon.CreateOnly, &addonNoun{}).withPlanningFlags().withApplyingFlags()

	associations := associationCommand("Create standalone associations",
		`  addonctl create podidentityassociation -f cluster.yaml
  addonctl create podidentityassociation --cluster prod --namespace apps --service-account-name api \
    --permission-policy-arns arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess`)
	a.newPipeline(associations, addon.CreateOnly, &associationNoun{}).withApplyingFlags()

	accounts := accountCommand("Create IRSA service accounts and their roles",
		`  addonctl create iamserviceaccount -f cluster.yaml --approve
  addonctl create iamserviceaccount --cluster prod --namespace apps --name api --approve \
    --attach-policy-arn arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess`)
	a.accountPipeline(accounts, addon.CreateOnly)

	command.AddCommand(addons, associations, accounts)
	return command
}
