package state

import (
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/cfn"
)

const (
	// TagPreserved is on the stack of a role that another add-on's pods kept when that add-on was deleted with --preserve.
	TagPreserved = "addonctl.io/preserved-for"

	// tagOldStack starts the key of a tag on an add-on or association. Its value names a
	// stack that is still to be deleted, and that a later run could not find by the usual names.
	tagOldStack = "addonctl.io/old-stack-"
)

// OldStackTag returns the key of the tag that remembers a stack.
func OldStackTag(stack string) string { return tagOldStack + values.Hash(stack)[:hashLength] }

// IsOldStackTag reports whether a tag remembers a stack.
func IsOldStackTag(key string) bool { return strings.HasPrefix(key, tagOldStack) }

// OldStacks returns the stacks that some tags remember.
func OldStacks(tags map[string]string) (names []string) {
	for key, value := range tags {
		if key == OldStackTag(value) {
			names = append(names, value)
		}
	}
	return names
}

// Stack is a CloudFormation stack that may hold a role.
type Stack struct {
	cfn.Stack
	// Subject is nil unless the stack has the tags of one of this cluster's roles.
	Subject *Subject
	// RoleARN is "" while the stack has no role.
	RoleARN string
	// Role is what the template declares. It is nil if Subject is, or if TemplateError says what is wrong.
	Role          *policy.Role
	TemplateError error
}

// BelongsTo reports whether the stack was made for something of this cluster.
// A service account's stack belongs to its association too, since a move to pod identity keeps the role.
func (s *Stack) BelongsTo(owner ID) bool {
	return s != nil && s.Subject != nil && slices.Contains(s.Subject.owners(), owner)
}

func (s Subject) owners() []ID {
	if s.Owner.Kind == KindServiceAccount {
		return []ID{s.Owner, s.Owner.Account().AssociationID()}
	}
	return []ID{s.Owner}
}

// IsForServiceAccount reports whether the stack was made for an entry under iam.serviceAccounts.
func (s *Stack) IsForServiceAccount() bool {
	return s != nil && s.Subject != nil && s.Subject.Owner.Kind == KindServiceAccount
}

// TaggedOwners returns those of the stack's owners that its tags name. During a move to pod identity there are two.
func (s *Stack) TaggedOwners() []ID {
	return slices.DeleteFunc(s.Subject.owners(), func(id ID) bool { return s.IsForServiceAccount() && s.Tags[NameTag(id.Kind)] == "" })
}

// Serves reports whether a subject's policies can be kept in the stack. An IRSA
// stack serves its owner's associations too, because a move to pod identity can keep the role there.
func (s *Stack) Serves(subject Subject) bool {
	return s.BelongsTo(subject.Owner) && (s.Subject.Method == policy.IRSA || *s.Subject == subject)
}

// Holds reports whether the stack made a role.
func (s *Stack) Holds(arn string) bool {
	return s != nil && s.RoleARN != "" && policy.KeyOf(s.RoleARN) == policy.KeyOf(arn)
}

// MadeByAddonctl reports whether addonctl created the stack, rather than eksctl.
func (s *Stack) MadeByAddonctl() bool { return s.Tags[tagVersion] == ourVersion }

// StackIndex finds this cluster's role stacks among those that were read.
type StackIndex struct {
	byRole  map[policy.Key]*Stack
	byOwner map[ID][]*Stack
}

// IndexStacks indexes the stacks that the snapshot has now.
func (s *Snapshot) IndexStacks() StackIndex {
	index := StackIndex{map[policy.Key]*Stack{}, map[ID][]*Stack{}}
	for _, stack := range s.Stacks.All() {
		// An alias finds the same stack under a second name.
		if stack.Subject == nil || slices.ContainsFunc(index.byOwner[stack.Subject.Owner], func(known *Stack) bool { return known.ID == stack.ID }) {
			continue
		}
		for _, owner := range stack.Subject.owners() {
			index.byOwner[owner] = append(index.byOwner[owner], stack)
		}
		if stack.RoleARN != "" {
			index.byRole[policy.KeyOf(stack.RoleARN)] = stack
		}
	}
	return index
}

// Of returns the stacks that belong to an owner, sorted by name.
func (i StackIndex) Of(owner ID) []*Stack {
	return slices.SortedFunc(slices.Values(i.byOwner[owner]), func(a, b *Stack) int { return strings.Compare(a.Name, b.Name) })
}

// Holding returns the stack that made a role, or nil.
func (i StackIndex) Holding(arn string) *Stack { return i.byRole[policy.KeyOf(arn)] }
