package plan

import (
	"cmp"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// accountRemoval is a service account to delete or to take our annotation off, with its role. It may be gone already.
type accountRemoval struct {
	*accountEntry
	// runner is the add-on that may run as the service account, or nil.
	runner *state.Addon
}

func nameOnly(account state.Account) apis.ServiceAccount {
	return apis.ServiceAccount{Metadata: apis.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
}

func (p *planner) resolveAccountRemoval(entry apis.ServiceAccount, field string) {
	e := accountRemoval{accountEntry: p.newAccountEntry(entry, field)}
	hasStacks := p.wantStacksOf(e.subjects(), nil, required)
	if !e.resolveFound() || !hasStacks || !e.resolveRunner() || !e.resolveRemoval(e.found != nil, e.subjects(), nil, nil, required) {
		return
	}
	// A prune leaves a service account that has since been given a role in some other way.
	role := e.found.Role()
	if field == "" && role != "" && !p.stacks.Holding(role).BelongsTo(e.id) && !p.ownsAccount(e.found) {
		e.found = nil
	}
	scope, effect := accountScope(e.account), podEffect{}
	if write := e.write(); write != nil {
		_, unannotates := write.Annotations[apis.RoleAnnotation]
		effect.ChangesIdentity, effect.removes = write.Delete || unannotates, write.Delete
	}
	if effect.ChangesIdentity {
		scope.irsaRoles, effect.annotation = policy.KeysOf(role), new("")
	}
	if e.resolvePods(scope, effect, nil) {
		p.entries = append(p.entries, e)
	}
}

func (e *accountRemoval) resolveRunner() bool {
	if e.found == nil {
		return true
	}
	names, ready := e.snapshot.AddonNames.Require(e.needs, e.snapshot.Name)
	for _, name := range names {
		if !state.MayBeOfAddon(name, e.account.Namespace, e.account.Name) {
			continue
		}
		addon, ok := e.snapshot.Addons.Require(e.needs, name)
		ready = ready && ok
		if addon != nil && addon.MayRunAs(e.account) && (e.runner == nil || addon.IRSARole == e.found.Role()) {
			e.runner = addon
		}
	}
	return ready
}

// whyAccountStays says why a service account that bears eksctl's label is not deleted, or returns "".
func (e accountRemoval) whyAccountStays() string {
	_, isListed := e.listedAssociations[e.account]
	switch {
	case e.runner != nil:
		return "add-on " + e.runner.Name + " may run as it"
	case e.account == state.AWSNode:
		return "the cluster's networking runs as it"
	case isListed && e.Options.Mode != Delete, e.association != nil && !e.removes(e.association):
		return "a pod identity association names it"
	}
	return ""
}

// write returns nil if there is nothing of ours on the service account.
func (e accountRemoval) write() *state.AccountWrite {
	if e.found == nil {
		return nil
	}
	write := &state.AccountWrite{Account: e.account, Before: e.found, Labels: map[string]string{}, Annotations: map[string]string{}}
	if e.found.HasEksctlLabel() && e.whyAccountStays() == "" {
		write.Delete = true
		return write
	}
	if !e.found.HasEksctlLabel() {
		write.Labels, write.Annotations = cleared(e.found.Labels.Ours()), cleared(e.found.Annotations.Ours())
	}
	if e.found.Annotations.Values[apis.AnnotationOwner] != "" {
		write.Annotations[apis.AnnotationOwner] = ""
	}
	delete(write.Annotations, apis.RoleAnnotation)
	if e.found.RoleIsOurs() && (e.runner == nil || e.runner.IRSARole != e.found.Role()) {
		write.Annotations[apis.RoleAnnotation] = ""
	}
	if len(write.Labels)+len(write.Annotations) == 0 {
		return nil
	}
	return write
}

func cleared(fields map[string]string) map[string]string {
	empty := map[string]string{}
	for key := range fields {
		empty[key] = ""
	}
	return empty
}

func (e accountRemoval) build(d *draft) {
	write := e.write()
	d.Steps, d.rolesBefore = &ServiceAccountSteps{Write: write, isRemoval: true, AssociationCreated: cmp.Or(e.association, &state.Association{}).Created}, policy.KeysOf(e.found.Role())
	d.progress.track(whatServiceAccount, write != nil, false)
	switch {
	case e.denied != nil && e.Options.Mode == Delete:
		d.refuse(e.field, "service account "+e.id.String()+" has to be written in Kubernetes, but "+e.denied.Message, e.Options.RemedyAccountAccess())
	case e.denied != nil:
		e.warnOfUnreadAccounts(e.denied)
	case write == nil && len(e.oldStacks) == 0 && e.field != "":
		d.warn("it has no stack, and nothing of addonctl's or eksctl's is on such a service account")
	case write == nil:
	case write.Delete:
		d.show(Line{Op: OpRemove, What: whatServiceAccount, From: e.id.String()})
	default:
		e.showStripped(d, write)
	}
	if d.Pods.ChangesIdentity {
		d.showAccessLoss(func(pod state.Pod) bool { return pod.OnIRSA })
	}
}

func (e accountRemoval) showStripped(d *draft, write *state.AccountWrite) {
	if e.found.HasEksctlLabel() {
		d.warn("the service account stays, since %s", e.whyAccountStays())
	}
	d.showDiffering("label", e.found.Labels.Values, write.Labels)
	d.showDiffering("annotation", e.found.Annotations.Values, write.Annotations)
}
