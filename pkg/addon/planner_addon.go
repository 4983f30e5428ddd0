package addon

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/diff"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/version"
)

// bindings are the roles that an add-on's pods are given.
type bindings struct {
	irsa role.Binding
	pods map[string]role.Binding
}

func (p *planner) addon(d *draft, e *entry) {
	steps := &Steps{Before: e.found}
	d.change.Addon = steps
	if !e.checkKnown(&d.Notes) {
		return
	}
	e.check(&d.Notes)
	live, route := e.live(), e.route(&d.Notes)
	texts := e.planValues(route, &d.Notes)
	wanted := p.bind(d, e, route.target())
	movesIRSA, movesPods := wanted.tell(&d.Notes, e)
	if movesPods && len(wanted.pods) > 0 {
		e.checkAccounts(&d.Notes, route.target())
	}
	if len(live.Roles()) > 0 && len(d.change.RolesAfter) == 0 && e.listing.NeedsIAM[route.target()] {
		d.Warn("it needs IAM and is left with no role, so its pods will use the node's")
	}
	if e.leftAlone() {
		d.Warn("it is installed already, at %s, and is left alone; update changes it", live.Version)
	} else {
		steps.Tags = d.Tags("tag", live.Tags, p.withOwner(e.Tags))
		d.CheckTagCount(e.field+".tags", "add-on", live.Tags, steps.Tags)
	}

	steps.Target, steps.Install = route.target(), e.installs()
	steps.MovesIdentity = movesIRSA || movesPods || len(d.Grant)+len(d.Revoke) > 0
	differs := route.target() != live.Version || e.valuesDiffer() || movesIRSA || movesPods
	if differs || e.resends() {
		// Sending the list again restarts the pods, which is what a retry is for.
		sendsPods := movesPods || e.resends() && len(wanted.pods) > 0 && (e.installs() || e.DeclaresIdentity())
		steps.Calls = e.calls(route, texts, wanted, sendsPods)
		steps.ResolveConflicts = e.resolveConflicts()
	}
	if e.installs() {
		steps.Namespace = e.customNamespace()
		for key, value := range live.Tags { // those of a failed install are kept too
			if steps.Tags[key] == "" && !apis.IsReservedTag(key) {
				steps.Tags[key] = value
			}
		}
		d.Compare("namespace", "", live.Namespace, e.namespace())
	} else {
		steps.Earlier = p.earlier(e, d, steps.MovesIdentity)
	}
	if !differs && e.resends() {
		d.Add(diff.Line{Op: diff.Change, What: "rollout", To: "again", Note: e.whyResent()})
	}
	if e.DeclaresIdentity() {
		d.stale = p.unbound(d)
	}
	d.change.RolesBefore, d.change.Unsettled = live.Roles(), role.MayHideRole(e.found)
}

func (p *planner) bind(d *draft, e *entry, target version.Version) bindings {
	wanted := bindings{pods: map[string]role.Binding{}}
	requests := e.identity(target, &d.Notes)
	for i, binding := range p.stacks.Plan(&d.Draft, requests...) {
		request := requests[i]
		d.change.RolesAfter = append(d.change.RolesAfter, binding.ARN)
		if request.IRSA() {
			wanted.irsa = binding
			e.checkUnshadowed(&d.Notes, request)
			continue
		}
		wanted.pods[request.ServiceAccount] = binding
		key := request.Namespace + "/" + request.ServiceAccount
		p.claim(d, key, request.Field, request.Current == "")
		taken := p.associations[key]
		if request.Current == "" && taken != nil && (e.found == nil || taken.OwnerARN != e.found.ARN) {
			d.Refuse(request.Field, fmt.Sprintf("%s already has association %s, and an add-on cannot adopt one", key, taken.ID),
				fmt.Sprintf("leave it standalone, or run: addonctl delete podidentityassociation --cluster %s --region %s --association-id %s",
					p.cluster.Name, p.cluster.Region, taken.ID))
		}
	}
	e.checkNamespaces(&d.Notes)
	return wanted
}

// tell adds a line for each binding that differs.
func (b bindings) tell(notes *diff.Notes, e *entry) (movesIRSA, movesPods bool) {
	has := podRoles(e.live())
	movesIRSA = notes.Compare("IRSA", "", role.Label(e.live().IRSARole), b.irsa.Label())
	accounts := slices.AppendSeq(slices.Collect(maps.Keys(has)), maps.Keys(b.pods))
	slices.Sort(accounts)
	for _, account := range slices.Compact(accounts) {
		movesPods = notes.Compare("association", account, role.Label(has[account]), b.pods[account].Label()) || movesPods
	}
	return movesIRSA, movesPods
}

func (e *entry) checkAccounts(notes *diff.Notes, target version.Version) {
	supported := e.podAccounts(target)
	if len(supported) == 0 && e.releases[target] == nil {
		return // the version was withdrawn, and nothing stands in for it
	}
	for i, association := range e.PodIdentityAssociations {
		field, account := apis.AssociationField(e.field, i)+".serviceAccountName", association.ServiceAccountName
		switch {
		case slices.Contains(supported, account):
		case len(supported) == 0:
			notes.Refuse(field, fmt.Sprintf("%s %s does not support pod identity", e.Name, target), "use a version that does, or IRSA")
		default:
			notes.Refuse(field, fmt.Sprintf("%s does not use a service account %s", e.Name, account), suggest.Remedy(account, supported))
		}
	}
}

// checkUnshadowed refuses IRSA for a service account that the file also gives an association, which would win.
func (e *entry) checkUnshadowed(notes *diff.Notes, irsa role.Request) {
	for i, a := range e.config.IAM.PodIdentityAssociations {
		if e.IRSAField() != "" && a.Namespace == irsa.Namespace && slices.Contains(irsa.Accounts, a.ServiceAccountName) {
			notes.Refuse(irsa.Field, fmt.Sprintf("asks for IRSA, but %s gives %s pod identity", apis.AssociationField("iam", i), a.Key()), "keep one of the two")
		}
	}
}

func (e *entry) checkNamespaces(notes *diff.Notes) {
	for i, association := range e.PodIdentityAssociations {
		actual := e.namespace()
		if live := e.live().Association(association.ServiceAccountName); live != nil {
			actual = live.Namespace
		}
		if association.Namespace != "" && association.Namespace != actual {
			notes.Refuse(apis.AssociationField(e.field, i)+".namespace",
				fmt.Sprintf("%s runs in %s, not %s", e.Name, actual, association.Namespace), "correct it, or leave it out")
		}
	}
}

// calls makes one request for each stop. The identity moves at the first stop
// that supports it, since a version on the way may already need the new role.
func (e *entry) calls(route route, texts []string, wanted bindings, sendsPods bool) []Call {
	calls, moved := make([]Call, len(route)), false
	for i, stop := range route {
		calls[i] = Call{Values: texts[i], IRSA: role.Binding{ARN: e.live().IRSARole}}
		if e.listing.Has(stop) { // EKS may refuse a withdrawn version even if it is installed
			calls[i].Version = stop
		}
		if !moved && (stop == route.target() || len(wanted.pods) == 0 || len(e.podAccounts(stop)) > 0) {
			if moved = true; sendsPods {
				calls[i].Pods = wanted.pods
			}
		}
		if moved {
			calls[i].IRSA = wanted.irsa
		}
	}
	return calls
}

func (e *entry) resolveConflicts() string {
	if e.options.Force {
		return "OVERWRITE"
	}
	return strings.ToUpper(e.ResolveConflicts)
}

// customNamespace is "" for the default one, since not every add-on takes the field.
func (e *entry) customNamespace() string {
	if namespace := cmp.Or(e.NamespaceConfig.Namespace, e.live().Namespace); namespace != e.listing.Namespace {
		return namespace
	}
	return ""
}

func (e *entry) whyResent() string {
	if e.options.Force {
		return "--force"
	}
	return "it is " + string(e.found.Status)
}
