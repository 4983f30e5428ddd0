package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
)

const (
	// slowAfter is how long an add-on's rollout runs before its pods are looked at.
	slowAfter       = 20 * time.Second
	explainInterval = 10 * time.Second
	// mostShown bounds the workloads, and the events, in one diagnosis.
	mostShown = 3
)

// diagnosis is what pods and warning events say about a rollout.
type diagnosis struct {
	// text is "" if they show no problem.
	text string
	// remedy has the kubectl command that shows more.
	remedy string
	// events is the kubectl command that still works once the pods are gone.
	events string
	denied bool
}

// podFilter picks pods by their workload and the name of their service account.
type podFilter func(workload state.WorkloadName, account string) bool

// diagnose reads a namespace. Events from before since are left out.
func (t *task) diagnose(ctx context.Context, namespace string, since time.Time, include podFilter) diagnosis {
	var pods *state.Pods
	var events []state.Event
	api, err := t.kubernetes(ctx)
	if err == nil {
		err = parallel.Do(ctx, func(ctx context.Context) (err error) {
			pods, err = t.aws.Pods(ctx, t.plan.Cluster, namespace)
			return err
		}, func(ctx context.Context) error {
			events, _ = api.Warnings(ctx, namespace) // the pods alone say most of it
			return nil
		})
	}
	if err != nil {
		return diagnosis{denied: kube.IsDenied(err), remedy: fmt.Sprintf("look at its pods with: kubectl get pods -n %s. "+
			"addonctl could not (%v); to let it, %s", namespace, err, plan.RemedyReadAccess)}
	}
	unready := pods.Select(func(pod state.Pod) bool {
		return !pod.Ready && !pod.Terminating() && include(pod.Workload, pod.Account.Name)
	})
	return newDiagnosis(namespace, unready, slices.DeleteFunc(events, func(event state.Event) bool {
		if event.Kind == "Pod" {
			return !slices.ContainsFunc(unready, func(pod state.Pod) bool { return pod.Name == event.Name })
		}
		workload := event.Workload(namespace)
		return event.Last.Before(since.Truncate(time.Second)) || !workload.CanRoll() || !include(workload, "")
	}))
}

// newDiagnosis gives the problem of one pod of each workload, and then the newest events that add something.
func newDiagnosis(namespace string, unready []state.Pod, events []state.Event) diagnosis {
	slices.SortFunc(unready, func(a, b state.Pod) int { return strings.Compare(a.Name, b.Name) })
	troubled := slices.DeleteFunc(slices.Clone(unready), func(pod state.Pod) bool { return pod.Problem == "" })
	workloads := state.WorkloadsOf(troubled)
	var parts []string
	for _, workload := range workloads[:min(len(workloads), mostShown)] {
		own := slices.DeleteFunc(slices.Clone(troubled), func(pod state.Pod) bool { return pod.Workload != workload })
		name := "pod " + namespace + "/" + own[0].Name
		if len(own) > 1 {
			name += fmt.Sprintf(" and %d more", len(own)-1)
		}
		parts = append(parts, name+": "+own[0].Problem)
	}
	var reasons []string
	for _, event := range events {
		isRepeat := slices.Contains(reasons, event.Reason) || strings.Contains(strings.Join(parts, "\n"), event.Message)
		if !isRepeat && len(reasons) < mostShown {
			reasons = append(reasons, event.Reason)
			parts = append(parts, fmt.Sprintf("event %s for %s %s: %s", event.Reason, strings.ToLower(event.Kind), event.Name, event.Message))
		}
	}
	showEvents := "kubectl get events -n " + namespace + " --field-selector type=Warning"
	command := showEvents
	if pods := slices.Concat(troubled, unready); len(pods) > 0 {
		command = "kubectl describe pod -n " + namespace + " " + pods[0].Name
		if pods[0].Crashed {
			command = "kubectl logs -n " + namespace + " " + pods[0].Name + " --all-containers --previous"
		}
	}
	return diagnosis{text: strings.Join(parts, "; "), remedy: "to see more, run: " + command, events: showEvents}
}

// explainedError is a failed or timed-out rollout with what its pods say.
type explainedError struct {
	error
	diagnosis
}

func (d diagnosis) explain(err error) error { return &explainedError{err, d} }

func (e *explainedError) Unwrap() error { return e.error }

func (e *explainedError) Error() string { return joinParts(e.error.Error(), e.text) }

// joinParts joins the parts of a message that are not empty.
func joinParts(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	for i := range len(parts) - 1 {
		parts[i] = strings.TrimSuffix(parts[i], ".")
	}
	return strings.Join(parts, "; ")
}

// podWatch looks at an add-on's pods in the background, so that a slow Kubernetes API never delays the wait for EKS.
type podWatch struct {
	started, lastRead time.Time
	pending           chan diagnosis // nil unless a read is under way
	latest            diagnosis
}

func (d *addonDriver) diagnosePods(ctx context.Context) diagnosis {
	name, namespace := d.name(), d.steps.PodNamespace
	return d.diagnose(ctx, namespace, d.watch.started, func(workload state.WorkloadName, account string) bool {
		return state.MayBeOfAddon(name, namespace, workload.Name) || account != "" && state.MayBeOfAddon(name, namespace, account)
	})
}

// reportHealth shows the add-on's issues and, once it is slow or DEGRADED, the problems of its pods. live may be nil.
func (d *addonDriver) reportHealth(ctx context.Context, live *state.Addon) {
	w := &d.watch
	select {
	case w.latest = <-w.pending:
		w.pending = nil
	default:
	}
	if live != nil {
		d.issues = state.JoinIssues(live.Issues)
	}
	isDegraded := live != nil && live.Status == types.AddonStatusDegraded
	if isDegraded {
		d.issues = string(live.Status) + ": " + d.issues
	}
	if (isDegraded || time.Since(w.started) >= slowAfter) && w.pending == nil && !w.latest.denied && time.Since(w.lastRead) >= explainInterval {
		pending := make(chan diagnosis, 1)
		w.pending, w.lastRead = pending, time.Now()
		go func() { pending <- d.diagnosePods(ctx) }()
	}
	d.showHealth(joinParts(d.issues, w.latest.text))
}

// explainFromPods adds what the add-on's pods say to an error that they may be the cause of.
func (d *addonDriver) explainFromPods(ctx context.Context, err error) error {
	known, isKnown := errors.AsType[*failure](err)
	if d.steps.Delete || !poll.IsTimeout(err) && (!isKnown || !known.concernsPods) {
		return err
	}
	return d.diagnosePods(ctx).explain(err)
}
