package plan

import (
	"cmp"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// roleSource is where a request's role comes from.
type roleSource int

const (
	// currentRole is the role that the subject has, with the policies that it has.
	currentRole roleSource = iota
	// usersRole is named by its ARN, and is never modified.
	usersRole
	// listedPolicies is a role of ours with exactly the file's policies.
	listedPolicies
	// defaultPolicies is a role of ours with at least the policies that AWS recommends.
	defaultPolicies
)

// roleRequest is what one subject needs of its role.
type roleRequest struct {
	state.Subject
	pods policy.Pods
	// field is the path of what asked for the role.
	field  string
	source roleSource
	arn    string        // of a usersRole
	grants policy.Grants // of listedPolicies or defaultPolicies
	// name and boundary are kept if "". boundary may be apis.None.
	name, boundary string
	tags           map[string]string
	// actions are those that the pods cannot work without. needsNewActions says that their present version needs fewer.
	actions         []string
	needsNewActions bool

	// current is the role that the subject is bound to, and others are those of its add-on's other bindings.
	current string
	others  []string
	// replaces is the role that the subject's pods run on, by either method.
	replaces string
	// upgrading says that the add-on's version changes in this run.
	upgrading bool

	cluster policy.Cluster
	// isRoleOnly says that the subject's own service account need not be one that the role trusts.
	isRoleOnly bool
	// mayAdopt says that an association may use its service account's stack, and adopted is that stack if it is to.
	mayAdopt bool
	adopted  *state.Stack
	// narrowed, if set, takes from a role the IRSA trust that is to go in the end.
	narrowed func(*policy.Role) *policy.Role

	roleChoice
}

// associationRequest reads an association's role fields. One that names no role keeps the role that it has.
func associationRequest(owner state.ID, field string, a apis.Association, c *state.Cluster) *roleRequest {
	r := &roleRequest{Subject: state.PodSubject(owner, a.ServiceAccountName), field: field, name: a.RoleName, boundary: a.PermissionsBoundaryARN, tags: a.Tags}
	r.setSource(a.RoleARN, a.Policies(), c)
	return r
}

func (r *roleRequest) setSource(arn string, policies apis.Policies, c *state.Cluster) {
	r.cluster = c.Cluster
	switch {
	case arn != "":
		r.source, r.arn = usersRole, arn
	case policies.Declared():
		r.source, r.grants = listedPolicies, policy.GrantsOf(policies, c.Cluster)
	}
}

func (r *roleRequest) associationID() state.ID {
	return state.AssociationID(r.pods.Namespace, r.ServiceAccount)
}

func (r *roleRequest) isNewAssociation() bool {
	return r.Method == policy.PodIdentity && r.current == ""
}

// canCreate reports whether the request says enough to make a role from.
func (r *roleRequest) canCreate() bool {
	return r.source == defaultPolicies || r.source == listedPolicies && !r.grants.Empty()
}

// shares reports whether another of the add-on's bindings uses a stack's role.
func (r *roleRequest) shares(stack *state.Stack) bool {
	return slices.ContainsFunc(r.others, stack.Holds)
}

func (r *roleRequest) runsOn(stack *state.Stack) bool {
	return stack.Holds(r.current) || r.shares(stack)
}

// wantedOf returns what a stack's role should become.
func (r *roleRequest) wantedOf(stack *state.Stack) *policy.Role {
	grants := stack.Role.Grants
	switch {
	case r.source == listedPolicies:
		grants = r.grants
	case r.source == defaultPolicies && (r.upgrading || !stack.Holds(r.current)):
		grants = grants.Union(r.grants)
	}
	wanted := stack.Role.WithGrants(grants).WithBoundary(r.boundaryOver(stack.Role.Boundary))
	if stack.IsForServiceAccount() && r.source == listedPolicies && !r.isTrustedBy(wanted) {
		return wanted.TrustingAlso(r.pods, r.cluster)
	}
	return wanted
}

// isTrustedBy reports whether a service account's role needs no new trust statement for the request.
func (r *roleRequest) isTrustedBy(role *policy.Role) bool {
	switch {
	case r.Method == policy.PodIdentity:
		return role.TrustsPodIdentity()
	case r.pods.AccountPattern != "":
		return slices.Contains(role.IRSASubjects(r.cluster), irsaSubject(r.pods.Namespace, r.pods.AccountPattern))
	case r.isRoleOnly:
		return role.TrustsIRSA(r.cluster)
	}
	return role.TrustsAccount(r.pods.Namespace, r.ServiceAccount, r.cluster)
}

func (r *roleRequest) boundaryOver(existing string) string {
	if r.boundary == apis.None {
		return ""
	}
	return cmp.Or(r.boundary, existing)
}

// boundaryKey is the field of the file that holds the boundary.
func (r *roleRequest) boundaryKey() string {
	if r.Owner.Kind == state.KindAssociation {
		return "permissionsBoundaryARN"
	}
	return "permissionsBoundary"
}

// keepsDeadCredentials reports whether its pods go on with a deleted role's credentials, since the new role has the same ARN.
func (r *roleRequest) keepsDeadCredentials() bool {
	return r.isGone && r.stack.Role.Name != "" && r.runsOn(r.stack)
}
