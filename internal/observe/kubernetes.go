package observe

import (
	"cmp"
	"context"
	"errors"

	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/state"
)

type podsKey struct{ cluster, namespace string }

// Kubernetes returns the run's one client for a cluster's own API.
func (r *Reader) Kubernetes(ctx context.Context, cluster *state.Cluster) (*kube.Client, error) {
	return r.kubernetes.Get(ctx, cluster.Name, func() (*kube.Client, error) { return kube.New(r.Config, cluster) })
}

func (s *session) existingCluster(ctx context.Context) (*state.Cluster, error) {
	cluster, err := s.describeCluster(ctx)
	if cluster == nil {
		return nil, cmp.Or(err, errors.New("the cluster does not exist"))
	}
	return cluster, nil
}

// Pods reads a namespace, or state.AllNamespaces. Only those who wait for it together share a read, as pods change all the time.
func (r *Reader) Pods(ctx context.Context, cluster *state.Cluster, namespace string) (*state.Pods, error) {
	api, err := r.Kubernetes(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return r.pods.Share(ctx, podsKey{cluster.Name, namespace}, func() (*state.Pods, error) { return api.Pods(ctx, namespace) })
}

func (s *session) podsIn(ctx context.Context, namespace string) (*state.Pods, error) {
	cluster, err := s.existingCluster(ctx)
	if err != nil {
		return nil, err
	}
	return s.Pods(ctx, cluster, namespace)
}

func (s *session) kubernetesClient(ctx context.Context) (*kube.Client, error) {
	cluster, err := s.existingCluster(ctx)
	if err != nil {
		return nil, err
	}
	return s.Kubernetes(ctx, cluster)
}

func (s *session) workload(ctx context.Context, name state.WorkloadName) (*state.Workload, error) {
	api, err := s.kubernetesClient(ctx)
	if err != nil {
		return nil, err
	}
	return api.Workload(ctx, name)
}

func (s *session) allWorkloads(ctx context.Context, _ string) (state.WorkloadList, error) {
	api, err := s.kubernetesClient(ctx)
	if err != nil {
		return state.WorkloadList{}, err
	}
	return s.workloads.Share(ctx, s.snapshot.Name, func() (state.WorkloadList, error) { return api.Workloads(ctx) })
}

func (s *session) serviceAccountsIn(ctx context.Context, namespace string) (map[state.Account]*state.ServiceAccount, error) {
	api, err := s.kubernetesClient(ctx)
	if err != nil {
		return nil, err
	}
	return s.serviceAccounts.Share(ctx, podsKey{s.snapshot.Name, namespace}, func() (map[state.Account]*state.ServiceAccount, error) {
		return api.ServiceAccounts(ctx, namespace)
	})
}
