package addon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
)

// iamLag is how long EKS may go on not seeing a role that IAM has.
const iamLag = 90 * time.Second

// switchOver writes the add-on or association itself, and sees it healthy.
func (t *task) switchOver(ctx context.Context) error {
	if err := t.roles.CheckStanding(ctx, t.change.Roles.Adopted); err != nil {
		return err
	}
	if t.change.Association != nil {
		return t.writeAssociation(ctx, t.change.Association)
	}
	steps := t.change.Addon
	if !t.change.sends() {
		return t.checkHealth(ctx)
	}
	before, err := t.client.EKS.Addon(ctx, t.plan.Cluster.Name, t.change.Name)
	switch {
	case err != nil:
		return err
	case digest(before) != digest(steps.Before) || before != nil && before.Status != steps.Before.Status:
		return errMoved
	case steps.Delete:
		return t.deleteAddon(ctx, before)
	case steps.Install:
		return t.install(ctx, before)
	}
	if len(steps.Tags) > 0 {
		t.write("tagging")
		if err := t.client.EKS.Tag(ctx, before.ARN, steps.Tags); err != nil {
			return err
		}
	}
	for i, call := range steps.Calls {
		if before, err = t.update(ctx, call, before, i == len(steps.Calls)-1); err != nil {
			return err
		}
	}
	if len(steps.Calls) == 0 {
		return t.checkHealth(ctx)
	}
	return nil
}

// despiteIAMLag repeats a call that EKS refuses only because it has not yet seen a role.
func (t *task) despiteIAMLag(ctx context.Context, send func() error) error {
	lagging := func(err error) bool {
		return awsx.Is(err, "InvalidParameterException") && awsx.Says(err, "does not exist", "Trust policy of the role")
	}
	patience := poll.StaleWindow
	if len(t.written) > 0 {
		patience = iamLag
	}
	return poll.Retry(ctx, poll.Stack, min(patience, t.options.Timeout), lagging, send)
}

func (t *task) associations(pods map[string]role.Binding) []types.AddonPodIdentityAssociations {
	if pods == nil {
		return nil
	}
	list := []types.AddonPodIdentityAssociations{} // not nil, as [] is what removes them
	for _, account := range slices.Sorted(maps.Keys(pods)) {
		list = append(list, types.AddonPodIdentityAssociations{ServiceAccount: &account, RoleArn: aws.String(t.arn(pods[account]))})
	}
	return list
}

func (t *task) update(ctx context.Context, call Call, before *cluster.Addon, isLast bool) (*cluster.Addon, error) {
	doing := "rolling out"
	if call.Version != "" && call.Version != before.Version {
		doing = fmt.Sprintf("moving to %s", call.Version)
	}
	t.step = doing // all that an interruption could tell until the update has an ID
	err := t.despiteIAMLag(ctx, func() error {
		out, err := t.client.EKS.API.UpdateAddon(ctx, &eks.UpdateAddonInput{
			ClusterName: &t.plan.Cluster.Name, AddonName: &t.change.Name,
			AddonVersion: cluster.Optional(call.Version), ConfigurationValues: cluster.Optional(call.Values),
			ServiceAccountRoleArn: cluster.Optional(t.arn(call.IRSA)), PodIdentityAssociations: t.associations(call.Pods),
			ResolveConflicts: types.ResolveConflicts(t.change.Addon.ResolveConflicts),
		})
		if err == nil && out.Update != nil {
			t.outcome.UpdateID = aws.ToString(out.Update.Id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	t.write(doing + ", update " + t.outcome.UpdateID)
	if isLast && t.leaveRunning() {
		return nil, nil
	}
	watch := &watch{task: t, call: call, before: before, sent: time.Now()}
	if watch.update, err = t.follow(ctx, t.outcome.UpdateID); err != nil {
		return nil, err
	}
	t.last = watch.update
	return watch.untilHealthy(ctx, t.options.Timeout)
}

// leaveRunning reports, and records, that no one waits for what AWS has just accepted.
func (t *task) leaveRunning() bool {
	if !t.waits() {
		t.accepted, t.unconfirmed = true, true
	}
	return t.accepted
}

func (t *task) install(ctx context.Context, before *cluster.Addon) error {
	steps := t.change.Addon
	call := steps.Calls[0]
	t.write(fmt.Sprintf("installing %s", steps.Target))
	err := t.despiteIAMLag(ctx, func() error {
		input := &eks.CreateAddonInput{
			ClusterName: &t.plan.Cluster.Name, AddonName: &t.change.Name,
			AddonVersion: cluster.Optional(call.Version), ConfigurationValues: cluster.Optional(call.Values),
			ServiceAccountRoleArn: cluster.Optional(t.arn(call.IRSA)), PodIdentityAssociations: t.associations(call.Pods),
			ResolveConflicts: types.ResolveConflicts(steps.ResolveConflicts), Tags: cluster.OptionalTags(steps.Tags),
		}
		if steps.Namespace != "" {
			input.NamespaceConfig = &types.AddonNamespaceConfigRequest{Namespace: &steps.Namespace}
		}
		_, err := t.client.EKS.API.CreateAddon(ctx, input)
		return err
	})
	if err != nil || t.leaveRunning() {
		return err
	}
	_, err = (&watch{task: t, call: call, before: before, sent: time.Now()}).untilHealthy(ctx, t.options.Timeout)
	return err
}

func (t *task) deleteAddon(ctx context.Context, before *cluster.Addon) error {
	t.write("deleting")
	_, err := t.client.EKS.API.DeleteAddon(ctx, &eks.DeleteAddonInput{
		ClusterName: &t.plan.Cluster.Name, AddonName: &t.change.Name, Preserve: t.change.Addon.Preserve,
	})
	if err = cluster.UnlessNotFound(err); err != nil || t.leaveRunning() {
		return err
	}
	sent := time.Now()
	return poll.Until(ctx, "the add-on to be deleted", poll.Rollout, t.options.Timeout, func(ctx context.Context) (bool, error) {
		live, err := t.client.EKS.Status(ctx, t.plan.Cluster.Name, t.change.Name)
		if live != nil && live.Status == types.AddonStatusDeleteFailed && (live.Status != before.Status || time.Since(sent) > poll.StaleWindow) {
			return false, unhealthy("it is "+string(live.Status), live.Issues)
		}
		return live == nil || live.ARN != before.ARN, err
	})
}

func (t *task) writeAssociation(ctx context.Context, w *podidentity.Write) error {
	if !w.Pending() {
		return nil
	}
	if w.CreateServiceAccount {
		t.write("creating the service account")
		api, err := t.kube()
		if err == nil {
			err = api.EnsureServiceAccount(ctx, w.Namespace, w.ServiceAccount)
		}
		if err != nil {
			return err
		}
	}
	t.write(map[Action]string{Create: "creating", Update: "updating", Remove: "deleting"}[t.change.Action] + " the association")
	writer, arn := podidentity.Writer{EKS: t.client.EKS, Cluster: t.plan.Cluster.Name}, t.arn(w.Role)
	if err := t.despiteIAMLag(ctx, func() error { return writer.Send(ctx, w, arn) }); err != nil {
		return err
	}
	return writer.AwaitRelease(ctx, w, arn)
}
