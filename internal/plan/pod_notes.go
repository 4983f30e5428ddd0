package plan

import (
	"slices"
	"strings"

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
		if denied := d.entry.snapshot.Workloads.Get(o.WorkloadName).Denied; denied != nil && d.entry.undo == nil {
			d.refuse(d.entry.field, "--restart has to read "+o.String()+", but "+denied.Message, RemedyRestartAccess)
		}
		line := Line{Op: OpChange, What: whatRestart, To: o.String()}
		if steps.ReplacesPods {
			line.Note = "only if the add-on's own rollout leaves old pods"
		} else if o.Restarting {
			line.Note = "already under way"
		}
		d.show(line)
		d.progress.track("restart "+o.String(), false, true)
		d.rolesBefore = append(d.rolesBefore, o.roles...)
	}
	if steps.ChangesIdentity || d.entry.Options.Restart {
		d.warnings = append(d.warnings, OutdatedWarnings(steps.ToRestart(), d.entry.Options.Restart)...)
	}
}

// showAccessLoss names the running workloads whose role a delete takes away.
func (d *draft) showAccessLoss(hasRole func(state.Pod) bool) {
	if !d.Pods.WereRead {
		return
	}
	pods := d.entry.podsOrNil()
	var losing []state.Pod
	for _, account := range d.Pods.Scope.accountsIn(pods) {
		losing = append(losing, pods.ByAccount[account]...)
	}
	for _, workload := range state.WorkloadsOf(slices.DeleteFunc(losing, func(pod state.Pod) bool { return pod.Terminating() || !hasRole(pod) })) {
		d.show(Line{Op: OpRemove, What: whatAccess, From: workload.String(), Risk: AccessLoss})
	}
}

// What to do about a caller that Kubernetes does not let in.
const (
	RemedyReadAccess    = "give the caller an access entry with AmazonEKSViewPolicy, and a route to the cluster's endpoint"
	RemedyRestartAccess = "give the caller the rights in deploy/access of addonctl's source and a route to the cluster's endpoint, or leave out --restart"
)

// checkPodsWereRead says once that Kubernetes could not be read.
func (p *planner) checkPodsWereRead() {
	switch pods, _ := p.snapshot.Pods.Want(&state.Needs{}, state.AllNamespaces); {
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
	const keeps = "running pods keep their earlier identity, or none, until they are replaced; "
	if len(toRestart) > 0 && !restarts {
		warnings = append(warnings, keeps+"--restart replaces those of "+strings.Join(toRestart, ", "))
	}
	if len(left) > 0 {
		warnings = append(warnings, keeps+"--restart cannot replace those of "+strings.Join(left, ", "))
	}
	return warnings
}
