package plan

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// addonEntry is one add-on of the config beside what AWS says of it.
type addonEntry struct {
	entryBase
	apis.Addon

	// shown is the add-on as EKS returned it, and found is that corrected by its last update. Both are nil if it is not installed.
	shown, found *state.Addon
	lastUpdate   *state.Update
	// historyDenied is set if the last update was needed and could not be read.
	historyDenied *state.Denial
	listing       *state.Listing

	route route
	// routeErr says why the version could not be resolved.
	routeErr error
	// accounts are the service accounts that are known to call AWS.
	accounts []string
	identity identity
}

// resolveAddon adds an entry to the plan once all that it needs has been read.
func (p *planner) resolveAddon(addon apis.Addon, field string) {
	e := p.newAddonEntry(addon, field)
	if addon.DeclaresIdentity() { // the usual stack names are known before anything is read
		p.wantStacks(p.stackNames(e.subjects(nil)), optional)
	}
	hasVersion := e.resolveVersion()
	if e.shown != nil && e.Options.Mode != CreateOnly && makesAllRoles(addon) {
		p.wantLiveRoles(e.shown.Roles()...)
	}
	switch {
	case !hasVersion:
	case e.isUnknown():
		p.entries = append(p.entries, e)
	case e.resolveIdentity():
		p.entries, p.addons = append(p.entries, e), append(p.addons, e)
	}
}

// makesAllRoles reports whether an entry has roles, and all are kept in stacks.
func makesAllRoles(addon apis.Addon) bool {
	isUsers := func(a apis.Association) bool { return a.RoleARN != "" }
	return addon.Policies().Any() || addon.UseDefaultPodIdentityAssociations ||
		len(addon.PodIdentityAssociations) > 0 && !slices.ContainsFunc(addon.PodIdentityAssociations, isUsers)
}

func (p *planner) newAddonEntry(addon apis.Addon, field string) *addonEntry {
	return &addonEntry{entryBase: entryBase{planner: p, id: state.AddonID(addon.Name), field: field}, Addon: addon, accounts: serviceAccounts[addon.Name]}
}

// The methods that resolve a part of the entry report whether they had the facts to do so.

func (e *addonEntry) resolveVersion() bool {
	var hasAddon, hasListing bool
	e.shown, hasAddon = e.snapshot.Addons.Require(e.needs, e.Name)
	if e.cluster != nil {
		e.listing, hasListing = e.snapshot.Listings.Require(e.needs, state.ListingKey{Addon: e.Name, Target: e.cluster.Target})
	}
	if !hasAddon || !hasListing {
		return false
	}
	e.found = e.shown
	if e.isUnknown() {
		_, ok := e.snapshot.OfferedNames.Require(e.needs, e.cluster.Kubernetes)
		return ok
	}
	if e.isLeftAlone() {
		e.Addon = apis.Addon{Name: e.Name}
	}
	e.route, e.routeErr = e.findRoute()
	return true
}

func (e *addonEntry) resolveIdentity() bool {
	if e.shown != nil {
		hasBoth := e.shown.IRSARole != "" && len(e.shown.AssociationIDs) > 0
		if (hasBoth || e.isReplan() || e.shown.MayBeStale(e.snapshot.Time)) && !e.resolveLastUpdate() {
			return false
		}
	}
	mayWrite := e.DeclaresIdentity() || e.PermissionsBoundary != "" || e.resends() || e.changesVersion() || e.valuesDiffer()
	if mayWrite && !e.resolveReleases(e.route...) {
		return false
	}
	if !e.resolveRequests() {
		return false
	}
	ready := e.resolveRoles()
	if e.DeclaresIdentity() {
		ready = e.resolveOldStacks(e.subjects(e.found), e.live().Roles(), e.live().Tags) && ready
	}
	takesAway := len(e.oldStacks) > 0 || slices.ContainsFunc(e.roles, (*roleRequest).changesExistingRole)
	if !ready || takesAway && !e.isNew() && !e.resolveLastUpdate() {
		return false
	}
	if slices.ContainsFunc(e.roles, e.isMissingFromStaleRead) {
		e.found = new(*e.found)
		e.found.Status = types.AddonStatusUpdating
	}
	e.mayChange = e.sends() || e.found.Busy() || e.isReplan()
	return e.resolveAddonPods() && e.resolveAgent(e.agentNeed(), e.Name == apis.VPCCNI)
}

// isMissingFromStaleRead reports whether the add-on has just been given an association that it does not list yet.
func (e *addonEntry) isMissingFromStaleRead(r *roleRequest) bool {
	if !r.isNewAssociation() || e.found.Busy() {
		return false
	}
	own := e.snapshot.Associations.Get(r.associationID()).Value
	return own != nil && own.BelongsTo(e.found) && e.snapshot.Time.Sub(own.Created) < 2*poll.StaleWindow
}

// resolveLastUpdate corrects the add-on by its last update. If that was denied, the add-on stands as it was read.
func (e *addonEntry) resolveLastUpdate() bool {
	last, ok := e.snapshot.LastUpdates.Want(e.needs, e.Name)
	e.lastUpdate, e.historyDenied, e.found = last.Value, last.Denied, e.shown.Corrected(last.Value, e.snapshot.Time)
	return ok
}

// resolveReleases also takes the add-on's service accounts from the last of the versions.
func (e *addonEntry) resolveReleases(versions ...version.Version) bool {
	target, ready := versions[len(versions)-1], true
	if slices.ContainsFunc(versions, func(v version.Version) bool { return !e.listing.Has(v) }) {
		versions = append(slices.Clip(versions), e.fallbackVersion())
	}
	for _, v := range versions {
		if v != "" {
			_, ok := e.snapshot.Releases.Require(e.needs, state.ReleaseKey{Addon: e.Name, Version: v})
			ready = ready && ok
		}
	}
	if ready {
		e.accounts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.accounts, e.podAccounts(target)))))
		e.irsaPods = e.pods(policy.IRSA, e.accounts...)
	}
	return ready
}

// live is the add-on to compare with. It is empty if there is none, or soon will be none.
func (e *addonEntry) live() *state.Addon {
	if e.isNew() {
		return &state.Addon{}
	}
	return e.found
}

func (e *addonEntry) isNew() bool {
	return e.found == nil || e.found.Status == types.AddonStatusDeleting
}

func (e *addonEntry) isUnknown() bool { return e.found == nil && len(e.listing.Versions) == 0 }

// installs is also true of a failed install, which takes CreateAddon again.
func (e *addonEntry) installs() bool {
	return e.isNew() || e.found.Status == types.AddonStatusCreateFailed
}

// isLeftAlone reports whether create has found the add-on already there.
func (e *addonEntry) isLeftAlone() bool { return e.Options.Mode == CreateOnly && !e.installs() }

func (e *addonEntry) changesVersion() bool { return e.route.target() != e.live().Version }

func (e *addonEntry) differs() bool {
	return e.changesVersion() || e.valuesDiffer() || e.movesIRSA() || e.movesPods()
}

// resends reports whether to write even if nothing differs.
func (e *addonEntry) resends() bool {
	return e.installs() || !e.isLeftAlone() && (e.Options.Force || e.found.Status == types.AddonStatusUpdateFailed)
}

func (e *addonEntry) sends() bool { return e.differs() || e.resends() }

func (e *addonEntry) namespace() string {
	return cmp.Or(e.live().Namespace, e.NamespaceConfig.Namespace, e.listing.Namespace, state.KubeSystem)
}

// fallbackVersion stands in for one that was withdrawn or could not be resolved.
func (e *addonEntry) fallbackVersion() version.Version {
	return cmp.Or(e.listing.Default, e.listing.Latest())
}

// ownRelease returns nil for a version that was withdrawn.
func (e *addonEntry) ownRelease(v version.Version) *state.Release {
	if v == "" {
		return nil
	}
	return e.snapshot.Releases.Get(state.ReleaseKey{Addon: e.Name, Version: v}).Value
}

// release describes a version. A withdrawn one gets the service accounts of the fallback, and no schema.
func (e *addonEntry) release(v version.Version) *state.Release {
	release := e.ownRelease(v)
	if release == nil && !e.listing.Has(v) {
		return &state.Release{Accounts: cmp.Or(e.ownRelease(e.fallbackVersion()), &state.Release{}).Accounts}
	}
	return cmp.Or(release, &state.Release{})
}

// podAccounts are the service accounts that a version takes associations for.
func (e *addonEntry) podAccounts(v version.Version) (names []string) {
	for _, account := range e.release(v).Accounts {
		names = append(names, aws.ToString(account.ServiceAccount))
	}
	return names
}

// subjects lists all that the add-on could have a stack for, so that a killed run's leftovers are found. live may be nil.
func (e *addonEntry) subjects(live *state.Addon) []state.Subject {
	subjects := []state.Subject{state.IRSASubject(e.Name)}
	for _, account := range e.accounts {
		subjects = append(subjects, state.PodSubject(e.id, account))
	}
	for _, association := range cmp.Or(live, &state.Addon{}).Associations {
		subjects = append(subjects, state.PodSubject(e.id, association.ServiceAccount))
	}
	return subjects
}
