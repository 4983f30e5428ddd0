package observe

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
)

// DescribeAddon reads an add-on in one call, without its associations.
func (c *Client) DescribeAddon(ctx context.Context, cluster, name string) (*state.Addon, error) {
	out, err := c.EKS.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: &cluster, AddonName: &name})
	if err != nil || out.Addon == nil {
		return nil, awsx.IgnoreNotFound(err)
	}
	found := out.Addon
	addon := &state.Addon{
		Name: name, ARN: aws.ToString(found.AddonArn), Version: version.Version(aws.ToString(found.AddonVersion)), Status: found.Status,
		Values: aws.ToString(found.ConfigurationValues), Tags: found.Tags, IRSARole: aws.ToString(found.ServiceAccountRoleArn),
	}
	if found.NamespaceConfig != nil {
		addon.Namespace = aws.ToString(found.NamespaceConfig.Namespace)
	}
	if found.Health != nil {
		for _, issue := range found.Health.Issues {
			message := values.ScrubEcho(aws.ToString(issue.Message), addon.Values) // it may quote them
			addon.Issues = append(addon.Issues, state.Issue{Code: string(issue.Code), Message: message, ResourceIDs: issue.ResourceIds})
		}
	}
	for _, arn := range found.PodIdentityAssociations {
		addon.AssociationIDs = append(addon.AssociationIDs, arn[strings.LastIndex(arn, "/")+1:])
	}
	slices.Sort(addon.AssociationIDs)
	return addon, nil
}

// Addon reads an add-on with its associations.
func (c *Client) Addon(ctx context.Context, cluster, name string) (*state.Addon, error) {
	return c.addonWith(ctx, cluster, name, c.Association)
}

func (s *session) addon(ctx context.Context, name string) (*state.Addon, error) {
	return s.addonWith(ctx, s.snapshot.Name, name, s.cachedAssociation)
}

func (c *Client) addonWith(ctx context.Context, cluster, name string, read associationReader) (*state.Addon, error) {
	addon, err := c.DescribeAddon(ctx, cluster, name)
	if addon != nil {
		addon.Associations, err = read.each(ctx, cluster, addon.AssociationIDs)
		addon.ListsDeletedAssociation = len(addon.Associations) < len(addon.AssociationIDs)
	}
	return addon, err
}

// AddonNames lists what is installed, sorted.
func (c *Client) AddonNames(ctx context.Context, cluster string) ([]string, error) {
	names, err := awsx.All(ctx, eks.NewListAddonsPaginator(c.EKS, &eks.ListAddonsInput{ClusterName: &cluster}),
		func(page *eks.ListAddonsOutput) []string { return page.Addons })
	slices.Sort(names)
	return names, err
}

func withoutNils[T any](items []*T) []*T {
	return slices.DeleteFunc(items, func(item *T) bool { return item == nil })
}
