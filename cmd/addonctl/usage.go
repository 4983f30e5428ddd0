package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/pkg/apis"
)

var exclusiveFlags = regexp.MustCompile(`none of the others can be; \[(\S+) (\S+)\] were all set`)

// usageError says what is wrong with a command line, and shows some that are right.
func usageError(command *cobra.Command, err error) error {
	message := strings.Join(strings.Fields(err.Error()), " ")
	if pair := exclusiveFlags.FindStringSubmatch(message); pair != nil {
		message = "--" + pair[1] + " cannot go with --" + pair[2]
	}
	return apis.Problems{{Message: message, Remedy: "see " + command.CommandPath() + " --help; for example:", Example: command.Example}}
}
