package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Audit is who can assume what in a cluster, and what is wrong with that.
type Audit struct {
	Identities []Identity
	Findings   []Finding
	// NotChecked says what could not be read.
	NotChecked []string
}

// Identity is one way in which a service account gets a role.
type Identity struct {
	Namespace      string        `json:"namespace"`
	ServiceAccount string        `json:"serviceAccount"`
	Method         policy.Method `json:"method"`
	// Overridden says that the service account also has an association, which wins over IRSA.
	Overridden    bool   `json:"overridden,omitzero"`
	Addon         string `json:"addon,omitzero"`
	RoleARN       string `json:"roleARN"`
	TargetRoleARN string `json:"targetRoleARN,omitzero"`
	Stack         string `json:"stack,omitzero"`
	// These are nil if they were not read.
	Policies  []string             `json:"policies,omitzero"`
	Workloads []state.WorkloadName `json:"workloads,omitzero"`

	// pods are those of which the role has to trust at least one.
	pods policy.Pods
	// isAssumed says that only a stack shows it, as Kubernetes could not be read.
	isAssumed bool
}

func (i Identity) account() state.Account {
	return state.Account{Namespace: i.Namespace, Name: i.ServiceAccount}
}

// auditor holds what was read for an audit.
type auditor struct {
	*state.Snapshot
	Audit
	cluster      *state.Cluster
	addons       []*state.Addon
	associations map[state.Account]*state.Association
	stacks       state.StackIndex
	// pods is nil if Kubernetes could not be read.
	pods          *state.Pods
	workloads     map[state.WorkloadName]*state.Workload
	deniedActions []string
}

// AuditOf lists every service account that has an identity, whether or not a file does, with the findings.
func AuditOf(s *state.Snapshot, needs *state.Needs) *Audit {
	a := &auditor{Snapshot: s, cluster: s.Cluster(), addons: allAddons(s, needs), associations: map[state.Account]*state.Association{}}
	for _, association := range Associations(s, needs, Filter{}) {
		a.associations[association.Account()] = association
	}
	pods, _ := s.Pods.Want(needs, state.AllNamespaces)
	workloads, _ := s.WorkloadLists.Want(needs, state.AllNamespaces)
	stacksDenied := wantRoleStacks(s, needs)
	a.pods, a.stacks = pods.Value, s.IndexStacks()
	a.listIdentities()
	a.wantRoles(needs)
	if !needs.Met() {
		return nil
	}

	a.workloads = map[state.WorkloadName]*state.Workload{}
	for _, workload := range workloads.Value.All {
		a.workloads[workload.Template.Workload] = workload
	}
	if pods.Denied != nil {
		a.notChecked("annotated service accounts, pods, and whether an IRSA role is unused: %v. To let addonctl check, %s", pods.Denied, plan.RemedyReadAccess)
	} else if workloads.Denied != nil || workloads.Value.Denied != nil {
		a.notChecked("whether a pod template names an IRSA role: %v", cmp.Or[error](workloads.Value.Denied, workloads.Denied))
	}
	if stacksDenied != nil {
		a.notChecked("the roles' stacks, for drift and unused roles: %v", stacksDenied)
	}
	for i := range a.Identities {
		a.describe(&a.Identities[i])
		a.checkRole(a.Identities[i])
	}
	a.checkStacks(needs, pods.Present && workloads.Present && workloads.Value.Denied == nil)
	a.checkPods()
	slices.SortStableFunc(a.Findings, func(x, y Finding) int { return cmp.Or(cmp.Compare(x.Subject, y.Subject), cmp.Compare(x.Code, y.Code)) })
	a.Findings = slices.Compact(a.Findings)
	return &a.Audit
}

func (a *auditor) notChecked(format string, args ...any) {
	a.NotChecked = append(a.NotChecked, "did not check "+fmt.Sprintf(format, args...))
}

// noteDenial notes each action once, as its message can name the role.
func (a *auditor) noteDenial(what string, denied *state.Denial) {
	if denied == nil {
		return
	}
	if action, _, _ := strings.Cut(denied.Message, " "); !slices.Contains(a.deniedActions, action) {
		a.deniedActions = append(a.deniedActions, action)
		a.notChecked("%s: %v", what, denied)
	}
}

func (a *auditor) add(account state.Account, identity Identity) {
	identity.Namespace, identity.ServiceAccount = account.Namespace, account.Name
	identity.pods.Method, identity.pods.Namespace = identity.Method, account.Namespace
	if identity.pods.Accounts == nil && identity.Addon == "" || identity.Method == policy.PodIdentity {
		identity.pods.Accounts = []string{account.Name}
	}
	identity.Overridden = identity.Method == policy.IRSA && a.associations[account] != nil
	a.Identities = append(a.Identities, identity)
}

func (a *auditor) listIdentities() {
	for account, association := range a.associations {
		identity := Identity{Method: policy.PodIdentity, RoleARN: association.RoleARN, TargetRoleARN: association.TargetRoleARN}
		identity.pods.NoSessionTags = association.DisableSessionTags
		if slices.ContainsFunc(a.addons, association.BelongsTo) {
			identity.Addon = association.Owner()
		}
		a.add(account, identity)
	}
	hasAnnotation := map[string]bool{}
	for account, role := range cmp.Or(a.pods, &state.Pods{}).Annotations {
		if role == "" {
			continue
		}
		identity := Identity{Method: policy.IRSA, RoleARN: role, pods: policy.Pods{Accounts: []string{account.Name}}}
		if i := slices.IndexFunc(a.addons, func(addon *state.Addon) bool { return addon.IRSARole == role && addon.MayRunAs(account) }); i >= 0 {
			identity.Addon, hasAnnotation[a.addons[i].Name] = a.addons[i].Name, true
		}
		a.add(account, identity)
	}
	for _, addon := range a.addons {
		// EKS can go on showing the IRSA role of an add-on that has moved to pod identity.
		if addon.IRSARole != "" && !hasAnnotation[addon.Name] && len(addon.Associations) == 0 {
			a.addAddonWithoutAnnotation(addon)
		}
	}
	if a.pods == nil {
		a.assumeAccountsOfStacks()
	}
	slices.SortFunc(a.Identities, func(x, y Identity) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.ServiceAccount, y.ServiceAccount), cmp.Compare(y.Method, x.Method), cmp.Compare(x.RoleARN, y.RoleARN))
	})
}

func (a *auditor) addAddonWithoutAnnotation(addon *state.Addon) {
	known := plan.KnownAccounts(addon.Name)
	names := known
	if names == nil {
		names = []string{addon.Name}
	}
	for _, name := range names {
		account := state.Account{Namespace: cmp.Or(addon.Namespace, state.KubeSystem), Name: name}
		a.add(account, Identity{Method: policy.IRSA, RoleARN: addon.IRSARole, Addon: addon.Name, pods: policy.Pods{Accounts: known}})
	}
}

func (a *auditor) assumeAccountsOfStacks() {
	for _, stack := range a.Stacks.All() {
		isAnAddons := func(addon *state.Addon) bool { return stack.Holds(addon.IRSARole) }
		if stack.IsForServiceAccount() && stack.RoleARN != "" && stack.Role != nil && stack.Role.TrustsIRSA(a.cluster.Cluster) && !slices.ContainsFunc(a.addons, isAnAddons) {
			a.add(stack.Subject.Owner.Account(), Identity{Method: policy.IRSA, RoleARN: stack.RoleARN, isAssumed: true})
		}
	}
}

// canRead reports whether an annotation or association names a role of the cluster's own account.
func (a *auditor) canRead(arn string) bool {
	return strings.HasPrefix(arn, a.cluster.IAMARN("")) && apis.IsRoleARN(arn)
}

func (a *auditor) wantRoles(needs *state.Needs) {
	roles := map[string]bool{}
	for _, identity := range a.Identities {
		roles[identity.RoleARN], roles[identity.TargetRoleARN] = true, true
		if identity.Method == policy.IRSA && a.cluster.Issuer != "" {
			a.Providers.Want(needs, a.cluster.ProviderARN())
		}
	}
	for _, stack := range a.Stacks.All() {
		roles[stack.RoleARN] = true
		if a.canRead(stack.RoleARN) {
			a.WantRoleOf(needs, stack)
		}
	}
	for arn := range roles {
		if a.canRead(arn) && a.WantRole(needs, arn) {
			a.WantAdminPolicies(needs, a.Grants.Get(policy.RoleName(arn)).Value.Managed)
		}
	}
}

func (a *auditor) describe(identity *Identity) {
	if stack := a.stacks.Holding(identity.RoleARN); stack != nil {
		identity.Stack = stack.Name
	}
	if a.pods != nil {
		identity.Workloads = append([]state.WorkloadName{}, state.WorkloadsOf(a.pods.ByAccount[identity.account()])...)
	}
	if !a.canRead(identity.RoleARN) {
		return
	}
	if grants := a.Grants.Get(policy.RoleName(identity.RoleARN)); grants.Present {
		identity.Policies = []string{}
		for _, arn := range slices.Sorted(slices.Values(grants.Value.Managed)) {
			identity.Policies = append(identity.Policies, policy.ShortPolicyARN(arn))
		}
		for _, inline := range grants.Value.Inline {
			identity.Policies = append(identity.Policies, "inline "+strings.TrimPrefix(inline.Name, identity.Stack+"-"))
		}
	}
}
