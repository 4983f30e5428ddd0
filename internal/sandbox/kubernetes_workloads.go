package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	watchVerb         = "Watch"
	restartAnnotation = "kubectl.kubernetes.io/restartedAt"
)

// workloadKey names the workload that a request is about. A watch names it in a field selector.
func (r *request) workloadKey() string {
	return qualified(r.params.Get("namespace"), cmp.Or(r.params.Get("name"), strings.TrimPrefix(r.params.Get("fieldSelector"), "metadata.name=")))
}

func onWorkload(kind string, handle func(*workload, *request) (any, error)) handler {
	return authenticated(func(c *Cluster, r *request) (any, error) {
		w := c.workloads[r.workloadKey()]
		if w == nil || w.Kind != kind {
			return nil, kubernetesNotFound.with("%ss.apps %q not found", strings.ToLower(kind), r.workloadKey())
		}
		return handle(w, r)
	})
}

func listWorkloads(kind string, empty runtime.Object) handler {
	return authenticated(func(c *Cluster, r *request) (any, error) {
		items, next, err := page(c.account, r, sortedKeys(c.workloads), func(key string) (runtime.Object, bool) {
			return c.workloads[key].view(), c.workloads[key].Kind == kind
		})
		list := empty.DeepCopyObject()
		list.(metav1.ListInterface).SetContinue(next)
		return list, cmp.Or(err, apimeta.SetList(list, items))
	})
}

func getWorkload(w *workload, _ *request) (any, error) { return w.view(), nil }

// patchWorkload takes only the patch of kubectl rollout restart.
func patchWorkload(w *workload, r *request) (any, error) {
	var patch struct {
		Spec struct {
			Template struct {
				Metadata struct{ Annotations map[string]string }
			}
		}
	}
	decoder := json.NewDecoder(strings.NewReader(r.Body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&patch)
	annotations := patch.Spec.Template.Metadata.Annotations
	if err != nil || len(annotations) != 1 || annotations[restartAnnotation] == "" {
		return nil, kubernetesInvalid.with("The sandbox simulates no patch but a restart")
	}
	if r.Write {
		w.restart(annotations[restartAnnotation])
	}
	return w.view(), nil
}

// waitForChange holds a watch until its workload has changed. The watch then ends after one event, as a server may end it.
func (a *Account) waitForChange(ctx context.Context, r *request) error {
	hasChanged := func() bool {
		a.lock()
		defer a.unlock()
		w := cmp.Or(a.clusters[r.Cluster], &Cluster{}).workloads[r.workloadKey()]
		return w == nil || a.isDenied(r.Call) || strconv.Itoa(w.version) != r.params.Get("resourceVersion")
	}
	for !hasChanged() {
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func watchWorkload(w *workload, _ *request) (any, error) {
	object, err := encodeObject(w.view(), runtime.ContentTypeJSON)
	return metav1.WatchEvent{Type: "MODIFIED", Object: runtime.RawExtension{Raw: object}}, err
}

func (w *workload) view() runtime.Object {
	generation := int64(w.revision + 1)
	meta := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name, Generation: generation, ResourceVersion: strconv.Itoa(w.version)}
	if w.Operator != "" {
		meta.OwnerReferences = controlledBy("example.com/v1", w.Operator, w.Name)
	}
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{ServiceAccountName: w.ServiceAccount, Containers: []corev1.Container{container(w.OwnRole, false)}}}
	if w.restartedAt != "" {
		template.Annotations = map[string]string{restartAnnotation: w.restartedAt}
	}
	var total, updated, ready int32
	for _, p := range w.running() {
		total++
		if p.revision == w.revision {
			updated++
		}
		if p.ready {
			ready++
		}
	}
	wanted, strategy := int32(w.Replicas), "RollingUpdate"
	if w.OnDelete {
		strategy = "OnDelete"
	}
	switch w.Kind {
	case kindCronJob:
		return &batchv1.CronJob{ObjectMeta: meta, Spec: batchv1.CronJobSpec{JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}}}}
	case kindStatefulSet:
		return &appsv1.StatefulSet{
			ObjectMeta: meta,
			Spec:       appsv1.StatefulSetSpec{Replicas: &wanted, Template: template, UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.StatefulSetUpdateStrategyType(strategy)}},
			Status:     appsv1.StatefulSetStatus{ObservedGeneration: generation, UpdatedReplicas: updated, ReadyReplicas: ready},
		}
	case kindDaemonSet:
		return &appsv1.DaemonSet{
			ObjectMeta: meta,
			Spec:       appsv1.DaemonSetSpec{Template: template, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.DaemonSetUpdateStrategyType(strategy)}},
			Status:     appsv1.DaemonSetStatus{ObservedGeneration: generation, DesiredNumberScheduled: wanted, UpdatedNumberScheduled: updated, NumberAvailable: ready},
		}
	}
	return &appsv1.Deployment{
		ObjectMeta: meta,
		Spec:       appsv1.DeploymentSpec{Replicas: &wanted, Template: template, Paused: w.Paused},
		Status:     appsv1.DeploymentStatus{ObservedGeneration: generation, Replicas: total, UpdatedReplicas: updated, AvailableReplicas: ready},
	}
}
