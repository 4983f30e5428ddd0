package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// resolvePruned adds a removal for everything that has the file's owner tag and is no longer listed.
func (p *planner) resolvePruned() {
	if !p.removesUnlisted() {
		return
	}
	stacks, hasStacks := p.snapshot.RoleStackNames.Want(p.needs, p.snapshot.Name)
	ids, ready := p.existing()
	if !hasStacks || !ready {
		return
	}
	if stacks.Denied != nil {
		p.warn("did not look for roles that an earlier prune left behind: %v", stacks.Denied)
	}
	// A run that was killed may have left the stacks of something that is gone.
	ids = slices.AppendSeq(ids, maps.Keys(stacks.Value))
	listed := p.listed()
	slices.SortFunc(ids, state.Compare)
	for _, id := range slices.Compact(ids) {
		switch {
		case listed[id] || !p.covers(id) || !p.prunes(id.Kind):
		case id.Kind == state.KindAddon:
			p.resolvePrunedAddon(id)
		case id.Kind == state.KindServiceAccount:
			p.resolvePrunedAccount(id)
		default:
			p.resolvePrunedAssociation(id)
		}
	}
}

func (p *planner) listed() map[state.ID]bool {
	ids := map[state.ID]bool{}
	for _, addon := range p.Config.Addons {
		ids[state.AddonID(addon.Name)] = true
	}
	for _, association := range p.Config.IAM.PodIdentityAssociations {
		ids[state.AssociationID(association.Namespace, association.ServiceAccountName)] = true
	}
	for account := range p.listedAccounts {
		ids[account.ID()] = true
	}
	return ids
}

// existing returns all that exists of the kinds that are pruned.
func (p *planner) existing() (ids []state.ID, ready bool) {
	if p.isReplan() {
		return []state.ID{p.only}, true
	}
	hasAddons, hasAssociations := true, true
	if p.prunes(state.KindAddon) {
		var names []string
		names, hasAddons = p.snapshot.AddonNames.Require(p.needs, p.snapshot.Name)
		for _, name := range names {
			ids = append(ids, state.AddonID(name))
		}
	}
	if p.prunes(state.KindAssociation) {
		var associations []*state.Association
		associations, hasAssociations = p.snapshot.AssociationLists.Require(p.needs, p.snapshot.Name)
		for _, association := range associations {
			if association.OwnerARN == "" {
				ids = append(ids, association.ID())
			}
		}
	}
	accounts, hasAccounts := p.ownedAccounts()
	return append(ids, accounts...), hasAddons && hasAssociations && hasAccounts
}

// ownedAccounts returns the service accounts that bear the file's owner themselves, as they have no stack.
func (p *planner) ownedAccounts() (ids []state.ID, ready bool) {
	if !p.Options.Prune || !p.prunes(state.KindServiceAccount) {
		return nil, true
	}
	accounts, ready := p.snapshot.ServiceAccounts.Want(p.needs, state.AllNamespaces)
	if accounts.Denied != nil {
		p.warnOfUnreadAccounts(accounts.Denied)
	}
	for _, account := range accounts.Value {
		if p.ownsAccount(account) {
			ids = append(ids, account.ID())
		}
	}
	return ids, ready
}

func (p *planner) ownsAccount(account *state.ServiceAccount) bool {
	return p.Options.Prune && account != nil && p.Config.Owns(account.Annotations.Values)
}

func (p *planner) resolvePrunedAccount(id state.ID) {
	account := id.Account()
	accounts, hasAccounts := p.snapshot.ServiceAccounts.Want(p.needs, state.AllNamespaces)
	association, hasAssociation := p.listedAssociations[account]
	ready := p.wantAllStacksOf(id) && (!hasAssociation || p.wantAllStacksOf(account.AssociationID()))
	if !ready || !hasAccounts {
		return
	}
	stack, live := cmp.Or(p.stacks.Of(id)...), accounts.Value[account]
	adopts := association.RoleARN == "" && holdsUsableRole(stack) && !p.hasOwnStack(account.AssociationID()) && p.whyNotAdopted(stack, association.RoleName) == ""
	if hasAssociation && adopts && !stack.Busy() {
		if !p.snapshot.WantRoleOf(p.needs, stack) {
			return
		}
		adopts = !RoleIsGone(stack, p.snapshot)
	}
	isMoving := hasAssociation && (adopts ||
		association.RoleARN != "" && (stack.Holds(association.RoleARN) || association.RoleARN == live.Role()))
	isMissing := p.Options.OnlyMissing && stack != nil && account != state.AWSNode && !p.isAnotherOwners(stack.Tags)
	if !isMoving && (isMissing || p.Options.Prune && p.ownsStacksOf(id) || p.ownsAccount(live)) {
		p.resolveAccountRemoval(nameOnly(account), "")
	}
}

// removes reports whether the run deletes a live association.
func (p *planner) removes(association *state.Association) bool {
	_, isListed := p.listedAssociations[association.Account()]
	if p.Options.Mode == Delete {
		return isListed && p.Options.coversKind(state.KindAssociation)
	}
	return !isListed && p.prunes(state.KindAssociation) && association.OwnerARN == "" && p.Config.Owns(association.Tags)
}

func (p *planner) resolvePrunedAddon(id state.ID) {
	switch live, ok := p.snapshot.Addons.Require(p.needs, id.Name); {
	case !ok, live != nil && !p.Config.Owns(live.Tags), live == nil && !p.ownsStacksOf(id):
	case !apis.IsCore(id.Name):
		p.resolveAddonRemoval(id.Name, "")
	case live != nil:
		p.warn("%s is no longer listed, but is never pruned", id)
	}
}

func (p *planner) resolvePrunedAssociation(id state.ID) {
	live, ok := p.snapshot.Associations.Require(p.needs, id)
	if ok && (live == nil && (p.ownsStacksOf(id) || len(p.promisedRestarts(id)) > 0) || live != nil && live.OwnerARN == "" && p.Config.Owns(live.Tags)) {
		p.resolveAssociationRemoval(id, "")
	}
}

// ownsStacksOf reports whether something has stacks, and all have the file's owner tag.
func (p *planner) ownsStacksOf(id state.ID) bool {
	stacks := p.stacksOf(id)
	return p.wantAllStacksOf(id) && len(stacks) > 0 && !slices.ContainsFunc(stacks, func(s *state.Stack) bool { return !p.Config.Owns(s.Tags) })
}

// wantAllStacksOf asks for every stack that has the tags of an owner, whatever its name.
func (p *planner) wantAllStacksOf(id state.ID) bool {
	names, ok := p.snapshot.RoleStackNames.Want(p.needs, p.snapshot.Name)
	return ok && p.wantStacks(names.Value[id], optional)
}

// markPruned puts the owner tag on a pruned thing's stacks, so that the next run finds them if this one is killed.
func (e *entryBase) markPruned(d *draft) {
	for _, stack := range e.toRetire() {
		if stack.Tags[apis.AnnotationOwner] == "" {
			d.tagStack(stack, e.withOwner(nil))
		}
	}
}
