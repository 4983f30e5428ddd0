package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/shell"
	"github.com/addonctl/addonctl/internal/state"
)

type stackName string

func (s stackName) String() string { return string(s) }

// checkStacks looks for drift and for unused roles. seesIRSA says that all that could use a role through IRSA was read.
func (a *auditor) checkStacks(needs *state.Needs, seesIRSA bool) {
	accounts, inUse := map[policy.Key][]fmt.Stringer{}, a.rolesInPods()
	for _, identity := range a.Identities {
		for _, key := range policy.KeysOf(identity.RoleARN, identity.TargetRoleARN) {
			accounts[key], inUse[key] = append(accounts[key], identity.account()), true
		}
	}
	var stacks []*state.Stack
	for _, stack := range a.Stacks.All() {
		if stack.Subject != nil && stack.Role != nil && stack.RoleARN != "" && !stack.Busy() {
			stacks = append(stacks, stack)
		}
	}
	slices.SortFunc(stacks, func(x, y *state.Stack) int { return cmp.Compare(x.Name, y.Name) })
	for _, stack := range stacks {
		key := policy.KeyOf(stack.RoleARN)
		subjects := accounts[key]
		if subjects == nil {
			subjects = []fmt.Stringer{stackName(stack.Name)}
		}
		for _, subject := range subjects {
			a.checkDrift(stack, subject)
		}
		if !inUse[key] && (seesIRSA || !stack.Role.TrustsIRSA(a.cluster.Cluster)) && !a.isUsedByNeighbour(stack, needs) {
			a.find(UnusedRole, stackName(stack.Name), "nothing uses "+policy.ShortARN(stack.RoleARN), a.remedyForUnused(stack))
		}
	}
}

// rolesInPods returns the roles that a pod, a pod template or an add-on names for IRSA.
func (a *auditor) rolesInPods() map[policy.Key]bool {
	named := map[policy.Key]bool{}
	add := func(keys []policy.Key) {
		for _, key := range keys {
			named[key] = true
		}
	}
	for _, running := range cmp.Or(a.pods, &state.Pods{}).ByAccount {
		for _, pod := range running {
			add(pod.Roles)
		}
	}
	for _, workload := range a.workloads {
		add(workload.Template.Roles)
	}
	for _, addon := range a.addons {
		add(policy.KeysOf(addon.IRSARole))
	}
	return named
}

func (a *auditor) isUsedByNeighbour(stack *state.Stack, needs *state.Needs) bool {
	plan.WantNeighbours(stack, a.Snapshot, needs)
	if !stack.Role.TrustsPodIdentity() {
		return false
	}
	const what = "whether another cluster uses a role that this one does not"
	names := a.Neighbours.IfRead(a.Name)
	a.noteDenial(what, names.Denied)
	return slices.ContainsFunc(names.Value, func(name string) bool {
		users := a.Users.IfRead(name)
		a.noteDenial(what, users.Denied)
		return slices.ContainsFunc(users.Value, func(user state.User) bool { return slices.Contains(user.Roles, policy.KeyOf(stack.RoleARN)) })
	})
}

// remedyForUnused names a command that looks for users again before it deletes the role, and that deletes nothing else.
func (a *auditor) remedyForUnused(stack *state.Stack) string {
	owner := cmp.Or(stack.TaggedOwners()...)
	_, hasAccount := cmp.Or(a.pods, &state.Pods{}).Annotations[owner.Account()]
	switch {
	case owner.Kind == state.KindAddon && !slices.ContainsFunc(a.addons, func(addon *state.Addon) bool { return addon.Name == owner.Name }),
		owner.Kind == state.KindAssociation && a.associations[owner.Account()] == nil,
		owner.Kind == state.KindServiceAccount && !hasAccount && a.pods != nil:
		return a.cluster.HowToDelete(owner)
	case owner.Kind == state.KindServiceAccount:
		return "run update with a file that lists " + owner.String() + " under iam.serviceAccounts, with the role that it should have; " +
			"or, to see what a delete would take, " + a.cluster.HowToDelete(owner, "--dry-run")
	}
	return "run update with a file that gives " + owner.String() + " the identity that it has, which retires its old roles"
}

func (a *auditor) checkDrift(stack *state.Stack, subject fmt.Stringer) {
	if a.Roles.Get(policy.RoleName(stack.RoleARN)).Absent() {
		return // it is missing, or unused
	}
	drift, denied := a.DriftOf(stack)
	a.noteDenial("the roles for drift", denied)
	name := policy.ShortARN(stack.RoleARN)
	if other := a.Namesake(stack); other != "" {
		a.find(RoleDrift, subject, name+" was deleted, and another role has its name now: "+other, "give that role another name, and "+runUpdate(stack))
		return
	}
	if drift.TrustWasNarrowed { // trust-mismatch tells if it is too narrow
		drift.Missing = drift.Missing.WithoutTrust()
	}
	if missing := drift.Missing.Describe(); len(missing) > 0 {
		a.find(RoleDrift, subject, name+" lacks what its stack declares: "+strings.Join(missing, "; "), "to put that back, "+runUpdate(stack))
	}
	a.checkAdded(stack, subject, drift)
}

// checkAdded gives each thing that was added by hand its own finding. addonctl never removes one itself.
func (a *auditor) checkAdded(stack *state.Stack, subject fmt.Stringer, drift policy.Drift) {
	find := func(added policy.Drift, remedy string) {
		a.find(RoleDrift, subject, policy.ShortARN(stack.RoleARN)+" has more than its stack declares: "+strings.Join(added.DescribeAdded(), "; "), remedy)
	}
	howToRun := func(action string, options ...string) string {
		return a.cluster.HowToRun(shell.Join(slices.Concat([]string{"aws", "iam", action, "--role-name", policy.RoleName(stack.RoleARN)}, options)...))
	}
	for _, arn := range drift.AddedGrants.Managed {
		find(policy.Drift{AddedGrants: policy.Grants{Managed: []string{arn}}},
			"list it in the file together with the role's other policies, or "+howToRun("detach-role-policy", "--policy-arn", arn))
	}
	for _, added := range drift.AddedGrants.Inline {
		remedy := "list the statements that you need in the file together with the role's other policies, update, and then " +
			howToRun("delete-role-policy", "--policy-name", added.Name)
		if slices.ContainsFunc(stack.Role.Inline, func(p policy.Inline) bool { return p.NameIn(stack.Name) == added.Name }) {
			remedy = "add the statements to the policy in the file, or take them out of " + added.Name + " in IAM"
		}
		find(policy.Drift{AddedGrants: policy.Grants{Inline: []policy.Inline{added}}}, remedy)
	}
	if drift.AddedBoundary != "" {
		find(policy.Drift{AddedBoundary: drift.AddedBoundary}, "name the boundary in the file, or "+howToRun("delete-role-permissions-boundary"))
	}
	if len(drift.AddedTrust) > 0 {
		find(policy.Drift{AddedTrust: drift.AddedTrust}, "edit the trust policy in IAM, since a file has no field for one; --ignore role-drift hides this, and all other drift too")
	}
}
