package apis

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// RoleAnnotation is the annotation that gives a service account its IRSA role.
const RoleAnnotation = "eks.amazonaws.com/role-arn"

const serviceAccountsField = "iam.serviceAccounts"

// ServiceAccountField is the path of an entry under iam.serviceAccounts.
func ServiceAccountField(index int) string { return fmt.Sprintf("%s[%d]", serviceAccountsField, index) }

// Namespace is the service account's, which is "default" if the entry names none.
func (a ServiceAccount) Namespace() string { return cmp.Or(a.Metadata.Namespace, "default") }

// Key is "namespace/name", which is unique in a cluster.
func (a ServiceAccount) Key() string { return a.Namespace() + "/" + a.Metadata.Name }

// Policies are those of the service account's role.
func (a ServiceAccount) Policies() Policies {
	return Policies{ARNs: a.AttachPolicyARNs, Inline: a.AttachPolicy, WellKnown: a.WellKnownPolicies}
}

// MakesRole reports whether the entry's role is one that addonctl keeps in a stack.
func (a ServiceAccount) MakesRole() bool { return a.AttachRoleARN == "" && a.Policies().Declared() }

var subjectPattern = format{"a pattern of service account names", regexp.MustCompile(`^[a-z0-9.*?-]+$`), 253,
	"use lower-case letters, digits, - and ., with the wildcards * and ?; the namespace is added for you"}

func (v *validator) serviceAccounts() {
	accounts := v.config.IAM.ServiceAccounts
	if len(accounts) > maxAssociations {
		v.refuse(serviceAccountsField, fmt.Sprintf("a file takes at most %d service accounts", maxAssociations), "")
		return
	}
	seen := map[string]string{}
	for i := range accounts {
		v.serviceAccount(ServiceAccountField(i), &accounts[i])
		v.once(seen, ServiceAccountField(i), accounts[i].Key())
	}
}

func (v *validator) serviceAccount(field string, a *ServiceAccount) {
	v.required(field+".metadata.name", a.Metadata.Name, serviceAccountName)
	v.optional(field+".metadata.namespace", a.Metadata.Namespace, namespaceName)
	v.objectMeta(field+".metadata", a)
	v.optional(field+".attachRoleARN", a.AttachRoleARN, roleARN)
	v.optional(field+".roleName", a.RoleName, roleName)
	v.optional(field+".subjectPattern", a.SubjectPattern, subjectPattern)
	v.clearable(field+".permissionsBoundary", &a.PermissionsBoundary, policyARN)
	v.policies(field+".attachPolicyARNs", field+".attachPolicy", a.Policies())
	v.tags(field+".tags", a.Tags)
	v.oneRoleSource(field, "attachRoleARN", a.AttachRoleARN, "attachPolicyARNs, attachPolicy", a.Policies())
}

func (v *validator) objectMeta(field string, a *ServiceAccount) {
	for key, value := range a.Metadata.Labels {
		at := field + ".labels." + key
		if v.filledIn(at, key+" "+value) && len(slices.Concat(content.IsLabelKey(key), content.IsLabelValue(value))) > 0 {
			v.refuse(at, "is not a label that Kubernetes accepts", "use up to 63 letters, digits and -_. in the value, and in the key after any prefix/")
		}
	}
	for key, value := range a.Metadata.Annotations {
		switch at := field + ".annotations." + key; {
		case len(content.IsLabelKey(strings.ToLower(key))) > 0:
			v.refuse(at, "is not an annotation that Kubernetes accepts", "use up to 63 letters, digits and -_. in the key after any prefix/")
		case key == RoleAnnotation && value != a.AttachRoleARN:
			v.refuse(at, "addonctl sets this annotation itself", "remove it, and name a role of your own with attachRoleARN")
		}
	}
}

// IsRoleARN reports whether a file could name a role by some text.
func IsRoleARN(text string) bool { return roleARN.admits(text) }
