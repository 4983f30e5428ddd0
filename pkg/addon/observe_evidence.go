package addon

import (
	"context"
	"slices"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/role"
)

// evidence is what could speak against deleting a role.
type evidence struct {
	usage role.Usage
	// dependants are by the name of the role's stack.
	dependants map[string]role.Dependants
	// lastUpdates are those of the stacks' add-ons, where they may be read.
	lastUpdates map[string]*cluster.Update
	// elsewhere is read here only if there is no rollout to read it during.
	elsewhere *role.Elsewhere
}

func (c *Client) observeEvidence(ctx context.Context, of *cluster.Cluster, doomed []*role.Stack) (evidence, error) {
	e := evidence{dependants: map[string]role.Dependants{}}
	if doomed = slices.DeleteFunc(doomed, func(s *role.Stack) bool { return s.ARN == "" }); len(doomed) == 0 {
		return e, nil
	}
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		e.usage, err = c.roles.Usage(ctx, of.Name)
		if err == nil && slices.ContainsFunc(doomed, func(s *role.Stack) bool { return len(e.usage.Users[role.Key(s.ARN)]) == 0 }) {
			e.elsewhere, err = c.roles.Elsewhere(ctx, c.region, of.Name)
		}
		return err
	}, func(ctx context.Context) error {
		found, err := parallel.Map(ctx, doomed, func(ctx context.Context, s *role.Stack) (role.Dependants, error) {
			return c.roles.Dependants(ctx, s, of.Name)
		})
		for i, stack := range doomed {
			e.dependants[stack.Name] = found[i]
		}
		return err
	}, func(ctx context.Context) error {
		var updates parallel.Memo[string, *cluster.Update]
		err := parallel.Each(ctx, doomed, func(ctx context.Context, s *role.Stack) (err error) {
			if addon := s.Subject.Addon; addon != "" {
				_, err = updates.Get(ctx, addon, func() (*cluster.Update, error) { return c.EKS.LastUpdate(ctx, of.Name, addon) })
			}
			return err
		})
		if e.lastUpdates = updates.Values(); awsx.IsDenied(err) {
			return nil
		}
		return err
	})
	return e, err
}
