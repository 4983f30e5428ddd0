package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/addonctl/addonctl/internal/state"
)

// summarize keeps only what is needed of a workload.
func summarize(found object) *state.Workload {
	w := &state.Workload{}
	var template *corev1.PodTemplateSpec
	var observed int64
	var kind string
	switch o := found.(type) {
	case *appsv1.Deployment:
		template, observed, w.Paused = &o.Spec.Template, o.Status.ObservedGeneration, o.Spec.Paused
		kind, w.Updated = state.Deployment, o.Status.UpdatedReplicas
		w.Rolling = o.Status.UpdatedReplicas < replicas(o.Spec.Replicas) || o.Status.Replicas > o.Status.UpdatedReplicas
		w.Available = o.Status.AvailableReplicas >= o.Status.UpdatedReplicas
		for _, condition := range o.Status.Conditions {
			if condition.Reason == "ProgressDeadlineExceeded" && observed >= o.Generation {
				w.Stalled = condition.Message
			}
		}
	case *appsv1.StatefulSet:
		template, observed = &o.Spec.Template, o.Status.ObservedGeneration
		kind, w.Updated, w.Ordered = state.StatefulSet, o.Status.UpdatedReplicas, o.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
		strategy := o.Spec.UpdateStrategy
		isPartitioned := strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil && *strategy.RollingUpdate.Partition > 0
		w.OnDelete = strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || isPartitioned
		w.Rolling, w.Available = o.Status.UpdatedReplicas < replicas(o.Spec.Replicas), o.Status.ReadyReplicas >= replicas(o.Spec.Replicas)
	case *appsv1.DaemonSet:
		template, observed = &o.Spec.Template, o.Status.ObservedGeneration
		kind, w.Updated = state.DaemonSet, o.Status.UpdatedNumberScheduled
		w.OnDelete = o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		w.Rolling, w.Available = o.Status.UpdatedNumberScheduled < o.Status.DesiredNumberScheduled, o.Status.NumberAvailable >= o.Status.DesiredNumberScheduled
	case *batchv1.CronJob:
		kind, template, observed = "CronJob", &o.Spec.JobTemplate.Spec.Template, o.Generation
	default:
		return w
	}
	w.Rolling = (w.Rolling || observed < found.GetGeneration()) && !w.Paused && !w.OnDelete
	if owner := metav1.GetControllerOfNoCopy(found); owner != nil {
		w.Controller = owner.Kind
	}
	w.Template = podOf(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: found.GetNamespace()}, Spec: template.Spec})
	w.Template.Account.Name = cmp.Or(w.Template.Account.Name, "default")
	w.Template.Workload = state.WorkloadName{Kind: kind, Namespace: found.GetNamespace(), Name: found.GetName()}
	w.SetsOwnIdentity = setsOwnIdentity(template)
	w.RestartedAt, _ = time.Parse(time.RFC3339, template.Annotations[restartAnnotation])
	return w
}

func replicas(wanted *int32) int32 { return *cmp.Or(wanted, new(int32(1))) }

func setsOwnIdentity(template *corev1.PodTemplateSpec) bool {
	skipped := strings.FieldsFunc(template.Annotations[skipAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
	containers := slices.Concat(template.Spec.InitContainers, template.Spec.Containers)
	return slices.ContainsFunc(containers, func(c corev1.Container) bool { return sets(c, roleVariable) }) ||
		!slices.ContainsFunc(containers, func(c corev1.Container) bool { return !slices.Contains(skipped, c.Name) && !sets(c, accessKeyVariable) })
}
