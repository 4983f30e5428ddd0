package addon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/values"
	"github.com/addonctl/addonctl/pkg/version"
)

// earlier is the entry that puts an add-on back as it is before its change.
// A role is named by its ARN, unless the change is about to alter the role itself.
func (p *planner) earlier(e *entry, d *draft, movesIdentity bool) *apis.Addon {
	writes := slices.Concat(d.Grant, d.Revoke)
	entry := describe(e.found, func(arn string) *role.Stack {
		stack := p.roles.Holding(arn)
		if stack == nil || !slices.ContainsFunc(writes, func(w role.Write) bool { return w.Name == stack.Name }) {
			return nil
		}
		return stack
	})
	// What is omitted is kept, so whatever the change may add has to be cleared outright.
	if e.valuesDiffer() {
		entry.ConfigurationValues = cmp.Or(entry.ConfigurationValues, values.None)
	}
	if !movesIdentity {
		return &entry
	}
	for i, association := range entry.PodIdentityAssociations {
		if association.RoleARN == "" {
			entry.PodIdentityAssociations[i].PermissionsBoundaryARN = cmp.Or(association.PermissionsBoundaryARN, apis.None)
		}
	}
	if len(entry.PodIdentityAssociations) == 0 {
		entry.PodIdentityAssociations = []apis.Association{}
		if entry.Policies().Declared() {
			entry.PermissionsBoundary = cmp.Or(entry.PermissionsBoundary, apis.None)
		} else {
			entry.ServiceAccountRoleARN = cmp.Or(entry.ServiceAccountRoleARN, apis.None)
		}
	}
	return &entry
}

// earlierYAML prints an entry. Values that hold a secret are left out, and so would be kept.
func earlierYAML(steps *Steps) string {
	entry, comment := *steps.Earlier, ""
	if holdsSecret(entry.ConfigurationValues) {
		entry.ConfigurationValues, comment = "", "# configurationValues holds a secret: take it from the file's history\n"
	}
	if spec, _ := version.ParseSpec(entry.Version); spec.Exact().Below(steps.Target) && !spec.IsRevert(steps.Target) {
		comment += "# going back more than one minor version takes --allow-downgrade\n"
	}
	return apis.YAML([]apis.Addon{entry}) + comment
}

// isVerdict tells a change that AWS turned down from one that could only not be watched, and may have gone well.
func isVerdict(err error) bool {
	known, isKnown := errors.AsType[*failure](err)
	_, stackFailed := errors.AsType[*cfn.Failure](err)
	return isKnown && known.isVerdict || stackFailed || awsx.Is(err, "InvalidParameterException", "InvalidRequestException")
}

// offerWayBack tells the earlier state of an add-on whose change ended in err and, if asked to, restores it.
func (t *task) offerWayBack(ctx context.Context, err error) {
	if t.wrote {
		t.outcome.Earlier = earlierYAML(t.planned.Addon)
	}
	switch {
	case !t.options.RollbackOnFailure || !isVerdict(err):
	case t.wrote:
		t.rollBack(ctx)
	default:
		t.warn("this run did not change it, so it has nothing to roll back to; an earlier run may have printed the entry that you need")
	}
}

// rollBack plans and applies the earlier entry like any other, as EKS has no rollback of its own.
func (t *task) rollBack(ctx context.Context) {
	steps := t.planned.Addon
	entry := *steps.Earlier
	if !steps.MovesIdentity {
		entry = apis.Addon{Name: entry.Name, Version: entry.Version, ConfigurationValues: entry.ConfigurationValues}
	}
	// The conflict that stopped the update must not stop the way back.
	if entry.ResolveConflicts = "preserve"; steps.ResolveConflicts == "OVERWRITE" {
		entry.ResolveConflicts = "overwrite"
	}
	t.config = apis.New(t.plan.Cluster.Name, t.plan.Cluster.Region)
	t.config.Addons = []apis.Addon{entry}
	t.planning = Options{Mode: UpdateOnly, AllowDowngrade: true, SkipSchemaCheck: true}

	t.tell(Step, "rolling back, since "+t.outcome.Error)
	err := t.replan(ctx)
	if err == nil {
		err = t.convergeAnew(ctx)
	}
	switch {
	case err == nil:
		t.outcome.Status = RolledBack
	case statusOf(ctx, err) == Interrupted:
		t.outcome.Status = Interrupted
		t.outcome.Error += "; in flight: its rollback, " + t.step
	default:
		t.outcome.Error += "; and the rollback did not finish: " + t.scrub(awsx.Explain(err))
	}
}

// confineRollback keeps a rollback to undoing this run's work.
func (t *task) confineRollback(back *Change) {
	back.Roles.Retire = slices.DeleteFunc(back.Roles.Retire, func(s *role.Stack) bool { return t.written[s.Name] == "" })
	// No entry can ask for IRSA beside pod identity, but the add-on may have had both.
	if before := t.planned.Addon.Before; len(before.Associations) > 0 {
		for i := range back.Addon.Calls {
			back.Addon.Calls[i].IRSA = role.Binding{ARN: before.IRSARole}
		}
	}
}

// headStart is long enough for a job that was waiting for the rollback to end to send its own update.
const headStart = 10 * time.Second

func (t *task) isRollingBack() bool { return t.config != t.plan.Config }

// letOthersGoFirst comes before a rollback retires a role. The file still asks
// for that role, so a second job may be about to bind it, and has to show first.
func (t *task) letOthersGoFirst(ctx context.Context) error {
	if !t.isRollingBack() || len(t.change.Roles.Retire) == 0 {
		return nil
	}
	return poll.Sleep(ctx, headStart)
}
