package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// ServiceAccount is a service account that has an IRSA role, or a stack for one, and is not an add-on's own.
type ServiceAccount struct {
	state.Account
	// Stack is nil if it has none. Live is nil if it does not exist, or could not be read.
	Stack *state.Stack
	Live  *state.ServiceAccount
}

// RoleARN is the role of its stack, or else the one that it is annotated with.
func (a ServiceAccount) RoleARN() string {
	if a.Stack != nil {
		return a.Stack.RoleARN
	}
	return a.Live.Role()
}

// ServiceAccounts returns those that match, sorted, and notes on what could not be read.
func ServiceAccounts(s *state.Snapshot, needs *state.Needs, filter Filter) (found []ServiceAccount, notes []string) {
	addons := allAddons(s, needs)
	live, _ := s.ServiceAccounts.Want(needs, cmp.Or(filter.Namespace, state.AllNamespaces))
	denied := wantRoleStacks(s, needs)
	if !needs.Met() {
		return nil, nil
	}
	if live.Denied != nil {
		notes = append(notes, fmt.Sprintf("service accounts are known only from their stacks, because %v. To let addonctl read them, %s", live.Denied, plan.RemedyReadAccess))
	}
	if denied != nil {
		notes = append(notes, fmt.Sprintf("roles are named by their ARNs, because %v", denied))
	}
	byAccount := map[state.Account]ServiceAccount{}
	for account, annotated := range live.Value {
		if annotated.Role() != "" && addonOf(annotated, addons) == nil {
			byAccount[account] = ServiceAccount{Account: account, Live: annotated}
		}
	}
	for _, stack := range s.Stacks.All() {
		// A role that has stopped trusting IRSA is its association's alone.
		if stack.IsForServiceAccount() && (stack.Role == nil || stack.Role.TrustsIRSA(s.Cluster().Cluster) || !slices.Contains(stack.TaggedOwners(), stack.Subject.Owner.Account().AssociationID())) {
			account := stack.Subject.Owner.Account()
			byAccount[account] = ServiceAccount{Account: account, Stack: stack, Live: live.Value[account]}
		}
	}
	found = slices.SortedFunc(maps.Values(byAccount), func(a, b ServiceAccount) int { return state.Compare(a.ID(), b.ID()) })
	return slices.DeleteFunc(found, func(a ServiceAccount) bool { return !filter.matches(a.Account) }), notes
}

func allAddons(s *state.Snapshot, needs *state.Needs) (addons []*state.Addon) {
	names, _ := s.AddonNames.Require(needs, s.Name)
	for _, name := range names {
		if addon, _ := s.Addons.Require(needs, name); addon != nil {
			addons = append(addons, addon)
		}
	}
	return addons
}

// eksManager is the name under which Kubernetes records what EKS has set.
const eksManager = "eks"

// addonOf returns the add-on that annotated a service account with its IRSA role, or nil.
func addonOf(account *state.ServiceAccount, addons []*state.Addon) *state.Addon {
	for _, addon := range addons {
		isTheirs := addon.MayRunAs(account.Account) || slices.Contains(account.Annotations.Managers[apis.RoleAnnotation], eksManager)
		if isTheirs && addon.IRSARole == account.Role() {
			return addon
		}
	}
	return nil
}

// addServiceAccount adds an entry that changes nothing.
func (e *Exported) addServiceAccount(a ServiceAccount, wasRead bool, cluster policy.Cluster) {
	entry := apis.ServiceAccount{Metadata: apis.ObjectMeta{Namespace: a.Namespace, Name: a.Name}}
	stack, annotation := a.Stack, a.Live.Role()
	switch {
	case stack != nil && stack.Role != nil && stack.Updatable() && stack.Role.TrustsIRSA(cluster):
		e.describeStack(&entry, stack, cluster)
		isOurs := stack.Holds(annotation) && annotation == stack.RoleARN && a.Live.RoleIsOurs()
		entry.RoleOnly = wasRead && !isOurs || entry.SubjectPattern == "" && !stack.Role.TrustsAccount(a.Namespace, a.Name, cluster)
		if annotation != "" && !stack.Holds(annotation) {
			e.note("%s: it is annotated with %s and not with the role of its stack, so it is roleOnly", a.Account, annotation)
		}
	case apis.IsRoleARN(annotation):
		entry.AttachRoleARN = annotation
	case annotation != "":
		e.note("%s: its annotation is not a role's ARN, so it is left out", a.Account)
		return
	default:
		e.note("%s: its stack %s is %s, and holds no role that a file could describe, so it is left out", a.Account, stack.Name, stack.Status)
		return
	}
	if a.Live != nil && !entry.RoleOnly {
		entry.Metadata.Labels, entry.Metadata.Annotations = e.ownFields(a.Live.Labels), e.ownFields(a.Live.Annotations)
	}
	e.Config.IAM.ServiceAccounts = append(e.Config.IAM.ServiceAccounts, entry)
}

func (e *Exported) describeStack(entry *apis.ServiceAccount, stack *state.Stack, cluster policy.Cluster) {
	policies := stack.Role.Policies()
	entry.AttachPolicyARNs, entry.AttachPolicy = policies.ARNs, policies.Inline
	entry.RoleName, entry.PermissionsBoundary = stack.Role.Name, stack.Role.Boundary
	tags := maps.Clone(stack.Tags)
	maps.DeleteFunc(tags, func(key, _ string) bool { return state.IsEksctlTag(key) })
	entry.Tags = e.tagsOf(tags)
	if subjects := stack.Role.IRSASubjects(cluster); len(subjects) == 1 {
		pattern, isInNamespace := strings.CutPrefix(subjects[0], entry.Namespace()+":")
		if isInNamespace && pattern != entry.Metadata.Name {
			entry.SubjectPattern = pattern
		}
	}
}

func (e *Exported) ownFields(fields state.Fields) map[string]string {
	ours := fields.Ours()
	delete(ours, apis.RoleAnnotation)
	delete(ours, state.LabelManagedBy)
	return e.tagsOf(ours)
}
