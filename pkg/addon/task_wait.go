package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/values"
)

const (
	// degradedPatience is the wait for an add-on that was DEGRADED before this run touched it.
	degradedPatience = time.Minute
	// healthInterval is how often a rollout's health is looked at, for those who watch.
	healthInterval = 20 * time.Second
)

// busy is false of a rollout that is to be deleted, since one that is stuck has no other way out.
func (s *Steps) busy() bool {
	return s != nil && s.Before != nil && s.Before.Busy() && (!s.Delete || s.Before.Status == types.AddonStatusDeleting)
}

// awaitRest waits out work that was under way when the change was planned, and then asks for a new plan.
func (t *task) awaitRest(ctx context.Context) error {
	stacks := t.change.Roles.Busy
	if len(stacks) == 0 && !t.change.Addon.busy() {
		return nil
	}
	if len(stacks) == 0 && !t.change.sends() && len(t.change.Roles.Grant) == 0 && t.leaveRunning() {
		return nil
	}
	for _, stack := range stacks {
		t.tell(Step, fmt.Sprintf("waiting for stack %s, which is %s", stack.Name, stack.Status))
		if _, err := t.roles.Stacks.Settle(ctx, stack.Name, stack.ID); err != nil {
			return err
		}
	}
	if !t.change.Addon.busy() {
		return errMoved
	}
	what := "the add-on, which is " + t.change.status()
	// The ID is only for telling, so the wait goes on without it.
	if update, _ := t.client.EKS.LastUpdate(ctx, t.plan.Cluster.Name, t.change.Name); update.InProgress() {
		t.outcome.UpdateID, what = update.ID, "update "+update.ID+", which was already under way"
	}
	t.tell(Step, "waiting for "+what)
	return cmp.Or(poll.Until(ctx, what, poll.Rollout, t.options.Timeout, func(ctx context.Context) (bool, error) {
		live, err := t.client.EKS.Status(ctx, t.plan.Cluster.Name, t.change.Name)
		t.tellHealth(live)
		return live == nil || !live.Busy(), err
	}), errMoved)
}

// follow waits for an update by its ID, since the add-on's own status may be stale.
func (t *task) follow(ctx context.Context, id string) (update *cluster.Update, err error) {
	name, sent, lookedAt := t.plan.Cluster.Name, time.Now(), time.Now()
	err = poll.Until(ctx, "update "+id, poll.Rollout, t.options.Timeout, func(ctx context.Context) (bool, error) {
		update, err = t.client.EKS.Update(ctx, name, t.change.Name, id)
		if update == nil && err == nil && time.Since(sent) > poll.StaleWindow {
			return false, errors.New("EKS no longer knows update " + id + ", so the add-on or the cluster was deleted meanwhile")
		}
		if update.InProgress() && time.Since(lookedAt) > healthInterval {
			lookedAt = time.Now()
			live, _ := t.client.EKS.Status(ctx, name, t.change.Name)
			t.tellHealth(live)
		}
		return update != nil && !update.InProgress(), err
	})
	return update, err
}

func (t *task) tellHealth(live *cluster.Addon) {
	if live == nil {
		return
	}
	issues := cluster.Issues(live.Issues)
	if live.Status == types.AddonStatusDegraded {
		issues = string(live.Status) + ": " + issues
	}
	if issues != t.issues {
		t.issues = issues
		t.tell(Health, issues)
	}
}

// checkHealth holds an add-on that this run did not roll out to the same standard as one that it did.
func (t *task) checkHealth(ctx context.Context) error {
	before := t.change.Addon.Before
	if before == nil || before.Active() {
		return nil
	}
	if t.unconfirmed = !t.waits(); t.unconfirmed {
		return nil
	}
	t.tell(Step, "waiting for it to be healthy")
	patience := min(degradedPatience, t.options.Timeout)
	if t.outcome.UpdateID != "" || len(t.written) > 0 { // an update or a new policy may yet take effect
		patience = t.options.Timeout
	}
	_, err := (&watch{task: t, call: Call{IRSA: role.Binding{ARN: before.IRSARole}}, isFresh: true}).untilHealthy(ctx, patience)
	return err
}

// watch judges an add-on after a call.
type watch struct {
	*task
	call   Call
	update *cluster.Update // nil unless the call was UpdateAddon
	// Until isFresh, a read that is just like before may date from before the call was sent.
	before  *cluster.Addon
	sent    time.Time
	isFresh bool
}

func (w *watch) untilHealthy(ctx context.Context, patience time.Duration) (*cluster.Addon, error) {
	var last *cluster.Addon
	err := poll.Until(ctx, "the add-on to be healthy", poll.Rollout, patience, func(ctx context.Context) (bool, error) {
		live, err := w.client.EKS.Addon(ctx, w.plan.Cluster.Name, w.change.Name)
		if err != nil {
			return false, err
		}
		last = live
		return w.judge(live)
	})
	if _, timedOut := errors.AsType[*poll.TimeoutError](err); timedOut && last != nil && !last.Busy() {
		err = w.failure(last)
	}
	return last, err
}

func (w *watch) judge(live *cluster.Addon) (healthy bool, err error) {
	w.isFresh = w.isFresh || !cluster.SameRecord(live, w.before) || time.Since(w.sent) > poll.StaleWindow
	if live == nil {
		if w.isFresh {
			return false, &failure{message: "it was deleted meanwhile", remedy: "run again to install it"}
		}
		return false, nil
	}
	// A read that bears out how the update ended needs no second look.
	agrees := w.update != nil && !w.update.Failed() && live.Active() && w.shows(live) ||
		w.update.Failed() && live.Status == types.AddonStatusUpdateFailed
	if live.Busy() || !w.isFresh && !agrees {
		return false, nil
	}
	switch degraded := live.Status == types.AddonStatusDegraded; {
	case live.Active() && w.shows(live):
		w.tellHealth(live)
		return true, nil
	case degraded && !w.options.AllowDegraded:
		w.tellHealth(live)
		return false, nil
	case degraded && w.shows(live):
		w.unconfirmed = true
		w.warn("it is DEGRADED, which --allow-degraded accepts")
		return true, nil
	}
	return false, w.failure(live)
}

// shows reports whether the add-on has what the call sent.
func (w *watch) shows(live *cluster.Addon) bool {
	pods := map[string]string{}
	for account, binding := range w.call.Pods {
		pods[account] = w.arn(binding)
	}
	// EKS has been seen to go on showing an IRSA role that associations have replaced.
	irsaIsMoot := w.isFresh && len(live.Associations) > 0 && !w.update.Failed()
	return (w.call.Version == "" || live.Version == w.call.Version) &&
		(w.call.Values == "" || values.Same(live.Values, w.call.Values)) &&
		(w.call.Pods == nil || maps.Equal(podRoles(live), pods)) &&
		(irsaIsMoot || live.IRSARole == w.arn(w.call.IRSA))
}

func (w *watch) failure(live *cluster.Addon) error {
	switch {
	case w.update.Failed():
		return unhealthy(fmt.Sprintf("update %s ended %s, and the add-on is %s", w.update.ID, w.update.Status, live.Status),
			slices.Concat(w.update.Errors, live.Issues))
	case !w.shows(live):
		return &failure{message: "it does not show what was sent, so someone else has changed it", remedy: "run again"}
	}
	return unhealthy("the add-on is "+string(live.Status), live.Issues)
}
