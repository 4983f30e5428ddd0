package state

import (
	"maps"
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
)

// Account names a Kubernetes service account.
type Account struct{ Namespace, Name string }

func (a Account) String() string { return a.Namespace + "/" + a.Name }

// ID returns the ID that the account has under iam.serviceAccounts.
func (a Account) ID() ID { return ID{Kind: KindServiceAccount, Namespace: a.Namespace, Name: a.Name} }

// AssociationID returns the ID that the account's association has, if there is one.
func (a Account) AssociationID() ID { return AssociationID(a.Namespace, a.Name) }

// AccountOf returns the service account of an entry.
func AccountOf(entry apis.ServiceAccount) Account {
	return Account{entry.Namespace(), entry.Metadata.Name}
}

// AWSNode is vpc-cni's service account, also where that is self-managed. eksctl labels it, and gives it a role that no file lists.
var AWSNode = Account{KubeSystem, "aws-node"}

// The label of a service account that eksctl or addonctl made.
const (
	LabelManagedBy = "app.kubernetes.io/managed-by"
	Eksctl         = "eksctl"
)

// FieldManager is the name under which Kubernetes records what addonctl has set.
const FieldManager = "addonctl"

// ServiceAccount is a live service account.
type ServiceAccount struct {
	Account
	// Version is its resource version.
	Version             string
	Labels, Annotations Fields
}

// Fields are an object's labels or annotations.
type Fields struct {
	Values map[string]string
	// Managers are the programs that have set each of them, as far as Kubernetes has recorded that.
	Managers map[string][]string
}

// Role returns the IRSA role that the service account, which may be nil, is annotated with.
func (s *ServiceAccount) Role() string {
	if s == nil {
		return ""
	}
	return s.Annotations.Values[apis.RoleAnnotation]
}

// HasEksctlLabel reports whether eksctl or addonctl made the service account, and so may delete it.
func (s *ServiceAccount) HasEksctlLabel() bool {
	return s != nil && s.Labels.Values[LabelManagedBy] == Eksctl
}

// RoleIsOurs reports whether eksctl or addonctl set the role's annotation, and no chart or other tool did.
func (s *ServiceAccount) RoleIsOurs() bool {
	if s.Role() == "" {
		return false
	}
	return s.Annotations.IsOurs(apis.RoleAnnotation) || s.HasEksctlLabel() && len(s.Annotations.Managers[apis.RoleAnnotation]) == 0
}

// IsOurs reports whether only eksctl or addonctl has set a key.
func (f Fields) IsOurs(key string) bool {
	return len(f.Managers[key]) > 0 && len(f.OtherManagers(key)) == 0
}

// OtherManagers returns who has set a key, besides eksctl and addonctl.
func (f Fields) OtherManagers(key string) []string {
	return slices.DeleteFunc(slices.Clone(f.Managers[key]), func(manager string) bool { return manager == Eksctl || manager == FieldManager })
}

// Ours returns those that only eksctl or addonctl has set.
func (f Fields) Ours() map[string]string {
	ours := maps.Clone(f.Values)
	maps.DeleteFunc(ours, func(key, _ string) bool { return !f.IsOurs(key) })
	return ours
}

// AccountWrite is one write to a service account.
type AccountWrite struct {
	Account
	// Before is nil if it is to be created. Otherwise the write fails if it has changed since.
	Before *ServiceAccount
	Delete bool
	// Labels and Annotations are those to set. "" takes one off.
	Labels, Annotations map[string]string
}
