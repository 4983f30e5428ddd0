package addon

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/addonctl/addonctl/pkg/role"
)

// grant makes and widens the roles that the change is about to need.
func (t *task) grant(ctx context.Context) error {
	steps := t.change.Roles
	// A role in use changes under its pods, so that waits its turn; a new one need not.
	if slices.ContainsFunc(steps.Grant, func(w role.Write) bool { return w.Before != nil }) {
		if err := t.awaitPrerequisites(ctx); err != nil {
			return err
		}
	}
	for _, stack := range steps.Clear {
		t.write("deleting stack " + stack.Name + ", to make it again")
		reason, err := t.roles.Retire(ctx, stack, t.plan.Cluster, t.inUse)
		if err != nil {
			return err
		}
		if reason != "" {
			return &failure{message: role.Keeping(stack, reason), remedy: "undo that and run again"}
		}
	}
	return t.writeStacks(ctx, steps.Grant)
}

// writeStacks writes different stacks side by side, and one stack's writes in order.
func (t *task) writeStacks(ctx context.Context, writes []role.Write) error {
	byStack := map[string][]role.Write{}
	for _, write := range writes {
		t.write(write.Describe())
		byStack[write.Name] = append(byStack[write.Name], write)
	}
	names := slices.Sorted(maps.Keys(byStack))
	arns, jobs := make([]string, len(names)), make([]func() error, len(names))
	for i, name := range names {
		jobs[i] = func() (err error) {
			for _, write := range byStack[name] {
				if arns[i], err = t.roles.Write(ctx, write, t.plan.Cluster); err != nil {
					break
				}
			}
			return err
		}
	}
	err := together(jobs)
	for i, name := range names {
		t.written[name] = arns[i]
	}
	return err
}

// together sees every job through even if one fails, so that no stack is left
// mid-change. It returns the first error that planning again would not mend.
func together(jobs []func() error) error {
	errs := make([]error, len(jobs))
	var running sync.WaitGroup
	for i, job := range jobs {
		running.Go(func() { errs[i] = job() })
	}
	running.Wait()
	var conflict error
	for _, err := range errs {
		if isConflict(err) {
			conflict = err
		} else if err != nil {
			return err
		}
	}
	return conflict
}
