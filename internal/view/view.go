// Package view answers the commands that only read, from a snapshot. It makes no call.
//
// Each function adds the facts that it lacks to a [state.Needs]. Its result counts only once those are met.
package view

import (
	"cmp"
	"slices"
	"strings"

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
	// Detail is set only for an add-on that was asked for by name.
	Detail *Detail
}

// Detail is what has happened to an add-on, and how its pods are.
type Detail struct {
	// Updates are the latest, newest first.
	Updates []*state.Update
	Pods    []state.Pod
	// NotRead says which of those could not be read.
	NotRead []string
}

const recentUpdates = 10

func detailOf(s *state.Snapshot, needs *state.Needs, addon *state.Addon) *Detail {
	namespace := cmp.Or(addon.Namespace, state.KubeSystem)
	history, _ := s.Histories.Want(needs, addon.Name)
	pods, _ := s.Pods.Want(needs, namespace)
	detail := &Detail{Updates: history.Value[:min(len(history.Value), recentUpdates)]}
	if history.Denied != nil {
		detail.NotRead = append(detail.NotRead, "did not read its updates: "+history.Denied.Message)
	}
	if pods.Denied != nil {
		detail.NotRead = append(detail.NotRead, "did not read its pods: "+pods.Denied.Message+". To let addonctl read them, "+plan.RemedyReadAccess)
	}
	if pods.Present {
		detail.Pods = pods.Value.Select(func(pod state.Pod) bool {
			return addon.MayRunAs(pod.Account) || state.MayBeOfAddon(addon.Name, namespace, pod.Workload.Name)
		})
		slices.SortFunc(detail.Pods, func(a, b state.Pod) int { return strings.Compare(a.Name, b.Name) })
	}
	return detail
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
		if addon == nil || listing == nil {
			continue
		}
		found := Installed{Addon: addon, Offer: listing.Offer}
		if only != "" {
			found.Detail = detailOf(s, needs, addon)
		}
		installed = append(installed, found)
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
