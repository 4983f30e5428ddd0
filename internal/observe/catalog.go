package observe

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
)

// SearchCatalog returns the catalogue's entries, each whole even if it spans pages.
func (c *Client) SearchCatalog(ctx context.Context, query eks.DescribeAddonVersionsInput) ([]types.AddonInfo, error) {
	pieces, err := awsx.All(ctx, eks.NewDescribeAddonVersionsPaginator(c.EKS, &query),
		func(page *eks.DescribeAddonVersionsOutput) []types.AddonInfo { return page.Addons })
	entries := []types.AddonInfo{}
	for _, piece := range pieces {
		i := slices.IndexFunc(entries, func(e types.AddonInfo) bool { return aws.ToString(e.AddonName) == aws.ToString(piece.AddonName) })
		if i < 0 {
			entries = append(entries, piece)
		} else {
			entries[i].AddonVersions = append(entries[i].AddonVersions, piece.AddonVersions...)
		}
	}
	return entries, awsx.IgnoreNotFound(err)
}

// OfferedNames lists the add-ons that are offered for a Kubernetes version.
func (c *Client) OfferedNames(ctx context.Context, kubernetes string) ([]string, error) {
	return c.offeredNames.Get(ctx, kubernetes, func() (names []string, err error) {
		entries, err := c.SearchCatalog(ctx, eks.DescribeAddonVersionsInput{KubernetesVersion: awsx.Optional(kubernetes)})
		for _, entry := range entries {
			names = append(names, aws.ToString(entry.AddonName))
		}
		return names, err
	})
}

// Listing returns what is offered of an add-on.
func (c *Client) Listing(ctx context.Context, key state.ListingKey) (*state.Listing, error) {
	listing, err := c.listings.Get(ctx, key, func() (*state.Listing, error) {
		entries, err := c.SearchCatalog(ctx, eks.DescribeAddonVersionsInput{AddonName: &key.Addon, KubernetesVersion: awsx.Optional(key.Kubernetes)})
		if err != nil || len(entries) == 0 {
			return nil, err
		}
		return newListing(entries[0], key.Target), nil
	})
	return cmp.Or(listing, &state.Listing{}), err
}

func newListing(entry types.AddonInfo, target state.Target) *state.Listing {
	listing := &state.Listing{
		Namespace: aws.ToString(entry.DefaultNamespace), NeedsIAM: map[version.Version]bool{},
		Type: aws.ToString(entry.Type), Publisher: aws.ToString(entry.Publisher), Owner: aws.ToString(entry.Owner),
	}
	var offered []version.Version
	var byDefault version.Version
	for _, info := range entry.AddonVersions {
		v := version.Version(aws.ToString(info.AddonVersion))
		i := slices.IndexFunc(info.Compatibilities, func(c types.Compatibility) bool { return fits(target, c) })
		if i < 0 {
			continue
		}
		offered, listing.NeedsIAM[v] = append(offered, v), info.RequiresIamPermissions
		if target.Kubernetes != "" && info.Compatibilities[i].DefaultVersion {
			byDefault = v
		}
	}
	listing.Offer = version.NewOffer(offered, byDefault)
	return listing
}

func fits(t state.Target, c types.Compatibility) bool {
	if t.Kubernetes != "" && aws.ToString(c.ClusterVersion) != t.Kubernetes {
		return false
	}
	return t.Platform == 0 || len(c.PlatformVersions) == 0 ||
		slices.ContainsFunc(c.PlatformVersions, func(lowest string) bool { return platformNumber(lowest) <= t.Platform })
}

// Release describes one version. It returns nil for one that was withdrawn.
func (c *Client) Release(ctx context.Context, key state.ReleaseKey) (*state.Release, error) {
	return c.releases.Get(ctx, key, func() (*state.Release, error) {
		out, err := c.EKS.DescribeAddonConfiguration(ctx, &eks.DescribeAddonConfigurationInput{AddonName: &key.Addon, AddonVersion: awsx.Optional(key.Version)})
		if awsx.Is(err, "InvalidParameterException") {
			return nil, nil
		}
		if err != nil {
			return nil, awsx.IgnoreNotFound(err)
		}
		release := &state.Release{Accounts: out.PodIdentityConfiguration}
		if schema := aws.ToString(out.ConfigurationSchema); schema != "" {
			release.Schema = values.NewSchema(schema)
		}
		return release, nil
	})
}
