package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

type accountNoun struct{ entry apis.ServiceAccount }

func (n *accountNoun) addFlags(command *cobra.Command, mode addon.Mode) {
	flags, e := pflag.NewFlagSet("", pflag.ContinueOnError), &n.entry
	flags.StringVar(&e.Metadata.Name, "name", "", "the service account's name")
	flags.StringVar(&e.Metadata.Namespace, "namespace", "default", "the service account's namespace")
	if mode != addon.Delete {
		flags.StringSliceVar(&e.AttachPolicyARNs, "attach-policy-arn", nil, "managed policies for a role that addonctl creates")
		flags.StringVar(&e.AttachRoleARN, "attach-role-arn", "", "an existing role, which addonctl never modifies")
		flags.StringVar(&e.SubjectPattern, "subject-pattern", "", "the names of the service accounts that the role trusts, with * and ?")
		flags.StringToStringVar(&e.Tags, "tags", nil, "tags for the role, as k1=v1,k2=v2")
	}
	if mode == addon.CreateOnly {
		flags.StringVar(&e.RoleName, "role-name", "", "the name of the role that addonctl creates")
		flags.BoolVar(&e.RoleOnly, "role-only", false, "create the role, and change nothing in Kubernetes")
	}
	command.Flags().AddFlagSet(flags)
	flags.VisitAll(func(flag *pflag.Flag) { notWithFiles(command, flag.Name) })
}

func (*accountNoun) kind() addon.Kind { return addon.KindServiceAccount }

func (n *accountNoun) fill(_ context.Context, m fleet.Member) error {
	if n.entry.Metadata.Name == "" || n.entry.Metadata.Namespace == "" {
		return apis.Refuse("no service account is named", "add --name NAME and --namespace NAMESPACE, or use -f FILE")
	}
	if len(n.entry.AttachPolicyARNs) == 0 {
		n.entry.AttachPolicyARNs = nil // an unset shell variable must not detach every policy
	}
	m.Config.IAM.ServiceAccounts = []apis.ServiceAccount{n.entry}
	return nil
}

// accountPipeline adds eksctl's flags for choosing among a file's service accounts, and its --approve.
func (a *app) accountPipeline(command *cobra.Command, mode addon.Mode) {
	p := a.newPipeline(command, mode, &accountNoun{}).withApplyingFlags()
	flags := command.Flags()
	flags.Var(words{&p.Planning.Include}, "include", "only the file's service accounts that match, such as apps/*")
	flags.StringSliceVar(&p.Planning.Exclude, "exclude", nil, "skip the file's service accounts that match these patterns")
	usage := "make the change; without it, only the plan is shown"
	if mode == addon.Delete {
		usage = "with -f, " + usage
		flags.BoolVar(&p.Planning.OnlyMissing, "only-missing", false, "delete the service accounts that have a stack and are not in the file")
	} else {
		p.withOverrideFlag()
	}
	approved := flags.Bool("approve", false, usage)
	// eksctl's scripts leave out --approve to see a plan, so they must not write here either.
	p.awaitsApproval = func() bool { return !*approved && (mode != addon.Delete || len(p.files) > 0) }
}
