package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// These checks refuse a role that AWS would reject later, or would accept though pods could not use it.

func (r *roleDraft) warnNotChecked(what string, denied *state.Denial) {
	r.d.warn("did not check %s: %v", what, denied)
}

func (p *planner) stackCommand(action string, stack *state.Stack) string {
	return fmt.Sprintf("aws cloudformation %s --stack-name %s --region %s", action, stack.Name, p.cluster.Region)
}

func (p *planner) howToDeleteStack(stack *state.Stack) string {
	command := p.stackCommand("delete-stack", stack)
	if stack.Protected {
		command = p.stackCommand("update-termination-protection --no-enable-termination-protection", stack) + " && " + command
	}
	return p.cluster.HowToRun(command)
}

func (r *roleDraft) refuseForeignStack() {
	if r.stack.Status == types.StackStatusReviewInProgress {
		r.refuse(fmt.Sprintf("stack %s is %s, so it has no tags to say whose it is", r.stack.Name, r.stack.Status),
			"if no one is reviewing it, "+r.p.howToDeleteStack(r.stack))
		return
	}
	r.refuse(fmt.Sprintf("stack %s exists, but its tags do not make it that of %s in cluster %s", r.stack.Name, r.Owner, r.p.cluster.Name),
		"it is never modified: name a role by its ARN, or remove the stack yourself")
}

// arnSetting is the field or flag that names an existing role for an association or service account.
func (r *roleDraft) arnSetting() string {
	if r.Owner.Kind == state.KindServiceAccount {
		return r.p.fieldOrFlag("attachRoleARN", "--attach-role-arn")
	}
	return r.p.fieldOrFlag("roleARN", "--role-arn")
}

// checkExistingRole checks a role that is bound as it is.
func (r *roleDraft) checkExistingRole() {
	needsRole := r.Owner.Kind == state.KindServiceAccount || r.Method == policy.PodIdentity
	if r.source != usersRole && needsRole && (r.current == "" || r.source == listedPolicies) {
		r.refuse("has no role", "set "+r.arnSetting()+", or name at least one policy")
		return
	}
	if r.source != usersRole && r.boundary != "" && r.boundary != apis.None {
		r.d.warn("the boundary is not applied to %s, which is not in a stack of this add-on or association", policy.ShortARN(r.current))
	}
	if r.source == usersRole && !r.isRoleOnly && (r.arn != r.current || r.p.undo == nil && r.p.isInAccount(r.arn)) {
		r.checkUsersRole()
		r.checkProvider()
	}
	r.checkActions()
}

func (r *roleDraft) checkUsersRole() {
	field := r.field
	if r.Method == policy.PodIdentity {
		field += ".roleARN"
	}
	stack, live, cluster := r.p.stacks.Holding(r.arn), r.p.snapshot.Roles.IfRead(policy.RoleName(r.arn)), r.p.cluster
	maker, isMadeHere := r.p.makerOf(r.arn)
	switch {
	case r.arn != r.current && stack != nil && (stack.Deleting() || stack.OnlyDeletable()):
		r.d.refuse(field, fmt.Sprintf("the stack of that role, %s, is %s", stack.Name, stack.Status), "name another role, or policies for addonctl to make one from")
	case !r.p.isInAccount(r.arn) && r.Owner.Kind == state.KindServiceAccount:
		r.d.warn("did not check %s, which is in another account", r.arn)
	case isMadeHere && !live.Present:
		r.d.DependsOn = append(r.d.DependsOn, state.AccountOf(maker).ID())
		r.checkTrust(field, policy.NewRole("", "", irsaPodsOf(maker).Trust(cluster.Cluster)), "that role is made for "+maker.Key()+", through IRSA")
	case !r.p.isInAccount(r.arn):
		r.d.refuse(field, fmt.Sprintf("%s is not in the cluster's account, %s", r.arn, cluster.Account),
			"use a role of that account; an association under iam can then reach another through targetRoleARN")
	case live.Denied != nil && r.arn == r.current:
		r.p.warnOfUnreadRoles(live.Denied)
	case live.Denied != nil:
		r.warnNotChecked("the trust policy of "+policy.ShortARN(r.arn), live.Denied)
	case live.Absent():
		r.d.refuse(field, r.arn+" does not exist", "create it, or name policies for addonctl to make a role from")
	case live.Value.ARN != r.arn && r.arn != r.current:
		r.d.refuse(field, "the ARN of that role is "+live.Value.ARN, "write it exactly like that")
	default:
		r.checkTrust(field, live.Value, "change its trust policy, or name policies for addonctl to make a role from")
	}
}

func (r *roleDraft) checkTrust(field string, role *policy.Role, remedy string) {
	arn := r.binding.ARN
	// A stack's role that the pods already use this way is compared with IAM instead.
	if arn != r.current || r.pods.NoSessionTags || r.source == usersRole {
		if why := role.WhyNotTrusted(r.pods, r.p.cluster.Cluster); why != "" {
			r.d.refuse(field, fmt.Sprintf("pods could not assume %s: %s", policy.ShortARN(arn), why), remedy)
		}
	}
	if (arn != r.current || r.rewrites) && role.TrustsEveryPod(r.p.cluster.Cluster) {
		r.d.warn("any pod in the cluster can assume %s; moving to pod identity would narrow that", policy.ShortARN(arn))
	}
}

func (r *roleDraft) checkProvider() {
	if r.Method != policy.IRSA || r.arn != "" && !r.p.isInAccount(r.arn) {
		return
	}
	if provider := r.p.provider(); provider.Denied != nil && !r.changes() {
		r.p.warnOfUnreadRoles(provider.Denied)
	} else if provider.Denied != nil {
		r.warnNotChecked("that the cluster has an OIDC provider", provider.Denied)
	} else if provider.Absent() {
		r.refuse("IRSA needs an IAM OIDC provider, and the cluster has none",
			"use pod identity, or "+r.p.cluster.HowToAddProvider())
	}
}

func (r *roleDraft) checkNameIsFree() {
	if r.name == "" {
		return
	}
	if live := r.p.snapshot.Roles.Get(r.name); live.Denied != nil {
		r.warnNotChecked("that the name "+r.name+" is free", live.Denied)
	} else if live.Present && !r.stack.Holds(live.Value.ARN) {
		r.d.refuse(r.field+".roleName", live.Value.ARN+" already exists", "choose another name, or use that role by setting "+r.arnSetting()+" in place of the name and the policies")
	}
}

// checkPoliciesExist checks the managed policies and the boundary that the request adds to a role.
func (r *roleDraft) checkPoliciesExist(old *policy.Role) {
	added := r.grants.ManagedNotIn(old.Grants)
	if boundary := r.boundaryOver(""); boundary != "" && boundary != old.Boundary {
		added = append(added, boundary)
	}
	for _, arn := range added {
		switch fact := r.p.snapshot.Policies.Get(arn); {
		case !strings.HasPrefix(arn, "arn:"+r.p.cluster.Partition+":"):
			r.refuse(arn+" is of another partition", "begin it with arn:"+r.p.cluster.Partition)
		case fact.Denied != nil:
			r.warnNotChecked("that "+policy.ShortPolicyARN(arn)+" exists", fact.Denied)
		case fact.Absent():
			r.refuse("policy "+arn+" does not exist or is not attachable", "check its name and its path, such as service-role/")
		}
	}
}

// checkNothingIsLost refuses a default role in place of one that grants more.
func (r *roleDraft) checkNothingIsLost(next policy.Grants) {
	if r.source != defaultPolicies || r.replaces == "" || r.isGone && r.stack.Holds(r.replaces) {
		return
	}
	live := r.p.snapshot.Grants.Get(policy.RoleName(r.replaces))
	old := live.Value
	if stack := r.p.stacks.Holding(r.replaces); live.Denied != nil && stack != nil && stack.Role != nil {
		old = stack.Role.Grants
	}
	if live.Denied != nil {
		r.warnNotChecked("that the default role grants all that "+policy.ShortARN(r.replaces)+" does", live.Denied)
	}
	if lost := old.NotIn(next); len(lost) > 0 {
		r.refuse(fmt.Sprintf("the default role would replace %s, which also grants %s", policy.ShortARN(r.replaces), joinDescriptions(lost)),
			"to carry that over, put these fields in the entry, in place of its own identity fields")
		r.neededGrants = new(old.Union(next))
	}
}

func joinDescriptions(descriptions []policy.Description) string {
	texts := make([]string, len(descriptions))
	for i, description := range descriptions {
		texts[i] = description.Text
	}
	return strings.Join(texts, "; ")
}

// checkActions refuses a role that lacks an action that the pods cannot work without.
func (r *roleDraft) checkActions() {
	if r.actions == nil || !r.changes() {
		return
	}
	grants, denied := r.p.grantsAfter(r.roleRequest)
	documents := policy.Grants{Inline: slices.Clone(grants.Inline)}
	for _, arn := range grants.Managed {
		fact := r.p.snapshot.PolicyDocuments.Get(arn)
		if known := policy.KnownDocument(arn); fact.Denied != nil && known != nil {
			fact.Value, fact.Denied = known, nil
		}
		documents.Inline, denied = append(documents.Inline, policy.Inline{Document: fact.Value}), cmp.Or(denied, fact.Denied)
	}
	missing := slices.DeleteFunc(slices.Clone(r.actions), documents.Allows)
	list := strings.Join(missing, " and ")
	message := fmt.Sprintf("on IPv6, this version of %s cannot work without %s, which its role would lack", apis.VPCCNI, list)
	switch {
	case len(missing) == 0:
	case denied != nil:
		r.warnNotChecked("that the role allows "+list+", which the add-on needs on IPv6", denied)
	case r.action == useRole:
		r.refuse(message, "grant that to "+policy.ShortARN(r.binding.ARN)+" first")
	default:
		r.refuse(message, "grant that in the same run, with these fields in the entry in place of its own identity fields")
		declared := r.grants
		if r.wanted != nil {
			declared = r.wanted.Grants
		}
		r.neededGrants = new(cmp.Or(r.neededGrants, &declared).Union(policy.AllowActions(missing)))
	}
}

func (r *roleDraft) checkUpdatable(isWritten bool) {
	if r.stack.Updatable() {
		return
	}
	message, remedy := fmt.Sprintf("stack %s is %s", r.stack.Name, r.stack.Status), r.p.cluster.HowToRun(r.p.stackCommand("rollback-stack", r.stack))
	if r.stack.Status == types.StackStatusUpdateRollbackFailed {
		remedy = r.p.cluster.HowToRun(r.p.stackCommand("continue-update-rollback", r.stack))
	}
	if isWritten || !r.stack.Holds(r.current) {
		r.refuse(message, remedy)
	} else {
		r.d.warn("%s; %s", message, remedy)
	}
}

func (r *roleDraft) checkUpdatedRole() {
	stack, name := r.stack, policy.ShortARN(r.stack.RoleARN)
	remedy := "an existing trust policy is never widened: name a role of your own"
	if !r.runsOn(stack) {
		remedy = "if nothing uses that role, delete it so that it is made again; " + r.p.howToDeleteStack(stack)
	}
	if r.Owner.Kind != state.KindServiceAccount { // whose trust is what the entry says
		r.checkTrust(r.field, r.wanted, remedy)
	}
	if r.changesTrust() {
		r.checkTrustCanBeKept()
	}
	if r.rewrites {
		r.checkPoliciesExist(stack.Role)
	}
	if !stack.Holds(r.current) || r.changesTrust() {
		r.checkProvider()
		r.checkNothingIsLost(r.wanted.Grants)
	}
	r.checkActions()
	if r.wanted.Empty() && !stack.Role.Empty() {
		r.d.warn("%s is left with no policy at all", name)
	}
	if r.source != defaultPolicies {
		return
	}
	if extra := r.wanted.NotIn(r.grants); len(extra) > 0 {
		r.d.warn("%s keeps what AWS no longer recommends: %s; list the policies to drop it", name, joinDescriptions(extra))
	}
	if lacking := r.grants.NotIn(r.wanted.Grants); len(lacking) > 0 {
		r.d.warn("AWS now recommends %s, which the next version change will add", joinDescriptions(lacking))
	}
}

// checkTrustCanBeKept refuses to rewrite a trust policy that may have statements which were added by hand.
func (r *roleDraft) checkTrustCanBeKept() {
	if live := r.p.snapshot.Roles.IfRead(policy.RoleName(r.stack.RoleARN)); live.Denied != nil {
		r.refuse("its trust policy has to be rewritten, which would lose whatever was added to it by hand, and "+live.Denied.Message, "grant that action to the caller")
	}
}
