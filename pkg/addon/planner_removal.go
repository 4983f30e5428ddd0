package addon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
)

const forceOrPreserve = "add --preserve to leave its pods running, or --force to remove them"

func (p *planner) deleteAddon(d *draft, e *entry) {
	insists := p.options.Force || p.options.Preserve || e.found == nil
	if e.found == nil && len(p.roles.StacksOf(e.Name)) == 0 && e.checkKnown(&d.Notes) {
		d.Warn("it is not installed")
	}
	// A file lists these for keeping them up to date; deleting one takes naming it.
	if apis.IsCore(e.Name) && p.config.FromFile() && !insists {
		d.Refuse(e.field, "the cluster's networking depends on "+e.Name, forceOrPreserve)
	}
	p.removeAddon(d, e.Name, e.found)
	if e.Name == apis.PodIdentityAgent && !insists {
		if user := p.agentUser(d, p.deleted()); user != "" {
			d.Refuse(e.field, fmt.Sprintf("the association of %s needs %s", user, e.Name), forceOrPreserve)
		}
	}
}

// deleted names all that a delete command removes.
func (p *planner) deleted() map[string]bool {
	names := map[string]bool{}
	for _, addon := range p.config.Addons {
		names[addon.Name] = true
	}
	for _, association := range p.config.IAM.PodIdentityAssociations {
		names[association.Key()] = true
	}
	return names
}

// agentUser returns an association that will still need the agent, or "". It makes the agent wait for those that go.
func (p *planner) agentUser(agent *draft, removed map[string]bool) string {
	for _, key := range slices.Sorted(maps.Keys(p.everyAssociation)) {
		holder := p.everyAssociation[key].Owner()
		if !removed[holder] {
			holder = key
		}
		if !removed[holder] {
			return key
		}
		agent.change.DependsOn = append(agent.change.DependsOn, holder)
	}
	return ""
}

// removeAddon deletes an add-on, which may be gone already, and then its roles.
//
// Pods that outlive their add-on go on using its IRSA role, and EKS no longer
// shows that. So termination protection records the intent: it comes off before
// a real delete and stays on for a preserving one, which tells a later run
// whether an IRSA role without its add-on is a leftover or in use.
func (p *planner) removeAddon(d *draft, name string, live *cluster.Addon) {
	d.change.Addon = &Steps{Before: live, Delete: true, Preserve: p.options.Preserve}
	present := live != nil && live.Status != types.AddonStatusDeleting
	if live != nil {
		d.Compare("version", "", string(live.Version), "")
		d.change.RolesBefore, d.change.Unsettled = live.Roles(), role.MayHideRole(live)
	}
	if p.options.Preserve {
		d.change.RolesAfter = d.change.RolesBefore
	}
	for _, stack := range p.roles.StacksOf(name) {
		hidesUsers := stack.Subject.IRSA() && stack.ARN != ""
		switch {
		case p.options.Preserve:
			if present && hidesUsers && !stack.Protected {
				d.Protect(stack, true)
			}
		case !present && hidesUsers && stack.Protected:
			d.PlanRetirement(stack, "the add-on was removed without it, so its pods may have been preserved; delete the stack yourself if they are gone")
		default:
			d.stale = append(d.stale, stack)
		}
	}
}

func (p *planner) deleteAssociation(d *draft, e podidentity.Entry) {
	d.change.Association, d.stale = e.PlanDelete(&d.Draft), p.unbound(d)
	if e.Live == nil && len(d.stale) == 0 {
		d.Warn("it does not exist")
	}
}

// prune removes what bears the file's owner and is no longer listed, in the sections that the file has.
func (p *planner) prune() {
	if !p.options.Prune {
		return
	}
	if p.stacksDenied {
		p.notes.Warn("stacks may not be listed, so pruning leaves every role")
	}
	removed := map[string]bool{}
	for _, live := range p.unlistedAssociations {
		d := p.begin(KindAssociation, live.Key(), "")
		d.change.RolesBefore, removed[live.Key()] = live.Roles(), true
		p.deleteAssociation(d, podidentity.Entry{Association: apis.Association{Namespace: live.Namespace, ServiceAccountName: live.ServiceAccount}, Live: live})
		p.markPruned(d)
	}
	var agent *cluster.Addon
	for _, live := range p.unlistedAddons {
		switch {
		case apis.IsCore(live.Name):
			p.notes.Warn("%s is no longer listed, but is never pruned", live.Name)
		case live.Name == apis.PodIdentityAgent:
			agent = live
		default:
			d := p.begin(KindAddon, live.Name, "")
			removed[live.Name] = true
			p.removeAddon(d, live.Name, live)
			p.markPruned(d)
		}
	}
	if agent != nil {
		p.pruneAgent(agent, removed)
	}
	p.pruneLeftovers()
}

func (p *planner) pruneAgent(live *cluster.Addon, removed map[string]bool) {
	d := &draft{change: Change{Kind: KindAddon, Name: live.Name}}
	if p.options.only == "" && (len(p.claimed) > 0 || p.agentUser(d, removed) != "") {
		p.notes.Warn("%s is no longer listed, but stays while associations need it", live.Name)
		return
	}
	p.removeAddon(d, live.Name, live)
	p.drafts = append(p.drafts, d)
}

// markPruned puts the owner on a stack that lacks it, which lets the next run find it if this one is killed.
func (p *planner) markPruned(d *draft) {
	for _, stack := range d.stale {
		if stack.Updatable() && stack.Role != nil {
			d.Tag(stack, p.withOwner(nil))
		}
	}
}

// pruneLeftovers finds the stacks of what an earlier run pruned.
func (p *planner) pruneLeftovers() {
	planned := map[string]bool{}
	for _, d := range p.drafts {
		planned[d.change.Name] = true
	}
	isOthers := func(s *role.Stack) bool {
		return s.Tags[apis.AnnotationOwner] != p.config.Annotation(apis.AnnotationOwner)
	}
	for _, owner := range p.roles.Owners() {
		if planned[owner] || !p.options.covers(owner) || slices.ContainsFunc(p.roles.StacksOf(owner), isOthers) {
			continue
		}
		namespace, account, isAssociation := strings.Cut(owner, "/")
		switch {
		case isAssociation && p.config.IAM.PodIdentityAssociations != nil && p.everyAssociation[owner] == nil:
			p.deleteAssociation(p.begin(KindAssociation, owner, ""), podidentity.Entry{Association: apis.Association{Namespace: namespace, ServiceAccountName: account}})
		case !isAssociation && p.config.Addons != nil && !slices.Contains(p.everyAddon, owner) && !apis.IsCore(owner):
			p.removeAddon(p.begin(KindAddon, owner, ""), owner, nil)
		}
	}
}
