// Package apply carries out a plan.
//
// Each change is a task, and all run side by side. task.attempt is the one sequence that
// they follow: grant, switch, confirm, revoke. A driver does the part that depends on the kind.
package apply

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/observe"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// The defaults for what Options leaves at zero.
const (
	DefaultTimeout       = 25 * time.Minute
	DefaultParallelism   = 32
	DefaultRollbackAfter = 5 * time.Minute
)

// Options control a run. The zero value waits until all is healthy.
type Options struct {
	// Timeout bounds each wait.
	Timeout time.Duration
	// Parallelism bounds the add-ons, associations, service accounts and restarts that are under way at once. Work on stacks does not count.
	Parallelism int
	// NoWait returns once the last update is accepted, and leaves old roles for the next run.
	NoWait bool
	// AllowDegraded accepts a DEGRADED add-on, and retires none of its roles.
	AllowDegraded bool
	// RollbackOnFailure puts back an add-on whose update has failed, and a workload whose move to pod identity has.
	RollbackOnFailure bool
	// RollbackAfter is how long an add-on may be DEGRADED, or a restart stuck, before it is put back.
	RollbackAfter time.Duration
	// CloudFormationRoleARN is the role that CloudFormation acts as.
	CloudFormationRoleARN string
	// Plans are all those of the run so far, and may include the one that is applied.
	Plans []*plan.Plan
	// Events, if set, is told of progress. It is called from many goroutines.
	Events func(Event)
}

// run is what the tasks of one plan share.
type run struct {
	aws     *observe.Reader
	stacks  cfn.Client
	plan    *plan.Plan
	options Options
	// runRoles is made on first use, as few runs need it.
	runRoles func() *plan.RunRoles

	// switches are set once a change has switched its pods, and unannotated once it takes no more annotations off.
	switches, unannotated map[state.ID]*switchSignal
	// hasDependants marks the changes that are waited for even with NoWait.
	hasDependants           map[state.ID]bool
	writeSlots, deleteSlots *semaphore.Weighted
	// lastWaits are the rollouts that nothing follows.
	lastWaits *poll.Group
	agent     parallel.Cache[struct{}, *state.Addon]
}

// Apply carries out a plan. A failure stops only what depends on it, and is
// reported in that change's Outcome. An error means that nothing was tried.
func Apply(ctx context.Context, reader *observe.Reader, p *plan.Plan, options Options) (*Result, error) {
	r := newRun(reader, p, options)
	if err := parallel.Do(ctx, r.checkServiceAccounts, r.checkRestarts); err != nil {
		return nil, err
	}
	result := &Result{Outcomes: make([]Outcome, len(p.Changes))}
	started := time.Now()
	var running sync.WaitGroup
	for i, change := range p.Changes {
		job := awsx.NewJob(ctx, r.lengthOf(change))
		running.Go(func() { result.Outcomes[i] = r.carryOut(job, change) })
	}
	running.Wait()
	// One change can break an add-on that was confirmed earlier, or that was not changed at all.
	if p.Pending() && !options.NoWait {
		r.watch(ctx, result, Soak{}, time.Since(started)-justConfirmed)
	}
	return result, nil
}

func newRun(reader *observe.Reader, p *plan.Plan, options Options) *run {
	options.Timeout, options.RollbackAfter = cmp.Or(options.Timeout, DefaultTimeout), cmp.Or(options.RollbackAfter, DefaultRollbackAfter)
	r := &run{
		aws: reader, stacks: reader.Stacks, plan: p, options: options,
		switches: map[state.ID]*switchSignal{}, unannotated: map[state.ID]*switchSignal{}, hasDependants: map[state.ID]bool{},
		writeSlots:  semaphore.NewWeighted(int64(cmp.Or(options.Parallelism, DefaultParallelism))),
		lastWaits:   poll.NewGroup(len(p.Changes)),
		deleteSlots: semaphore.NewWeighted(awsx.MaxInFlight),
	}
	r.stacks.Timeout, r.stacks.ServiceRoleARN = options.Timeout, options.CloudFormationRoleARN
	r.runRoles = sync.OnceValue(func() *plan.RunRoles { return plan.NewRunRoles(p, options.Plans) })
	for _, change := range p.Changes {
		r.switches[change.ID], r.unannotated[change.ID] = newSignal(), newSignal()
		if change.Roles.Narrow == nil {
			r.unannotated[change.ID].set(switched{})
		}
		for _, id := range change.DependsOn {
			r.hasDependants[id] = r.hasDependants[id] || change.Action != plan.None
		}
	}
	return r
}

func (r *run) kubernetes(ctx context.Context) (*kube.Client, error) {
	return r.aws.Kubernetes(ctx, r.plan.Cluster)
}

// newSnapshot returns a snapshot that knows only the cluster.
func (r *run) newSnapshot() *state.Snapshot {
	snapshot := &state.Snapshot{Name: r.plan.Cluster.Name}
	snapshot.Clusters.Put(snapshot.Name, r.plan.Cluster)
	return snapshot
}

// readFresh fills a snapshot with what want asks for. It reuses no read that began before the call.
func (r *run) readFresh(ctx context.Context, snapshot *state.Snapshot, want func(*state.Needs)) error {
	return r.aws.Read(ctx, snapshot, observe.Fresh, func() *state.Needs {
		needs := &state.Needs{}
		want(needs)
		return needs
	})
}
