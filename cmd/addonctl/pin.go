package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/addon"
)

func (a *app) pinCommand() *cobra.Command {
	t := addonsOnly()
	var options addon.Options
	to := &choice{options: []string{version.Latest, version.Default}}
	command := &cobra.Command{
		Use:   "pin",
		Short: "Write the exact version into each entry of a file, and change no other byte",
		Example: `  addonctl pin -f cluster.yaml
  addonctl pin -f clusters/ --to latest`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			sources, err := a.sources(ctx, &t)
			if err != nil {
				return err
			}
			members, err := a.connect(ctx, fleet.Configs(sources)...)
			if err != nil {
				return err
			}
			resolved := fleet.Ask(members, t.bound, func(m fleet.Member) (map[string]string, error) {
				return m.Client.Resolve(ctx, m.Config, to.value, options)
			})
			if !tellFailures(ctx, a, resolved) {
				return nil
			}
			if err := fleet.Pin(sources, resolved, a.stdout.Out); err != nil {
				return err
			}
			printer := a.printerBeside(sources)
			if listing := report.Pins(resolved); len(listing.Rows) > 1 {
				printer.Table(listing)
			} else {
				printer.Say("every version is pinned already")
			}
			return nil
		},
	}
	t.addFleet(command)
	command.Flags().Var(to, "to", "move the pins forward: to latest or to default")
	command.Flags().BoolVar(&options.AllowDowngrade, "allow-downgrade", false, "pin a partial version or range even if that is below what is installed")
	complete(command, "to", to.options...)
	return command
}
