package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
)

const (
	// degradedWait is the wait for an add-on that was DEGRADED before this run.
	degradedWait = time.Minute
	// healthInterval is how often an add-on's health is read while its update runs.
	healthInterval = 20 * time.Second
	// A poll that takes this long has waited in a queue. That read is then left out, as it is only for the progress line.
	queued = 500 * time.Millisecond
)

// followUpdate waits for an update by its ID, since the add-on's own status may be stale.
func (d *addonDriver) followUpdate(ctx context.Context, id string, isLastCall bool) (update *state.Update, err error) {
	cluster, sent, healthRead := d.plan.Cluster.Name, time.Now(), time.Now()
	check := func(ctx context.Context) (bool, error) {
		asked := time.Now()
		update, err = d.aws.Update(ctx, cluster, d.name(), id)
		if update == nil && err == nil && time.Since(sent) > poll.StaleWindow {
			return false, errors.New("EKS no longer knows update " + id + ", so the add-on or the cluster was deleted meanwhile")
		}
		var live *state.Addon
		if update.InProgress() && time.Since(healthRead) > healthInterval && time.Since(asked) < queued {
			healthRead = time.Now()
			live, _ = d.aws.DescribeAddon(ctx, cluster, d.name())
		}
		if update.InProgress() {
			d.reportHealth(ctx, live)
		}
		return update != nil && !update.InProgress(), err
	}
	if isLastCall && d.endsWithSwitch() {
		err = d.lastWaits.Until(ctx, "update "+id, d.options.Timeout, check)
	} else {
		err = poll.Until(ctx, "update "+id, poll.Rollout, d.options.Timeout, check)
	}
	return update, err
}

// confirmUntouched holds an add-on that this run did not roll out to the same standard as one that it did.
func (d *addonDriver) confirmUntouched(ctx context.Context) (switchResult, error) {
	before := d.steps.Before
	switch {
	case before.Active():
		return healthy, nil
	case !d.waits(), d.mayRecoverByRestart():
		return degraded, nil
	}
	d.step("waiting for it to be healthy")
	limit := min(degradedWait, d.options.Timeout)
	if d.outcome.UpdateID != "" || len(d.roleARNs) > 0 || d.hasRepaired { // an update or a new policy may yet take effect
		limit = d.options.Timeout
	}
	check := &healthCheck{addonDriver: d, call: &plan.Call{IRSA: plan.Binding{ARN: before.IRSARole}}, isFresh: true}
	return check.wait(ctx, limit)
}

// mayRecoverByRestart reports whether only a planned restart gives the pods their identity, so that health is judged after it.
func (d *addonDriver) mayRecoverByRestart() bool {
	return len(d.change.Pods.Restart) > 0 && !d.change.Pods.ReplacesPods && !d.restarted
}

func (d *addonDriver) confirm(ctx context.Context) (switchResult, error) {
	d.restarted = true
	result, err := (&healthCheck{addonDriver: d, update: d.lastUpdate, isFresh: true}).wait(ctx, d.options.Timeout)
	return result, d.explainFromPods(ctx, err)
}

// healthCheck waits for an add-on to be healthy after a call.
type healthCheck struct {
	*addonDriver
	call   *plan.Call    // nil if it was checked before
	update *state.Update // nil unless the call was UpdateAddon
	// Until isFresh, a read that is the same as before may be from before the call was sent.
	before  *state.Addon
	sent    time.Time
	isFresh bool
	// last is the latest read.
	last *state.Addon
	// degradedSince is when it was first seen to be DEGRADED.
	degradedSince time.Time
}

func (d *addonDriver) newHealthCheck(call plan.Call, before *state.Addon) *healthCheck {
	return &healthCheck{addonDriver: d, call: &call, before: before, sent: time.Now()}
}

func (c *healthCheck) wait(ctx context.Context, limit time.Duration) (switchResult, error) {
	err := poll.Until(ctx, "the add-on to be healthy", poll.Rollout, limit, func(ctx context.Context) (bool, error) {
		live, err := c.aws.Addon(ctx, c.plan.Cluster.Name, c.name())
		if err != nil {
			return false, err
		}
		c.last = live
		return c.isDone(ctx, live)
	})
	if poll.IsTimeout(err) && c.last != nil && !c.last.Busy() {
		err = c.failure(c.last)
	}
	if err != nil || c.last.Active() {
		return healthy, err
	}
	if !c.mayRecoverByRestart() {
		c.warn("it is DEGRADED, which --allow-degraded accepts")
	}
	return degraded, nil
}

func (c *healthCheck) isDone(ctx context.Context, live *state.Addon) (bool, error) {
	c.isFresh = c.isFresh || !state.SameResponse(live, c.before) || time.Since(c.sent) > poll.StaleWindow
	if live == nil && c.isFresh {
		return false, &failure{message: "it was deleted meanwhile", remedy: "run again to install it"}
	}
	if live == nil || live.Busy() {
		c.reportHealth(ctx, live)
		return false, nil
	}
	// A read that agrees with how the update ended needs no second one.
	agrees := c.update.Succeeded() && live.Active() && c.showsCall(live) || c.update.Failed() && live.Status == types.AddonStatusUpdateFailed
	if !c.isFresh && !agrees || c.update.Failed() && live.IsStale(c.update, time.Now()) {
		return false, nil
	}
	isDegraded := live.Status == types.AddonStatusDegraded
	switch {
	case isDegraded && !c.options.AllowDegraded && !c.mayRecoverByRestart():
		c.reportHealth(ctx, live)
		c.degradedSince = cmp.Or(c.degradedSince, time.Now())
		if time.Since(c.degradedSince) < c.recoveryLimit() {
			return false, nil
		}
	case (live.Active() || isDegraded) && c.showsCall(live) && !c.update.FailedBeforePods():
		c.showHealth(state.JoinIssues(live.Issues))
		return true, nil
	}
	return false, c.failure(live)
}

// showsCall reports whether the add-on has what the call sent.
func (c *healthCheck) showsCall(live *state.Addon) bool {
	sameRole := func(binding plan.Binding, arn string) bool { return c.arn(binding) == arn }
	return c.call == nil || (c.call.Version == "" || live.Version == c.call.Version) &&
		(c.call.Values == "" || values.Same(live.Values, c.call.Values)) &&
		(c.call.Pods == nil || maps.EqualFunc(c.call.Pods, live.PodRoles(), sameRole)) &&
		(sameRole(c.call.IRSA, live.IRSARole) || c.isFresh && live.ShowsDroppedIRSARole(c.update))
}

func (c *healthCheck) failure(live *state.Addon) error {
	switch {
	case c.update.Failed():
		return unhealthy(fmt.Sprintf("update %s ended %s, and the add-on is %s", c.update.ID, c.update.Status, live.Status), slices.Concat(c.update.Errors, live.Issues))
	case !c.showsCall(live):
		return &failure{message: "it does not show what was sent, so someone else has changed it", remedy: "run again"}
	}
	f := unhealthy("the add-on is "+string(live.Status), live.Issues)
	if c.steps.Install && f.remedy == remedies[codeConflict] {
		f.remedy = remedyForInstallConflict
	}
	return f
}
