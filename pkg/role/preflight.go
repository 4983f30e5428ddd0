package role

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/values"
)

// The checks here refuse first what would fail later or, worse, would not.

const maxInlineBytes = 10240

func (d decision) skipped(check string) {
	d.draft.Warn("IAM may not be read, so this was not checked: %s", check)
}

func command(action string, stack *Stack, region string) string {
	return fmt.Sprintf("aws cloudformation %s --stack-name %s --region %s", action, stack.Name, region)
}

func (d decision) command(action string, stack *Stack) string {
	return command(action, stack, d.Cluster.Region)
}

// RefuseToClear refuses a stack that has to be made again while its role has to stay.
func (d *Draft) RefuseToClear(field string, stack *Stack, reason, region string) {
	remedy := "undo that, or name a role of your own for one run"
	if stack.Status == types.StackStatusDeleteFailed {
		remedy = "undo that, or leave the role behind with: " + command("delete-stack", stack, region) + " --retain-resources " + logicalID
	}
	d.Refuse(field, fmt.Sprintf("stack %s is %s and has to be made again, but its role cannot go: %s", stack.Name, stack.Status, reason), remedy)
}

func (d decision) deleteCommand(stack *Stack) string {
	if stack.Protected {
		return d.command("update-termination-protection --no-enable-termination-protection", stack) + " && " + d.command("delete-stack", stack)
	}
	return d.command("delete-stack", stack)
}

func (d decision) refuseForeign(stack *Stack) {
	if stack.Status == types.StackStatusReviewInProgress {
		d.draft.Refuse(d.Field, fmt.Sprintf("stack %s is %s, so it has no tags to say whose it is", stack.Name, stack.Status),
			"if no one is reviewing it, run: "+d.deleteCommand(stack))
		return
	}
	d.draft.Refuse(d.Field, fmt.Sprintf("stack %s exists, but its tags do not make it that of %s in cluster %s", stack.Name, d.Owner(), d.Cluster.Name),
		"it is never modified: name a role by its ARN, or remove the stack yourself")
}

func (d decision) checkOwnRole() {
	field := d.Field + ".roleARN"
	if d.IRSA() {
		field = d.Field
	}
	stack := d.Holding(d.ARN)
	if stack != nil && stack.Role != nil {
		d.checkNeeds(stack.Role.Grants)
	}
	live, wasRead := d.roles[Name(d.ARN)]
	switch {
	case d.ARN == d.Current && !d.NoSessionTags:
		return
	case stack != nil && (stack.Dying() || stack.OnlyDeletable()):
		d.draft.Refuse(field, fmt.Sprintf("the stack of that role, %s, is %s", stack.Name, stack.Status), "name another role, or policies for addonctl to make one from")
	case !strings.HasPrefix(d.ARN, fmt.Sprintf("arn:%s:iam::%s:", d.Cluster.Partition, d.Cluster.Account)):
		d.draft.Refuse(field, fmt.Sprintf("%s is not in the cluster's account, %s", d.ARN, d.Cluster.Account),
			"use a role of that account; an association under iam can then reach another through targetRoleARN")
	case live.Denied || !wasRead:
		d.skipped("the trust policy of " + Label(d.ARN))
	case live.Absent():
		d.draft.Refuse(field, d.ARN+" does not exist", "create it, or name policies for addonctl to make a role from")
	case live.Value.ARN != d.ARN:
		d.draft.Refuse(field, "the ARN of that role is "+live.Value.ARN, "write it just so")
	default:
		d.checkTrust(field, d.ARN, live.Value.Trust, "change its trust policy, or name policies for addonctl to make a role from")
	}
	d.checkProvider()
}

func (d decision) checkTrust(field, arn string, trust apis.PolicyDocument, remedy string) {
	fault := d.trustFault(trust, d.Cluster)
	// A role that already works this way is not ours to doubt.
	if fault != "" && (arn != d.Current || d.NoSessionTags) {
		d.draft.Refuse(field, fmt.Sprintf("pods could not assume %s: %s", Label(arn), fault), remedy)
	}
	if admitsWholeCluster(trust, d.Cluster) {
		d.draft.Warn("any pod in the cluster can assume %s; moving to pod identity would narrow that", Label(arn))
	}
}

func (d decision) checkProvider() {
	switch provider := d.Provider(); {
	case !d.IRSA():
	case provider.Denied:
		d.skipped("that the cluster has an OIDC provider")
	case provider.Absent():
		d.draft.Refuse(d.Field, "IRSA needs an IAM OIDC provider, and the cluster has none",
			"use pod identity, or run: eksctl utils associate-iam-oidc-provider --approve --cluster "+d.Cluster.Name)
	}
}

func (d decision) checkNameIsFree(stack string) {
	if live := d.roles[d.Name]; d.Name != "" && live.Found && !d.stacks[stack].Holds(live.Value.ARN) {
		d.draft.Refuse(d.Field+".roleName", live.Value.ARN+" already exists", "choose another name, or use that role with roleARN")
	}
}

func (d decision) checkPolicies(old Role, next *Role) {
	added := next.managedBeyond(old.Grants)
	if next.Boundary != "" && next.Boundary != old.Boundary {
		added = append(added, next.Boundary)
	}
	for _, arn := range added {
		switch policy, wasRead := d.policies[arn]; {
		case !strings.HasPrefix(arn, "arn:"+d.Cluster.Partition+":"):
			d.draft.Refuse(d.Field, arn+" is of another partition", "begin it with arn:"+d.Cluster.Partition)
		case policy.Denied:
			d.skipped("that " + policyLabel(arn) + " exists")
		case wasRead && policy.Absent():
			d.draft.Refuse(d.Field, "policy "+arn+" does not exist or is not attachable", "check its name and its path, such as service-role/")
		}
	}
}

// checkReplaced keeps a default role from taking the place of one that grants more.
func (d decision) checkReplaced(next Grants) {
	if d.Source != Recommended || d.Replaces == "" {
		return
	}
	old, wasRead := d.grants[Name(d.Replaces)]
	if stack := d.Holding(d.Replaces); (old.Denied || !wasRead) && stack != nil && stack.Role != nil {
		old = Fact[Grants]{Value: stack.Role.Grants, Found: true}
	}
	if old.Denied {
		d.skipped("that the default role grants all that " + Label(d.Replaces) + " does")
	}
	if lost := old.Value.Beyond(next); len(lost) > 0 {
		d.refuseFor(fmt.Sprintf("the default role would replace %s, which also grants %s", Label(d.Replaces), strings.Join(lost, "; ")),
			"to carry that over, list the policies in place of the default:", old.Value.With(next))
	}
}

// cniPolicy is known to hold every action that a Request needs.
const cniPolicy = "AmazonEKS_CNI_Policy"

func (d decision) checkNeeds(grants Grants) {
	all, unread := Grants{Inline: slices.Clone(grants.Inline)}, false
	for _, arn := range grants.Managed {
		if policyLabel(arn) == cniPolicy {
			return
		}
		document := d.documents[arn]
		all.Inline = append(all.Inline, Inline{Document: document.Value})
		unread = unread || policyLabel(arn) == arn && !document.Found
	}
	missing := slices.DeleteFunc(slices.Clone(d.Needs), all.allows)
	switch {
	case len(missing) == 0:
	case unread:
		d.skipped("that the role allows " + strings.Join(missing, " and ") + ", which the new version needs")
	default:
		needed := Grants{Inline: []Inline{{Name: defaultPolicyName, Document: documentOf(statement{Effect: "Allow", Action: missing, Resource: list{"*"}})}}}
		d.refuseFor("the new version cannot start without "+strings.Join(missing, " and ")+", which its role lacks",
			"grant them in the same run:", grants.With(needed))
	}
}

// checkUnreadRole speaks for a role that is not ours to look into.
func (d decision) checkUnreadRole() {
	if d.Needs != nil {
		d.draft.Warn("the new version needs %s; make sure that %s allows them", strings.Join(d.Needs, " and "), Label(d.Current))
	}
}

func (d decision) checkExisting(stack *Stack, next *Role, isWritten bool) {
	if !stack.Updatable() {
		message, remedy := fmt.Sprintf("stack %s is %s", stack.Name, stack.Status), "run: "+d.command("rollback-stack", stack)
		if stack.Status == types.StackStatusUpdateRollbackFailed {
			remedy = "run: " + d.command("continue-update-rollback", stack)
		}
		if isWritten || !stack.Holds(d.Current) {
			d.draft.Refuse(d.Field, message, remedy)
		} else {
			d.draft.Warn("%s; %s", message, remedy)
		}
	}
	remedy := "an existing trust policy is never widened: name a role of your own"
	if !d.runsOn(stack) {
		remedy = "if nothing uses that role, have it made anew: " + d.deleteCommand(stack)
	}
	d.checkTrust(d.Field, stack.ARN, next.Trust, remedy)
	d.checkPolicies(*stack.Role, next)
	d.checkNeeds(next.Grants)
	if next.empty() && !stack.Role.empty() {
		d.draft.Warn("%s is left with no policy at all", Label(stack.ARN))
	}
	if !stack.Holds(d.Current) {
		d.checkProvider()
		d.checkReplaced(next.Grants)
	}
	if d.Source == Recommended {
		if extra := next.Beyond(d.Grants); len(extra) > 0 {
			d.draft.Warn("%s keeps what AWS no longer recommends: %s; list the policies to drop it", Label(stack.ARN), strings.Join(extra, "; "))
		}
		if lacking := d.Grants.Beyond(next.Grants); len(lacking) > 0 {
			d.draft.Warn("AWS now recommends %s, which the next version change will add", strings.Join(lacking, "; "))
		}
	}
}

func (d decision) checkSize(role *Role, template string, tags map[string]string, before *Stack) {
	size := 0
	for _, policy := range role.Inline {
		size += len(strings.ReplaceAll(values.JSON(policy.Document), " ", ""))
	}
	if size > maxInlineBytes || len(template) > cfn.MaxTemplateBytes {
		d.draft.Refuse(d.Field, fmt.Sprintf("the role's inline policies would take %d characters, and IAM allows %d", size, maxInlineBytes),
			"move some into a managed policy; while the version changes too, the old and the new ones count together")
	}
	d.draft.CheckTagCount(d.Field, "role's stack", cmp.Or(before, &Stack{}).Tags, tags)
}
