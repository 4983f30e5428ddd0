package plan

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// PodSteps is what a change does to running pods.
type PodSteps struct {
	Scope *PodScope
	// WereRead says that the change gave a reason to read the pods, and that worked. Otherwise the lists are empty.
	WereRead bool
	// Outdated are the workloads that will lack their identity after the switch, unless their pods are replaced.
	Outdated []Outdated
	// Restart are those of them that the run restarts, if they still need it then.
	Restart []state.WorkloadName
	podEffect
}

// podEffect is what the switch itself does to the pods in scope.
type podEffect struct {
	// ChangesIdentity says that new pods will get another identity than the running ones have.
	ChangesIdentity bool
	// ReplacesPods says that EKS replaces the pods, and removes that it deletes them.
	ReplacesPods, removes bool
	// annotation, unless nil, is the IRSA role that EKS gives their service accounts, or "".
	annotation *string
}

// ToRestart returns the outdated workloads, or nil if those are known only after the switch.
func (s PodSteps) ToRestart() []Outdated {
	if !s.WereRead || s.condition() != "" {
		return nil
	}
	return append([]Outdated{}, s.Outdated...)
}

// condition says what it depends on whether the outdated workloads still are so after the switch.
func (s PodSteps) condition() string {
	switch {
	case s.ReplacesPods:
		return "only if the add-on's own rollout leaves old pods"
	case s.ChangesIdentity && s.Scope.guessFor != "":
		return "only if its service account is the add-on's"
	}
	return ""
}

// replacesPodsOfAccount reports whether the switch replaces the pods that use a standalone association or a service account.
func (s PodSteps) replacesPodsOfAccount(id state.ID) bool {
	return s.ReplacesPods && id.Kind != state.KindAddon && id.Namespace == s.Scope.Namespace && slices.Contains(s.Scope.Accounts, id.Name)
}

// annotationAfter returns what becomes of a service account's annotation. EKS takes away only one of its own.
func (s PodSteps) annotationAfter(current string) string {
	if s.annotation == nil || *s.annotation == "" && !slices.Contains(s.Scope.irsaRoles, policy.KeyOf(current)) {
		return current
	}
	return *s.annotation
}

// podsOrNil returns the cluster's pods, or nil if the plan did not need them or could not read them.
func (p *planner) podsOrNil() *state.Pods {
	return p.snapshot.Pods.IfRead(state.AllNamespaces).Value
}

// resolvePods finds the outdated workloads, if the entry gives a reason to read Kubernetes. identityOf is nil for a delete.
func (e *entryBase) resolvePods(scope PodScope, effect podEffect, identityOf identityFunc) bool {
	scope.hasOldRole = len(e.oldStacks) > 0 || e.narrows
	if slices.ContainsFunc(e.roles, (*roleRequest).keepsDeadCredentials) {
		scope.oldBefore = e.snapshot.Time
	}
	e.podSteps = PodSteps{Scope: &scope, podEffect: effect}
	mayRestart := e.Options.Restart && identityOf != nil && (len(scope.Accounts)+len(scope.irsaRoles) > 0 || scope.guessFor != "")
	promised := e.promisedRestarts(e.id)
	if !effect.ChangesIdentity && !scope.hasOldRole && !mayRestart && len(promised) == 0 {
		return true
	}
	defer e.podSteps.keepRestarts(promised)
	pods, wasRead := e.snapshot.Pods.Want(e.needs, state.AllNamespaces)
	e.podSteps.WereRead = pods.Present
	if !pods.Present || identityOf == nil {
		return wasRead
	}
	missing := len(e.needs.Missing)
	if mayRestart {
		scope.podless = e.podlessIn(scope.Namespace)
	}
	e.podSteps.Outdated = slices.DeleteFunc(scope.findOutdated(pods.Value, nil, identityOf, e.snapshot, e.needs), e.leavesToIAM)
	for _, o := range e.podSteps.Outdated {
		if e.Options.Restart && o.CannotRestart == "" {
			e.podSteps.Restart = append(e.podSteps.Restart, o.WorkloadName)
		}
	}
	return len(e.needs.Missing) == missing
}

// podlessIn returns the templates of a namespace's workloads that were restarted, and have no pod.
func (p *planner) podlessIn(namespace string) []state.Pod {
	workloads, wasRead := p.snapshot.WorkloadLists.Want(p.needs, state.AllNamespaces)
	if p.podless == nil && wasRead {
		p.podless = map[string][]state.Pod{}
		for _, w := range workloads.Value.All {
			template := w.Template
			isOwn := func(pod state.Pod) bool { return pod.Workload == template.Workload }
			if !w.RestartedAt.IsZero() && template.Workload.CanRoll() && !slices.ContainsFunc(p.podsOrNil().ByAccount[template.Account], isOwn) {
				p.podless[template.Account.Namespace] = append(p.podless[template.Account.Namespace], template)
			}
		}
	}
	return p.podless[namespace]
}

// leavesToIAM reports whether an add-on's workload is restarted by an entry under iam, so that it is not planned twice.
func (e *entryBase) leavesToIAM(o Outdated) bool {
	_, hasAssociation := e.listedAssociations[o.account]
	account, hasAccount := e.listedAccounts[o.account]
	byAccount := hasAccount && !account.RoleOnly && len(e.roles) == 0 && !o.Identity.OnPodIdentity && e.Options.covers(o.account.ID())
	wasLeftToIt := e.podSteps.ReplacesPods || e.firstPlan().Pods.ReplacesPods
	return e.id.Kind == state.KindAddon && !wasLeftToIt && (hasAssociation && e.Options.coversKind(state.KindAssociation) || byAccount)
}

// restartsOntoPodIdentity reports whether the entry restarts a workload whose new pods need the agent.
func (e *entryBase) restartsOntoPodIdentity() bool {
	return e.Options.Restart && slices.ContainsFunc(e.podSteps.Outdated, func(o Outdated) bool { return o.CannotRestart == "" && o.Identity.OnPodIdentity })
}

func (e *addonEntry) podScope(live *state.Addon) PodScope {
	irsa, _ := e.bindings()
	scope := PodScope{Pods: e.pods(policy.IRSA, e.accounts...), irsaRoles: policy.KeysOf(live.IRSARole, irsa.ARN)}
	if irsa.ARN != "" {
		scope.boundRole = policy.KeyOf(irsa.ARN)
	}
	if e.accounts == nil && live.IRSARole == "" && (irsa != (Binding{}) || e.ServiceAccountRoleARN == apis.None) {
		scope.guessFor = e.Name
	}
	for _, association := range live.Associations {
		if !slices.Contains(scope.Accounts, association.ServiceAccount) {
			scope.Accounts = append(slices.Clip(scope.Accounts), association.ServiceAccount)
		}
	}
	for _, stack := range e.oldStacks {
		scope.irsaRoles = append(scope.irsaRoles, policy.KeysOf(stack.RoleARN)...)
	}
	return scope
}

func (e *addonEntry) resolveAddonPods() bool {
	irsa, associations := e.bindings()
	if e.isReplan() && e.undo == nil {
		e.shared.changingAccounts = e.firstPlan().shared.changingAccounts
	}
	effect := podEffect{
		ChangesIdentity: !e.installs() && (e.movesIRSA() || e.movesPods() || len(e.shared.changingAccounts) > 0),
		ReplacesPods:    e.changesVersion() || e.valuesDiffer() || e.movesPods() || e.installs() || e.found.Busy() || e.retriesRollout(),
	}
	if e.sends() {
		effect.annotation = new(cmp.Or(irsa.ARN, irsa.Stack))
	}
	return e.resolvePods(e.podScope(e.live()), effect, func(account state.Account, association *state.Association, annotation string) state.Identity {
		binding, isBound := associations[account.Name]
		if isBound && (association == nil || !binding.is(association.RoleARN)) || slices.Contains(e.shared.changingAccounts, account.Name) {
			return state.ChangedAt(e.snapshot.Time)
		}
		if !isBound && association != nil && association.BelongsTo(e.found) {
			association = nil
		}
		return currentIdentity(account, association, e.podSteps.annotationAfter(annotation))
	})
}

// retriesRollout reports whether the update is sent again after one that failed, and so finishes that one's rollout.
func (e *addonEntry) retriesRollout() bool {
	return e.sends() && (!e.live().Active() || e.lastUpdate.Failed())
}

func accountScope(account state.Account) PodScope {
	return PodScope{Pods: policy.Pods{Namespace: account.Namespace, Accounts: []string{account.Name}}}
}

// leavePodsToAddon looks for an add-on that uses the association or service account, is rolled out after it, and so sees to the pods.
// It returns the add-on if that is in this plan.
func (e *entryBase) leavePodsToAddon() *addonEntry {
	for _, addon := range e.addons {
		if addon.podSteps.replacesPodsOfAccount(e.id) && addon.sends() { // in this order, as sends parses the values
			e.shared.leavesPodsToAddon = true
			return addon
		}
	}
	e.shared.leavesPodsToAddon = e.firstPlan().shared.leavesPodsToAddon
	return nil
}

func (e *associationEntry) resolveAssociationPods() bool {
	if addon := e.leavePodsToAddon(); addon != nil {
		if e.differs() {
			addon.shared.changingAccounts = append(addon.shared.changingAccounts, e.ServiceAccountName)
		}
		return addon.resolveAddonPods()
	}
	if e.shared.leavesPodsToAddon {
		return true
	}
	return e.resolvePods(accountScope(e.id.Account()), podEffect{ChangesIdentity: e.differs()}, func(state.Account, *state.Association, string) state.Identity {
		if e.differs() {
			return state.ChangedAt(e.snapshot.Time)
		}
		return e.found.Identity()
	})
}
