package addon

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/pkg/role"
)

// claims is which of a run's changes uses which role, before the run and after it.
type claims struct {
	before, after map[string][]string // by role.Key
	inRun         map[string]bool
	unsettled     []string
}

func newClaims(changes []*Change) *claims {
	c := &claims{before: map[string][]string{}, after: map[string][]string{}, inRun: map[string]bool{}}
	for _, change := range changes {
		c.inRun[change.Name] = true
		for _, arn := range change.RolesBefore {
			c.before[role.Key(arn)] = append(c.before[role.Key(arn)], change.Name)
		}
		for _, arn := range change.RolesAfter {
			c.after[role.Key(arn)] = append(c.after[role.Key(arn)], change.Name)
		}
		if change.Unsettled {
			c.unsettled = append(c.unsettled, change.Name)
		}
	}
	return c
}

// leaving lists the other changes whose pods may be on a role until they are healthy.
func (c *claims) leaving(arn, self string) []string {
	return slices.DeleteFunc(slices.Concat(c.before[role.Key(arn)], c.unsettled), func(name string) bool { return name == self })
}

// reasonToKeep says why a role that self is done with cannot go, or "".
// mayWait excuses the users that this run is still going to move.
func (c *claims) reasonToKeep(arn, self string, usage role.Usage, mayWait bool) string {
	if usage.Denied {
		return "the cluster's add-ons and associations may not be listed to see who uses it"
	}
	for _, user := range c.after[role.Key(arn)] {
		if user != self {
			return user + " uses it"
		}
	}
	for _, user := range usage.Users[role.Key(arn)] {
		if !mayWait || !c.inRun[user] {
			return user + " uses it"
		}
	}
	for _, name := range usage.Unsettled {
		// One that was at rest when the run began is known to have had other roles.
		known := c.inRun[name] && name != self && !slices.Contains(c.unsettled, name)
		if !known && (!mayWait || !c.inRun[name]) {
			return "the last update of " + name + " has not ended well, so its old pods may use it"
		}
	}
	return ""
}

// doomedStacks lists those that the plan would like to delete.
func (p *planner) doomedStacks() (stacks []*role.Stack) {
	for _, d := range p.drafts {
		stacks = append(append(stacks, d.stale...), d.Clear...)
	}
	return stacks
}

func (p *planner) planRetirements(d *draft, e evidence, peers *claims) {
	reason := func(stack *role.Stack, mayWait bool) string {
		if stack.ARN == "" {
			return ""
		}
		return cmp.Or(peers.reasonToKeep(stack.ARN, d.change.Name, e.usage, mayWait), e.dependants[stack.Name].Obstacle, e.elsewhere.ReasonToKeep(stack.ARN))
	}
	for _, stack := range d.Clear {
		if why := reason(stack, false); why != "" && len(d.Problems) == 0 {
			d.RefuseToClear(d.field, stack, why, p.cluster.Region)
		}
	}
	for _, stack := range d.stale {
		why := reason(stack, true)
		d.PlanRetirement(stack, why)
		if steps := d.change.Addon; why == "" && steps != nil && steps.Delete && steps.Before != nil && stack.Protected && stack.Subject.IRSA() {
			d.Protect(stack, false) // see removeAddon
		}
	}
}
