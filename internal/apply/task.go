package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/observe"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// switchResult is how far a switch has been confirmed.
type switchResult int

const (
	healthy switchResult = iota
	// degraded is accepted only with AllowDegraded.
	degraded
	// notWaitedFor means that AWS is still working, and NoWait is set.
	notWaitedFor
)

// driver writes one kind of thing.
type driver interface {
	// waitUntilIdle waits out work that was under way when the change was planned, and then returns errChanged.
	waitUntilIdle(context.Context) error
	// switchOver writes the thing and confirms that it is healthy.
	switchOver(context.Context) (switchResult, error)
	// confirm checks that it is healthy after its pods were restarted.
	confirm(context.Context) (switchResult, error)
}

// task carries out one change, or its rollback.
type task struct {
	*run
	*reporter
	input plan.Input
	// change is replaced whenever it is planned again.
	change *plan.Change
	// firstWritten is the change as it stood at the first write, which is what a rollback undoes.
	firstWritten *plan.Change
	// roleARNs holds the role of each stack that the task wrote.
	roleARNs                map[string]string
	isRollback, hasRepaired bool
	// created holds when each stack that the task created was read as complete.
	created map[string]time.Time
	// rollingBack are the failed add-ons that may go back to one of the task's old roles.
	rollingBack []state.ID
	// association is the task's standalone one after the switch, and associationWritten is when the task wrote it, by this machine's clock.
	association        *state.Association
	associationWritten time.Time
}

func (r *run) newTask(reporter *reporter, input plan.Input, change *plan.Change) *task {
	return &task{run: r, reporter: reporter, input: input, change: change, roleARNs: map[string]string{}, created: map[string]time.Time{}}
}

// carryOut runs a change to its end.
func (r *run) carryOut(ctx context.Context, change *plan.Change) Outcome {
	t := r.newTask(newReporter(r, change), r.plan.Input, change)
	result, err := t.execute(ctx)
	r.switches[change.ID].set(switched{})
	r.unannotated[change.ID].set(switched{})
	t.setStatus(ctx, result, err)
	if err == nil && t.change != nil {
		for _, role := range t.change.Bound {
			role.ARN = t.arn(role.Binding)
			t.outcome.Roles = append(t.outcome.Roles, role)
		}
	}
	if err != nil && !r.switches[change.ID].wait() {
		t.handleFailedSwitch(ctx, err)
	}
	return t.finish()
}

// errChanged means that AWS is no longer as the change was planned from.
var errChanged = errors.New("it has changed since it was read")

func isConflict(err error) bool {
	return errors.Is(err, errChanged) || errors.Is(err, cfn.ErrConflict) || awsx.Is(err, "ResourceInUseException") || kube.IsConflict(err)
}

// execute attempts the change, and plans it again whenever someone else got there first. A nil change is planned first.
func (t *task) execute(ctx context.Context) (result switchResult, err error) {
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	var conflict error
	err = poll.Retry(ctx, poll.Rollout, t.options.Timeout, isConflict, func() error {
		if conflict != nil {
			t.step("planning again: " + awsx.Explain(conflict))
		}
		if conflict != nil || t.change == nil {
			if err := t.planAgain(ctx); err != nil || t.change == nil {
				return err
			}
		}
		result, conflict = t.attempt(ctx)
		if t.wrote && t.firstWritten == nil {
			t.noteFirstWrite()
		}
		return conflict
	})
	if isConflict(err) {
		err = &poll.TimeoutError{What: "other work to end (" + awsx.Explain(err) + ")", After: t.options.Timeout}
	}
	if err == nil {
		t.switches[t.outcome.ID].set(switched{true, result, t.associationWritten})
	}
	return result, err
}

// planAgain leaves change nil if there is nothing left of it.
func (t *task) planAgain(ctx context.Context) error {
	input, snapshot := t.input.Again(t.outcome.ID, t.runRoles()), t.newSnapshot()
	if t.switches[t.outcome.ID].isSet() && input.Options.Mode != plan.Delete { // the forced update has been sent
		input.Options.Force = false
	}
	if err := t.aws.Read(ctx, snapshot, observe.ForReplan, func() *state.Needs { return plan.Needs(input, snapshot) }); err != nil {
		return err
	}
	next, err := plan.Build(input, snapshot)
	if err != nil {
		return err
	}
	t.change = nil
	for _, change := range next.Changes { // at most one
		if fields := t.plan.ChangedSinceSaved(change); fields != "" && !t.isRollback {
			return &failure{message: "it has changed since the plan was saved (" + fields + ")", remedy: plan.RemedyPlanAgain}
		}
		if err := t.heedAnothersUpdate(change); err != nil {
			return err
		}
		t.change = change
		t.hideSecretsOf(change)
		for _, kept := range change.Roles.Kept {
			t.warn(kept)
		}
	}
	return nil
}

// attempt is the whole order of a change: grant, switch, confirm, and only then revoke.
func (t *task) attempt(ctx context.Context) (switchResult, error) {
	d, roles := t.driver(), t.change.Roles
	if err := t.waitForStacks(ctx); err != nil {
		return 0, err
	}
	if err := d.waitUntilIdle(ctx); err != nil {
		return 0, err
	}
	if err := t.grant(ctx); err != nil {
		return 0, err
	}
	result, err := t.switchOver(ctx, d)
	if err == nil {
		result, err = t.replacePods(ctx, d, result)
	}
	if err != nil {
		return 0, err
	}
	t.switches[t.change.ID].set(switched{true, result, t.associationWritten})

	isUnconfirmed := func(id state.ID) bool { return !t.switches[id].wait() || t.switches[id].result != healthy }
	if result != healthy || t.options.NoWait && t.change.Steps.Writes() || slices.ContainsFunc(roles.RevokeAfter, isUnconfirmed) {
		for _, write := range roles.Revoke {
			t.warn("keeping the old policies of stack " + write.Name + ", for the next run to remove once the pods are healthy")
		}
		if roles.Narrow != nil {
			t.warn(plan.KeptIRSAWarning(roles.Narrow, "it is left for the next run to remove once the pods are healthy"))
		}
		for _, old := range roles.Retire {
			t.warn(plan.KeptRoleWarning(old.Stack, "it is left for the next run to remove once the pods are healthy"))
		}
		return result, nil
	}
	ctx = awsx.AfterJobs(ctx)
	revoke := func(ctx context.Context) error {
		if err := t.writeStacks(ctx, roles.Revoke); err != nil {
			return err
		}
		return t.narrow(ctx)
	}
	_, err = finishAll([]func(context.Context) error{revoke, t.retire}, func(step func(context.Context) error) (any, error) { return nil, step(ctx) })
	return result, err
}

func (t *task) driver() driver {
	switch steps := t.change.Steps.(type) {
	case *plan.AddonSteps:
		return &addonDriver{task: t, steps: steps, watch: podWatch{started: time.Now()}}
	case *plan.ServiceAccountSteps:
		return &accountDriver{task: t, steps: steps}
	}
	return &associationDriver{task: t, steps: t.change.Steps.(*plan.AssociationSteps)}
}

func (t *task) switchOver(ctx context.Context, d driver) (switchResult, error) {
	if err := t.waitForPrerequisites(ctx); err != nil {
		return 0, err
	}
	result, err := t.switchInSlot(ctx, d)
	if err != nil {
		return 0, err
	}
	// Another job may have retired a role just as it was being bound.
	return result, t.checkBoundStacks(ctx, t.change.Roles.Bind)
}

func (t *task) switchInSlot(ctx context.Context, d driver) (switchResult, error) {
	if t.change.Steps.Writes() {
		if err := t.writeSlots.Acquire(ctx, 1); err != nil {
			return 0, err
		}
		defer t.writeSlots.Release(1)
	}
	checkStacks := func(ctx context.Context) error { return t.checkBoundStacks(ctx, t.notJustCreated()) }
	if err := parallel.Do(ctx, t.waitForAgent, checkStacks); err != nil {
		return 0, err
	}
	return d.switchOver(ctx)
}

// followsRollouts reports whether to see the change's last rollout through.
func (t *task) followsRollouts() bool { return !t.options.NoWait || t.hasDependants[t.change.ID] }

// waits reports whether to see the last write to EKS through.
func (t *task) waits() bool { return t.followsRollouts() || len(t.change.Pods.Restart) > 0 }

func (t *task) arn(binding plan.Binding) string {
	return cmp.Or(binding.ARN, t.roleARNs[binding.Stack])
}

// iamLag is how long EKS may take to see a role that IAM has.
const iamLag = 90 * time.Second

// retryWhileRoleIsUnseen repeats a call that EKS refuses only because it has not seen a role yet.
func (t *task) retryWhileRoleIsUnseen(ctx context.Context, send func() error) error {
	isUnseen := func(err error) bool {
		return awsx.Is(err, "InvalidParameterException") && awsx.Says(err, "does not exist", "Trust policy of the role")
	}
	limit := poll.StaleWindow
	if len(t.roleARNs)+len(t.planned.DependsOn) > 0 || t.hasRepaired {
		limit = iamLag
	}
	return poll.Retry(ctx, poll.Stack, min(limit, t.options.Timeout), isUnseen, send)
}

// tag sets tags on an add-on or association, and keeps its others.
func (t *task) tag(ctx context.Context, arn string, tags map[string]string) error {
	if len(tags) == 0 {
		return nil
	}
	t.write("tagging")
	_, err := t.aws.EKS.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &arn, Tags: tags})
	return err
}

// optionalTags leaves an empty set of tags out of a request, where EKS would refuse it.
func optionalTags(tags map[string]string) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	return tags
}
