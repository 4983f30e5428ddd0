package plan

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/apis"
)

// AgentNeed is what a change needs of the pod identity agent before it switches.
type AgentNeed int

// The needs, weakest first.
const (
	NoAgent AgentNeed = iota
	// AgentRunning is for a rollout of pods that are on pod identity. The agent may be updating.
	AgentRunning
	// AgentActive is for a move onto pod identity, which also waits for the agent's update.
	AgentActive
)

var agentID = state.AddonID(apis.PodIdentityAgent)

func (e *addonEntry) agentNeed() AgentNeed {
	if e.restartsOntoPodIdentity() {
		return AgentActive
	}
	if !e.sends() || e.id == agentID {
		return NoAgent
	}
	need := NoAgent
	if len(e.standaloneFields()) > 0 || e.hasLiveStandalone() {
		need = AgentRunning
	}
	for _, r := range e.roles {
		if r.isNewAssociation() {
			return AgentActive
		}
		if r.Method == policy.PodIdentity {
			need = AgentRunning
		}
	}
	return need
}

// hasLiveStandalone reports whether an association that is not the add-on's own gives its pods their role.
func (e *addonEntry) hasLiveStandalone() (found bool) {
	for _, account := range e.accounts {
		if e.live().Association(account) == nil {
			association, _ := e.snapshot.Associations.Want(e.needs, state.AssociationID(e.namespace(), account))
			found = found || association.Present
		}
	}
	return found
}

// resolveAgent sets what the entry needs of the agent. Auto Mode has one built in, but not on the nodes that run vpc-cni.
func (e *entryBase) resolveAgent(need AgentNeed, isForCNI bool) bool {
	if need == NoAgent || e.undo != nil { // a rollback goes ahead whatever the agent's state
		return true
	}
	agent, ok := e.snapshot.Addons.Require(e.needs, apis.PodIdentityAgent)
	if agent != nil || e.managesAgent() || !e.cluster.AutoMode || isForCNI {
		e.agent = need
	}
	return ok
}

// managesAgent reports whether the run installs the agent, or waits for it to be healthy.
func (p *planner) managesAgent() bool {
	return p.Options.coversKind(state.KindAddon) && p.Config.Lists(apis.PodIdentityAgent)
}

func (e *entryBase) checkAgent(n *notes) {
	if e.agent == NoAgent {
		return
	}
	agent := e.snapshot.Addons.Get(apis.PodIdentityAgent).Value
	staysFailed := e.Options.Mode == CreateOnly && agent != nil && agent.Status == types.AddonStatusUpdateFailed
	if e.managesAgent() && !staysFailed {
		return
	}
	const needs = "pod identity needs the add-on " + apis.PodIdentityAgent
	install := e.fieldOrFlag("list it under addons, and run update with no noun", "install it with create addon --name "+apis.PodIdentityAgent)
	switch {
	case agent == nil && e.cluster.AutoMode:
		n.refuse(e.field, needs+" on the nodes that run vpc-cni, which Auto Mode does not manage", install)
	case agent == nil:
		n.refuse(e.field, needs+", which is not installed", install)
	case !agent.Active() && (!agent.Busy() || agent.Status == types.AddonStatusDeleting):
		n.refuse(e.field, fmt.Sprintf("%s, which is %s", needs, agent.Status),
			"make it healthy first, or list it under addons and run update with no noun, which waits for it; --allow-degraded then accepts DEGRADED")
	}
}

// CanDeleteAgent returns the reasons why pods may still need the pod identity agent.
func CanDeleteAgent(users state.Fact[[]state.User]) (reasons []Reason) {
	if users.Denied != nil {
		return []Reason{{Code: Unreadable, Detail: users.Denied.Message}}
	}
	for _, user := range users.Value {
		if user.OnPodIdentity() {
			reasons = append(reasons, Reason{Code: InUse, User: user.ID})
		} else if user.UpdateUnfinished() {
			reasons = append(reasons, Reason{Code: UpdateUnfinished, User: user.ID})
		}
	}
	return reasons
}

// KeptAgentWarning is the warning that the agent is not pruned.
func KeptAgentWarning(reasons []Reason) string {
	return apis.PodIdentityAgent + " is no longer listed, but stays while associations need it: " + Explain(reasons)
}
