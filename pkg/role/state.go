package role

import (
	"maps"
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// State is what an Observer read.
type State struct {
	Cluster *cluster.Cluster

	stacks    map[string]*Stack // by the name that was looked up
	byRole    map[string]*Stack
	byOwner   map[string][]*Stack
	roles     map[string]Fact[Live]
	grants    map[string]Fact[Grants]
	policies  map[string]Fact[string]
	documents map[string]Fact[apis.PolicyDocument]
	providers map[string]Fact[struct{}]
}

// State returns what was read. No read may still be under way.
func (o *Observer) State(of *cluster.Cluster) *State {
	s := &State{
		Cluster: of, stacks: o.stacks.Values(), byRole: map[string]*Stack{}, byOwner: map[string][]*Stack{},
		roles: o.roles.Values(), grants: o.grants.Values(), policies: o.policies.Values(),
		documents: o.documents.Values(), providers: o.providers.Values(),
	}
	for _, name := range slices.Sorted(maps.Keys(s.stacks)) {
		stack := s.stacks[name]
		if stack == nil || stack.Subject == nil {
			continue
		}
		owner := stack.Subject.Owner()
		// An alias finds the same stack under a second name.
		if !slices.ContainsFunc(s.byOwner[owner], func(known *Stack) bool { return known.ID == stack.ID }) {
			s.byOwner[owner] = append(s.byOwner[owner], stack)
		}
		if stack.ARN != "" {
			s.byRole[Key(stack.ARN)] = stack
		}
	}
	return s
}

// StacksOf returns our stacks for an add-on or a standalone association, sorted by name.
func (s *State) StacksOf(owner string) []*Stack { return s.byOwner[owner] }

// Owners lists, sorted, all that one of our stacks was made for.
func (s *State) Owners() []string { return slices.Sorted(maps.Keys(s.byOwner)) }

// Holding returns the stack of ours that made a role, or nil.
func (s *State) Holding(arn string) *Stack { return s.byRole[Key(arn)] }

// Provider says whether the cluster has an OIDC provider. It counts as denied if no one asked.
func (s *State) Provider() Fact[struct{}] {
	if s.Cluster.Issuer == "" {
		return Fact[struct{}]{}
	}
	fact, asked := s.providers[providerARN(s.Cluster)]
	fact.Denied = fact.Denied || !asked
	return fact
}
