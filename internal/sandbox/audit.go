package sandbox

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Violations lists what clients did that AWS allows and that would do harm:
// taking a role or its trust from under its users, handing out one that they had deleted,
// and writing to a role other than through its stack or to put back what that declares.
func (a *Account) Violations() []string {
	a.lock()
	defer a.unlock()
	return slices.Clone(a.violations)
}

func (a *Account) violation(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(a.violations, text) {
		a.violations = append(a.violations, text)
	}
}

// auditCall covers the writes that are not simulated.
func (a *Account) auditCall(call *request) {
	if call.Service == serviceIAM && call.Write && call.handle == nil &&
		strings.Contains(call.Action, "Role") && !strings.Contains(call.Action, "InstanceProfile") {
		a.violation("role %s was written directly, with %s", call.Resource, call.Action)
	}
}

func (a *Account) auditBinding(roleARN, user string) {
	if a.deletedRoles[roleARN] {
		a.violation("%s was given the deleted role %s", user, roleARN)
	}
}

func (a *Account) auditRoleLoss(lost *role) {
	if a.roleByName(lost.Name) != lost { // it was deleted by hand
		return
	}
	for _, c := range a.clusterOrder {
		if users := c.usersOf(lost.ARN); len(users) > 0 {
			a.violation("role %s was deleted while in use in cluster %s by %s", lost.Name, c.name, slices.Min(users))
		}
	}
}

func (c *Cluster) usersOf(roleARN string) []string {
	var users []string
	for name, installed := range c.addons {
		if installed.IRSARole == roleARN {
			users = append(users, "add-on "+name)
		}
	}
	for key, bound := range c.associations {
		if bound.RoleARN == roleARN || bound.TargetRoleARN == roleARN {
			users = append(users, "association "+key)
		}
	}
	for key, account := range c.serviceAccounts {
		if account.role() == roleARN {
			users = append(users, "service account "+key)
		}
	}
	for key, w := range c.workloads {
		if w.OwnRole == roleARN {
			users = append(users, "the template of "+key)
		}
	}
	for _, p := range c.podsOn(roleARN) {
		users = append(users, "the pods of "+p.workload.Name)
	}
	return users
}

func (c *Cluster) podsOn(roleARN string) []*pod {
	// A caller that cannot see pods has only EKS's word that a rollout has ended.
	unseen := c.account.isDenied(Call{Service: serviceKubernetes, Action: "ListPods"})
	return slices.DeleteFunc(c.allPods(), func(p *pod) bool {
		isCutOff := p.workload.isDeleted || c.serviceAccounts[p.workload.accountKey()] == nil
		return isCutOff || unseen && !p.deadline.IsZero() || !slices.Contains(p.roles(), roleARN)
	})
}

// auditTrust is told of a role's new trust policy before that takes effect.
func (a *Account) auditTrust(changed *role, trust string) {
	for _, c := range a.clusterOrder {
		for _, p := range c.podsOn(changed.ARN) {
			if p.isTrustedBy(changed.Trust) && !p.isTrustedBy(trust) {
				a.violation("role %s stopped trusting the pods of %s in cluster %s", changed.Name, p.workload.Name, c.name)
			}
		}
	}
}

func (p *pod) isTrustedBy(trust string) bool {
	w := p.workload
	if p.irsaRole == "" {
		return trustsPods(trust)
	}
	subjects := subjectPattern.FindAllString(trust, -1)
	return strings.Contains(trust, w.cluster.issuer) && (subjects == nil || slices.ContainsFunc(subjects, func(pattern string) bool {
		matches, _ := path.Match(pattern, "system:serviceaccount:"+w.Namespace+":"+w.ServiceAccount)
		return matches
	}))
}

var subjectPattern = regexp.MustCompile(`system:serviceaccount:[^"]+`)
