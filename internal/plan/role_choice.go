package plan

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// roleAction is how a request is met.
type roleAction int

const (
	// useRole binds a role that is not ours to change, or keeps the current one.
	useRole roleAction = iota
	createStack
	// recreateStack deletes a stack that has failed, or whose role is gone or gets a new name, and creates it again.
	recreateStack
	// updateStack may find nothing to change.
	updateStack
	waitForStack
	// These two are refused.
	foreignStack
	unknownTemplate
)

// roleChoice is what a request resolves to.
type roleChoice struct {
	action  roleAction
	binding Binding
	// stack is nil for useRole and createStack.
	stack *state.Stack
	// wanted is what the stack's role should become, if it has a template of ours.
	wanted *policy.Role
	// rewrites says that wanted differs from what the stack has.
	rewrites bool
	// isGone says that the stack's role was deleted by hand.
	isGone bool
}

func (c *roleChoice) changesExistingRole() bool { return c.action == updateStack && c.rewrites }

func (c *roleChoice) changesTrust() bool {
	return c.changesExistingRole() && !c.wanted.SameTrust(c.stack.Role)
}

// changes reports whether the pods get another role, or their role changes. Only then is all that it mentions read and checked.
func (r *roleRequest) changes() bool {
	return !r.binding.is(r.current) || r.rewrites || r.pods.NoSessionTags || r.needsNewActions
}

func (e *entryBase) resolveRoles() bool {
	ready := true
	for _, r := range e.roles {
		if r.isNewAssociation() {
			_, ok := e.snapshot.Associations.Require(e.needs, r.associationID())
			ready = ready && ok
		}
		ready = e.resolveRole(r) && (!r.changes() || e.wantIAM(r)) && ready
	}
	return ready
}

func (p *planner) resolveRole(r *roleRequest) bool {
	r.binding = Binding{ARN: cmp.Or(r.arn, r.current)}
	if r.source == usersRole {
		hasRole := !p.isInAccount(r.arn) || want(p.needs, &p.snapshot.Roles, optional, policy.RoleName(r.arn))
		hasProvider := r.Method != policy.IRSA || p.wantProvider()
		return (!r.changes() || p.wantStacksOf([]state.Subject{r.Subject}, []string{r.arn}, optional)) && hasRole && hasProvider
	}
	// A file that names no IAM needs no right to read stacks.
	namesNothing := r.source == currentRole && r.boundary == ""
	if namesNothing && !r.needsNewActions {
		return true
	}
	if r.canCreate() {
		p.wantLiveRoles(r.current)
	}
	if !p.wantStacksOf([]state.Subject{r.Subject}, []string{r.current}, requirement(!namesNothing)) {
		return false
	}
	if stack := cmp.Or(p.stackInUse(r), r.adopted); stack != nil {
		r.roleChoice = chooseFor(r, stack.Name, stack)
	} else if r.canCreate() {
		name, stack := p.stackByName(r)
		r.roleChoice = chooseFor(r, name, stack)
	}
	return p.resolveLiveRole(r)
}

// resolveLiveRole chooses again if the stack's role was deleted by hand.
func (p *planner) resolveLiveRole(r *roleRequest) bool {
	if r.action != updateStack || r.stack.RoleARN == "" {
		return true
	}
	if !p.snapshot.WantRoleOf(p.needs, r.stack) {
		return false
	}
	switch {
	case !RoleIsGone(r.stack, p.snapshot):
	case r.stack.Subject.Owner != r.Owner: // a service account's stack has no role left for its association to keep
		name, stack := p.stackByName(r)
		r.grants, r.boundary = r.wanted.Grants, cmp.Or(r.boundary, r.wanted.Boundary)
		r.roleChoice = chooseFor(r, name, stack)
		return p.resolveLiveRole(r)
	default:
		// The new role gets what AWS recommends too, as the next run would add that to a role that is not bound yet.
		r.action, r.binding.ARN, r.isGone, r.grants = recreateStack, "", true, r.wanted.Union(r.grants)
	}
	return true
}

// chooseFor decides what to do with the stack of a name. stack is nil if there is none.
func chooseFor(r *roleRequest, name string, stack *state.Stack) roleChoice {
	if stack == nil {
		return roleChoice{action: createStack, binding: Binding{Stack: name}}
	}
	c := roleChoice{action: updateStack, stack: stack, binding: Binding{ARN: stack.RoleARN, Stack: stack.Name}}
	renames := r.name != "" && stack.RoleARN != "" && r.name != policy.RoleName(stack.RoleARN)
	switch {
	case !stack.BelongsTo(r.Owner):
		c.action = foreignStack
	case stack.Busy():
		c.action = waitForStack
	case stack.OnlyDeletable() || renames:
		c.action, c.binding.ARN = recreateStack, ""
		return c
	case stack.Role == nil:
		c.action = unknownTemplate
	}
	if stack.Role != nil {
		c.wanted = r.wantedOf(stack)
		c.rewrites = !c.wanted.Same(stack.Role)
	}
	return c
}

// stackInUse finds the stack behind the subject's role, whatever its name,
// unless changing it would change another service account's role too.
func (p *planner) stackInUse(r *roleRequest) *state.Stack {
	stack := p.stacks.Holding(r.current)
	switch {
	case !stack.BelongsTo(r.Owner):
		return nil
	case r.Owner.Kind == state.KindAssociation && !r.mayAdopt && !slices.Contains(stack.TaggedOwners(), r.Owner):
		return nil
	case r.source == currentRole || slices.Contains(r.StackNames(p.cluster.Name), stack.Name):
		return stack
	case !stack.Serves(r.Subject):
		return nil
	case r.shares(stack) && (stack.Role == nil || !r.wantedOf(stack).Same(stack.Role)):
		return nil
	}
	return stack
}

// stackByName returns the subject's own stack, or else a name for a new one and whatever has that name.
func (p *planner) stackByName(r *roleRequest) (name string, stack *state.Stack) {
	names := r.StackNames(p.cluster.Name)
	for _, name := range names {
		if stack := p.snapshot.Stacks.Get(name).Value; stack.BelongsTo(r.Owner) {
			return name, stack
		}
	}
	name, stack = names[0], p.snapshot.Stacks.Get(names[0]).Value
	if p.newStacks[name] || stack != nil && stack.Subject != nil { // another subject has the best name
		name = names[len(names)-1]
	}
	p.newStacks[name] = true
	return name, p.snapshot.Stacks.Get(name).Value
}

// resolveOldStacks finds the entry's stacks that it will no longer use. roles and tags are those that it has now.
func (e *entryBase) resolveOldStacks(subjects []state.Subject, roles []string, tags map[string]string) bool {
	left := slices.DeleteFunc(roles, func(arn string) bool {
		return slices.ContainsFunc(e.roles, func(r *roleRequest) bool { return r.binding.ARN == arn })
	})
	hasRemembered := e.wantStacks(state.OldStacks(tags), required)
	if !e.wantStacksOf(subjects, left, required) || !hasRemembered {
		return false
	}
	e.oldStacks = slices.DeleteFunc(e.stacksOf(e.id), func(stack *state.Stack) bool {
		isUsed := slices.ContainsFunc(e.roles, func(r *roleRequest) bool { return r.binding.Stack == stack.Name || stack.Holds(r.binding.ARN) })
		return isUsed
	})
	return true
}

// oldStackTags returns tags that let a later run find the old stacks that are not named after the subjects.
func (e *entryBase) oldStackTags(subjects []state.Subject) map[string]string {
	tags := map[string]string{}
	for _, stack := range e.oldStacks {
		if !slices.Contains(e.stackNames(subjects), stack.Name) {
			tags[state.OldStackTag(stack.Name)] = stack.Name
		}
	}
	return tags
}
