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
	// Installed is "" if it is not installed.
	Installed version.Version `json:"installed,omitzero"`
	// Status is the installed add-on's, or "" if there is none.
	Status string `json:"status,omitzero"`
	// Offered says that Version is offered on the other Kubernetes version.
	Offered bool `json:"offered"`
	// Bridge is a version that is offered on both, if there is one.
	Bridge version.Version `json:"bridge,omitzero"`
	// ValueFaults are how its values break the schema of the version that it needs.
	ValueFaults []string `json:"valueFaults,omitzero"`
	// When says whether it has to move before the control plane or after it, and To to which version. They are "" if it need not.
	When   When            `json:"when,omitzero"`
	To     version.Version `json:"to,omitzero"`
	Blocks bool            `json:"blocks"`
	Advice string          `json:"advice,omitzero"`
	// IsEarly says that the file's version is offered only on the other Kubernetes version.
	IsEarly bool `json:"-"`
}

// When is one side of the control plane's upgrade.
type When string

// The two sides.
const (
	Before When = "before"
	After  When = "after"
)

// Upgrade is how a cluster stands towards another Kubernetes version.
type Upgrade struct {
	// From is the cluster's own version.
	From     string
	Addons   []Readiness
	Warnings []string
}

// Check says, for each add-on that is installed or listed, what stands in the way of a Kubernetes version.
func Check(s *state.Snapshot, needs *state.Needs, config *apis.ClusterConfig, kubernetes string) (*Upgrade, error) {
	var all []Readiness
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
		// A file may already have the version for after the upgrade. What runs until then is what counts.
		spec, _ := version.ParseSpec(entry.Version)
		isForAfter := there.Has(spec.Exact()) && !s.Listings.Get(state.ListingKey{Addon: entry.Name, Target: s.Cluster().Target}).Value.Has(spec.Exact())
		if isForAfter {
			entry.Version = ""
		}
		here := plan.ResolveVersion(entry, apis.AddonField(i), plan.VersionOptions{AllowDowngrade: true}, s, needs)
		if here == nil {
			continue
		}
		r := readiness(s, needs, entry, here, there.Offer)
		if r.When == "" && entry.Name == apis.KubeProxy && r.Version.MinorsBehind(kubernetes) > 0 {
			r.When, r.To = After, there.Default
		}
		if isForAfter && r.When != Before {
			r.When, r.To = After, spec.Exact()
		}
		if isForAfter {
			r.Version, r.IsEarly = spec.Exact(), true
		}
		problems, all = append(problems, here.Problems...), append(all, r)
	}
	slices.SortFunc(all, func(a, b Readiness) int { return strings.Compare(a.Name, b.Name) })
	if !needs.Met() || len(problems) > 0 {
		return nil, plan.Locate(config, problems)
	}
	if !slices.ContainsFunc(all, func(r Readiness) bool { return r.Offered || r.Bridge != "" }) {
		if offered, _ := s.OfferedNames.Require(needs, kubernetes); len(offered) == 0 {
			return nil, apis.Refuse("EKS offers no add-on at all for Kubernetes "+kubernetes, "check the version")
		}
	}
	return &Upgrade{From: s.Cluster().Kubernetes, Addons: all, Warnings: upgradeWarnings(all, s.Cluster().Kubernetes, kubernetes)}, nil
}

func upgradeWarnings(all []Readiness, from, to string) (warnings []string) {
	if steps := version.Version(from + ".0").MinorsBehind(to); steps > 1 {
		warnings = append(warnings, fmt.Sprintf("this skips a minor version: EKS goes from %s to %s in %d upgrades, so check each in turn", from, to, steps))
	}
	hasMoveBefore := slices.ContainsFunc(all, func(r Readiness) bool { return r.When == Before })
	for _, r := range all {
		if r.IsEarly && hasMoveBefore {
			warnings = append(warnings, fmt.Sprintf("update refuses %s %s until the control plane is on %s, so keep that pin for a later commit", r.Name, r.Version, to))
		}
		if warning := plan.KubeProxySkew(r.Name, r.Installed, from); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func readiness(s *state.Snapshot, needs *state.Needs, entry apis.Addon, here *plan.Resolved, there version.Offer) Readiness {
	r := Readiness{
		Name: entry.Name, Version: here.Version, Installed: here.Installed.Version, Status: string(here.Installed.Status),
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
		r.When, r.To = After, needed
	case !r.Offered:
		r.Advice = fmt.Sprintf("move to %s first", r.Bridge)
		r.When, r.To = Before, r.Bridge
	case installed != "" && !there.Has(installed):
		r.Advice = fmt.Sprintf("the cluster still runs %s: run update first", installed)
		r.When, r.To = Before, r.Version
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
