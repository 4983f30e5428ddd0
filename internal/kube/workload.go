package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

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

func summarize(found object) *state.Workload {
	w := &state.Workload{}
	var template *corev1.PodTemplateSpec
	var observed int64
	switch o := found.(type) {
	case *appsv1.Deployment:
		template, observed, w.Paused = &o.Spec.Template, o.Status.ObservedGeneration, o.Spec.Paused
		w.Rolling = o.Status.UpdatedReplicas < replicas(o.Spec.Replicas) || o.Status.Replicas > o.Status.UpdatedReplicas
		w.Available = o.Status.AvailableReplicas >= o.Status.UpdatedReplicas
		for _, condition := range o.Status.Conditions {
			if condition.Reason == "ProgressDeadlineExceeded" && observed >= o.Generation {
				w.Stalled = condition.Message
			}
		}
	case *appsv1.StatefulSet:
		template, observed = &o.Spec.Template, o.Status.ObservedGeneration
		strategy := o.Spec.UpdateStrategy
		isPartitioned := strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil && *strategy.RollingUpdate.Partition > 0
		w.OnDelete = strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || isPartitioned
		w.Rolling, w.Available = o.Status.UpdatedReplicas < replicas(o.Spec.Replicas), o.Status.ReadyReplicas >= replicas(o.Spec.Replicas)
	case *appsv1.DaemonSet:
		template, observed = &o.Spec.Template, o.Status.ObservedGeneration
		w.OnDelete = o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		w.Rolling, w.Available = o.Status.UpdatedNumberScheduled < o.Status.DesiredNumberScheduled, o.Status.NumberAvailable >= o.Status.DesiredNumberScheduled
	default:
		return w
	}
	w.Rolling = (w.Rolling || observed < found.GetGeneration()) && !w.Paused && !w.OnDelete
	if owner := metav1.GetControllerOfNoCopy(found); owner != nil {
		w.Controller = owner.Kind
	}
	w.SetsOwnIdentity = setsOwnIdentity(template)
	w.RestartedAt, _ = time.Parse(time.RFC3339, template.Annotations[restartAnnotation])
	return w
}

func replicas(wanted *int32) int32 { return *cmp.Or(wanted, new(int32(1))) }

func setsOwnIdentity(template *corev1.PodTemplateSpec) bool {
	skipped := strings.FieldsFunc(template.Annotations[skipAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
	containers := slices.Concat(template.Spec.InitContainers, template.Spec.Containers)
	return slices.ContainsFunc(containers, func(c corev1.Container) bool { return variable(c, roleVariable) != "" }) ||
		!slices.ContainsFunc(containers, func(c corev1.Container) bool { return !slices.Contains(skipped, c.Name) })
}
