package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// RemedyWriteAccess is what to do about a caller that may not write to Kubernetes.
const RemedyWriteAccess = "give the caller the permissions in deploy/access of addonctl's source, and a route to the cluster's endpoint"

// RemedyAccountAccess is what to do about a caller that may not write service accounts.
func (o Options) RemedyAccountAccess() string {
	if o.Only != "" { // a command with a noun has no --skip
		return RemedyWriteAccess
	}
	return RemedyWriteAccess + "; or leave the section out with --skip iamserviceaccount"
}

func (e *accountEntry) warnOfEntry(n *notes) {
	_, listsAssociation := e.listedAssociations[e.account]
	switch {
	case e.isLeftAlone:
		n.warn("it exists already, and is left alone; update changes it")
	case e.addon != "":
		n.warn("add-on %s gives this service account its identity, so the entry counts as roleOnly", e.addon)
	case e.RoleOnly && e.AttachRoleARN != "":
		n.warn("with roleOnly and attachRoleARN, there is nothing to make")
	case e.association != nil && !listsAssociation && e.association.OwnerARN == "" && !e.removes(e.association):
		n.warn("its pod identity association, which the file does not list, wins over IRSA. To go back to IRSA, let update finish with this file, "+
			"then delete the association, and then run update --restart. To delete it, %s", e.cluster.HowToDelete(e.association.ID()))
	}
	if e.AttachRoleARN != "" && (e.RoleName+e.PermissionsBoundary+e.SubjectPattern != "" || len(e.Tags) > 0) {
		n.warn("a role of your own is never modified, so roleName, permissionsBoundary, subjectPattern and tags are not applied")
	}
	if e.RoleOnly && e.addon == "" && len(e.Metadata.Labels)+len(e.Metadata.Annotations) > 0 {
		n.warn("with roleOnly, labels and annotations are not applied")
	}
	if e.MakesRole() && !e.isLeftAlone {
		e.warnOfPattern(n)
	}
}

func (e *accountEntry) warnOfPattern(n *notes) {
	matches, _ := path.Match(e.SubjectPattern, e.account.Name)
	if e.SubjectPattern != "" && !matches && !e.RoleOnly {
		n.warn("subjectPattern does not match %s, so its pods cannot assume the role", e.account.Name)
	}
	if e.SubjectPattern != "" || e.stack == nil || e.stack.Role == nil || !e.Config.FromFile() {
		return
	}
	for _, subject := range e.stack.Role.IRSASubjects(e.cluster.Cluster) {
		if subject != irsaSubject(e.account.Namespace, e.account.Name) {
			n.warn("its role trusts %s, which the entry leaves out; to trust only this service account, set subjectPattern: %s", subject, e.account.Name)
		}
	}
}

func irsaSubject(namespace, name string) string { return namespace + ":" + name }

// checkNeedsNoWrite refuses an entry whose service account cannot be read, if that is known to need a write.
func (e *accountEntry) checkNeedsNoWrite(d *draft) {
	r := e.roles[0]
	regainsIRSA := r.action == updateStack && !r.stack.Role.TrustsIRSA(e.cluster.Cluster)
	hasOnlyTheAccount := e.AttachRoleARN != "" && (e.Options.Mode != Converge || len(e.oldStacks) > 0)
	if r.action == createStack || r.action == recreateStack || regainsIRSA || hasOnlyTheAccount {
		d.refuse(e.field, "service account "+e.id.String()+" has to be written in Kubernetes, but "+e.denied.Message, e.Options.RemedyAccountAccess())
		return
	}
	e.warnOfUnreadAccounts(e.denied)
}

func (p *planner) warnOfUnreadAccounts(denied *state.Denial) {
	if !p.hasWarnedOfAccounts {
		p.hasWarnedOfAccounts = true
		p.warn("did not check the service accounts in Kubernetes: %s. To let addonctl check, %s", denied.Message, RemedyReadAccess)
	}
}

// mayNameOldRole reports whether the annotation's role is named as this entry's roles are. A run
// that was making a deleted role again may have been killed between the old stack and the new.
func (e *accountEntry) mayNameOldRole() bool {
	role := e.found.Role()
	stack, _, isGenerated := strings.Cut(policy.RoleName(role), "-"+policy.LogicalID+"-") // CloudFormation shortens the stack's name to fit
	isOfStack := isGenerated && slices.ContainsFunc(e.stackNames(e.subjects()), func(name string) bool { return strings.HasPrefix(name, stack) })
	return (isOfStack || policy.RoleName(role) == e.RoleName) && e.isInAccount(role) && apis.IsRoleARN(role)
}

func (e *accountEntry) resolveReplacedRole() bool {
	return !e.changesRole() || !e.mayNameOldRole() || e.wantLiveRoles(e.found.Role())
}

// checkOverride refuses to replace a role that someone else gave the service account.
func (e *accountEntry) checkOverride(n *notes) {
	role := e.found.Role()
	if role == "" || !e.changesRole() || e.Options.OverrideServiceAccounts {
		return
	}
	setByAddonctl := slices.Equal(e.found.Annotations.Managers[apis.RoleAnnotation], []string{state.FieldManager})
	isGone := e.mayNameOldRole() && e.snapshot.Roles.Get(policy.RoleName(role)).Absent()
	if !setByAddonctl && !isGone && !e.stacks.Holding(role).BelongsTo(e.id) {
		n.refuse(e.field, fmt.Sprintf("service account %s is annotated with %s, which addonctl did not give it", e.id, role),
			"add --override-existing-serviceaccounts to replace that, or keep it by setting attachRoleARN in place of the policies")
	}
}

// makerOf returns the entry under iam.serviceAccounts that makes a role by name in this plan, if there is one.
func (p *planner) makerOf(arn string) (maker apis.ServiceAccount, exists bool) {
	for _, entry := range p.Config.IAM.ServiceAccounts {
		if entry.RoleName == policy.RoleName(arn) && entry.MakesRole() && p.cluster.IAMARN("role/"+entry.RoleName) == arn {
			return entry, p.Options.covers(state.AccountOf(entry).ID())
		}
	}
	return maker, false
}
