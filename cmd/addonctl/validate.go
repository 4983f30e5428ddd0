package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (a *app) validateCommand() *cobra.Command {
	var t target
	var against []string
	command := &cobra.Command{
		Use:   "validate",
		Short: "Check files, with no credentials or network",
		Example: `  addonctl validate -f clusters/
  addonctl validate -f clusters/ --against ../main/clusters/
  git show main:prod.yaml | addonctl validate -f prod.yaml --against -`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			files, err := a.load(command.Context(), &t)
			if err != nil {
				return err
			}
			earlier, err := a.loadEarlier(command.Context(), against, files)
			if err != nil {
				return err
			}
			configs, notes := fleet.WithoutBare(files.Configs(), func(config *apis.ClusterConfig) bool { return len(fleet.RequireWork(config)) == 0 })
			a.note(notes)
			if err := fleet.Validate(configs, earlier); err != nil {
				return err
			}
			if a.output == outputText {
				for _, config := range configs {
					a.stdout.Say("%s: cluster %s is valid", config.Position().File, config.Metadata.Name)
				}
			}
			return a.writeDocument(command.Name(), nil, nil)
		},
	}
	t.addFiles(command)
	t.addSkip(command)
	command.Flags().StringArrayVar(&against, "against", nil, "an earlier file or folder, to find changes that update would refuse or ignore")
	addOutput(command, outputText, outputJSON)
	return command
}

// loadEarlier returns what loads of the old side. The rest is only noted, since the new side may be its fix.
func (a *app) loadEarlier(ctx context.Context, paths []string, current *fleet.Files) ([]*apis.ClusterConfig, error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil && path != fleet.Stdin {
			return nil, apis.Refuse("--against: "+err.Error(), "check the path")
		}
	}
	loader := apis.Loader{NamesOnly: true, SkipServiceAccounts: true, Folder: filepath.Dir(current.Sources[0].Path)}
	earlier, err := fleet.Load(ctx, paths, a.stdin, loader)
	for _, base := range earlier.Bases {
		if slices.ContainsFunc(current.Bases, func(other apis.File) bool { return apis.FileKey(other.Name) == apis.FileKey(base.Name) }) {
			a.note([]string{"both sides read the base " + base.Name + ", so a change to it is not seen; compare with a checkout of the earlier commit"})
		}
	}
	problems, isBroken := errors.AsType[apis.Problems](err)
	if !isBroken {
		return earlier.Configs(), err
	}
	a.note([]string{"the earlier side does not load in full, and is compared only as far as it does: " + problems[0].Headline()})
	return earlier.Configs(), nil
}
