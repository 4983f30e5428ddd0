package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// failure is an error that knows its remedy.
type failure struct {
	message, remedy string
	// isTerminal says that AWS has rejected this run's own change.
	isTerminal bool
	// concernsPods says that the add-on's pods may show the cause.
	concernsPods bool
}

func (f *failure) Error() string { return f.message }

// unhealthy is a failure in AWS's own words.
func unhealthy(what string, issues []state.Issue) *failure {
	f := &failure{message: what, isTerminal: true, concernsPods: len(issues) == 0}
	if len(issues) > 0 {
		f.concernsPods = slices.ContainsFunc(issues, func(issue state.Issue) bool { return issue.Code == codeReplicas || remedies[issue.Code] == "" })
		f.message += ": " + state.JoinIssues(issues)
		f.remedy = remedies[issues[0].Code]
	}
	return f
}

// skipError says that a prerequisite did not succeed.
type skipError struct{ prerequisite state.ID }

func (s skipError) Error() string {
	return "it depends on " + s.prerequisite.Label() + ", which did not succeed"
}

func statusOf(ctx context.Context, err error) Status {
	_, skipped := errors.AsType[skipError](err)
	switch {
	case ctx.Err() != nil && (skipped || errors.Is(err, ctx.Err())):
		return Interrupted
	case poll.IsTimeout(err):
		return TimedOut
	case skipped:
		return Skipped
	}
	return Failed
}

func remedyFor(err error) string {
	if explained, ok := errors.AsType[*explainedError](err); ok {
		return joinParts(remedyFor(explained.error), explained.remedy)
	}
	if known, ok := errors.AsType[*failure](err); ok {
		return known.remedy
	}
	if poll.IsTimeout(err) {
		return "the work goes on: run again to keep waiting"
	}
	if _, ok := errors.AsType[*cfn.Failure](err); ok {
		return "fix the cause and run again; the next run repairs the stack"
	}
	if _, ok := errors.AsType[apis.Problems](err); ok {
		return ""
	}
	return awsx.Remedy(err)
}

// remedyAfterRollback leaves out what concerns the pods that the rollback has replaced.
func remedyAfterRollback(err error) string {
	explained, ok := errors.AsType[*explainedError](err)
	if !ok || explained.events == "" {
		return remedyFor(err)
	}
	return "fix the cause, and run again. The failed pods are gone; to see their events, run: " + explained.events
}

const (
	codeConflict = "ConfigurationConflict"
	codeReplicas = "InsufficientNumberOfReplicas"
	// On an install, preserve acts like none.
	remedyForInstallConflict = "a self-managed copy is running: set resolveConflicts to overwrite (as --force does) to take it over"
)

// remedies are for the codes of health issues and failed updates.
var remedies = map[string]string{
	codeConflict: "a field was edited inside Kubernetes: set resolveConflicts (or --resolve-conflicts) to preserve to keep the edit, " +
		"or to overwrite (as --force does) to drop it",
	codeReplicas:                   "--allow-degraded accepts this state",
	"AdmissionRequestDenied":       "an admission webhook refused the change: exempt the add-on from it",
	"AddonSubscriptionNeeded":      "subscribe to the product in AWS Marketplace",
	"AddonPermissionFailure":       "give the add-on a role with the policies that it needs",
	"AccessDenied":                 "restore the eks:addon-manager bindings in the cluster's RBAC",
	"K8sResourceNotFound":          "install what the add-on depends on, such as cert-manager for adot",
	"UnsupportedAddonModification": "undo the edit made inside Kubernetes, or run with --force",
	"ClusterUnreachable":           "EKS could not reach the cluster's API; run again",
	"InternalFailure":              "the fault is in EKS; run again",
}
