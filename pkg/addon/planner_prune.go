package addon

import (
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/podidentity"
	"github.com/addonctl/addonctl/pkg/role"
)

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
	maps.Copy(removed, p.listedAndInstalled()) // if none of them claims an association, theirs all go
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
	isOthers := func(s *role.Stack) bool { return !p.config.Owns(s.Tags) }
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
