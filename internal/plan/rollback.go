package plan

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// undo limits a rollback to the work of the run.
type undo struct {
	// writtenStacks are the only ones that it may delete.
	writtenStacks []string
	// failed are the run's changes that have failed, so that those that wait for them are skipped.
	failed []state.ID
	// irsaRole is set if the add-on had both an IRSA role and associations.
	irsaRole string
}

// Rollback returns the input that undoes a change to an add-on, as EKS has no rollback of its own, or a move to pod identity.
func (in Input) Rollback(change *Change, writtenStacks []string, failed []state.ID) Input {
	config := apis.New(in.Config.Metadata.Name, in.Config.Metadata.Region)
	steps, isAddon := change.Steps.(*AddonSteps)
	if !isAddon {
		config.IAM.PodIdentityAssociations = []apis.Association{{Namespace: change.ID.Namespace, ServiceAccountName: change.ID.Name}}
		return Input{Config: config, Options: Options{Mode: Delete, Restart: true}, undo: &undo{writtenStacks: writtenStacks}}
	}
	entry, limits := *steps.Earlier, &undo{writtenStacks: writtenStacks, failed: failed}
	if !steps.movesIdentity {
		entry = apis.Addon{Name: entry.Name, Version: entry.Version, ConfigurationValues: entry.ConfigurationValues}
	} else if len(steps.Before.Associations) > 0 && !steps.Before.ShowsDroppedIRSARole(steps.LastUpdate) {
		limits.irsaRole = steps.Before.IRSARole
	}
	// The conflict that stopped the update must not stop the rollback.
	entry.ResolveConflicts = "preserve"
	if steps.ResolveConflicts == string(types.ResolveConflictsOverwrite) {
		entry.ResolveConflicts = "overwrite"
	}
	config.Addons = []apis.Addon{entry}
	// The earlier values ran on the earlier version, so its schema is not allowed to refuse them.
	options := Options{Mode: UpdateOnly, AllowDowngrade: true, SkipSchemaCheck: true, Restart: in.Options.Restart}
	return Input{Config: config, Options: options, undo: limits}
}

// earlier returns the entry that puts the add-on back as it is now, or nil if that would only repeat the change.
func (e *addonEntry) earlier(d *draft, movesIdentity bool) *apis.Addon {
	// A failed update leaves its roles in place, so the identity that is shown may never have worked.
	mayShowFailedIdentity := e.found.Status == types.AddonStatusUpdateFailed && e.DeclaresIdentity() && !e.movesIRSA() && !e.movesPods()
	if !e.differs() && !movesIdentity || mayShowFailedIdentity {
		return nil
	}
	// A role is named by its ARN, unless the change alters the role itself.
	entry := DescribeAddon(e.found, func(arn string) *state.Stack {
		stack := e.stacks.Holding(arn)
		if stack != nil && slices.ContainsFunc(slices.Concat(d.Roles.Grant, d.Roles.Revoke), func(w StackWrite) bool { return w.Name == stack.Name }) {
			return stack
		}
		return nil
	})
	// What is omitted is kept, so whatever the change may add has to be cleared.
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

// EarlierYAML prints the entry that puts the add-on back. Values that hold a secret are left out, and so would be kept.
func (s *AddonSteps) EarlierYAML() string {
	entry, comment := *s.Earlier, ""
	if values.HoldsSecret(string(entry.ConfigurationValues)) {
		entry.ConfigurationValues, comment = "", "# configurationValues holds a secret: take it from the file's history\n"
	}
	if spec, _ := version.ParseSpec(entry.Version); spec.Exact().Below(s.Target) && !spec.IsRevert(s.Target) {
		comment += "# going back more than one minor version takes --allow-downgrade\n"
	}
	return apis.YAML([]apis.Addon{entry}) + comment
}
