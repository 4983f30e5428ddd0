package sandbox

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// callerPolicy is an identity policy, with Allow statements and the one condition that iam:PassRole takes.
type callerPolicy struct {
	Statement []struct {
		Effect           string
		Action, Resource oneOrMany[string]
		Condition        *struct {
			StringEquals struct {
				PassedTo oneOrMany[string] `json:"iam:PassedToService"`
			}
		}
	}
}

// right is one action on one resource.
type right struct{ action, resource, passedTo string }

// SetCallerPolicies lets the caller do only what some IAM policies allow. With none, it may do all.
func (a *Account) SetCallerPolicies(documents ...string) {
	a.lock()
	defer a.unlock()
	a.callerPolicies = make([]callerPolicy, len(documents))
	for i, text := range documents {
		if err := json.Unmarshal([]byte(text), &a.callerPolicies[i]); err != nil {
			misuse("a caller's policy: %v", err)
		}
	}
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return pattern == text
		}
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
	})
}

func (p callerPolicy) allows(wanted right) bool {
	for _, s := range p.Statement {
		holds := s.Condition == nil || slices.Contains(s.Condition.StringEquals.PassedTo, wanted.passedTo)
		if s.Effect == "Allow" && holds && matchesAny(s.Action, wanted.action) && matchesAny(s.Resource, wanted.resource) {
			return true
		}
	}
	return false
}

// checkRights refuses a call at once even for a right that AWS would miss only later, in a stack's work.
func (a *Account) checkRights(r *request) error {
	if len(a.callerPolicies) == 0 {
		return nil
	}
	for _, wanted := range a.rightsFor(r) {
		if !slices.ContainsFunc(a.callerPolicies, func(p callerPolicy) bool { return p.allows(wanted) }) {
			return r.protocol.denied.with("User: %s is not authorized to perform: %s on resource: %s", a.callerARN(), wanted.action, wanted.resource)
		}
	}
	return nil
}

func rightsOn(resource string, actions ...string) (rights []right) {
	for _, action := range actions {
		rights = append(rights, right{action: action, resource: resource})
	}
	return rights
}

// rightsFor lists the call's own right, and those that it implies.
func (a *Account) rightsFor(r *request) []right {
	action := r.Service + ":" + r.Action
	switch {
	case r.Service == serviceEKS:
		return a.eksRights(r)
	case r.Service == serviceCloudFormation:
		return a.stackRights(r)
	case r.Service == serviceKubernetes, action == "sts:GetCallerIdentity":
		return nil
	case r.params.Has("InstanceProfileName"):
		return rightsOn(a.arn(serviceIAM, "instance-profile/"+r.params.Get("InstanceProfileName")), action)
	case r.params.Has("RoleName"):
		name := r.params.Get("RoleName")
		return rightsOn(cmp.Or(a.roleByName(name), &role{Role: Role{ARN: a.roleARN(name, "")}}).ARN, action)
	}
	return rightsOn(cmp.Or(r.params.Get("RoleArn"), r.params.Get("PolicyArn"), r.params.Get("OpenIDConnectProviderArn")), action)
}

func (a *Account) eksRights(r *request) []right {
	cluster, resource := a.arn(serviceEKS, "cluster/"+r.Cluster), "*"
	association := a.arn(serviceEKS, "podidentityassociation/"+r.Cluster+"/a-id")
	switch {
	case r.params.Has("arn"):
		resource = r.params.Get("arn")
	case r.Cluster == "":
	case r.params.Has("addonName"):
		resource = a.arn(serviceEKS, "addon/"+r.Cluster+"/"+r.Resource+"/id")
	case r.params.Has("id"):
		resource = association
	default:
		resource = cluster
	}
	var in struct {
		createAddonInput
		RoleARN string
	}
	_ = r.decode(&in) // the handler reports a malformed body
	rights := rightsOn(resource, "eks:"+r.Action)
	if len(in.Tags) > 0 {
		rights = append(rights, rightsOn(resource, "eks:TagResource")...)
	}
	if in.ServiceAccountRoleARN != nil {
		rights = append(rights, right{"iam:PassRole", *in.ServiceAccountRoleARN, "eks.amazonaws.com"})
	}
	if in.RoleARN != "" {
		rights = append(rights, right{"iam:PassRole", in.RoleARN, "pods.eks.amazonaws.com"})
	}
	for _, owned := range in.PodIdentityAssociations {
		rights = append(rights, right{"iam:PassRole", owned.RoleARN, "pods.eks.amazonaws.com"}, right{action: "eks:CreatePodIdentityAssociation", resource: cluster})
	}
	if in.PodIdentityAssociations != nil && r.Action == "UpdateAddon" {
		rights = append(rights, rightsOn(association, "eks:UpdatePodIdentityAssociation", "eks:DeletePodIdentityAssociation")...)
	}
	return rights
}

// roleActions are what CloudFormation may do to a role for each call, as the caller unless it has a service role.
var roleActions = map[string][]string{
	"CreateStack": {"iam:CreateRole", "iam:GetRole", "iam:TagRole", "iam:AttachRolePolicy", "iam:PutRolePolicy", "iam:GetRolePolicy"},
	"CreateChangeSet": {
		"iam:GetRole", "iam:TagRole", "iam:UntagRole", "iam:AttachRolePolicy", "iam:DetachRolePolicy", "iam:PutRolePolicy", "iam:DeleteRolePolicy",
		"iam:UpdateAssumeRolePolicy", "iam:PutRolePermissionsBoundary", "iam:DeleteRolePermissionsBoundary",
	},
	"DeleteStack": {"iam:GetRole", "iam:DetachRolePolicy", "iam:DeleteRolePolicy", "iam:DeleteRole"},
}

func (a *Account) stackRights(r *request) []right {
	name := r.params.Get("StackName")
	if set := a.changeSets[r.params.Get("ChangeSetName")]; set != nil {
		name = set.stack.id
	}
	resource := name
	if !isARN(name) {
		resource = a.arn(serviceCloudFormation, "stack/"+cmp.Or(name, "*")+"/*")
	}
	rights := rightsOn(resource, "cloudformation:"+r.Action)
	switch {
	case r.Action == "DescribeStacks" && name == "":
		rights = append(rights, rightsOn("*", "cloudformation:ListStacks")...)
	case r.Action == "CreateStack" && r.list("Tags", ".Key") != nil:
		rights = append(rights, rightsOn(resource, "cloudformation:TagResource")...)
	case r.Action == "CreateChangeSet", r.Action == "ExecuteChangeSet":
		rights = append(rights, rightsOn(resource, "cloudformation:TagResource", "cloudformation:UntagResource")...)
	}
	if r.params.Has("RoleARN") {
		return append(rights, right{"iam:PassRole", r.params.Get("RoleARN"), "cloudformation.amazonaws.com"})
	}
	for _, arn := range a.rolesWrittenBy(r, name) {
		rights = append(rights, rightsOn(arn, roleActions[r.Action]...)...)
	}
	return rights
}

func (a *Account) rolesWrittenBy(r *request, stack string) (arns []string) {
	if s := a.stacks[stack]; s != nil {
		for _, ro := range s.deployed.roles {
			arns = append(arns, ro.ARN)
		}
	} else if sent, err := parseTemplate(r.params.Get("TemplateBody")); err == nil {
		for _, wanted := range sent.Resources {
			if name, _ := wanted.Properties["RoleName"].(string); wanted.Type == typeRole {
				arns = append(arns, a.roleARN(cmp.Or(name, stack), ""))
			}
		}
	}
	return arns
}
