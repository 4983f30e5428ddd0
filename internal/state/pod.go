package state

import (
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/policy"
)

// Pods are the service accounts of a cluster or a namespace, and its pods that have not finished.
type Pods struct {
	// Annotations has every service account, with the IRSA role that it names or "".
	Annotations map[Account]string
	ByAccount   map[Account][]Pod
}

// Select returns the pods that match, in no order.
func (p *Pods) Select(matches func(Pod) bool) (selected []Pod) {
	for _, running := range p.ByAccount {
		for _, pod := range running {
			if matches(pod) {
				selected = append(selected, pod)
			}
		}
	}
	return selected
}

// Pod is what addonctl needs to know about a pod.
type Pod struct {
	Name     string
	Account  Account
	Workload WorkloadName
	// Created is in whole seconds. Deadline is when its grace period ends, or zero unless it is terminating.
	Created, Deadline time.Time

	// Roles are those that any container has in AWS_ROLE_ARN. OnIRSA says that it also has a token to assume one with.
	Roles  []policy.Key
	OnIRSA bool
	// HasHiddenRole says that a container takes AWS_ROLE_ARN from a ConfigMap or a Secret.
	HasHiddenRole bool
	OnPodIdentity bool
	// Platform is "Fargate" or "Windows", where pod identity does not work, or else "".
	Platform string

	Ready bool
	// Problem says why it is not ready, if its status shows that. Crashed says that a container has exited with an error.
	Problem string
	Crashed bool
}

// Terminating reports whether the pod has been deleted and still runs.
func (p Pod) Terminating() bool { return !p.Deadline.IsZero() }

// overdueAfter is how long after its deadline a terminating pod counts as stuck.
const overdueAfter = time.Minute

// Ending reports whether the pod is terminating and is not stuck.
func (p Pod) Ending(now time.Time) bool {
	return p.Terminating() && now.Before(p.Deadline.Add(overdueAfter))
}

// The kinds of workload that can be restarted.
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
	DaemonSet   = "DaemonSet"
)

// WorkloadName names what controls a pod. Kind is "Pod" if nothing does.
type WorkloadName struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (w WorkloadName) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// CanRoll reports whether workloads of this kind have rollouts.
func (w WorkloadName) CanRoll() bool {
	return w.Kind == Deployment || w.Kind == StatefulSet || w.Kind == DaemonSet
}

// WorkloadsOf returns the workloads of some pods, sorted.
func WorkloadsOf(pods []Pod) (names []WorkloadName) {
	for _, pod := range pods {
		names = append(names, pod.Workload)
	}
	slices.SortFunc(names, func(a, b WorkloadName) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(names)
}

// JoinWorkloads names the workloads of some pods.
func JoinWorkloads(pods []Pod) string {
	var names []string
	for _, workload := range WorkloadsOf(pods) {
		names = append(names, workload.String())
	}
	return strings.Join(names, ", ")
}

// Workload is a Deployment, StatefulSet, DaemonSet or CronJob.
type Workload struct {
	// Template is what its new pods look like before the webhook has seen them.
	Template Pod
	// Controller is the kind of the object that owns it, if an operator does.
	Controller string
	Paused     bool
	// OnDelete says that its update strategy leaves some pods as they are.
	OnDelete bool
	// Ordered says that it is a StatefulSet that replaces no pod while one is not ready.
	Ordered bool
	// SetsOwnIdentity says that its pod template names a role itself, or that every container has access keys or is skipped by the webhook.
	SetsOwnIdentity bool
	// RestartedAt is zero if it has never been restarted.
	RestartedAt time.Time

	// Rolling says that its controller is still replacing pods, and Available that enough of them are ready.
	Rolling, Available bool
	// Updated counts the pods that have its latest template.
	Updated int32
	// Stalled is the message of a Deployment that has passed its progress deadline.
	Stalled string
}

// WhyRestartHasNoEffect says why a change of its pod template would not replace its pods, or returns "".
func (w *Workload) WhyRestartHasNoEffect() string {
	switch {
	case w.Controller != "":
		return "an operator's " + w.Controller + " owns it"
	case w.Paused:
		return "it is paused"
	case w.OnDelete:
		return "its update strategy leaves pods as they are"
	}
	return ""
}

// WorkloadList is a cluster's workloads. Denied is set if some kind of them is missing from it.
type WorkloadList struct {
	All    []*Workload
	Denied error
}

// Event is a warning event.
type Event struct {
	// Kind and Name are those of its object.
	Kind, Name      string
	Reason, Message string
	Last            time.Time
}

// Workload returns the event's object, or the Deployment that a ReplicaSet is named after.
func (e Event) Workload(namespace string) WorkloadName {
	if i := strings.LastIndex(e.Name, "-"); e.Kind == "ReplicaSet" && i > 0 {
		return WorkloadName{Deployment, namespace, e.Name[:i]}
	}
	return WorkloadName{e.Kind, namespace, e.Name}
}
