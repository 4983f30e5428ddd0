package observe

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
)

// Update reads one update of an add-on. One that has ended never changes, so it is read only once.
func (c *Client) Update(ctx context.Context, cluster, addon, id string) (*state.Update, error) {
	justRead := false
	read := func() (*state.Update, error) {
		justRead = true
		out, err := c.EKS.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &cluster, AddonName: &addon, UpdateId: &id})
		if err != nil || out.Update == nil {
			return nil, awsx.IgnoreNotFound(err)
		}
		return updateOf(out.Update), nil
	}
	update, err := c.updates.Get(ctx, id, read)
	if err != nil || justRead || update != nil && !update.InProgress() {
		return update, err
	}
	return c.updates.Refresh(ctx, id, read)
}

func updateOf(found *types.Update) *state.Update {
	update := &state.Update{ID: aws.ToString(found.Id), Status: found.Status, Created: aws.ToTime(found.CreatedAt), HasParams: len(found.Params) > 0}
	sent := ""
	for _, param := range found.Params {
		text := aws.ToString(param.Value)
		switch param.Type {
		case types.UpdateParamTypeConfigurationValues:
			sent, text = text, values.Redact(text)
		case types.UpdateParamTypeAddonVersion:
			update.Version = version.Version(text)
		case types.UpdateParamTypeServiceAccountRoleArn:
			update.IRSARole = text
		}
		update.Params = append(update.Params, state.Param{Type: string(param.Type), Value: text})
	}
	for _, e := range found.Errors {
		update.Errors = append(update.Errors, state.Issue{Code: string(e.ErrorCode), Message: values.ScrubEcho(aws.ToString(e.ErrorMessage), sent), ResourceIDs: e.ResourceIds})
	}
	return update
}

// history returns an add-on's updates, newest first. EKS lists them in no known order, so it needs them all.
func (c *Client) history(ctx context.Context, cluster, addon string) ([]*state.Update, error) {
	ids, err := awsx.All(ctx, eks.NewListUpdatesPaginator(c.EKS, &eks.ListUpdatesInput{Name: &cluster, AddonName: &addon}),
		func(page *eks.ListUpdatesOutput) []string { return page.UpdateIds })
	if err != nil {
		return nil, awsx.IgnoreNotFound(err)
	}
	updates, err := parallel.Map(ctx, ids, func(ctx context.Context, id string) (*state.Update, error) { return c.Update(ctx, cluster, addon, id) })
	updates = withoutNils(updates)
	slices.SortStableFunc(updates, func(a, b *state.Update) int { return b.Created.Compare(a.Created) })
	return updates, err
}

// LastUpdate returns an add-on's newest update.
func (c *Client) LastUpdate(ctx context.Context, cluster, addon string) (*state.Update, error) {
	updates, err := c.history(ctx, cluster, addon)
	if err != nil || len(updates) == 0 {
		return nil, err
	}
	if i := slices.IndexFunc(updates, (*state.Update).InProgress); i >= 0 {
		return updates[i], nil
	}
	return updates[0], nil
}
