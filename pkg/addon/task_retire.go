package addon

import (
	"cmp"
	"context"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/pkg/role"
)

// confirm makes sure, before anything is taken away, that the add-on's pods
// have moved on. ACTIVE alone does not show that: the read may be stale, and an
// update that failed before it touched the pods leaves them as they were.
func (t *task) confirm(ctx context.Context) (err error) {
	if err := t.roles.CheckStanding(ctx, t.change.Roles.Adopted); err != nil {
		return err // another job retired a role just as it was being bound
	}
	steps, last := t.change.Addon, t.last
	takesAway := len(t.change.Roles.Revoke)+len(t.change.Roles.Retire) > 0
	if overtaken := t.change != t.planned; (takesAway || overtaken) && !t.unconfirmed && last == nil && steps != nil && !steps.Delete && !steps.Install {
		last, err = t.client.EKS.LastUpdate(ctx, t.plan.Cluster.Name, t.change.Name)
	}
	var doubt string
	switch {
	case t.unconfirmed:
		doubt = "a later run will remove it once the add-on is healthy"
	case awsx.IsDenied(err):
		doubt = "its updates may not be read (" + awsx.Explain(err) + ")"
	case last.InProgress():
		return errMoved
	case oldPodsRemain(last) != "":
		doubt = oldPodsRemain(last)
	case last.Failed() && t.last == nil:
		// It has recovered, unless the ACTIVE that was read dates from before that update.
		recovery := &watch{task: t, call: Call{IRSA: role.Binding{ARN: steps.Before.IRSARole}}, update: last, before: steps.Before, sent: last.Created}
		_, err = recovery.untilHealthy(ctx, degradedPatience)
		return err
	default:
		return err
	}
	if t.unconfirmed = true; takesAway {
		t.warn("keeping the IAM that it no longer needs: " + doubt)
	}
	return nil
}

// retire deletes the stale stacks, side by side, each on fresh proof that no one needs it.
func (t *task) retire(ctx context.Context) error {
	if err := t.letOthersGoFirst(ctx); err != nil {
		return err
	}
	var stale []*role.Stack
	inUse := t.inUse
	if t.retiresMany && len(t.change.Roles.Retire) > 0 {
		// Reading the whole cluster anew for each of very many roles would take quadratic time.
		t.aside(t.settling.Wait)
		inUse = func(ctx context.Context, stack *role.Stack) (string, error) {
			return t.inUseSince(ctx, stack, t.allSettled())
		}
	}
	for _, stack := range t.change.Roles.Retire {
		if unmet := t.await(t.claims.leaving(stack.ARN, t.change.Name), func(other *task) bool { return other.confirmed }); unmet != "" {
			t.warn(role.Keeping(stack, "the old pods of "+unmet+" may still use it"))
		} else {
			stale = append(stale, stack)
		}
	}
	if len(stale) == 0 {
		return ctx.Err()
	}
	reasons, jobs := make([]string, len(stale)), make([]func() error, len(stale))
	for i, stack := range stale {
		t.tell(Step, "retiring stack "+stack.Name)
		jobs[i] = func() (err error) {
			reasons[i], err = t.roles.Retire(ctx, stack, t.plan.Cluster, inUse)
			return err
		}
	}
	err := together(jobs)
	for i, reason := range reasons {
		if reason != "" {
			t.warn(role.Keeping(stale[i], reason))
		}
		t.wrote = t.wrote || reason == ""
	}
	if err != nil {
		return err
	}
	if elsewhere, err := t.elsewhere(ctx); err == nil && elsewhere.Denied {
		t.warn("clusters may not be listed, so only this cluster was checked for other users of its roles")
	}
	return nil
}

// inUse looks for a role's users at the last moment.
func (t *task) inUse(ctx context.Context, stack *role.Stack) (reason string, err error) {
	return t.inUseSince(ctx, stack, t.usage.Mark())
}

func (t *task) inUseSince(ctx context.Context, stack *role.Stack, since parallel.Mark) (reason string, err error) {
	var isKnown func(cluster, addon string) bool
	if neighbours := t.options.Neighbours; neighbours != nil {
		if other := neighbours.Holder(stack.ARN); other != "" {
			return "cluster " + other + " uses it", nil
		}
		isKnown = neighbours.Knows
	}
	now, err := t.usage.Get(ctx, since)
	reason = cmp.Or(t.claims.reasonToKeep(stack, t.change.Name, now.usage, false), now.elsewhere.ReasonToKeep(stack, isKnown))
	if reason != "" || err != nil || t.change.Addon == nil || t.change.Addon.Delete || stack.OnlyDeletable() {
		return reason, err
	}
	// Another job's update may bind the role again, and would show here before it does in the add-on.
	last, err := t.client.EKS.LastUpdate(ctx, t.plan.Cluster.Name, t.change.Name)
	switch {
	case last != nil && (last.InProgress() || t.last != nil && last.ID != t.last.ID):
		return "someone else has begun update " + last.ID, nil
	case awsx.IsDenied(err):
		return "", nil // confirm has seen to it that this task followed the update itself
	}
	return "", err
}
