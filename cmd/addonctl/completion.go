package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// addCompletion adds cobra's own command, with the examples that it lacks.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	must(err)
	completion.Example = "  source <(addonctl completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = "  addonctl completion " + shell.Name() + " > addonctl." + shell.Name()
	}
}

// completionTimeout keeps a shell from hanging on AWS.
const completionTimeout = 3 * time.Second

// completeNames completes --cluster and --name, on every command that has them, from its files or else from AWS.
func (a *app) completeNames(command *cobra.Command) {
	for flag, names := range map[string]func(context.Context, *cobra.Command) []string{"cluster": a.clusterNames, "name": a.entryNames} {
		if command.Flags().Lookup(flag) == nil || command.Name() == "sandbox" {
			continue
		}
		must(command.RegisterFlagCompletionFunc(flag, func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
			defer cancel()
			return slices.Compact(slices.Sorted(slices.Values(names(ctx, command)))), cobra.ShellCompDirectiveNoFileComp
		}))
	}
	for _, next := range command.Commands() {
		a.completeNames(next)
	}
}

// configsSoFar returns what loads of the files on the command line.
func configsSoFar(ctx context.Context, command *cobra.Command) (configs []*apis.ClusterConfig, hasFiles bool) {
	paths, _ := command.Flags().GetStringArray("config-file")
	files, _ := fleet.Load(ctx, paths, strings.NewReader(""), clustersOnly().loader)
	return files.Configs(), len(paths) > 0
}

func (a *app) clusterNames(ctx context.Context, command *cobra.Command) (names []string) {
	configs, hasFiles := configsSoFar(ctx, command)
	for _, config := range configs {
		names = append(names, config.Metadata.Name)
	}
	if hasFiles {
		return names
	}
	if client, err := a.regional(ctx); err == nil {
		names, _ = client.ClusterNames(ctx)
	}
	return names
}

func (a *app) entryNames(ctx context.Context, command *cobra.Command) (names []string) {
	isAccount := command.Name() == string(addon.KindServiceAccount)
	configs, hasFiles := configsSoFar(ctx, command)
	for _, config := range configs {
		for _, entry := range config.Addons {
			if !isAccount {
				names = append(names, entry.Name)
			}
		}
		for _, entry := range config.IAM.ServiceAccounts {
			if isAccount {
				names = append(names, entry.Metadata.Name)
			} else if command.Name() == "migrate" {
				names = append(names, entry.Key())
			}
		}
	}
	if hasFiles {
		return names
	}
	return a.namesInAWS(ctx, command, isAccount)
}

// namesInAWS lists what the cluster has, or the catalogue for a command that needs no add-on to be installed.
func (a *app) namesInAWS(ctx context.Context, command *cobra.Command, isAccount bool) (names []string) {
	cluster := ""
	if flag := command.Flags().Lookup("cluster"); flag != nil && slices.Contains([]string{"get", "update", "delete"}, verb(command)) {
		cluster, _, _ = strings.Cut(flag.Value.String(), ",")
	}
	members, err := a.connect(ctx, apis.New(cmp.Or(cluster, sampleCluster), ""))
	if err != nil || isAccount && cluster == "" {
		return nil
	}
	if !isAccount {
		names, _ = members[0].Client.AddonNames(ctx, cluster)
		return names
	}
	accounts, _, _ := members[0].Client.ServiceAccounts(ctx, members[0].Config, addon.Filter{})
	for _, account := range accounts {
		names = append(names, account.Name)
	}
	return names
}
