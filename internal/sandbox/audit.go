package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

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
		} else if slices.Contains(installed.PodRoles, roleARN) {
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
		}
	}
	return users
}
