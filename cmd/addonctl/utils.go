package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) utilsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "utils",
		Short:   "eksctl's commands for reading the catalogue",
		Example: `  addonctl utils describe-addon-versions --kubernetes-version 1.35`,
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	flags := command.PersistentFlags()
	ignore(flags, func() { flags.Duration("timeout", 0, "") })
	command.AddCommand(a.describeVersionsCommand(), a.describeConfigurationCommand(), migratePointer())
	return command
}

func (a *app) describeVersionsCommand() *cobra.Command {
	t := addonsOnly()
	var name string
	var kubernetes kubernetesVersion
	var query eks.DescribeAddonVersionsInput
	command := &cobra.Command{
		Use:   "describe-addon-versions",
		Short: "Print the catalogue as JSON",
		Example: `  addonctl utils describe-addon-versions --cluster prod --name vpc-cni
  addonctl utils describe-addon-versions --kubernetes-version 1.35 --owners aws`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, version, err := a.catalogFor(command.Context(), &t, string(kubernetes))
			if err != nil {
				return err
			}
			query.AddonName, query.KubernetesVersion = awsx.Optional(strings.ToLower(name)), awsx.Optional(version)
			for _, filter := range [][]string{query.Types, query.Owners, query.Publishers} {
				for i := range filter {
					filter[i] = strings.TrimSpace(filter[i]) // eksctl's help writes "a, b"
				}
			}
			entries, err := client.Catalog(command.Context(), query)
			if err != nil {
				return err
			}
			return report.JSON(a.stdout.Out, struct{ Addons []types.AddonInfo }{entries})
		},
	}
	t.addFiles(command)
	t.addCluster(command)
	flags := command.Flags()
	flags.StringVar(&name, "name", "", "only this add-on")
	flags.Var(&kubernetes, "kubernetes-version", "for this Kubernetes version, in place of the cluster's")
	flags.StringSliceVar(&query.Types, "types", nil, "only these types")
	flags.StringSliceVar(&query.Owners, "owners", nil, "only these owners")
	flags.StringSliceVar(&query.Publishers, "publishers", nil, "only these publishers")
	return command
}

func (a *app) describeConfigurationCommand() *cobra.Command {
	var name, version string
	command := &cobra.Command{
		Use:     "describe-addon-configuration",
		Short:   "Print a version's schema for values, and the associations that AWS recommends",
		Example: `  addonctl utils describe-addon-configuration --name vpc-cni --version latest`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := a.regional(command.Context())
			if err != nil {
				return err
			}
			release, err := client.Release(command.Context(), strings.ToLower(name), version)
			if err != nil {
				return err
			}
			described := struct {
				Schema   json.RawMessage                       `json:"configurationSchema"`
				Accounts []types.AddonPodIdentityConfiguration `json:"podIdentityConfiguration"`
			}{Accounts: release.Accounts}
			if release.Schema != nil {
				described.Schema = json.RawMessage(release.Schema.Text)
			}
			return report.JSON(a.stdout.Out, described)
		},
	}
	command.Flags().StringVar(&name, "name", "", "the add-on's name")
	command.Flags().StringVar(&version, "version", "", "a full or partial version, a range or latest")
	must(command.MarkFlagRequired("name"))
	must(command.MarkFlagRequired("version"))
	return command
}

// catalogFor returns a client, and the Kubernetes version that was asked for or else that of the cluster, if one is named.
func (a *app) catalogFor(ctx context.Context, t *target, kubernetes string) (*addon.Client, string, error) {
	if t.namesNoCluster() {
		client, err := a.regional(ctx)
		return client, kubernetes, err
	}
	member, err := a.member(ctx, t)
	if err != nil || kubernetes != "" {
		return member.Client, kubernetes, err
	}
	found, err := member.Client.Cluster(ctx, member.Config)
	if err != nil {
		return nil, "", inCluster(member, err)
	}
	return member.Client, found.Kubernetes, nil
}
