package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/version"
)

// Installed is a live add-on beside what is offered of it.
type Installed struct {
	*cluster.Addon
	Offer version.Offer
}

// Installed reads the cluster's add-ons, or only the one that is named.
func (c *Client) Installed(ctx context.Context, of *apis.ClusterConfig, name string) ([]Installed, error) {
	found, err := c.Cluster(ctx, of)
	if err != nil {
		return nil, err
	}
	names, err := c.EKS.AddonNames(ctx, found.Name)
	if err != nil {
		return nil, err
	}
	if name != "" {
		if !slices.Contains(names, name) {
			return nil, apis.Refuse(name+" is not installed", suggest.Remedy(name, names))
		}
		names = []string{name}
	}
	installed, err := parallel.Map(ctx, names, func(ctx context.Context, name string) (one Installed, err error) {
		err = parallel.Do(ctx, func(ctx context.Context) (err error) {
			one.Addon, err = c.EKS.Addon(ctx, found.Name, name)
			return err
		}, func(ctx context.Context) error {
			listing, err := c.Catalog.Listing(ctx, name, found.Target())
			one.Offer = listing.Offer
			return err
		})
		return one, err
	})
	return slices.DeleteFunc(installed, func(one Installed) bool { return one.Addon == nil }), err
}

// Associations reads the cluster's associations, those of add-ons too.
func (c *Client) Associations(ctx context.Context, of *apis.ClusterConfig, filter cluster.Filter) ([]*cluster.Association, error) {
	found, err := c.Cluster(ctx, of)
	if err != nil {
		return nil, err
	}
	return c.EKS.Associations(ctx, found.Name, filter)
}

// Resolve returns the exact version that update would give each of a config's
// add-ons or, if to is "latest" or "default", the one that moves it forward to that.
func (c *Client) Resolve(ctx context.Context, config *apis.ClusterConfig, to string, options Options) (map[string]string, error) {
	o := c.newObserver(config, Options{})
	entries, _ := entriesOf(config, options)
	if err := parallel.Each(ctx, entries, o.readListing); err != nil {
		return nil, err
	}
	versions, notes := map[string]string{}, diff.Notes{}
	for _, e := range entries {
		if !e.checkKnown(&notes) {
			continue
		}
		pinned, _ := version.ParseSpec(e.Version)
		// Pinning a match that goes down would turn a refused downgrade into an accepted revert.
		e.options.AllowDowngrade = options.AllowDowngrade || pinned.Exact() != ""
		if to != "" {
			e.Version = to
		}
		target := e.route(&notes).target()
		if to != "" && target.Below(pinned.Exact()) { // a pin may be ahead of the cluster
			target = pinned.Exact()
		}
		versions[e.Name] = string(target)
	}
	return versions, locate(config, notes.Problems)
}

// Offered returns what is offered of an add-on for a cluster or Kubernetes version, and refuses an unknown name.
func (c *Client) Offered(ctx context.Context, name string, target cluster.Target) (version.Offer, error) {
	listing, err := c.Catalog.Listing(ctx, name, target)
	if err != nil || len(listing.Versions) > 0 {
		return listing.Offer, err
	}
	names, err := c.Catalog.Names(ctx, target.Kubernetes)
	if err != nil {
		return version.Offer{}, err
	}
	return version.Offer{}, apis.Problems{unknownAddon(name, target.Kubernetes, names)}
}

// OfferedTo is Offered for a cluster, on its own Kubernetes version unless another is given, with the version that it has installed.
func (c *Client) OfferedTo(ctx context.Context, of *apis.ClusterConfig, name, kubernetes string) (offer version.Offer, installed version.Version, err error) {
	found, err := c.Cluster(ctx, of)
	if err != nil {
		return offer, "", err
	}
	target := found.Target()
	if kubernetes != "" {
		target = cluster.Target{Kubernetes: kubernetes}
	}
	if offer, err = c.Offered(ctx, name, target); err != nil {
		return offer, "", err
	}
	live, err := c.EKS.Status(ctx, found.Name, name)
	return offer, cmp.Or(live, &cluster.Addon{}).Version, err
}

// Release describes the newest version of an add-on that matches a spec, on any Kubernetes version.
func (c *Client) Release(ctx context.Context, name, wanted string) (*cluster.Release, error) {
	spec, err := version.ParseSpec(wanted)
	if err != nil {
		return nil, apis.Refuse(err.Error(), "")
	}
	offer, err := c.Offered(ctx, name, cluster.Target{})
	if err != nil {
		return nil, err
	}
	resolved, err := offer.Resolve(spec, "")
	if err != nil {
		return nil, apis.Refuse(err.Error(), "offered: "+offer.String())
	}
	release, err := c.Catalog.Release(ctx, name, resolved)
	return cmp.Or(release, &cluster.Release{}), err
}

func unknownAddon(name, kubernetes string, offered []string) apis.Problem {
	problem := apis.Problem{Message: "EKS offers no add-on " + name, Remedy: "addonctl utils describe-addon-versions lists them all"}
	if kubernetes != "" {
		problem.Message += fmt.Sprintf(" for Kubernetes %s", kubernetes)
	}
	if closest := suggest.Closest(name, offered); closest != "" {
		problem.Remedy = "did you mean " + closest + "?"
	}
	return problem
}
