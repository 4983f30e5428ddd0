package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/values"
	"github.com/addonctl/addonctl/pkg/version"
)

// Addon is an installed add-on.
type Addon struct {
	Name, ARN string
	Version   version.Version
	Status    types.AddonStatus
	Issues    []Issue
	Namespace string
	Values    string
	Tags      map[string]string
	IRSARole  string
	// Associations are those that it owns, by service account. Status leaves them unread.
	Associations []*Association

	associationIDs []string
}

// Issue is a health issue, or the error of an update.
type Issue struct {
	Code        string
	Message     string
	ResourceIDs []string
}

// Issues tells issues in one line.
func Issues(issues []Issue) string {
	var told []string
	for _, issue := range issues {
		told = append(told, issue.Code+": "+issue.Message)
	}
	return strings.Join(slices.Compact(told), "; ")
}

// Busy reports whether the add-on will move on by itself.
func (a *Addon) Busy() bool {
	return a.Status == types.AddonStatusCreating || a.Status == types.AddonStatusUpdating || a.Status == types.AddonStatusDeleting
}

// Active reports whether the add-on is healthy and at rest.
func (a *Addon) Active() bool { return a.Status == types.AddonStatusActive }

// SameRecord reports whether two reads may be of one moment. It compares only
// what DescribeAddon returns, since that can be stale while the associations are not.
func SameRecord(a, b *Addon) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ARN == b.ARN && a.Status == b.Status && a.Version == b.Version && a.Values == b.Values &&
		a.IRSARole == b.IRSARole && slices.Equal(a.associationIDs, b.associationIDs)
}

// Association returns the one of a service account, or nil.
func (a *Addon) Association(serviceAccount string) *Association {
	if i := slices.IndexFunc(a.Associations, func(x *Association) bool { return x.ServiceAccount == serviceAccount }); i >= 0 {
		return a.Associations[i]
	}
	return nil
}

// Roles lists the role of each of the add-on's bindings.
func (a *Addon) Roles() (arns []string) {
	if a.IRSARole != "" {
		arns = append(arns, a.IRSARole)
	}
	for _, association := range a.Associations {
		arns = append(arns, association.Roles()...)
	}
	return arns
}

// Status reads an add-on in one call, without its associations.
func (c Client) Status(ctx context.Context, cluster, name string) (*Addon, error) {
	out, err := c.API.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: &cluster, AddonName: &name})
	if err != nil || out.Addon == nil {
		return nil, UnlessNotFound(err)
	}
	found := out.Addon
	addon := &Addon{
		Name: name, ARN: aws.ToString(found.AddonArn), Version: version.Version(aws.ToString(found.AddonVersion)), Status: found.Status,
		Values: aws.ToString(found.ConfigurationValues), Tags: found.Tags, IRSARole: aws.ToString(found.ServiceAccountRoleArn),
	}
	if found.NamespaceConfig != nil {
		addon.Namespace = aws.ToString(found.NamespaceConfig.Namespace)
	}
	if found.Health != nil {
		for _, issue := range found.Health.Issues {
			message := values.Scrub(aws.ToString(issue.Message), addon.Values) // it may quote them
			addon.Issues = append(addon.Issues, Issue{string(issue.Code), message, issue.ResourceIds})
		}
	}
	for _, arn := range found.PodIdentityAssociations {
		addon.associationIDs = append(addon.associationIDs, arn[strings.LastIndex(arn, "/")+1:])
	}
	slices.Sort(addon.associationIDs)
	return addon, nil
}

// Addon reads an add-on with its associations.
func (c Client) Addon(ctx context.Context, cluster, name string) (*Addon, error) {
	addon, err := c.Status(ctx, cluster, name)
	if addon == nil {
		return nil, err
	}
	if addon.Associations, err = c.describeAll(ctx, cluster, addon.associationIDs); err != nil || !addon.Active() {
		return addon, err
	}
	// Associations change as an update begins, while the add-on may still read ACTIVE.
	if len(addon.Associations) < len(addon.associationIDs) || slices.ContainsFunc(addon.Associations, (*Association).justChanged) {
		last, err := c.LastUpdate(ctx, cluster, name)
		if last.InProgress() {
			addon.Status = types.AddonStatusUpdating
		}
		if !awsx.IsDenied(err) {
			return addon, err
		}
	}
	return addon, nil
}

// AddonNames lists what is installed, sorted.
func (c Client) AddonNames(ctx context.Context, cluster string) ([]string, error) {
	names, err := awsx.All(ctx, eks.NewListAddonsPaginator(c.API, &eks.ListAddonsInput{ClusterName: &cluster}),
		func(page *eks.ListAddonsOutput) []string { return page.Addons })
	slices.Sort(names)
	return names, err
}

// Everything reads a cluster's add-ons, and the associations that none of them owns, each sorted.
func (c Client) Everything(ctx context.Context, cluster string) (addons []*Addon, standalone []*Association, err error) {
	err = parallel.Do(ctx, func(ctx context.Context) error {
		names, err := c.AddonNames(ctx, cluster)
		if err == nil {
			addons, err = parallel.Map(ctx, names, func(ctx context.Context, name string) (*Addon, error) { return c.Addon(ctx, cluster, name) })
		}
		return err
	}, func(ctx context.Context) (err error) {
		standalone, err = c.Associations(ctx, cluster, Filter{})
		return err
	})
	addons = withoutNils(addons)
	return addons, slices.DeleteFunc(standalone, func(a *Association) bool {
		return slices.ContainsFunc(addons, func(addon *Addon) bool { return slices.Contains(addon.associationIDs, a.ID) })
	}), err
}

func withoutNils[T any](items []*T) []*T {
	return slices.DeleteFunc(items, func(item *T) bool { return item == nil })
}
