package role

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// Usage is who in one cluster uses which role.
type Usage struct {
	// Users holds, by a role's Key, the add-ons and standalone associations bound to it.
	Users map[string][]string
	// Unsettled are add-ons whose old pods may run on a role that EKS no longer shows.
	Unsettled []string
	// Denied says that the caller may not find out.
	Denied bool
}

// withoutIAM are the add-ons known to make no AWS call under a role of their own.
var withoutIAM = []string{
	apis.CoreDNS, apis.KubeProxy, apis.PodIdentityAgent, "metrics-server", "snapshot-controller", "aws-guardduty-agent",
}

// MayHideRole reports whether an add-on's pods may be running on a role that it no longer names.
func MayHideRole(addon *cluster.Addon) bool {
	if addon == nil || slices.Contains(withoutIAM, addon.Name) && len(addon.Roles()) == 0 {
		return false
	}
	return addon.Status == types.AddonStatusUpdating || addon.Status == types.AddonStatusUpdateFailed || addon.Status == types.AddonStatusDegraded
}

// Usage reads every add-on and association of a cluster.
func (c Client) Usage(ctx context.Context, name string) (Usage, error) {
	addons, standalone, err := c.EKS.Everything(ctx, name)
	if err != nil {
		fact, err := factOf(struct{}{}, cluster.UnlessNotFound(err))
		return Usage{Denied: fact.Denied}, err
	}

	usage := Usage{Users: map[string][]string{}}
	use := func(user string, arns []string) {
		for _, arn := range arns {
			usage.Users[Key(arn)] = append(usage.Users[Key(arn)], user)
		}
	}
	for _, addon := range addons {
		use(addon.Name, addon.Roles())
		unsettled, err := c.isUnsettled(ctx, name, addon)
		if err != nil {
			return Usage{}, err
		}
		if unsettled {
			usage.Unsettled = append(usage.Unsettled, addon.Name)
		}
	}
	for _, association := range standalone {
		use(association.Key(), association.Roles())
	}
	return usage, nil
}

// isUnsettled clears an add-on that is degraded for reasons other than an update.
func (c Client) isUnsettled(ctx context.Context, name string, addon *cluster.Addon) (bool, error) {
	if !MayHideRole(addon) || addon.Status != types.AddonStatusDegraded {
		return MayHideRole(addon), nil
	}
	last, err := c.EKS.LastUpdate(ctx, name, addon.Name)
	if awsx.IsDenied(err) {
		return true, nil
	}
	return last.Failed() || last.InProgress(), err
}

// Region is who uses which role in the clusters of a region, read at most once
// however many of them have a role to retire. The zero Region is ready to use.
type Region struct {
	names  parallel.Memo[struct{}, Fact[[]string]]
	usages parallel.Memo[string, Usage]
}

// Elsewhere is the usage in each of the region's other clusters.
type Elsewhere struct {
	Clusters map[string]Usage
	// Denied says that the clusters could not be listed.
	Denied bool
}

// Elsewhere looks at the other clusters, since blue/green moves copy role ARNs.
func (c Client) Elsewhere(ctx context.Context, region *Region, except string) (*Elsewhere, error) {
	names, err := region.names.Get(ctx, struct{}{}, func() (Fact[[]string], error) { return factOf(c.EKS.Names(ctx)) })
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(names.Value), func(name string) bool { return name == except })
	usages, err := parallel.Map(ctx, others, func(ctx context.Context, name string) (Usage, error) {
		return region.usages.Get(ctx, name, func() (Usage, error) { return c.Usage(ctx, name) })
	})
	elsewhere := &Elsewhere{Clusters: map[string]Usage{}, Denied: names.Denied}
	for i, name := range others {
		elsewhere.Clusters[name] = usages[i]
	}
	return elsewhere, err
}

// ReasonToKeep says why another cluster stands in the way of retiring a role, or "".
// isKnown, which may be nil, vouches that an add-on's earlier roles are accounted for.
func (e *Elsewhere) ReasonToKeep(stack *Stack, isKnown func(cluster, addon string) bool) string {
	if e == nil {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(e.Clusters)) {
		usage, addon := e.Clusters[name], stack.Subject.Addon
		switch users := usage.Users[Key(stack.ARN)]; {
		case len(users) > 0:
			return users[0] + " in cluster " + name + " uses it"
		case usage.Denied:
			return "cluster " + name + " may use it, and may not be read"
		case slices.Contains(usage.Unsettled, addon) && stack.trustsAnyCluster() && (isKnown == nil || !isKnown(name, addon)):
			return "the last update of " + addon + " in cluster " + name + " has not ended well, so its old pods may use it"
		}
	}
	return ""
}

// trustsAnyCluster is true of a pod identity role. An IRSA role trusts one cluster's issuer.
func (s *Stack) trustsAnyCluster() bool {
	return s.Role == nil || slices.ContainsFunc(statementsOf(s.Role.Trust), func(st statement) bool { return st.Principal.Service.matches(podsService) })
}
