package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

type addonNoun struct {
	entry           apis.Addon
	autoApply       bool
	namespaceConfig string
}

func (n *addonNoun) addFlags(command *cobra.Command, mode addon.Mode) {
	flags := command.Flags()
	flags.StringVar(&n.entry.Name, "name", "", "the add-on's name")
	if mode != addon.Delete {
		flags.StringVar(&n.entry.Version, "version", "", "a full or partial version, a range, latest or default")
		flags.StringVar(&n.entry.ServiceAccountRoleARN, "service-account-role-arn", "", "an existing IRSA role, or none")
		flags.StringSliceVar(&n.entry.AttachPolicyARNs, "attach-policy-arn", nil, "managed policies for an IRSA role that addonctl creates")
		flags.StringVar((*string)(&n.entry.ConfigurationValues), "configuration-values", "", "all its values, as JSON or YAML; {} clears them")
		flags.StringVar(&n.entry.ResolveConflicts, "resolve-conflicts", "", "what to do about fields edited inside Kubernetes: none, overwrite or preserve")
		complete(command, "resolve-conflicts", "none", "overwrite", "preserve")
		complete(command, "version", "latest", "default")
	}
	if mode == addon.CreateOnly {
		flags.BoolVar(&n.autoApply, "auto-apply-pod-identity-associations", false, "use the associations that AWS recommends")
		flags.StringVar(&n.namespaceConfig, "namespace-config", "", "where to install it, as namespace=NAME")
	}
	notWithFiles(command, "name", "version", "service-account-role-arn", "attach-policy-arn", "auto-apply-pod-identity-associations", "namespace-config",
		"configuration-values", "resolve-conflicts")
}

func (*addonNoun) kind() addon.Kind { return addon.KindAddon }

func (n *addonNoun) fill(_ context.Context, m fleet.Member) error {
	if n.entry.Name == "" {
		return apis.Refuse("no add-on is named", "add --name NAME, or use -f FILE")
	}
	namespace, isPair := strings.CutPrefix(n.namespaceConfig, "namespace=")
	if n.namespaceConfig != "" && (!isPair || namespace == "") {
		return apis.Refuse("--namespace-config is not understood", "write it as namespace=NAME")
	}
	if len(n.entry.AttachPolicyARNs) == 0 {
		n.entry.AttachPolicyARNs = nil // an unset shell variable must not detach every policy
	}
	n.entry.NamespaceConfig.Namespace = namespace
	m.Config.Addons, m.Config.AddonsConfig.AutoApplyPodIdentityAssociations = []apis.Addon{n.entry}, n.autoApply
	return nil
}
