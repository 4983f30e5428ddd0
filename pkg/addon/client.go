package addon

import (
	"cmp"
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/addonctl/addonctl/internal/apply"
	"github.com/addonctl/addonctl/internal/observe"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Client works on the clusters of one account and region. It is safe for concurrent use.
type Client struct {
	aws *observe.Client
	// These are set only in a batch.
	reader *observe.Reader
	files  []*apis.ClusterConfig
}

// NewClient returns a client whose calls retry and limit their own rate. It reads
// the catalogue once, so a long-lived program should make a new one for each run.
func NewClient(config aws.Config) *Client { return &Client{aws: observe.NewClient(config)} }

// Region is where the client's clusters are.
func (c *Client) Region() string { return c.aws.Config.Region }

// manyStacks is the number of stack names from which one listing is cheaper than asking for each.
const manyStacks = 40

// Batch returns a client for configs that are planned together and then applied. It reads what they share only once.
// files are all the configs of the run, in any region and wave. A role that one of them names is never deleted.
func (c *Client) Batch(configs, files []*apis.ClusterConfig) *Client {
	lookups := 0
	for _, config := range configs {
		lookups += len(config.IAM.PodIdentityAssociations) + len(config.IAM.ServiceAccounts)
		for _, addon := range config.Addons {
			if addon.DeclaresIdentity() {
				lookups += 2
			}
		}
	}
	return &Client{aws: c.aws, reader: &observe.Reader{Client: c.aws, ManyStacks: lookups >= manyStacks}, files: files}
}

// readerFor returns the batch's reader, or else a new one.
func (c *Client) readerFor(config *apis.ClusterConfig) *observe.Reader {
	if c.reader != nil {
		return c.reader
	}
	return c.Batch([]*apis.ClusterConfig{config}, nil).reader
}

// read returns a snapshot of the config's cluster that meets some needs. It refuses a cluster that is missing or in the wrong account.
func (c *Client) read(ctx context.Context, config *apis.ClusterConfig, needsOf func(*state.Snapshot) *state.Needs) (*state.Snapshot, error) {
	snapshot := &state.Snapshot{Name: config.Metadata.Name}
	var refusal error
	err := c.readerFor(config).Read(ctx, snapshot, observe.ForPlan, func() *state.Needs {
		if cluster, wasRead := snapshot.Clusters.Require(&state.Needs{}, snapshot.Name); wasRead {
			refusal = plan.CheckCluster(config, cluster, c.Region())
		}
		if refusal != nil {
			return &state.Needs{}
		}
		return needsOf(snapshot)
	})
	return snapshot, cmp.Or(refusal, err)
}

// Plan reads the cluster and returns what it takes to make it match. It writes
// nothing. An error of type [apis.Problems] lists every reason to refuse.
func (c *Client) Plan(ctx context.Context, config *apis.ClusterConfig, options Options) (*Plan, error) {
	return c.plan(ctx, plan.Input{Config: config, Options: options, Files: c.files})
}

func (c *Client) plan(ctx context.Context, input plan.Input) (*Plan, error) {
	if err := input.Check(); err != nil {
		return nil, err
	}
	snapshot, err := c.read(ctx, input.Config, func(s *state.Snapshot) *state.Needs { return plan.Needs(input, s) })
	if err != nil {
		return nil, err
	}
	return plan.Build(input, snapshot)
}

// Resume plans a saved config again. It refuses unless that does what was reviewed, or what a killed run left of it.
func (c *Client) Resume(ctx context.Context, config *apis.ClusterConfig, saved SavedPlan) (*Plan, error) {
	fresh, err := c.plan(ctx, plan.Input{Config: config, Options: saved.PlanOptions(), Files: c.files, Saved: &saved})
	if problems, refused := errors.AsType[apis.Problems](err); refused {
		return nil, append(apis.Problems{{Message: "the saved plan no longer holds", Remedy: plan.RemedyPlanAgain}}, problems...)
	}
	if err == nil {
		err = fresh.LimitToSaved()
	}
	if err != nil {
		return nil, err
	}
	return fresh, nil
}

// Apply carries out a plan, its changes side by side. A failure stops only what depends
// on it, and is reported in that change's Outcome. An error means that nothing was tried.
func (c *Client) Apply(ctx context.Context, p *Plan, options ApplyOptions) (*Result, error) {
	return apply.Apply(ctx, c.readerFor(p.Config), p, options)
}

// Watch checks that the add-ons of a plan that was applied are still healthy, and stay so through a soak.
// It fails the outcome of any that does not.
func (c *Client) Watch(ctx context.Context, p *Plan, result *Result, options ApplyOptions, soak Soak) {
	apply.Watch(ctx, c.readerFor(p.Config), p, result, options, soak)
}
