package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
)

// restartAnnotation is the one that kubectl rollout restart sets.
const restartAnnotation = "kubectl.kubernetes.io/restartedAt"

func resourceOf(name state.WorkloadName) string { return strings.ToLower(name.Kind) + "s" }

type object interface {
	runtime.Object
	metav1.Object
}

func newObject(name state.WorkloadName) object {
	switch name.Kind {
	case state.Deployment:
		return &appsv1.Deployment{}
	case state.StatefulSet:
		return &appsv1.StatefulSet{}
	}
	return &appsv1.DaemonSet{}
}

func on(request *rest.Request, name state.WorkloadName) *rest.Request {
	return request.Namespace(name.Namespace).Resource(resourceOf(name))
}

func (c *Client) get(ctx context.Context, name state.WorkloadName) (object, error) {
	found := newObject(name)
	err := c.do(ctx, "get "+resourceOf(name), on(c.apps.Get(), name).Name(name.Name), found)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// Workload reads a Deployment, StatefulSet or DaemonSet. It returns nil if there is none.
func (c *Client) Workload(ctx context.Context, name state.WorkloadName) (*state.Workload, error) {
	found, err := c.get(ctx, name)
	if found == nil || err != nil {
		return nil, err
	}
	return summarize(found), nil
}

// Workloads reads every Deployment, StatefulSet, DaemonSet and CronJob of the cluster that the caller may list.
func (c *Client) Workloads(ctx context.Context) (state.WorkloadList, error) {
	kinds := []func(context.Context) (state.WorkloadList, error){
		lister[appsv1.DeploymentList](c, c.apps, "deployments"), lister[appsv1.StatefulSetList](c, c.apps, "statefulsets"),
		lister[appsv1.DaemonSetList](c, c.apps, "daemonsets"), lister[batchv1.CronJobList](c, c.batch, "cronjobs"),
	}
	lists, err := parallel.Map(ctx, kinds, func(ctx context.Context, read func(context.Context) (state.WorkloadList, error)) (state.WorkloadList, error) {
		return read(ctx)
	})
	var whole state.WorkloadList
	for _, list := range lists {
		whole.All, whole.Denied = append(whole.All, list.All...), cmp.Or(whole.Denied, list.Denied)
	}
	return whole, err
}

func lister[L any, P list[L]](c *Client, group *rest.RESTClient, resource string) func(context.Context) (state.WorkloadList, error) {
	return func(ctx context.Context) (found state.WorkloadList, err error) {
		err = eachPage(ctx, c, group, resource, "", "", func(page P) {
			_ = meta.EachListItem(page, func(item runtime.Object) error { // it fails only for what is not a list
				found.All = append(found.All, summarize(item.(object)))
				return nil
			})
		})
		if IsDenied(err) {
			return state.WorkloadList{Denied: err}, nil
		}
		return found, err
	}
}

// Restart starts a rollout, as kubectl rollout restart does.
func (c *Client) Restart(ctx context.Context, name state.WorkloadName) error {
	return c.do(ctx, "patch "+resourceOf(name), c.restartRequest(name), newObject(name))
}

// CheckRestart finds out whether Restart would be accepted, and changes nothing. A workload that is gone needs no restart.
func (c *Client) CheckRestart(ctx context.Context, name state.WorkloadName) error {
	err := c.do(ctx, "patch "+resourceOf(name), c.restartRequest(name).Param("dryRun", metav1.DryRunAll), newObject(name))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *Client) restartRequest(name state.WorkloadName) *rest.Request {
	patch := fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, restartAnnotation, time.Now().UTC().Format(time.RFC3339))
	return on(c.apps.Patch(types.MergePatchType), name).Name(name.Name).Body([]byte(patch))
}

// Watch calls isDone with a workload now and after each change, until that returns true or the context ends. It gives nil for one that is gone.
func (c *Client) Watch(ctx context.Context, name state.WorkloadName, isDone func(*state.Workload) bool) error {
	for {
		found, err := c.get(ctx, name)
		switch {
		case err != nil && (IsDenied(err) || ctx.Err() != nil):
			return err
		case err != nil: // the rollout goes on through an outage
		case found == nil:
			isDone(nil)
			return nil
		case isDone(summarize(found)) || c.watchOnce(ctx, name, found.GetResourceVersion(), isDone):
			return nil
		}
		if err := poll.Sleep(ctx, rewatchPause); err != nil {
			return err
		}
	}
}

const (
	// rewatchPause also sets the pace of polling where watches are denied.
	rewatchPause = 500 * time.Millisecond
	// watchTimeout ends a watch whose connection has gone silent.
	watchTimeout = time.Minute
)

// watchOnce follows one watch, which the server may end at any time. It reports whether isDone returned true.
func (c *Client) watchOnce(ctx context.Context, name state.WorkloadName, version string, isDone func(*state.Workload) bool) bool {
	ctx, cancel := context.WithTimeout(silenced(ctx), watchTimeout)
	defer cancel()
	stream, err := on(c.apps.Get(), name).Param("watch", "true").Param("fieldSelector", "metadata.name="+name.Name).Param("resourceVersion", version).Watch(ctx)
	if err != nil {
		return false
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		changed, isWorkload := event.Object.(object)
		if !isWorkload || event.Type != watch.Modified {
			return false
		}
		if isDone(summarize(changed)) {
			return true
		}
	}
	return false
}
