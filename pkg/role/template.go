package role

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/values"
)

const (
	// logicalID is eksctl's name for both the role and the output that holds its ARN.
	logicalID       = "Role1"
	roleType        = "AWS::IAM::Role"
	policyType      = "AWS::IAM::Policy"
	stackNamePrefix = "${AWS::StackName}-"
	maxPolicyName   = 128
)

// Role is what a stack says of its role.
type Role struct {
	// Name is "" if CloudFormation chooses it.
	Name     string
	Boundary string
	Trust    apis.PolicyDocument
	Grants

	// All else in the template is carried through an update untouched.
	frame      template
	resource   resource
	properties roleProperties
}

type template struct {
	AWSTemplateFormatVersion string `json:",omitzero"`
	Description              string `json:",omitzero"`
	Resources                map[string]resource
	Outputs, Metadata        json.RawMessage `json:",omitzero"`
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

// parseTemplate reads a stack of one role and its policies. It fails on
// anything more, which rewriting or deleting the stack would destroy.
func parseTemplate(body string, c *cluster.Cluster) (*Role, error) {
	tree, err := values.Parse(body)
	if err != nil {
		return nil, err
	}
	role := &Role{}
	if err := decodeStrictly([]byte(values.JSON(resolve(map[string]any(tree), c))), &role.frame); err != nil {
		return nil, err
	}
	resources := role.frame.Resources
	if role.resource = resources[logicalID]; role.resource.Type != roleType {
		return nil, fmt.Errorf("it has no role called %s", logicalID)
	}
	if err := decodeStrictly(role.resource.Properties, &role.properties); err != nil {
		return nil, err
	}
	p := role.properties
	role.Name, role.Boundary, role.Trust, role.Managed = p.RoleName, p.PermissionsBoundary, p.AssumeRolePolicyDocument, p.ManagedPolicyArns
	for _, policy := range p.Policies {
		role.Inline = append(role.Inline, policy.inline(""))
	}
	delete(resources, logicalID)
	for _, id := range slices.Sorted(maps.Keys(resources)) {
		var policy policyProperties
		if resources[id].Type != policyType || decodeStrictly(resources[id].Properties, &policy) != nil || !slices.Equal(policy.Roles, []reference{{logicalID}}) {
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
	// One that was written inside the role moves out under a new name, so that the two cannot clash.
	return Inline{Name: strings.TrimPrefix(name, stackNamePrefix), Bare: isText, Document: p.PolicyDocument, logicalID: id}
}

// nameIn returns the policy's name in IAM.
func (p Inline) nameIn(stack string) string {
	if full := stack + "-" + p.Name; !p.Bare && len(full) <= maxPolicyName {
		return full
	}
	return p.Name
}

func newRole(r Request, c *cluster.Cluster) *Role {
	description := "IAM role for pod identity association"
	if r.IRSA() {
		description = fmt.Sprintf("IAM role for %q", r.Addon)
	}
	return &Role{
		Name: r.Name, Trust: r.newTrust(c), resource: resource{Type: roleType},
		frame: template{
			AWSTemplateFormatVersion: "2010-09-09", Description: description + " [created and managed by addonctl]",
			Outputs: json.RawMessage(`{"` + logicalID + `":{"Value":{"Fn::GetAtt":"` + logicalID + `.Arn"}}}`),
		},
	}
}

// with returns the role with other grants. A policy that stays keeps its
// resource: CloudFormation would otherwise create it again and then delete it.
func (r Role) with(grants Grants) *Role {
	old := r.Inline
	r.Grants = Grants{Managed: grants.Managed, Inline: slices.Clone(grants.Inline)}
	for i, policy := range r.Inline {
		if j := slices.IndexFunc(old, func(p Inline) bool { return p.Name == policy.Name }); j >= 0 {
			r.Inline[i].logicalID, r.Inline[i].Bare = old[j].logicalID, old[j].Bare && old[j].logicalID != ""
		}
	}
	return &r
}

var unfitForLogicalID = regexp.MustCompile(`[^A-Za-z0-9]`)

func (r *Role) render(stack string) string {
	frame, properties, role := r.frame, r.properties, r.resource
	properties.RoleName, properties.PermissionsBoundary, properties.AssumeRolePolicyDocument = r.Name, r.Boundary, r.Trust
	properties.ManagedPolicyArns, properties.Policies = r.Managed, nil
	role.Properties = json.RawMessage(values.JSON(properties))
	frame.Resources = map[string]resource{logicalID: role}

	for _, policy := range r.Inline {
		id := cmp.Or(policy.logicalID, unfitForLogicalID.ReplaceAllString(policy.Name, ""), defaultPolicyName)
		for frame.Resources[id].Type != "" {
			id += "X"
		}
		var name any = policy.Name
		if policy.nameIn(stack) != policy.Name {
			name = map[string]string{"Fn::Sub": stackNamePrefix + policy.Name}
		}
		frame.Resources[id] = resource{Type: policyType, Properties: json.RawMessage(values.JSON(
			policyProperties{PolicyName: name, Roles: []reference{{logicalID}}, PolicyDocument: policy.Document}))}
	}
	return values.JSON(frame)
}

// Digest stands for what the role is, however its template is written.
func (r *Role) Digest() string {
	if r == nil {
		return ""
	}
	granted := r.Beyond(Grants{})
	slices.Sort(granted)
	return diff.Digest(r.Name, r.Boundary, statementsOf(r.Trust), granted)
}
