package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// AssociationSteps is the work on a standalone association itself.
type AssociationSteps struct {
	// Before is nil if it does not exist.
	Before *state.Association

	Role     Binding
	Settings state.AssociationSettings
	// Tags are those to set.
	Tags map[string]string

	Update, Delete, CreateServiceAccount bool
	// CanReturnToIRSA says that deleting it would put its pods back on the IRSA role that they are leaving.
	CanReturnToIRSA bool
	// HasIRSA says that the service account of one that is deleted has an annotation for new pods to go by.
	HasIRSA bool
}

// Writes reports whether there is anything to send.
func (s *AssociationSteps) Writes() bool {
	if s.Before == nil {
		return !s.Delete
	}
	return s.Update || s.Delete || len(s.Tags) > 0
}

func (s *AssociationSteps) action() Action {
	switch {
	case s.Delete:
		return Remove
	case s.Before == nil:
		return Create
	}
	return Update
}

func (s *AssociationSteps) userAfter(user state.User, now time.Time) (state.User, bool) {
	identity := state.ChangedAt(now)
	if s.Update {
		user.Modified = now
	} else if s.Before != nil {
		user.Modified, identity = s.Before.Modified, s.Before.Identity()
	}
	user.Associations = map[state.Account]state.Identity{user.ID.Account(): identity}
	return user, !s.Delete
}

// associationEntry is one association under iam, beside what the cluster has.
type associationEntry struct {
	entryBase
	apis.Association
	found *state.Association // nil if there is none
	// sharesRole says that its role is that of its service account's entry.
	sharesRole bool
	// notAdopted says why it does not keep its service account's role, if that is worth saying.
	notAdopted string
}

func (p *planner) resolveAssociation(association apis.Association, field string) {
	e := p.newAssociationEntry(association, field)
	subjects := e.subjects()
	if association.DeclaresRole() { // its stack's names are known before anything is read
		p.wantStacks(p.stackNames(subjects), optional)
	}
	if !e.resolveFound() {
		return
	}
	if e.isLeftAlone() {
		e.Association = apis.Association{Namespace: e.Namespace, ServiceAccountName: e.ServiceAccountName}
	}
	live, r := e.live(), associationRequest(e.id, field, e.Association, p.cluster)
	r.current = live.RoleARN
	worksWithoutTags := live.DisableSessionTags && r.arn == ""
	r.pods = policy.Pods{
		Method: policy.PodIdentity, Namespace: e.Namespace, Accounts: []string{e.ServiceAccountName},
		NoSessionTags: e.settings().DisableSessionTags && !worksWithoutTags,
	}
	e.roles = []*roleRequest{r}

	isForCNI := e.Namespace == state.KubeSystem && slices.Contains(serviceAccounts[apis.VPCCNI], e.ServiceAccountName)
	if i := slices.IndexFunc(p.addons, func(addon *addonEntry) bool { return addon.Name == apis.VPCCNI }); isForCNI && i >= 0 {
		r.actions, r.needsNewActions = requiredActions(apis.VPCCNI, p.cluster, p.addons[i].live().Version, p.addons[i].route.target())
	} else if isForCNI {
		r.actions, _ = requiredActions(apis.VPCCNI, p.cluster, "", "")
	}

	if r.canCreate() {
		p.wantLiveRoles(r.current)
	}
	if !e.resolveAdoption(r) {
		return
	}
	ready := e.resolveRoles()
	e.resolveMove()
	if e.DeclaresRole() {
		ready = e.resolveOldStacks(subjects, nonEmpty(live.RoleARN), live.Tags) && ready
	}
	ready = ready && e.resolveAssociationPods() && e.resolveOldAnnotation()
	if e.found == nil || e.restartsOntoPodIdentity() {
		ready = e.resolveAgent(AgentActive, isForCNI) && ready
	}
	if ready {
		e.mayChange = e.differs() || p.isReplan()
		p.entries = append(p.entries, e)
	}
}

func (p *planner) newAssociationEntry(association apis.Association, field string) *associationEntry {
	id := state.AssociationID(association.Namespace, association.ServiceAccountName)
	return &associationEntry{entryBase: entryBase{planner: p, id: id, field: field}, Association: association}
}

func (e *associationEntry) subjects() []state.Subject {
	return []state.Subject{state.PodSubject(e.id, e.ServiceAccountName)}
}

func (e *associationEntry) resolveFound() (ok bool) {
	e.found, ok = e.snapshot.Associations.Require(e.needs, e.id)
	if owner := e.live().Owner(); owner != "" {
		_, ok = e.snapshot.Addons.Require(e.needs, owner)
	}
	return ok && e.cluster != nil
}

func (e *associationEntry) live() *state.Association { return cmp.Or(e.found, &state.Association{}) }

func (e *associationEntry) isLeftAlone() bool { return e.Options.Mode == CreateOnly && e.found != nil }

func (e *associationEntry) differs() bool {
	return !e.roles[0].binding.is(e.live().RoleARN) || e.settings() != e.live().AssociationSettings
}

// settings lays the file over the live association: what is omitted is kept.
func (e *associationEntry) settings() state.AssociationSettings {
	over := func(wanted, kept string) string {
		if wanted == apis.None {
			return ""
		}
		return cmp.Or(wanted, kept)
	}
	s := e.live().AssociationSettings
	s.TargetRoleARN = over(e.TargetRoleARN, s.TargetRoleARN)
	if document := over(string(e.Policy), s.Policy); !values.Same(document, s.Policy) {
		s.Policy = document
	}
	if e.DisableSessionTags != nil {
		s.DisableSessionTags = *e.DisableSessionTags
	}
	return s
}

func (e *associationEntry) checkStandalone(n *notes) {
	if owner := e.live().Owner(); owner != "" && e.found.BelongsTo(e.snapshot.Addons.Get(owner).Value) {
		n.refuse(e.field, fmt.Sprintf("the association of %s belongs to add-on %s", e.id, owner), "manage it through that add-on's podIdentityAssociations")
	}
}

func (e *associationEntry) build(d *draft) {
	live, settings := e.live(), e.settings()
	isKnown := e.narrows && e.podsOrNil() == nil // a service account that is moving can be taken to exist
	steps := &AssociationSteps{
		Before: e.found, Role: e.roles[0].binding, Settings: settings,
		Update: e.found != nil && e.differs(), CreateServiceAccount: e.found == nil && e.CreateServiceAccount && !isKnown, CanReturnToIRSA: e.canReturnToIRSA(),
	}
	d.Steps, d.rolesBefore, d.rolesAfter = steps, policy.KeysOf(live.Roles()...), policy.KeysOf(settings.TargetRoleARN)
	e.checkStandalone(&d.notes)
	if e.found == nil && e.Options.Mode == UpdateOnly {
		d.refuse(e.field, e.id.String()+" has no association, and update podidentityassociation never creates one", "run create podidentityassociation, or update with no noun")
	}
	e.claimAssociation(&d.notes, e.id, e.field)
	e.checkAgent(&d.notes)
	e.checkSharedRole(&d.notes)
	e.warnOfOmitted(&d.notes)
	e.planRoles(d, rollout{moving: e.holdsPolicies()})
	if settings.Policy != "" && !settings.DisableSessionTags {
		d.refuse(e.field+".policy", "a session policy needs disableSessionTags: true", e.fieldOrFlag("set that, or clear it with policy: none", "add --disable-session-tags, or clear it with --policy none"))
	}

	if steps.CreateServiceAccount && e.annotated == nil {
		d.show(Line{Op: OpAdd, What: whatServiceAccount, To: e.id.String(), Note: "if absent"})
	}
	d.showChange("association", "", policy.ShortARN(live.RoleARN), steps.Role.label())
	d.showChange("target role", "", live.TargetRoleARN, settings.TargetRoleARN)
	d.showChange("disableSessionTags", "", strconv.FormatBool(live.DisableSessionTags), strconv.FormatBool(settings.DisableSessionTags))
	d.showChange("session policy", "", oneLine(live.Policy), oneLine(settings.Policy))
	if !e.isLeftAlone() {
		steps.Tags = d.planTags("tag", "the association", live.Tags, mergeTags(e.withOwner(e.Tags), e.oldStackTags(e.subjects())))
	}
	d.arn, d.tags = live.ARN, mergeTags(live.Tags, steps.Tags)
	if e.found != nil {
		d.progress.track("id", live.EKSID)
	}
	d.progress.trackIf(e.differs(), "association", []any{live.RoleARN, live.AssociationSettings}, []any{steps.Role.target(), settings})
}

func oneLine(document string) string {
	if tree, err := values.Parse(document); err == nil && document != "" {
		return values.JSON(tree)
	}
	return document
}
