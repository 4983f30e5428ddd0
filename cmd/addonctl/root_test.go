package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func everyCommand(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, command := range everyCommand(new(app).rootCommand()) {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example of itself", command.CommandPath())
		}
		for line := range strings.Lines(strings.ReplaceAll(command.Example, "\\\n", "")) {
			_, args, isOurs := strings.Cut(line, "addonctl ")
			if !isOurs {
				continue
			}
			args = args[:strings.IndexAny(args+"#", "#>)")]
			found, flags, err := new(app).rootCommand().Find(strings.Fields(args))
			if err == nil {
				err = errors.Join(found.ParseFlags(flags), found.ValidateRequiredFlags(), found.ValidateFlagGroups(), found.ValidateArgs(found.Flags().Args()))
			}
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}
