package plan

import (
	"slices"

	"github.com/addonctl/addonctl/internal/state"
)

// A change that is planned again during a run is planned alone. What it has to know
// of the file's other entries, it takes from the run's first plan.

// shared is what a change has to do with the other changes of its plan.
type shared struct {
	// otherRollouts are the other add-ons whose pods may run on one of its roles, and are being replaced, by the role's stack.
	otherRollouts map[string][]state.ID
	// leavesPodsToAddon says that an add-on is rolled out after it, and so replaces its pods.
	leavesPodsToAddon bool
	// changingAccounts are an add-on's service accounts whose standalone association changes before its rollout.
	changingAccounts []string
}

// firstPlan returns the entry's change in the run's first plan. It is empty while that plan is being made.
func (e *entryBase) firstPlan() *Change { return e.firstPlanOf(e.id) }

func (p *planner) firstPlanOf(id state.ID) *Change {
	if p.isReplan() {
		if i := slices.IndexFunc(p.run.changes, func(change *Change) bool { return change.ID == id }); i >= 0 {
			return p.run.changes[i]
		}
	}
	return &Change{}
}

// wasSkipped reports whether a healthy add-on was left as it is, because the run's change to it waited for one that failed.
func (p *planner) wasSkipped(id state.ID) bool {
	dependsOn := map[state.ID][]state.ID{}
	for _, change := range p.run.changes {
		if change.Action != None { // one with nothing to do waits for no other
			dependsOn[change.ID] = change.DependsOn
		}
	}
	steps, isAddon := p.firstPlanOf(id).Steps.(*AddonSteps)
	return isAddon && steps.Before.Active() && !steps.Busy &&
		slices.ContainsFunc(p.undo.failed, func(failed state.ID) bool { return reaches(dependsOn, id, failed, map[state.ID]bool{}) })
}

// promisedRestarts returns the restarts of a change's first plan. No other change sees to them, and each is checked again when it is due.
func (p *planner) promisedRestarts(id state.ID) []Outdated {
	if p.undo != nil {
		return nil
	}
	first := p.firstPlanOf(id).Pods
	return slices.DeleteFunc(slices.Clone(first.Outdated), func(o Outdated) bool { return !slices.Contains(first.Restart, o.WorkloadName) })
}

// keepRestarts adds those that are not among the steps yet.
func (s *PodSteps) keepRestarts(promised []Outdated) {
	for _, o := range promised {
		if !slices.ContainsFunc(s.Outdated, func(found Outdated) bool { return found.WorkloadName == o.WorkloadName }) {
			s.Outdated, s.Restart = append(s.Outdated, o), append(s.Restart, o.WorkloadName)
		}
	}
}
