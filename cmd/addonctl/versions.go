package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/report"
)

func (a *app) versionsCommand() *cobra.Command {
	t := addonsOnly()
	var name string
	var kubernetes kubernetesVersion
	command := &cobra.Command{
		Use:   "versions",
		Short: "List an add-on's available versions",
		Example: `  addonctl versions --name coredns --cluster prod
  addonctl versions --name coredns --kubernetes-version 1.35`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, name := command.Context(), strings.ToLower(name)
			if t.namesNoCluster() && (kubernetes != "" || !a.sandboxed) {
				client, err := a.regional(ctx)
				if err != nil {
					return err
				}
				offer, err := client.Offered(ctx, name, string(kubernetes))
				if err != nil {
					return err
				}
				return a.list(report.Versions(offer, ""))
			}
			member, err := a.member(ctx, &t)
			if err != nil {
				return err
			}
			offer, installed, err := member.Client.OfferedTo(ctx, member.Config, name, string(kubernetes))
			if err != nil {
				return inCluster(member, err)
			}
			return a.list(report.Versions(offer, installed))
		},
	}
	t.addFiles(command)
	t.addCluster(command)
	command.Flags().StringVar(&name, "name", "", "the add-on's name")
	command.Flags().Var(&kubernetes, "kubernetes-version", "list for this Kubernetes version, in place of the cluster's")
	must(command.MarkFlagRequired("name"))
	addOutput(command, outputTable, outputJSON, outputYAML)
	return command
}
