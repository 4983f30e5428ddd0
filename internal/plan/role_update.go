package plan

import (
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// stages returns what the role is while old pods may remain, and what this run leaves it as.
// They are the same pointer if one write is enough. others are the rollouts of other add-ons on the role.
func (r *roleDraft) stages(others []state.ID) (interim, final *policy.Role) {
	stack, old := r.stack, r.stack.Role
	oldPodsRemain := r.rollout.moving || r.rollout.unfinished || r.shares(stack) || r.rollout.coming && r.runsOn(stack) ||
		r.rollout.failedUpdate != "" || r.rollout.historyDenied != nil || len(others) > 0
	if !r.rewrites || !oldPodsRemain {
		return r.wanted, r.wanted
	}
	interim = r.wanted.WithGrants(old.DuringRollout(r.wanted.Grants))
	if old.Boundary == "" {
		interim.Boundary = ""
	}
	switch name := policy.ShortARN(stack.RoleARN); {
	case interim.Same(r.wanted):
		return r.wanted, r.wanted
	case r.rollout.failedUpdate != "":
		r.d.keep("%s keeps its old policies: update %s failed and its old pods may remain; --force rolls it out again", name, r.rollout.failedUpdate)
	case r.rollout.historyDenied != nil:
		r.d.keep("%s keeps its old policies, since a failed update may have left pods that need them: %v", name, r.rollout.historyDenied)
	case r.p.undo != nil && len(others) > 0:
		r.d.keep("%s keeps its new policies, since %s uses it too and may need them", name, others[0])
	case !r.rollout.moving:
		return interim, r.wanted
	}
	return interim, interim
}

// update grants at once. If old pods may remain, it revokes in a second write once they are gone.
func (r *roleDraft) update() {
	stack, old := r.stack, r.stack.Role
	var others []state.ID
	if r.rewrites {
		others = r.otherRollouts()
	}
	interim, final := r.stages(others)
	removalNote, isAdopting := "", false
	if interim != r.wanted {
		removalNote = "once the add-on is healthy"
	}
	if r.rollout.moving {
		r.d.Roles.RevokeAfter = others
	}
	if stack.IsForServiceAccount() && !slices.Contains(stack.TaggedOwners(), r.Owner) && r.Owner.Kind == state.KindAssociation {
		r.d.show(Line{Op: OpChange, What: "role", To: "stack " + stack.Name, Note: "kept from IRSA"})
		isAdopting = true
	}
	if r.rewrites {
		r.d.showRoleChange(r.Subject, old, final, removalNote)
		r.d.showTrustChange(old, final)
		r.warnOfWellKnownGaps(old, final)
	}
	grantsNow := r.rewrites && !old.Same(interim) || isAdopting
	// A standalone association has tags of its own, so they alone are no reason to update its stack.
	var tags map[string]string
	if grantsNow || r.Owner.Kind != state.KindAssociation {
		tags = r.d.planTags("stack tag", "stack "+stack.Name, stack.Tags, r.tags)
	}

	before := *stack
	if grantsNow || len(tags) > 0 {
		if stack.IsForServiceAccount() {
			tags = mergeTags(tags, nameTag(r.Owner))
		}
		r.d.Roles.Grant = append(r.d.Roles.Grant, r.write(stack, interim, tags))
		before.Role = interim
	}
	last := before.Role
	if interim != final {
		last = final
		r.d.Roles.Revoke = append(r.d.Roles.Revoke, r.write(&before, final, tags)) // a stale read may lack them
		r.d.Roles.RevokeAfter = append(r.d.Roles.RevokeAfter, others...)
	}
	if stack.RoleARN != "" {
		r.planRepair(before.Role, last)
	}
	if r.narrowed != nil {
		r.d.afterGrant = new(*stack)
		r.d.afterGrant.Role, r.d.grantTags = final, tags
	}
	r.checkUpdatable(r.rewrites || len(tags) > 0)
	r.checkUpdatedRole()
	r.warnOfOmittedBoundary()
	states := []any{old.Hash()}
	if r.rewrites {
		states = append(states, interim.Hash(), final.Hash())
	}
	r.d.progress.track(stackField(stack.Name), states...)
}

// otherRollouts returns the plan's other add-ons whose pods may run on the role, and are being replaced.
func (r *roleDraft) otherRollouts() (ids []state.ID) {
	if r.p.isReplan() {
		ids = slices.Clone(r.p.firstPlanOf(r.Owner).shared.otherRollouts[r.stack.Name])
		return slices.DeleteFunc(ids, func(id state.ID) bool { return r.p.undo != nil && r.p.wasSkipped(id) })
	}
	for _, e := range r.p.addons {
		usesRole := slices.ContainsFunc(e.live().Roles(), r.stack.Holds) || r.Owner.Kind != state.KindAddon && e.mayRunAs(r.Owner)
		if usesRole && e.id != r.Owner && !e.installs() && (e.sends() || !e.live().Active()) {
			ids = append(ids, e.id)
		}
	}
	return ids
}
