package apply

import (
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Guesses, in seconds, at how long AWS takes. They only decide what is started first.
const (
	stackLength   = 25
	rolloutLength = 50
	// vpc-cni is replaced node by node, and each pod waits for its network.
	cniLength = 85
)

// lengthOf guesses how long a change, and what waits for it, will take.
func (r *run) lengthOf(change *plan.Change) int {
	roles, length := change.Roles, 0
	for _, count := range []int{len(roles.DeleteFirst), len(roles.Grant), len(roles.Revoke) + len(roles.Retire)} {
		length += min(count, 1) * stackLength // those of one step go side by side
	}
	if steps, isAddon := change.Steps.(*plan.AddonSteps); isAddon && change.ID.Name == apis.VPCCNI {
		length += len(steps.Calls) * cniLength
	} else if isAddon {
		length += len(steps.Calls) * rolloutLength
	}
	if r.hasDependants[change.ID] || len(change.Pods.Restart) > 0 {
		length += rolloutLength
	}
	return length
}

// endsWithSwitch reports whether no work is known to wait for the change's switch.
func (t *task) endsWithSwitch() bool {
	roles := t.change.Roles
	return !t.hasDependants[t.change.ID] && len(roles.Revoke)+len(roles.Retire)+len(t.change.Pods.Restart) == 0 && roles.Narrow == nil
}
