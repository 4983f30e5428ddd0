package plan

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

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
	// Pods describes the owning add-on's own service accounts.
	Pods policy.Pods
}

// Evidence is what CanDeleteRole decides by.
type Evidence struct {
	Snapshot *state.Snapshot
	Run      *Run
	// planned, if set, stands for the cluster's own users as they will be once the plan has succeeded.
	planned func() state.Fact[[]state.User]
}

func (e Evidence) ownUsers() state.Fact[[]state.User] {
	if e.planned != nil {
		return e.planned()
	}
	return e.Snapshot.Users.Get(e.Snapshot.Name)
}

// EvidenceStage asks for one part of what CanDeleteRole needs about a stack.
type EvidenceStage func(*state.Stack, *state.Snapshot, *state.Needs)

func hasRoleToJudge(stack *state.Stack) bool { return stack.RoleARN != "" && stack.Role != nil }

// WantRole asks for the role as IAM has it.
func WantRole(stack *state.Stack, snapshot *state.Snapshot, needs *state.Needs) {
	if hasRoleToJudge(stack) {
		name := policy.RoleName(stack.RoleARN)
		snapshot.Roles.Want(needs, name)
		snapshot.Grants.Want(needs, name)
		snapshot.Profiles.Want(needs, name)
	}
}

// WantUsers asks who uses which role in the stack's own cluster.
func WantUsers(stack *state.Stack, snapshot *state.Snapshot, needs *state.Needs) {
	if hasRoleToJudge(stack) {
		snapshot.Users.Want(needs, snapshot.Name)
	}
}

// WantNeighbours asks the same of the region's other clusters, if the role's trust admits them.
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
//  2. No file of the run, add-on or association names it.
//  3. No pod can still hold it.
//  4. The same is true in every other cluster of the region that its trust admits.
func CanDeleteRole(r Retirement, e Evidence) []Reason {
	stack := r.Stack
	switch {
	case !stack.BelongsTo(r.Owner) || !slices.Contains(r.OwnerTags, stack.Tags[apis.AnnotationOwner]):
		return []Reason{{Code: NotOurs}}
	case stack.RoleARN == "":
		return nil
	case stack.Role == nil:
		return []Reason{{Code: UnknownTemplate, Detail: stack.TemplateError.Error()}}
	}
	reasons := slices.Concat(e.addedOutsideStack(stack), e.Run.claims[policy.KeyOf(stack.RoleARN)], e.heldIn("", e.ownUsers(), r), e.heldThroughIRSA(r))
	if len(reasons) > 0 || !stack.Role.TrustsPodIdentity() {
		return reasons
	}
	neighbours := e.Snapshot.Neighbours.Get(e.Snapshot.Name)
	if neighbours.Denied != nil {
		return []Reason{{Code: NeighboursUnlisted, Detail: neighbours.Denied.Message}}
	}
	for _, name := range neighbours.Value {
		reasons = append(reasons, e.heldIn(name, e.Snapshot.Users.Get(name), r)...)
	}
	return reasons
}

func (e Evidence) addedOutsideStack(stack *state.Stack) (reasons []Reason) {
	name := policy.RoleName(stack.RoleARN)
	role, grants, profiles := e.Snapshot.Roles.Get(name), e.Snapshot.Grants.Get(name), e.Snapshot.Profiles.Get(name)
	if denied := cmp.Or(role.Denied, grants.Denied, profiles.Denied); denied != nil {
		return []Reason{{Code: Unreadable, Detail: denied.Message}}
	}
	extra := addedByHand(grants.Value, stack)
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

// heldIn applies rules 2 and 3 to the users of one cluster. cluster is "" for the role's own.
func (e Evidence) heldIn(cluster string, users state.Fact[[]state.User], r Retirement) (reasons []Reason) {
	if users.Denied != nil {
		return []Reason{{Code: Unreadable, Cluster: cluster, Detail: users.Denied.Message}}
	}
	key, now := policy.KeyOf(r.Stack.RoleARN), e.Snapshot.Time
	onPodIdentity, onIRSA := r.Stack.Role.TrustsPodIdentity(), cluster == "" && r.Stack.Role.TrustsIRSA(e.Snapshot.Cluster().Cluster)
	for _, user := range users.Value {
		reason := Reason{User: user.ID, Cluster: cluster}
		isOwner := cluster == "" && user.ID == r.Owner
		// Cached credentials expire, but a pod keeps an IRSA role for life.
		expired := !onIRSA && user.LastUpdate != nil && !user.LastUpdate.InProgress() && now.Sub(user.LastUpdate.Created) >= state.CredentialLifetime
		switch {
		case slices.Contains(user.Roles, key):
			reason.Code = InUse
		case r.Stack.OnlyDeletable(): // its role never worked or has lost its policies, so no old pod depends on it
		case isOwner && user.ID.Kind == state.KindAddon && user.Status != types.AddonStatusActive && !user.UpdateUnfinished() && !expired:
			reason.Code, reason.Detail = AddonUnhealthy, string(user.Status)
		case user.UpdateUnfinished() && !expired && (isOwner || e.Run.mayHaveHad(cluster, user.ID, key)):
			reason.Code = UpdateUnfinished
		case onPodIdentity && user.RecentlyModified(now) && e.Run.mayHaveHad(cluster, user.ID, key):
			reason.Code = CredentialsCached
			if user.Modified.Before(now) { // else the change is still to come
				reason.Until = user.Modified.Add(state.CredentialLifetime)
			}
		}
		if reason.Code != "" {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// heldThroughIRSA applies rule 3 to pods that got the role from an annotation, which EKS does not show.
func (e Evidence) heldThroughIRSA(r Retirement) []Reason {
	stack, cluster, users := r.Stack, e.Snapshot.Cluster().Cluster, e.ownUsers()
	i := slices.IndexFunc(users.Value, func(user state.User) bool { return user.ID == r.Owner })
	switch {
	case stack.Tags[state.TagPreserved] != "":
		return []Reason{{Code: PreservedForOther, Detail: stack.Tags[state.TagPreserved]}}
	case !stack.Role.TrustsIRSA(cluster) || users.Denied != nil:
		return nil
	case i < 0 && stack.Protected && r.Owner.Kind == state.KindAddon:
		return []Reason{{Code: MayBePreserved}}
	case !stack.Role.TrustsIRSAOnlyFor(r.Pods, cluster):
		return []Reason{{Code: TrustsOtherAccounts}}
	case i >= 0 && !users.Value[i].OnPodIdentity && !stack.OnlyDeletable():
		return []Reason{{Code: PodsNotReplaced, User: r.Owner}}
	}
	return nil
}
