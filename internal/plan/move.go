package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// A workload moves to pod identity on the role that it has, since policies elsewhere name that role's ARN.
// Its association adopts the service account's stack. narrow.go has the end of the move.

// takesOverAccount reports whether the file has handed the service account to this association.
func (e *associationEntry) takesOverAccount() bool {
	_, isListed := e.listedAccounts[e.id.Account()]
	return e.Config.FromFile() && !isListed && e.Options.Skip != state.KindServiceAccount && !e.isLeftAlone()
}

// resolveAdoption looks for the stack of the association's service account, unless the association has its own.
func (e *associationEntry) resolveAdoption(r *roleRequest) bool {
	entry, account := e.listedAccounts[e.id.Account()], e.id.Account()
	r.mayAdopt = e.takesOverAccount()
	mayShare := entry.MakesRole() && e.Options.Skip != state.KindServiceAccount && e.found != nil
	if r.source != listedPolicies || !r.mayAdopt && !mayShare {
		return true
	}
	if !e.wantStacks(e.stackNames(e.subjects()), required) {
		return false
	}
	if r.mayAdopt && e.hasOwnStack(e.id) {
		return true
	}
	if !e.wantStacks(e.stackNames([]state.Subject{state.AccountSubject(account)}), required) {
		return false
	}
	stack := cmp.Or(e.stacks.Of(account.ID())...)
	switch {
	case stack == nil:
	case mayShare && stack.Holds(r.current):
		e.sharesRole, r.mayAdopt = true, true
		if e.Options.covers(account.ID()) { // that entry keeps the role
			r.source, r.arn, r.name = usersRole, r.current, ""
		}
	case mayShare || !holdsUsableRole(stack):
	default:
		e.notAdopted = e.whyNotAdopted(stack, r.name)
		if e.notAdopted == "" {
			r.adopted = stack
		}
	}
	return true
}

func holdsUsableRole(stack *state.Stack) bool {
	return stack != nil && !stack.Deleting() && !stack.OnlyDeletable() && (stack.RoleARN != "" || stack.Busy())
}

// whyNotAdopted says why an association does not keep its service account's role, or returns "".
func (p *planner) whyNotAdopted(stack *state.Stack, roleName string) string {
	switch {
	case roleName != "" && stack.RoleARN != "" && roleName != policy.RoleName(stack.RoleARN):
		return fmt.Sprintf("it gets a new role, since roleName is not that of %s, which its service account has", policy.ShortARN(stack.RoleARN))
	case p.isAnotherOwners(stack.Tags):
		return fmt.Sprintf("it gets a new role, since stack %s of its service account has another owner", stack.Name)
	}
	return ""
}

// hasOwnStack reports whether a stack that was read was made for an association itself.
func (p *planner) hasOwnStack(id state.ID) bool {
	return slices.ContainsFunc(p.stacks.Of(id), func(stack *state.Stack) bool { return !stack.IsForServiceAccount() })
}

func (p *planner) isAnotherOwners(tags map[string]string) bool {
	return tags[apis.AnnotationOwner] != "" && p.Config.Annotation(apis.AnnotationOwner) != "" && !p.Config.Owns(tags)
}

// checkSharedRole refuses two entries that give one role different policies.
func (e *associationEntry) checkSharedRole(n *notes) {
	if e.notAdopted != "" {
		n.warn("%s", e.notAdopted)
	}
	if !e.sharesRole {
		return
	}
	if r := e.roles[0]; r.source == usersRole && e.snapshot.Roles.Get(policy.RoleName(r.arn)).Absent() {
		n.refuse(e.field, "its role, which the entry under iam.serviceAccounts has too, was deleted", "remove one of the two entries, and the other makes it again")
	}
	entry := e.listedAccounts[e.id.Account()]
	ours, theirs := policy.GrantsOf(e.Policies(), e.cluster.Cluster), policy.GrantsOf(entry.Policies(), e.cluster.Cluster)
	if len(ours.NotIn(theirs))+len(theirs.NotIn(ours)) > 0 || cmp.Or(e.PermissionsBoundaryARN, entry.PermissionsBoundary) != entry.PermissionsBoundary {
		n.refuse(e.field, "it has one role with the entry for "+e.id.String()+" under iam.serviceAccounts, and the two give that different policies",
			"remove that entry to finish the move to pod identity, or make the two agree")
	}
}

// stacksOf returns the stacks that may go when their owner no longer uses them.
func (p *planner) stacksOf(id state.ID) []*state.Stack {
	return slices.DeleteFunc(p.stacks.Of(id), func(stack *state.Stack) bool {
		if id.Kind != state.KindAssociation || !stack.IsForServiceAccount() {
			return p.undo != nil && !slices.Contains(p.undo.writtenStacks, stack.Name)
		}
		// A service account's stack is the association's only once it no longer has the service account's tag.
		return !slices.Equal(stack.TaggedOwners(), []state.ID{id}) || p.listedAccounts[id.Account()].MakesRole() || p.undo != nil
	})
}

// resolveMove notes what is left of IRSA for the association to end.
func (e *associationEntry) resolveMove() {
	r := e.roles[0]
	if e.takesOverAccount() && r.action == updateStack && r.stack.IsForServiceAccount() && r.stack.Role.TrustsIRSA(e.cluster.Cluster) {
		r.narrowed = func(role *policy.Role) *policy.Role { return role.WithoutIRSA(e.cluster.Cluster, "") }
		e.narrows = true
	}
}

// resolveOldAnnotation also covers a role that is not ours to narrow, if the entry has another reason to read the pods.
func (e *associationEntry) resolveOldAnnotation() bool {
	if !e.takesOverAccount() || !e.narrows && !e.podSteps.WereRead {
		return true
	}
	account, role := e.id.Account(), e.roles[0].binding.ARN
	pods, wasRead := e.snapshot.Pods.Want(e.needs, state.AllNamespaces)
	if !pods.Present || role == "" || policy.KeyOf(pods.Value.Annotations[account]) != policy.KeyOf(role) {
		return wasRead
	}
	accounts, wasRead := e.snapshot.ServiceAccounts.Want(e.needs, account.Namespace)
	if found := accounts.Value[account]; found.RoleIsOurs() && !e.isAnotherOwners(found.Annotations.Values) {
		e.unannotates = true
	}
	e.annotated = accounts.Value[account]
	return wasRead
}

// holdsPolicies reports whether a dropped policy waits for the end of the move. Where
// that can never be seen, it waits as long as pod identity's credentials last.
func (e *associationEntry) holdsPolicies() bool {
	isUnseen := e.narrows && e.podsOrNil() == nil
	return e.narrows && (!isUnseen || e.found == nil || e.snapshot.Time.Sub(e.found.Created) < state.CredentialLifetime)
}

// canReturnToIRSA reports whether deleting the association would give new pods the IRSA role that they are leaving.
func (e *associationEntry) canReturnToIRSA() bool {
	if !e.podSteps.WereRead || e.found != nil && e.differs() {
		return false
	}
	account, pods := e.id.Account(), e.podsOrNil()
	annotation := pods.Annotations[account]
	isOnIt := func(pod state.Pod) bool { return slices.Contains(pod.Roles, policy.KeyOf(annotation)) }
	isNew := e.found == nil || e.snapshot.Time.Sub(e.found.Created) < state.CredentialLifetime
	return annotation != "" && (e.narrows && e.annotated != nil && isNew || slices.ContainsFunc(pods.ByAccount[account], isOnIt))
}

// identityWithoutAssociation returns how to restart the pods of an association that is deleted, or nil if they would have no role.
func (e *associationEntry) identityWithoutAssociation() identityFunc {
	if !e.Options.Restart || e.found == nil {
		return nil
	}
	account, role := e.id.Account(), ""
	if pods, _ := e.snapshot.Pods.Want(e.needs, state.AllNamespaces); pods.Present && e.undo != nil {
		role = pods.Value.Annotations[account]
	}
	if entry := e.accounts[account]; entry != nil && entry.managesAccount() {
		role = entry.plannedRole()
	}
	if role == "" {
		return nil
	}
	return func(state.Account, *state.Association, string) state.Identity { return state.IRSAIdentity(role) }
}
