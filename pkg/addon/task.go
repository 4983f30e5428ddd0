package addon

import (
	"cmp"
	"context"
	"errors"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
)

// task carries out one change.
type task struct {
	*run
	// change is planned anew, from config and planning, whenever AWS has moved on.
	planned, change *Change
	config          *apis.ClusterConfig
	planning        Options
	outcome         *Outcome

	// written holds the role's ARN of each stack that this task created or updated.
	written map[string]string
	// last is the EKS update that this task followed to its end.
	last *cluster.Update
	// step and issues are what was last told.
	step, issues string
	wrote        bool
	// unconfirmed says that the pods are not known to have moved on, so nothing may be taken away.
	unconfirmed bool
	// accepted says that AWS is still at work, and no one is waiting.
	accepted bool

	// settled is closed once succeeded and confirmed have their last values.
	settled              chan struct{}
	succeeded, confirmed bool
}

func newTask(r *run, change *Change, outcome *Outcome) *task {
	outcome.Name, outcome.Action = change.Name, change.Action
	return &task{
		run: r, planned: change, change: change, config: r.plan.Config, planning: r.plan.Options, outcome: outcome,
		written: map[string]string{}, settled: make(chan struct{}),
	}
}

// converge is the whole order of an update: grant, switch, confirm, and only then revoke.
func (t *task) converge(ctx context.Context) error {
	if err := t.awaitRest(ctx); err != nil {
		return err
	}
	if err := t.grant(ctx); err != nil {
		return err
	}
	if err := t.awaitPrerequisites(ctx); err != nil {
		return err
	}
	if err := t.switchOver(ctx); err != nil {
		return err
	}
	if err := t.confirm(ctx); err != nil {
		return err
	}
	if t.settle(true); t.unconfirmed {
		return nil
	}
	if err := t.writeStacks(ctx, t.change.Roles.Revoke); err != nil {
		return err
	}
	return t.retire(ctx)
}

// errMoved means that AWS is no longer as the change was planned from.
var errMoved = errors.New("it has changed since it was read")

func isConflict(err error) bool {
	return errors.Is(err, errMoved) || errors.Is(err, cfn.ErrConflict) || errors.Is(err, podidentity.ErrChanged) || cluster.IsBusy(err)
}

// convergeAnew plans again and starts over whenever someone else got in first.
func (t *task) convergeAnew(ctx context.Context) error {
	var last error
	err := poll.Retry(ctx, poll.Rollout, t.options.Timeout, isConflict, func() error {
		if last != nil {
			t.tell(Step, "planning again: "+awsx.Explain(last))
			if err := t.replan(ctx); err != nil {
				return err
			}
		}
		last = t.converge(ctx)
		return last
	})
	if isConflict(err) {
		return &poll.TimeoutError{What: "other work to end (" + awsx.Explain(err) + ")", After: t.options.Timeout}
	}
	return err
}

func (t *task) replan(ctx context.Context) error {
	options := t.planning
	options.only, options.peers = t.change.Name, t.claims
	fresh := *t.client
	fresh.index = nil
	plan, err := fresh.Plan(ctx, t.config, options)
	if err != nil {
		return err
	}
	next := &Change{Name: t.change.Name, Action: None, Association: &podidentity.Write{Delete: true}} // it was pruned, and all of it is gone
	if len(plan.Changes) > 0 {
		next = plan.Changes[0]
	}
	if t.isRollingBack() {
		t.confineRollback(next)
	} else if t.plan.reviewed && !next.isWithin(t.planned) {
		return &failure{message: "it has changed since the plan was saved", remedy: "plan again"}
	}
	for _, warning := range next.Roles.Kept {
		t.warn(warning)
	}
	t.change, t.unconfirmed, t.last = next, false, nil
	return nil
}

func (t *task) arn(binding role.Binding) string { return cmp.Or(binding.ARN, t.written[binding.Stack]) }
