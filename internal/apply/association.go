package apply

import (
	"context"
	"maps"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/observe"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
)

// associationDriver creates, updates and deletes a standalone association.
type associationDriver struct {
	*task
	steps *plan.AssociationSteps
}

func (*associationDriver) waitUntilIdle(context.Context) error { return nil }

func (*associationDriver) confirm(context.Context) (switchResult, error) { return healthy, nil }

func (d *associationDriver) switchOver(ctx context.Context) (switchResult, error) {
	d.association = d.steps.Before
	switch {
	case !d.steps.Writes():
		return healthy, nil
	case d.steps.Before == nil:
		return healthy, d.create(ctx)
	}
	return healthy, d.modify(ctx)
}

func (d *associationDriver) create(ctx context.Context) error {
	id, settings := d.change.ID, d.steps.Settings
	if d.steps.CreateServiceAccount {
		write, err := d.creationIfAbsent(ctx, id.Account())
		if write != nil {
			d.write("creating the service account")
			err = d.writeServiceAccount(ctx, *write)
		}
		if err != nil {
			return err
		}
	}
	d.write("creating the association")
	return d.retryWhileRoleIsUnseen(ctx, func() error {
		out, err := d.aws.EKS.CreatePodIdentityAssociation(ctx, &eks.CreatePodIdentityAssociationInput{
			ClusterName: &d.plan.Cluster.Name, Namespace: &id.Namespace, ServiceAccount: &id.Name,
			RoleArn: aws.String(d.arn(d.steps.Role)), Tags: optionalTags(d.steps.Tags),
			TargetRoleArn: awsx.Optional(settings.TargetRoleARN), DisableSessionTags: &settings.DisableSessionTags, Policy: awsx.Optional(settings.Policy),
		})
		if err == nil {
			d.recordWrite(out.Association)
		}
		return err
	})
}

func (d *associationDriver) recordWrite(written *types.PodIdentityAssociation) {
	d.associationWritten, d.association = time.Now(), nil
	if written != nil {
		d.association = observe.AssociationOf(written)
	}
}

func (d *associationDriver) modify(ctx context.Context) error {
	cluster, before := d.plan.Cluster.Name, d.steps.Before
	now, err := d.aws.Association(ctx, cluster, before.EKSID)
	if err != nil {
		return err
	}
	if now == nil || now.RoleARN != before.RoleARN || now.AssociationSettings != before.AssociationSettings || !maps.Equal(now.Tags, before.Tags) {
		return errChanged
	}
	// Tags go first, since one may name a stack that the update leaves behind.
	err = d.tag(ctx, before.ARN, d.steps.Tags)
	switch {
	case err != nil:
	case d.steps.Delete:
		d.write("deleting the association")
		_, err = d.aws.EKS.DeletePodIdentityAssociation(ctx, &eks.DeletePodIdentityAssociationInput{ClusterName: &cluster, AssociationId: &before.EKSID})
		err = awsx.IgnoreNotFound(err)
		d.recordWrite(nil)
		if err == nil && d.steps.HasIRSA && d.followsRollouts() { // so that a restart can follow at once
			err = d.waitForWebhook(ctx, d.associationWritten)
		}
	case d.steps.Update && (d.arn(d.steps.Role) != before.RoleARN || d.steps.Settings != before.AssociationSettings): // a named role keeps its ARN when it is made again
		d.write("updating the association")
		err = d.retryWhileRoleIsUnseen(ctx, func() error { return d.update(ctx) })
	}
	if err != nil || len(d.change.Roles.Retire) == 0 || d.arn(d.steps.Role) == before.RoleARN {
		return err
	}
	// A stale read would make the old role look used.
	return poll.Until(ctx, "association "+before.EKSID, poll.Stack, d.options.Timeout, func(ctx context.Context) (bool, error) {
		now, err := d.aws.Association(ctx, cluster, before.EKSID)
		return now == nil || now.RoleARN != before.RoleARN || now.Modified.After(before.Modified), err
	})
}

// update sends every setting, since EKS does not say what omitting one does.
// It leaves out a role that stays, so that a stale read cannot undo someone else's change of it.
func (d *associationDriver) update(ctx context.Context) error {
	before, settings := d.steps.Before, d.steps.Settings
	setOrClear := func(wanted, live string) *string {
		if wanted == "" && live == "" {
			return nil
		}
		return &wanted
	}
	var role *string
	if arn := d.arn(d.steps.Role); arn != before.RoleARN {
		role = &arn
	}
	out, err := d.aws.EKS.UpdatePodIdentityAssociation(ctx, &eks.UpdatePodIdentityAssociationInput{
		ClusterName: &d.plan.Cluster.Name, AssociationId: &before.EKSID, RoleArn: role, DisableSessionTags: &settings.DisableSessionTags,
		TargetRoleArn: setOrClear(settings.TargetRoleARN, before.TargetRoleARN), Policy: setOrClear(settings.Policy, before.Policy),
	})
	if err == nil {
		d.recordWrite(out.Association)
	}
	return err
}
