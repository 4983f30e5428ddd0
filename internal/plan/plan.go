// Package plan decides what it takes to make a cluster match a config. It makes no call.
//
// [Needs] lists the facts that a snapshot still lacks, and [Build] turns a complete
// snapshot into a [Plan]. Both start by resolving each entry of the config: which
// version it means, and which stack holds each of its roles. [CanDeleteRole] is the
// one place that decides whether a role may go.
package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// Plan is all that a run will do to one cluster.
type Plan struct {
	Input
	Cluster *state.Cluster
	// Changes has an entry for all that the config lists, in its order, and then for what is pruned.
	Changes  []*Change
	Warnings []string
	// NewRoles are those that it makes under a name from the file.
	NewRoles []NamedRole

	// before holds, by cluster, who used which role before the run. It is read only if something may be deleted.
	before map[string]map[state.ID]userBefore
	// reviewed is set if the plan was saved, and so may not grow.
	reviewed map[state.ID]Progress
}

// NamedRole is a role's name, with the field that gives it.
type NamedRole struct{ Name, Field string }

// Pending reports whether the plan writes anything.
func (p *Plan) Pending() bool {
	return slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Action != None })
}

// Action is what happens to an add-on, association or service account as a whole.
type Action string

// The actions.
const (
	None   Action = "none"
	Create Action = "create"
	Update Action = "update"
	Remove Action = "delete"
)

// Change is the work on one add-on, standalone association or service account.
type Change struct {
	ID       state.ID
	Action   Action
	Diff     []Line
	Warnings []string
	// DependsOn are the changes that must succeed first.
	DependsOn []state.ID
	Agent     AgentNeed

	Roles RoleSteps
	Steps Steps
	Pods  PodSteps
	// Bound are the roles that its pods get.
	Bound []BoundRole

	// rolesBefore are the roles that it names now, and rolesAfter the existing ones that it will name.
	rolesBefore, rolesAfter []policy.Key
	// mayChange says that it may look different as a user of roles once the run has ended.
	mayChange bool
	progress  Progress
	shared    shared
}

// Steps is the work on the thing itself: an *AddonSteps, *AssociationSteps or *ServiceAccountSteps.
type Steps interface {
	// Writes reports whether there is anything to send.
	Writes() bool
	action() Action
	// userAfter returns what a user will be once the steps have succeeded, and whether it will exist.
	userAfter(user state.User, now time.Time) (state.User, bool)
}

// RoleSteps is the work on the roles of one change, in order.
type RoleSteps struct {
	// Busy stacks must become idle, and then the change is planned again.
	Busy   []*state.Stack
	Repair []Repair
	// DeleteFirst are stacks that must go so that new ones can have their names.
	DeleteFirst []Retirement
	Grant       []StackWrite
	// Bind names the stacks whose roles are about to be bound, which must still exist then.
	Bind []string
	// Revoke, Narrow and Retire come only once the pods have switched and are healthy.
	Revoke []StackWrite
	Narrow *Narrowing
	Retire []Retirement
	// RevokeAfter are other add-ons whose pods run on a role of Revoke, and have to be healthy first.
	RevokeAfter []state.ID
	// Kept has the warning for each stack, trust or policy that stays.
	Kept []string
}

func (s RoleSteps) empty() bool {
	return len(s.Busy)+len(s.Repair)+len(s.DeleteFirst)+len(s.Grant)+len(s.Revoke)+len(s.Retire) == 0 && s.Narrow == nil
}

// StackWrite creates a stack, or updates Before.
type StackWrite struct {
	Name   string
	Before *state.Stack
	// Role and Definition are empty if only Protection changes.
	Role *policy.Role
	cfn.Definition
	Protection *bool
}

// Binding is the role that pods will get. ARN is "" until a new Stack has made the role.
type Binding struct {
	ARN   string `json:"arn"`
	Stack string `json:"stack,omitzero"`
}

// BoundRole is one role of an add-on or association.
type BoundRole struct {
	Method policy.Method `json:"method"`
	// ServiceAccount is "" for an add-on's IRSA role.
	ServiceAccount string `json:"serviceAccount,omitzero"`
	Binding
}

// newRoleLabel names a role whose ARN is not known yet.
const newRoleLabel = "the new role"

func (b Binding) label() string {
	if b.ARN == "" && b.Stack != "" {
		return newRoleLabel
	}
	return policy.ShortARN(b.ARN)
}

// target is the same before and after the stack has made the role.
func (b Binding) target() string { return cmp.Or(b.Stack, b.ARN) }

// is reports whether the binding is to a role that exists now. The zero Binding is "".
func (b Binding) is(arn string) bool { return b.ARN == arn && (arn != "" || b.Stack == "") }
