package plan

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Retirement is a stack to delete, with what is needed to judge that again later.
type Retirement struct {
	Stack *state.Stack
	// Owner is whose stack it must be, and OwnerTags are the values that its owner tag may have.
	Owner     state.ID
	OwnerTags []string
	// Pods describes the owner's own service accounts.
	Pods policy.Pods
	// TaggedARN is that of the add-on or association, if one of its tags remembers the stack.
	TaggedARN string
	// RoleWasGone says that the stack is made again because IAM did not have its role.
	RoleWasGone bool
	// sawPods says that the plan read the cluster's pods, so the delete may not do without them.
	sawPods bool
}

// Evidence is what CanDeleteRole decides by.
type Evidence struct {
	Snapshot *state.Snapshot
	Run      *RunRoles
	// RollingBack are the changes that were to leave the role, have failed, and may be put back on it.
	RollingBack []state.ID
	// These, if set, stand for the role's own cluster as it will be once the plan has succeeded.
	plannedUsers func() state.Fact[[]state.User]
	plannedPods  func() state.Fact[*state.Pods]
}

func (e Evidence) ownUsers() state.Fact[[]state.User] {
	if e.plannedUsers != nil {
		return e.plannedUsers()
	}
	return e.Snapshot.Users.Get(e.Snapshot.Name)
}

func (e Evidence) ownPods() state.Fact[*state.Pods] {
	if e.plannedPods != nil {
		return e.plannedPods()
	}
	return e.Snapshot.Pods.Get(state.AllNamespaces)
}

// EvidenceStage asks for one part of what CanDeleteRole needs about a stack.
type EvidenceStage func(*state.Stack, *state.Snapshot, *state.Needs)

func hasRoleToJudge(stack *state.Stack) bool { return stack.RoleARN != "" && stack.Role != nil }

// WantRole asks for the role as IAM has it.
func WantRole(stack *state.Stack, snapshot *state.Snapshot, needs *state.Needs) {
	if hasRoleToJudge(stack) {
		snapshot.WantRoleOf(needs, stack)
		snapshot.Profiles.Want(needs, policy.RoleName(stack.RoleARN))
	}
}

// RoleIsGone reports whether IAM says that a stack's role, which has been asked for, does not exist.
func RoleIsGone(stack *state.Stack, snapshot *state.Snapshot) bool {
	return hasRoleToJudge(stack) && snapshot.Roles.Get(policy.RoleName(stack.RoleARN)).Absent()
}

// WantUsers asks who uses which role in the stack's own cluster.
func WantUsers(stack *state.Stack, snapshot *state.Snapshot, needs *state.Needs) {
	if hasRoleToJudge(stack) {
		snapshot.Users.Want(needs, snapshot.Name)
	}
}

// WantPods asks for the service accounts and pods of the stack's own cluster, and for its workloads if the role trusts IRSA.
func WantPods(stack *state.Stack, snapshot *state.Snapshot, needs *state.Needs) {
	if hasRoleToJudge(stack) {
		if pods, _ := snapshot.Pods.Want(needs, state.AllNamespaces); pods.Present && stack.Role.TrustsIRSA(snapshot.Cluster().Cluster) {
			snapshot.WorkloadLists.Want(needs, state.AllNamespaces)
		}
	}
}

// WantNeighbours asks who uses which role in the region's other clusters, if the role's trust admits them.
func WantNeighbours(stack *state.Stack, snapshot *state.Snapshot, needs *state.Needs) {
	if hasRoleToJudge(stack) && stack.Role.TrustsPodIdentity() {
		names, _ := snapshot.Neighbours.Want(needs, snapshot.Name)
		want(needs, &snapshot.Users, optional, names.Value...)
	}
}

// CanDeleteRole returns the reasons why a stack and its role must stay. With none, they may be deleted.
// It is called when planning, and again on reads made just before the delete. A role may go when:
//
//  1. It is ours, and IAM shows nothing on it from outside its stack.
//  2. No file of the run, add-on, association, service account or workload names it.
//  3. No pod can still hold it.
//  4. The same is true in every other cluster of the region that its trust admits.
func CanDeleteRole(r Retirement, e Evidence) []Reason {
	stack := r.Stack
	switch {
	case !stack.BelongsTo(r.Owner) || !slices.Contains(r.OwnerTags, stack.Tags[apis.AnnotationOwner]):
		return []Reason{{Code: NotOurs}}
	case stack.Role == nil && stack.Status != types.StackStatusRollbackComplete: // it may hold anything
		return []Reason{{Code: UnknownTemplate, Detail: stack.TemplateError.Error()}}
	case !hasRoleToJudge(stack) || RoleIsGone(stack, e.Snapshot):
		return nil
	}
	reasons := slices.Concat(e.addedOutsideStack(stack), e.Run.claims[policy.KeyOf(stack.RoleARN)], e.heldInOwnCluster(r))
	for _, id := range e.RollingBack {
		reasons = append(reasons, Reason{Code: MayRollBack, User: id})
	}
	if len(reasons) > 0 || !stack.Role.TrustsPodIdentity() {
		return podsLast(reasons)
	}
	neighbours := e.Snapshot.Neighbours.Get(e.Snapshot.Name)
	if neighbours.Denied != nil {
		return []Reason{{Code: NeighboursUnlisted, Detail: neighbours.Denied.Message}}
	}
	for _, name := range neighbours.Value {
		reasons = append(reasons, e.heldIn(name, e.Snapshot.Users.Get(name), nil, r)...)
	}
	return reasons
}

// podsLast puts any other reason first, since pods may be gone in a moment.
func podsLast(reasons []Reason) []Reason {
	slices.SortStableFunc(reasons, func(a, b Reason) int { return min(len(a.Pods), 1) - min(len(b.Pods), 1) })
	return reasons
}

func (e Evidence) addedOutsideStack(stack *state.Stack) (reasons []Reason) {
	name := policy.RoleName(stack.RoleARN)
	role, grants, profiles := e.Snapshot.Roles.Get(name), e.Snapshot.Grants.Get(name), e.Snapshot.Profiles.Get(name)
	if denied := cmp.Or(role.Denied, grants.Denied, profiles.Denied); denied != nil {
		return []Reason{{Code: Unreadable, Detail: denied.Message}}
	}
	drift, _ := e.Snapshot.DriftOf(stack)
	extra := drift.AddedGrants
	for _, arn := range extra.Managed {
		reasons = append(reasons, Reason{Code: PolicyAttached, Detail: arn})
	}
	for _, inline := range extra.Inline {
		reasons = append(reasons, Reason{Code: InlinePolicyAdded, Detail: inline.Name})
	}
	// Nothing shows whether another principal uses the role, even if the template lists it.
	principals := stack.Role.OtherPrincipals(e.Snapshot.Cluster().Cluster)
	if role.Present {
		principals = append(principals, role.Value.TrustNotIn(stack.Role)...)
	}
	for _, principal := range principals {
		reasons = append(reasons, Reason{Code: TrustsOthers, Detail: principal})
	}
	for _, profile := range profiles.Value {
		if !profile.OwnedByCluster {
			reasons = append(reasons, Reason{Code: InInstanceProfile, Detail: profile.Name})
		}
	}
	return reasons
}
