package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/cluster"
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
