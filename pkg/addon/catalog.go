package addon

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Catalog returns the entries of the EKS catalogue that match a query.
func (c *Client) Catalog(ctx context.Context, query eks.DescribeAddonVersionsInput) ([]types.AddonInfo, error) {
	return c.aws.SearchCatalog(ctx, query)
}

// Offered returns what is offered of an add-on for a Kubernetes version, or for any if that is "". It refuses an unknown name.
func (c *Client) Offered(ctx context.Context, name, kubernetes string) (Offer, error) {
	return c.offered(ctx, name, state.Target{Kubernetes: kubernetes})
}

func (c *Client) offered(ctx context.Context, name string, target state.Target) (Offer, error) {
	listing, err := c.aws.Listing(ctx, state.ListingKey{Addon: name, Target: target})
	if err != nil || len(listing.Versions) > 0 {
		return listing.Offer, err
	}
	names, err := c.aws.OfferedNames(ctx, target.Kubernetes)
	if err != nil {
		return Offer{}, err
	}
	return Offer{}, apis.Problems{plan.UnknownAddon(name, target.Kubernetes, names)}
}

// OfferedTo is Offered for a cluster, on its own Kubernetes version unless another is given, with the version that it has installed.
func (c *Client) OfferedTo(ctx context.Context, of *apis.ClusterConfig, name, kubernetes string) (offer Offer, installed version.Version, err error) {
	cluster, err := c.Cluster(ctx, of)
	if err != nil {
		return offer, "", err
	}
	target := cluster.Target
	if kubernetes != "" {
		target = state.Target{Kubernetes: kubernetes}
	}
	offer, err = c.offered(ctx, name, target)
	if err != nil {
		return offer, "", err
	}
	live, err := c.aws.DescribeAddon(ctx, cluster.Name, name)
	return offer, cmp.Or(live, &state.Addon{}).Version, err
}

// Release describes the newest version of an add-on that matches a spec, on any Kubernetes version.
func (c *Client) Release(ctx context.Context, name, wanted string) (*Release, error) {
	spec, err := version.ParseSpec(wanted)
	if err != nil {
		return nil, apis.Refuse(err.Error(), "")
	}
	offer, err := c.Offered(ctx, name, "")
	if err != nil {
		return nil, err
	}
	resolved, err := offer.Resolve(spec, "")
	if err != nil {
		return nil, apis.Refuse(err.Error(), "offered: "+offer.String())
	}
	release, err := c.aws.Release(ctx, state.ReleaseKey{Addon: name, Version: resolved})
	return cmp.Or(release, &Release{}), err
}

// ClusterNames lists the region's clusters.
func (c *Client) ClusterNames(ctx context.Context) ([]string, error) { return c.aws.ClusterNames(ctx) }

// AddonNames lists a cluster's add-ons or, for "", all that EKS offers.
func (c *Client) AddonNames(ctx context.Context, cluster string) ([]string, error) {
	if cluster == "" {
		return c.aws.OfferedNames(ctx, "")
	}
	return c.aws.AddonNames(ctx, cluster)
}
