package plan

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// order says which changes must wait for which.
func (p *planner) order(drafts []*draft) {
	addons := map[string]*draft{}
	// underIAM are the associations and service accounts that are written.
	var underIAM []state.ID
	writes := map[state.ID]bool{}
	for i, d := range drafts {
		switch p.entries[i].(type) {
		case *addonEntry:
			addons[d.ID.Name] = d
		case *associationEntry, *accountEntry:
			if d.Action != None {
				underIAM = append(underIAM, d.ID)
			}
		}
		writes[d.ID] = d.Action != None
	}
	chain := slices.DeleteFunc(p.Config.Order(), func(name string) bool { return addons[name] == nil })
	for i, d := range drafts {
		if agent := addons[apis.PodIdentityAgent]; agent != nil && waitsForAgent(d.Agent, agent.Steps.(*AddonSteps)) {
			d.DependsOn = append(d.DependsOn, agentID)
		}
		switch e := p.entries[i].(type) {
		case *addonEntry:
			for _, name := range slices.Concat(chain[:max(slices.Index(chain, e.Name), 0)], installedFirst(e.Name, addons)) {
				d.DependsOn = append(d.DependsOn, state.AddonID(name))
			}
			d.DependsOn = append(d.DependsOn, slices.DeleteFunc(slices.Clone(underIAM), func(id state.ID) bool { return !e.mayRunAs(id) })...)
		case addonRemoval:
			if d.ID == agentID {
				d.DependsOn = othersThatMayChange(drafts, d)
			}
		case *associationEntry, associationRemoval: // the service account is ready before its association comes or goes
			if account := d.ID.Account(); p.accounts[account] != nil && writes[account.ID()] {
				d.DependsOn = append(d.DependsOn, account.ID())
			}
		case accountRemoval: // the annotation goes only once what replaces it is there
			for _, addon := range p.addons {
				if writes[addon.id] && addon.mayRunAs(d.ID) {
					d.DependsOn = append(d.DependsOn, addon.id)
				}
			}
			if association := d.ID.Account().AssociationID(); writes[association] {
				d.DependsOn = append(d.DependsOn, association)
			}
		}
		slices.SortFunc(d.DependsOn, state.Compare)
		d.DependsOn = slices.Compact(d.DependsOn)
	}
	p.checkOrder(chain, drafts)
}

func waitsForAgent(need AgentNeed, agent *AddonSteps) bool {
	if need == NoAgent {
		return false
	}
	isRunning := agent.Before.Active() || agent.Before != nil && agent.Before.Status == types.AddonStatusUpdating
	return !isRunning || need == AgentActive && (agent.Busy || len(agent.Calls) > 0)
}

// installedFirst returns the add-ons whose install has to end before another add-on's pods can start.
func installedFirst(name string, addons map[string]*draft) (first []string) {
	if name != apis.VPCCNI && name != apis.PodIdentityAgent && name != apis.KubeProxy {
		first = append(first, apis.VPCCNI)
	}
	if name == adot {
		first = append(first, certManager)
	}
	return slices.DeleteFunc(first, func(name string) bool {
		if addons[name] == nil {
			return true
		}
		steps := addons[name].Steps.(*AddonSteps)
		return !steps.Install && (steps.Before == nil || steps.Before.Status != types.AddonStatusCreating)
	})
}

// mayRunAs reports whether the add-on's pods may use a service account.
// In a namespace of its own, any may be theirs.
func (e *addonEntry) mayRunAs(account state.ID) bool {
	if e.id == agentID || e.isUnknown() || account.Namespace != e.namespace() {
		return false
	}
	return account.Namespace != state.KubeSystem || account.Name == e.Name || slices.Contains(e.accounts, account.Name)
}

func othersThatMayChange(drafts []*draft, self *draft) (ids []state.ID) {
	for _, d := range drafts {
		if d != self && d.mayChange {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

// checkOrder refuses an order annotation that makes a change wait for itself.
func (p *planner) checkOrder(chain []string, drafts []*draft) {
	dependsOn := map[state.ID][]state.ID{}
	for _, d := range drafts {
		dependsOn[d.ID] = d.DependsOn
	}
	for _, name := range chain {
		if id := state.AddonID(name); reaches(dependsOn, id, id, map[state.ID]bool{}) {
			p.refuse(apis.AnnotationField(apis.AnnotationOrder), "this order puts "+name+" ahead of an add-on that must go before it",
				"the pod identity agent goes before what moves onto pod identity, a new vpc-cni before the rest, and a new cert-manager before adot")
			return
		}
	}
}

func reaches(dependsOn map[state.ID][]state.ID, from, to state.ID, visited map[state.ID]bool) bool {
	if visited[from] {
		return false
	}
	visited[from] = true
	return slices.ContainsFunc(dependsOn[from], func(next state.ID) bool { return next == to || reaches(dependsOn, next, to, visited) })
}
