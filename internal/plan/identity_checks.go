package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/pkg/apis"
)

// checkIdentity refuses an identity that EKS would reject, or that the entry does not make clear.
func (e *addonEntry) checkIdentity(n *notes) {
	target := e.route.target()
	switch e.identity {
	case irsaOverAssociations:
		n.refuse(e.field+"."+e.IRSAField(), e.Name+" uses pod identity, and cannot use IRSA as well",
			"to move it back to IRSA, add podIdentityAssociations: [] to its entry in a file")
	case unmentionedAssociations:
		n.refuse(e.field, e.Name+" has pod identity associations, and the file does not say what becomes of them",
			"set podIdentityAssociations: [] to remove them, or keep them by adding these fields to the entry:")
		n.addExample(apis.Addon{Name: e.Name, PodIdentityAssociations: DescribeAddon(e.live(), noStack).PodIdentityAssociations})
	case irsaOnly:
		if fields := e.standaloneFields(); len(fields) > 0 && e.IRSAField() != "" {
			n.refuse(e.field+"."+e.IRSAField(), "asks for IRSA, but "+fields[0]+" gives the same service account pod identity, which would win", "keep one of the two")
		}
	case listedAssociations:
		e.checkListedAssociations(n)
	case implicitIdentity:
		e.warnOfNoRole(n)
	case keptIdentity:
		if e.UseDefaultPodIdentityAssociations && e.listing.NeedsIAM[target] {
			n.refuse(e.field+".useDefaultPodIdentityAssociations",
				fmt.Sprintf("%s %s needs IAM, but AWS lists no default associations for it", e.Name, target), "use a newer version, or IRSA")
		} else if e.UseDefaultPodIdentityAssociations {
			n.warn("AWS lists no default associations for it and it needs no IAM, so useDefaultPodIdentityAssociations does nothing")
		}
	}
	for _, r := range e.roles {
		if r.Method == policy.PodIdentity {
			e.checkAssociationIsFree(n, r)
		}
	}
	if len(e.live().Roles()) > 0 && len(e.roles) == 0 && e.listing.NeedsIAM[target] {
		n.warn("it needs IAM and is left with no role, so its pods will use the node's")
	}
	e.checkAgent(n)
}

func (e *addonEntry) warnOfNoRole(n *notes) {
	const remedy = "its pods will use the node's role, unless you set useDefaultPodIdentityAssociations or name policies"
	switch _, hasDefault := defaultIRSA(e.Name, e.cluster); {
	case len(e.roles) > 0 || e.hasRoleElsewhere():
	case hasDefault && e.provider().Denied != nil:
		n.warn("it needs IAM, and gets no default IRSA role because %v; %s", e.provider().Denied, remedy)
	case hasDefault:
		n.warn("it needs IAM, and the cluster has no OIDC provider for a default IRSA role: %s", remedy)
	case e.listing.NeedsIAM[e.route.target()]:
		n.warn("it needs IAM, and none is named: %s", remedy)
	}
}

func (e *addonEntry) checkListedAssociations(n *notes) {
	target := e.route.target()
	supported := e.podAccounts(target)
	// For a withdrawn version with no fallback, nothing is known.
	checksAccounts := e.movesPods() && (len(supported) > 0 || e.ownRelease(target) != nil)
	for i, association := range e.PodIdentityAssociations {
		field, account := apis.AssociationField(e.field, i), association.ServiceAccountName
		switch {
		case !checksAccounts || slices.Contains(supported, account):
		case len(supported) == 0:
			n.refuse(field+".serviceAccountName", fmt.Sprintf("%s %s does not support pod identity", e.Name, target),
				"use a version that does, or IRSA, or list the service account under iam.podIdentityAssociations")
		default:
			n.refuse(field+".serviceAccountName", fmt.Sprintf("%s does not use a service account %s", e.Name, account), suggest.Remedy(account, supported))
		}
		if actual := e.roles[i].pods.Namespace; association.Namespace != "" && association.Namespace != actual {
			n.refuse(field+".namespace", fmt.Sprintf("%s runs in %s, not %s", e.Name, actual, association.Namespace), "correct it, or leave it out")
		}
	}
}

func (e *addonEntry) checkAssociationIsFree(n *notes, r *roleRequest) {
	id := r.associationID()
	e.claimAssociation(n, id, r.field)
	if r.current != "" {
		return
	}
	taken := e.snapshot.Associations.Get(id).Value
	if taken == nil || taken.BelongsTo(e.found) {
		return
	}
	remedy := "leave it standalone. Or delete it, though its pods then have no role until the next update; " + e.cluster.HowToDelete(id)
	if e.stacks.Holding(r.arn).BelongsTo(id) {
		remedy = "leave it standalone, or give the entry policies in place of that role, since deleting the association deletes its role"
	}
	n.refuse(r.field, fmt.Sprintf("%s already has association %s, and an add-on cannot adopt one", id, taken.EKSID), remedy)
}

// claimAssociation refuses a second field that asks for a service account's association.
func (p *planner) claimAssociation(n *notes, id state.ID, field string) {
	if other, taken := p.associationFields[id]; taken {
		n.refuse(field, fmt.Sprintf("%s can have one association, and %s asks for it too", id, other), "keep one of the two")
	}
	p.associationFields[id] = field
}

func (e *addonEntry) showBindings(n *notes, irsa Binding, pods map[string]Binding) {
	current := e.live().PodRoles()
	n.showChange("IRSA", "", policy.ShortARN(e.live().IRSARole), irsa.label())
	accounts := slices.AppendSeq(slices.Collect(maps.Keys(current)), maps.Keys(pods))
	slices.Sort(accounts)
	for _, account := range slices.Compact(accounts) {
		n.showChange("association", account, policy.ShortARN(current[account]), pods[account].label())
	}
}
