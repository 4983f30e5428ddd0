package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

const (
	// LogicalID is eksctl's name for both the role and the output that holds its ARN.
	LogicalID       = "Role1"
	roleType        = "AWS::IAM::Role"
	policyType      = "AWS::IAM::Policy"
	stackNamePrefix = "${AWS::StackName}-"
	maxPolicyName   = 128
)

type template struct {
	AWSTemplateFormatVersion string `json:",omitzero"`
	Description              string `json:",omitzero"`
	Resources                map[string]resource
	Outputs                  json.RawMessage            `json:",omitzero"`
	Metadata                 map[string]json.RawMessage `json:",omitempty"`
}

type resource struct {
	Type                                string
	Properties                          json.RawMessage
	DeletionPolicy, UpdateReplacePolicy string          `json:",omitzero"`
	DependsOn, Metadata                 json.RawMessage `json:",omitzero"`
}

type roleProperties struct {
	RoleName, PermissionsBoundary, Path   string `json:",omitzero"`
	AssumeRolePolicyDocument              apis.PolicyDocument
	ManagedPolicyArns                     []string           `json:",omitempty"`
	Policies                              []policyProperties `json:",omitempty"`
	Description, MaxSessionDuration, Tags json.RawMessage    `json:",omitzero"`
}

type policyProperties struct {
	PolicyName     any         // text, or an Fn::Sub
	Roles          []reference `json:",omitempty"`
	PolicyDocument apis.PolicyDocument
}

type reference struct{ Ref string }

func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder.Decode(into)
}

// ParseTemplate reads a stack of one role and its policies. It fails on
// anything more, which rewriting or deleting the stack would destroy.
func ParseTemplate(body string, c Cluster) (*Role, error) {
	tree, err := values.Parse(body)
	if err != nil {
		return nil, err
	}
	role := &Role{}
	if err := decodeStrictly([]byte(values.JSON(resolve(map[string]any(tree), c))), &role.template); err != nil {
		return nil, err
	}
	resources := role.template.Resources
	role.resource = resources[LogicalID]
	if role.resource.Type != roleType {
		return nil, fmt.Errorf("it has no role called %s", LogicalID)
	}
	if err := decodeStrictly(role.resource.Properties, &role.properties); err != nil {
		return nil, err
	}
	p := role.properties
	role.Name, role.Boundary, role.Trust, role.Managed = p.RoleName, p.PermissionsBoundary, p.AssumeRolePolicyDocument, p.ManagedPolicyArns
	if err := role.setOutsideTrustApart(); err != nil {
		return nil, err
	}
	for _, policy := range p.Policies {
		role.Inline = append(role.Inline, policy.inline(""))
	}
	delete(resources, LogicalID)
	for _, id := range slices.Sorted(maps.Keys(resources)) {
		var policy policyProperties
		if resources[id].Type != policyType || decodeStrictly(resources[id].Properties, &policy) != nil || !slices.Equal(policy.Roles, []reference{{LogicalID}}) {
			return nil, fmt.Errorf("it also holds %s", id)
		}
		role.Inline = append(role.Inline, policy.inline(id))
	}
	return role, nil
}

func (p policyProperties) inline(id string) Inline {
	name, isText := p.PolicyName.(string)
	if function, ok := p.PolicyName.(map[string]any); ok {
		name, _ = function["Fn::Sub"].(string)
	}
	return Inline{Name: strings.TrimPrefix(name, stackNamePrefix), ExactName: isText, Document: p.PolicyDocument, logicalID: id}
}

// NameIn returns the name that the policy has in IAM when a stack makes it.
func (p Inline) NameIn(stack string) string {
	if full := stack + "-" + p.Name; !p.ExactName && len(full) <= maxPolicyName {
		return full
	}
	return p.Name
}

// NewRole returns a role with no policies, in a template like eksctl's.
func NewRole(name, description string, trust apis.PolicyDocument) *Role {
	return &Role{
		Name: name, Trust: trust, resource: resource{Type: roleType},
		template: template{
			AWSTemplateFormatVersion: "2010-09-09", Description: description + " [created and managed by addonctl]",
			Outputs: json.RawMessage(`{"` + LogicalID + `":{"Value":{"Fn::GetAtt":"` + LogicalID + `.Arn"}}}`),
		},
	}
}

// Path returns the role's path in IAM.
func (r *Role) Path() string { return cmp.Or(r.properties.Path, "/") }

var notInLogicalID = regexp.MustCompile(`[^A-Za-z0-9]`)

// Template returns the template of a stack that holds the role.
func (r *Role) Template(stack string) string {
	whole, properties, role := r.template, r.properties, r.resource
	properties.RoleName, properties.PermissionsBoundary, properties.AssumeRolePolicyDocument = r.Name, r.Boundary, r.wholeTrust()
	whole.Metadata = r.metadata()
	properties.ManagedPolicyArns, properties.Policies = r.Managed, nil
	role.Properties = json.RawMessage(values.JSON(properties))
	whole.Resources = map[string]resource{LogicalID: role}

	for _, policy := range r.Inline {
		id := cmp.Or(policy.logicalID, notInLogicalID.ReplaceAllString(policy.Name, ""), defaultPolicyName)
		for whole.Resources[id].Type != "" {
			id += "X"
		}
		var name any = policy.Name
		if policy.NameIn(stack) != policy.Name {
			name = map[string]string{"Fn::Sub": stackNamePrefix + policy.Name}
		}
		whole.Resources[id] = resource{Type: policyType, Properties: json.RawMessage(values.JSON(
			policyProperties{PolicyName: name, Roles: []reference{{LogicalID}}, PolicyDocument: policy.Document}))}
	}
	return values.JSON(whole)
}
