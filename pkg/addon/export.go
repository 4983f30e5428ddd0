package addon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/values"
)

// describe writes a live add-on as an entry, without its tags. A role's
// policies are spelled out if stackOf returns its stack.
func describe(live *cluster.Addon, stackOf func(arn string) *role.Stack) apis.Addon {
	entry := apis.Addon{Name: live.Name, Version: string(live.Version), ConfigurationValues: apis.Text(live.Values)}
	for _, association := range live.Associations {
		subject := role.Subject{Addon: live.Name, Namespace: association.Namespace, ServiceAccount: association.ServiceAccount}
		entry.PodIdentityAssociations = append(entry.PodIdentityAssociations, role.Describe(subject, association.RoleARN, stackOf(association.RoleARN)))
	}
	if live.IRSARole != "" && len(live.Associations) == 0 {
		irsa := role.Describe(role.Subject{Addon: live.Name}, live.IRSARole, stackOf(live.IRSARole))
		entry.ServiceAccountRoleARN, entry.PermissionsBoundary = irsa.RoleARN, irsa.PermissionsBoundaryARN
		entry.AttachPolicyARNs, entry.AttachPolicy = irsa.PermissionPolicyARNs, irsa.PermissionPolicy
	}
	return entry
}

// keepAssociations is the entry that keeps an add-on's associations as they are.
func keepAssociations(live *cluster.Addon) []apis.Addon {
	entry := describe(live, func(string) *role.Stack { return nil })
	return []apis.Addon{{Name: entry.Name, PodIdentityAssociations: entry.PodIdentityAssociations}}
}

func holdsSecret(text apis.Text) bool { return values.Redact(string(text)) != string(text) }

// Export returns a config of the cluster's add-ons and associations, for which
// a plan is empty, and notes on what it had to leave out.
func (c *Client) Export(ctx context.Context, of *apis.ClusterConfig) (config *apis.ClusterConfig, notes []string, err error) {
	found, err := c.Cluster(ctx, of)
	if err != nil {
		return nil, nil, err
	}
	addons, standalone, err := c.EKS.Everything(ctx, found.Name)
	if err != nil {
		return nil, nil, err
	}
	roles, err := c.stacksBehind(ctx, found, addons, standalone)
	if awsx.IsDenied(err) {
		notes = append(notes, "stacks may not be read, so roles are named by their ARNs")
	} else if err != nil {
		return nil, nil, err
	}

	config = apis.New(found.Name, found.Region)
	for _, live := range addons {
		entry := describe(live, roles.Holding)
		if entry.Tags = exportedTags(live.Tags); live.Namespace != "" && live.Namespace != "kube-system" {
			entry.NamespaceConfig.Namespace = live.Namespace
		}
		if holdsSecret(entry.ConfigurationValues) {
			entry.ConfigurationValues = ""
			notes = append(notes, fmt.Sprintf("%s: configurationValues holds a secret, so it is left out and will be kept", live.Name))
		}
		if live.IRSARole != "" && len(live.Associations) > 0 {
			entry.PodIdentityAssociations, config.AddonsConfig.AutoApplyPodIdentityAssociations = nil, true
			notes = append(notes, fmt.Sprintf("%s: it has both IRSA and pod identity, so both are left out and will be kept; list the one that you want", live.Name))
		}
		for _, stack := range roles.StacksOf(live.Name) {
			if entry.DeclaresIdentity() && !slices.ContainsFunc(live.Roles(), stack.Holds) {
				notes = append(notes, fmt.Sprintf("%s: it does not use stack %s, which update would retire", live.Name, stack.Name))
			}
		}
		config.Addons = append(config.Addons, entry)
	}
	for _, live := range standalone {
		entry := podidentity.Describe(live, roles.Holding(live.RoleARN))
		entry.Tags = exportedTags(live.Tags)
		config.IAM.PodIdentityAssociations = append(config.IAM.PodIdentityAssociations, entry)
	}
	return config, notes, nil
}

func (c *Client) stacksBehind(ctx context.Context, of *cluster.Cluster, addons []*cluster.Addon, standalone []*cluster.Association) (*role.State, error) {
	type binding struct {
		subjects []role.Subject
		roles    []string
	}
	var bindings []binding
	for _, live := range addons {
		if roles := live.Roles(); len(roles) > 0 {
			bindings = append(bindings, binding{subjectsOf(live.Name, live, nil), roles})
		}
	}
	for _, live := range standalone {
		bindings = append(bindings, binding{subjects: []role.Subject{{Namespace: live.Namespace, ServiceAccount: live.ServiceAccount}}})
	}
	var index *role.Index
	if len(bindings) >= manyLookups {
		index = &role.Index{}
	}
	observer := c.roles.Observe(of.Name, role.Known(of), index)
	err := parallel.Each(ctx, bindings, func(ctx context.Context, b binding) error {
		_, err := observer.Stacks(ctx, b.subjects, b.roles)
		return err
	})
	return observer.State(of), err
}

// exportedTags leaves out those that a file cannot set, or should not show.
func exportedTags(live map[string]string) map[string]string {
	tags := maps.Clone(live)
	maps.DeleteFunc(tags, func(key, value string) bool {
		return strings.TrimSpace(value) == "" || key == apis.AnnotationOwner || apis.IsReservedTag(key) || values.LooksSecret(key)
	})
	return cluster.OptionalTags(tags)
}
