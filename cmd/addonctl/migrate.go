package main

import (
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (a *app) migrateCommand() *cobra.Command {
	var t target
	var names []string
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Rewrite a file so that its add-ons and service accounts move from IRSA to pod identity",
		Long: `Rewrite a file so that its add-ons and service accounts move from IRSA to pod identity,
and say what has to stay and why. It only reads AWS: update --restart then makes the move.`,
		Example: `  addonctl migrate -f cluster.yaml
  addonctl migrate -f cluster.yaml --name vpc-cni --name apps/api
  addonctl export --cluster prod > prod.yaml && addonctl migrate -f prod.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			files, err := a.load(ctx, &t)
			if err != nil {
				return err
			}
			if err := files.CheckNames(names); err != nil {
				return err
			}
			members, err := a.connect(ctx, files.Configs()...)
			if err != nil {
				return err
			}
			answers := fleet.Ask(fleet.Batched(members), t.bound, func(m fleet.Member) (*addon.Migration, error) { return m.Client.Migrate(ctx, m.Config, names) })
			if !tellFailures(ctx, a, answers) {
				return nil
			}
			if err := files.Migrate(answers, a.stdout.Out); err != nil {
				return err
			}
			a.printerBeside(files).Migrations(answers)
			return nil
		},
	}
	t.addFleet(command)
	command.Flags().Var(words{&names}, "name", "only these: an add-on, or a service account as namespace/name")
	return command
}

// migratePointer stands where eksctl has its migration, whose changes no file would show.
func migratePointer() *cobra.Command {
	return &cobra.Command{
		Use:                "migrate-to-pod-identity",
		Short:              "Points to addonctl migrate",
		Example:            `  addonctl utils migrate-to-pod-identity    # prints the commands to run`,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(*cobra.Command, []string) error {
			return apis.Problems{{
				Message: "addonctl moves a cluster to pod identity through its file, so that the file stays true",
				Remedy:  "run these; leave out the first if you have a file:",
				Example: "addonctl export --cluster NAME > cluster.yaml\naddonctl migrate -f cluster.yaml\naddonctl update -f cluster.yaml --restart",
			}}
		},
	}
}
