package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/state"
)

// What a cluster will be like once a plan has succeeded, which is what the plan judges a deletion by.

// usersAfter returns a cluster's users as they will be once some changes have succeeded.
// Of two changes with one ID, the later counts.
func usersAfter(users []state.User, changes []*Change, now time.Time) []state.User {
	byID := map[state.ID]state.User{}
	for _, user := range users {
		byID[user.ID] = user
	}
	latest := map[state.ID]*Change{}
	for _, change := range changes {
		latest[change.ID] = change
	}
	for id, change := range latest {
		if !change.mayChange {
			continue
		}
		before := byID[id]
		before.ID, before.Roles = id, change.rolesAfter
		after, exists := change.Steps.userAfter(before, now)
		delete(byID, id)
		if exists {
			byID[id] = after
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b state.User) int { return state.Compare(a.ID, b.ID) })
}

// podsAfter returns a cluster's pods and annotations as they will be once some changes have succeeded.
// New pods are left out, as they will hold no old role.
func podsAfter(pods *state.Pods, changes []*Change, now time.Time) *state.Pods {
	after := &state.Pods{Annotations: maps.Clone(pods.Annotations), ByAccount: map[state.Account][]state.Pod{}}
	for account, running := range pods.ByAccount {
		after.ByAccount[account] = slices.DeleteFunc(slices.Clone(running), func(pod state.Pod) bool { return pod.Ending(now) })
	}
	for _, change := range changes {
		if n := change.Roles.Narrow; n != nil && n.Unannotate {
			after.Annotations[n.Account] = ""
		}
		steps := change.Pods
		if steps.Scope == nil { // its pods are preserved
			continue
		}
		for _, account := range steps.Scope.accountsIn(pods) {
			after.Annotations[account] = steps.annotationAfter(after.Annotations[account])
			after.ByAccount[account] = slices.DeleteFunc(after.ByAccount[account], func(pod state.Pod) bool {
				return steps.removes || !pod.Terminating() && steps.replacesPodsOf(pod.Workload)
			})
		}
	}
	return after
}

func (s PodSteps) replacesPodsOf(workload state.WorkloadName) bool {
	return s.ReplacesPods && workload.CanRoll() || slices.Contains(s.Restart, workload)
}
