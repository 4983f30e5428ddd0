package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
)

// noun is one of eksctl's three: it takes one section of a file, or one entry from flags.
type noun interface {
	addFlags(command *cobra.Command, mode addon.Mode)
	kind() addon.Kind
	// fill adds the entry that the flags describe.
	fill(ctx context.Context, member fleet.Member) error
}

func addonCommand(short, example string) *cobra.Command {
	return &cobra.Command{Use: "addon", Aliases: []string{"addons"}, Short: short, Example: example}
}

func associationCommand(short, example string) *cobra.Command {
	return &cobra.Command{Use: "podidentityassociation", Aliases: []string{"podidentityassociations"}, Short: short, Example: example}
}

func accountCommand(short, example string) *cobra.Command {
	return &cobra.Command{Use: "iamserviceaccount", Aliases: []string{"iamserviceaccounts"}, Short: short, Example: example}
}

// notWithFiles marks the flags that describe an entry, which a file does too.
func notWithFiles(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		if command.Flags().Lookup(flag) != nil {
			command.MarkFlagsMutuallyExclusive("config-file", flag)
		}
	}
}
