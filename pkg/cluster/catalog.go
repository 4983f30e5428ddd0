package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/values"
	"github.com/addonctl/addonctl/pkg/version"
)

// Catalog reads what a region offers. It reads each thing once, so a fleet shares it.
type Catalog struct {
	API *eks.Client

	listings parallel.Memo[listingKey, *Listing]
	releases parallel.Memo[releaseKey, *Release]
	names    parallel.Memo[string, []string]
}

// Target is what decides which versions a cluster can run. Platform 0 admits all.
type Target struct {
	Kubernetes string
	Platform   int
}

// Target returns the cluster's own.
func (c *Cluster) Target() Target { return Target{c.Kubernetes, c.Platform} }

type listingKey struct {
	addon string
	Target
}

type releaseKey struct {
	addon   string
	version version.Version
}

// Listing is an add-on's entry in the catalogue. Its Offer is empty if there is none.
type Listing struct {
	version.Offer
	Namespace, Type, Publisher, Owner string
	NeedsIAM                          map[version.Version]bool
}

// Release is what EKS says of one version.
type Release struct {
	Schema   *values.Schema // nil if there is none
	Accounts []types.AddonPodIdentityConfiguration
}

// Search returns the catalogue's entries, each whole even if it spans pages.
func (c *Catalog) Search(ctx context.Context, query eks.DescribeAddonVersionsInput) ([]types.AddonInfo, error) {
	pieces, err := awsx.All(ctx, eks.NewDescribeAddonVersionsPaginator(c.API, &query),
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
	return entries, UnlessNotFound(err)
}

// Names lists the add-ons that are offered for a Kubernetes version.
func (c *Catalog) Names(ctx context.Context, kubernetes string) ([]string, error) {
	return c.names.Get(ctx, kubernetes, func() (names []string, err error) {
		entries, err := c.Search(ctx, eks.DescribeAddonVersionsInput{KubernetesVersion: Optional(kubernetes)})
		for _, entry := range entries {
			names = append(names, aws.ToString(entry.AddonName))
		}
		return names, err
	})
}

// Listing returns what is offered of an add-on.
func (c *Catalog) Listing(ctx context.Context, addon string, target Target) (*Listing, error) {
	listing, err := c.listings.Get(ctx, listingKey{addon, target}, func() (*Listing, error) {
		entries, err := c.Search(ctx, eks.DescribeAddonVersionsInput{AddonName: &addon, KubernetesVersion: Optional(target.Kubernetes)})
		if err != nil || len(entries) == 0 {
			return nil, err
		}
		return newListing(entries[0], target), nil
	})
	return cmp.Or(listing, &Listing{}), err
}

func newListing(entry types.AddonInfo, target Target) *Listing {
	listing := &Listing{
		Namespace: aws.ToString(entry.DefaultNamespace), NeedsIAM: map[version.Version]bool{},
		Type: aws.ToString(entry.Type), Publisher: aws.ToString(entry.Publisher), Owner: aws.ToString(entry.Owner),
	}
	var offered []version.Version
	var byDefault version.Version
	for _, info := range entry.AddonVersions {
		v := version.Version(aws.ToString(info.AddonVersion))
		i := slices.IndexFunc(info.Compatibilities, target.fits)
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

func (t Target) fits(c types.Compatibility) bool {
	if t.Kubernetes != "" && aws.ToString(c.ClusterVersion) != t.Kubernetes {
		return false
	}
	return t.Platform == 0 || len(c.PlatformVersions) == 0 ||
		slices.ContainsFunc(c.PlatformVersions, func(lowest string) bool { return platformNumber(lowest) <= t.Platform })
}

// Release describes one version. It returns nil for one that was withdrawn.
func (c *Catalog) Release(ctx context.Context, addon string, v version.Version) (*Release, error) {
	return c.releases.Get(ctx, releaseKey{addon, v}, func() (*Release, error) {
		out, err := c.API.DescribeAddonConfiguration(ctx, &eks.DescribeAddonConfigurationInput{AddonName: &addon, AddonVersion: Optional(v)})
		if awsx.Is(err, "InvalidParameterException") {
			return nil, nil
		}
		if err != nil {
			return nil, UnlessNotFound(err)
		}
		release := &Release{Accounts: out.PodIdentityConfiguration}
		if schema := aws.ToString(out.ConfigurationSchema); schema != "" {
			release.Schema = values.NewSchema(schema)
		}
		return release, nil
	})
}
