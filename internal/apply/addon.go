package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// addonDriver installs, updates and deletes an add-on.
type addonDriver struct {
	*task
	steps *plan.AddonSteps
	watch podWatch
	// issues are the add-on's health issues as they were last read.
	issues    string
	restarted bool
	// lastUpdate is nil unless the driver has followed one to its end.
	lastUpdate *state.Update
}

func (d *addonDriver) name() string { return d.change.ID.Name }

// skipsWait reports whether the add-on is busy with someone else's work, and nothing has to wait for that.
func (d *addonDriver) skipsWait() bool {
	hasWork := d.steps.Writes() || len(d.change.Roles.Grant)+len(d.change.Roles.Repair) > 0
	return d.steps.Busy && !hasWork && !d.waits()
}

func (d *addonDriver) waitUntilIdle(ctx context.Context) error {
	if !d.steps.Busy || d.skipsWait() {
		return nil
	}
	what := "the add-on, which is " + string(d.steps.Before.Status)
	// The ID is only for the output, so the wait goes on without it.
	if update, _ := d.aws.LastUpdate(ctx, d.plan.Cluster.Name, d.name()); update.InProgress() {
		d.outcome.UpdateID, what = update.ID, "update "+update.ID+", which was already under way"
	}
	d.step("waiting for " + what)
	err := poll.Until(ctx, what, poll.Rollout, d.options.Timeout, func(ctx context.Context) (bool, error) {
		live, err := d.aws.DescribeAddon(ctx, d.plan.Cluster.Name, d.name())
		d.reportHealth(ctx, live)
		if live == nil || live.Busy() {
			return live == nil, err
		}
		isStale, err := d.isStale(ctx, live)
		return !isStale, err
	})
	return cmp.Or(d.explainFromPods(ctx, err), errChanged)
}

// isStale compares a read with the add-on's last update. If that is denied, the read stands.
func (d *addonDriver) isStale(ctx context.Context, live *state.Addon) (bool, error) {
	last, err := d.aws.LastUpdate(ctx, d.plan.Cluster.Name, d.name())
	if awsx.IsDenied(err) {
		return false, nil
	}
	return live.IsStale(last, time.Now()), err
}

func (d *addonDriver) switchOver(ctx context.Context) (switchResult, error) {
	d.watch.started = time.Now()
	result, err := d.send(ctx)
	return result, d.explainFromPods(ctx, err)
}

func (d *addonDriver) send(ctx context.Context) (switchResult, error) {
	steps := d.steps
	if d.skipsWait() {
		return notWaitedFor, nil
	}
	if steps.Writes() || len(d.change.Roles.Revoke) > 0 {
		if err := d.checkUnchanged(ctx); err != nil {
			return 0, err
		}
	}
	switch {
	case steps.Install:
		return d.install(ctx)
	case steps.Before == nil:
		return healthy, nil
	case steps.Delete:
		return d.delete(ctx)
	}
	if err := d.tag(ctx, steps.Before.ARN, steps.Tags); err != nil {
		return 0, err
	}
	if len(steps.Calls) == 0 {
		return d.confirmUntouched(ctx)
	}
	return d.update(ctx)
}

// checkUnchanged returns errChanged unless the add-on is still as the plan saw it.
func (d *addonDriver) checkUnchanged(ctx context.Context) error {
	before, isStale := d.steps.Before, false
	var now *state.Addon
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		now, err = d.aws.Addon(ctx, d.plan.Cluster.Name, d.name())
		return err
	}, func(ctx context.Context) (err error) {
		if d.steps.ResendsState || len(d.change.Roles.Revoke) > 0 && before != nil {
			isStale, err = d.isStale(ctx, before)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case isStale || !state.SameResponse(now, before):
		return errChanged
	case now != nil && (!maps.Equal(now.PodRoles(), before.PodRoles()) || now.Tags[apis.AnnotationOwner] != before.Tags[apis.AnnotationOwner]):
		return errChanged
	}
	return nil
}

func (d *addonDriver) associations(pods map[string]plan.Binding) []types.AddonPodIdentityAssociations {
	if pods == nil {
		return nil
	}
	list := []types.AddonPodIdentityAssociations{} // not nil, as [] is what removes them
	for _, account := range slices.Sorted(maps.Keys(pods)) {
		list = append(list, types.AddonPodIdentityAssociations{ServiceAccount: &account, RoleArn: aws.String(d.arn(pods[account]))})
	}
	return list
}

func (d *addonDriver) update(ctx context.Context) (result switchResult, err error) {
	live := d.steps.Before
	for i, call := range d.steps.Calls {
		if err := d.sendUpdate(ctx, call, live); err != nil {
			return 0, err
		}
		if i == len(d.steps.Calls)-1 && !d.waits() {
			return notWaitedFor, nil
		}
		check := d.newHealthCheck(call, live)
		check.update, err = d.followUpdate(ctx, d.outcome.UpdateID, i == len(d.steps.Calls)-1)
		if err != nil {
			return 0, err
		}
		d.lastUpdate = check.update
		result, err = check.wait(ctx, d.options.Timeout)
		if err != nil {
			return 0, err
		}
		live = check.last
	}
	return result, nil
}

func (d *addonDriver) sendUpdate(ctx context.Context, call plan.Call, before *state.Addon) error {
	doing := "rolling out"
	if call.Version != "" && call.Version != before.Version {
		doing = fmt.Sprintf("moving to %s", call.Version)
	}
	d.lastStep = doing // all that an interruption can report until the update has an ID
	err := d.retryWhileRoleIsUnseen(ctx, func() error {
		out, err := d.aws.EKS.UpdateAddon(ctx, &eks.UpdateAddonInput{
			ClusterName: &d.plan.Cluster.Name, AddonName: aws.String(d.name()),
			AddonVersion: awsx.Optional(call.Version), ConfigurationValues: awsx.Optional(call.Values),
			ServiceAccountRoleArn: awsx.Optional(d.arn(call.IRSA)), PodIdentityAssociations: d.associations(call.Pods),
			ResolveConflicts: types.ResolveConflicts(d.steps.ResolveConflicts),
		})
		if err == nil && out.Update != nil {
			d.outcome.UpdateID = aws.ToString(out.Update.Id)
			d.knownUpdate = d.outcome.UpdateID
		}
		return err
	})
	if err == nil {
		d.write(doing + ", update " + d.outcome.UpdateID)
	}
	if isConflict(err) {
		// The read was stale. Without the right to see its updates, only time shows when reads are current again.
		if _, denied := d.aws.LastUpdate(ctx, d.plan.Cluster.Name, d.name()); awsx.IsDenied(denied) {
			return cmp.Or(poll.Sleep(ctx, poll.StaleWindow), err)
		}
	}
	return err
}

func (d *addonDriver) install(ctx context.Context) (switchResult, error) {
	call := d.steps.Calls[0]
	d.write(fmt.Sprintf("installing %s", d.steps.Target))
	err := d.retryWhileRoleIsUnseen(ctx, func() error {
		input := &eks.CreateAddonInput{
			ClusterName: &d.plan.Cluster.Name, AddonName: aws.String(d.name()),
			AddonVersion: awsx.Optional(call.Version), ConfigurationValues: awsx.Optional(call.Values),
			ServiceAccountRoleArn: awsx.Optional(d.arn(call.IRSA)), PodIdentityAssociations: d.associations(call.Pods),
			ResolveConflicts: types.ResolveConflicts(d.steps.ResolveConflicts), Tags: optionalTags(d.steps.Tags),
		}
		if d.steps.Namespace != "" {
			input.NamespaceConfig = &types.AddonNamespaceConfigRequest{Namespace: &d.steps.Namespace}
		}
		_, err := d.aws.EKS.CreateAddon(ctx, input)
		return err
	})
	if err != nil || !d.waits() {
		return notWaitedFor, err
	}
	return d.newHealthCheck(call, d.steps.Before).wait(ctx, d.options.Timeout)
}

func (d *addonDriver) delete(ctx context.Context) (switchResult, error) {
	if d.steps.IfUnused {
		if isNeeded, err := d.agentIsNeeded(ctx); isNeeded || err != nil {
			return healthy, err
		}
	}
	d.write("deleting")
	_, err := d.aws.EKS.DeleteAddon(ctx, &eks.DeleteAddonInput{ClusterName: &d.plan.Cluster.Name, AddonName: aws.String(d.name()), Preserve: d.steps.Preserve})
	if awsx.IgnoreNotFound(err) != nil || !d.waits() {
		return notWaitedFor, awsx.IgnoreNotFound(err)
	}
	before, sent := d.steps.Before, time.Now()
	return healthy, poll.Until(ctx, "the add-on to be deleted", poll.Rollout, d.options.Timeout, func(ctx context.Context) (bool, error) {
		live, err := d.aws.DescribeAddon(ctx, d.plan.Cluster.Name, d.name())
		if live != nil && live.Status == types.AddonStatusDeleteFailed && (live.Status != before.Status || time.Since(sent) > poll.StaleWindow) {
			return false, unhealthy("it is "+string(live.Status), live.Issues)
		}
		return live == nil || live.ARN != before.ARN, err
	})
}

// agentIsNeeded looks for users of the pod identity agent at the last moment. A prune then leaves it, and a delete fails.
func (d *addonDriver) agentIsNeeded(ctx context.Context) (bool, error) {
	snapshot := d.newSnapshot()
	if err := d.readFresh(ctx, snapshot, func(needs *state.Needs) { snapshot.Users.Want(needs, snapshot.Name) }); err != nil {
		return false, err
	}
	reasons := plan.CanDeleteAgent(snapshot.Users.Get(snapshot.Name))
	switch {
	case len(reasons) == 0:
		return false, nil
	case d.plan.Options.Mode == plan.Delete:
		return true, &failure{message: "a pod may still need it: " + plan.Explain(reasons), remedy: "add --force to delete it anyway"}
	}
	d.warn(plan.KeptAgentWarning(reasons))
	return true, nil
}
