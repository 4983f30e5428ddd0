package addon

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/role"
)

// claims is which of a run's changes uses which role, before the run and after it.
type claims struct {
	before, after map[string][]string // by role.Key
	inRun         map[string]bool
	unsettled     []string
}

func newClaims(config *apis.ClusterConfig, changes []*Change) *claims {
	c := &claims{before: map[string][]string{}, after: map[string][]string{}, inRun: map[string]bool{}}
	for _, account := range config.IAM.ServiceAccounts {
		key := role.Key(account.AttachRoleARN)
		c.after[key] = append(c.after[key], "service account "+account.Metadata.Name)
	}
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
func (c *claims) reasonToKeep(stack *role.Stack, self string, usage role.Usage, mayWait bool) string {
	arn := stack.ARN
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
	if stack.OnlyDeletable() {
		return "" // its role has lost its policies or never worked, so no old pod can depend on it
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

// oldPodsRemain says why an update leaves it in doubt that the pods were replaced, or "".
func oldPodsRemain(last *cluster.Update) string {
	reachedPods := func(issue cluster.Issue) bool { return issue.Code == "InsufficientNumberOfReplicas" }
	if !last.Failed() || slices.ContainsFunc(last.Errors, reachedPods) {
		return ""
	}
	return "update " + last.ID + " failed and its old pods may remain; --force rolls it out again"
}

func (p *planner) planRetirements(d *draft, e evidence, peers *claims) {
	reason := func(stack *role.Stack, usage role.Usage, mayWait bool) string {
		if stack.ARN == "" {
			return ""
		}
		return cmp.Or(peers.reasonToKeep(stack, d.change.Name, usage, mayWait), e.dependants[stack.Name].Obstacle, e.elsewhere.ReasonToKeep(stack, nil))
	}
	for _, stack := range d.Clear {
		if why := reason(stack, e.usage, false); why != "" && len(d.Problems) == 0 {
			d.RefuseToClear(d.field, stack, why, p.cluster.Region)
		}
	}
	steps, doubt := d.change.Addon, ""
	if steps != nil && !steps.Delete && len(steps.Calls) == 0 {
		doubt = oldPodsRemain(e.lastUpdates[d.change.Name])
	}
	for _, stack := range d.stale {
		d.PlanRetirement(stack, cmp.Or(reason(stack, e.usage, true), doubt))
		// The intent is recorded even if the role has to outwait another add-on's update; see removeAddon.
		deleting := steps != nil && steps.Delete && steps.Before != nil
		if deleting && stack.Protected && stack.Subject.IRSA() && reason(stack, role.Usage{Users: e.usage.Users, Denied: e.usage.Denied}, true) == "" {
			d.Protect(stack, false)
		}
	}
}
