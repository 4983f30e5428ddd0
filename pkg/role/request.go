package role

import (
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// Source is where a request's role comes from.
type Source int

// The sources of a role.
const (
	// Kept is the role that the subject has, with the policies that it has.
	Kept Source = iota
	// Own is a role that the user made, which is never modified.
	Own
	// Listed is a role of ours with exactly the file's policies.
	Listed
	// Recommended is a role of ours with at least AWS's defaults.
	Recommended
)

// Request is what one subject needs of its role.
type Request struct {
	Subject
	// Field is the path of what asked for the role.
	Field  string
	Source Source
	ARN    string // of an Own role
	Grants Grants // of a Listed or Recommended one
	// Name and Boundary are kept if "". Boundary may be apis.None.
	Name, Boundary string
	Tags           map[string]string

	// Accounts are the service accounts that an IRSA role must admit; nil if unknown.
	Accounts []string
	// AccountPattern, if set, is what a new IRSA role admits in their place.
	AccountPattern string
	NoSessionTags  bool
	// Needs are actions without which the add-on's next version cannot start.
	Needs []string

	// Current is the role that the subject is bound to, and Others are those of its add-on's other bindings.
	Current string
	Others  []string
	// Replaces is the role that the subject's pods run on, through either kind of identity.
	Replaces string
	// Upgrading says that the add-on's version changes in this run.
	Upgrading bool
	// Unsettled says that pods of an earlier rollout may still be running.
	Unsettled bool
}

// NewRequest reads an association's role fields. An association that names no role keeps the one it has.
func NewRequest(subject Subject, field string, a apis.Association, c *cluster.Cluster) Request {
	r := Request{Subject: subject, Field: field, Name: a.RoleName, Boundary: a.PermissionsBoundaryARN, Tags: a.Tags}
	return r.From(a.RoleARN, a.Policies(), c)
}

// From sets the request's source by what a file says.
func (r Request) From(arn string, policies apis.Policies, c *cluster.Cluster) Request {
	switch {
	case arn != "":
		r.Source, r.ARN = Own, arn
	case policies.Declared():
		r.Source, r.Grants = Listed, GrantsOf(policies, c)
	}
	return r
}

// onlyAmends reports whether the request can change a role of ours but not make one.
func (r Request) onlyAmends() bool { return r.Source == Kept || r.Source == Listed && r.Grants.empty() }

// asksNothing reports whether there is no need to look at the role at all.
func (r Request) asksNothing() bool { return r.Source == Kept && r.Boundary == "" && r.Needs == nil }

func (r Request) sharedIn(stack *Stack) bool { return slices.ContainsFunc(r.Others, stack.Holds) }

func (r Request) runsOn(stack *Stack) bool { return stack.Holds(r.Current) || r.sharedIn(stack) }

// Describe writes a subject's role as the fields of an association: by its
// policies if the stack, which may be nil, can keep them, or else by its ARN.
func Describe(subject Subject, arn string, stack *Stack) apis.Association {
	if !stack.Serves(subject) || stack.Role == nil || !stack.Updatable() {
		return apis.Association{Namespace: subject.Namespace, ServiceAccountName: subject.ServiceAccount, RoleARN: arn}
	}
	association := withPolicies(subject, stack.Role.Policies())
	association.RoleName, association.PermissionsBoundaryARN = stack.Role.Name, stack.Role.Boundary
	return association
}

func withPolicies(subject Subject, policies apis.Policies) apis.Association {
	return apis.Association{
		Namespace: subject.Namespace, ServiceAccountName: subject.ServiceAccount,
		PermissionPolicyARNs: policies.ARNs, PermissionPolicy: policies.Inline, PermissionPolicyName: policies.InlineName,
	}
}
