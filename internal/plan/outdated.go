package plan

import (
	"cmp"
	"fmt"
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
	// boundRole is the IRSA role that an add-on is to have, if that exists already.
	boundRole policy.Key
	// guessFor names an add-on that gets its first IRSA role or is to have none. No role marks its accounts, so their names have to do.
	guessFor string
	// podless are workloads that have no pod at all, perhaps because a restart has failed.
	podless []state.Pod
	// hasOldRole says that a role waits for the pods to be replaced.
	hasOldRole bool
	// oldBefore is set if their role was deleted and is made again under its name. Pods from before then have dead credentials.
	oldBefore time.Time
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
		isGuessed := s.guessFor != "" && state.MayBeOfAddon(s.guessFor, account.Namespace, account.Name)
		if isGuessed || isTheAddons(policy.KeyOf(annotation)) || slices.ContainsFunc(pods.ByAccount[account], hasRole) {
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
	// LeavesPodIdentity says that its pods still have an association that is gone.
	LeavesPodIdentity bool `json:"-"`

	account state.Account
	// roles are the IRSA roles that its pods have now.
	roles []policy.Key
	// denied is set if it could not be judged in full.
	denied *state.Denial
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
		byWorkload := map[state.WorkloadName][]state.Pod{}
		for _, template := range s.podless {
			if template.Account == account {
				byWorkload[template.Workload] = nil
			}
		}
		for _, pod := range pods.ByAccount[account] {
			byWorkload[pod.Workload] = append(byWorkload[pod.Workload], pod)
		}
		if len(byWorkload) == 0 {
			continue
		}
		association, wasRead := snapshot.Associations.Want(needs, account.AssociationID())
		identity := identityOf(account, association.Value, pods.Annotations[account])
		for name, own := range byWorkload {
			if !wasRead || only != nil && !slices.Contains(only, name) {
				continue
			}
			o := Outdated{WorkloadName: name, Identity: identity, account: account, denied: association.Denied}
			if s.judge(&o, own, snapshot, needs) {
				found = append(found, o)
			}
		}
	}
	slices.SortFunc(found, func(a, b Outdated) int { return strings.Compare(a.String(), b.String()) })
	return slices.CompactFunc(found, func(a, b Outdated) bool { return a.WorkloadName == b.WorkloadName })
}

// judge reports whether a workload is outdated, and fills in what can be done about that.
func (s *PodScope) judge(o *Outdated, pods []state.Pod, snapshot *state.Snapshot, needs *state.Needs) bool {
	now := snapshot.Time
	var old, current []state.Pod
	for _, pod := range pods {
		o.roles = append(o.roles, pod.Roles...)
		switch {
		case pod.Terminating():
		case pod.Has(o.Identity, now) && !pod.Created.Before(s.oldBefore):
			current = append(current, pod)
		default:
			old = append(old, pod)
			o.LeavesPodIdentity = o.LeavesPodIdentity || pod.OnPodIdentity && !o.Identity.OnPodIdentity
		}
	}
	if !o.CanRoll() {
		o.CannotRestart = "only Deployments, StatefulSets and DaemonSets can be restarted"
		return len(old) > 0
	}
	// A run that was stopped may have left a restart with no old pod, and no healthy new one.
	hasTerminating := len(old)+len(current) < len(pods)
	isSettled := len(current) > 0 && !hasTerminating && !slices.ContainsFunc(current, isUnready)
	if len(old) == 0 && (isSettled || !s.hasOldRole && now.Sub(o.Identity.Changed) >= state.CredentialLifetime) {
		return false
	}
	fact, _ := snapshot.Workloads.Want(needs, o.WorkloadName)
	w := fact.Value
	o.denied = cmp.Or(o.denied, fact.Denied)
	switch {
	case fact.Absent():
		o.CannotRestart = "it no longer exists, and has left its pods behind"
		return len(old) > 0
	case o.denied != nil:
		return len(old) > 0
	case len(old) == 0:
		o.Restarting = w.RestartedAt.After(o.Identity.Changed) && now.Sub(w.RestartedAt) < state.CredentialLifetime && (w.Rolling || !w.Available)
		return o.Restarting && s.whyNotRestart(w, nil, o.Identity) == ""
	}
	o.CannotRestart = s.whyNotRestart(w, old, o.Identity)
	// A rollout that is stuck on pods with the wrong identity is not worth following.
	o.Restarting = w.Rolling && (newest(current).After(newest(old)) || hasTerminating && !slices.ContainsFunc(old, isUnready))
	return true
}

func isUnready(pod state.Pod) bool { return !pod.Ready }

func newest(pods []state.Pod) (created time.Time) {
	for _, pod := range pods {
		if pod.Created.After(created) {
			created = pod.Created
		}
	}
	return created
}

func (s *PodScope) whyNotRestart(w *state.Workload, old []state.Pod, identity state.Identity) string {
	hasBoundRole := slices.ContainsFunc(old, func(pod state.Pod) bool { return slices.Contains(pod.Roles, s.boundRole) })
	failing := slices.IndexFunc(old, func(pod state.Pod) bool { return pod.Problem != "" })
	switch {
	case identity.OnPodIdentity && len(old) > 0 && old[0].Platform != "":
		return "pod identity does not work on " + old[0].Platform
	case w.SetsOwnIdentity:
		return "its pod template sets its own identity"
	case hasBoundRole && !identity.OnPodIdentity && identity.IRSARole != s.boundRole:
		return "its pods have the add-on's role, but its service account no longer names that; --force annotates it again"
	case w.WhyRestartHasNoEffect() != "":
		return w.WhyRestartHasNoEffect()
	case w.Ordered && failing >= 0:
		return fmt.Sprintf("a StatefulSet replaces no pod while one is failing; run: kubectl delete pod -n %s %s", s.Namespace, old[failing].Name)
	}
	return ""
}
