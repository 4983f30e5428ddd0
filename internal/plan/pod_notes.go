package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// The kinds of line that name a workload.
const (
	whatRestart = "restart"
	whatAccess  = "access"
)

// planRestarts shows each restart, and warns of the outdated workloads that stay as they are.
func (d *draft) planRestarts() {
	steps := d.Pods
	for _, o := range steps.Outdated {
		if !slices.Contains(steps.Restart, o.WorkloadName) {
			continue
		}
		if o.denied != nil && d.entry.undo == nil {
			d.refuse(d.entry.field, "--restart has to check "+o.String()+", but "+o.denied.Message, RemedyRestartAccess)
		}
		line := Line{Op: OpChange, What: whatRestart, To: o.String(), Note: steps.condition()}
		if line.Note == "" && o.Restarting {
			line.Note = "already under way"
		}
		d.show(line)
		d.progress.track(restartPrefix+o.String(), false, true)
		d.rolesBefore = append(d.rolesBefore, o.roles...)
	}
	if steps.ChangesIdentity || d.entry.Options.Restart {
		d.warnings = append(d.warnings, OutdatedWarnings(steps.ToRestart(), d.entry.Options.Restart)...)
	}
}

// warnOfUnsupportedPods names the pods that have an association where pod identity does not work.
func (d *draft) warnOfUnsupportedPods() {
	pods := d.entry.podsOrNil()
	for _, r := range d.entry.roles {
		if pods == nil || r.Method != policy.PodIdentity {
			continue
		}
		if unsupported := podsWhere(pods.ByAccount[r.associationID().Account()], func(pod state.Pod) bool { return pod.Platform != "" }); len(unsupported) > 0 {
			d.warn("pod identity does not work on %s, so new pods of %s will have no role while there is an association; keep them on IRSA",
				unsupported[0].Platform, state.JoinWorkloads(unsupported))
		}
	}
}

// showAccessLoss names the running workloads whose role a delete takes away.
func (d *draft) showAccessLoss(hasRole func(state.Pod) bool) {
	if !d.Pods.WereRead {
		return
	}
	pods := d.entry.podsOrNil()
	accounts := d.Pods.Scope.accountsIn(pods)
	if d.ID == agentID { // every pod on pod identity depends on it
		accounts, hasRole = slices.Collect(maps.Keys(pods.ByAccount)), func(pod state.Pod) bool { return pod.OnPodIdentity }
	}
	var losing []state.Pod
	for _, account := range accounts {
		losing = append(losing, pods.ByAccount[account]...)
	}
	keepsAccess := func(pod state.Pod) bool {
		return pod.Terminating() || !hasRole(pod) || slices.Contains(d.Pods.Restart, pod.Workload)
	}
	for _, workload := range state.WorkloadsOf(slices.DeleteFunc(losing, keepsAccess)) {
		d.show(Line{Op: OpRemove, What: whatAccess, From: workload.String(), Risk: AccessLoss})
	}
}

// What to do about a caller that Kubernetes does not let in.
const (
	RemedyReadAccess    = "give the caller an access entry with AmazonEKSViewPolicy, and a route to the cluster's endpoint"
	RemedyRestartAccess = RemedyWriteAccess + "; or leave out --restart"
)

// checkPodsWereRead says once that Kubernetes could not be read.
func (p *planner) checkPodsWereRead() {
	if workloads := p.snapshot.WorkloadLists.IfRead(state.AllNamespaces); workloads.Value.Denied != nil {
		p.warn("did not check the workloads that have no pods just now: %v", workloads.Value.Denied)
	}
	switch pods := p.snapshot.Pods.IfRead(state.AllNamespaces); {
	case pods.Denied == nil:
	case p.Options.Restart && p.undo == nil:
		p.refuse("metadata.name", "--restart has to read pods, but "+pods.Denied.Message, RemedyRestartAccess)
	default:
		p.warn("did not check which identity the running pods have: %s. To let addonctl check, %s", pods.Denied.Message, RemedyReadAccess)
	}
}

// OutdatedWarnings names the workloads that nothing is restarting. restarts says that --restart was given.
func OutdatedWarnings(outdated []Outdated, restarts bool) (warnings []string) {
	var toRestart, left []string
	for _, o := range outdated {
		if o.CannotRestart != "" {
			left = append(left, o.String()+" ("+o.CannotRestart+")")
		} else if !o.Restarting {
			toRestart = append(toRestart, o.String())
		}
	}
	if len(toRestart) > 0 && !restarts {
		warnings = append(warnings, "the pods of "+strings.Join(toRestart, ", ")+" keep their old identity, or none, until they are replaced; add --restart to do that")
	}
	if len(left) > 0 {
		warnings = append(warnings, "these lack their service account's identity, and --restart leaves them: "+strings.Join(left, ", "))
	}
	return warnings
}
