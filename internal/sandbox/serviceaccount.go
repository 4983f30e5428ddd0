package sandbox

import "cmp"

// ServiceAccount is a Kubernetes service account.
type ServiceAccount struct {
	Namespace, Name     string
	Labels, Annotations map[string]string
	// Manager is the program that set the labels and annotations of one that is added; kubectl if empty.
	Manager string
}

type serviceAccount struct {
	namespace, name     string
	labels, annotations managedFields
	version             int
}

// managedFields are labels or annotations, each with the last program that changed it.
type managedFields map[string]managedField

type managedField struct{ value, manager string }

// set changes who manages a field only if it changes the value, as an update in Kubernetes does. nil removes it.
func (f managedFields) set(key string, value *string, manager string) {
	if old, exists := f[key]; value == nil {
		delete(f, key)
	} else if !exists || old.value != *value {
		f[key] = managedField{*value, manager}
	}
}

func (f managedFields) values() (values map[string]string) {
	for key, field := range f {
		values = cloneTags(values)
		values[key] = field.value
	}
	return values
}

// AddServiceAccount adds or replaces a service account, and adds its namespace if need be.
func (c *Cluster) AddServiceAccount(spec ServiceAccount) {
	c.account.lock()
	defer c.account.unlock()
	c.namespaces[spec.Namespace] = true
	c.putServiceAccount(spec)
}

func (c *Cluster) putServiceAccount(spec ServiceAccount) *serviceAccount {
	added := &serviceAccount{namespace: spec.Namespace, name: spec.Name, labels: managedFields{}, annotations: managedFields{}}
	for key, value := range spec.Labels {
		added.labels.set(key, &value, cmp.Or(spec.Manager, "kubectl"))
	}
	for key, value := range spec.Annotations {
		added.annotations.set(key, &value, cmp.Or(spec.Manager, "kubectl"))
	}
	c.serviceAccounts[qualified(spec.Namespace, spec.Name)] = added
	c.touch(added)
	return added
}

// touch gives a service account a new resource version.
func (c *Cluster) touch(s *serviceAccount) {
	c.lastVersion++
	s.version = c.lastVersion
}

// ServiceAccounts returns the service accounts, those of workloads too, by "namespace/name".
func (c *Cluster) ServiceAccounts() map[string]ServiceAccount {
	c.account.lock()
	defer c.account.unlock()
	all := make(map[string]ServiceAccount, len(c.serviceAccounts))
	for key, s := range c.serviceAccounts {
		all[key] = ServiceAccount{Namespace: s.namespace, Name: s.name, Labels: s.labels.values(), Annotations: s.annotations.values()}
	}
	return all
}

// role returns the IRSA role of a service account, which may be nil.
func (s *serviceAccount) role() string {
	if s == nil {
		return ""
	}
	return s.annotations[roleAnnotation].value
}
