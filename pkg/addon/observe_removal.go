package addon

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// removal is what deleting and pruning need to know.
type removal struct {
	// everyAssociation is the cluster's listing, by key.
	everyAssociation map[string]*cluster.Association
	// unlisted are the add-ons and associations that bear the file's owner and are not in it, sorted.
	unlistedAddons       []*cluster.Addon
	unlistedAssociations []*cluster.Association
	// everyAddon names what is installed.
	everyAddon   []string
	stacksDenied bool
}

// readDoomed reads an add-on that is to be deleted, and every stack that it could have.
func (o *observer) readDoomed(ctx context.Context, e *entry) error {
	if err := o.readListing(ctx, e); err != nil {
		return err
	}
	if err := o.readReleases(ctx, e, cmp.Or(e.live().Version, e.standIn())); err != nil {
		return err
	}
	_, err := o.iam.Stacks(ctx, e.subjects(e.live().Version), e.live().Roles())
	if awsx.IsDenied(err) && len(e.live().Roles()) == 0 {
		return nil // an add-on with no role takes no right to stacks
	}
	return err
}

func (o *observer) readRemoval(ctx context.Context, r *removal) (err error) {
	if o.options.Prune || o.options.Mode == Delete && o.config.Lists(apis.PodIdentityAgent) {
		if r.everyAssociation, err = o.associations.List(ctx); err != nil {
			return err
		}
	}
	if !o.options.Prune {
		return nil
	}
	return parallel.Do(ctx, func(ctx context.Context) (err error) {
		r.stacksDenied, err = o.iam.AllStacks(ctx)
		return err
	}, func(ctx context.Context) error {
		return o.readUnlistedAddons(ctx, r)
	}, func(ctx context.Context) error {
		return o.readUnlistedAssociations(ctx, r)
	})
}

func (o *observer) readUnlistedAddons(ctx context.Context, r *removal) (err error) {
	if o.config.Addons == nil {
		return nil
	}
	if r.everyAddon, err = o.EKS.AddonNames(ctx, o.config.Metadata.Name); err != nil {
		return cluster.UnlessNotFound(err)
	}
	unlisted := slices.DeleteFunc(slices.Clone(r.everyAddon), func(name string) bool { return o.config.Lists(name) || !o.options.covers(name) })
	found, err := parallel.Map(ctx, unlisted, o.addon)
	r.unlistedAddons = slices.DeleteFunc(found, func(a *cluster.Addon) bool { return a == nil || !o.config.Owns(a.Tags) })
	return err
}

func (o *observer) readUnlistedAssociations(ctx context.Context, r *removal) error {
	if o.config.IAM.PodIdentityAssociations == nil {
		return nil
	}
	unlisted := maps.Clone(r.everyAssociation)
	maps.DeleteFunc(unlisted, func(key string, a *cluster.Association) bool { return a.OwnerARN != "" || !o.options.covers(key) })
	for _, listed := range o.config.IAM.PodIdentityAssociations {
		delete(unlisted, listed.Key())
	}
	found, err := parallel.Map(ctx, slices.Sorted(maps.Keys(unlisted)), func(ctx context.Context, key string) (*cluster.Association, error) {
		return o.associations.Find(ctx, unlisted[key].Namespace, unlisted[key].ServiceAccount)
	})
	r.unlistedAssociations = slices.DeleteFunc(found, func(a *cluster.Association) bool { return a == nil || !o.config.Owns(a.Tags) })
	return err
}
