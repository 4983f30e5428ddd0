package addon

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/version"
)

// identity is every role that an add-on is to have, kept ones too.
type identity []role.Request

// identity is the table of IRSA and pod identity. Validation has already
// refused an entry that asks for both.
//
//	the entry says                   has associations         has none
//	IRSA fields                      refuse                   IRSA
//	IRSA fields and []               move back to IRSA        IRSA
//	a list, or the defaults          match them               move off IRSA
//	[]                               remove them              keep
//	nothing                          refuse                   keep
//	nothing, with autoApply          keep                     keep; on install, the defaults
//	nothing, and there is no file    keep                     keep
func (e *entry) identity(target version.Version, notes *diff.Notes) identity {
	r := requester{e, target}
	hasAssociations, listsAssociations := len(e.live().Associations) > 0, e.PodIdentityAssociations != nil
	switch {
	case e.IRSAField() != "" && hasAssociations && !listsAssociations:
		notes.Refuse(e.field+"."+e.IRSAField(), e.Name+" uses pod identity, and cannot use IRSA as well",
			"to move it back to IRSA, add podIdentityAssociations: [] to its entry in a file")
		return r.kept()
	case e.IRSAField() != "":
		return r.irsa()
	case len(e.PodIdentityAssociations) > 0:
		return r.listed()
	case e.UseDefaultPodIdentityAssociations:
		return r.defaultsAskedFor(notes)
	case e.getsImplicitRole():
		return r.implicit(notes)
	case listsAssociations:
		return r.irsa()
	case hasAssociations && e.config.FromFile() && !e.config.AddonsConfig.AutoApplyPodIdentityAssociations && !e.leftAlone():
		notes.RefuseWith(e.field, e.Name+" has pod identity associations, and the file does not say what becomes of them",
			"set podIdentityAssociations: [] to remove them, or keep them with:", keepAssociations(e.live()))
	}
	return r.kept()
}

func (e *entry) getsImplicitRole() bool {
	return e.isNew() && e.ServiceAccountRoleARN == "" && e.IRSAField() == "" &&
		len(e.PodIdentityAssociations) == 0 && !e.UseDefaultPodIdentityAssociations
}

// requester builds the requests of one row of the table.
type requester struct {
	*entry
	target version.Version
}

// irsa is the role that the entry names or, if it names none, the one that the add-on has.
func (r requester) irsa() identity {
	if r.ServiceAccountRoleARN == apis.None || r.IRSAField() == "" && r.live().IRSARole == "" {
		return nil
	}
	field := r.field + "." + cmp.Or(r.IRSAField(), "name")
	return identity{r.complete(role.Request{Field: field}.From(r.ServiceAccountRoleARN, r.Policies(), r.cluster))}
}

func (r requester) kept() identity {
	requests := r.irsa()
	for _, association := range r.live().Associations {
		requests = append(requests, r.complete(role.Request{Subject: role.Subject{ServiceAccount: association.ServiceAccount}, Field: r.field}))
	}
	return requests
}

func (r requester) listed() (requests identity) {
	for i, association := range r.PodIdentityAssociations {
		subject := role.Subject{ServiceAccount: association.ServiceAccountName}
		requests = append(requests, r.complete(role.NewRequest(subject, apis.AssociationField(r.field, i), association, r.cluster)))
	}
	return requests
}

func (r requester) defaults(field string) (requests identity) {
	for _, account := range r.release(r.target).Accounts {
		grants := role.Grants{Managed: account.RecommendedManagedPolicies}
		if r.Name == apis.VPCCNI && r.cluster.IPv6 {
			grants = role.IPv6CNI(r.cluster.Partition)
		}
		subject := role.Subject{ServiceAccount: aws.ToString(account.ServiceAccount)}
		requests = append(requests, r.complete(role.Request{Subject: subject, Field: field, Source: role.Recommended, Grants: grants}))
	}
	return requests
}

func (r requester) defaultsAskedFor(notes *diff.Notes) identity {
	field := r.field + ".useDefaultPodIdentityAssociations"
	if requests := r.defaults(field); len(requests) > 0 {
		return requests
	}
	if r.listing.NeedsIAM[r.target] {
		notes.Refuse(field, fmt.Sprintf("%s %s needs IAM, but AWS lists no default associations for it", r.Name, r.target), "use a newer version, or IRSA")
	} else {
		notes.Warn("AWS lists no default associations for it and it needs no IAM, so useDefaultPodIdentityAssociations does nothing")
	}
	return r.kept()
}

func (r requester) autoApplies() bool {
	return r.config.AddonsConfig.AutoApplyPodIdentityAssociations && r.PodIdentityAssociations == nil && len(r.podAccounts(r.target)) > 0
}

// implicit is for a new add-on whose entry names no IAM.
func (r requester) implicit(notes *diff.Notes) identity {
	if slices.ContainsFunc(r.accounts(r.target), r.hasRoleElsewhere) {
		return nil
	}
	if r.autoApplies() {
		return r.defaults(r.field)
	}
	grants, hasDefault := defaultIRSA(r.Name, r.cluster)
	if hasDefault && r.hasProvider {
		return identity{r.complete(role.Request{Field: r.field, Source: role.Recommended, Grants: grants})}
	}
	const remedy = "its pods will use the node's role, unless you set useDefaultPodIdentityAssociations or name policies"
	if hasDefault {
		notes.Warn("it needs IAM, and no OIDC provider was found for a default IRSA role: %s", remedy)
	} else if r.listing.NeedsIAM[r.target] {
		notes.Warn("it needs IAM, and none is named: %s", remedy)
	}
	return nil
}

// hasRoleElsewhere reports whether something other than the add-on's entry gives a service account its role.
func (r requester) hasRoleElsewhere(account string) bool {
	name := apis.ObjectName{Name: account, Namespace: r.namespace()}
	return slices.Contains(r.taken, account) ||
		slices.ContainsFunc(r.config.IAM.ServiceAccounts, func(sa apis.ServiceAccount) bool {
			return sa.Metadata.Name == name.Name && cmp.Or(sa.Metadata.Namespace, "default") == name.Namespace
		}) ||
		slices.ContainsFunc(r.config.IAM.PodIdentityAssociations, func(a apis.Association) bool {
			return a.ServiceAccountName == name.Name && a.Namespace == name.Namespace
		})
}

// complete adds to a request what the add-on's state says of it.
func (r requester) complete(request role.Request) role.Request {
	live := r.live()
	request.Addon, request.Namespace = r.Name, r.namespace()
	request.Boundary = cmp.Or(request.Boundary, r.PermissionsBoundary)
	request.Upgrading = r.target != live.Version
	request.Unsettled = !r.installs() && !live.Active()
	request.Needs = actionsNeeded(r.Name, r.cluster, live.Version, r.target)

	if request.IRSA() {
		request.Current, request.Accounts = live.IRSARole, r.accounts(r.target)
		if r.Name == efsCSI {
			request.AccountPattern = efsAccounts
		}
	} else if association := live.Association(request.ServiceAccount); association != nil {
		request.Current, request.Namespace = association.RoleARN, association.Namespace
	}
	request.Replaces = request.Current
	if len(live.Associations) == 0 {
		request.Replaces = live.IRSARole
	}
	request.Others = live.Roles()
	if i := slices.Index(request.Others, request.Current); i >= 0 {
		request.Others = slices.Delete(request.Others, i, i+1)
	}
	return request
}

// subjectsOf lists all that an add-on could have a stack for, so that a killed
// run's leftovers are found. live may be nil, and offered are the catalogue's accounts.
func subjectsOf(addon string, live *cluster.Addon, offered []string) []role.Subject {
	accounts := slices.Concat([]string{""}, serviceAccounts[addon], offered)
	if live != nil {
		accounts = slices.AppendSeq(accounts, maps.Keys(podRoles(live)))
	}
	slices.Sort(accounts)
	var subjects []role.Subject
	for _, account := range slices.Compact(accounts) {
		subjects = append(subjects, role.Subject{Addon: addon, ServiceAccount: account})
	}
	return subjects
}

func (e *entry) subjects(v version.Version) []role.Subject {
	return subjectsOf(e.Name, e.found, e.podAccounts(v))
}
