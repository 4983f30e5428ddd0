package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// rollout says whether pods that need an add-on's present policies may outlive a change of those policies.
type rollout struct {
	// coming says that the same change replaces the pods, and unfinished that an earlier one has yet to.
	coming, unfinished bool
	// moving says that they are leaving IRSA, which only the end of the move proves.
	moving bool
	// failedUpdate is the ID of a last update that never replaced them, if nothing in this run will.
	failedUpdate string
	// historyDenied is set if it could not be read whether there was one.
	historyDenied *state.Denial
}

// roleDraft plans one request.
type roleDraft struct {
	*roleRequest
	p       *planner
	d       *draft
	rollout rollout
	// neededGrants is set by a refusal that listing these policies would lift.
	neededGrants *policy.Grants
}

// planRoles adds the work for each of the entry's requests to its draft.
func (e *entryBase) planRoles(d *draft, rollout rollout) {
	drafts, protected := make([]*roleDraft, len(e.roles)), map[string]bool{}
	d.shared.otherRollouts = map[string][]state.ID{}
	for i, r := range e.roles {
		drafts[i] = &roleDraft{roleRequest: r, p: e.planner, d: d, rollout: rollout}
		drafts[i].plan()
		if r.stack != nil { // even if it is only waited for, as the change is then planned again
			d.shared.otherRollouts[r.stack.Name] = drafts[i].otherRollouts()
		}
		drafts[i].showAdminRole()
		drafts[i].protectBoundStack(protected)
		d.rolesAfter = append(d.rolesAfter, policy.KeysOf(r.binding.ARN)...)
		d.Bound = append(d.Bound, BoundRole{r.Method, r.ServiceAccount, r.binding})
	}
	if e.id.Kind == state.KindAddon && slices.ContainsFunc(drafts, func(r *roleDraft) bool { return r.neededGrants != nil }) {
		d.addExample(suggestedEntry(e.id.Name, drafts))
	}
}

func (r *roleDraft) plan() {
	switch r.action {
	case useRole:
		r.checkExistingRole()
	case createStack:
		r.create()
	case recreateStack:
		r.recreate()
	case updateStack:
		r.update()
	case waitForStack:
		r.d.Roles.Busy = append(r.d.Roles.Busy, r.stack)
		if r.wanted != nil && !r.stack.Deleting() && !r.stack.Holds(r.current) {
			r.checkNothingIsLost(r.wanted.Grants)
		}
	case foreignStack:
		r.refuseForeignStack()
	case unknownTemplate:
		r.refuse(fmt.Sprintf("stack %s is not as eksctl or addonctl left it: %v", r.stack.Name, r.stack.TemplateError),
			"manage it yourself, and name its role in the file by its ARN, "+r.stack.RoleARN)
	}
}

func (r *roleDraft) refuse(message, remedy string) { r.d.refuse(r.field, message, remedy) }

// protectBoundStack makes sure that a stack of ours whose role is bound cannot be deleted meanwhile.
func (r *roleDraft) protectBoundStack(protected map[string]bool) {
	name, stack := r.binding.Stack, r.p.stacks.Holding(r.binding.ARN)
	if stack.BelongsTo(r.Owner) {
		name = stack.Name
	}
	if name == "" || protected[name] {
		return
	}
	protected[name] = true
	isNewlyBound := stack == nil || !r.runsOn(stack)
	if isNewlyBound {
		r.d.Roles.Bind = append(r.d.Roles.Bind, name)
	}
	if stack == nil || stack.Protected || stack.Busy() || stack.OnlyDeletable() || r.action == recreateStack {
		return
	}
	// A run that began to retire it took its protection off. One that eksctl made may never have had any.
	if isNewlyBound || stack.MadeByAddonctl() || stack.Tags[apis.AnnotationOwner] != "" {
		r.d.show(Line{Op: OpAdd, What: "termination protection", To: "stack " + name})
		r.d.setProtection(stack, true)
	}
}

func (r *roleDraft) create() {
	name := r.binding.Stack
	line := Line{Op: OpAdd, What: "role", Key: roleLabel(r.Subject), To: "stack " + name}
	roleName, before := r.name, (*policy.Role)(nil)
	if r.stack != nil && r.stack.Role != nil {
		before = r.stack.Role
		if r.stack.RoleARN != "" {
			roleName = cmp.Or(roleName, before.Name)
		}
	}
	if roleName != "" {
		line.Note = "named " + roleName
		r.p.newRoles = append(r.p.newRoles, NamedRole{roleName, r.field + ".roleName"})
	}
	role := policy.NewRole(roleName, r.Description(), r.pods.Trust(r.p.cluster.Cluster)).WithGrants(r.grants).WithBoundary(r.boundaryOver(r.inheritedBoundary()))
	r.d.show(line)
	r.d.showRoleChange(r.Subject, &policy.Role{}, role, "")
	if r.Owner.Kind == state.KindServiceAccount && r.pods.AccountPattern != "" {
		r.d.showTrustChange(&policy.Role{}, role)
	}

	r.warnOfWellKnownGaps(&policy.Role{}, role)
	r.checkProvider()
	r.checkNameIsFree()
	r.checkPoliciesExist(&policy.Role{})
	r.checkNothingIsLost(role.Grants)
	r.checkActions()
	tags := mergeTags(r.p.withOwner(r.p.Config.Metadata.Tags), r.tags, r.StackTags(r.p.cluster.Name, r.pods.Namespace))
	r.d.checkTagCount("stack "+name, nil, tags)
	r.d.Roles.Grant = append(r.d.Roles.Grant, r.write(nil, role, tags))
	r.d.progress.track(stackField(name), before.Hash(), "", role.Hash())
}

// inheritedBoundary is that of the role of ours that a new one takes over from, since an omitted boundary is kept.
func (r *roleDraft) inheritedBoundary() string {
	predecessors := []*state.Stack{r.stack, r.p.stacks.Holding(r.replaces)}
	if r.Method == policy.IRSA {
		for _, arn := range r.others {
			predecessors = append(predecessors, r.p.stacks.Holding(arn))
		}
	}
	for _, stack := range predecessors {
		// A stack that never had a role may have failed because of that very boundary.
		if stack.BelongsTo(r.Owner) && stack.RoleARN != "" && stack.Role != nil && stack.Role.Boundary != "" {
			return stack.Role.Boundary
		}
	}
	return ""
}

// recreate leaves it to planDeletions to decide whether the old stack may go.
func (r *roleDraft) recreate() {
	note := "it is " + string(r.stack.Status) + ", and is made again"
	if r.isGone {
		note = "its role was deleted, and is made again"
		if r.keepsDeadCredentials() && !r.p.Options.Restart {
			r.d.warn("its role keeps its name, so nothing replaces the pods; add --restart, or their credentials stay invalid until they expire")
		} else if r.stack.Role.Name == "" && r.isRoleOnly {
			r.d.warn("its role gets a new ARN, so change whatever names %s", r.stack.RoleARN)
		}
	} else if !r.stack.OnlyDeletable() {
		note = "unused, and made again under its new name"
		if r.runsOn(r.stack) || r.rollout.unfinished {
			r.d.refuse(r.field+".roleName", fmt.Sprintf("is immutable while the role is in use: it cannot change from %s to %s",
				policy.RoleName(r.stack.RoleARN), r.name), apis.RemedyRenameRole)
			return
		}
	}
	// Only the old stack knows the boundary, and a run can stop between the two.
	if r.boundary == "" && r.stack.RoleARN != "" && r.stack.Role != nil && r.stack.Role.Boundary != "" {
		r.refuse("its stack has to be made again, and the file leaves out the boundary that the stack has",
			fmt.Sprintf("write %s: %s, or none", r.boundaryKey(), r.stack.Role.Boundary))
	}
	old := r.d.entry.retirement(r.stack)
	old.RoleWasGone = r.isGone
	r.d.Roles.DeleteFirst = append(r.d.Roles.DeleteFirst, old)
	line := deletionLine(r.stack, note)
	if r.isGone {
		line.Risk = ""
	}
	r.d.show(line)
	r.create()
}

func (d *draft) showRoleChange(subject state.Subject, old, next *policy.Role, removalNote string) {
	label := roleLabel(subject)
	for _, gained := range d.describeNotIn(next.Grants, old.Grants) {
		isAdmin := gained.AllowsEverything || d.entry.snapshot.IsAdminPolicy(gained.ARN)
		d.show(Line{Op: OpAdd, What: "policy", Key: label, To: gained.Text, Note: gained.Note, Risk: adminRisk(isAdmin)})
	}
	for _, lost := range d.describeNotIn(old.Grants, next.Grants) {
		d.show(Line{Op: OpRemove, What: "policy", Key: label, From: lost.Text, Note: strings.Join(nonEmpty(lost.Note, removalNote), ", ")})
	}
	d.showChange("boundary", label, old.Boundary, next.Boundary)
}

// describeNotIn names a well-known policy in one line, unless the lines are to be compared with those of a saved plan in format 1.
func (d *draft) describeNotIn(grants, other policy.Grants) []policy.Description {
	if saved := d.entry.Saved; saved != nil && !saved.SawServiceAccounts {
		return grants.NotIn(other)
	}
	return grants.BrieflyNotIn(other, d.entry.cluster.Partition)
}

const maxInlineCharacters = 10240

func (r *roleDraft) write(before *state.Stack, after *policy.Role, tags map[string]string) StackWrite {
	r.d.checkRoleTags(tags)
	write, size := newStackWrite(r.binding.Stack, before, after, tags), 0
	for _, inline := range after.Inline {
		size += len(strings.ReplaceAll(values.JSON(inline.Document), " ", ""))
	}
	if size > maxInlineCharacters || len(write.Template) > cfn.MaxTemplateBytes {
		r.refuse(fmt.Sprintf("the role's inline policies would take %d characters, and IAM allows %d", size, maxInlineCharacters),
			"move some into a managed policy; during a rollout, the old and the new ones count together")
	}
	return write
}
