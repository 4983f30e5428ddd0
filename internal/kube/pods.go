package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// What the EKS webhook reads and adds.
const (
	skipAnnotation      = "eks.amazonaws.com/skip-containers"
	roleVariable        = "AWS_ROLE_ARN"
	accessKeyVariable   = "AWS_ACCESS_KEY_ID"
	tokenVariable       = "AWS_WEB_IDENTITY_TOKEN_FILE"
	podIdentityVariable = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	// podIdentityTokenVariable tells pod identity from another credential server that a container names itself.
	podIdentityTokenVariable = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
)

// Pods reads the service accounts and unfinished pods of a namespace, or of the cluster for "".
func (c *Client) Pods(ctx context.Context, namespace string) (*state.Pods, error) {
	found := &state.Pods{Annotations: map[state.Account]string{}, ByAccount: map[state.Account][]state.Pod{}}
	var accountsErr error
	var accounts sync.WaitGroup
	accounts.Go(func() {
		accountsErr = eachPage(ctx, c, c.core, "serviceaccounts", namespace, "", func(page *corev1.ServiceAccountList) {
			for _, account := range page.Items {
				found.Annotations[state.Account{Namespace: account.Namespace, Name: account.Name}] = account.Annotations[apis.RoleAnnotation]
			}
		})
	})
	err := eachPage(ctx, c, c.core, "pods", namespace, "status.phase!=Succeeded,status.phase!=Failed", func(page *corev1.PodList) {
		for i := range page.Items {
			pod := podOf(&page.Items[i])
			found.ByAccount[pod.Account] = append(found.ByAccount[pod.Account], pod)
		}
	})
	accounts.Wait()
	// If both fail, the error is always that of the pods, so that a plan reads the same each time.
	return found, cmp.Or(err, accountsErr)
}

// podOf keeps only what is needed. The rest of a pod can hold secrets.
func podOf(pod *corev1.Pod) state.Pod {
	trimmed := state.Pod{
		Name: pod.Name, Account: state.Account{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName},
		Workload: workloadOf(pod), Created: pod.CreationTimestamp.Time, Platform: platformOf(pod),
	}
	if pod.DeletionTimestamp != nil {
		trimmed.Deadline = pod.DeletionTimestamp.Time
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		role := variable(container, roleVariable)
		if role != "" && !slices.Contains(trimmed.Roles, policy.KeyOf(role)) {
			trimmed.Roles = append(trimmed.Roles, policy.KeyOf(role))
		}
		trimmed.HasHiddenRole = trimmed.HasHiddenRole || role == "" && sets(container, roleVariable)
		trimmed.OnIRSA = trimmed.OnIRSA || role != "" && variable(container, tokenVariable) != ""
		trimmed.OnPodIdentity = trimmed.OnPodIdentity || variable(container, podIdentityVariable) != "" && variable(container, podIdentityTokenVariable) != ""
	}
	trimmed.Ready = slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if !trimmed.Ready {
		trimmed.Problem, trimmed.Crashed = problemOf(&pod.Status)
	}
	return trimmed
}

// variable returns a container's environment variable. Of two with one name, the later counts.
func variable(container corev1.Container, name string) (value string) {
	for _, given := range container.Env {
		if given.Name == name {
			value = given.Value
		}
	}
	return value
}

// sets reports whether a container gives a variable a value, directly or from elsewhere.
func sets(container corev1.Container, name string) bool {
	return slices.ContainsFunc(container.Env, func(given corev1.EnvVar) bool {
		return given.Name == name && (given.Value != "" || given.ValueFrom != nil)
	})
}

func workloadOf(pod *corev1.Pod) state.WorkloadName {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return state.WorkloadName{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	}
	workload := state.WorkloadName{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
	// A Deployment names each ReplicaSet after itself and this label.
	deployment, hasHash := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if owner.Kind == "ReplicaSet" && hasHash {
		workload.Kind, workload.Name = state.Deployment, deployment
	}
	// Other API groups have kinds of the same names.
	if group, _, _ := strings.Cut(owner.APIVersion, "/"); workload.CanRoll() && group != appsv1.GroupName {
		workload.Kind += "." + group
	}
	return workload
}

func platformOf(pod *corev1.Pod) string {
	switch {
	case pod.Labels["eks.amazonaws.com/fargate-profile"] != "", pod.Spec.SchedulerName == "fargate-scheduler":
		return "Fargate"
	case pod.Spec.OS != nil && pod.Spec.OS.Name == corev1.Windows, pod.Spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows):
		return "Windows"
	}
	return ""
}

// problemOf returns the scheduler's message, or why a container is waiting and how it last ended.
func problemOf(status *corev1.PodStatus) (problem string, crashed bool) {
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return cmp.Or(condition.Message, condition.Reason), false
		}
	}
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		var parts []string
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
			parts = append(parts, strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": "))
		}
		ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		crashed = !container.Ready && ended != nil && ended.ExitCode != 0
		if crashed { // its own last message is left out, as it can hold anything
			parts = append(parts, fmt.Sprintf("last exit code %d (%s)", ended.ExitCode, ended.Reason))
		}
		if len(parts) > 0 {
			return "container " + container.Name + ": " + strings.Join(parts, ", "), crashed
		}
	}
	return "", false
}

// Warnings reads the warning events of a namespace, newest first.
func (c *Client) Warnings(ctx context.Context, namespace string) (events []state.Event, err error) {
	err = eachPage(ctx, c, c.core, "events", namespace, "type="+corev1.EventTypeWarning, func(page *corev1.EventList) {
		for _, e := range page.Items {
			last := cmp.Or(e.LastTimestamp.Time, e.EventTime.Time)
			events = append(events, state.Event{Kind: e.InvolvedObject.Kind, Name: e.InvolvedObject.Name, Reason: e.Reason, Message: e.Message, Last: last})
		}
	})
	slices.SortStableFunc(events, func(a, b state.Event) int { return b.Last.Compare(a.Last) })
	return events, err
}
