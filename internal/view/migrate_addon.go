package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// judgeAddon returns the problems that a plan would have with the add-on's version.
func (m *migrator) judgeAddon(entry apis.Addon, field string) apis.Problems {
	resolved := plan.ResolveVersion(entry, field, plan.VersionOptions{AllowDowngrade: true}, m.Snapshot, m.needs)
	if resolved == nil {
		return nil
	}
	live := resolved.Installed
	keepsIRSA := live.IRSARole != "" && len(live.Associations) == 0 && entry.ServiceAccountRoleARN != apis.None
	if entry.IRSAField() == "" && (!keepsIRSA || len(entry.PodIdentityAssociations) > 0 || entry.UseDefaultPodIdentityAssociations) {
		return nil
	}
	if len(resolved.Problems) > 0 {
		return resolved.Problems
	}
	release, _ := m.Releases.Require(m.needs, state.ReleaseKey{Addon: entry.Name, Version: resolved.Version})
	var accounts []state.Account
	for _, account := range cmp.Or(release, &state.Release{}).Accounts {
		accounts = append(accounts, state.Account{Namespace: resolved.Namespace, Name: aws.ToString(account.ServiceAccount)})
	}

	c, role := Candidate{ID: state.AddonID(entry.Name)}, m.roleOfAddon(entry, live)
	if len(accounts) == 0 {
		c.WhyStays = fmt.Sprintf("EKS lists no pod identity support for %s", resolved.Version)
		if resolved.Version.Below(resolved.Offer.Latest()) {
			c.WhyStays += "; a newer version may have it"
		}
	}
	c.WhyStays = cmp.Or(c.WhyStays, m.whyOtherAccountsStay(live, accounts))
	if role.RoleARN == "" {
		c.WhyStays = cmp.Or(c.WhyStays, m.whyNewRoleLoses(live.IRSARole))
	}
	var associations []apis.Association
	for _, account := range accounts {
		c.WhyStays = cmp.Or(c.WhyStays, m.whyPodsStay(account), m.whyAssociationIsTaken(account, live))
		if c.WhyStays == "" && role.RoleARN != "" {
			m.checkOwnRole(&c, role.RoleARN, account)
		}
		role.Namespace, role.ServiceAccountName = account.Namespace, account.Name
		associations = append(associations, role)
	}
	if c.WhyStays == "" {
		m.Moves.Addons[entry.Name], c.Note = associations, "on a new role with the same policies"
		if role.RoleARN != "" {
			c.Note = "on the same role"
		}
	}
	m.Entries = append(m.Entries, c)
	return nil
}

// roleOfAddon returns the role fields of the add-on's associations. One that is on a role of a stack gets a new role like it.
func (m *migrator) roleOfAddon(entry apis.Addon, live *state.Addon) apis.Association {
	if entry.Policies().Any() {
		return entry.IRSARole()
	}
	arn := cmp.Or(entry.ServiceAccountRoleARN, live.IRSARole)
	stack := m.stacks.Holding(arn)
	if stack == nil || stack.Role == nil || stack.Role.Empty() || stack.Role.TrustsPodIdentity() && !stack.BelongsTo(state.AddonID(entry.Name)) {
		own := entry.IRSARole()
		own.RoleARN = arn
		return own
	}
	policies := stack.Role.Policies()
	role := apis.Association{PermissionPolicyARNs: policies.ARNs, PermissionPolicy: policies.Inline}
	if entry.PermissionsBoundary == "" {
		role.PermissionsBoundaryARN = stack.Role.Boundary
	}
	return role
}

// whyNewRoleLoses looks for policies that only the present role has, since they were added by hand.
func (m *migrator) whyNewRoleLoses(arn string) string {
	stack := m.stacks.Holding(arn)
	if stack == nil || stack.Role == nil {
		return ""
	}
	live, _ := m.Grants.Want(m.needs, policy.RoleName(arn))
	if live.Denied != nil {
		m.warn("did not check whether %s has policies from outside its stack: %v", policy.ShortARN(arn), live.Denied)
	}
	if lost := live.Value.NotIn(stack.Role.Grants); len(lost) > 0 {
		return fmt.Sprintf("its new role would lack %s, which was added to %s by hand; "+
			"list that in the entry together with the role's other policies, which export prints, and run update first", lost[0].Text, policy.ShortARN(arn))
	}
	return ""
}

// whyOtherAccountsStay looks for a service account of the add-on that has its role, and could get no association.
func (m *migrator) whyOtherAccountsStay(live *state.Addon, supported []state.Account) string {
	var others []string
	for account, annotation := range cmp.Or(m.pods, &state.Pods{}).Annotations {
		if annotation != "" && annotation == live.IRSARole && live.MayRunAs(account) && !slices.Contains(supported, account) {
			others = append(others, account.String())
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "service account " + slices.Min(others) + " has its role too, and EKS offers no association for that"
}

func (m *migrator) whyAssociationIsTaken(account state.Account, live *state.Addon) string {
	association, _ := m.Associations.Require(m.needs, account.AssociationID())
	if association != nil && !association.BelongsTo(live) {
		return account.String() + " has a standalone association, which an add-on cannot adopt"
	}
	return ""
}
