package sandbox

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// credentialLifetime is how long a pod keeps the credentials that pod identity gave it.
const credentialLifetime = 6 * time.Hour

// Violations lists what clients did that AWS allows and that would do harm:
// taking a role from under its users, handing out one that they had deleted,
// and writing to a role other than through its stack.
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

func (a *Account) auditCall(call Call) {
	if call.Service == serviceIAM && call.Write &&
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
	for _, c := range a.clusterOrder {
		if strings.Contains(lost.Trust, c.issuer) && !strings.Contains(lost.Trust, ":sub") {
			a.violation("role %s was deleted though any pod of cluster %s may run on it", lost.Name, c.name)
		}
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
		} else if slices.Contains(installed.PodRoles, roleARN) && !installed.credentialsExpired(roleARN) {
			users = append(users, "the pods of "+name)
		}
	}
	for name, roles := range c.preservedPodRoles {
		if slices.Contains(roles, roleARN) {
			users = append(users, "the preserved pods of "+name)
		}
	}
	for key, bound := range c.associations {
		if bound.RoleARN == roleARN || bound.TargetRoleARN == roleARN {
			users = append(users, "association "+key)
		} else if slices.Contains(bound.earlierRoles, roleARN) && time.Since(bound.modifiedAt) < credentialLifetime {
			users = append(users, "the pods of "+key)
		}
	}
	return users
}

// credentialsExpired reports whether pods that an update left on a pod identity role have had to renew since.
func (ad *addon) credentialsExpired(roleARN string) bool {
	n, role := len(ad.updates), ad.cluster.account.roleByARN(roleARN)
	return n > 0 && role != nil && trustsPods(role.Trust) && time.Since(time.Time(ad.updates[n-1].CreatedAt)) >= credentialLifetime
}
