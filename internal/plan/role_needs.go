package plan

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// requirement says whether a denied read ends the run.
type requirement bool

const (
	required requirement = true
	optional requirement = false
)

// want reports whether the table has all the keys, and adds the others to the needs.
func want[K comparable, V any](needs *state.Needs, table *state.Table[K, V], how requirement, keys ...K) bool {
	ready := true
	for _, key := range keys {
		var ok bool
		if how == required {
			_, ok = table.Require(needs, key)
		} else {
			_, ok = table.Want(needs, key)
		}
		ready = ready && ok
	}
	return ready
}

func (p *planner) stackNames(subjects []state.Subject) (names []string) {
	for _, subject := range subjects {
		names = append(names, subject.StackNames(p.snapshot.Name)...)
	}
	return names
}

func (p *planner) wantStacks(names []string, how requirement) bool {
	return want(p.needs, &p.snapshot.Stacks, how, names...)
}

// wantStacksOf asks for the stacks that are named after some subjects, and then for any others that made some roles.
func (p *planner) wantStacksOf(subjects []state.Subject, roles []string, how requirement) bool {
	if !p.wantStacks(p.stackNames(subjects), how) {
		return false
	}
	ready := true
	for _, arn := range roles {
		if arn == "" || p.stacks.Holding(arn) != nil {
			continue
		}
		if !want(p.needs, &p.snapshot.StackOfRole, how, policy.RoleName(arn)) {
			ready = false
		} else if name := p.snapshot.StackOfRole.Get(policy.RoleName(arn)).Value; name != "" {
			ready = p.wantStacks([]string{name}, how) && ready
		}
	}
	return ready
}

// wantLiveRoles asks for roles as IAM has them. It is also called as soon as a role is likely to be compared, to save a round of calls.
func (p *planner) wantLiveRoles(arns ...string) bool {
	ready := true
	for _, arn := range arns {
		ready = (!apis.IsRoleARN(arn) || p.snapshot.WantRole(p.needs, arn)) && ready
	}
	return ready
}

func (p *planner) wantProvider() bool {
	return p.cluster.Issuer == "" || want(p.needs, &p.snapshot.Providers, optional, p.cluster.ProviderARN())
}

func (p *planner) provider() state.Fact[struct{}] {
	if p.cluster.Issuer == "" {
		return state.Fact[struct{}]{}
	}
	return p.snapshot.Providers.Get(p.cluster.ProviderARN())
}

// wantIAM asks for every IAM resource that a request mentions. It does not try to tell which check will use which.
func (p *planner) wantIAM(r *roleRequest) bool {
	s, before := p.snapshot, len(p.needs.Missing)
	if r.Method == policy.IRSA {
		p.wantProvider()
	}
	want(p.needs, &s.Roles, optional, nonEmpty(policy.RoleName(r.arn), r.name)...)
	want(p.needs, &s.Policies, optional, append(nonEmpty(r.boundaryOver("")), r.grants.Managed...)...)
	s.WantAdminPolicies(p.needs, r.grants.Managed)
	if arn := r.binding.ARN; p.isInAccount(arn) && !r.binding.is(r.current) {
		live, _ := s.Grants.Want(p.needs, policy.RoleName(arn))
		s.WantAdminPolicies(p.needs, live.Value.Managed)
	}
	if r.source == defaultPolicies {
		want(p.needs, &s.Grants, optional, nonEmpty(policy.RoleName(r.replaces))...)
	}
	if r.actions != nil && want(p.needs, &s.Grants, optional, nonEmpty(policy.RoleName(r.binding.ARN))...) {
		grants, _ := p.grantsAfter(r)
		want(p.needs, &s.PolicyDocuments, optional, grants.Managed...)
	}
	return len(p.needs.Missing) == before
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// grantsAfter returns the policies that the request's role will have, those added by hand too, as far as they could be read.
func (p *planner) grantsAfter(r *roleRequest) (policy.Grants, *state.Denial) {
	if r.binding.ARN == "" {
		return r.grants, nil
	}
	live, stack := p.snapshot.Grants.Get(policy.RoleName(r.binding.ARN)), p.stacks.Holding(r.binding.ARN)
	if stack == nil || stack.Role == nil {
		return live.Value, live.Denied
	}
	return cmp.Or(r.wanted, stack.Role).Union(stack.Role.DriftOf(&policy.Role{Grants: live.Value}, stack.Name, p.cluster.Cluster).AddedGrants), nil
}
