package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// waitForStacks waits for the stacks that were busy when the change was planned, and then returns errChanged.
func (t *task) waitForStacks(ctx context.Context) error {
	for _, stack := range t.change.Roles.Busy {
		t.step(fmt.Sprintf("waiting for stack %s, which is %s", stack.Name, stack.Status))
		if _, err := t.stacks.WaitUntilIdle(ctx, stack.Name, stack.ID); err != nil {
			return err
		}
	}
	if len(t.change.Roles.Busy) > 0 {
		return errChanged
	}
	return nil
}

// grant repairs, creates and widens the roles that the change is about to need.
func (t *task) grant(ctx context.Context) error {
	roles := t.change.Roles
	for _, r := range roles.Repair {
		if err := t.repair(ctx, r); err != nil {
			return err
		}
	}
	// A role in use changes under its pods, so that waits its turn. A new one need not.
	if slices.ContainsFunc(roles.Grant, func(w plan.StackWrite) bool { return w.Before != nil }) {
		if err := t.waitForPrerequisites(ctx); err != nil {
			return err
		}
	}
	for _, r := range roles.DeleteFirst {
		t.write("deleting stack " + r.Stack.Name + ", to make it again")
		reasons, err := t.deleteStack(ctx, r)
		if err != nil {
			return err
		}
		if len(reasons) > 0 {
			return &failure{message: plan.KeptRoleWarning(r.Stack, plan.Explain(reasons)), remedy: "free the role, and run again"}
		}
	}
	return t.writeStacks(ctx, roles.Grant)
}

// writeStacks writes different stacks side by side, and one stack's writes in order.
func (t *task) writeStacks(ctx context.Context, writes []plan.StackWrite) error {
	byStack := map[string][]plan.StackWrite{}
	for _, write := range writes {
		t.write(describeWrite(write))
		byStack[write.Name] = append(byStack[write.Name], write)
	}
	names := slices.Sorted(maps.Keys(byStack))
	arns, err := finishAll(names, func(name string) (arn string, err error) {
		for _, write := range byStack[name] {
			arn, err = t.writeStack(ctx, write)
			if err != nil {
				break
			}
		}
		return arn, err
	})
	for i, name := range names {
		t.roleARNs[name] = arns[i]
		if len(names) == 1 && byStack[name][0].Before == nil && err == nil {
			t.created[name] = time.Now()
		}
	}
	return err
}

func describeWrite(w plan.StackWrite) string {
	switch {
	case w.Before == nil:
		return "creating stack " + w.Name
	case w.Protection == nil:
		return "updating stack " + w.Name
	case *w.Protection:
		return "turning on termination protection for stack " + w.Name
	}
	return "turning off termination protection for stack " + w.Name
}

// writeStack returns the ARN of the stack's role. It fails with cfn.ErrConflict if the stack is not as the plan saw it.
func (t *task) writeStack(ctx context.Context, w plan.StackWrite) (string, error) {
	if w.Before == nil {
		stack, err := t.stacks.Create(ctx, w.Name, w.Definition)
		if err != nil {
			return "", err
		}
		return stack.Outputs[policy.LogicalID], nil
	}
	if w.Protection != nil {
		return w.Before.RoleARN, t.stacks.Protect(ctx, &w.Before.Stack, *w.Protection)
	}
	var now *state.Stack
	var live *policy.Role
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		now, err = t.aws.Stack(ctx, t.plan.Cluster, w.Before.ID)
		return err
	}, func(ctx context.Context) (err error) {
		if !w.Role.SameTrust(w.Before.Role) {
			live, err = t.liveRole(ctx, w.Before.RoleARN)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	owners := []string{w.Before.Tags[apis.AnnotationOwner], t.plan.Config.Annotation(apis.AnnotationOwner)}
	if now == nil || !now.Role.Same(w.Before.Role) || !slices.Contains(owners, now.Tags[apis.AnnotationOwner]) {
		return "", fmt.Errorf("%s: %w", w.Name, cfn.ErrConflict)
	}
	if live == nil && !w.Role.SameTrust(now.Role) {
		return "", errors.New(now.RoleARN + " no longer exists")
	}
	w.Template = w.Role.Replacing(now.Role, live).Template(w.Name)
	return now.RoleARN, t.stacks.Update(ctx, &now.Stack, w.Definition, policy.LogicalID)
}

func (t *task) liveRole(ctx context.Context, arn string) (live *policy.Role, err error) {
	snapshot := t.newSnapshot()
	err = t.readFresh(ctx, snapshot, func(needs *state.Needs) { live, _ = snapshot.Roles.Require(needs, policy.RoleName(arn)) })
	return live, err
}

// justRead is how long the read that ended a stack's creation stands in for another.
const justRead = 3 * time.Second

func (t *task) notJustCreated() []string {
	return slices.DeleteFunc(slices.Clone(t.change.Roles.Bind), func(name string) bool { return time.Since(t.created[name]) < justRead })
}

// checkBoundStacks fails with cfn.ErrConflict if someone has begun to retire a role that the change binds.
func (t *task) checkBoundStacks(ctx context.Context, names []string) error {
	return parallel.Each(ctx, names, func(ctx context.Context, name string) error {
		stack, err := t.stacks.Describe(ctx, name)
		if err == nil && (stack == nil || stack.Deleting() || !stack.Protected) {
			return fmt.Errorf("%s: %w", name, cfn.ErrConflict)
		}
		return err
	})
}

// finishAll runs a job for each item side by side, and lets all finish even if one fails, so that no
// stack is left halfway. Of their errors it prefers one that planning again would not fix.
func finishAll[T, R any](items []T, job func(T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { results[i], errs[i] = job(item) })
	}
	running.Wait()
	return results, cmp.Or(cmp.Or(slices.DeleteFunc(slices.Clone(errs), isConflict)...), cmp.Or(errs...))
}
