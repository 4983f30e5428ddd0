package sandbox

import (
	"cmp"
	"slices"
	"sync"
)

const (
	oldestKubernetes = 33
	newestKubernetes = 35

	kubeSystem       = "kube-system"
	ownerAWS         = "aws"
	ownerCommunity   = "community"
	ownerMarketplace = "aws-marketplace"
)

// product is an add-on as the catalogue offers it.
type product struct {
	name, kind, owner string
	namespace         string // kube-system if empty
	schema            *schema
	identities        []identity
	releases          []release // newest first
	unsorted          bool      // the API lists its releases out of order
}

type release struct {
	version     string
	from, until int        // the Kubernetes minors that it is offered on; zero means no limit
	isDefault   bool       // wherever no newer default is offered
	schema      *schema    // the product's if nil
	identities  []identity // the product's if nil
}

// identity is a service account that can use pod identity, with the names of its recommended policies.
type identity struct {
	serviceAccount string
	policies       []string
}

var catalog = sync.OnceValue(func() []product {
	all := slices.Concat(coreProducts(), storageProducts(), optionalProducts())
	for _, p := range all {
		for i := range p.releases {
			r := &p.releases[i]
			r.from, r.until = cmp.Or(r.from, oldestKubernetes), cmp.Or(r.until, newestKubernetes)
			r.schema = cmp.Or(r.schema, p.schema)
			if r.identities == nil {
				r.identities = p.identities
			}
		}
	}
	return all
})

// AddonNames returns the names of the add-ons in the catalogue.
func AddonNames() []string {
	var names []string
	for _, p := range catalog() {
		names = append(names, p.name)
	}
	return names
}

// OfferedVersions returns an add-on's versions for Kubernetes "1.33", "1.34" or "1.35", newest first.
func OfferedVersions(addon, kubernetes string) []string {
	var versions []string
	for _, r := range findProduct(addon).releases {
		if r.offeredOn(kubernetes) {
			versions = append(versions, r.version)
		}
	}
	return versions
}

// DefaultVersion returns the version that EKS installs unless told otherwise, or "" if it offers none.
func DefaultVersion(addon, kubernetes string) string {
	return findProduct(addon).defaultVersion(kubernetes)
}

// findProduct returns a product with no releases if the name is unknown.
func findProduct(name string) product {
	for _, p := range catalog() {
		if p.name == name {
			return p
		}
	}
	return product{}
}

func defaultNamespace(addon string) string { return cmp.Or(findProduct(addon).namespace, kubeSystem) }

func (p product) publisher() string {
	if p.owner == ownerMarketplace {
		return "example"
	}
	return "eks"
}

func (p product) defaultVersion(kubernetes string) string {
	for _, r := range p.releases {
		if r.isDefault && r.offeredOn(kubernetes) {
			return r.version
		}
	}
	return ""
}

func (p product) release(version string) (release, bool) {
	i := slices.IndexFunc(p.releases, func(r release) bool { return r.version == version })
	if i < 0 {
		return release{}, false
	}
	return p.releases[i], true
}

// releaseOrNearest makes up a release for an installed version that has been withdrawn.
func (p product) releaseOrNearest(version string) release {
	if listed, ok := p.release(version); ok {
		return listed
	}
	return release{version: version, identities: p.identities}
}

func (r release) offeredOn(kubernetes string) bool {
	return slices.Contains(r.kubernetesVersions(), kubernetes)
}

func (r release) kubernetesVersions() []string {
	var versions []string
	for minor := r.until; minor >= r.from; minor-- {
		versions = append(versions, kubernetesVersion(minor))
	}
	return versions
}
