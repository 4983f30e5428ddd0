package kube

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
)

const serviceAccounts = "serviceaccounts"

// ServiceAccounts reads those of a namespace, or of the cluster for "".
func (c *Client) ServiceAccounts(ctx context.Context, namespace string) (map[state.Account]*state.ServiceAccount, error) {
	found := map[state.Account]*state.ServiceAccount{}
	return found, eachPage(ctx, c, c.core, serviceAccounts, namespace, "", func(page *corev1.ServiceAccountList) {
		for i := range page.Items {
			account := serviceAccountOf(&page.Items[i])
			found[account.Account] = account
		}
	})
}

func serviceAccountOf(found *corev1.ServiceAccount) *state.ServiceAccount {
	account := &state.ServiceAccount{
		Account: state.Account{Namespace: found.Namespace, Name: found.Name}, Version: found.ResourceVersion,
		Labels:      state.Fields{Values: found.Labels, Managers: map[string][]string{}},
		Annotations: state.Fields{Values: found.Annotations, Managers: map[string][]string{}},
	}
	for _, entry := range found.ManagedFields {
		var managed struct {
			Metadata struct {
				Labels      map[string]struct{} `json:"f:labels"`
				Annotations map[string]struct{} `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		if entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &managed) == nil {
			addManager(account.Labels, managed.Metadata.Labels, entry.Manager)
			addManager(account.Annotations, managed.Metadata.Annotations, entry.Manager)
		}
	}
	return account
}

func addManager(fields state.Fields, managed map[string]struct{}, manager string) {
	for name := range managed {
		if key, isField := strings.CutPrefix(name, "f:"); isField {
			fields.Managers[key] = append(fields.Managers[key], manager)
		}
	}
}

// WriteServiceAccount creates a service account, and its namespace if need be, or patches or deletes one.
func (c *Client) WriteServiceAccount(ctx context.Context, w state.AccountWrite) error {
	return c.writeServiceAccount(ctx, w, nil)
}

// CheckServiceAccountWrite finds out whether a write would be accepted, and changes nothing.
func (c *Client) CheckServiceAccountWrite(ctx context.Context, w state.AccountWrite) error {
	if err := c.writeServiceAccount(ctx, w, []string{metav1.DryRunAll}); !IsConflict(err) {
		return err
	}
	return nil
}

func (c *Client) writeServiceAccount(ctx context.Context, w state.AccountWrite, dryRun []string) error {
	if w.Before == nil {
		return c.createServiceAccount(ctx, w, dryRun)
	}
	verb, request := "patch", withWriteOptions(c.core.Patch(types.MergePatchType), dryRun).Body(mergePatch(w))
	if w.Delete {
		options := &metav1.DeleteOptions{DryRun: dryRun, Preconditions: &metav1.Preconditions{ResourceVersion: &w.Before.Version}}
		verb, request = "delete", c.core.Delete().Body(options)
	}
	err := c.do(ctx, verb+" "+serviceAccounts, request.Namespace(w.Namespace).Resource(serviceAccounts).Name(w.Name), &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return apierrors.NewConflict(corev1.Resource(serviceAccounts), w.Name, err)
	}
	return err
}

func mergePatch(w state.AccountWrite) []byte {
	type metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	}
	return []byte(values.JSON(map[string]metadata{"metadata": {w.Before.Version, nullIfEmpty(w.Labels), nullIfEmpty(w.Annotations)}}))
}

func nullIfEmpty(fields map[string]string) map[string]*string {
	patch := map[string]*string{}
	for key, value := range fields {
		patch[key] = awsx.Optional(value)
	}
	return patch
}

func withWriteOptions(request *rest.Request, dryRun []string) *rest.Request {
	options := &metav1.CreateOptions{FieldManager: state.FieldManager, DryRun: dryRun}
	return request.SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (c *Client) createServiceAccount(ctx context.Context, w state.AccountWrite, dryRun []string) error {
	wanted := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name, Labels: w.Labels, Annotations: w.Annotations}}
	if err := c.create(ctx, serviceAccounts, wanted, dryRun); !apierrors.IsNotFound(err) {
		return err
	}
	err := c.create(ctx, "namespaces", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}, dryRun)
	if err != nil && !apierrors.IsAlreadyExists(err) || dryRun != nil {
		return err
	}
	return c.create(ctx, serviceAccounts, wanted, nil)
}

func (c *Client) create(ctx context.Context, resource string, created object, dryRun []string) error {
	request := withWriteOptions(c.core.Post(), dryRun).NamespaceIfScoped(created.GetNamespace(), created.GetNamespace() != "").Resource(resource).Body(created)
	return c.do(ctx, "create "+resource, request, created.DeepCopyObject())
}

// HasServiceAccount reports whether a service account exists.
func (c *Client) HasServiceAccount(ctx context.Context, account state.Account) (bool, error) {
	request := c.core.Get().Namespace(account.Namespace).Resource(serviceAccounts).Name(account.Name)
	err := c.do(ctx, "get "+serviceAccounts, request, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
