package addon

import (
	"github.com/addonctl/addonctl/internal/apply"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/internal/view"
)

// What a plan is made of.
type (
	// Options control planning. The zero value is the safe default.
	Options = plan.Options
	// Mode is what to do with the things that a config lists.
	Mode = plan.Mode
	// Plan is all that a run will do to one cluster.
	Plan = plan.Plan
	// Change is the work on one add-on, standalone association or service account.
	Change = plan.Change
	// ID identifies the subject of a change within a cluster.
	ID = state.ID
	// Kind tells add-ons, standalone associations and service accounts apart.
	Kind = state.Kind
	// Action is what happens to the subject of a change as a whole.
	Action = plan.Action
	// Line is one line of a change's diff. It holds no secret.
	Line = plan.Line
	// SavedPlan is a plan as it was reviewed. It holds the config's values, secrets too.
	SavedPlan = plan.Saved
)

// The modes, kinds and actions.
const (
	Converge   = plan.Converge
	UpdateOnly = plan.UpdateOnly
	CreateOnly = plan.CreateOnly
	Delete     = plan.Delete

	KindAddon          = state.KindAddon
	KindAssociation    = state.KindAssociation
	KindServiceAccount = state.KindServiceAccount

	None   = plan.None
	Create = plan.Create
	Update = plan.Update
	Remove = plan.Remove
)

// What a run takes and gives.
type (
	// ApplyOptions control a run. The zero value waits until all is healthy.
	ApplyOptions = apply.Options
	// Result has an Outcome for each of a plan's changes, in the same order.
	Result = apply.Result
	// Soak is a time through which add-ons have to stay healthy.
	Soak = apply.Soak
	// Outcome is how one change ended. It holds no secret.
	Outcome = apply.Outcome
	// Status is the word for how a change ended.
	Status = apply.Status
	// Role is one role of an add-on or association.
	Role = plan.BoundRole
	// Outdated is a workload whose pods lack the identity that their service account has.
	Outdated = plan.Outdated
	// WorkloadName names what controls a pod.
	WorkloadName = state.WorkloadName
	// Event is a piece of progress. It holds no secret.
	Event = apply.Event
	// EventKind says what an Event is about.
	EventKind = apply.EventKind
)

// The statuses, the kinds of event, and the defaults of ApplyOptions.
const (
	Unchanged   = apply.Unchanged
	Changed     = apply.Changed
	Accepted    = apply.Accepted
	Failed      = apply.Failed
	RolledBack  = apply.RolledBack
	TimedOut    = apply.TimedOut
	Interrupted = apply.Interrupted
	Skipped     = apply.Skipped

	Step    = apply.Step
	Health  = apply.Health
	Warning = apply.Warning
	Done    = apply.Done

	DefaultTimeout       = apply.DefaultTimeout
	DefaultParallelism   = apply.DefaultParallelism
	DefaultRollbackAfter = apply.DefaultRollbackAfter
)

// What the queries take and give.
type (
	// Cluster is an EKS cluster.
	Cluster = state.Cluster
	// Installed is a live add-on beside what is offered of it.
	Installed = view.Installed
	// Association is a live pod identity association.
	Association = state.Association
	// ServiceAccount is a service account that has an IRSA role, or a stack for one.
	ServiceAccount = view.ServiceAccount
	// Audit is who can assume what in a cluster, and what is wrong with that.
	Audit = view.Audit
	// Identity is one way in which a service account gets a role.
	Identity = view.Identity
	// Finding is one thing that an audit found wrong.
	Finding = view.Finding
	// FindingCode is a kind of finding.
	FindingCode = view.FindingCode
	// Migration says which entries can move from IRSA to pod identity.
	Migration = view.Migration
	// Filter narrows a list of associations or service accounts.
	Filter = view.Filter
	// Upgrade is how a cluster stands towards another Kubernetes version.
	Upgrade = view.Upgrade
	// PinOptions say which versions to pin.
	PinOptions = view.PinOptions
	// Pin is the version for one add-on of one cluster.
	Pin = view.Pin
	// Readiness is how one add-on would fare on another Kubernetes version.
	Readiness = view.Readiness
	// Offer is the versions that EKS lists of one add-on.
	Offer = version.Offer
	// Release is what the catalogue says of one version.
	Release = state.Release
)
