package plan

import (
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// StackFinder returns the stack whose policies should be spelled out for a role, or nil to name the role by its ARN.
type StackFinder func(roleARN string) *state.Stack

func noStack(string) *state.Stack { return nil }

// DescribeAddon writes a live add-on as an entry that changes nothing, without its tags.
func DescribeAddon(live *state.Addon, stackOf StackFinder) apis.Addon {
	entry := apis.Addon{Name: live.Name, Version: string(live.Version), ConfigurationValues: apis.Text(live.Values)}
	for _, association := range live.Associations {
		entry.PodIdentityAssociations = append(entry.PodIdentityAssociations, describeAssociationRole(state.AddonID(live.Name), association, stackOf))
	}
	if live.IRSARole != "" && len(live.Associations) == 0 {
		setIRSAFields(&entry, describeRole(state.IRSASubject(live.Name), live.IRSARole, stackOf))
	}
	return entry
}

// DescribeAssociation writes a live standalone association as an entry that changes nothing, without its tags.
func DescribeAssociation(live *state.Association, stackOf StackFinder) apis.Association {
	entry := describeAssociationRole(live.ID(), live, stackOf)
	entry.TargetRoleARN, entry.Policy = live.TargetRoleARN, apis.Text(live.Policy)
	if live.DisableSessionTags {
		entry.DisableSessionTags = new(true)
	}
	return entry
}

func describeAssociationRole(owner state.ID, live *state.Association, stackOf StackFinder) apis.Association {
	entry := describeRole(state.PodSubject(owner, live.ServiceAccount), live.RoleARN, stackOf)
	entry.Namespace, entry.ServiceAccountName = live.Namespace, live.ServiceAccount
	return entry
}

// describeRole writes a role in the fields of an association.
func describeRole(subject state.Subject, arn string, stackOf StackFinder) apis.Association {
	stack := stackOf(arn)
	if !stack.Serves(subject) || stack.Role == nil || !stack.Updatable() {
		return apis.Association{RoleARN: arn}
	}
	fields := describeGrants(stack.Role.Grants)
	fields.RoleName, fields.PermissionsBoundaryARN = stack.Role.Name, stack.Role.Boundary
	return fields
}

func describeGrants(grants policy.Grants) apis.Association {
	policies := grants.Policies()
	return apis.Association{PermissionPolicyARNs: policies.ARNs, PermissionPolicy: policies.Inline, PermissionPolicyName: policies.InlineName}
}

func setIRSAFields(entry *apis.Addon, role apis.Association) {
	entry.ServiceAccountRoleARN, entry.PermissionsBoundary = role.RoleARN, role.PermissionsBoundaryARN
	entry.AttachPolicyARNs, entry.AttachPolicy = role.PermissionPolicyARNs, role.PermissionPolicy
}

// suggestedEntry lists the policies that would lift some refusals. It names
// every role of the add-on, since a list of only those at fault would remove the others.
func suggestedEntry(addon string, roles []*roleDraft) apis.Addon {
	entry := apis.Addon{Name: addon}
	for _, r := range roles {
		grants := r.grants
		if r.neededGrants != nil {
			grants = *r.neededGrants
		} else if r.wanted != nil {
			grants = r.wanted.Union(grants)
		}
		fields := apis.Association{RoleARN: r.binding.ARN}
		if !grants.Empty() {
			fields = describeGrants(grants)
			fields.PermissionPolicyName = "" // a live policy's name may start with that of the old stack
		}
		if r.Method == policy.IRSA {
			setIRSAFields(&entry, fields)
			continue
		}
		fields.Namespace, fields.ServiceAccountName = r.pods.Namespace, r.ServiceAccount
		entry.PodIdentityAssociations = append(entry.PodIdentityAssociations, fields)
	}
	return entry
}
