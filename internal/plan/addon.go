package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// AddonSteps is the work on an add-on itself.
type AddonSteps struct {
	// PodNamespace is where its pods run.
	PodNamespace string
	// Before is the add-on as EKS showed it, or nil. Busy is also set if that was a stale read.
	Before *state.Addon
	Busy   bool
	// LastUpdate is nil if it has none, or if the plan did not need it.
	LastUpdate *state.Update

	Tags map[string]string
	// Target is the version that it ends on.
	Target version.Version
	// Calls go to CreateAddon if Install is set, else to UpdateAddon, each once the last is healthy.
	Calls            []Call
	Install          bool
	Namespace        string
	ResolveConflicts string
	// ResendsState says that the calls repeat a version or an IRSA role from Before, which must therefore be current.
	ResendsState bool

	Delete, Preserve bool
	// IfUnused says that the add-on is the pod identity agent, and is deleted only if nothing needs it.
	IfUnused bool

	// Earlier is the entry that puts the add-on back. It is nil if there is nothing to go back to.
	Earlier       *apis.Addon
	movesIdentity bool
	// associations are those that it ends with, each marked if it changes.
	associations map[state.Account]bool
}

// Call is one request to EKS. An empty Version or Values, or nil Pods, is left out and so kept.
type Call struct {
	Version version.Version
	Values  string
	// IRSA is always sent, as EKS drops a role that is left out.
	IRSA Binding
	// Pods is keyed by service account.
	Pods map[string]Binding
}

// Writes reports whether there is anything to send.
func (s *AddonSteps) Writes() bool {
	return len(s.Calls)+len(s.Tags) > 0 || s.Delete && s.Before != nil
}

func (s *AddonSteps) action() Action {
	switch {
	case s.Delete:
		return Remove
	case s.Install:
		return Create
	}
	return Update
}

func (s *AddonSteps) userAfter(user state.User, now time.Time) (state.User, bool) {
	if s.Delete {
		return user, s.Preserve
	}
	before := user.Associations
	user.Associations = map[state.Account]state.Identity{}
	for account, changes := range s.associations {
		user.Associations[account] = before[account]
		if changes {
			user.Associations[account] = state.ChangedAt(now)
		}
	}
	if len(s.Calls) > 0 || s.Busy {
		user.Status, user.Modified = types.AddonStatusActive, time.Time{}
		user.LastUpdate = &state.Update{Status: types.UpdateStatusSuccessful, Created: now}
	} else if s.Before != nil {
		user.Status, user.LastUpdate = s.Before.Status, cmp.Or(s.LastUpdate, user.LastUpdate)
	}
	return user, true
}

func (e *addonEntry) build(d *draft) {
	steps := &AddonSteps{Before: e.shown, Busy: e.found.Busy(), LastUpdate: e.lastUpdate}
	d.Steps = steps
	if !e.checkKnown(&d.notes) {
		return
	}
	steps.PodNamespace = e.namespace()
	e.checkState(&d.notes)
	e.explainRoute(&d.notes)
	texts := e.planValues(&d.notes)
	e.checkIdentity(&d.notes)
	e.warnOfOmitted(&d.notes)
	e.planRoles(d, e.rollout())
	irsa, pods := e.bindings()
	e.showBindings(&d.notes, irsa, pods)

	live := e.live()
	if e.isLeftAlone() {
		d.warn("it is installed already, at %s, and is left alone; update changes it", live.Version)
	} else {
		steps.Tags = d.planTags("tag", "the add-on", live.Tags, mergeTags(e.withOwner(e.Tags), e.oldStackTags(e.subjects(nil))))
	}
	d.arn, d.tags = live.ARN, mergeTags(live.Tags, steps.Tags)
	steps.Target, steps.Install, steps.associations = e.route.target(), e.installs(), map[state.Account]bool{}
	for account, binding := range pods {
		steps.associations[state.Account{Namespace: e.namespace(), Name: account}] = !binding.is(live.PodRoles()[account])
	}
	steps.movesIdentity = e.movesIRSA() || e.movesPods() || len(d.Roles.Grant)+len(d.Roles.Revoke) > 0
	if e.sends() {
		e.planCalls(d, steps, texts)
	}
	if e.installs() {
		e.planInstall(d, steps)
	} else {
		steps.Earlier = e.earlier(d, steps.movesIdentity)
	}
	d.rolesBefore = policy.KeysOf(live.Roles()...)
	if e.shown != nil && e.shown.IRSARole != e.found.IRSARole { // EKS will go on showing it
		d.rolesAfter = append(d.rolesAfter, policy.KeyOf(e.shown.IRSARole))
	}
	e.trackProgress(d.progress, irsa, pods)
}

// checkState refuses what the add-on's own state rules out.
func (e *addonEntry) checkState(n *notes) {
	live := e.live()
	switch {
	case e.isNew() && e.Options.Mode == UpdateOnly:
		n.refuse(e.field, e.Name+" is not installed, and update addon never installs", "run create addon, or update with no noun")
	case e.isNew() && apis.IsCore(e.Name) && e.Options.Mode == Converge && !e.Options.InstallCore:
		n.refuse(e.field, e.Name+" is not installed as an add-on, so it is probably self-managed or absent on purpose", "add --install-core to install it")
	case live.Status == types.AddonStatusDeleteFailed:
		n.refuse(e.field, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", e.Name, live.Status, state.JoinIssues(live.Issues)), ": "), e.remedyForFailedDelete())
	}
	wanted, actual := e.NamespaceConfig.Namespace, cmp.Or(live.Namespace, e.listing.Namespace)
	if !e.isNew() && wanted != "" && wanted != actual {
		n.refuse(e.field+".namespaceConfig.namespace", fmt.Sprintf("is immutable: it cannot change from %s to %s", actual, wanted), apis.RemedyMoveAddon)
	}
	e.checkOrigin(n, "publishers", e.Publishers, e.listing.Publisher)
	e.checkOrigin(n, "types", e.Types, e.listing.Type)
	e.checkOrigin(n, "owners", e.Owners, e.listing.Owner)

	if e.historyDenied != nil && live.IRSARole != "" && len(live.Associations) > 0 {
		n.warn("did not check whether it still has the IRSA role that EKS shows beside its associations: %v", e.historyDenied)
	}
	if e.found.Busy() {
		n.warn("it is %s; update waits for that to end and then plans it again", e.found.Status)
	} else if !e.isNew() && !live.Active() {
		n.warn("%s", values.Scrub(strings.TrimSuffix("it is "+string(live.Status)+": "+state.JoinIssues(live.Issues), ": "), e.wantedValues()))
	}
}

// remedyForFailedDelete keeps the pods of an add-on that the cluster depends on.
func (e *addonEntry) remedyForFailedDelete() string {
	switch {
	case apis.IsCore(e.Name):
		return "finish the delete, and then run update --install-core. To delete it and keep its pods, " + e.cluster.HowToDelete(e.id, "--preserve")
	case e.id == agentID:
		return "finish the delete, and then run again. To delete it and keep its pods, " + e.cluster.HowToDelete(e.id, "--preserve")
	}
	return "finish the delete, and then run again. To delete it, " + e.cluster.HowToDelete(e.id)
}

func (e *addonEntry) checkOrigin(n *notes, key string, allowed []string, actual string) {
	if len(allowed) > 0 && actual != "" && !slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(a, actual) }) {
		n.refuse(e.field+"."+key, fmt.Sprintf("the catalogue has %s for %s, which is not listed here", actual, e.Name), "add it, or remove "+key)
	}
}

// rollout says whether pods that need the add-on's present policies will still be running.
func (e *addonEntry) rollout() rollout {
	r := rollout{coming: e.sends(), unfinished: !e.installs() && !e.live().Active()}
	if r.coming || r.unfinished {
		return r
	}
	if e.lastUpdate.FailedBeforePods() {
		r.failedUpdate = e.lastUpdate.ID
	}
	r.historyDenied = e.historyDenied
	return r
}

// planCalls makes one request for each version of the route. The identity moves with
// the first version that supports it, since a later one may already need the new role.
func (e *addonEntry) planCalls(d *draft, steps *AddonSteps, texts []string) {
	irsa, pods := e.bindings()
	// Sending the list again restarts the pods, which is what a retry is for.
	sendsPods := e.movesPods() || e.resends() && len(pods) > 0 && (e.installs() || e.DeclaresIdentity())
	moved := false
	for i, v := range e.route {
		call := Call{Values: texts[i], IRSA: Binding{ARN: e.live().IRSARole}}
		if e.listing.Has(v) { // EKS may refuse a withdrawn version even if it is installed
			call.Version = v
		}
		if !moved && (v == e.route.target() || len(pods) == 0 || len(e.podAccounts(v)) > 0) {
			moved = true
			if sendsPods {
				call.Pods = pods
			}
		}
		if moved {
			call.IRSA = irsa
		}
		steps.Calls = append(steps.Calls, call)
	}
	keepsIRSA := e.live().MayUseIAM() && len(pods) == 0 && e.ServiceAccountRoleARN == "" && e.IRSAField() == ""
	steps.ResendsState = !e.installs() && (keepsIRSA || !e.changesVersion())

	steps.ResolveConflicts = strings.ToUpper(e.ResolveConflicts)
	if e.Options.Force {
		steps.ResolveConflicts = string(types.ResolveConflictsOverwrite)
	}
	d.showChange(whatResolveConflicts, "", "", strings.ToLower(steps.ResolveConflicts))
	if !e.differs() {
		why := "--force"
		if !e.Options.Force {
			why = "it is " + string(e.found.Status)
		}
		d.show(Line{Op: OpChange, What: "rollout", To: "again", Note: why})
	}
}

const whatResolveConflicts = "resolveConflicts"

func (e *addonEntry) planInstall(d *draft, steps *AddonSteps) {
	// Not every add-on takes the field, so the default namespace is left out.
	if namespace := cmp.Or(e.NamespaceConfig.Namespace, e.live().Namespace); namespace != e.listing.Namespace {
		steps.Namespace = namespace
	}
	d.showChange("namespace", "", e.live().Namespace, e.namespace())
	// The tags of a failed install are kept too.
	steps.Tags = mergeTags(e.live().Tags, steps.Tags)
	maps.DeleteFunc(steps.Tags, func(key, _ string) bool { return apis.IsReservedTag(key) })
}

func (e *addonEntry) trackProgress(progress Progress, irsa Binding, pods map[string]Binding) {
	live := e.live()
	if !e.isNew() {
		progress.track("arn", live.ARN)
	}
	versions := []any{live.Version}
	for _, v := range e.route {
		versions = append(versions, v)
	}
	progress.track("version", versions...)
	progress.trackIf(e.valuesDiffer(), "values", live.Values, e.wantedValues())
	progress.trackIf(e.movesIRSA(), "IRSA role", live.IRSARole, irsa.target())
	targets := map[string]string{}
	for account, binding := range pods {
		targets[account] = binding.target()
	}
	progress.trackIf(e.movesPods(), "associations", live.PodRoles(), targets)
	progress.track("rollout", false, e.sends())
	if e.differs() { // afterwards, it may be DEGRADED because of this very change
		progress.track("degraded", live.Status == types.AddonStatusDegraded, false)
	}
}
