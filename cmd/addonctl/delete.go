package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) deleteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "delete",
		Short: "Delete add-ons, associations and service accounts, and then the roles that were made for them",
		Example: `  addonctl delete -f retired.yaml --dry-run
  addonctl delete -f retired.yaml`,
	}
	a.newPipeline(command, addon.Delete, nil).withDeletingFlags().withApplyingFlags()

	addons := addonCommand("Delete add-ons, and then their roles",
		`  addonctl delete addon --cluster prod --name metrics-server
  addonctl delete addon --cluster prod --name vpc-cni --preserve`)
	a.newPipeline(addons, addon.Delete, &addonNoun{}).withDeletingFlags().withApplyingFlags()

	associations := associationCommand("Delete standalone associations, and then their roles",
		`  addonctl delete podidentityassociation --cluster prod --namespace apps --service-account-name api
  addonctl delete podidentityassociation --cluster prod --association-id a-0123456789abcdefg`)
	a.newPipeline(associations, addon.Delete, &associationNoun{}).withApplyingFlags()

	accounts := accountCommand("Delete IRSA service accounts, and then their roles",
		`  addonctl delete iamserviceaccount --cluster prod --namespace apps --name api
  addonctl delete iamserviceaccount -f cluster.yaml --only-missing --approve`)
	a.accountPipeline(accounts, addon.Delete)

	command.AddCommand(addons, associations, accounts)
	return command
}

func (p *pipeline) withDeletingFlags() *pipeline {
	flags := p.command.Flags()
	flags.BoolVar(&p.Planning.Preserve, "preserve", false, "leave the add-on's pods running, and so keep its roles")
	flags.BoolVar(&p.Planning.Force, "force", false, "also delete the pod identity agent while it is in use, and vpc-cni, kube-proxy or coredns from a file")
	return p
}
