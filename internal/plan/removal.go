package plan

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

const forceOrPreserve = "add --preserve to leave its pods running, or --force to remove them"

// addonRemoval is an add-on to delete, with its roles. It may be gone already.
type addonRemoval struct{ *addonEntry }

// associationRemoval is a standalone association to delete, with its role. It may be gone already.
type associationRemoval struct{ *associationEntry }

func (p *planner) resolveAddonRemoval(name, field string) {
	e := p.newAddonEntry(apis.Addon{Name: name}, field)
	if !e.resolveVersion() || !e.resolveReleases(cmp.Or(e.live().Version, e.fallbackVersion())) {
		return
	}
	live := cmp.Or(e.found, &state.Addon{})
	if e.found == nil {
		e.irsaPods.Namespace = "" // it may have been installed anywhere
	}
	// An add-on that has no role takes no right to read stacks.
	if !e.resolveRemoval(e.found != nil, e.subjects(e.found), live.Roles(), live.Tags, requirement(len(live.Roles()) > 0)) {
		return
	}
	// A stack can be tagged only while it has its role.
	if stack := p.stacks.Holding(live.IRSARole); stack != nil && e.Options.Preserve && !p.wantLiveRoles(stack.RoleARN) {
		return
	}
	effect := podEffect{ChangesIdentity: len(live.Roles()) > 0 || e.id == agentID && e.found != nil && e.Options.Mode == Delete && e.Options.Force}
	if e.found != nil {
		effect.removes, effect.annotation = true, new("")
	}
	if e.Options.Preserve || e.resolvePods(e.podScope(live), effect, nil) {
		p.entries = append(p.entries, addonRemoval{e})
	}
}

func (p *planner) resolveAssociationRemoval(id state.ID, field string) {
	e := p.newAssociationEntry(apis.Association{Namespace: id.Namespace, ServiceAccountName: id.Name}, field)
	if e.resolveFound() && e.resolveRemoval(e.found != nil, e.subjects(), nonEmpty(e.live().RoleARN), e.live().Tags, required) &&
		e.resolvePods(accountScope(id.Account()), podEffect{ChangesIdentity: e.found != nil}, e.identityWithoutAssociation()) {
		p.entries = append(p.entries, associationRemoval{e})
	}
}

// resolveRemoval finds all the stacks of something that is to be deleted.
func (e *entryBase) resolveRemoval(exists bool, subjects []state.Subject, roles []string, tags map[string]string, how requirement) bool {
	ready := e.wantStacksOf(subjects, roles, how)
	ready = e.wantStacks(state.OldStacks(tags), how) && ready
	if !exists { // nothing is left to name a stack that an earlier run did not get to
		ready = e.wantAllStacksOf(e.id) && ready
	}
	e.oldStacks, e.mayChange = e.stacksOf(e.id), true
	return ready
}

func (e addonRemoval) build(d *draft) {
	live, insists := e.found, e.Options.Force || e.Options.Preserve
	steps := &AddonSteps{Before: live, Delete: true, Preserve: e.Options.Preserve, IfUnused: e.deletesUnusedAgent()}
	d.Steps = steps
	if e.field == "" {
		e.markPruned(d)
	}
	if live == nil {
		if len(e.oldStacks) == 0 && e.field != "" && e.checkKnown(&d.notes) {
			d.warn("it is not installed")
		}
		return
	}
	// A file lists these to keep them up to date, so deleting one takes naming it.
	if apis.IsCore(e.Name) && e.Config.FromFile() && !insists {
		d.refuse(e.field, "the cluster's networking depends on "+e.Name, forceOrPreserve)
	} else if apis.IsCore(e.Name) && !e.Options.Preserve {
		d.warn("the cluster's networking depends on it, and its pods are deleted; --preserve leaves them running")
	}
	d.showChange("version", "", string(live.Version), "")
	// A rollout is not waited for, since one that is stuck has no other way out.
	steps.Busy = live.Status == types.AddonStatusDeleting
	if !steps.Busy {
		d.progress.track("add-on", []any{live.ARN, live.Version, live.Values, live.IRSARole, live.PodRoles(), withoutOldStackTags(live.Tags)}, "")
	}
	d.rolesBefore = policy.KeysOf(live.Roles()...)
	d.showAccessLoss(func(pod state.Pod) bool { return pod.OnIRSA || pod.OnPodIdentity })
	if e.Options.Preserve {
		d.rolesAfter = d.rolesBefore
		e.preserve(d)
	}
}

// deletesUnusedAgent reports whether this is the pod identity agent, and may go only if nothing needs it.
func (e addonRemoval) deletesUnusedAgent() bool {
	isForced := e.Options.Mode == Delete && (e.Options.Force || e.Options.Preserve)
	return e.id == agentID && !e.isNew() && !isForced
}

// preserve records that pods outlive their add-on, which EKS does not show. The
// add-on's own IRSA stack stays protected, and another add-on's stack is tagged.
func (e addonRemoval) preserve(d *draft) {
	if e.found.Status == types.AddonStatusDeleting {
		d.warn("a delete is already under way, and --preserve cannot change whether that one keeps the pods")
		return
	}
	for _, stack := range e.oldStacks {
		if stack.Subject.Method == policy.IRSA && stack.RoleARN != "" && !stack.Protected {
			d.setProtection(stack, true)
		}
	}
	if stack := e.stacks.Holding(e.found.IRSARole); stack != nil && !stack.BelongsTo(e.id) {
		d.tagStack(stack, map[string]string{state.TagPreserved: e.Name})
	}
}

func (e associationRemoval) build(d *draft) {
	d.Steps, d.rolesBefore = &AssociationSteps{Before: e.found, Delete: true, HasIRSA: e.hasIRSA()}, policy.KeysOf(e.live().Roles()...)
	e.checkStandalone(&d.notes)
	if e.field == "" {
		e.markPruned(d)
	}
	if e.found != nil {
		d.showChange("association", "", policy.ShortARN(e.found.RoleARN), "")
		d.progress.track("association", []any{e.found.EKSID, e.found.RoleARN, e.found.AssociationSettings, withoutOldStackTags(e.found.Tags)}, "")
	} else if len(e.oldStacks) == 0 && e.field != "" {
		d.warn("it does not exist")
	}
	if stack := e.stacks.Holding(e.live().RoleARN); e.Options.Mode == Delete && e.undo == nil && e.leavesToAccount(stack) {
		d.warn("its role stays, as stack %s is its service account's too; delete iamserviceaccount removes that", stack.Name)
	}
	d.showAccessLoss(func(pod state.Pod) bool { return pod.OnPodIdentity })
}

func (e associationRemoval) leavesToAccount(stack *state.Stack) bool {
	account := e.id.Account()
	_, isListed := e.listedAccounts[account]
	return stack.BelongsTo(account.ID()) && !slices.Contains(e.oldStacks, stack) && (!isListed || !e.Options.covers(account.ID()))
}

func (e associationRemoval) hasIRSA() bool {
	return e.podSteps.WereRead && e.podsOrNil().Annotations[e.id.Account()] != ""
}
