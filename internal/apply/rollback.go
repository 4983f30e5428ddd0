package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// handleFailedSwitch reports the earlier state of an add-on whose change ended in err and, if asked to, restores it.
func (t *task) handleFailedSwitch(ctx context.Context, err error) {
	if t.canReturnToIRSA() && t.options.RollbackOnFailure && isTerminalFailure(err) {
		t.rollBack(ctx, err)
		return
	}
	steps, isAddon := cmp.Or(t.firstWritten, t.planned).Steps.(*plan.AddonSteps)
	if !isAddon || steps.Install || steps.Delete {
		return
	}
	canGoBack := t.firstWritten != nil && steps.Earlier != nil
	if canGoBack {
		t.outcome.Earlier = steps.EarlierYAML()
	}
	switch {
	case !t.options.RollbackOnFailure || !isTerminalFailure(err):
	case canGoBack:
		t.rollBack(ctx, err)
	case t.wrote || steps.Busy || !steps.Before.Active():
		t.warn("this run did not begin the change, so it has nothing to roll back to; an earlier run may have printed the entry that you need")
	}
}

// canReturnToIRSA reports whether the task's association exists, and its pods have IRSA to go back to.
func (t *task) canReturnToIRSA() bool {
	steps, isAssociation := cmp.Or(t.firstWritten, t.planned).Steps.(*plan.AssociationSteps)
	return isAssociation && steps.CanReturnToIRSA && t.association != nil
}

// recoveryLimit is how long unhealthy pods are waited for. It is shorter if a rollback can end their trouble.
func (t *task) recoveryLimit() time.Duration {
	steps, isAddon := t.change.Steps.(*plan.AddonSteps)
	if (isAddon && steps.Earlier != nil || t.canReturnToIRSA()) && t.options.RollbackOnFailure && !t.isRollback {
		return min(t.options.RollbackAfter, t.options.Timeout)
	}
	return t.options.Timeout
}

// isTerminalFailure tells a change that AWS rejected from one that could not be watched, and may have gone well.
func isTerminalFailure(err error) bool {
	known, isKnown := errors.AsType[*failure](err)
	_, stackFailed := errors.AsType[*cfn.Failure](err)
	return isKnown && known.isTerminal || stackFailed || awsx.Is(err, "InvalidParameterException", "InvalidRequestException")
}

// noteFirstWrite makes the change the one that a rollback undoes.
func (t *task) noteFirstWrite() {
	t.firstWritten = t.change
	if steps, isAddon := t.change.Steps.(*plan.AddonSteps); isAddon && t.knownUpdate == "" && steps.LastUpdate != nil {
		t.knownUpdate = steps.LastUpdate.ID
	}
}

// heedAnothersUpdate makes sure that no rollback undoes an update of another run's that has succeeded since the first write.
func (t *task) heedAnothersUpdate(change *plan.Change) error {
	steps, isAddon := change.Steps.(*plan.AddonSteps)
	switch {
	case !isAddon || steps.Busy || !steps.Before.Active() || !steps.LastUpdate.Succeeded() || steps.LastUpdate.ID == t.knownUpdate:
	case !t.isRollback:
		t.firstWritten, t.knownUpdate = nil, "" // a rollback now goes back to that update
	case len(steps.Calls)+len(change.Roles.Grant)+len(change.Roles.Revoke) > 0:
		return errors.New("another run has updated the add-on since, and that succeeded")
	}
	return nil
}

// failedSoFar returns the changes that are known to have ended without their switch.
func (r *run) failedSoFar() (ids []state.ID) {
	for id, signal := range r.switches {
		if signal.isSet() && !signal.wait() {
			ids = append(ids, id)
		}
	}
	return ids
}

// rollBack plans the earlier entry, and applies that as a task of its own.
func (t *task) rollBack(ctx context.Context, cause error) {
	t.step("rolling back, since " + t.outcome.Error)
	input := t.input.Rollback(cmp.Or(t.firstWritten, t.planned), slices.Collect(maps.Keys(t.roleARNs)), t.failedSoFar())
	back := t.newTask(t.reporter, input, nil)
	back.isRollback = true
	_, err := back.execute(ctx)
	// A workload that is still on the association that has just gone is about to lose its role.
	stuck := slices.IndexFunc(t.outcome.Outdated, func(o plan.Outdated) bool { return o.CanRoll() })
	if err == nil && stuck >= 0 && t.outcome.ID.Kind == state.KindAssociation {
		err = fmt.Errorf("%s is not back on IRSA: %s", t.outcome.Outdated[stuck], t.outcome.Outdated[stuck].CannotRestart)
	}
	switch {
	case err == nil:
		t.outcome.Status, t.outcome.Remedy = RolledBack, remedyAfterRollback(cause)
	case statusOf(ctx, err) == Interrupted:
		t.outcome.Status = Interrupted
		t.outcome.Error += "; in flight: its rollback, " + t.lastStep
	default:
		t.outcome.Error += "; and the rollback did not finish: " + t.scrub(awsx.Explain(err))
	}
}
