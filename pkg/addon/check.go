package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/values"
	"github.com/addonctl/addonctl/pkg/version"
)

// Readiness is how one add-on stands towards another Kubernetes version.
type Readiness struct {
	Name string `json:"name"`
	// Version is the one that it has or, if a file lists it, will have.
	Version version.Version `json:"version"`
	// Status is the installed add-on's, or "" if there is none.
	Status string `json:"status,omitzero"`
	// Offered says that Version is offered on the other side.
	Offered bool `json:"offered"`
	// Bridge is a version that is offered on both sides, if there is one.
	Bridge version.Version `json:"bridge,omitzero"`
	// ValueFaults are how its values break the schema of the version that it needs.
	ValueFaults []string `json:"valueFaults,omitzero"`
	Blocks      bool     `json:"blocks"`
	Advice      string   `json:"advice,omitzero"`
}

// Check says, for each add-on that is installed or listed, what stands in the way of a Kubernetes version.
func (c *Client) Check(ctx context.Context, config *apis.ClusterConfig, kubernetes string) ([]Readiness, error) {
	o := c.newObserver(config, Options{})
	if _, err := o.cluster(ctx); err != nil {
		return nil, err
	}
	names, err := c.EKS.AddonNames(ctx, config.Metadata.Name)
	if err != nil {
		return nil, err
	}
	entries, _ := entriesOf(config, Options{AllowDowngrade: true})
	for _, name := range slices.DeleteFunc(names, config.Lists) {
		entries = append(entries, &entry{Addon: apis.Addon{Name: name}, config: config})
	}
	slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.Name, b.Name) })

	all, err := parallel.Map(ctx, entries, func(ctx context.Context, e *entry) (Readiness, error) {
		if err := o.readListing(ctx, e); err != nil {
			return Readiness{}, err
		}
		return c.readiness(ctx, e, kubernetes)
	})
	if err != nil || slices.ContainsFunc(all, func(r Readiness) bool { return r.Offered || r.Bridge != "" }) {
		return all, err
	}
	offered, err := c.Catalog.Names(ctx, kubernetes)
	if err == nil && len(offered) == 0 {
		err = apis.Refuse("EKS offers no add-on at all for Kubernetes "+kubernetes, "check the version")
	}
	return all, err
}

func (c *Client) readiness(ctx context.Context, e *entry, kubernetes string) (Readiness, error) {
	var notes diff.Notes
	r := Readiness{Name: e.Name, Status: string(e.live().Status)}
	if e.checkKnown(&notes) {
		r.Version = e.route(&notes).target()
	}
	if err := locate(e.config, notes.Problems); err != nil {
		return r, err
	}
	there, err := c.Catalog.Listing(ctx, e.Name, cluster.Target{Kubernetes: kubernetes})
	if err != nil {
		return r, err
	}
	r.Offered, r.Bridge = there.Has(r.Version), bridge(r.Version, e.listing.Offer, there.Offer)
	needed := cmp.Or(r.Bridge, there.Default)
	if tree, _ := values.Parse(e.wantedValues()); len(tree) > 0 && needed != "" {
		release, err := c.Catalog.Release(ctx, e.Name, needed)
		if err != nil {
			return r, err
		}
		e.releases = map[version.Version]*cluster.Release{needed: release}
		r.ValueFaults = e.faults(tree, needed, &notes)
	}

	// The file may be ready while the cluster, which is what gets upgraded, is not.
	installed := e.live().Version
	switch {
	case len(there.Versions) == 0:
		r.Advice = "no version is offered there"
	case !r.Offered && r.Bridge == "":
		r.Advice = fmt.Sprintf("no version suits both sides: move to %s straight after the upgrade", needed)
	case !r.Offered:
		r.Advice = fmt.Sprintf("move to %s first", r.Bridge)
	case installed != "" && !there.Has(installed):
		r.Advice = fmt.Sprintf("the cluster still runs %s: run update first", installed)
	}
	r.Blocks = r.Advice != "" || len(r.ValueFaults) > 0
	return r, nil
}

// bridge picks a version that both sides offer: the present one, else a default that is no step back, else the newest.
func bridge(present version.Version, here, there version.Offer) version.Version {
	if there.Has(present) {
		return present
	}
	for _, v := range slices.Concat([]version.Version{there.Default, here.Default}, there.Versions) {
		if here.Has(v) && there.Has(v) && !v.Below(present) {
			return v
		}
	}
	if i := slices.IndexFunc(there.Versions, here.Has); i >= 0 {
		return there.Versions[i]
	}
	return ""
}
