package apply

import (
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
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

// Outcome is how one change ended. It holds no secret.
type Outcome struct {
	ID state.ID
	// Name is the ID's label.
	Name    string
	Action  plan.Action
	Status  Status
	Elapsed time.Duration
	// UpdateID is that of the last EKS update that was started or waited for.
	UpdateID string
	// Error and Remedy are set unless the status is OK.
	Error, Remedy string
	// Earlier is a config entry, in YAML, that puts a failed add-on back.
	Earlier string
	// Roles are those that its pods get. They are set if the status is OK.
	Roles []plan.BoundRole
	// Outdated are the workloads that still have to be restarted. It is nil, and not empty, if that is not known.
	Outdated  []plan.Outdated
	Restarted []state.WorkloadName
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

// EventKind says what an Event is about.
type EventKind int

// The kinds of event.
const (
	// Step says that a change has begun a step.
	Step EventKind = iota
	// Health gives an add-on's present health issues; its text is empty once there are none.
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
