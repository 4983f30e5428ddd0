package addon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/cluster"
)

// Status is how a change ended.
type Status string

// The ways that a change ends.
const (
	Unchanged Status = "unchanged"
	Changed   Status = "changed"
	// Accepted means that AWS has the change, and no one waited for it.
	Accepted   Status = "accepted"
	Failed     Status = "failed"
	RolledBack Status = "rolled back"
	// TimedOut means that AWS is still working.
	TimedOut    Status = "timed out"
	Interrupted Status = "interrupted"
	// Skipped means that something it depends on did not succeed.
	Skipped Status = "skipped"
)

// OK reports whether the change ended as asked.
func (s Status) OK() bool { return s == Unchanged || s == Changed || s == Accepted }

// Outcome is what became of one change. It holds no secret.
type Outcome struct {
	Name    string
	Action  Action
	Status  Status
	Elapsed time.Duration
	// UpdateID is that of the last EKS update that was started or waited for.
	UpdateID string
	// Error and Remedy are set unless the status is OK.
	Error, Remedy string
	// Earlier is a config entry, in YAML, that puts a failed add-on back.
	Earlier string
	// Warnings are those that the plan did not already have.
	Warnings []string
}

// Result has an Outcome for each of a plan's changes, in the same order.
type Result struct {
	Outcomes []Outcome
}

// OK reports whether every change ended as asked.
func (r *Result) OK() bool {
	return !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return !o.Status.OK() })
}

// EventKind says what an Event tells.
type EventKind int

// The kinds of event.
const (
	// Step says that a change has begun a step.
	Step EventKind = iota
	// Health tells an add-on's present health issues; its text is empty once there are none.
	Health
	Warning
	// Done says that a change which took a step has ended, and carries its Outcome.
	Done
)

// Event is a piece of progress. It holds no secret.
type Event struct {
	Kind          EventKind
	Cluster, Name string
	Text          string
	Outcome       *Outcome
}

// failure is an error that knows its remedy.
type failure struct {
	message, remedy string
	// isVerdict says that it is AWS's word on this run's own change.
	isVerdict bool
}

func (f *failure) Error() string { return f.message }

// unhealthy is a failure in AWS's own words.
func unhealthy(what string, issues []cluster.Issue) *failure {
	f := &failure{message: what, isVerdict: true}
	if len(issues) > 0 {
		f.message += ": " + cluster.Issues(issues)
		f.remedy = remedies[issues[0].Code]
	}
	return f
}

// skipError says that a prerequisite did not succeed.
type skipError struct{ prerequisite string }

func (s skipError) Error() string {
	return "it depends on " + s.prerequisite + ", which did not succeed"
}

func statusOf(ctx context.Context, err error) Status {
	_, timedOut := errors.AsType[*poll.TimeoutError](err)
	_, skipped := errors.AsType[skipError](err)
	switch {
	case ctx.Err() != nil && (skipped || errors.Is(err, ctx.Err())):
		return Interrupted
	case timedOut:
		return TimedOut
	case skipped:
		return Skipped
	}
	return Failed
}

func remedyFor(err error) string {
	if known, ok := errors.AsType[*failure](err); ok {
		return known.remedy
	}
	if _, ok := errors.AsType[*poll.TimeoutError](err); ok {
		return "AWS is still working: run again to go on waiting"
	}
	if _, ok := errors.AsType[*cfn.Failure](err); ok {
		return "mend the cause and run again; the next run repairs the stack"
	}
	if _, ok := errors.AsType[apis.Problems](err); ok {
		return ""
	}
	return awsx.Remedy(err)
}
