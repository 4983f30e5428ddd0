package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// identity is where an add-on's roles come from.
type identity int

const (
	// irsaOnly is the IRSA role that the entry names or the add-on has, if any, and no association.
	irsaOnly identity = iota
	listedAssociations
	defaultAssociations
	// keptIdentity is whatever the add-on has.
	keptIdentity
	// implicitIdentity is for a new add-on whose entry names no IAM.
	implicitIdentity
	// These two are refused.
	irsaOverAssociations
	unmentionedAssociations
)

// chooseIdentity is the table of IRSA and pod identity. Validation has already refused an entry that asks for both.
//
//	the entry says                   has associations         has none
//	IRSA fields                      refuse                   IRSA
//	IRSA fields and []               move back to IRSA        IRSA
//	a list, or the defaults          match them               move off IRSA
//	[]                               remove them              keep
//	nothing                          refuse                   keep
//	nothing, with autoApply          keep                     keep; on install, the defaults
//	nothing, and there is no file    keep                     keep
func (e *addonEntry) chooseIdentity() identity {
	hasAssociations, hasList := len(e.live().Associations) > 0, e.PodIdentityAssociations != nil
	switch {
	case e.IRSAField() != "" && hasAssociations && !hasList:
		return irsaOverAssociations
	case e.IRSAField() != "":
		return irsaOnly
	case len(e.PodIdentityAssociations) > 0:
		return listedAssociations
	case e.UseDefaultPodIdentityAssociations && len(e.podAccounts(e.route.target())) > 0:
		return defaultAssociations
	case e.UseDefaultPodIdentityAssociations:
		return keptIdentity
	case e.isNew() && e.ServiceAccountRoleARN == "":
		return implicitIdentity
	case hasList:
		return irsaOnly
	case hasAssociations && e.Config.FromFile() && !e.Config.AddonsConfig.AutoApplyPodIdentityAssociations && !e.isLeftAlone():
		return unmentionedAssociations
	}
	return keptIdentity
}

// resolveRequests makes a request for every role that the add-on is to have, kept ones too.
func (e *addonEntry) resolveRequests() bool {
	e.identity = e.chooseIdentity()
	switch e.identity {
	case irsaOnly:
		e.requestIRSA()
	case listedAssociations:
		for i, association := range e.PodIdentityAssociations {
			e.request(associationRequest(e.id, apis.AssociationField(e.field, i), association, e.cluster))
		}
	case defaultAssociations:
		e.requestDefaults(e.field + ".useDefaultPodIdentityAssociations")
	case implicitIdentity:
		return e.resolveImplicit()
	default:
		e.requestIRSA()
		for _, association := range e.live().Associations {
			e.request(&roleRequest{Subject: state.PodSubject(e.id, association.ServiceAccount), field: e.field})
		}
	}
	// No entry can ask for IRSA beside pod identity, but a rollback restores both if the add-on had both.
	if e.undo != nil && e.undo.irsaRole != "" {
		e.request(&roleRequest{Subject: state.IRSASubject(e.Name), field: e.field, source: usersRole, arn: e.undo.irsaRole})
	}
	return true
}

func (e *addonEntry) requestIRSA() {
	if e.ServiceAccountRoleARN == apis.None || e.IRSAField() == "" && e.live().IRSARole == "" {
		return
	}
	r := &roleRequest{Subject: state.IRSASubject(e.Name), field: e.field + "." + cmp.Or(e.IRSAField(), "name")}
	r.setSource(e.ServiceAccountRoleARN, e.Policies(), e.cluster)
	e.request(r)
}

func (e *addonEntry) requestDefaults(field string) {
	for _, account := range e.release(e.route.target()).Accounts {
		grants := policy.Grants{Managed: account.RecommendedManagedPolicies}
		if e.Name == apis.VPCCNI && e.cluster.IPv6 {
			grants = policy.IPv6CNI(e.cluster.Partition)
		}
		e.request(&roleRequest{Subject: state.PodSubject(e.id, aws.ToString(account.ServiceAccount)), field: field, source: defaultPolicies, grants: grants})
	}
}

func (e *addonEntry) resolveImplicit() bool {
	grants, hasDefault := defaultIRSA(e.Name, e.cluster)
	ready := !hasDefault || e.wantProvider()
	for _, account := range e.accounts {
		_, ok := e.snapshot.Associations.Require(e.needs, state.AssociationID(e.namespace(), account))
		ready = ready && ok
	}
	autoApplies := e.Config.AddonsConfig.AutoApplyPodIdentityAssociations && e.PodIdentityAssociations == nil
	switch {
	case !ready || e.hasRoleElsewhere():
	case autoApplies && len(e.podAccounts(e.route.target())) > 0:
		e.requestDefaults(e.field)
	case hasDefault && e.provider().Present:
		e.request(&roleRequest{Subject: state.IRSASubject(e.Name), field: e.field, source: defaultPolicies, grants: grants})
	}
	return ready
}

// hasRoleElsewhere reports whether something other than the add-on's entry gives one of its service accounts a role.
func (e *addonEntry) hasRoleElsewhere() bool {
	return len(e.standaloneFields()) > 0 || slices.ContainsFunc(e.accounts, func(account string) bool {
		entry, isListed := e.listedAccounts[state.Account{Namespace: e.namespace(), Name: account}]
		return isListed && !entry.RoleOnly || e.snapshot.Associations.Get(state.AssociationID(e.namespace(), account)).Present
	})
}

// standaloneFields returns the entries under iam that give one of the add-on's service accounts an association.
func (e *addonEntry) standaloneFields() (fields []string) {
	for i, a := range e.Config.IAM.PodIdentityAssociations {
		if a.Namespace == e.namespace() && slices.Contains(e.accounts, a.ServiceAccountName) {
			fields = append(fields, apis.AssociationField("iam", i))
		}
	}
	return fields
}

// request adds a request, with what the add-on's state says of it.
func (e *addonEntry) request(r *roleRequest) {
	live := e.live()
	r.boundary, r.upgrading = cmp.Or(r.boundary, e.PermissionsBoundary), e.changesVersion()
	r.actions, r.needsNewActions = requiredActions(e.Name, e.cluster, live.Version, e.route.target())
	r.pods = e.pods(r.Method, r.ServiceAccount)
	if r.Method == policy.IRSA {
		r.current, r.pods = live.IRSARole, e.pods(policy.IRSA, e.accounts...)
	} else if association := live.Association(r.ServiceAccount); association != nil {
		r.current, r.pods.Namespace = association.RoleARN, association.Namespace
	}
	r.replaces = r.current
	if len(live.Associations) == 0 {
		r.replaces = live.IRSARole
	}
	r.others = live.Roles()
	if i := slices.Index(r.others, r.current); i >= 0 {
		r.others = slices.Delete(r.others, i, i+1)
	}
	e.roles = append(e.roles, r)
}

func (e *addonEntry) pods(method policy.Method, accounts ...string) policy.Pods {
	return policy.Pods{Method: method, Namespace: e.namespace(), Accounts: accounts, AccountPattern: accountPatterns[e.Name]}
}

// bindings returns the roles that the add-on's pods are to get. pods is never nil.
func (e *addonEntry) bindings() (irsa Binding, pods map[string]Binding) {
	pods = map[string]Binding{}
	for _, r := range e.roles {
		if r.Method == policy.IRSA {
			irsa = r.binding
		} else {
			pods[r.ServiceAccount] = r.binding
		}
	}
	return irsa, pods
}

func (e *addonEntry) movesIRSA() bool {
	irsa, _ := e.bindings()
	return !irsa.is(e.live().IRSARole)
}

func (e *addonEntry) movesPods() bool {
	_, pods := e.bindings()
	return !maps.EqualFunc(pods, e.live().PodRoles(), Binding.is)
}
