package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// checkRestarts finds out whether every planned restart would be accepted.
func (r *run) checkRestarts(ctx context.Context) error {
	var workloads []state.WorkloadName
	for _, change := range r.plan.Changes {
		workloads = append(workloads, change.Pods.Restart...)
	}
	return parallel.Each(ctx, workloads, func(ctx context.Context, name state.WorkloadName) error {
		api, err := r.kubernetes(ctx)
		if err != nil {
			return err
		}
		err = api.CheckRestart(ctx, name)
		if kube.IsRefused(err) {
			return apis.Refuse(fmt.Sprintf("--restart has to patch %s, but %v", name, err), plan.RemedyRestartAccess)
		}
		return err
	})
}

// replacePods runs after the switch. It restarts the planned workloads, and names those that still lack their identity.
func (t *task) replacePods(ctx context.Context, d driver, result switchResult) (switchResult, error) {
	steps := t.change.Pods
	if t.change.Action == plan.Remove && len(steps.Outdated) == 0 {
		t.outcome.Outdated = nil
		return result, nil
	}
	t.outcome.Outdated = steps.ToRestart()
	if !steps.WereRead || !steps.ChangesIdentity && len(steps.Restart) == 0 || result == notWaitedFor {
		return result, nil
	}
	outdated, err := t.findOutdated(ctx)
	if err != nil && len(steps.Restart) == 0 { // the plan's list stands
		outdated, err = steps.ToRestart(), nil
	}
	wasDue := false
	// The second round follows any workload whose new pods have failed while the old ones were ending.
	for range 2 {
		due := slices.DeleteFunc(slices.Clone(outdated), func(o plan.Outdated) bool {
			return o.CannotRestart != "" || !slices.Contains(steps.Restart, o.WorkloadName)
		})
		if err != nil || len(due) == 0 || wasDue && !t.followsRollouts() {
			break
		}
		wasDue = true
		_, err = finishAll(due, func(o plan.Outdated) (any, error) { return nil, t.restart(ctx, o) })
		if err == nil && t.followsRollouts() {
			err = t.waitForShutdown(ctx, steps.Scope.Namespace, steps.Restart)
		}
		remaining, readErr := t.findOutdated(ctx)
		if readErr == nil {
			outdated = remaining
		}
		err = cmp.Or(err, readErr)
	}
	t.outcome.Outdated = outdated
	if err != nil {
		return 0, err
	}
	if wasDue && !t.followsRollouts() {
		return notWaitedFor, nil
	}
	for _, warning := range plan.OutdatedWarnings(outdated, false) {
		t.warn(warning)
	}
	if len(steps.Restart) > 0 {
		return d.confirm(ctx)
	}
	return result, nil
}

// findOutdated reads the pods in the change's scope again.
func (t *task) findOutdated(ctx context.Context, only ...state.WorkloadName) (outdated []plan.Outdated, err error) {
	scope, snapshot := t.change.Pods.Scope, t.newSnapshot()
	if t.association != nil || !t.associationWritten.IsZero() { // a read may not show the write yet
		snapshot.Associations.Set(t.change.ID, state.Fact[*state.Association]{Value: t.association, Present: t.association != nil})
	}
	err = t.readFresh(ctx, snapshot, func(needs *state.Needs) {
		if pods, ok := snapshot.Pods.Require(needs, scope.Namespace); ok {
			outdated = append([]plan.Outdated{}, scope.FindOutdated(pods, only, snapshot, needs)...)
		}
	})
	return outdated, err
}

// restart rolls one workload if it still needs that, and checks its new pods. A rollout that is under way is followed first.
func (t *task) restart(ctx context.Context, planned plan.Outdated) error {
	name, changed := planned.WorkloadName, cmp.Or(t.associationWritten, planned.Identity.Changed)
	if changed.IsZero() && planned.LeavesPodIdentity { // EKS does not show when an association was deleted
		changed = t.started
	}
	if err := t.waitForWebhook(ctx, changed); err != nil {
		return err
	}
	api, err := t.kubernetes(ctx)
	if err != nil {
		return err
	}
	if err := t.writeSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.writeSlots.Release(1)
	for restarted := false; ; {
		outdated, err := t.findOutdated(ctx, name)
		switch {
		case err != nil || len(outdated) == 0 || outdated[0].CannotRestart != "":
			return err
		case outdated[0].Restarting:
			t.step("waiting for the rollout of " + name.String())
		case restarted:
			return &failure{
				message: "the new pods of " + name.String() + " did not get the identity of their service account",
				remedy:  "run again, since EKS's webhook can lag; if that fails too, look for another webhook that changes the pods",
			}
		default:
			t.write("restarting " + name.String())
			restarted, err = true, api.Restart(ctx, name)
			if err == nil {
				t.noteRestart(name)
			}
		}
		if err != nil || !t.followsRollouts() {
			return err
		}
		if err := t.followRollout(ctx, api, name); err != nil {
			return err
		}
	}
}

// followRollout waits until a workload's pods are all new and available, and reports their problems meanwhile.
func (t *task) followRollout(ctx context.Context, api *kube.Client, name state.WorkloadName) error {
	started, progressed, stalled, updated := time.Now(), time.Now(), "", int32(0)
	isDone := func(w *state.Workload) bool {
		if w == nil {
			return true
		}
		if w.Updated != updated {
			progressed = time.Now()
		}
		stalled, updated = w.Stalled, w.Updated
		return !w.Rolling && w.Available || stalled != ""
	}
	for {
		window, cancel := context.WithTimeout(ctx, min(explainInterval, t.options.Timeout-time.Since(started)))
		err := api.Watch(window, name, isDone)
		isWaiting := err != nil && window.Err() != nil && ctx.Err() == nil
		cancel()
		if !isWaiting && (err != nil || stalled == "") {
			return err
		}
		found := t.diagnose(ctx, name.Namespace, started, func(w state.WorkloadName, _ string) bool { return w == name })
		t.showHealth(found.text)
		waited, limit := time.Since(started), t.recoveryLimit()
		if waited >= t.options.Timeout { // a rollout that is only slow has timed out, and not failed
			limit = min(waited/2, t.options.RollbackAfter)
		}
		switch {
		case stalled != "", found.text != "" && time.Since(progressed) >= limit:
			return found.explain(&failure{message: strings.TrimSuffix("the restart of "+name.String()+" did not finish: "+stalled, ": "), isTerminal: true})
		case waited >= t.options.Timeout:
			return found.explain(&poll.TimeoutError{What: "the rollout of " + name.String(), After: t.options.Timeout})
		}
	}
}
