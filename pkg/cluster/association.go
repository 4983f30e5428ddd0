package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/poll"
)

// Association is a live pod identity association.
type Association struct {
	ID, ARN                   string
	Namespace, ServiceAccount string
	// OwnerARN is that of the add-on that made it, if one did.
	OwnerARN string

	// A listing leaves out the fields below.

	RoleARN, TargetRoleARN string
	DisableSessionTags     bool
	Policy                 string
	Tags                   map[string]string

	created, modified time.Time
}

func (a *Association) justChanged() bool {
	return a.modified.Sub(a.created) > time.Second && time.Since(a.modified) < poll.StaleWindow
}

// Key is "namespace/name", which is unique in a cluster.
func (a *Association) Key() string { return a.Namespace + "/" + a.ServiceAccount }

// Owner returns the name of the add-on that made the association, or "".
func (a *Association) Owner() string {
	// The ARN ends in addon/CLUSTER/NAME/UUID.
	if parts := strings.Split(a.OwnerARN, "/"); len(parts) > 2 {
		return parts[2]
	}
	return ""
}

// Roles lists the roles that the association's pods assume.
func (a *Association) Roles() []string {
	return slices.DeleteFunc([]string{a.RoleARN, a.TargetRoleARN}, func(arn string) bool { return arn == "" })
}

// Filter narrows a listing. Its empty fields match all.
type Filter struct{ Namespace, ServiceAccount string }

// ListAssociations lists associations without their roles or settings.
func (c Client) ListAssociations(ctx context.Context, cluster string, filter Filter) ([]*Association, error) {
	pages := eks.NewListPodIdentityAssociationsPaginator(c.API, &eks.ListPodIdentityAssociationsInput{
		ClusterName: &cluster, Namespace: Optional(filter.Namespace), ServiceAccount: Optional(filter.ServiceAccount),
	})
	return awsx.All(ctx, pages, func(page *eks.ListPodIdentityAssociationsOutput) (listed []*Association) {
		for _, a := range page.Associations {
			listed = append(listed, &Association{
				ID: aws.ToString(a.AssociationId), ARN: aws.ToString(a.AssociationArn), OwnerARN: aws.ToString(a.OwnerArn),
				Namespace: aws.ToString(a.Namespace), ServiceAccount: aws.ToString(a.ServiceAccount),
			})
		}
		return listed
	})
}

// Associations reads associations in full, sorted by key.
func (c Client) Associations(ctx context.Context, cluster string, filter Filter) ([]*Association, error) {
	listed, err := c.ListAssociations(ctx, cluster, filter)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(listed))
	for i, association := range listed {
		ids[i] = association.ID
	}
	return c.describeAll(ctx, cluster, ids)
}

func (c Client) describeAll(ctx context.Context, cluster string, ids []string) ([]*Association, error) {
	found, err := parallel.Map(ctx, ids, func(ctx context.Context, id string) (*Association, error) { return c.Association(ctx, cluster, id) })
	found = withoutNils(found)
	slices.SortFunc(found, func(a, b *Association) int { return strings.Compare(a.Key(), b.Key()) })
	return found, err
}

// Association reads one association in full.
func (c Client) Association(ctx context.Context, cluster, id string) (*Association, error) {
	out, err := c.API.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: &cluster, AssociationId: &id})
	if err != nil || out.Association == nil {
		return nil, UnlessNotFound(err)
	}
	a := out.Association
	return &Association{
		ID: id, ARN: aws.ToString(a.AssociationArn), OwnerARN: aws.ToString(a.OwnerArn),
		Namespace: aws.ToString(a.Namespace), ServiceAccount: aws.ToString(a.ServiceAccount),
		RoleARN: aws.ToString(a.RoleArn), TargetRoleARN: aws.ToString(a.TargetRoleArn),
		DisableSessionTags: aws.ToBool(a.DisableSessionTags), Policy: aws.ToString(a.Policy), Tags: a.Tags,
		created: aws.ToTime(a.CreatedAt), modified: aws.ToTime(a.ModifiedAt),
	}, nil
}

// Optional leaves an empty field out of a request, where "" would be refused or mean something else.
func Optional[T ~string](text T) *string {
	if text == "" {
		return nil
	}
	return aws.String(string(text))
}

// OptionalTags leaves an empty set of tags out of a request, where EKS would refuse it.
func OptionalTags(tags map[string]string) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	return tags
}
