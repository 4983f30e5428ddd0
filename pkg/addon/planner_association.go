package addon

import (
	"fmt"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/podidentity"
)

func (p *planner) association(d *draft, e podidentity.Entry) {
	if e.Live != nil {
		d.change.RolesBefore = e.Live.Roles()
	}
	if p.isOwned(e.Live) {
		d.Refuse(e.Field, fmt.Sprintf("the association of %s belongs to add-on %s", e.Key(), e.Live.Owner()),
			"manage it through that add-on's podIdentityAssociations")
	}
	if p.options.Mode == Delete {
		p.deleteAssociation(d, e)
		return
	}
	if e.Live == nil && p.options.Mode == UpdateOnly {
		d.Refuse(e.Field, e.Key()+" has no association, and update podidentityassociation never creates one", "run create podidentityassociation, or update with no noun")
	}
	p.claim(d, e.Key(), e.Field, e.Live == nil)
	var owner map[string]string
	if p.options.Mode != CreateOnly || e.Live == nil {
		owner = p.withOwner(nil)
	}
	write := e.Plan(p.stacks, owner, &d.Draft)
	d.change.Association, d.change.RolesAfter = write, []string{write.Role.ARN, write.TargetRoleARN}
	if e.DeclaresRole() {
		d.stale = p.unbound(d)
	}
}

// isOwned is false of an association that outlived its add-on.
func (p *planner) isOwned(association *cluster.Association) bool {
	if association == nil {
		return false
	}
	owner := p.installed[association.Owner()]
	return owner != nil && owner.ARN == association.OwnerARN
}

// claim notes that a field wants a service account's one association.
func (p *planner) claim(d *draft, key, field string, isNew bool) {
	if other, taken := p.claimed[key]; taken {
		d.Refuse(field, fmt.Sprintf("%s can have one association, and %s asks for it too", key, other), "keep one of the two")
	}
	p.claimed[key] = field
	if isNew && !d.needsAgent && !p.agentRuns(p.config) {
		d.Refuse(field, "pod identity needs the add-on "+apis.PodIdentityAgent+", which is not running", "list it under addons")
	}
	d.needsAgent = d.needsAgent || isNew
}
