// Package apis holds the parts of eksctl's ClusterConfig that addonctl acts
// on. It loads them with their positions and validates them, without AWS.
//
// Throughout, a zero value means "omitted, so keep what is there", and a nil
// slice differs from an empty one.
package apis

// What marks a document as ours.
const (
	APIVersion = "eksctl.io/v1alpha5"
	Kind       = "ClusterConfig"
)

// SavedPlanKind marks a saved plan, which may lie among the configs.
const SavedPlanKind = "addonctl.io/SavedPlan"

// None clears a role, boundary or session policy.
const None = "none"

// ClusterConfig is one cluster's desired add-ons, pod identity associations and IRSA service accounts.
type ClusterConfig struct {
	APIVersion   string       `json:"apiVersion" jsonschema:"eksctl.io/v1alpha5"`
	Kind         string       `json:"kind" jsonschema:"ClusterConfig"`
	Metadata     Metadata     `json:"metadata,omitzero" jsonschema:"Which cluster this is."`
	AddonsConfig AddonsConfig `json:"addonsConfig,omitzero" jsonschema:"Settings for all add-ons."`
	Addons       []Addon      `json:"addons,omitzero" jsonschema:"The add-ons to install or keep up to date."`
	IAM          IAM          `json:"iam,omitzero" jsonschema:"The identities of your own workloads."`

	source source
}

// Metadata names the cluster and carries addonctl's annotations.
type Metadata struct {
	Name               string            `json:"name,omitzero" jsonschema:"The cluster's name. Only a base has none."`
	Region             string            `json:"region,omitzero" jsonschema:"The cluster's region. Defaults to the AWS profile's."`
	Version            string            `json:"version,omitzero" jsonschema:"Ignored: the cluster's own version counts."`
	ForceUpdateVersion Ignored           `json:"forceUpdateVersion,omitzero"`
	RollbackConfig     Ignored           `json:"rollbackConfig,omitzero"`
	Tags               map[string]string `json:"tags,omitzero" jsonschema:"Tags for new role stacks."`
	Annotations        map[string]string `json:"annotations,omitzero" jsonschema:"addonctl.io/account, base, order, owner, profile, role-arn and wave."`
}

// AddonsConfig holds settings for all add-ons.
type AddonsConfig struct {
	AutoApplyPodIdentityAssociations bool `json:"autoApplyPodIdentityAssociations,omitzero" jsonschema:"Give new add-ons that name no IAM the associations that AWS recommends."`
	DisableDefaultAddons             bool `json:"disableDefaultAddons,omitzero" jsonschema:"Ignored: it only concerns creating a cluster."`
}

// Addon is one entry under addons.
type Addon struct {
	Name                              string            `json:"name" jsonschema:"The add-on's name in the EKS catalogue."`
	Version                           string            `json:"version,omitzero" jsonschema:"A full or partial version, a range, latest or default."`
	NamespaceConfig                   NamespaceConfig   `json:"namespaceConfig,omitzero" jsonschema:"Where it is installed. Immutable."`
	ResolveConflicts                  string            `json:"resolveConflicts,omitzero" jsonschema:"What to do about fields edited inside Kubernetes: none, overwrite or preserve."`
	ConfigurationValues               Text              `json:"configurationValues,omitzero" jsonschema:"JSON or YAML text, or a mapping. {} clears the values."`
	Tags                              map[string]string `json:"tags,omitzero" jsonschema:"Tags to set. Others are kept."`
	ServiceAccountRoleARN             string            `json:"serviceAccountRoleARN,omitzero" jsonschema:"An IRSA role of your own, or none."`
	AttachPolicyARNs                  []string          `json:"attachPolicyARNs,omitzero" jsonschema:"Managed policies for an IRSA role that addonctl makes."`
	AttachPolicy                      PolicyDocument    `json:"attachPolicy,omitzero" jsonschema:"An inline policy for an IRSA role that addonctl makes."`
	WellKnownPolicies                 WellKnownPolicies `json:"wellKnownPolicies,omitzero" jsonschema:"Ready-made policies for an IRSA role that addonctl makes."`
	PermissionsBoundary               string            `json:"permissionsBoundary,omitzero" jsonschema:"The boundary of every role made for the add-on, or none."`
	UseDefaultPodIdentityAssociations bool              `json:"useDefaultPodIdentityAssociations,omitzero" jsonschema:"Use the associations that AWS recommends."`
	PodIdentityAssociations           []Association     `json:"podIdentityAssociations,omitzero" jsonschema:"All of the add-on's associations. [] removes them."`
	Publishers                        []string          `json:"publishers,omitzero" jsonschema:"The add-on must come from one of these publishers."`
	Types                             []string          `json:"types,omitzero" jsonschema:"The add-on must be of one of these types."`
	Owners                            []string          `json:"owners,omitzero" jsonschema:"The add-on must have one of these owners."`
}

// NamespaceConfig places an add-on.
type NamespaceConfig struct {
	Namespace string `json:"namespace,omitzero"`
}

// IAM is eksctl's iam section, of which the associations and service accounts are ours.
type IAM struct {
	PodIdentityAssociations []Association    `json:"podIdentityAssociations,omitzero" jsonschema:"Associations that no add-on owns."`
	ServiceAccounts         []ServiceAccount `json:"serviceAccounts,omitzero" jsonschema:"Service accounts that get a role through IRSA."`

	ServiceRoleARN                             Ignored `json:"serviceRoleARN,omitzero"`
	ServiceRolePermissionsBoundary             Ignored `json:"serviceRolePermissionsBoundary,omitzero"`
	FargatePodExecutionRoleARN                 Ignored `json:"fargatePodExecutionRoleARN,omitzero"`
	FargatePodExecutionRolePermissionsBoundary Ignored `json:"fargatePodExecutionRolePermissionsBoundary,omitzero"`
	WithOIDC                                   Ignored `json:"withOIDC,omitzero"`
	VPCResourceControllerPolicy                Ignored `json:"vpcResourceControllerPolicy,omitzero"`
}

// ServiceAccount gives a Kubernetes service account a role through IRSA.
type ServiceAccount struct {
	Metadata            ObjectMeta        `json:"metadata" jsonschema:"The service account."`
	AttachRoleARN       string            `json:"attachRoleARN,omitzero" jsonschema:"A role of your own, in place of policies."`
	AttachPolicyARNs    []string          `json:"attachPolicyARNs,omitzero" jsonschema:"Managed policies for a role that addonctl makes."`
	AttachPolicy        PolicyDocument    `json:"attachPolicy,omitzero" jsonschema:"That role's inline policy."`
	WellKnownPolicies   WellKnownPolicies `json:"wellKnownPolicies,omitzero" jsonschema:"Its ready-made policies."`
	RoleName            string            `json:"roleName,omitzero" jsonschema:"Its name. Immutable."`
	PermissionsBoundary string            `json:"permissionsBoundary,omitzero" jsonschema:"Its boundary, or none."`
	SubjectPattern      string            `json:"subjectPattern,omitzero" jsonschema:"The names of the service accounts that it trusts, with * and ?."`
	RoleOnly            bool              `json:"roleOnly,omitzero" jsonschema:"Make the role, and leave the service account alone."`
	Tags                map[string]string `json:"tags,omitzero" jsonschema:"Tags to set on the role's stack. Others are kept."`
	Status              Ignored           `json:"status,omitzero"`
}

// ObjectMeta describes a Kubernetes object.
type ObjectMeta struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace,omitzero" jsonschema:"Defaults to default."`
	Labels      map[string]string `json:"labels,omitzero" jsonschema:"Labels to set. Others are kept."`
	Annotations map[string]string `json:"annotations,omitzero" jsonschema:"Annotations to set. Others are kept."`
}

// Association binds a service account to a role through EKS Pod Identity.
type Association struct {
	Namespace              string            `json:"namespace,omitzero" jsonschema:"The service account's namespace. An add-on's may be left out."`
	ServiceAccountName     string            `json:"serviceAccountName" jsonschema:"The service account's name."`
	CreateServiceAccount   bool              `json:"createServiceAccount,omitzero" jsonschema:"Create the service account, if absent, before a new association."`
	RoleARN                string            `json:"roleARN,omitzero" jsonschema:"A role of your own, in place of policies."`
	RoleName               string            `json:"roleName,omitzero" jsonschema:"The name of the role that addonctl makes. Immutable while in use."`
	PermissionsBoundaryARN string            `json:"permissionsBoundaryARN,omitzero" jsonschema:"That role's boundary, or none."`
	PermissionPolicyARNs   []string          `json:"permissionPolicyARNs,omitzero" jsonschema:"That role's managed policies."`
	PermissionPolicyName   string            `json:"permissionPolicyName,omitzero" jsonschema:"The name of its inline policy."`
	PermissionPolicy       PolicyDocument    `json:"permissionPolicy,omitzero" jsonschema:"Its inline policy."`
	WellKnownPolicies      WellKnownPolicies `json:"wellKnownPolicies,omitzero" jsonschema:"Its ready-made policies."`
	Tags                   map[string]string `json:"tags,omitzero" jsonschema:"Tags to set. Others are kept."`
	TargetRoleARN          string            `json:"targetRoleARN,omitzero" jsonschema:"A second role to assume, in any account, or none."`
	DisableSessionTags     *bool             `json:"disableSessionTags,omitzero" jsonschema:"Leave EKS's tags off the session."`
	Policy                 Text              `json:"policy,omitzero" jsonschema:"A session policy as JSON, or none. Needs disableSessionTags."`
}

// WellKnownPolicies switches on eksctl's ready-made sets of permissions.
type WellKnownPolicies struct {
	ImageBuilder              bool `json:"imageBuilder,omitzero"`
	AutoScaler                bool `json:"autoScaler,omitzero"`
	AWSLoadBalancerController bool `json:"awsLoadBalancerController,omitzero"`
	ExternalDNS               bool `json:"externalDNS,omitzero"`
	CertManager               bool `json:"certManager,omitzero"`
	EBSCSIController          bool `json:"ebsCSIController,omitzero"`
	EFSCSIController          bool `json:"efsCSIController,omitzero"`
}

// Text is a JSON or YAML document. A file may also write it as a mapping.
type Text string

// PolicyDocument is an IAM policy. It stays untyped because any value in it
// may be a CloudFormation function.
type PolicyDocument map[string]any

// Ignored is a field of eksctl's that is accepted and has no effect.
type Ignored struct{}
