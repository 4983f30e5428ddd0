package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// A cluster ends as one of its changes did, or in one of these ways.
const (
	// Refused means that nothing was written to the cluster, because of its file or its state.
	Refused addon.Status = "refused"
	// Pending means that a plan, which was not applied, has changes.
	Pending addon.Status = "pending"
)

// Report is what became of one cluster.
type Report struct {
	Member
	// Plan is nil if the cluster was skipped or planning failed, and Result is nil if nothing was applied.
	Plan   *addon.Plan
	Result *addon.Result
	Err    error
	// Skipped is why the cluster's wave did not run.
	Skipped string

	hasSoaked bool
}

// gravest orders outcomes by which speaks for the whole cluster.
var gravest = []addon.Status{addon.Interrupted, addon.Failed, addon.RolledBack, addon.TimedOut, addon.Skipped, addon.Accepted, addon.Changed}

// StatusOf classifies an error that ended a cluster's run, or a whole command.
func StatusOf(err error) addon.Status {
	if _, refused := errors.AsType[apis.Problems](err); refused {
		return Refused
	}
	if errors.Is(err, context.Canceled) {
		return addon.Interrupted
	}
	return addon.Failed
}

// Status sums up the cluster.
func (r *Report) Status() addon.Status {
	switch {
	case r.Skipped != "":
		return addon.Skipped
	case r.Err != nil:
		return StatusOf(r.Err)
	case r.Result == nil && r.Plan.Pending():
		return Pending
	case r.Result == nil:
		return addon.Unchanged
	}
	for _, status := range gravest {
		if slices.ContainsFunc(r.Result.Outcomes, func(o addon.Outcome) bool { return o.Status == status }) {
			return status
		}
	}
	return addon.Unchanged
}

// MayHaveWritten reports whether a plan with changes was set going.
func (r *Report) MayHaveWritten() bool { return r.Result != nil && r.Plan.Pending() }

func (r *Report) mayHaveTakenTime() bool { return r.hasSoaked || r.MayHaveWritten() }
