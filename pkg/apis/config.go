package apis

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/addonctl/addonctl/internal/suggest"
)

// addonctl's own settings, under metadata.annotations.
const (
	AnnotationAccount = "addonctl.io/account"
	AnnotationBase    = "addonctl.io/base"
	AnnotationOrder   = "addonctl.io/order"
	AnnotationOwner   = "addonctl.io/owner"
	AnnotationProfile = "addonctl.io/profile"
	AnnotationRoleARN = "addonctl.io/role-arn"
	AnnotationWave    = "addonctl.io/wave"
)

// Add-ons that the rules single out.
const (
	VPCCNI           = "vpc-cni"
	KubeProxy        = "kube-proxy"
	CoreDNS          = "coredns"
	PodIdentityAgent = "eks-pod-identity-agent"
)

// IsCore reports whether a cluster's networking depends on an add-on.
func IsCore(addon string) bool { return addon == VPCCNI || addon == KubeProxy || addon == CoreDNS }

// New returns a config that names a cluster and asks for nothing yet.
func New(cluster, region string) *ClusterConfig {
	return &ClusterConfig{APIVersion: APIVersion, Kind: Kind, Metadata: Metadata{Name: cluster, Region: region}}
}

// Annotation returns one of addonctl's settings, or "".
func (c *ClusterConfig) Annotation(key string) string {
	return strings.TrimSpace(c.Metadata.Annotations[key])
}

// Owns reports whether some tags bear the file's owner.
func (c *ClusterConfig) Owns(tags map[string]string) bool {
	return tags[AnnotationOwner] == c.Annotation(AnnotationOwner)
}

// IsReservedTag reports whether only AWS may set a tag.
func IsReservedTag(key string) bool { return strings.HasPrefix(strings.ToLower(key), "aws:") }

// AnnotationField is the path of an annotation, for a Problem.
func AnnotationField(key string) string { return "metadata.annotations." + key }

// AddonField is the path of an entry under addons.
func AddonField(index int) string { return fmt.Sprintf("addons[%d]", index) }

// AssociationField is the path of an association under iam or under an add-on.
func AssociationField(parent string, index int) string {
	return fmt.Sprintf("%s.podIdentityAssociations[%d]", parent, index)
}

// Wave is the cluster's place in a fleet's rollout. Lower waves go first.
func (c *ClusterConfig) Wave() int {
	wave, _ := strconv.Atoi(c.Annotation(AnnotationWave))
	return wave
}

// Order lists the add-ons that must go one after another.
func (c *ClusterConfig) Order() []string {
	return strings.FieldsFunc(strings.ToLower(c.Annotation(AnnotationOrder)), func(r rune) bool {
		return r == ',' || r == ' ' || r == '\n'
	})
}

// Lists reports whether the file has an entry for an add-on.
func (c *ClusterConfig) Lists(addon string) bool { return c.Addon(addon) != nil }

// RequireWork refuses a file that asks for nothing. When pruning, an empty
// list does ask for something.
func (c *ClusterConfig) RequireWork(pruning bool) Problems {
	listed := len(c.Addons)+len(c.IAM.PodIdentityAssociations)+len(c.IAM.ServiceAccounts) > 0
	if listed || pruning && (c.Addons != nil || c.IAM.PodIdentityAssociations != nil || c.IAM.ServiceAccounts != nil) {
		return nil
	}
	remedy := "list something under addons, iam.podIdentityAssociations or iam.serviceAccounts that this command covers"
	if pruning {
		remedy += ", or write [] there to prune the last of it"
	} else if c.Addons != nil || c.IAM.PodIdentityAssociations != nil || c.IAM.ServiceAccounts != nil {
		remedy += "; a list that is [] counts only for plan --prune and update --prune"
	}
	return Problems{c.Problem("", "the file asks for nothing", remedy)}
}

// Policies is what a file says that a role may do, in either of its spellings.
type Policies struct {
	ARNs       []string
	Inline     PolicyDocument
	InlineName string
	WellKnown  WellKnownPolicies
}

// Any reports whether at least one policy is named.
func (p Policies) Any() bool {
	return len(p.ARNs) > 0 || p.Inline != nil || p.WellKnown != WellKnownPolicies{}
}

// Declared is like Any, but also true of an empty list, which detaches them all.
func (p Policies) Declared() bool { return p.Any() || p.ARNs != nil }

// Policies are those of the add-on's IRSA role.
func (a Addon) Policies() Policies {
	return Policies{ARNs: a.AttachPolicyARNs, Inline: a.AttachPolicy, WellKnown: a.WellKnownPolicies}
}

// Policies are those of the association's role.
func (a Association) Policies() Policies {
	return Policies{ARNs: a.PermissionPolicyARNs, Inline: a.PermissionPolicy, InlineName: a.PermissionPolicyName, WellKnown: a.WellKnownPolicies}
}

// IRSAField names the field by which the entry asks for IRSA, or "".
func (a Addon) IRSAField() string {
	switch {
	case a.ServiceAccountRoleARN != "" && a.ServiceAccountRoleARN != None:
		return "serviceAccountRoleARN"
	case len(a.AttachPolicyARNs) > 0:
		return "attachPolicyARNs"
	case a.AttachPolicy != nil:
		return "attachPolicy"
	case a.Policies().Any():
		return "wellKnownPolicies"
	}
	return ""
}

// DeclaresIdentity reports whether the entry says which roles the add-on has.
func (a Addon) DeclaresIdentity() bool {
	return a.ServiceAccountRoleARN != "" || a.Policies().Any() || a.PodIdentityAssociations != nil || a.UseDefaultPodIdentityAssociations
}

// DeclaresRole reports whether the association says where its role comes from.
func (a Association) DeclaresRole() bool { return a.RoleARN != "" || a.Policies().Declared() }

// Key is "namespace/name", which is unique in a cluster.
func (a Association) Key() string { return a.Namespace + "/" + a.ServiceAccountName }

// WellKnownPolicyNames lists the names that the well-known policies have in a file.
func WellKnownPolicyNames() []string {
	return slices.Clone(keysOf(reflect.TypeFor[WellKnownPolicies]()))
}

// Enable switches on a policy by the name that it has in a file.
func (w *WellKnownPolicies) Enable(name string) error {
	keys := WellKnownPolicyNames()
	i := slices.Index(keys, name)
	if i < 0 {
		return fmt.Errorf("%q is not a well-known policy: %s", name, suggest.Remedy(name, keys))
	}
	reflect.ValueOf(w).Elem().Field(i).SetBool(true)
	return nil
}
