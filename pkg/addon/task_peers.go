package addon

import (
	"cmp"
	"context"
	"fmt"
)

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
