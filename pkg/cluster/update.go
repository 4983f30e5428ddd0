package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
)

// Update is one run of UpdateAddon.
type Update struct {
	ID      string
	Status  types.UpdateStatus
	Errors  []Issue
	Created time.Time
}

// InProgress reports whether EKS is still working on the update.
func (u *Update) InProgress() bool { return u != nil && u.Status == types.UpdateStatusInProgress }

// Failed reports whether the update ended other than well.
func (u *Update) Failed() bool {
	return u != nil && !u.InProgress() && u.Status != types.UpdateStatusSuccessful
}

// Update reads one update of an add-on.
func (c Client) Update(ctx context.Context, cluster, addon, id string) (*Update, error) {
	out, err := c.API.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &cluster, AddonName: &addon, UpdateId: &id})
	if err != nil || out.Update == nil {
		return nil, UnlessNotFound(err)
	}
	update := &Update{ID: id, Status: out.Update.Status, Created: aws.ToTime(out.Update.CreatedAt)}
	for _, fault := range out.Update.Errors {
		update.Errors = append(update.Errors, Issue{string(fault.ErrorCode), aws.ToString(fault.ErrorMessage), fault.ResourceIds})
	}
	return update, nil
}

// LastUpdate returns an add-on's newest update. EKS lists them in no known order, so it reads them all.
func (c Client) LastUpdate(ctx context.Context, cluster, addon string) (*Update, error) {
	ids, err := awsx.All(ctx, eks.NewListUpdatesPaginator(c.API, &eks.ListUpdatesInput{Name: &cluster, AddonName: &addon}),
		func(page *eks.ListUpdatesOutput) []string { return page.UpdateIds })
	if err != nil {
		return nil, UnlessNotFound(err)
	}
	updates, err := parallel.Map(ctx, ids, func(ctx context.Context, id string) (*Update, error) { return c.Update(ctx, cluster, addon, id) })
	if updates = withoutNils(updates); err != nil || len(updates) == 0 {
		return nil, err
	}
	if i := slices.IndexFunc(updates, (*Update).InProgress); i >= 0 {
		return updates[i], nil
	}
	return slices.MaxFunc(updates, func(a, b *Update) int { return a.Created.Compare(b.Created) }), nil
}
