package sandbox

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// credentialLifetime is how long a pod keeps the credentials that pod identity gave it.
	credentialLifetime = 6 * time.Hour
	roleAnnotation     = "eks.amazonaws.com/role-arn"
)

// pod keeps for life the identity that the webhook gave it.
type pod struct {
	workload *workload
	name     string
	revision int
	// deadline is zero unless it is terminating.
	createdAt, deadline time.Time
	fate                Fate
	ready, isGone       bool
	irsaRole            string
	onPodIdentity       bool
	// lackedRole says that it started with no role that it could assume.
	lackedRole bool
}

// pastRole is a role that a service account's association no longer has.
type pastRole struct {
	arn string
	// until is the last moment at which a pod could get it.
	until time.Time
}

// Identities returns what the running pods of a service account may be using: role ARNs, or "none". It is sorted.
func (c *Cluster) Identities(namespace, serviceAccount string) (roles []string) {
	c.account.lock()
	defer c.account.unlock()
	for _, p := range c.allPods() {
		if p.workload.accountKey() == qualified(namespace, serviceAccount) && p.deadline.IsZero() {
			held := p.roles()
			if len(held) == 0 {
				held = []string{"none"}
			}
			roles = append(roles, held...)
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

// PodsWithoutRole names every pod that a service account has ever had that started with no role that it could assume.
func (c *Cluster) PodsWithoutRole(namespace, serviceAccount string) (names []string) {
	c.account.lock()
	defer c.account.unlock()
	for _, p := range c.pods {
		if p.workload.accountKey() == qualified(namespace, serviceAccount) && p.lackedRole {
			names = append(names, p.name)
		}
	}
	return names
}

// admit creates a pod as the webhook does. It sees an association come or go only after a lag.
func (w *workload) admit(at time.Time, fate Fate) *pod {
	c := w.cluster
	w.podsMade++
	p := &pod{workload: w, name: fmt.Sprintf("%s-%d", w.Name, w.podsMade), revision: w.revision, createdAt: at, fate: fate, irsaRole: w.OwnRole}
	if w.Kind == kindPod {
		p.name = w.Name
	}
	bound := c.associations[w.accountKey()]
	lag := c.account.opts.Timing.WebhookLag
	p.onPodIdentity = bound != nil && (bound.owner != nil || !at.Before(bound.createdAt.Add(lag))) ||
		bound == nil && at.Before(c.dissociatedAt[w.accountKey()].Add(lag))
	if !p.onPodIdentity {
		p.irsaRole = cmp.Or(w.OwnRole, c.serviceAccounts[w.accountKey()].role())
	}
	if fate == NeedsIRSA {
		p.fate = Starts
		if p.onPodIdentity {
			p.fate = Crashes
		}
	}
	p.lackedRole = !slices.ContainsFunc(p.roles(), func(arn string) bool {
		found := c.account.roleByARN(arn)
		return found != nil && p.isTrustedBy(found.Trust)
	})
	w.pods = append(w.pods, p)
	w.version++
	c.pods = append(c.pods, p)
	return p
}

func (p *pod) terminate() {
	w, a := p.workload, p.workload.cluster.account
	p.deadline = a.clock.now.Add(max(30*time.Second, a.opts.Timing.PodStop))
	w.version++
	a.clock.after(a.opts.Timing.PodStop, func() {
		w.pods = slices.DeleteFunc(w.pods, func(other *pod) bool { return other == p })
		p.isGone = true
	})
}

func (c *Cluster) allPods() []*pod {
	return slices.DeleteFunc(slices.Clone(c.pods), func(p *pod) bool { return p.isGone })
}

// roles returns those whose credentials the pod may have. It is assumed to have renewed them at the worst moment.
func (p *pod) roles() (arns []string) {
	c, key := p.workload.cluster, p.workload.accountKey()
	if p.irsaRole != "" {
		return []string{p.irsaRole}
	}
	if !p.onPodIdentity || p.workload.Fargate { // which has no agent
		return nil
	}
	for _, past := range c.pastRoles[key] {
		if p.createdAt.Before(past.until) && c.account.clock.now.Sub(past.until) < credentialLifetime-c.account.opts.Timing.WebhookLag {
			arns = append(arns, past.arn)
		}
	}
	if bound := c.associations[key]; bound != nil {
		arns = append(arns, bound.RoleARN)
	}
	return arns
}

// leaveRole records that pods may have cached the association's present role.
func (as *association) leaveRole(lag time.Duration) {
	c := as.cluster
	c.pastRoles[as.key()] = append(c.pastRoles[as.key()], pastRole{as.RoleARN, c.account.clock.now.Add(lag)})
}
