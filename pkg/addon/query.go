package addon

import (
	"cmp"
	"context"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/view"
	"github.com/addonctl/addonctl/pkg/apis"
)

// query reads until a view has all that it needs, and returns the view's last answer.
func query[T any](ctx context.Context, c *Client, of *apis.ClusterConfig, answer func(*state.Snapshot, *state.Needs) (T, error)) (result T, err error) {
	var refusal error
	_, err = c.read(ctx, of, func(s *state.Snapshot) *state.Needs {
		needs := &state.Needs{}
		if _, ok := s.Clusters.Require(needs, s.Name); ok {
			result, refusal = answer(s, needs)
		}
		return needs
	})
	if err != nil || refusal != nil {
		return *new(T), cmp.Or(err, refusal)
	}
	return result, nil
}

// Cluster reads the cluster that a config names.
func (c *Client) Cluster(ctx context.Context, of *apis.ClusterConfig) (*Cluster, error) {
	return query(ctx, c, of, func(s *state.Snapshot, _ *state.Needs) (*Cluster, error) { return s.Cluster(), nil })
}

// Installed reads the cluster's add-ons, or only the one that is named, with its recent updates and its pods.
func (c *Client) Installed(ctx context.Context, of *apis.ClusterConfig, name string) ([]Installed, error) {
	return query(ctx, c, of, func(s *state.Snapshot, needs *state.Needs) ([]Installed, error) { return view.Addons(s, needs, name) })
}

// Associations reads the cluster's associations, those of add-ons too.
func (c *Client) Associations(ctx context.Context, of *apis.ClusterConfig, filter Filter) ([]*Association, error) {
	return query(ctx, c, of, func(s *state.Snapshot, needs *state.Needs) ([]*Association, error) {
		return view.Associations(s, needs, filter), nil
	})
}

// Association reads an association by the ID that EKS gave it. It returns nil if there is none.
func (c *Client) Association(ctx context.Context, of *apis.ClusterConfig, id string) (*Association, error) {
	return c.aws.Association(ctx, of.Metadata.Name, id)
}

// ServiceAccounts reads the cluster's IRSA service accounts, but for add-ons' own, and notes what it could not read.
func (c *Client) ServiceAccounts(ctx context.Context, of *apis.ClusterConfig, filter Filter) (found []ServiceAccount, notes []string, err error) {
	found, err = query(ctx, c, of, func(s *state.Snapshot, needs *state.Needs) (found []ServiceAccount, _ error) {
		found, notes = view.ServiceAccounts(s, needs, filter)
		return found, nil
	})
	return found, notes, err
}

// Audit lists every service account of the cluster that has a role, and what is wrong with those. It only reads.
func (c *Client) Audit(ctx context.Context, of *apis.ClusterConfig) (*Audit, error) {
	return query(ctx, c, of, func(s *state.Snapshot, needs *state.Needs) (*Audit, error) { return view.AuditOf(s, needs), nil })
}

// FindingCodes lists every kind of finding that an audit can have.
func FindingCodes() []FindingCode { return view.FindingCodes() }

// Migrate says which of a config's entries can move from IRSA to pod identity. [apis.Migrate] writes that into a file.
// names, unless empty, are the add-ons and service accounts to look at.
func (c *Client) Migrate(ctx context.Context, config *apis.ClusterConfig, names []string) (*Migration, error) {
	return query(ctx, c, config, func(s *state.Snapshot, needs *state.Needs) (*Migration, error) {
		return view.Migrate(s, needs, config, names)
	})
}

// Check says, for each add-on that is installed or listed, what stands in the way of a Kubernetes version.
func (c *Client) Check(ctx context.Context, config *apis.ClusterConfig, kubernetes string) (*Upgrade, error) {
	return query(ctx, c, config, func(s *state.Snapshot, needs *state.Needs) (*Upgrade, error) {
		return view.Check(s, needs, config, kubernetes)
	})
}

// Resolve returns the exact version to pin each of a config's add-ons to.
func (c *Client) Resolve(ctx context.Context, config *apis.ClusterConfig, options PinOptions) (map[string]Pin, error) {
	return query(ctx, c, config, func(s *state.Snapshot, needs *state.Needs) (map[string]Pin, error) {
		return view.Pins(s, needs, config, options)
	})
}

// Export returns a config of the cluster's add-ons, associations and service accounts, for which a plan is empty, and notes on what it had to leave out.
func (c *Client) Export(ctx context.Context, of *apis.ClusterConfig) (config *apis.ClusterConfig, notes []string, err error) {
	return c.export(ctx, of, false)
}

// ExportWithSecrets is like Export, but leaves no value out.
func (c *Client) ExportWithSecrets(ctx context.Context, of *apis.ClusterConfig) (config *apis.ClusterConfig, notes []string, err error) {
	return c.export(ctx, of, true)
}

func (c *Client) export(ctx context.Context, of *apis.ClusterConfig, showSecrets bool) (config *apis.ClusterConfig, notes []string, err error) {
	exported, err := query(ctx, c, of, func(s *state.Snapshot, needs *state.Needs) (*view.Exported, error) {
		return view.Export(s, needs, showSecrets), nil
	})
	if err != nil {
		return nil, nil, err
	}
	return exported.Config, exported.Notes, nil
}
