package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Exported is a config of a live cluster, for which a plan is empty, with notes on what it had to leave out.
type Exported struct {
	Config *apis.ClusterConfig
	Notes  []string

	showsSecrets bool
}

func (e *Exported) note(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

// Export describes the cluster's add-ons, associations and IRSA service accounts.
func Export(s *state.Snapshot, needs *state.Needs, showSecrets bool) *Exported {
	addons, associations := allAddons(s, needs), Associations(s, needs, Filter{})
	accounts, notes := ServiceAccounts(s, needs, Filter{})
	if !needs.Met() {
		return nil
	}

	exported, stacks := &Exported{Config: apis.New(s.Name, s.Cluster().Region), Notes: notes, showsSecrets: showSecrets}, s.IndexStacks()
	exported.Config.Metadata.Annotations = map[string]string{apis.AnnotationAccount: s.Cluster().Account}
	for _, addon := range addons {
		exported.addAddon(addon, stacks)
	}
	for _, association := range associations {
		if !slices.ContainsFunc(addons, association.BelongsTo) {
			entry := plan.DescribeAssociation(association, stacks.Holding)
			entry.Tags = exported.tagsOf(association.Tags)
			exported.Config.IAM.PodIdentityAssociations = append(exported.Config.IAM.PodIdentityAssociations, entry)
		}
	}
	for _, account := range accounts {
		exported.addServiceAccount(account, s.ServiceAccounts.Get(state.AllNamespaces).Present, s.Cluster().Cluster)
	}
	return exported
}

// wantRoleStacks asks for all the cluster's role stacks, and returns a denial if there was one.
func wantRoleStacks(s *state.Snapshot, needs *state.Needs) *state.Denial {
	listed, _ := s.RoleStackNames.Want(needs, s.Name)
	denied := listed.Denied
	for _, names := range listed.Value {
		for _, name := range names {
			stack, _ := s.Stacks.Want(needs, name)
			denied = cmp.Or(denied, stack.Denied)
		}
	}
	return denied
}

func (e *Exported) addAddon(live *state.Addon, stacks state.StackIndex) {
	entry := plan.DescribeAddon(live, stacks.Holding)
	entry.Tags = e.tagsOf(live.Tags)
	if live.Namespace != state.KubeSystem {
		entry.NamespaceConfig.Namespace = live.Namespace
	}
	if !e.showsSecrets && values.HoldsSecret(string(entry.ConfigurationValues)) {
		entry.ConfigurationValues = ""
		e.note("%s: configurationValues holds a secret, so it is left out and will be kept; --show-secrets prints it", live.Name)
	}
	if live.IRSARole != "" && len(live.Associations) > 0 {
		entry.PodIdentityAssociations, e.Config.AddonsConfig.AutoApplyPodIdentityAssociations = nil, true
		e.note("%s: it has both IRSA and pod identity, so both are left out and will be kept; list the one that you want", live.Name)
	}
	for _, stack := range stacks.Of(state.AddonID(live.Name)) {
		if entry.DeclaresIdentity() && !slices.ContainsFunc(live.Roles(), stack.Holds) {
			e.note("%s: it does not use stack %s, which update may retire", live.Name, stack.Name)
		}
	}
	e.Config.Addons = append(e.Config.Addons, entry)
}

// tagsOf leaves out the tags, labels or annotations that a file cannot set, or should not show.
func (e *Exported) tagsOf(live map[string]string) map[string]string {
	tags := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(live)) {
		switch value := live[key]; {
		case strings.TrimSpace(value) == "" || key == apis.AnnotationOwner || state.IsOldStackTag(key) || apis.IsReservedTag(key):
		case !e.showsSecrets && (values.LooksSecret(key) || values.LooksSecret(value)):
			e.note("the value of %s looks like a secret, so it is left out and will be kept; --show-secrets prints it", key)
		default:
			tags[key] = value
		}
	}
	if len(tags) == 0 {
		return nil
	}
	return tags
}
