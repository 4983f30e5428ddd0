package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// PodScope picks the service accounts that get their identity from one add-on or association.
type PodScope struct {
	policy.Pods
	// irsaRoles are those that an add-on has or had. They mark the accounts that are not known by name.
	irsaRoles []policy.Key
	// firstRoleOf names an add-on that gets its first IRSA role. No role marks its accounts yet, so their names have to do.
	firstRoleOf string
	// hasOldRole says that a role waits for the pods to be replaced.
	hasOldRole bool
}

func (s *PodScope) accountsIn(pods *state.Pods) (accounts []state.Account) {
	for _, name := range s.Accounts {
		accounts = append(accounts, state.Account{Namespace: s.Namespace, Name: name})
	}
	if s.Accounts != nil && s.AccountPattern == "" {
		return accounts
	}
	isTheAddons := func(role policy.Key) bool { return slices.Contains(s.irsaRoles, role) }
	for account, annotation := range pods.Annotations {
		if !s.MayInclude(account.Namespace, account.Name) || slices.Contains(s.Accounts, account.Name) {
			continue
		}
		hasRole := func(pod state.Pod) bool { return slices.ContainsFunc(pod.Roles, isTheAddons) }
		mayGetFirstRole := s.firstRoleOf != "" && state.MayBeOfAddon(s.firstRoleOf, account.Namespace, account.Name)
		if mayGetFirstRole || isTheAddons(policy.KeyOf(annotation)) || slices.ContainsFunc(pods.ByAccount[account], hasRole) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// Outdated is a workload whose pods lack the identity that their service account has.
type Outdated struct {
	state.WorkloadName
	// CannotRestart says why a restart is no help, or is "".
	CannotRestart string `json:"cannotRestart,omitzero"`
	// Restarting says that a rollout is already giving its pods that identity.
	Restarting bool `json:"restarting,omitzero"`

	Identity state.Identity `json:"-"`
	// roles are the IRSA roles that its pods have now.
	roles []policy.Key
}

// identityFunc returns what an account will give new pods, from its association, which may be nil, and its annotation.
type identityFunc func(account state.Account, association *state.Association, annotation string) state.Identity

func currentIdentity(_ state.Account, association *state.Association, annotation string) state.Identity {
	if association != nil { // it wins over the annotation
		return association.Identity()
	}
	return state.IRSAIdentity(annotation)
}

// FindOutdated lists the scope's outdated workloads, sorted. only, unless nil, are those to look at.
// The list is complete once the needs are met.
func (s *PodScope) FindOutdated(pods *state.Pods, only []state.WorkloadName, snapshot *state.Snapshot, needs *state.Needs) []Outdated {
	return s.findOutdated(pods, only, currentIdentity, snapshot, needs)
}

func (s *PodScope) findOutdated(pods *state.Pods, only []state.WorkloadName, identityOf identityFunc, snapshot *state.Snapshot, needs *state.Needs) (found []Outdated) {
	for _, account := range s.accountsIn(pods) {
		if len(pods.ByAccount[account]) == 0 {
			continue
		}
		association, wasRead := snapshot.Associations.Want(needs, account.AssociationID())
		if !wasRead || association.Denied != nil {
			continue
		}
		identity, byWorkload := identityOf(account, association.Value, pods.Annotations[account]), map[state.WorkloadName][]state.Pod{}
		for _, pod := range pods.ByAccount[account] {
			byWorkload[pod.Workload] = append(byWorkload[pod.Workload], pod)
		}
		for name, own := range byWorkload {
			if only != nil && !slices.Contains(only, name) {
				continue
			}
			if outdated, ok := s.judge(own, identity, snapshot, needs); ok {
				found = append(found, outdated)
			}
		}
	}
	slices.SortFunc(found, func(a, b Outdated) int { return strings.Compare(a.String(), b.String()) })
	return slices.CompactFunc(found, func(a, b Outdated) bool { return a.WorkloadName == b.WorkloadName })
}

// judge looks at the pods of one workload, and reports whether that is outdated.
func (s *PodScope) judge(pods []state.Pod, identity state.Identity, snapshot *state.Snapshot, needs *state.Needs) (Outdated, bool) {
	o, now := Outdated{WorkloadName: pods[0].Workload, Identity: identity}, snapshot.Time
	var newestOld, newestNew time.Time
	var hasOld, hasUnready bool
	for _, pod := range pods {
		switch {
		case pod.Terminating():
		case pod.Has(identity, now):
			newestNew = latest(newestNew, pod.Created)
		default:
			hasOld, newestOld = true, latest(newestOld, pod.Created)
		}
		hasUnready = hasUnready || !pod.Ready || pod.Terminating()
		o.roles = append(o.roles, pod.Roles...)
	}
	// A run that was killed may have left a restart with no old pod, and no healthy new one.
	mayBeRestarting := hasUnready && (s.hasOldRole || now.Sub(identity.Changed) < state.CredentialLifetime)
	if !o.CanRoll() {
		o.CannotRestart = "it has no rollouts"
		return o, hasOld
	}
	if !hasOld && !mayBeRestarting {
		return o, false
	}
	fact, _ := snapshot.Workloads.Want(needs, o.WorkloadName)
	if !fact.Present { // if it was deleted, its pods are about to go
		return o, hasOld && fact.Denied != nil
	}
	w := fact.Value
	o.CannotRestart = whyNotRestart(w, pods[0], identity)
	if hasOld {
		o.Restarting = w.Rolling && newestNew.After(newestOld)
		return o, true
	}
	o.Restarting = w.RestartedAt.After(identity.Changed) && now.Sub(w.RestartedAt) < state.CredentialLifetime && (w.Rolling || !w.Available)
	return o, o.Restarting && o.CannotRestart == ""
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func whyNotRestart(w *state.Workload, pod state.Pod, identity state.Identity) string {
	switch {
	case identity.OnPodIdentity && pod.Platform != "":
		return "pod identity does not work on " + pod.Platform
	case w.SetsOwnIdentity:
		return "its pod template sets its own identity"
	case w.Controller != "":
		return "an operator's " + w.Controller + " owns it"
	case w.Paused:
		return "it is paused"
	case w.OnDelete:
		return "its update strategy leaves pods as they are"
	}
	return ""
}
