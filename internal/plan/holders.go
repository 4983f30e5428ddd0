package plan

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// Rules 2 and 3 of CanDeleteRole: who names a role, and which pods can still hold it.

func (e Evidence) heldInOwnCluster(r Retirement) []Reason {
	users, pods := e.ownUsers(), e.ownPods()
	reasons := e.heldIn("", users, pods.Value, r)
	hasOwner := func(user state.User) bool { return user.ID == r.Owner }
	var owner *state.User
	if i := slices.IndexFunc(users.Value, hasOwner); i >= 0 {
		owner = &users.Value[i]
	}
	switch {
	case users.Denied != nil:
		return reasons
	case pods.Present:
		// A delete is meant to cut off the owner's own pods. Preserved ones still have their service account.
		isNotCutOff := func(account state.Account) bool {
			_, exists := pods.Value.Annotations[account]
			return exists || owner != nil || !r.Pods.MayInclude(account.Namespace, account.Name)
		}
		return slices.Concat(reasons, e.heldThroughIRSA(r.Stack, pods.Value, isNotCutOff), e.namedInTemplates(r.Stack, anyAccount))
	case r.sawPods && pods.Denied != nil:
		return append(reasons, Reason{Code: Unreadable, Detail: pods.Denied.Message})
	}
	return append(reasons, mayBeHeldThroughIRSA(r, e.Snapshot.Cluster().Cluster, owner)...)
}

// heldIn judges the add-ons and associations of one cluster. cluster is "" for the role's own, and pods is nil if they were not read.
func (e Evidence) heldIn(cluster string, users state.Fact[[]state.User], pods *state.Pods, r Retirement) (reasons []Reason) {
	if users.Denied != nil {
		return []Reason{{Code: Unreadable, Cluster: cluster, Detail: users.Denied.Message}}
	}
	key, now := policy.KeyOf(r.Stack.RoleARN), e.Snapshot.Time
	onPodIdentity := r.Stack.Role.TrustsPodIdentity()
	// Cached credentials expire, but a pod that cannot be seen may keep an IRSA role for life.
	canExpire := pods != nil || cluster != "" || !r.Stack.Role.TrustsIRSA(e.Snapshot.Cluster().Cluster)
	for _, user := range users.Value {
		reason := Reason{User: user.ID, Cluster: cluster}
		isOwner, mayHaveHad := cluster == "" && user.ID == r.Owner, e.Run.mayHaveHad(cluster, user.ID, key)
		isHealthy := user.ID.Kind != state.KindAddon || user.Status == types.AddonStatusActive
		expired := canExpire && user.LastUpdate != nil && !user.LastUpdate.InProgress() && now.Sub(user.LastUpdate.Created) >= state.CredentialLifetime
		// With pods to go by, only the owner's health counts: it may have to go back to this role.
		statusCounts := !expired && (isOwner && (pods == nil || !isHealthy) || pods == nil && mayHaveHad)
		switch {
		case slices.Contains(user.Roles, key):
			reason.Code = InUse
		case r.Stack.OnlyDeletable(): // its role never worked or has lost its policies, so no old pod depends on it
		case statusCounts && user.UpdateUnfinished():
			reason.Code = UpdateUnfinished
		case statusCounts && !isHealthy && (isOwner || user.UnhealthySinceUpdate(now)):
			reason.Code, reason.Detail = AddonUnhealthy, string(user.Status)
		case !onPodIdentity || !mayHaveHad:
		case pods != nil:
			// A delete is meant to cut off the pods of the role's own association.
			reason.Pods = slices.DeleteFunc(user.OldPods(pods, users.Value, now), func(pod state.Pod) bool { return !isOwner && pod.Account.AssociationID() == r.Owner })
			if len(reason.Pods) > 0 {
				reason.Code = CachedByPods
			}
		case user.RecentlyModified(now):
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

func anyAccount(state.Account) bool { return true }

// heldThroughIRSA looks for a stack's role in the annotations and containers of the service accounts that count.
func (e Evidence) heldThroughIRSA(stack *state.Stack, pods *state.Pods, counts func(state.Account) bool) (reasons []Reason) {
	key := policy.KeyOf(stack.RoleARN)
	var annotated []string
	for account, annotation := range pods.Annotations {
		if annotation != "" && policy.KeyOf(annotation) == key && counts(account) {
			annotated = append(annotated, account.String())
		}
	}
	if len(annotated) > 0 {
		reasons = append(reasons, Reason{Code: Annotated, Detail: strings.Join(slices.Sorted(slices.Values(annotated)), ", ")})
	}
	var holders, hiding []state.Pod
	for account, running := range pods.ByAccount {
		for _, pod := range running {
			switch {
			case stack.OnlyDeletable():
			case slices.Contains(pod.Roles, key) && counts(account):
				holders = append(holders, pod)
			case pod.HasHiddenRole && e.trusts(stack.Role, account) && counts(account):
				hiding = append(hiding, pod)
			}
		}
	}
	if len(holders) > 0 {
		reasons = append(reasons, Reason{Code: HeldByPods, Pods: holders})
	}
	if len(hiding) > 0 {
		reasons = append(reasons, Reason{Code: HiddenRole, Detail: state.JoinWorkloads(hiding)})
	}
	return reasons
}

func (e Evidence) trusts(role *policy.Role, account state.Account) bool {
	return role.TrustsAccount(account.Namespace, account.Name, e.Snapshot.Cluster().Cluster)
}

// namedInTemplates finds the workloads that give their pods the role themselves, and may have no pod just now.
func (e Evidence) namedInTemplates(stack *state.Stack, counts func(state.Account) bool) []Reason {
	if !stack.Role.TrustsIRSA(e.Snapshot.Cluster().Cluster) {
		return nil
	}
	workloads := e.Snapshot.WorkloadLists.Get(state.AllNamespaces)
	if workloads.Denied != nil {
		return []Reason{{Code: Unreadable, Detail: workloads.Denied.Message}}
	}
	var templates []state.Pod
	for _, workload := range workloads.Value.All {
		if slices.Contains(workload.Template.Roles, policy.KeyOf(stack.RoleARN)) && counts(workload.Template.Account) {
			templates = append(templates, workload.Template)
		}
	}
	if len(templates) == 0 {
		return nil
	}
	return []Reason{{Code: NamedInTemplate, Detail: state.JoinWorkloads(templates)}}
}

// mayBeHeldThroughIRSA stands in for heldThroughIRSA where Kubernetes cannot be read.
func mayBeHeldThroughIRSA(r Retirement, cluster policy.Cluster, owner *state.User) []Reason {
	switch stack := r.Stack; {
	case stack.Tags[state.TagPreserved] != "":
		return []Reason{{Code: PreservedForOther, Detail: stack.Tags[state.TagPreserved]}}
	case !stack.Role.TrustsIRSA(cluster):
		return nil
	case r.Owner.Kind != state.KindAddon:
		return []Reason{{Code: PodsUnread}}
	case owner == nil && stack.Protected:
		return []Reason{{Code: MayBePreserved}}
	case !stack.Role.TrustsIRSAOnlyFor(r.Pods, cluster):
		return []Reason{{Code: TrustsOtherAccounts}}
	case owner != nil && !owner.OnPodIdentity() && !stack.OnlyDeletable():
		return []Reason{{Code: PodsNotReplaced, User: r.Owner}}
	}
	return nil
}
