package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/addonctl/addonctl/internal/state"
)

// HasServiceAccount reports whether a service account exists.
func (c *Client) HasServiceAccount(ctx context.Context, account state.Account) (bool, error) {
	request := c.core.Get().Namespace(account.Namespace).Resource("serviceaccounts").Name(account.Name)
	err := c.do(ctx, "get serviceaccounts", request, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// EnsureServiceAccount creates a service account, and its namespace, if absent.
func (c *Client) EnsureServiceAccount(ctx context.Context, account state.Account) error {
	if exists, err := c.HasServiceAccount(ctx, account); exists || err != nil {
		return err
	}
	wanted := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
	if err := c.create(ctx, "serviceaccounts", wanted); !apierrors.IsNotFound(err) {
		return err
	}
	if err := c.create(ctx, "namespaces", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: account.Namespace}}); err != nil {
		return err
	}
	return c.create(ctx, "serviceaccounts", wanted)
}

func (c *Client) create(ctx context.Context, resource string, created object) error {
	request := c.core.Post().NamespaceIfScoped(created.GetNamespace(), created.GetNamespace() != "").Resource(resource).Body(created)
	if err := c.do(ctx, "create "+resource, request, created.DeepCopyObject()); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}
