// Package view answers the commands that only read, from a snapshot. It makes no call.
//
// Each function adds the facts that it lacks to a [state.Needs]. Its result counts only once those are met.
package view

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Installed is a live add-on beside what is offered of it.
type Installed struct {
	*state.Addon
	Offer version.Offer
}

// Addons returns the cluster's add-ons, or only the one that is named.
func Addons(s *state.Snapshot, needs *state.Needs, only string) (installed []Installed, err error) {
	names, ok := s.AddonNames.Require(needs, s.Name)
	if ok && only != "" {
		if !slices.Contains(names, only) {
			return nil, apis.Refuse(only+" is not installed", suggest.Remedy(only, names))
		}
		names = []string{only}
	}
	for _, name := range names {
		addon, _ := s.Addons.Require(needs, name)
		listing, _ := s.Listings.Require(needs, state.ListingKey{Addon: name, Target: s.Cluster().Target})
		if addon != nil && listing != nil {
			installed = append(installed, Installed{addon, listing.Offer})
		}
	}
	return installed, nil
}

// Filter narrows a list of associations or service accounts. Its empty fields match all.
type Filter struct{ Namespace, ServiceAccount string }

func (f Filter) matches(account state.Account) bool {
	return cmp.Or(f.Namespace, account.Namespace) == account.Namespace && cmp.Or(f.ServiceAccount, account.Name) == account.Name
}

// Associations returns the cluster's associations, those of add-ons too, sorted.
func Associations(s *state.Snapshot, needs *state.Needs, filter Filter) (found []*state.Association) {
	listed, _ := s.AssociationLists.Require(needs, s.Name)
	for _, a := range listed {
		if !filter.matches(a.Account()) {
			continue
		}
		if association, _ := s.Associations.Require(needs, a.ID()); association != nil {
			found = append(found, association)
		}
	}
	return found
}

// Pins returns the exact version that update would give each of a config's add-ons
// or, if to is "latest" or "default", the one that moves it forward to that.
func Pins(s *state.Snapshot, needs *state.Needs, config *apis.ClusterConfig, to string, allowDowngrade bool) (map[string]string, error) {
	versions := map[string]string{}
	var problems apis.Problems
	for i, entry := range config.Addons {
		pinned, _ := version.ParseSpec(entry.Version)
		entry.Version = cmp.Or(to, entry.Version)
		// Pinning a range that goes down would turn a refused downgrade into an accepted revert.
		resolved := plan.ResolveVersion(entry, apis.AddonField(i), allowDowngrade || pinned.Exact() != "", s, needs)
		if resolved == nil {
			continue
		}
		problems, versions[entry.Name] = append(problems, resolved.Problems...), string(resolved.Version)
		if to != "" && resolved.Version.Below(pinned.Exact()) { // a pin may be ahead of the cluster
			versions[entry.Name] = string(pinned.Exact())
		}
	}
	return versions, plan.Locate(config, problems)
}
