package state

import (
	"time"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Snapshot is what has been read about one cluster. It must not be copied.
type Snapshot struct {
	// Name is the cluster's.
	Name string
	// Time is when the last fact arrived.
	Time time.Time

	// These are keyed by a cluster's name.
	Clusters   Table[string, *Cluster]
	Neighbours Table[string, []string] // the other clusters of the region
	Users      Table[string, []User]
	AddonNames Table[string, []string]
	// IRSARoles hold the IRSA role of each add-on that has one.
	IRSARoles Table[string, map[string]string]
	// AssociationLists hold no roles, settings or tags.
	AssociationLists Table[string, []*Association]
	// RoleStackNames name every stack that has the tags of one of the cluster's roles, by owner.
	RoleStackNames Table[string, map[ID][]string]

	Addons       Table[string, *Addon]
	LastUpdates  Table[string, *Update]   // by add-on
	Histories    Table[string, []*Update] // by add-on, newest first
	Associations Table[ID, *Association]

	Pods      Table[string, *Pods] // by namespace, or AllNamespaces
	Workloads Table[WorkloadName, *Workload]
	// ServiceAccounts are keyed like Pods.
	ServiceAccounts Table[string, map[Account]*ServiceAccount]
	// WorkloadLists also have those with no pods. The only key is AllNamespaces.
	WorkloadLists Table[string, WorkloadList]

	Listings     Table[ListingKey, *Listing]
	Releases     Table[ReleaseKey, *Release]
	OfferedNames Table[string, []string] // by Kubernetes version

	Stacks      Table[string, *Stack]
	StackOfRole Table[string, string] // a stack's name, by a role's name

	// Roles have no grants, which take more calls. These three are keyed by a role's name.
	Roles    Table[string, *policy.Role]
	Grants   Table[string, policy.Grants]
	Profiles Table[string, []InstanceProfile]
	// RolesReadAgain marks the names whose facts in Roles and Grants were replaced by a second read.
	RolesReadAgain Table[string, struct{}]

	// These are keyed by ARN.
	Policies        Table[string, string] // the ID of the default version
	PolicyDocuments Table[string, apis.PolicyDocument]
	Providers       Table[string, struct{}]
}

// Cluster returns the cluster, or nil if it does not exist.
func (s *Snapshot) Cluster() *Cluster { return s.Clusters.Get(s.Name).Value }

// AllNamespaces is the key of a whole cluster's Pods.
const AllNamespaces = ""

// ForgetUsers drops who uses which role, so that it is read again.
func (s *Snapshot) ForgetUsers() {
	s.Neighbours, s.Users, s.Pods = Table[string, []string]{}, Table[string, []User]{}, Table[string, *Pods]{}
	s.WorkloadLists = Table[string, WorkloadList]{}
}

// InstanceProfile is an instance profile that holds a role, or has the role's name.
type InstanceProfile struct {
	Name string
	// OwnedByCluster says that it was made for this role and cluster alone, so it goes with the role.
	OwnedByCluster bool
}
