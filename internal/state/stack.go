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

// BelongsTo reports whether the stack was made for an add-on or standalone association of this cluster.
func (s *Stack) BelongsTo(owner ID) bool {
	return s != nil && s.Subject != nil && s.Subject.Owner == owner
}

// Serves reports whether a subject's policies can be kept in the stack. An add-on's
// IRSA stack serves its associations too, because eksctl's migration keeps the role there.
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
		index.byOwner[stack.Subject.Owner] = append(index.byOwner[stack.Subject.Owner], stack)
		if stack.RoleARN != "" {
			index.byRole[policy.KeyOf(stack.RoleARN)] = stack
		}
	}
	return index
}

// Of returns the stacks of an add-on or standalone association, sorted by name.
func (i StackIndex) Of(owner ID) []*Stack {
	return slices.SortedFunc(slices.Values(i.byOwner[owner]), func(a, b *Stack) int { return strings.Compare(a.Name, b.Name) })
}

// Holding returns the stack that made a role, or nil.
func (i StackIndex) Holding(arn string) *Stack { return i.byRole[policy.KeyOf(arn)] }
