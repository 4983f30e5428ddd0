package sandbox

import (
	"cmp"
	"fmt"
	"time"
)

// ClusterSpec describes a cluster to add.
type ClusterSpec struct {
	Name           string
	Version        string // 1.34 if empty
	Status         string // ACTIVE if empty
	IPv6           bool
	AutoMode       bool
	NoOIDCProvider bool // the cluster has an issuer, but IAM does not know it
	// Endpoint and Authority, in base64, name a Kubernetes API that stands in for the simulated one.
	Endpoint, Authority string
}

// Cluster is an EKS cluster in an account.
type Cluster struct {
	account   *Account
	name      string
	spec      ClusterSpec
	issuer    string // without https://
	createdAt time.Time

	addons           map[string]*addon
	updates          map[string]*update      // by ID
	associations     map[string]*association // by namespace/serviceAccount
	associationsByID map[string]*association
	associationOrder []*association    // deleted ones too, so that page tokens hold
	justDeleted      map[string]string // association IDs by namespace/serviceAccount
	namespaces       map[string]bool
	serviceAccounts  map[string]*serviceAccount // by namespace/name
	lastVersion      int                        // of any service account
	dissociatedAt    map[string]time.Time       // by namespace/serviceAccount
	workloads        map[string]*workload       // by namespace/name
	pods             []*pod                     // those that are gone too, so that page tokens hold
	pastRoles        map[string][]pastRole      // by namespace/serviceAccount
}

// AddCluster adds a cluster with no add-ons.
func (a *Account) AddCluster(spec ClusterSpec) *Cluster {
	a.lock()
	defer a.unlock()
	if spec.Name == "" || a.clusters[spec.Name] != nil {
		misuse("a cluster needs a name of its own, not %q", spec.Name)
	}
	spec.Version = cmp.Or(spec.Version, "1.34")
	spec.Status = cmp.Or(spec.Status, statusActive)
	id := a.newID("cluster/" + spec.Name)
	c := &Cluster{
		account:          a,
		name:             spec.Name,
		spec:             spec,
		issuer:           fmt.Sprintf("oidc.eks.%s.%s/id/%X", a.opts.Region, a.urlSuffix(), id[:]),
		createdAt:        a.clock.stamp(),
		addons:           map[string]*addon{},
		workloads:        map[string]*workload{},
		pastRoles:        map[string][]pastRole{},
		updates:          map[string]*update{},
		associations:     map[string]*association{},
		associationsByID: map[string]*association{},
		justDeleted:      map[string]string{},
		namespaces:       map[string]bool{"default": true, kubeSystem: true},
		serviceAccounts:  map[string]*serviceAccount{},
		dissociatedAt:    map[string]time.Time{},
	}
	a.clusters[c.name] = c
	a.clusterOrder = append(a.clusterOrder, c)
	if !spec.NoOIDCProvider {
		a.oidcProviders[c.oidcProviderARN()] = c.issuer
	}
	return c
}

// Name returns the cluster's name.
func (c *Cluster) Name() string { return c.name }

// Issuer returns the cluster's OIDC issuer, without https://.
func (c *Cluster) Issuer() string { return c.issuer }

func (c *Cluster) oidcProviderARN() string {
	return c.account.arn(serviceIAM, "oidc-provider/"+c.issuer)
}

func (a *Account) urlSuffix() string {
	if a.opts.Partition == "aws-cn" {
		return "amazonaws.com.cn"
	}
	return "amazonaws.com"
}
