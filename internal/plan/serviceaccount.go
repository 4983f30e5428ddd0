package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// ServiceAccountSteps is the work on a service account itself.
type ServiceAccountSteps struct {
	// Write is nil if the service account stays as it is.
	Write *state.AccountWrite
	// Role, unless it is zero, is added to the write as the role's annotation.
	Role Binding
	// AssociationCreated is set for a removal, which has to wait until new pods are sure to get that association.
	AssociationCreated time.Time

	isNew, isRemoval bool
}

// Writes reports whether there is anything to send.
func (s *ServiceAccountSteps) Writes() bool { return s.Write != nil }

func (s *ServiceAccountSteps) action() Action {
	switch {
	case s.isRemoval:
		return Remove
	case s.isNew:
		return Create
	}
	return Update
}

// userAfter gives no user, as a service account's use of a role is read with the pods.
func (*ServiceAccountSteps) userAfter(user state.User, _ time.Time) (state.User, bool) {
	return user, false
}

// accountEntry is one entry under iam.serviceAccounts, beside what the cluster has.
type accountEntry struct {
	entryBase
	apis.ServiceAccount
	account state.Account
	// found is nil if the service account does not exist, or was not read. denied says why it could not be.
	found  *state.ServiceAccount
	denied *state.Denial
	// association is nil if the service account has none.
	association *state.Association
	// addon names the add-on that gives the service account its identity, if one does.
	addon string
	// stack is the entry's own, or nil.
	stack       *state.Stack
	isLeftAlone bool
}

func (p *planner) newAccountEntry(entry apis.ServiceAccount, field string) *accountEntry {
	account := state.AccountOf(entry)
	return &accountEntry{entryBase: entryBase{planner: p, id: account.ID(), field: field}, ServiceAccount: entry, account: account}
}

func (e *accountEntry) subjects() []state.Subject {
	return []state.Subject{state.AccountSubject(e.account)}
}

func (p *planner) resolveServiceAccount(entry apis.ServiceAccount, field string) {
	e := p.newAccountEntry(entry, field)
	hasStacks := p.wantStacks(p.stackNames(e.subjects()), required)
	// As in eksctl, an update from flags changes only the role: nothing says whose the service account is.
	e.RoleOnly = e.RoleOnly || p.Options.Mode == UpdateOnly && !p.Config.FromFile() && e.AttachRoleARN == ""
	if !e.resolveWinningAddon() || !e.resolveFound() || !hasStacks {
		return
	}
	e.stack = cmp.Or(p.stacks.Of(e.id)...)
	e.roles = []*roleRequest{e.request()}
	if e.resolveRoles() && e.resolveReplacedRole() && e.resolveOldStacks(e.subjects(), nil, nil) && e.resolveAccountPods() {
		e.mayChange = e.changesRole() || p.isReplan()
		e.resolveNarrowerPattern()
		p.entries, p.accounts[e.account] = append(p.entries, e), e
	}
}

func (e *accountEntry) resolveFound() bool {
	association, hasAssociation := e.snapshot.Associations.Want(e.needs, e.account.AssociationID())
	e.association = association.Value
	if e.RoleOnly {
		return hasAssociation && e.cluster != nil
	}
	accounts, hasAccounts := e.snapshot.ServiceAccounts.Want(e.needs, e.account.Namespace)
	e.found, e.denied = accounts.Value[e.account], accounts.Denied
	return hasAccounts && hasAssociation && e.cluster != nil
}

// resolveWinningAddon makes the entry roleOnly if a listed add-on gives the same service account an identity.
func (e *accountEntry) resolveWinningAddon() bool {
	name := e.account.Name
	for _, listed := range e.Config.Addons {
		isListed := slices.ContainsFunc(listed.PodIdentityAssociations, func(a apis.Association) bool { return a.ServiceAccountName == name })
		if e.RoleOnly || !isListed && name != listed.Name && !slices.Contains(serviceAccounts[listed.Name], name) {
			continue
		}
		addon := e.newAddonEntry(listed, "")
		if !addon.resolveVersion() {
			return false
		}
		live := addon.live()
		asks := listed.IRSAField() != "" || len(listed.PodIdentityAssociations) > 0 || listed.UseDefaultPodIdentityAssociations
		keeps := live.IRSARole != "" && listed.ServiceAccountRoleARN != apis.None || live.Association(name) != nil && listed.PodIdentityAssociations == nil
		if addon.namespace() == e.account.Namespace && (asks || keeps) {
			e.addon, e.RoleOnly = listed.Name, true
		}
	}
	return true
}

// irsaPodsOf describes the pods that the role of an entry is to trust.
func irsaPodsOf(entry apis.ServiceAccount) policy.Pods {
	return policy.Pods{Method: policy.IRSA, Namespace: entry.Namespace(), Accounts: []string{entry.Metadata.Name}, AccountPattern: entry.SubjectPattern}
}

func (e *accountEntry) request() *roleRequest {
	r := &roleRequest{Subject: state.AccountSubject(e.account), field: e.field, pods: irsaPodsOf(e.ServiceAccount), current: e.found.Role(), isRoleOnly: e.RoleOnly}
	r.setSource(e.AttachRoleARN, e.Policies(), e.cluster)
	if e.AttachRoleARN != "" {
		r.field += ".attachRoleARN"
	} else {
		r.name, r.boundary, r.tags = e.RoleName, e.PermissionsBoundary, e.withOwner(e.Tags)
	}
	hasRole := e.stack != nil && e.stack.Role != nil && e.stack.RoleARN != ""
	if e.RoleOnly || e.denied != nil {
		r.current = e.AttachRoleARN
		if hasRole && r.current == "" {
			r.current = e.stack.RoleARN
		}
	}
	// create leaves a role that exists as it is, but finishes a run that was killed before it wrote the service account.
	if e.Options.Mode == CreateOnly && hasRole && e.stack.Updatable() && e.AttachRoleARN == "" {
		overrides := e.Options.OverrideServiceAccounts && !e.stack.Holds(r.current)
		e.isLeftAlone = r.current != "" && !overrides || !e.stack.Role.TrustsIRSA(e.cluster.Cluster)
		*r = roleRequest{Subject: r.Subject, field: r.field, pods: r.pods, source: usersRole, arn: e.stack.RoleARN, current: e.stack.RoleARN}
		if e.isLeftAlone {
			r.source, r.arn = currentRole, ""
		}
	}
	return r
}

func (e *accountEntry) managesAccount() bool { return !e.RoleOnly && !e.isLeftAlone && e.denied == nil }

// changesRole reports whether the service account is to be annotated with another role.
func (e *accountEntry) changesRole() bool {
	return e.managesAccount() && !e.roles[0].binding.is(e.found.Role())
}

// plannedRole names the role that the service account is to be annotated with.
func (e *accountEntry) plannedRole() string {
	return cmp.Or(e.roles[0].binding.ARN, e.roles[0].binding.Stack)
}

func (e *accountEntry) resolveAccountPods() bool {
	effect := podEffect{ChangesIdentity: e.found != nil && e.changesRole()}
	if e.changesRole() {
		effect.annotation = new(e.plannedRole())
	}
	// An association wins over the annotation, and an add-on that is rolled out afterwards replaces the pods itself.
	_, hasAssociation := e.listedAssociations[e.account]
	e.leavePodsToAddon()
	if e.RoleOnly || hasAssociation || e.association != nil || e.shared.leavesPodsToAddon {
		effect.ChangesIdentity = false
		e.podSteps = PodSteps{Scope: new(accountScope(e.account)), podEffect: effect}
		return true
	}
	return e.resolvePods(accountScope(e.account), effect, func(_ state.Account, _ *state.Association, annotation string) state.Identity {
		return state.IRSAIdentity(e.podSteps.annotationAfter(annotation))
	})
}

func (e *accountEntry) build(d *draft) {
	steps := &ServiceAccountSteps{isNew: e.stack == nil && e.found.Role() == "" && (e.denied == nil || e.MakesRole())}
	d.Steps, d.rolesBefore = steps, policy.KeysOf(e.roles[0].current)
	e.warnOfEntry(&d.notes)
	if e.Options.Mode == UpdateOnly && (steps.isNew || e.managesAccount() && e.found == nil) {
		d.refuse(e.field, e.id.String()+" does not exist, and update iamserviceaccount never creates one", "run create iamserviceaccount, or update with no noun")
		return
	}
	e.planRoles(d, rollout{})
	switch {
	case e.RoleOnly || e.isLeftAlone:
	case e.denied != nil:
		e.checkNeedsNoWrite(d)
	default:
		e.checkOverride(&d.notes)
		e.planWrite(d, steps)
	}
}

func (e *accountEntry) planWrite(d *draft, steps *ServiceAccountSteps) {
	live, binding := cmp.Or(e.found, &state.ServiceAccount{}), e.roles[0].binding
	labels, annotations := mergeTags(e.Metadata.Labels), mergeTags(e.Metadata.Annotations)
	delete(annotations, apis.RoleAnnotation)
	if e.AttachRoleARN != "" { // there is no stack to bear the owner
		annotations = e.withOwner(annotations)
	}
	if e.found == nil || e.found.HasEksctlLabel() {
		delete(labels, state.LabelManagedBy)
	}
	if e.found == nil {
		d.show(Line{Op: OpAdd, What: whatServiceAccount, To: e.id.String()})
	}
	d.showChange("IRSA", "", policy.ShortARN(live.Role()), binding.label())
	write := &state.AccountWrite{
		Account: e.account, Before: e.found,
		Labels: d.showDiffering("label", live.Labels.Values, labels), Annotations: d.showDiffering("annotation", live.Annotations.Values, annotations),
	}
	d.progress.trackIf(e.changesRole(), "IRSA role", live.Role(), binding.target())
	d.progress.track("labels and annotations", len(write.Labels)+len(write.Annotations) > 0, false)
	if e.found == nil {
		write.Labels[state.LabelManagedBy] = state.Eksctl
	}
	if e.changesRole() {
		steps.Role = binding
	}
	if e.changesRole() || len(write.Labels)+len(write.Annotations) > 0 {
		steps.Write = write
	}
}

const whatServiceAccount = "service account"
