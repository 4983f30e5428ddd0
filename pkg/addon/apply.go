package addon

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/role"
)

// What ApplyOptions leaves at zero.
const (
	DefaultTimeout     = 25 * time.Minute
	DefaultParallelism = 32
)

// ApplyOptions steer a run. The zero value waits until all is healthy.
type ApplyOptions struct {
	// Timeout bounds each wait.
	Timeout time.Duration
	// Parallelism bounds the changes under way at once.
	Parallelism int
	// NoWait returns once the last update is accepted, and leaves stale roles for the next run.
	NoWait bool
	// AllowDegraded accepts a DEGRADED add-on, and retires none of its roles.
	AllowDegraded bool
	// RollbackOnFailure puts back an add-on whose update has failed.
	RollbackOnFailure bool
	// CloudFormationRoleARN is the role that CloudFormation acts as.
	CloudFormationRoleARN string
	// Neighbours, if set, tells of the other clusters in the same run.
	Neighbours Neighbours
	// Events, if set, is told of progress. It is called from many goroutines.
	Events func(Event)
}

// Neighbours knows what EKS no longer shows: the roles that the other clusters of a run had when it began.
type Neighbours interface {
	// Holder names another cluster that had or is to get a role, or returns "".
	Holder(roleARN string) string
	// Knows reports whether Holder accounts for every role that an add-on's pods may be on.
	Knows(cluster, addon string) bool
}

// run is one application of a plan.
type run struct {
	client  *Client
	plan    *Plan
	options ApplyOptions
	roles   role.Client
	kube    func() (*kube.Client, error) // made on first use, as few runs need it

	claims *claims
	tasks  map[string]*task
	slots  chan struct{}
	usage  *parallel.Fresh[evidence]
	// awaited names the changes that others depend on.
	awaited map[string]bool
	// retiresMany makes retirements wait until all tasks have settled, and then share what they read.
	retiresMany bool
	settling    sync.WaitGroup
	allSettled  func() parallel.Mark
	// background is the look at other clusters.
	background sync.WaitGroup
}

// Apply carries out a plan, its changes side by side. A failure stops only what
// depends on it, and is told in that change's Outcome. An error means that nothing was tried.
func (c *Client) Apply(ctx context.Context, plan *Plan, options ApplyOptions) (*Result, error) {
	if c.region == nil {
		c = c.Batch()
	}
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	r := &run{
		client: c, plan: plan, options: options, roles: c.roles, claims: newClaims(plan.Config, plan.Changes),
		tasks: map[string]*task{}, awaited: map[string]bool{}, slots: make(chan struct{}, cmp.Or(options.Parallelism, DefaultParallelism)),
	}
	r.roles.Stacks.Timeout, r.roles.Stacks.ServiceRoleARN = options.Timeout, options.CloudFormationRoleARN
	r.usage = parallel.NewFresh(r.readUsage)
	r.kube = sync.OnceValues(func() (*kube.Client, error) {
		return kube.New(c.config, plan.Cluster.Name, plan.Cluster.Endpoint, plan.Cluster.Authority)
	})
	if err := r.reachKubernetes(ctx); err != nil {
		return nil, err
	}

	result := &Result{Outcomes: make([]Outcome, len(plan.Changes))}
	retirements := 0
	for i, change := range plan.Changes {
		retirements += len(change.Roles.Retire)
		r.tasks[change.Name] = newTask(r, change, &result.Outcomes[i])
		for _, name := range change.DependsOn {
			r.awaited[name] = r.awaited[name] || change.Action != None
		}
	}
	ctx, stop := context.WithCancel(ctx)
	r.retiresMany, r.allSettled = retirements > DefaultParallelism, sync.OnceValue(r.usage.Mark)
	r.settling.Add(len(plan.Changes))
	if retirements > 0 && !options.NoWait {
		// Read while the rollouts run. Whoever needs it asks again, and so gets the answer or the error.
		r.background.Go(func() { _, _ = r.elsewhere(ctx) })
	}
	var running sync.WaitGroup
	for _, change := range plan.Changes {
		r.slots <- struct{}{}
		running.Go(func() {
			defer func() { <-r.slots }()
			r.tasks[change.Name].perform(ctx)
		})
	}
	running.Wait()
	stop()
	r.background.Wait()
	return result, nil
}

// reachKubernetes finds out before the first write whether service accounts can be made.
func (r *run) reachKubernetes(ctx context.Context) error {
	i := slices.IndexFunc(r.plan.Changes, func(c *Change) bool { return c.Association != nil && c.Association.CreateServiceAccount })
	if i < 0 {
		return nil
	}
	api, err := r.kube()
	if write := r.plan.Changes[i].Association; err == nil {
		_, err = api.HasServiceAccount(ctx, write.Namespace, write.ServiceAccount)
	}
	return err
}

func (r *run) elsewhere(ctx context.Context) (*role.Elsewhere, error) {
	return r.roles.Elsewhere(ctx, r.client.region, r.plan.Cluster.Name)
}

// fewClusters is how many others can be read again without holding up a retirement.
const fewClusters = 5

// readUsage reads who uses which role now. In a large region, what was read of the others during the rollout stands.
func (r *run) readUsage(ctx context.Context) (e evidence, err error) {
	if e.elsewhere, err = r.elsewhere(ctx); err == nil && !e.elsewhere.Denied && len(e.elsewhere.Clusters) <= fewClusters {
		e.elsewhere, err = r.roles.Elsewhere(ctx, &role.Region{}, r.plan.Cluster.Name)
	}
	if err == nil {
		e.usage, err = r.roles.Usage(ctx, r.plan.Cluster.Name)
	}
	return e, err
}
