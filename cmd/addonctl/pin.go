package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) pinCommand() *cobra.Command {
	t := addonsOnly()
	var options addon.PinOptions
	var from string
	to := &choice{options: []string{version.Latest, version.Default}}
	command := &cobra.Command{
		Use:   "pin",
		Short: "Write the exact version into each entry of a file or its base, and leave the rest unchanged",
		Example: `  addonctl pin -f cluster.yaml
  addonctl pin -f clusters/ --to latest
  addonctl pin -f clusters/ --to default --kubernetes-version 1.35 --name kube-proxy
  addonctl pin -f clusters/ --wave 2 --from bases/staging.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.To = to.value
			return a.pin(command.Context(), &t, options, from)
		},
	}
	t.addFleet(command)
	t.addCluster(command)
	flags := command.Flags()
	flags.Var(to, "to", "move the pins forward: to latest or to default")
	flags.StringVar(&from, "from", "", "take the versions of this file")
	flags.Var(words{&options.Names}, "name", "only these add-ons")
	flags.Var((*kubernetesVersion)(&options.Kubernetes), "kubernetes-version", "resolve for this Kubernetes version, in place of each cluster's")
	flags.BoolVar(&options.AllowDowngrade, "allow-downgrade", false, "allow a version older than the installed one, from a partial version, a range or --from")
	command.MarkFlagsMutuallyExclusive("to", "from")
	complete(command, "to", to.options...)
	return command
}

func (a *app) pin(ctx context.Context, t *target, options addon.PinOptions, from string) error {
	files, err := a.load(ctx, t)
	if err != nil {
		return err
	}
	for i, name := range options.Names {
		options.Names[i] = strings.ToLower(name)
	}
	if err := files.CheckNames(options.Names); err != nil {
		return err
	}
	var notes []string
	if from != "" {
		options.From, notes, err = fleet.VersionsIn(ctx, from, options.Names, a.stdin)
		if err != nil {
			return err
		}
		a.note(notes)
	}
	chosen, err := t.choice.From(files.Configs())
	if err != nil {
		return err
	}
	members, err := a.connect(ctx, chosen...)
	if err != nil {
		return err
	}
	resolved := fleet.Ask(members, t.bound, func(m fleet.Member) (map[string]addon.Pin, error) { return m.Client.Resolve(ctx, m.Config, options) })
	if !tellFailures(ctx, a, resolved) {
		return nil
	}
	pinned, err := files.Pin(resolved, a.stdout.Out)
	switch {
	case err != nil:
	case len(pinned) == 0 && len(notes) > 0:
		a.printerBeside(files).Say("no version was changed")
	case len(pinned) == 0:
		a.printerBeside(files).Say("every version is pinned already")
	default:
		a.printerBeside(files).Table(report.Pins(pinned))
	}
	return err
}
