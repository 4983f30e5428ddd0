package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/shell"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Finding is one thing that is wrong.
type Finding struct {
	Code FindingCode `json:"code"`
	// Subject is "namespace/account", or a stack's name.
	Subject string `json:"subject"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// FindingCode is a kind of finding.
type FindingCode string

// The kinds of finding.
const (
	RoleMissing        FindingCode = "role-missing"
	RoleDrift          FindingCode = "role-drift"
	TrustMismatch      FindingCode = "trust-mismatch"
	TrustTooWide       FindingCode = "trust-too-wide"
	AdminAccess        FindingCode = "admin-access"
	PodWithoutIdentity FindingCode = "pod-without-identity"
	PodOnOldIdentity   FindingCode = "pod-on-old-identity"
	NoServiceAccount   FindingCode = "no-service-account"
	UnusedRole         FindingCode = "unused-role"
)

// FindingCodes lists every kind of finding.
func FindingCodes() []FindingCode {
	return []FindingCode{RoleMissing, RoleDrift, TrustMismatch, TrustTooWide, AdminAccess, PodWithoutIdentity, PodOnOldIdentity, NoServiceAccount, UnusedRole}
}

func (a *auditor) find(code FindingCode, subject fmt.Stringer, message, remedy string) {
	a.Findings = append(a.Findings, Finding{code, subject.String(), message, remedy})
}

// runUpdate is the remedy for what update sees to, once a file says which role a stack's owner has.
func runUpdate(stack *state.Stack) string {
	return "run update with a file that lists " + stack.Subject.Owner.String() + " and its role; export writes one"
}

func (a *auditor) checkRole(identity Identity) {
	account, arn := identity.account(), identity.RoleARN
	if !apis.IsRoleARN(arn) {
		a.find(RoleMissing, account, fmt.Sprintf("its annotation, %.200q, is not a role's ARN", arn), "correct the annotation "+apis.RoleAnnotation+", or remove it")
		return
	}
	for _, named := range []string{arn, identity.TargetRoleARN} {
		if named != "" && !a.canRead(named) {
			a.notChecked("%s of %s, which is in another account", named, account)
		} else if named != "" {
			a.checkExistsAndIsBounded(identity, named)
		}
	}
	if live := a.Roles.IfRead(policy.RoleName(arn)); a.canRead(arn) && live.Present && !identity.isAssumed {
		a.checkTrust(identity, live.Value)
	}
}

func (a *auditor) checkExistsAndIsBounded(identity Identity, arn string) {
	account, name, stack := identity.account(), policy.ShortARN(arn), a.stacks.Holding(arn)
	live, grants := a.Roles.Get(policy.RoleName(arn)), a.Grants.Get(policy.RoleName(arn))
	a.noteDenial("whether the roles exist, and whom they trust", live.Denied)
	a.noteDenial("the roles' policies", grants.Denied)
	for _, attached := range grants.Value.Managed {
		a.noteDenial("whether a managed policy of your own allows everything", a.PolicyDocuments.IfRead(attached).Denied)
	}
	if live.Absent() {
		remedy := "create that role, or give the service account another"
		switch {
		case stack == nil:
		case !stack.BelongsTo(account.ID()) && !stack.BelongsTo(account.AssociationID()) && !stack.BelongsTo(state.AddonID(identity.Addon)):
			remedy = "that role was made for " + stack.Subject.Owner.String() + "; run update with a file that gives this service account policies of its own in place of the role's ARN"
		case identity.Overridden:
			remedy = "its association has another role, so " + a.cluster.HowToDelete(account.ID())
		default:
			remedy = "to make it again, " + runUpdate(stack)
		}
		a.find(RoleMissing, account, name+" does not exist", remedy)
	}
	if admin := a.AdminPolicy(grants.Value); admin != "" {
		a.find(AdminAccess, account, name+" allows everything, through "+admin, "replace that policy with one that allows only what the workload does")
	}
	if !live.Present {
		return
	}
	if who := live.Value.WhyTooWide(a.cluster.Cluster); who != "" {
		remedy := "in its trust policy, name each principal, and add a condition on the token's sub to each statement for web identity"
		if identity.Addon != "" && stack != nil && stack.Role != nil && stack.Role.WhyTooWide(a.cluster.Cluster) != "" {
			remedy = "add a condition on the token's sub to its trust policy in IAM; or, if the add-on supports pod identity, " +
				"move it there, which deletes this role: addonctl migrate -f FILE --name " + identity.Addon
		}
		a.find(TrustTooWide, account, who+" may assume "+name, remedy)
	}
}

func (a *auditor) checkTrust(identity Identity, live *policy.Role) {
	account, cluster := identity.account(), a.cluster.Cluster
	if identity.Method == policy.IRSA && cluster.Issuer != "" {
		provider := a.Providers.Get(cluster.ProviderARN())
		a.noteDenial("that the cluster has an OIDC provider", provider.Denied)
		if provider.Absent() {
			a.find(TrustMismatch, account, "IRSA needs an IAM OIDC provider, and the cluster has none", a.cluster.HowToAddProvider())
			return
		}
	}
	why := live.WhyNotTrusted(identity.pods, cluster)
	if why == "" {
		return
	}
	remedy := "add this statement to its trust policy: " + values.JSON(identity.pods.Trust(cluster).Statements()[0])
	switch stack := a.stacks.Holding(identity.RoleARN); {
	case identity.Overridden:
		remedy = "its association wins, so remove the annotation " + apis.RoleAnnotation
	case stack != nil && stack.Role != nil && stack.Role.WhyNotTrusted(identity.pods, cluster) == "":
		remedy = "to put the trust back, " + runUpdate(stack)
	case stack != nil:
		remedy = "that role was made for " + stack.Subject.Owner.String() + "; give this service account a role of its own"
	}
	a.find(TrustMismatch, account, fmt.Sprintf("its pods cannot assume %s: %s", policy.ShortARN(identity.RoleARN), why), remedy)
}

func (a *auditor) checkPods() {
	if a.pods == nil {
		return
	}
	for account, association := range a.associations {
		if _, exists := a.pods.Annotations[account]; !exists && !slices.ContainsFunc(a.addons, association.BelongsTo) {
			a.find(NoServiceAccount, account, "it has an association, and no such service account exists; whoever creates one gets the role",
				"create the service account, or "+a.cluster.HowToDelete(account.AssociationID()))
		}
	}
	for account, running := range a.pods.ByAccount {
		identity := state.IRSAIdentity(a.pods.Annotations[account])
		if association := a.associations[account]; association != nil {
			identity = association.Identity()
		}
		var without, old []state.Pod
		for _, pod := range running {
			switch workload := a.workloads[pod.Workload]; {
			case pod.Terminating() || workload != nil && workload.SetsOwnIdentity:
			case identity.OnPodIdentity && pod.Platform != "" && !pod.OnIRSA:
				without = append(without, pod)
			case pod.Has(identity, a.Time):
			case pod.OnIRSA || pod.OnPodIdentity:
				old = append(old, pod)
			default:
				without = append(without, pod)
			}
		}
		if len(without) > 0 {
			a.find(PodWithoutIdentity, account, "pods of "+state.JoinWorkloads(without)+" lack its role", a.remedyForPods(without, identity))
		}
		if len(old) > 0 {
			a.find(PodOnOldIdentity, account, "pods of "+state.JoinWorkloads(old)+" have an identity that it no longer gives", a.remedyForPods(old, identity))
		}
	}
}

func (a *auditor) remedyForPods(pods []state.Pod, identity state.Identity) string {
	account := pods[0].Account
	if i := slices.IndexFunc(pods, func(pod state.Pod) bool { return pod.Platform != "" }); i >= 0 && identity.OnPodIdentity {
		return "pod identity does not work on " + pods[i].Platform + "; give the service account its role through IRSA, and then " + a.cluster.HowToDelete(account.AssociationID())
	}
	if _, exists := a.pods.Annotations[account]; !exists {
		return "the service account no longer exists, so no new pod can start: create it again, or delete the workload"
	}
	restart := []string{"kubectl", "rollout", "restart", "-n", account.Namespace}
	for _, workload := range state.WorkloadsOf(pods) {
		if !workload.CanRoll() {
			return "replace those pods, or let them finish; update --restart rolls only Deployments, StatefulSets and DaemonSets"
		}
		name, live := strings.ToLower(workload.Kind)+"/"+workload.Name, cmp.Or(a.workloads[workload], &state.Workload{})
		if why := live.WhyRestartHasNoEffect(); why != "" {
			return fmt.Sprintf("delete the pods of %s, one at a time; a restart would not replace them, as %s", workload, why)
		}
		if live.Rolling {
			return "its rollout has not finished; to see why, run: " + shell.Join("kubectl", "describe", "-n", account.Namespace, name)
		}
		restart = append(restart, name)
	}
	return "run update --restart with a file that lists it, or: " + shell.Join(restart...)
}
