package role

import "github.com/addonctl/addonctl/pkg/apis"

// refuseFor refuses a request that would do if its role had these grants.
func (d decision) refuseFor(message, remedy string, grants Grants) {
	d.draft.Refuse(d.Field, message, remedy)
	if d.draft.needed == nil {
		d.draft.needed = map[Subject]Grants{}
	}
	d.draft.needed[d.Subject] = grants
	d.draft.wantsYAML = append(d.draft.wantsYAML, len(d.draft.Problems)-1)
}

// suggest gives those refusals the add-on's whole identity, since a list that
// named only the roles at fault would remove the others.
func (p *Planner) suggest(requests []Request, bindings []Binding, draft *Draft) {
	if len(draft.wantsYAML) == 0 {
		return
	}
	entry := apis.Addon{Name: requests[0].Addon}
	for i, r := range requests {
		association := Describe(r.Subject, bindings[i].ARN, nil)
		grants, isAtFault := draft.needed[r.Subject]
		if stack := p.Holding(bindings[i].ARN); !isAtFault {
			if grants = r.Grants; r.Source == Recommended && stack != nil && stack.Role != nil {
				grants = stack.Role.With(grants)
			}
		}
		if !grants.empty() {
			association = withPolicies(r.Subject, grants.Policies())
		}
		if r.IRSA() {
			entry.AttachPolicyARNs, entry.AttachPolicy = association.PermissionPolicyARNs, association.PermissionPolicy
		} else {
			entry.PodIdentityAssociations = append(entry.PodIdentityAssociations, association)
		}
	}
	last := len(draft.wantsYAML) - 1
	for _, i := range draft.wantsYAML[:last] {
		draft.Problems[i].Remedy = ""
	}
	draft.Problems[draft.wantsYAML[last]].Example = apis.YAML([]apis.Addon{entry})
}
