package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

func (e *entryBase) retirement(stack *state.Stack) Retirement {
	tags := []string{stack.Tags[apis.AnnotationOwner]}
	if e.field == "" { // a prune takes nothing that is another owner's
		tags = []string{""}
	}
	if owner := e.Config.Annotation(apis.AnnotationOwner); owner != "" {
		tags = append(tags, owner)
	}
	pods := e.irsaPods
	if e.id.Kind != state.KindAddon {
		pods = accountScope(e.id.Account()).Pods
	}
	return Retirement{Stack: stack, Owner: e.id, OwnerTags: tags, Pods: pods, sawPods: e.podsOrNil() != nil}
}

// wantEvidence asks for what it takes to judge each deletion. Only a plan that has one pays for that.
func (p *planner) wantEvidence() {
	for _, entry := range p.entries {
		e := entry.base()
		if removal, ok := entry.(addonRemoval); ok && removal.deletesUnusedAgent() {
			p.snapshot.Users.Want(p.needs, p.snapshot.Name)
		}
		for _, r := range e.roles {
			if r.action == recreateStack && !r.isGone {
				WantRole(r.stack, p.snapshot, p.needs)
				WantUsers(r.stack, p.snapshot, p.needs)
				WantPods(r.stack, p.snapshot, p.needs)
				WantNeighbours(r.stack, p.snapshot, p.needs)
			}
		}
		if e.narrows || e.unannotates {
			WantIRSAUsers(p.snapshot, p.needs)
		}
		if e.narrows {
			p.snapshot.Roles.Want(p.needs, policy.RoleName(e.roles[0].binding.ARN))
		}
		for _, stack := range e.toRetire() {
			WantRole(stack, p.snapshot, p.needs)
			WantUsers(stack, p.snapshot, p.needs)
			WantPods(stack, p.snapshot, p.needs)
		}
	}
	if !p.needs.Met() {
		return
	}
	staying := sync.OnceValue(p.usersThatStay)
	evidence := Evidence{Snapshot: p.snapshot, Run: cmp.Or(p.run, &RunRoles{})}
	for _, entry := range p.entries {
		for _, stack := range entry.base().toRetire() {
			// A role that its own cluster goes on holding needs no look at the others, run after run.
			mayEnd := func(reason Reason) bool { return reason.Code == CachedByPods }
			if hasRoleToJudge(stack) && len(slices.DeleteFunc(evidence.heldIn("", staying(), p.podsOrNil(), entry.base().retirement(stack)), mayEnd)) == 0 {
				WantNeighbours(stack, p.snapshot, p.needs)
			}
		}
	}
}

func (e *entryBase) toRetire() []*state.Stack {
	if e.Options.Preserve {
		return nil
	}
	return e.oldStacks
}

// usersThatStay returns the cluster's users that the run does not change.
func (p *planner) usersThatStay() state.Fact[[]state.User] {
	mayChange := map[state.ID]bool{}
	for _, entry := range p.entries {
		mayChange[entry.base().id] = entry.base().mayChange
	}
	for _, change := range cmp.Or(p.run, &RunRoles{}).changes {
		mayChange[change.ID] = mayChange[change.ID] || change.mayChange
	}
	users := p.snapshot.Users.Get(p.snapshot.Name)
	users.Value = slices.DeleteFunc(slices.Clone(users.Value), func(user state.User) bool { return mayChange[user.ID] })
	return users
}

// planDeletions judges each stack that a change would delete, each trust that it would drop, and the pod identity agent.
func (p *planner) planDeletions(plan *Plan, drafts []*draft) {
	run := sync.OnceValue(func() *RunRoles {
		if p.run != nil {
			return p.run
		}
		return NewRunRoles(plan, nil)
	})
	plannedUsers := sync.OnceValue(func() state.Fact[[]state.User] {
		users := p.snapshot.Users.Get(p.snapshot.Name)
		users.Value = usersAfter(users.Value, slices.Concat(run().changes, plan.Changes), p.snapshot.Time)
		return users
	})
	plannedPods := sync.OnceValue(func() state.Fact[*state.Pods] {
		pods := p.snapshot.Pods.Get(state.AllNamespaces)
		if pods.Present {
			pods.Value = podsAfter(pods.Value, slices.Concat(run().changes, plan.Changes), p.snapshot.Time)
		}
		return pods
	})
	planned := func() Evidence {
		return Evidence{Snapshot: p.snapshot, Run: run(), plannedUsers: plannedUsers, plannedPods: plannedPods}
	}
	for _, d := range drafts {
		if d.entry.narrows || d.entry.unannotates {
			d.planEndOfMove(planned())
		}
	}
	for _, d := range drafts {
		for _, r := range d.Roles.DeleteFirst { // these go before anything has switched
			if reasons := CanDeleteRole(r, Evidence{Snapshot: p.snapshot, Run: run()}); len(reasons) > 0 {
				p.refuseToRecreate(d, r.Stack, reasons)
			}
		}
		for _, stack := range d.entry.toRetire() {
			d.planRetirement(stack, planned())
		}
		if d.entry.narrows && d.Roles.Narrow != nil {
			d.planNarrowerRole(planned())
		}
		if steps, ok := d.Steps.(*AddonSteps); ok && steps.IfUnused {
			p.keepAgentIfNeeded(d, CanDeleteAgent(plannedUsers()))
		}
	}
}

func (p *planner) refuseToRecreate(d *draft, stack *state.Stack, reasons []Reason) {
	why, remedy := "is "+string(stack.Status)+" and has to be made again", "free the role, or run update --restart with a role of your own in its place first"
	if stack.Updatable() {
		why = "has to be made again for the new roleName"
	}
	if stack.Status == types.StackStatusDeleteFailed {
		remedy = "free the role; or, to leave it behind under its name, " + p.howToDeleteStack(stack) + " --retain-resources " + policy.LogicalID
	}
	d.refuse(d.entry.field, fmt.Sprintf("stack %s %s, but its role cannot be deleted: %s", stack.Name, why, Explain(reasons)), remedy)
}

func (d *draft) planRetirement(stack *state.Stack, evidence Evidence) {
	// Termination protection tells a later run whether the pods of a deleted add-on
	// were preserved. So it comes off an IRSA role before a delete that removes them.
	steps, isAddon := d.Steps.(*AddonSteps)
	unprotects := isAddon && steps.Delete && steps.Before != nil && !steps.Busy && stack.Protected && stack.Subject.Method == policy.IRSA
	r, judged := d.entry.retirement(stack), *stack
	judged.Protected = stack.Protected && !unprotects
	r.Stack = &judged

	reasons := CanDeleteRole(r, evidence)
	isLasting := func(reason Reason) bool { return reason.Code != UpdateUnfinished && reason.Code != Unreadable }
	if unprotects && !stack.Busy() && !slices.ContainsFunc(reasons, isLasting) {
		d.setProtection(stack, false)
	}
	if len(reasons) > 0 || d.entry.Saved.keeps(d.ID, stack) {
		why := "the saved plan kept it; it is free now, and a new plan deletes it"
		if len(reasons) > 0 {
			why = Explain(reasons)
		}
		d.Roles.Kept = append(d.Roles.Kept, KeptRoleWarning(stack, why))
		d.progress.track(stackField(stack.Name), stack.Role.Hash())
		return
	}
	if stack.Busy() {
		d.Roles.Busy = append(d.Roles.Busy, stack)
	}
	if d.tags[state.OldStackTag(stack.Name)] != "" {
		r.TaggedARN = d.arn
	}
	d.Roles.Retire = append(d.Roles.Retire, r)
	note := "once nothing runs on it"
	if d.Steps.action() == Remove {
		note = "unless something else uses it"
	}
	d.show(deletionLine(stack, note))
	d.progress.track(stackField(stack.Name), stack.Role.Hash(), "deleted")
}

func deletionLine(stack *state.Stack, note string) Line {
	line := Line{Op: OpRemove, What: "role", Key: roleLabel(*stack.Subject), From: "stack " + stack.Name, Note: note}
	if stack.RoleARN != "" {
		line.Risk = RoleDeletion
	}
	return line
}

func (p *planner) keepAgentIfNeeded(d *draft, reasons []Reason) {
	switch {
	case len(reasons) == 0:
	case p.Options.Mode == Delete:
		d.refuse(d.entry.field, "a pod may still need "+apis.PodIdentityAgent+": "+Explain(reasons), forceOrPreserve)
	default:
		d.Steps, d.lines, d.progress = &AddonSteps{Delete: true}, nil, nil
		d.warn("%s", KeptAgentWarning(reasons))
	}
}
