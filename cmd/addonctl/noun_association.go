package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

type associationNoun struct {
	flags     *pflag.FlagSet
	entry     apis.Association
	id        string
	policy    string
	wellKnown []string
	// eksctl has a flag for each way.
	disableSessionTags, enableSessionTags bool
}

func (n *associationNoun) addFlags(command *cobra.Command, mode addon.Mode) {
	flags, e := pflag.NewFlagSet("", pflag.ContinueOnError), &n.entry
	flags.StringVar(&e.Namespace, "namespace", "", "the service account's namespace")
	flags.StringVar(&e.ServiceAccountName, "service-account-name", "", "the service account's name")
	if mode == addon.CreateOnly {
		flags.BoolVar(&e.CreateServiceAccount, "create-service-account", false, "create the service account if it is absent")
	} else {
		flags.StringVar(&n.id, "association-id", "", "the association's ID, in place of its namespace and service account")
	}
	if mode != addon.Delete {
		flags.StringVar(&e.RoleARN, "role-arn", "", "an existing role, which addonctl never modifies")
		flags.StringVar(&e.RoleName, "role-name", "", "the name of the role that addonctl creates")
		flags.StringSliceVar(&e.PermissionPolicyARNs, "permission-policy-arns", nil, "managed policies for the role that addonctl creates")
		flags.StringSliceVar(&n.wellKnown, "well-known-policies", nil, "well-known policies for the role that addonctl creates, such as externalDNS")
		flags.StringVar(&e.PermissionsBoundaryARN, "permission-boundary-arn", "", "the permissions boundary of the role that addonctl creates, or none")
		flags.StringVar(&e.TargetRoleARN, "target-role-arn", "", "a second role to assume, in any account, or none")
		flags.BoolVar(&n.disableSessionTags, "disable-session-tags", false, "turn session tags off")
		flags.BoolVar(&n.enableSessionTags, "no-disable-session-tags", false, "turn session tags on again")
		flags.StringVar(&n.policy, "policy", "", "a session policy as JSON, or none")
		flags.StringToStringVar(&e.Tags, "tags", nil, "tags, as k1=v1,k2=v2")
	}
	n.flags = flags
	command.Flags().AddFlagSet(flags)
	flags.VisitAll(func(flag *pflag.Flag) { notWithFiles(command, flag.Name) })
	if mode != addon.Delete {
		command.MarkFlagsMutuallyExclusive("disable-session-tags", "no-disable-session-tags")
	}
}

func (*associationNoun) kind() addon.Kind { return addon.KindAssociation }

func (n *associationNoun) fill(ctx context.Context, m fleet.Member) error {
	e := &n.entry
	if err := n.identify(ctx, m); err != nil {
		return err
	}
	for _, name := range n.wellKnown {
		if err := e.WellKnownPolicies.Enable(name); err != nil {
			return apis.Refuse(err.Error(), "")
		}
	}
	// As in eksctl, an empty value clears these two.
	if n.flags.Changed("target-role-arn") {
		e.TargetRoleARN = cmp.Or(e.TargetRoleARN, apis.None)
	}
	if n.flags.Changed("policy") {
		e.Policy = apis.Text(cmp.Or(n.policy, apis.None))
	}
	if n.flags.Changed("disable-session-tags") || n.enableSessionTags {
		e.DisableSessionTags = &n.disableSessionTags
	}
	if len(e.PermissionPolicyARNs) == 0 {
		e.PermissionPolicyARNs = nil // an unset shell variable must not detach every policy
	}
	m.Config.IAM.PodIdentityAssociations = []apis.Association{*e}
	return nil
}

// identify takes exactly one identifier, so that a look-up can never fall through to some other association.
func (n *associationNoun) identify(ctx context.Context, m fleet.Member) error {
	e := &n.entry
	byName := e.Namespace != "" && e.ServiceAccountName != "" && !n.flags.Changed("association-id")
	byID := n.id != "" && !n.flags.Changed("namespace") && !n.flags.Changed("service-account-name")
	switch {
	case byName:
		return nil
	case !byID && n.flags.Lookup("association-id") == nil:
		return apis.Refuse("no service account is named", "give both --namespace and --service-account-name")
	case !byID:
		return apis.Refuse("an association is named by exactly one identifier", "give --association-id, or both --namespace and --service-account-name")
	}
	found, err := m.Client.Association(ctx, m.Config, n.id)
	if err != nil {
		return err
	}
	if found == nil {
		return apis.Refuse("there is no association "+n.id, "if it was deleted and its role was left, name it by --namespace and --service-account-name")
	}
	e.Namespace, e.ServiceAccountName = found.Namespace, found.ServiceAccount
	return nil
}
