package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// IAM's quotas. Sizes leave white space out.
const (
	maxManagedPolicies = 20
	maxInlineSize      = 10240
	maxTrustSize       = 2048
)

// grant is what one resource of a template gives to roles.
type grant struct {
	roleNames []string
	managed   []string
	inline    map[string]string

	path, trust, boundary string // only for a role
	tags                  map[string]string
}

type inlineProperties struct {
	PolicyName     string
	PolicyDocument document
}

type roleProperties struct {
	RoleName, Path, Description string
	AssumeRolePolicyDocument    document
	ManagedPolicyArns           []string
	PermissionsBoundary         *string
	Policies                    []inlineProperties
	MaxSessionDuration          json.Number
	Tags                        []tagView
}

// document is a policy, which a template may hold as an object or as text.
type document string

func (d *document) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(d))
	}
	*d = document(text)
	return nil
}

func (g grant) holders(a *Account) []*role {
	var found []*role
	for _, name := range g.roleNames {
		if ro := a.roleByName(name); ro != nil {
			found = append(found, ro)
		}
	}
	return found
}

// readGrants reads a rendered template's resources, and checks them as IAM would.
func (a *Account) readGrants(t *template, arns map[string]string, kept map[string]*role) (map[string]grant, *resourceFailure) {
	grants := map[string]grant{}
	inlineSize := map[string]int{} // by the name of each of the stack's roles
	for _, arn := range arns {
		inlineSize[lastSegment(arn)] = 0
	}
	for _, id := range sortedKeys(t.Resources) {
		var g grant
		var err error
		switch declared := t.Resources[id]; declared.Type {
		case typeRole:
			g, err = a.readRole(declared, lastSegment(arns[id]), kept[id])
		case typePolicy:
			g, err = readPolicy(declared)
		}
		if err == nil {
			err = a.checkInline(g, inlineSize)
		}
		if err != nil {
			return nil, &resourceFailure{id, t.Resources[id].Type, fmt.Sprintf("Resource handler returned message: %q", err)}
		}
		grants[id] = g
	}
	return grants, nil
}

func (a *Account) readRole(declared resource, name string, kept *role) (grant, error) {
	var p roleProperties
	if err := decodeProperties(declared, &p); err != nil {
		return grant{}, err
	}
	g := grant{
		roleNames: []string{name}, managed: p.ManagedPolicyArns, inline: map[string]string{}, tags: map[string]string{},
		path: p.Path, trust: string(p.AssumeRolePolicyDocument), boundary: valueOr(p.PermissionsBoundary, ""),
	}
	for _, policy := range p.Policies {
		g.inline[policy.PolicyName] = string(policy.PolicyDocument)
	}
	for _, tag := range p.Tags {
		g.tags[tag.Key] = tag.Value
	}
	attached := slices.Clone(g.managed)
	if p.PermissionsBoundary != nil {
		attached = append(attached, g.boundary)
	}
	if i := slices.IndexFunc(attached, func(arn string) bool { return !a.policyExists(arn) }); i >= 0 {
		return g, fmt.Errorf("policy %s does not exist or is not attachable", attached[i])
	}
	switch holder := a.roleByName(name); {
	case !isIAMName(name, maxRoleName) || strings.Contains(p.RoleName, "/"):
		return g, errors.New("the role name must be 1 to 64 letters, digits and +=,.@_-")
	case holder != nil && holder != kept:
		return g, fmt.Errorf("%s already exists", name)
	case len(slices.Compact(slices.Sorted(slices.Values(g.managed)))) < len(g.managed):
		return g, errors.New("model validation failed (#/ManagedPolicyArns: array items are not unique)")
	case len(g.managed) > maxManagedPolicies:
		return g, fmt.Errorf("cannot exceed quota for PoliciesPerRole: %d", maxManagedPolicies)
	case policySize(g.trust) > maxTrustSize:
		return g, fmt.Errorf("cannot exceed quota for ACLSizePerRole: %d", maxTrustSize)
	}
	return g, checkPolicy(g.trust, true)
}

func readPolicy(declared resource) (grant, error) {
	var p struct {
		inlineProperties
		Roles []string
	}
	err := decodeProperties(declared, &p)
	return grant{roleNames: p.Roles, inline: map[string]string{p.PolicyName: string(p.PolicyDocument)}}, err
}

// checkInline checks a grant's inline policies, and adds their size to each role's total.
func (a *Account) checkInline(g grant, sizes map[string]int) error {
	size := 0
	for _, name := range sortedKeys(g.inline) {
		if !isIAMName(name, maxPolicyName) {
			return errors.New("the policy name must be 1 to 128 letters, digits and +=,.@_-")
		}
		if err := checkPolicy(g.inline[name], false); err != nil {
			return err
		}
		size += policySize(g.inline[name])
	}
	for _, name := range g.roleNames {
		if _, known := sizes[name]; !known && a.roleByName(name) == nil {
			return fmt.Errorf("the role with name %s cannot be found", name)
		}
		if sizes[name] += size; sizes[name] > maxInlineSize {
			return fmt.Errorf("maximum policy size of %d bytes exceeded for role %s", maxInlineSize, name)
		}
	}
	return nil
}

func decodeProperties(declared resource, properties any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // it would inflate the size of a policy
	if err := encoder.Encode(declared.Properties); err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(text.String()))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(properties); err != nil {
		return fmt.Errorf("model validation failed (%w)", err)
	}
	return nil
}

func policySize(text string) int {
	size := 0
	for _, r := range text {
		if !unicode.IsSpace(r) {
			size++
		}
	}
	return size
}
