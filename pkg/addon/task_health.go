package addon

import (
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
