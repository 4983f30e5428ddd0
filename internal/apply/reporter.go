package apply

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
)

// reporter sends the events of one change and builds its outcome, with secrets removed from both.
type reporter struct {
	cluster string
	events  func(Event)
	// planned is the change as the user saw it.
	planned *plan.Change
	started time.Time
	outcome Outcome
	// knownUpdate is the ID of the last update that this run sent, or else of the last one before its change.
	// The outcome may name another run's.
	knownUpdate string

	// mu guards what follows while restarts or retirements run side by side.
	mu                   sync.Mutex
	wrote                bool
	lastStep, lastHealth string
	secrets              values.Scrubber
}

func newReporter(r *run, change *plan.Change) *reporter {
	reporter := &reporter{
		cluster: r.plan.Cluster.Name, events: r.options.Events, planned: change, started: time.Now(),
		outcome: Outcome{ID: change.ID, Name: change.ID.Label(), Action: change.Action},
	}
	reporter.hideSecretsOf(change)
	return reporter
}

func (r *reporter) hideSecretsOf(change *plan.Change) {
	if steps, ok := change.Steps.(*plan.AddonSteps); ok {
		documents := []string{cmp.Or(steps.Before, &state.Addon{}).Values}
		for _, call := range steps.Calls {
			documents = append(documents, call.Values)
		}
		r.secrets.Add(documents...)
	}
}

func (r *reporter) scrub(text string) string { return r.secrets.Scrub(text) }

func (r *reporter) emit(event Event) {
	if r.events != nil {
		event.Cluster, event.Name = r.cluster, r.outcome.Name
		r.events(event)
	}
}

func (r *reporter) step(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text := r.scrub(text); text != r.lastStep {
		r.lastStep = text
		r.emit(Event{Kind: Step, Text: text})
	}
}

// write is step for one that changes something.
func (r *reporter) write(text string) {
	r.step(text)
	r.noteWrite()
}

func (r *reporter) noteWrite() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wrote = true
}

func (r *reporter) noteRestart(name state.WorkloadName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.outcome.Restarted, name) {
		r.outcome.Restarted = append(r.outcome.Restarted, name)
		slices.SortFunc(r.outcome.Restarted, func(a, b state.WorkloadName) int { return strings.Compare(a.String(), b.String()) })
	}
}

func (r *reporter) warn(text string) {
	text = r.scrub(text)
	if !slices.Contains(r.outcome.Warnings, text) && !slices.Contains(r.planned.Warnings, text) {
		r.outcome.Warnings = append(r.outcome.Warnings, text)
		r.emit(Event{Kind: Warning, Text: text})
	}
}

// showHealth reports health issues when they change.
func (r *reporter) showHealth(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text != r.lastHealth {
		r.lastHealth = text
		r.emit(Event{Kind: Health, Text: r.scrub(text)})
	}
}

func (r *reporter) setStatus(ctx context.Context, result switchResult, err error) {
	switch {
	case err != nil:
		r.setError(ctx, err)
	case result == notWaitedFor:
		r.outcome.Status = Accepted
	case r.wrote:
		r.outcome.Status = Changed
	default:
		r.outcome.Status = Unchanged
	}
}

func (r *reporter) setError(ctx context.Context, err error) {
	o := &r.outcome
	o.Status, o.Error, o.Remedy = statusOf(ctx, err), r.scrub(awsx.Explain(err)), remedyFor(err)
	switch {
	case o.Status == Failed && !strings.Contains(o.Error, o.UpdateID):
		o.Error += " (after update " + o.UpdateID + ")"
	case o.Status == Interrupted && r.lastStep == "":
		o.Error, o.Remedy = "not begun", ""
	case o.Status == Interrupted:
		o.Error, o.Remedy = "in flight: "+r.lastStep, "that work goes on: run again to finish"
	}
}

func (r *reporter) finish() Outcome {
	r.outcome.Elapsed = time.Since(r.started)
	if r.lastStep != "" || r.lastHealth != "" {
		r.emit(Event{Kind: Done, Outcome: &r.outcome})
	}
	return r.outcome
}
