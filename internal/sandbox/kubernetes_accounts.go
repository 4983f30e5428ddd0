package sandbox

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (s *serviceAccount) view() *corev1.ServiceAccount {
	view := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: s.namespace, Name: s.name, ResourceVersion: strconv.Itoa(s.version), Labels: s.labels.values(), Annotations: s.annotations.values(),
	}}
	type fieldSet map[string]fieldSet
	byManager := map[string]fieldSet{}
	for section, fields := range map[string]managedFields{"f:labels": s.labels, "f:annotations": s.annotations} {
		for key, field := range fields {
			if byManager[field.manager] == nil {
				byManager[field.manager] = fieldSet{"f:labels": {".": {}}, "f:annotations": {".": {}}}
			}
			byManager[field.manager][section]["f:"+key] = fieldSet{}
		}
	}
	for _, manager := range sortedKeys(byManager) {
		view.ManagedFields = append(view.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, FieldsType: "FieldsV1",
			FieldsV1: metav1.NewFieldsV1(mustJSON(fieldSet{"f:metadata": byManager[manager]})),
		})
	}
	return view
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
	c.namespaces[sent.Name] = r.Write
	return sent, nil
}

func onServiceAccount(handle func(*Cluster, *serviceAccount, *request) (any, error)) handler {
	return authenticated(func(c *Cluster, r *request) (any, error) {
		found := c.serviceAccounts[qualified(r.params.Get("namespace"), r.params.Get("name"))]
		if found == nil {
			return nil, kubernetesNotFound.with("serviceaccounts %q not found", r.params.Get("name"))
		}
		return handle(c, found, r)
	})
}

func getServiceAccount(_ *Cluster, s *serviceAccount, _ *request) (any, error) { return s.view(), nil }

func (s *serviceAccount) checkVersion(version string) error {
	if version != "" && version != strconv.Itoa(s.version) {
		return kubernetesConflict.with("Operation cannot be fulfilled on serviceaccounts %q: the object has been modified", s.name)
	}
	return nil
}

func (r *request) fieldManager() string {
	return cmp.Or(r.params.Get("fieldManager"), r.header.Get("User-Agent"))
}

// patchServiceAccount takes a merge patch of labels and annotations.
func patchServiceAccount(c *Cluster, s *serviceAccount, r *request) (any, error) {
	var patch struct {
		Metadata struct {
			ResourceVersion     string
			Labels, Annotations map[string]*string
		}
	}
	decoder := json.NewDecoder(strings.NewReader(r.Body))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&patch) != nil {
		return nil, kubernetesInvalid.with("The sandbox simulates no patch but one of labels and annotations")
	}
	if err := s.checkVersion(patch.Metadata.ResourceVersion); err != nil || !r.Write {
		return s.view(), err
	}
	for key, value := range patch.Metadata.Labels {
		s.labels.set(key, value, r.fieldManager())
	}
	for key, value := range patch.Metadata.Annotations {
		s.annotations.set(key, value, r.fieldManager())
	}
	c.account.auditBinding(s.role(), "service account "+s.name)
	c.touch(s)
	return s.view(), nil
}

func deleteServiceAccount(c *Cluster, s *serviceAccount, r *request) (any, error) {
	options := &metav1.DeleteOptions{}
	if _, _, err := kubernetesCodecs().UniversalDeserializer().Decode([]byte(r.Body), nil, options); err != nil && r.Body != "" {
		return nil, kubernetesInvalid.with("%v", err)
	}
	r.Write = len(options.DryRun) == 0 // with a body, Kubernetes ignores the query
	if err := s.checkVersion(valueOr(cmp.Or(options.Preconditions, &metav1.Preconditions{}).ResourceVersion, "")); err != nil || !r.Write {
		return s.view(), err
	}
	delete(c.serviceAccounts, qualified(s.namespace, s.name))
	return s.view(), nil
}

func listServiceAccounts(c *Cluster, r *request) (any, error) {
	items, next, err := page(c.account, r, sortedKeys(c.serviceAccounts), func(key string) (corev1.ServiceAccount, bool) {
		return *c.serviceAccounts[key].view(), r.inNamespace(c.serviceAccounts[key].namespace)
	})
	return &corev1.ServiceAccountList{ListMeta: metav1.ListMeta{Continue: next}, Items: items}, err
}

func createServiceAccount(c *Cluster, r *request) (any, error) {
	sent := &corev1.ServiceAccount{}
	if err := r.decodeObject(sent, isDNSName); err != nil {
		return nil, err
	}
	created := ServiceAccount{Namespace: r.params.Get("namespace"), Name: sent.Name, Labels: sent.Labels, Annotations: sent.Annotations, Manager: r.fieldManager()}
	if err := c.checkNamespace(created.Namespace); err != nil {
		return nil, err
	}
	key := qualified(created.Namespace, created.Name)
	if _, ok := c.serviceAccounts[key]; ok {
		return nil, kubernetesExists.with("serviceaccounts %q already exists", created.Name)
	}
	if !r.Write {
		return sent, nil
	}
	c.account.auditBinding(created.Annotations[roleAnnotation], "service account "+created.Name)
	return c.putServiceAccount(created).view(), nil
}
