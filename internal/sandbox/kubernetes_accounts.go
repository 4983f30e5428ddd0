package sandbox

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServiceAccount is a Kubernetes service account.
type ServiceAccount struct {
	Namespace, Name     string
	Labels, Annotations map[string]string
}

// AddServiceAccount adds a service account, and its namespace if need be.
func (c *Cluster) AddServiceAccount(spec ServiceAccount) {
	c.account.lock()
	defer c.account.unlock()
	c.namespaces[spec.Namespace] = true
	c.serviceAccounts[qualified(spec.Namespace, spec.Name)] = spec.clone()
}

// ServiceAccounts returns the service accounts, those of workloads too, by "namespace/name".
func (c *Cluster) ServiceAccounts() map[string]ServiceAccount {
	c.account.lock()
	defer c.account.unlock()
	all := make(map[string]ServiceAccount, len(c.serviceAccounts))
	for key, s := range c.serviceAccounts {
		all[key] = s.clone()
	}
	return all
}

func (s ServiceAccount) clone() ServiceAccount {
	s.Labels, s.Annotations = maps.Clone(s.Labels), maps.Clone(s.Annotations)
	return s
}

func (s ServiceAccount) view() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name, Labels: s.Labels, Annotations: s.Annotations}}
}

func (c *Cluster) checkNamespace(name string) error {
	if !c.namespaces[name] {
		return kubernetesNotFound.with("namespaces %q not found", name)
	}
	return nil
}

func getNamespace(c *Cluster, r *request) (any, error) {
	name := r.params.Get("name")
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, c.checkNamespace(name)
}

func createNamespace(c *Cluster, r *request) (any, error) {
	sent := &corev1.Namespace{}
	if err := r.decodeObject(sent, isDNSLabel); err != nil {
		return nil, err
	}
	if c.namespaces[sent.Name] {
		return nil, kubernetesExists.with("namespaces %q already exists", sent.Name)
	}
	c.namespaces[sent.Name] = true
	return sent, nil
}

func getServiceAccount(c *Cluster, r *request) (any, error) {
	found, ok := c.serviceAccounts[qualified(r.params.Get("namespace"), r.params.Get("name"))]
	if !ok {
		return nil, kubernetesNotFound.with("serviceaccounts %q not found", r.params.Get("name"))
	}
	return found.view(), nil
}

func listServiceAccounts(c *Cluster, r *request) (any, error) {
	items, next, err := page(c.account, r, sortedKeys(c.serviceAccounts), func(key string) (corev1.ServiceAccount, bool) {
		return *c.serviceAccounts[key].view(), r.inNamespace(c.serviceAccounts[key].Namespace)
	})
	return &corev1.ServiceAccountList{ListMeta: metav1.ListMeta{Continue: next}, Items: items}, err
}

func createServiceAccount(c *Cluster, r *request) (any, error) {
	sent := &corev1.ServiceAccount{}
	if err := r.decodeObject(sent, isDNSName); err != nil {
		return nil, err
	}
	created := ServiceAccount{Namespace: r.params.Get("namespace"), Name: sent.Name, Labels: sent.Labels, Annotations: sent.Annotations}
	if err := c.checkNamespace(created.Namespace); err != nil {
		return nil, err
	}
	key := qualified(created.Namespace, created.Name)
	if _, ok := c.serviceAccounts[key]; ok {
		return nil, kubernetesExists.with("serviceaccounts %q already exists", created.Name)
	}
	c.serviceAccounts[key] = created
	return created.view(), nil
}
