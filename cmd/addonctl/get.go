package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) getCommand() *cobra.Command {
	command := a.getAddons(&cobra.Command{
		Use:   "get",
		Short: "Show what is installed: version, health, identity, and what is newer",
		Example: `  addonctl get --cluster prod
  addonctl get -f clusters/ -o json`,
	})
	command.AddCommand(
		a.getAddons(addonCommand("Show installed add-ons", `  addonctl get addons --cluster prod
  addonctl get addon --cluster prod --name vpc-cni -o yaml`)),
		a.getAssociations(associationCommand("Show pod identity associations", `  addonctl get podidentityassociations --cluster prod --namespace apps`)),
		a.getServiceAccounts(accountCommand("Show IRSA service accounts and their roles", `  addonctl get iamserviceaccounts --cluster prod --namespace apps`)),
	)
	return command
}

func (a *app) getAddons(command *cobra.Command) *cobra.Command {
	name := command.Flags().String("name", "", "only this add-on, with its recent updates and its pods")
	return asGet(a, command, report.Addons, func(ctx context.Context, m fleet.Member) ([]addon.Installed, error) {
		return m.Client.Installed(ctx, m.Config, strings.ToLower(*name))
	})
}

func (a *app) getAssociations(command *cobra.Command) *cobra.Command {
	var filter addon.Filter
	command.Flags().StringVar(&filter.Namespace, "namespace", "", "only those in this namespace")
	command.Flags().StringVar(&filter.ServiceAccount, "service-account-name", "", "only those of service accounts with this name")
	return asGet(a, command, report.Associations, func(ctx context.Context, m fleet.Member) ([]*addon.Association, error) {
		return m.Client.Associations(ctx, m.Config, filter)
	})
}

func (a *app) getServiceAccounts(command *cobra.Command) *cobra.Command {
	var filter addon.Filter
	command.Flags().StringVar(&filter.Namespace, "namespace", "", "only those in this namespace")
	command.Flags().StringVar(&filter.ServiceAccount, "name", "", "only those with this name")
	return asGet(a, command, report.ServiceAccounts, func(ctx context.Context, m fleet.Member) ([]addon.ServiceAccount, error) {
		found, notes, err := m.Client.ServiceAccounts(ctx, m.Config, filter)
		for _, note := range notes {
			a.progress.Event(addon.Event{Kind: addon.Warning, Name: m.Label(), Text: note})
		}
		return found, err
	})
}

// asGet makes a command put one question to its clusters and list the answers.
func asGet[T any](a *app, command *cobra.Command, list func([]*fleet.Answer[T]) report.Listing, ask func(context.Context, fleet.Member) (T, error)) *cobra.Command {
	t := clustersOnly()
	t.addFleet(command)
	t.addCluster(command)
	addOutput(command, outputTable, outputJSON, outputYAML, outputMarkdown)
	flags := command.Flags()
	ignore(flags, func() {
		flags.Int("chunk-size", 0, "")
		flags.Duration("timeout", 0, "")
	})
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		members, err := a.members(ctx, &t)
		if err != nil {
			return err
		}
		answers := fleet.Ask(fleet.Batched(members), t.bound, func(m fleet.Member) (T, error) { return ask(ctx, m) })
		if len(answers) == 1 && answers[0].Err != nil {
			return inCluster(members[0], answers[0].Err)
		}
		tellFailures(ctx, a, answers)
		return a.list(list(answers))
	}
	return command
}
