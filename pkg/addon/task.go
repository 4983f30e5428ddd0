package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/values"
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

func (t *task) perform(ctx context.Context) {
	start := time.Now()
	err := ctx.Err()
	if err == nil {
		err = t.convergeAnew(ctx)
	}
	t.settle(false)
	switch {
	case err != nil:
		t.fail(ctx, err)
	case t.accepted:
		t.outcome.Status = Accepted
	case t.wrote:
		t.outcome.Status = Changed
	default:
		t.outcome.Status = Unchanged
	}
	t.outcome.Elapsed = time.Since(start)
	if t.step != "" {
		t.emit(Event{Kind: Done, Outcome: t.outcome})
	}
}

func (t *task) fail(ctx context.Context, err error) {
	o := t.outcome
	o.Status, o.Error, o.Remedy = statusOf(ctx, err), t.scrub(awsx.Explain(err)), remedyFor(err)
	if o.Status == Failed && !strings.Contains(o.Error, o.UpdateID) {
		o.Error += " (after update " + o.UpdateID + ")"
	}
	if o.Status == Interrupted {
		o.Error, o.Remedy = "not begun", ""
		if t.step != "" {
			o.Error, o.Remedy = "in flight: "+t.step, "AWS carries on with it: run again to finish"
		}
	}
	if steps := t.planned.Addon; steps != nil && steps.Earlier != nil && t.wrote && !t.succeeded && o.Status != Skipped {
		o.Earlier = earlierYAML(steps)
		if t.options.RollbackOnFailure && isVerdict(err) {
			t.rollBack(ctx)
		}
	} else if steps != nil && steps.Earlier != nil && !t.succeeded && t.options.RollbackOnFailure && isVerdict(err) {
		t.warn("there is nothing to roll back to, as this run did not change it: use the entry that the earlier run printed, or the file's history")
	}
}

// settle lets those go on who wait for this task's pods. Only its first call counts.
func (t *task) settle(succeeded bool) {
	select {
	case <-t.settled:
	default:
		t.succeeded, t.confirmed = succeeded, succeeded && !t.unconfirmed
		close(t.settled)
		t.settling.Done()
	}
}

// await waits for other tasks to settle, and returns the first that is not as wanted, or "".
func (t *task) await(names []string, asWanted func(*task) bool) (unmet string) {
	t.aside(func() {
		for _, name := range names {
			if other := t.tasks[name]; other != nil {
				if <-other.settled; !asWanted(other) {
					unmet = cmp.Or(unmet, name)
				}
			}
		}
	})
	return unmet
}

// aside gives up the task's slot while it only waits for other tasks, which may need one.
func (t *task) aside(wait func()) {
	<-t.slots
	defer func() { t.slots <- struct{}{} }()
	wait()
}

func (t *task) awaitPrerequisites(ctx context.Context) error {
	names := t.planned.DependsOn
	if len(names) == 0 || t.change.Action == None {
		return nil
	}
	t.tell(Step, fmt.Sprintf("waiting for %s", names[len(names)-1]))
	if unmet := t.await(names, func(other *task) bool { return other.succeeded }); unmet != "" {
		return skipError{unmet}
	}
	return ctx.Err()
}

// waits reports whether to see the last write through. What others depend on is always waited for.
func (t *task) waits() bool { return !t.options.NoWait || t.awaited[t.change.Name] }

func (t *task) arn(binding role.Binding) string { return cmp.Or(binding.ARN, t.written[binding.Stack]) }

// write tells of a step that changes something.
func (t *task) write(step string) {
	t.wrote = true
	t.tell(Step, step)
}

func (t *task) tell(kind EventKind, text string) {
	if text = t.scrub(text); kind == Step {
		t.step = text
	}
	t.emit(Event{Kind: kind, Text: text})
}

func (t *task) warn(text string) {
	if text = t.scrub(text); !slices.Contains(t.outcome.Warnings, text) && !slices.Contains(t.planned.Warnings, text) {
		t.outcome.Warnings = append(t.outcome.Warnings, text)
		t.tell(Warning, text)
	}
}

func (t *task) emit(event Event) {
	if t.options.Events != nil {
		event.Cluster, event.Name = t.plan.Cluster.Name, t.outcome.Name
		t.options.Events(event)
	}
}

// scrub keeps the add-on's secrets out of whatever AWS says of it.
func (t *task) scrub(text string) string {
	var documents []string
	if steps := t.planned.Addon; steps != nil {
		for _, call := range steps.Calls {
			documents = append(documents, call.Values)
		}
		if steps.Before != nil {
			documents = append(documents, steps.Before.Values)
		}
	}
	return values.Scrub(text, documents...)
}
