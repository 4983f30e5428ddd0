package addon

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/version"
)

// state is all that a plan is made from, besides the config.
type state struct {
	cluster *cluster.Cluster
	roles   *role.State
	// addons and standalone are the config's entries, in its order.
	addons     []*entry
	standalone []podidentity.Entry
	// installed and associations hold whatever was looked up; nil means absent.
	installed    map[string]*cluster.Addon
	associations map[string]*cluster.Association

	removal
}

// observer reads a state. Each read waits only for those that it needs, and none is made twice.
type observer struct {
	*Client
	config  *apis.ClusterConfig
	options Options

	described    parallel.Memo[struct{}, *cluster.Cluster]
	installed    parallel.Memo[string, *cluster.Addon]
	associations *podidentity.Observer
	iam          *role.Observer
}

// fewAssociations is how many are looked up one by one before a listing is cheaper.
const fewAssociations = 10

func (c *Client) newObserver(config *apis.ClusterConfig, options Options) *observer {
	many := options.only == "" && (options.Prune || len(config.IAM.PodIdentityAssociations) > fewAssociations)
	o := &observer{Client: c, config: config, options: options, associations: &podidentity.Observer{EKS: c.EKS, Cluster: config.Metadata.Name, Many: many}}
	o.iam = c.roles.Observe(config.Metadata.Name, o.cluster, c.index)
	return o
}

func (c *Client) observe(ctx context.Context, config *apis.ClusterConfig, options Options) (*state, error) {
	o, s := c.newObserver(config, options), &state{}
	s.addons, s.standalone = entriesOf(config, options)
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		s.cluster, err = o.cluster(ctx)
		return err
	}, func(ctx context.Context) error {
		return parallel.Each(ctx, s.addons, o.readAddon)
	}, func(ctx context.Context) (err error) {
		s.standalone, err = parallel.Map(ctx, s.standalone, o.readStandalone)
		return err
	}, func(ctx context.Context) error {
		return o.readRemoval(ctx, &s.removal)
	})
	if err != nil {
		return nil, err
	}
	s.roles, s.installed, s.associations = o.iam.State(s.cluster), o.installed.Values(), o.associations.Found()
	return s, nil
}

func entriesOf(config *apis.ClusterConfig, options Options) (addons []*entry, standalone []podidentity.Entry) {
	for i, addon := range config.Addons {
		if options.covers(addon.Name) {
			addons = append(addons, &entry{Addon: addon, field: apis.AddonField(i), config: config, options: options})
		}
	}
	for i, association := range config.IAM.PodIdentityAssociations {
		if options.covers(association.Key()) {
			standalone = append(standalone, podidentity.Entry{Association: association, Field: apis.AssociationField("iam", i)})
		}
	}
	return addons, standalone
}

func (o Options) covers(name string) bool { return o.only == "" || o.only == name }

func (o *observer) cluster(ctx context.Context) (*cluster.Cluster, error) {
	return o.described.Get(ctx, struct{}{}, func() (*cluster.Cluster, error) { return o.Cluster(ctx, o.config) })
}

func (o *observer) addon(ctx context.Context, name string) (*cluster.Addon, error) {
	return o.installed.Get(ctx, name, func() (*cluster.Addon, error) { return o.EKS.Addon(ctx, o.config.Metadata.Name, name) })
}

func (o *observer) readAddon(ctx context.Context, e *entry) error {
	if o.options.Mode == Delete {
		return o.readDoomed(ctx, e)
	}
	declared, usual := e.DeclaresIdentity(), subjectsOf(e.Name, nil, nil)
	return parallel.Do(ctx, func(ctx context.Context) (err error) {
		if declared { // the usual stack names are known before anything is read
			_, err = o.iam.Stacks(ctx, usual, nil)
		}
		return err
	}, func(ctx context.Context) error {
		if err := o.readListing(ctx, e); err != nil || e.isUnknown() {
			return err
		}
		if e.leftAlone() {
			e.Addon = apis.Addon{Name: e.Name}
		}
		route := e.route(new(diff.Notes))
		needsSchema := e.wantedValues() != "" && (e.valuesDiffer() || e.resends() || route.target() != e.live().Version)
		if needsSchema || e.DeclaresIdentity() || e.installs() {
			if err := o.readReleases(ctx, e, route...); err != nil {
				return err
			}
		}
		return o.readIdentity(ctx, e, route.target())
	})
}

func (o *observer) readListing(ctx context.Context, e *entry) error {
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		e.found, err = o.addon(ctx, e.Name)
		return err
	}, func(ctx context.Context) (err error) {
		if e.cluster, err = o.cluster(ctx); err == nil {
			e.listing, err = o.Catalog.Listing(ctx, e.Name, e.cluster.Target())
		}
		return err
	})
	if err == nil && e.isUnknown() {
		e.offered, err = o.Catalog.Names(ctx, e.cluster.Kubernetes)
	}
	return err
}

func (o *observer) readReleases(ctx context.Context, e *entry, versions ...version.Version) error {
	if slices.ContainsFunc(versions, func(v version.Version) bool { return !e.listing.Has(v) }) {
		versions = append(slices.Clip(versions), e.standIn())
	}
	versions = slices.DeleteFunc(slices.Clone(versions), func(v version.Version) bool { return v == "" })
	releases, err := parallel.Map(ctx, versions, func(ctx context.Context, v version.Version) (*cluster.Release, error) {
		return o.Catalog.Release(ctx, e.Name, v)
	})
	e.releases = map[version.Version]*cluster.Release{}
	for i, v := range versions {
		e.releases[v] = releases[i]
	}
	return err
}

func (o *observer) readIdentity(ctx context.Context, e *entry, target version.Version) error {
	if e.getsImplicitRole() {
		if err := o.readImplicit(ctx, e, target); err != nil {
			return err
		}
	}
	requests := e.identity(target, new(diff.Notes))
	return parallel.Do(ctx, func(ctx context.Context) error {
		return parallel.Each(ctx, requests, o.readRequest)
	}, func(ctx context.Context) (err error) {
		if e.DeclaresIdentity() {
			_, err = o.iam.Stacks(ctx, e.subjects(target), leftBehind(e.live().Roles(), requests...))
		}
		return err
	})
}

func (o *observer) readImplicit(ctx context.Context, e *entry, target version.Version) error {
	if _, hasDefault := defaultIRSA(e.Name, e.cluster); hasDefault {
		provider, err := o.iam.Provider(ctx)
		if e.hasProvider = provider.Found; err != nil {
			return err
		}
	}
	for _, account := range e.accounts(target) {
		association, err := o.associations.Find(ctx, e.namespace(), account)
		if err != nil {
			return err
		}
		if association != nil {
			e.taken = append(e.taken, account)
		}
	}
	return nil
}

// leftBehind lists the roles that no request goes on using.
func leftBehind(roles []string, requests ...role.Request) []string {
	return slices.DeleteFunc(roles, func(arn string) bool {
		return slices.ContainsFunc(requests, func(r role.Request) bool { return cmp.Or(r.ARN, r.Current) == arn })
	})
}

func (o *observer) readRequest(ctx context.Context, r role.Request) error {
	reads := []func(context.Context) error{func(ctx context.Context) error { return o.iam.Request(ctx, r) }}
	if isNewAssociation := !r.IRSA() && r.Current == ""; isNewAssociation {
		reads = append(reads, func(ctx context.Context) error {
			_, err := o.associations.Find(ctx, r.Namespace, r.ServiceAccount)
			return err
		}, func(ctx context.Context) error {
			_, err := o.addon(ctx, apis.PodIdentityAgent)
			return err
		})
	}
	return parallel.Do(ctx, reads...)
}

func (o *observer) readStandalone(ctx context.Context, e podidentity.Entry) (podidentity.Entry, error) {
	var of *cluster.Cluster
	subjects := []role.Subject{e.Subject()}
	declared := o.options.Mode == Delete || e.DeclaresRole()
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		if e.Live, err = o.associations.Find(ctx, subjects[0].Namespace, subjects[0].ServiceAccount); e.Live != nil && e.Live.OwnerARN != "" {
			_, err = o.addon(ctx, e.Live.Owner())
		}
		return err
	}, func(ctx context.Context) (err error) {
		of, err = o.cluster(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		if declared {
			_, err = o.iam.Stacks(ctx, subjects, nil)
		}
		return err
	})
	if err != nil {
		return e, err
	}
	var left []string
	if e.Live != nil {
		left = []string{e.Live.RoleARN}
	}
	if o.options.Mode == CreateOnly && e.Live != nil {
		e.Association = apis.Association{Namespace: e.Namespace, ServiceAccountName: e.ServiceAccountName}
	}
	if o.options.Mode != Delete {
		request := e.Request(of)
		if err := o.readRequest(ctx, request); err != nil {
			return e, err
		}
		left = leftBehind(left, request)
	}
	_, err = o.iam.Stacks(ctx, nil, left)
	return e, err
}

// agentRuns reports whether associations will work, now or once this run has installed the agent.
func (s *state) agentRuns(config *apis.ClusterConfig) bool {
	agent := s.installed[apis.PodIdentityAgent]
	installed := agent != nil && !slices.Contains([]types.AddonStatus{
		types.AddonStatusCreateFailed, types.AddonStatusDeleting, types.AddonStatusDeleteFailed,
	}, agent.Status)
	return s.cluster.AutoMode || installed || config.Lists(apis.PodIdentityAgent)
}
