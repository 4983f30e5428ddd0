package apply

import (
	"context"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
)

// shutdownWait covers the default grace period. A pod that asks for longer is waited for only if it holds a role.
const shutdownWait = time.Minute

// waitForShutdown waits for the terminating pods of some workloads, which run on their old identity until they end.
func (t *task) waitForShutdown(ctx context.Context, namespace string, workloads []state.WorkloadName) error {
	pods, err := t.aws.Pods(ctx, t.plan.Cluster, namespace)
	if err != nil {
		return ctx.Err() // the rollouts have been checked
	}
	deadline := time.Now().Add(min(shutdownWait, t.options.Timeout))
	ending := pods.Select(func(pod state.Pod) bool {
		return pod.Terminating() && time.Until(pod.Deadline) < shutdownWait && slices.Contains(workloads, pod.Workload)
	})
	_, err = t.waitForPodsToEnd(ctx, ending, deadline)
	return err
}

// retryOncePodsEnd repeats a step, within the timeout, if only pods that are on their way out stood against it.
func (t *task) retryOncePodsEnd(ctx context.Context, step func() ([]plan.Reason, error)) ([]plan.Reason, error) {
	for deadline := time.Now().Add(t.options.Timeout); ; {
		reasons, err := step()
		pods := plan.PodsToWaitFor(reasons)
		if len(pods) == 0 || time.Now().After(deadline) {
			return reasons, err
		}
		if haveEnded, err := t.waitForPodsToEnd(ctx, pods, deadline); !haveEnded {
			return reasons, err
		}
	}
}

// waitForPodsToEnd reports whether some pods have all ended before a deadline.
// It gives up at once if one of them is neither terminating nor part of a rollout.
func (t *task) waitForPodsToEnd(ctx context.Context, pods []state.Pod, deadline time.Time) (haveEnded bool, err error) {
	announced := false
	err = poll.Until(ctx, "old pods to end", poll.Stack, time.Until(deadline), func(ctx context.Context) (bool, error) {
		var left int
		var areLeaving bool
		snapshot := t.newSnapshot()
		err := t.readFresh(ctx, snapshot, func(needs *state.Needs) { left, areLeaving = countLeft(pods, snapshot, needs) })
		haveEnded = left == 0 && areLeaving
		if left > 0 && areLeaving && !announced {
			announced = true
			t.step("waiting for the old pods of " + state.JoinWorkloads(pods) + " to end")
		}
		return haveEnded || !areLeaving, err
	})
	if poll.IsTimeout(err) {
		return false, nil
	}
	return haveEnded, err
}

// countLeft counts those of some pods that still run, and reports whether all of them are on their way out.
func countLeft(pods []state.Pod, snapshot *state.Snapshot, needs *state.Needs) (left int, areLeaving bool) {
	areLeaving = true
	for _, old := range pods {
		current, _ := snapshot.Pods.Want(needs, old.Account.Namespace)
		if !current.Present {
			areLeaving = false
			continue
		}
		running := current.Value.ByAccount[old.Account]
		i := slices.IndexFunc(running, func(pod state.Pod) bool { return pod.Name == old.Name && pod.Created.Equal(old.Created) })
		if i < 0 {
			continue
		}
		left++
		isLeaving := running[i].Ending(snapshot.Time)
		if !running[i].Terminating() && old.Workload.CanRoll() {
			workload, _ := snapshot.Workloads.Want(needs, old.Workload)
			isLeaving = workload.Present && workload.Value.Rolling && workload.Value.Stalled == ""
		}
		areLeaving = areLeaving && isLeaving
	}
	return left, areLeaving
}
