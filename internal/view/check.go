package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Readiness is how one add-on would fare on another Kubernetes version.
type Readiness struct {
	Name string `json:"name"`
	// Version is the one that it has or, if a file lists it, will have.
	Version version.Version `json:"version"`
	// Status is the installed add-on's, or "" if there is none.
	Status string `json:"status,omitzero"`
	// Offered says that Version is offered on the other Kubernetes version.
	Offered bool `json:"offered"`
	// Bridge is a version that is offered on both, if there is one.
	Bridge version.Version `json:"bridge,omitzero"`
	// ValueFaults are how its values break the schema of the version that it needs.
	ValueFaults []string `json:"valueFaults,omitzero"`
	Blocks      bool     `json:"blocks"`
	Advice      string   `json:"advice,omitzero"`
}

// Check says, for each add-on that is installed or listed, what stands in the way of a Kubernetes version.
func Check(s *state.Snapshot, needs *state.Needs, config *apis.ClusterConfig, kubernetes string) (all []Readiness, err error) {
	installed, _ := s.AddonNames.Require(needs, s.Name)
	entries := slices.Clone(config.Addons)
	for _, name := range installed {
		if !config.Lists(name) {
			entries = append(entries, apis.Addon{Name: name})
		}
	}
	// Most of the work waits for these, since this runs again as each fact arrives.
	for _, entry := range entries {
		s.Addons.Require(needs, entry.Name)
		s.Listings.Require(needs, state.ListingKey{Addon: entry.Name, Target: state.Target{Kubernetes: kubernetes}})
		if cluster, _ := s.Clusters.Require(needs, s.Name); cluster != nil {
			s.Listings.Require(needs, state.ListingKey{Addon: entry.Name, Target: cluster.Target})
		}
	}
	if !needs.Met() {
		return nil, nil
	}
	var problems apis.Problems
	for i, entry := range entries {
		there := s.Listings.Get(state.ListingKey{Addon: entry.Name, Target: state.Target{Kubernetes: kubernetes}}).Value
		if here := plan.ResolveVersion(entry, apis.AddonField(i), true, s, needs); here != nil {
			problems = append(problems, here.Problems...)
			all = append(all, readiness(s, needs, entry, here, there.Offer))
		}
	}
	slices.SortFunc(all, func(a, b Readiness) int { return strings.Compare(a.Name, b.Name) })
	if !needs.Met() || len(problems) > 0 {
		return nil, plan.Locate(config, problems)
	}
	if slices.ContainsFunc(all, func(r Readiness) bool { return r.Offered || r.Bridge != "" }) {
		return all, nil
	}
	if offered, _ := s.OfferedNames.Require(needs, kubernetes); len(offered) == 0 {
		return nil, apis.Refuse("EKS offers no add-on at all for Kubernetes "+kubernetes, "check the version")
	}
	return all, nil
}

func readiness(s *state.Snapshot, needs *state.Needs, entry apis.Addon, here *plan.Resolved, there version.Offer) Readiness {
	r := Readiness{
		Name: entry.Name, Version: here.Version, Status: string(here.Installed.Status),
		Offered: there.Has(here.Version), Bridge: bridge(here.Version, here.Offer, there),
	}
	needed := cmp.Or(r.Bridge, there.Default)
	tree, _ := values.Parse(cmp.Or(string(entry.ConfigurationValues), here.Installed.Values))
	if len(tree) > 0 && needed != "" {
		release, _ := s.Releases.Require(needs, state.ReleaseKey{Addon: entry.Name, Version: needed})
		if release != nil && release.Schema != nil {
			r.ValueFaults, _ = release.Schema.Check(tree) // a schema that does not compile finds no fault
		}
	}

	// The file may be ready while the cluster, which is what gets upgraded, is not.
	switch installed := here.Installed.Version; {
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
	return r
}

// bridge picks a version that both Kubernetes versions offer: the present one, else a default that is no step back, else the newest.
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
