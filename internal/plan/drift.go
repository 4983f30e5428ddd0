package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// Repair puts back, with direct IAM calls, what a stack declares and its role lacks.
type Repair struct {
	Stack *state.Stack
	// Next is what the change first makes of the stack's role, and Final is what the run leaves it as.
	Next, Final *policy.Role
	// LeavesTrust says that the trust was narrowed by hand, and still admits the pods.
	LeavesTrust bool
}

// Missing returns what there is to put back, from a snapshot that has the stack's role.
func (r Repair) Missing(snapshot *state.Snapshot) (policy.Missing, *state.Denial) {
	drift, denied := snapshot.DriftOf(r.Stack)
	if r.LeavesTrust {
		drift.Missing = drift.Missing.WithoutTrust()
	}
	return drift.Missing.StillWantedBy(r.Stack.Role, r.Next, r.Final, r.Stack.Name), denied
}

const noteDrift = "missing from IAM"

// planRepair compares the stack's role with IAM. interim and final are what this run makes of it, first and last.
func (r *roleDraft) planRepair(interim, final *policy.Role) {
	stack, name := r.stack, policy.ShortARN(r.stack.RoleARN)
	if other := r.p.snapshot.Namesake(stack); other != "" {
		r.refuse(fmt.Sprintf("%s of stack %s was deleted, and another role has its name now: %s", name, stack.Name, other),
			"give that role another name, or name a role of your own in the file by its ARN")
		return
	}
	live := r.p.snapshot.Roles.Get(policy.RoleName(stack.RoleARN)).Value
	drift, denied := r.p.snapshot.DriftOf(stack)
	if denied != nil {
		r.p.warnOfUnreadRoles(denied)
	}
	r.checkAddedStatementsStay(drift, final)
	// What the file has come to list is no longer from outside.
	drift.AddedGrants.Managed = drift.AddedGrants.ManagedNotIn(final.Grants)
	drift.AddedGrants.Inline = slices.DeleteFunc(drift.AddedGrants.Inline, func(p policy.Inline) bool { return stack.Role.Rewrites(p.Name, interim, stack.Name) })
	if final.Boundary != "" {
		if drift.AddedBoundary != "" && drift.AddedBoundary != final.Boundary {
			r.d.warn("the file's boundary replaces %s, which %s was given by hand", policy.ShortPolicyARN(drift.AddedBoundary), name)
		}
		drift.AddedBoundary = ""
	}
	if added := drift.DescribeAdded(); len(added) > 0 {
		r.d.warn("%s has more than its stack declares, which is left as it is: %s", name, strings.Join(added, "; "))
	}

	repair := Repair{Stack: stack, Next: interim, Final: final, LeavesTrust: drift.TrustWasNarrowed && live.WhyNotTrusted(r.pods, r.cluster) == ""}
	missing, _ := repair.Missing(r.p.snapshot)
	isPlanned := func(repair Repair) bool { return repair.Stack == stack }
	if missing.Empty() || slices.ContainsFunc(r.d.Roles.Repair, isPlanned) {
		return
	}
	r.d.Roles.Repair = append(r.d.Roles.Repair, repair)
	if missing.Trust != nil && stack.Role.TrustsEveryPod(r.cluster) {
		r.d.warn("with its trust put back, any pod in the cluster can assume %s", name)
	}
	r.showMissing(missing)
	for _, part := range missing.Describe() {
		r.d.progress.track("repair of "+stack.Name+": "+part, true, false)
	}
}

func (r *roleDraft) showMissing(missing policy.Missing) {
	label := roleLabel(r.Subject)
	for _, arn := range missing.Managed {
		r.d.show(Line{Op: OpAdd, What: "policy", Key: label, To: policy.ShortPolicyARN(arn), Note: noteDrift, Risk: adminRisk(r.p.snapshot.IsAdminPolicy(arn))})
	}
	for _, inline := range missing.Inline {
		r.d.show(Line{Op: OpAdd, What: "inline policy", Key: label, To: inline.Name, Note: noteDrift + ", in whole or in part", Risk: adminRisk(policy.AllowsEverything(inline.Document))})
		if policy.HasFunctions(inline.Document) {
			r.refuse("inline policy "+inline.Name+" is missing from IAM, and holds a function that only CloudFormation can evaluate",
				"write that function's value out in the file, so that the stack writes the policy again")
		}
	}
	if missing.Boundary != "" {
		line := lineBetween("boundary", label, r.p.snapshot.Roles.Get(policy.RoleName(r.stack.RoleARN)).Value.Boundary, missing.Boundary)
		line.Note = noteDrift
		r.d.show(line)
	}
	isAdmin := r.p.snapshot.AdminPolicy(r.p.snapshot.Grants.Get(policy.RoleName(r.stack.RoleARN)).Value) != ""
	for _, principal := range missing.Principals {
		r.d.show(Line{Op: OpAdd, What: "trust", Key: label, To: principal, Note: noteDrift, Risk: adminRisk(isAdmin)})
	}
}

// checkAddedStatementsStay refuses a change to an inline policy that someone has added to, since CloudFormation writes it whole.
func (r *roleDraft) checkAddedStatementsStay(drift policy.Drift, final *policy.Role) {
	for _, added := range drift.AddedGrants.Inline {
		lost := policy.Grants{Inline: []policy.Inline{added}}.NotIn(r.wanted.Union(r.stack.Role.Grants))
		if len(lost) > 0 && r.stack.Role.Rewrites(added.Name, final, r.stack.Name) {
			r.refuse(fmt.Sprintf("this change rewrites inline policy %s, and would lose what was added to it by hand: %s", added.Name, joinDescriptions(lost)),
				"add that to the file, or take it out of the policy in IAM")
		}
	}
}

// warnOfUnreadRoles warns once for each action, as its message can name the role.
func (p *planner) warnOfUnreadRoles(denied *state.Denial) {
	action, _, _ := strings.Cut(denied.Message, " ")
	if !slices.Contains(p.deniedActions, action) {
		p.deniedActions = append(p.deniedActions, action)
		p.warn("did not compare the roles with IAM, so one that was edited or deleted by hand is not seen: %v", denied)
	}
}

func adminRisk(isAdmin bool) Risk {
	if isAdmin {
		return AdminAccess
	}
	return ""
}

const whatAdmin = "admin policy"

// showAdminRole marks the binding of a role that exists, and has admin access.
func (r *roleDraft) showAdminRole() {
	if r.binding.ARN == "" || r.binding.is(r.current) || !r.p.isInAccount(r.binding.ARN) {
		return
	}
	if name := r.p.snapshot.AdminPolicy(r.p.snapshot.Grants.IfRead(policy.RoleName(r.binding.ARN)).Value); name != "" {
		r.d.show(Line{Op: OpAdd, What: whatAdmin, Key: roleLabel(r.Subject), To: policy.ShortARN(r.binding.ARN) + " has " + name, Risk: AdminAccess})
	}
}

func (p *planner) isInAccount(arn string) bool { return strings.HasPrefix(arn, p.cluster.IAMARN("")) }

// warnOfWellKnownGaps names what eksctl's ready-made policies lack, when a role gains one.
func (r *roleDraft) warnOfWellKnownGaps(old, next *policy.Role) {
	for _, gap := range next.WellKnownGaps() {
		if !slices.Contains(old.WellKnownGaps(), gap) && len(next.NotIn(old.Grants)) > 0 {
			r.d.warn("%s", gap)
		}
	}
}
