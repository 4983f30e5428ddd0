package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
)

// Progress lists, for each field that a change read, the values that the field goes through, as digests.
// The first is what it has now and the last is what it will have. A field that does not change has one.
type Progress map[string][]string

const stackPrefix, restartPrefix = "stack ", "restart "

// stackField is the field that holds a stack's role.
func stackField(name string) string { return stackPrefix + name }

func (p Progress) track(field string, states ...any) {
	digests := make([]string, len(states))
	for i, value := range states {
		digests[i] = values.Hash(value)
	}
	p[field] = slices.Compact(digests)
}

// extend adds a last value to a field.
func (p Progress) extend(field string, value any) {
	p[field] = slices.Compact(append(p[field], values.Hash(value)))
}

func (p Progress) trackIf(changes bool, field string, now, wanted any) {
	if !changes {
		wanted = now
	}
	p.track(field, now, wanted)
}

// changedSince returns the fields by which a change is neither a reviewed one, nor what is left of that after a killed run.
//
//	reviewed  now   changed
//	a         a     no
//	a         b     yes: someone has changed it
//	a b c     b c   no: it has got halfway
//	a b c     c     no: it is done
//	a b c     x c   yes: someone has changed it
//	a b c     a d   yes: it would now end elsewhere
func (p Progress) changedSince(reviewed Progress) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(field string) bool {
		now, was := p[field], reviewed[field]
		if len(now) > 1 {
			return len(was) > 1 && slices.Contains(was, now[0]) && was[len(was)-1] == now[len(now)-1]
		}
		// Any other field that needs no change is as the file says, and so as it was reviewed. A role can have more.
		mustMatch := len(was) == 1 || len(was) > 1 && strings.HasPrefix(field, stackPrefix)
		return !mustMatch || slices.Contains(was, now[0])
	})
}

// ChangedSinceSaved names what keeps a change that was planned again from being applied, or returns "".
// A saved plan allows only what was reviewed.
func (p *Plan) ChangedSinceSaved(change *Change) string {
	// A stale read mixes two states. The change then waits, and is planned and checked again before it writes.
	if steps, ok := change.Steps.(*AddonSteps); p.reviewed == nil || ok && steps.Busy && !steps.Before.Busy() {
		return ""
	}
	// Once an association has gone, the restart that it called for falls to its service account.
	fields := slices.DeleteFunc(change.progress.changedSince(p.reviewed[change.ID]), p.Saved.restarts)
	return strings.Join(fields, ", ")
}
