package observe

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/state"
)

// Association reads one association in full, by the ID that EKS gave it.
func (c *Client) Association(ctx context.Context, cluster, id string) (*state.Association, error) {
	out, err := c.EKS.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: &cluster, AssociationId: &id})
	if err != nil || out.Association == nil {
		return nil, awsx.IgnoreNotFound(err)
	}
	return AssociationOf(out.Association), nil
}

// AssociationOf converts an association as EKS returns it.
func AssociationOf(a *types.PodIdentityAssociation) *state.Association {
	association := &state.Association{
		EKSID: aws.ToString(a.AssociationId), ARN: aws.ToString(a.AssociationArn), OwnerARN: aws.ToString(a.OwnerArn),
		Namespace: aws.ToString(a.Namespace), ServiceAccount: aws.ToString(a.ServiceAccount),
		RoleARN: aws.ToString(a.RoleArn), Tags: a.Tags, Created: aws.ToTime(a.CreatedAt),
		AssociationSettings: state.AssociationSettings{
			TargetRoleARN: aws.ToString(a.TargetRoleArn), DisableSessionTags: aws.ToBool(a.DisableSessionTags), Policy: aws.ToString(a.Policy),
		},
	}
	if aws.ToTime(a.ModifiedAt).After(association.Created) {
		association.Modified = *a.ModifiedAt
	}
	return association
}

func (s *session) cachedAssociation(ctx context.Context, cluster, id string) (*state.Association, error) {
	return s.associations.Get(ctx, id, func() (*state.Association, error) { return s.Association(ctx, cluster, id) })
}

type associationReader func(ctx context.Context, cluster, id string) (*state.Association, error)

// each reads the associations that still exist, sorted.
func (read associationReader) each(ctx context.Context, cluster string, ids []string) ([]*state.Association, error) {
	found, err := parallel.Map(ctx, ids, func(ctx context.Context, id string) (*state.Association, error) { return read(ctx, cluster, id) })
	found = withoutNils(found)
	slices.SortFunc(found, byID)
	return found, err
}

func byID(a, b *state.Association) int { return state.Compare(a.ID(), b.ID()) }

// associationList holds associations without their roles, settings or tags.
type associationList map[state.ID]*state.Association

// listAssociations lists those of one service account, or all for the zero ID.
func (c *Client) listAssociations(ctx context.Context, cluster string, only state.ID) (associationList, error) {
	pages := eks.NewListPodIdentityAssociationsPaginator(c.EKS, &eks.ListPodIdentityAssociationsInput{
		ClusterName: &cluster, Namespace: awsx.Optional(only.Namespace), ServiceAccount: awsx.Optional(only.Name),
	})
	summaries, err := awsx.All(ctx, pages, func(page *eks.ListPodIdentityAssociationsOutput) []types.PodIdentityAssociationSummary {
		return page.Associations
	})
	listed := associationList{}
	for _, a := range summaries {
		association := &state.Association{
			EKSID: aws.ToString(a.AssociationId), ARN: aws.ToString(a.AssociationArn), OwnerARN: aws.ToString(a.OwnerArn),
			Namespace: aws.ToString(a.Namespace), ServiceAccount: aws.ToString(a.ServiceAccount),
		}
		listed[association.ID()] = association
	}
	return listed, err
}

func (s *session) cachedAssociationList(ctx context.Context) (associationList, error) {
	return s.associationList.Get(ctx, struct{}{}, func() (associationList, error) { return s.listAssociations(ctx, s.snapshot.Name, state.ID{}) })
}

func (s *session) allAssociations(ctx context.Context, _ string) ([]*state.Association, error) {
	listed, err := s.cachedAssociationList(ctx)
	return slices.SortedFunc(maps.Values(listed), byID), err
}

func (s *session) findAssociation(ctx context.Context, id state.ID) (_ *state.Association, err error) {
	var listed associationList
	if s.associationsWanted.Load() > fewAssociations {
		listed, err = s.cachedAssociationList(ctx)
	} else {
		listed, err = s.listAssociations(ctx, s.snapshot.Name, id)
	}
	if err != nil || listed[id] == nil {
		return nil, err
	}
	return s.cachedAssociation(ctx, s.snapshot.Name, listed[id].EKSID)
}
