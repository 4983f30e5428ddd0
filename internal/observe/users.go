package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/state"
)

// shared reads through one of the run's caches, as the session's purpose allows.
func shared[K comparable, V any](ctx context.Context, s *session, cache *parallel.Cache[K, V], key K, read func() (V, error)) (V, error) {
	if s.purpose == Fresh {
		return cache.Refresh(ctx, key, read)
	}
	return cache.Get(ctx, key, read)
}

// ClusterNames lists the region's clusters.
func (c *Client) ClusterNames(ctx context.Context) ([]string, error) {
	return awsx.All(ctx, eks.NewListClustersPaginator(c.EKS, &eks.ListClustersInput{}), func(page *eks.ListClustersOutput) []string { return page.Clusters })
}

func (s *session) neighbours(ctx context.Context, cluster string) ([]string, error) {
	names, err := shared(ctx, s, &s.clusterNames, struct{}{}, func() ([]string, error) { return s.ClusterNames(ctx) })
	return slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name == cluster }), err
}

// usersOf reads every add-on and association of a cluster, with each add-on's last update.
func (s *session) usersOf(ctx context.Context, cluster string) ([]state.User, error) {
	return shared(ctx, s, &s.users, cluster, func() ([]state.User, error) {
		var addons []*state.Addon
		var updates map[string]*state.Update
		var associations []*state.Association
		err := parallel.Do(ctx, func(ctx context.Context) (err error) {
			addons, updates, err = s.addonsAndUpdates(ctx, cluster)
			return err
		}, func(ctx context.Context) (err error) {
			associations, err = s.associationsOf(ctx, cluster)
			return err
		})
		if err != nil {
			return nil, err
		}
		return state.UsersOf(addons, updates, associations, time.Now()), nil
	})
}

func (c *Client) addonsAndUpdates(ctx context.Context, cluster string) ([]*state.Addon, map[string]*state.Update, error) {
	names, err := c.AddonNames(ctx, cluster)
	if err != nil {
		return nil, nil, err
	}
	var mu sync.Mutex
	updates := map[string]*state.Update{}
	addons, err := parallel.Map(ctx, names, func(ctx context.Context, name string) (*state.Addon, error) {
		addon, err := c.DescribeAddon(ctx, cluster, name)
		if addon == nil || !addon.MayUseIAM() {
			return addon, err
		}
		last, err := c.LastUpdate(ctx, cluster, name)
		mu.Lock()
		defer mu.Unlock()
		updates[name] = last
		return addon, err
	})
	return withoutNils(addons), updates, err
}

func (s *session) associationsOf(ctx context.Context, cluster string) ([]*state.Association, error) {
	listed, err := s.listAssociations(ctx, cluster, state.ID{})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, association := range listed {
		ids = append(ids, association.EKSID)
	}
	read := associationReader(s.Association)
	if s.purpose == ForPlan {
		read = s.cachedAssociation
	}
	return read.each(ctx, cluster, ids)
}

func (s *session) irsaRolesOf(ctx context.Context, cluster string) (map[string]string, error) {
	return shared(ctx, s, &s.irsaRoles, cluster, func() (map[string]string, error) {
		names, err := s.AddonNames(ctx, cluster)
		if err != nil {
			return nil, err
		}
		addons, err := parallel.Map(ctx, names, func(ctx context.Context, name string) (*state.Addon, error) {
			return s.DescribeAddon(ctx, cluster, name)
		})
		roles := map[string]string{}
		for _, addon := range withoutNils(addons) {
			if addon.IRSARole != "" {
				roles[addon.Name] = addon.IRSARole
			}
		}
		return roles, err
	})
}
