package sandbox

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	unschedulableMessage = "0/2 nodes are available: 2 Insufficient cpu."
	replicaSetHash       = "5d8f7c"
)

func listPods(c *Cluster, r *request) (any, error) {
	items, next, err := page(c.account, r, c.pods, func(p *pod) (corev1.Pod, bool) {
		if p.isGone || !r.inNamespace(p.workload.Namespace) {
			return corev1.Pod{}, false
		}
		return p.view(), true
	})
	return &corev1.PodList{ListMeta: metav1.ListMeta{Continue: next}, Items: items}, err
}

func (p *pod) view() corev1.Pod {
	w := p.workload
	view := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: p.name, CreationTimestamp: metav1.NewTime(p.createdAt.Truncate(time.Second))},
		Spec:       corev1.PodSpec{ServiceAccountName: w.ServiceAccount, Containers: []corev1.Container{container(p.irsaRole, p.onPodIdentity)}},
		Status:     p.status(),
	}
	if !p.deadline.IsZero() {
		view.DeletionTimestamp = new(metav1.NewTime(p.deadline))
	}
	if w.Fargate {
		view.Spec.SchedulerName = "fargate-scheduler"
	}
	switch w.Kind {
	case kindPod:
	case kindDeployment:
		view.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: replicaSetHash}
		view.OwnerReferences = controlledBy("apps/v1", "ReplicaSet", w.Name+"-"+replicaSetHash)
	case "Job":
		view.OwnerReferences = controlledBy("batch/v1", w.Kind, w.Name)
	default:
		view.OwnerReferences = controlledBy("apps/v1", w.Kind, w.Name)
	}
	return view
}

func controlledBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

func container(irsaRole string, onPodIdentity bool) corev1.Container {
	c := corev1.Container{Name: "main"}
	if irsaRole != "" {
		c.Env = append(c.Env, corev1.EnvVar{Name: "AWS_ROLE_ARN", Value: irsaRole},
			corev1.EnvVar{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"})
	}
	if onPodIdentity {
		c.Env = append(c.Env, corev1.EnvVar{Name: "AWS_CONTAINER_CREDENTIALS_FULL_URI", Value: "http://agent.invalid/v1/credentials"},
			corev1.EnvVar{Name: "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Value: "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token"})
	}
	return c
}

func (p *pod) status() corev1.PodStatus {
	switch {
	case p.ready:
		return corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	case p.fate == Unschedulable:
		return corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: unschedulableMessage},
		}}
	case p.fate == Crashes:
		return corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
			Name:                 "main",
			State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}},
		}}}
	}
	return corev1.PodStatus{Phase: corev1.PodPending}
}

func listEvents(c *Cluster, r *request) (any, error) {
	items, next, err := page(c.account, r, c.pods, func(p *pod) (corev1.Event, bool) {
		event := corev1.Event{
			Type: corev1.EventTypeWarning, Reason: "FailedScheduling", Message: unschedulableMessage, LastTimestamp: metav1.NewTime(p.createdAt),
			InvolvedObject: corev1.ObjectReference{Kind: kindPod, Namespace: p.workload.Namespace, Name: p.name},
		}
		if p.fate == Crashes {
			event.Reason, event.Message = "BackOff", "Back-off restarting failed container main"
		}
		return event, p.fate != Starts && r.inNamespace(p.workload.Namespace) // events outlive their pods
	})
	for _, key := range sortedKeys(c.workloads) {
		if w := c.workloads[key]; next == "" && w.Warning != "" && w.Restarts > 0 && r.inNamespace(w.Namespace) {
			items = append(items, corev1.Event{
				Type: corev1.EventTypeWarning, Reason: "FailedCreate", Message: w.Warning, LastTimestamp: metav1.NewTime(c.account.clock.now),
				InvolvedObject: corev1.ObjectReference{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name},
			})
		}
	}
	return &corev1.EventList{ListMeta: metav1.ListMeta{Continue: next}, Items: items}, err
}
