package state

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
)

// WantRole asks for a role as IAM has it, with its policies. It reports whether both were read.
func (s *Snapshot) WantRole(needs *Needs, arn string) bool {
	_, hasRole := s.Roles.Want(needs, policy.RoleName(arn))
	_, hasGrants := s.Grants.Want(needs, policy.RoleName(arn))
	return hasRole && hasGrants
}

// WantRoleOf is WantRole for a role that is compared with its stack. IAM may have been read before a write
// of the stack had ended, and the stack after. That would pass for drift, so a role that differs is read again.
func (s *Snapshot) WantRoleOf(needs *Needs, stack *Stack) bool {
	if !s.WantRole(needs, stack.RoleARN) {
		return false
	}
	if stack.Role == nil || !s.differsFrom(stack) {
		return true
	}
	_, ok := s.RolesReadAgain.Want(needs, policy.RoleName(stack.RoleARN))
	return ok
}

func (s *Snapshot) differsFrom(stack *Stack) bool {
	drift, denied := s.DriftOf(stack)
	return denied == nil && (!drift.Missing.Empty() || len(drift.DescribeAdded()) > 0) ||
		s.Roles.Get(policy.RoleName(stack.RoleARN)).Absent() || s.Namesake(stack) != ""
}

// DriftOf compares a stack's role, which has been asked for, with IAM. What could not be read counts as the same, and gives a denial.
func (s *Snapshot) DriftOf(stack *Stack) (policy.Drift, *Denial) {
	role, grants := s.Roles.Get(policy.RoleName(stack.RoleARN)), s.Grants.Get(policy.RoleName(stack.RoleARN))
	live := *cmp.Or(role.Value, stack.Role)
	live.Grants = grants.Value
	drift := stack.Role.DriftOf(&live, stack.Name, s.Cluster().Cluster)
	if !grants.Present {
		drift.Missing.Managed, drift.Missing.Inline = nil, nil
	}
	return drift, cmp.Or(role.Denied, grants.Denied)
}

// Namesake returns the ARN of another role that has taken the name of a stack's deleted role, or "".
func (s *Snapshot) Namesake(stack *Stack) string {
	if live := s.Roles.Get(policy.RoleName(stack.RoleARN)).Value; live != nil && live.ARN != stack.RoleARN {
		return live.ARN
	}
	return ""
}

// WantAdminPolicies asks for the documents of the managed policies that may allow everything. Of AWS's own, only one does.
func (s *Snapshot) WantAdminPolicies(needs *Needs, arns []string) {
	for _, arn := range arns {
		if !policy.IsAWSPolicy(arn) {
			s.PolicyDocuments.Want(needs, arn)
		}
	}
}

// IsAdminPolicy reports whether a managed policy is known to allow everything.
func (s *Snapshot) IsAdminPolicy(arn string) bool {
	return policy.IsAdminPolicy(arn) || policy.AllowsEverything(s.PolicyDocuments.IfRead(arn).Value)
}

// AdminPolicy names the first of some policies that is known to allow everything, or returns "".
func (s *Snapshot) AdminPolicy(grants policy.Grants) string {
	if i := slices.IndexFunc(grants.Managed, s.IsAdminPolicy); i >= 0 {
		return "policy " + policy.ShortPolicyARN(grants.Managed[i])
	}
	if i := slices.IndexFunc(grants.Inline, func(p policy.Inline) bool { return policy.AllowsEverything(p.Document) }); i >= 0 {
		return "inline policy " + grants.Inline[i].Name
	}
	return ""
}
