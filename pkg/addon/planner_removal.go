package addon

import (
	"fmt"
	"maps"
	"slices"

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
	names := p.listedAndInstalled()
	for _, association := range p.config.IAM.PodIdentityAssociations {
		names[association.Key()] = true
	}
	return names
}

func (p *planner) listedAndInstalled() map[string]bool {
	names := map[string]bool{}
	for _, e := range p.addons {
		names[e.Name] = e.found != nil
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
		p.preserve(d, live)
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

// preserve marks an IRSA role that was made for another add-on, whose protection cannot speak for these pods.
func (p *planner) preserve(d *draft, live *cluster.Addon) {
	if live == nil {
		return
	}
	if live.Status == types.AddonStatusDeleting {
		d.Warn("a delete is already under way, and --preserve cannot change whether that one keeps the pods")
	} else if stack := p.roles.Holding(live.IRSARole); stack != nil && !stack.BelongsTo(live.Name) && stack.Updatable() && stack.Role != nil {
		d.Tag(stack, map[string]string{role.TagPreserved: live.Name})
	}
}

func (p *planner) deleteAssociation(d *draft, e podidentity.Entry) {
	d.change.Association, d.stale = e.PlanDelete(&d.Draft), p.unbound(d)
	if e.Live == nil && len(d.stale) == 0 {
		d.Warn("it does not exist")
	}
}
