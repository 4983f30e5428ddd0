package apply

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// waitForPrerequisites waits for the changes that this one depends on.
func (t *task) waitForPrerequisites(ctx context.Context) error {
	if t.isRollback || t.change.Action == plan.None {
		return nil
	}
	var lastWritten time.Time
	for _, id := range t.planned.DependsOn {
		if !t.switches[id].isSet() {
			t.step("waiting for " + id.Label())
		}
		if !t.switches[id].wait() {
			return skipError{id}
		}
		if written := t.switches[id].associationWritten; written.After(lastWritten) {
			lastWritten = written
		}
	}
	if steps, isAccount := t.change.Steps.(*plan.ServiceAccountSteps); isAccount && steps.Write != nil {
		lastWritten = cmp.Or(lastWritten, steps.AssociationCreated)
	} else if t.change.Action == plan.Remove {
		return ctx.Err()
	}
	return t.waitForWebhook(ctx, lastWritten)
}

// settleTime is how long after an association's change a new pod is sure to get it. Pod times are whole seconds.
const settleTime = state.WebhookLag + time.Second

// waitForWebhook waits until new pods are sure to get an association that changed at some time, which may be zero.
func (t *task) waitForWebhook(ctx context.Context, changed time.Time) error {
	wait := min(time.Until(changed.Add(settleTime)), settleTime)
	if wait <= 0 {
		return ctx.Err()
	}
	t.step("waiting for the association's change to reach new pods")
	return poll.Sleep(ctx, wait)
}

// waitForAgent reads the pod identity agent just before the switch, and waits if it is being installed or updated.
func (t *task) waitForAgent(ctx context.Context) error {
	need, announced := t.change.Agent, false
	if need == plan.NoAgent {
		return nil
	}
	return poll.Until(ctx, apis.PodIdentityAgent, poll.Rollout, t.options.Timeout, func(ctx context.Context) (bool, error) {
		agent, err := t.agent.Refresh(ctx, struct{}{}, func() (*state.Addon, error) {
			return t.aws.DescribeAddon(ctx, t.plan.Cluster.Name, apis.PodIdentityAgent)
		})
		if err != nil {
			return false, err
		}
		status := cmp.Or(agent, &state.Addon{Status: "not installed"}).Status
		switch {
		case agent.Active(),
			status == types.AddonStatusUpdating && need == plan.AgentRunning,
			status == types.AddonStatusDegraded && t.options.AllowDegraded:
			return true, nil
		case !agent.Busy():
			return false, &failure{
				message: fmt.Sprintf("pod identity needs the add-on %s, which is %s", apis.PodIdentityAgent, status), remedy: "make it healthy, and run again",
			}
		case !announced:
			announced = true
			t.step(fmt.Sprintf("waiting for %s, which is %s", apis.PodIdentityAgent, status))
		}
		return false, nil
	})
}
