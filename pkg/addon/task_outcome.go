package addon

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/pkg/values"
)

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
	if steps := t.planned.Addon; steps != nil && steps.Earlier != nil && !t.succeeded && o.Status != Skipped {
		t.offerWayBack(ctx, err)
	}
}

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
