package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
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
			addon.Issues = append(addon.Issues, Issue{string(issue.Code), aws.ToString(issue.Message), issue.ResourceIds})
		}
	}
	for _, arn := range found.PodIdentityAssociations {
		addon.associationIDs = append(addon.associationIDs, arn[strings.LastIndex(arn, "/")+1:])
	}
	return addon, nil
}

// Addon reads an add-on with its associations.
func (c Client) Addon(ctx context.Context, cluster, name string) (*Addon, error) {
	addon, err := c.Status(ctx, cluster, name)
	if addon == nil {
		return nil, err
	}
	addon.Associations, err = c.describeAll(ctx, cluster, addon.associationIDs)
	return addon, err
}

// AddonNames lists what is installed, sorted.
func (c Client) AddonNames(ctx context.Context, cluster string) ([]string, error) {
	names, err := awsx.All(ctx, eks.NewListAddonsPaginator(c.API, &eks.ListAddonsInput{ClusterName: &cluster}),
		func(page *eks.ListAddonsOutput) []string { return page.Addons })
	slices.Sort(names)
	return names, err
}

// Reader is Client.Addon or Client.Status.
type Reader func(ctx context.Context, cluster, name string) (*Addon, error)

// Addons reads every installed add-on, sorted by name.
func (c Client) Addons(ctx context.Context, cluster string, read Reader) ([]*Addon, error) {
	names, err := c.AddonNames(ctx, cluster)
	if err != nil {
		return nil, err
	}
	addons, err := parallel.Map(ctx, names, func(ctx context.Context, name string) (*Addon, error) { return read(ctx, cluster, name) })
	return withoutNils(addons), err
}

func withoutNils[T any](items []*T) []*T {
	return slices.DeleteFunc(items, func(item *T) bool { return item == nil })
}

// Update is one run of UpdateAddon.
type Update struct {
	ID     string
	Status types.UpdateStatus
	Errors []Issue

	createdAt int64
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
	update := &Update{ID: id, Status: out.Update.Status, createdAt: aws.ToTime(out.Update.CreatedAt).UnixNano()}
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
	return slices.MaxFunc(updates, func(a, b *Update) int { return cmp.Compare(a.createdAt, b.createdAt) }), nil
}
