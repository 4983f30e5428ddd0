package podidentity

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// ErrChanged means that the association is not as the plan saw it.
var ErrChanged = errors.New("the association was changed by someone else")

// Writer writes one cluster's associations.
type Writer struct {
	EKS     cluster.Client
	Cluster string
}

// Send carries out a write, given its role's ARN.
func (c Writer) Send(ctx context.Context, w *Write, roleARN string) error {
	if w.Before == nil {
		_, err := c.EKS.API.CreatePodIdentityAssociation(ctx, &eks.CreatePodIdentityAssociationInput{
			ClusterName: &c.Cluster, Namespace: &w.Namespace, ServiceAccount: &w.ServiceAccount, RoleArn: &roleARN, Tags: cluster.OptionalTags(w.Tags),
			TargetRoleArn: cluster.Optional(w.TargetRoleARN), DisableSessionTags: &w.DisableSessionTags, Policy: cluster.Optional(w.Policy),
		})
		return err
	}
	now, err := c.EKS.Association(ctx, c.Cluster, w.Before.ID)
	switch {
	case err != nil:
		return err
	case Digest(now) != Digest(w.Before):
		return ErrChanged
	case w.Delete:
		_, err := c.EKS.API.DeletePodIdentityAssociation(ctx, &eks.DeletePodIdentityAssociationInput{ClusterName: &c.Cluster, AssociationId: &now.ID})
		return cluster.UnlessNotFound(err)
	case w.Update:
		// Every setting is sent, since EKS does not say what omitting one does.
		_, err = c.EKS.API.UpdatePodIdentityAssociation(ctx, &eks.UpdatePodIdentityAssociationInput{
			ClusterName: &c.Cluster, AssociationId: &now.ID, RoleArn: &roleARN, DisableSessionTags: &w.DisableSessionTags,
			TargetRoleArn: setOrClear(w.TargetRoleARN, now.TargetRoleARN), Policy: setOrClear(w.Policy, now.Policy),
		})
		if err != nil {
			return err
		}
	}
	return c.EKS.Tag(ctx, now.ARN, w.Tags)
}

func setOrClear(wanted, live string) *string {
	if wanted == "" && live == "" {
		return nil
	}
	return &wanted
}

// AwaitRelease waits until EKS shows that the association has let go of its earlier role.
func (c Writer) AwaitRelease(ctx context.Context, w *Write, roleARN string) error {
	if w.Before == nil || w.Before.RoleARN == roleARN {
		return nil
	}
	return poll.Until(ctx, "association "+w.Before.ID, poll.Stack, 4*poll.StaleWindow, func(ctx context.Context) (bool, error) {
		now, err := c.EKS.Association(ctx, c.Cluster, w.Before.ID)
		return now == nil || now.RoleARN != w.Before.RoleARN, err
	})
}
