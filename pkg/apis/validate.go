package apis

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
)

// AWS's limits.
const (
	maxAssociations = 5000
	maxTags         = 50
	maxTagKey       = 128
	maxTagValue     = 256
)

// Validate checks all that can be checked without AWS, and settles the letter
// case of the fields that ignore it. Its error is Problems.
func (c *ClusterConfig) Validate() error {
	v := validator{config: c}
	v.header()
	seen := map[string]string{}
	for i := range c.Addons {
		v.addon(AddonField(i), &c.Addons[i])
		v.once(seen, AddonField(i)+".name", c.Addons[i].Name)
	}
	v.standalone()
	v.serviceAccounts()
	v.roleNames()
	v.annotations()
	return v.problems.Err()
}

func isNone(text string) bool { return strings.EqualFold(strings.TrimSpace(text), None) }

func (v *validator) once(seen map[string]string, field, name string) {
	if first, repeated := seen[name]; repeated && name != "" {
		v.refuse(field, fmt.Sprintf("%s is already listed at %s", name, first), "keep one of the two")
		return
	}
	seen[name] = field
}

func (v *validator) header() {
	c := v.config
	if !strings.EqualFold(c.APIVersion, APIVersion) {
		v.refuse("apiVersion", "must be "+APIVersion, "")
	}
	if !strings.EqualFold(c.Kind, Kind) {
		v.refuse("kind", "must be "+Kind, "")
	}
	if c.Metadata.Name == "" && c.FromFile() && !c.source.mayBeBase {
		v.refuse("metadata.name", "a cluster name is required", "if this file is a base, run the files that name it in "+AnnotationBase+", or keep it outside their folder")
	} else if !c.source.mayBeBase {
		v.required("metadata.name", c.Metadata.Name, clusterName)
	}
	if v.filledIn("metadata.region", c.Metadata.Region) {
		c.Metadata.Region = strings.ToLower(c.Metadata.Region)
		v.optional("metadata.region", c.Metadata.Region, regionName)
	}
	v.tags("metadata.tags", c.Metadata.Tags)
}

func (v *validator) annotations() {
	formats := map[string]format{
		AnnotationAccount: accountID, AnnotationOwner: ownerName, AnnotationProfile: profileName,
		AnnotationRoleARN: roleARN, AnnotationWave: waveNumber,
	}
	known := append(slices.Sorted(maps.Keys(formats)), AnnotationOrder, AnnotationBase)
	for key := range v.config.Metadata.Annotations {
		domain, _, _ := strings.Cut(key, "/")
		if f, ok := formats[key]; ok {
			v.optional(AnnotationField(key), v.config.Annotation(key), f)
		} else if key == AnnotationBase && v.config.Annotation(key) != "" {
			v.refuse(AnnotationField(key), "a base is read only when a file is loaded", "")
		} else if !slices.Contains(known, key) && suggest.Closest(domain, []string{"addonctl.io", "addonctl"}) != "" {
			v.refuse(AnnotationField(key), "unknown annotation", suggest.Remedy(key, known))
		}
	}
	seen := map[string]string{}
	for _, name := range v.config.Order() {
		v.once(seen, AnnotationField(AnnotationOrder), name)
		if !IsCore(name) && !v.config.Lists(name) {
			v.refuse(AnnotationField(AnnotationOrder), name+" is not listed under addons", "list it, or take it out of the order")
		}
	}
}

func (v *validator) tags(field string, tags map[string]string) {
	if len(tags) > maxTags {
		v.refuse(field, fmt.Sprintf("AWS allows %d tags, not %d", maxTags, len(tags)), "")
	}
	for key, value := range tags {
		switch {
		case IsReservedTag(key):
			v.refuse(field+"."+key, "the prefix aws: is reserved", "rename the tag")
		case key == "" || utf8.RuneCountInString(key) > maxTagKey || utf8.RuneCountInString(value) > maxTagValue:
			v.refuse(field+"."+key, fmt.Sprintf("a tag's key takes 1 to %d characters, and its value up to %d", maxTagKey, maxTagValue), "")
		}
	}
}

func (v *validator) addon(field string, a *Addon) {
	if v.filledIn(field+".name", a.Name) {
		a.Name = strings.ToLower(a.Name)
		v.required(field+".name", a.Name, addonName)
	}
	if _, err := version.ParseSpec(a.Version); v.filledIn(field+".version", a.Version) && err != nil {
		v.refuse(field+".version", err.Error(), "write it like v1.19.2-eksbuild.1, 1.19, '>=1.19 <1.21', latest or default")
	}
	modes := []string{"none", "overwrite", "preserve"}
	if a.ResolveConflicts = strings.ToLower(a.ResolveConflicts); a.ResolveConflicts != "" && !slices.Contains(modes, a.ResolveConflicts) {
		v.refuse(field+".resolveConflicts", fmt.Sprintf("%q is not a way to resolve conflicts", a.ResolveConflicts), suggest.Remedy(a.ResolveConflicts, modes))
	}
	if _, err := values.Parse(string(a.ConfigurationValues)); err != nil {
		remedy := `write JSON or YAML, or "{}" to clear the values`
		if strings.Contains(err.Error(), "aliases expand") {
			remedy = "write the aliases out, or give the values as a mapping and not as text"
		}
		v.refuse(field+".configurationValues", err.Error(), remedy)
	}
	v.optional(field+".namespaceConfig.namespace", a.NamespaceConfig.Namespace, namespaceName)
	v.tags(field+".tags", a.Tags)
	v.addonIdentity(field, a)
}

func (v *validator) addonIdentity(field string, a *Addon) {
	v.clearable(field+".serviceAccountRoleARN", &a.ServiceAccountRoleARN, roleARN)
	v.clearable(field+".permissionsBoundary", &a.PermissionsBoundary, policyARN)
	v.policies(field+".attachPolicyARNs", field+".attachPolicy", a.Policies())

	pods := "podIdentityAssociations"
	if a.UseDefaultPodIdentityAssociations {
		pods = "useDefaultPodIdentityAssociations"
	}
	if a.IRSAField() != "" && (a.UseDefaultPodIdentityAssociations || len(a.PodIdentityAssociations) > 0) {
		v.refuse(field+"."+a.IRSAField(), "asks for IRSA, but "+pods+" asks for pod identity", "an add-on uses one or the other: remove one")
	}
	if a.ServiceAccountRoleARN != "" && a.Policies().Any() {
		v.refuse(field+".serviceAccountRoleARN", "cannot go with attachPolicyARNs, attachPolicy or wellKnownPolicies",
			"name a role of your own, or policies for addonctl to make one from")
	}
	if a.UseDefaultPodIdentityAssociations && a.PodIdentityAssociations != nil {
		v.refuse(field+"."+pods, "cannot go with podIdentityAssociations", "remove one")
	}

	seen := map[string]string{}
	for i := range a.PodIdentityAssociations {
		at, association := AssociationField(field, i), &a.PodIdentityAssociations[i]
		v.optional(at+".namespace", association.Namespace, namespaceName)
		v.association(at, association)
		v.once(seen, at+".serviceAccountName", association.ServiceAccountName)
		for key, set := range map[string]bool{
			"targetRoleARN": association.TargetRoleARN != "", "policy": association.Policy != "",
			"createServiceAccount": association.CreateServiceAccount,
			"disableSessionTags":   association.DisableSessionTags != nil && *association.DisableSessionTags,
		} {
			if set {
				v.refuse(at+"."+key, "EKS does not support this on an add-on's association", "remove it, or move the association to iam.podIdentityAssociations")
			}
		}
	}
}

func (v *validator) standalone() {
	associations := v.config.IAM.PodIdentityAssociations
	if len(associations) > maxAssociations {
		v.refuse("iam.podIdentityAssociations", fmt.Sprintf("a cluster holds at most %d associations", maxAssociations), "")
		return
	}
	seen := map[string]string{}
	for i := range associations {
		field, a := AssociationField("iam", i), &associations[i]
		v.required(field+".namespace", a.Namespace, namespaceName)
		v.association(field, a)
		v.once(seen, field, a.Key())
		v.clearable(field+".targetRoleARN", &a.TargetRoleARN, roleARN)
		switch {
		case isNone(string(a.Policy)):
			a.Policy = None
		case a.Policy == "":
		case !json.Valid([]byte(a.Policy)):
			v.refuse(field+".policy", "is not valid JSON", "write the policy as JSON text or as a mapping")
		case a.DisableSessionTags != nil && !*a.DisableSessionTags:
			v.refuse(field+".policy", "needs disableSessionTags: true", "")
		default:
			v.filledIn(field+".policy", string(a.Policy))
		}
	}
}

func (v *validator) association(field string, a *Association) {
	v.required(field+".serviceAccountName", a.ServiceAccountName, serviceAccountName)
	v.optional(field+".roleARN", a.RoleARN, roleARN)
	v.optional(field+".roleName", a.RoleName, roleName)
	v.optional(field+".permissionPolicyName", a.PermissionPolicyName, policyName)
	v.clearable(field+".permissionsBoundaryARN", &a.PermissionsBoundaryARN, policyARN)
	v.policies(field+".permissionPolicyARNs", field+".permissionPolicy", a.Policies())
	v.tags(field+".tags", a.Tags)

	v.oneRoleSource(field, "roleARN", a.RoleARN, "permissionPolicyARNs, permissionPolicy", a.Policies())
	if a.RoleARN != "" && !a.Policies().Any() && (a.RoleName != "" || a.PermissionsBoundaryARN != "") {
		v.refuse(field+".roleARN", "cannot go with roleName or permissionsBoundaryARN, as a role of your own is never modified", "remove them")
	}
}

// oneRoleSource wants an entry to name a role, or policies to make one from.
func (v *validator) oneRoleSource(field, arnKey, arn, policyKeys string, policies Policies) {
	remedy := "set either " + arnKey + ", or " + policyKeys + " or wellKnownPolicies"
	switch {
	case arn != "" && policies.Any():
		v.refuse(field+"."+arnKey, "names a role as well as policies to make one from", remedy)
	case arn == "" && !policies.Declared() && v.config.source.needsRoles:
		v.refuse(field, "has no role", remedy)
	}
}

// roleNames refuses two roles of one name, in which IAM ignores letter case.
func (v *validator) roleNames() {
	seen := map[string]string{}
	check := func(parent string, associations []Association) {
		for i, a := range associations {
			v.once(seen, AssociationField(parent, i)+".roleName", strings.ToLower(a.RoleName))
		}
	}
	for i, addon := range v.config.Addons {
		check(AddonField(i), addon.PodIdentityAssociations)
	}
	check("iam", v.config.IAM.PodIdentityAssociations)
	for i, a := range v.config.IAM.ServiceAccounts {
		// After a move to pod identity, a service account and its association can have one role.
		sharesRole := func(other Association) bool { return other.Key() == a.Key() && other.RoleName == a.RoleName }
		if a.RoleName != "" && a.MakesRole() && !slices.ContainsFunc(v.config.IAM.PodIdentityAssociations, sharesRole) {
			v.once(seen, ServiceAccountField(i)+".roleName", strings.ToLower(a.RoleName))
		}
	}
}
