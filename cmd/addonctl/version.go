package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the release build. Any other takes its version from the Go toolchain.
var release string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print addonctl's version",
		Example: `  addonctl version`,
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.stdout.Say("addonctl %s (%s, %s/%s)", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
