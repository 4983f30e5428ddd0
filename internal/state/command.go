package state

import (
	"slices"

	"github.com/addonctl/addonctl/internal/shell"
)

// HowToRun tells the user to run a command. It names the account, since their default credentials may be for another.
func (c *Cluster) HowToRun(command string) string {
	return "run in account " + c.Account + ": " + command
}

// HowToDelete is HowToRun for the addonctl command that deletes something, with any further flags.
func (c *Cluster) HowToDelete(id ID, flags ...string) string {
	words := []string{"addonctl", "delete", string(id.Kind), "--cluster", c.Name, "--region", c.Region}
	switch id.Kind {
	case KindAddon:
		words = append(words, "--name", id.Name)
	case KindAssociation:
		words = append(words, "--namespace", id.Namespace, "--service-account-name", id.Name)
	default:
		words = append(words, "--namespace", id.Namespace, "--name", id.Name)
	}
	return c.HowToRun(shell.Join(slices.Concat(words, flags)...))
}

// HowToAddProvider is HowToRun for the command that gives the cluster an IAM OIDC provider.
func (c *Cluster) HowToAddProvider() string {
	return c.HowToRun(shell.Join("eksctl", "utils", "associate-iam-oidc-provider", "--approve", "--cluster", c.Name, "--region", c.Region))
}
