package plan

import (
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
)

// Progress lists, for each field that a change read, the values that the field goes through, as digests.
// The first is what it has now and the last is what it will have. A field that does not change has one.
type Progress map[string][]string

const stackPrefix = "stack "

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

// continues reports whether a change is the same as a reviewed one, or is what is left of that after a killed run.
//
//	reviewed  now   result
//	a         a     yes
//	a         b     no: someone has changed it
//	a b c     b c   yes: it has got halfway
//	a b c     c     yes: it is done
//	a b c     x c   no: someone has changed it
//	a b c     a d   no: it would now end elsewhere
func (p Progress) continues(reviewed Progress) bool {
	for field, now := range p {
		was := reviewed[field]
		if len(now) == 1 {
			// Any other field that needs no change is as the file says, and so as it was reviewed. A role can have more.
			if (len(was) == 1 || len(was) > 1 && strings.HasPrefix(field, stackPrefix)) && !slices.Contains(was, now[0]) {
				return false
			}
		} else if len(was) < 2 || !slices.Contains(was, now[0]) || was[len(was)-1] != now[len(now)-1] {
			return false
		}
	}
	return true
}

// Allows reports whether a change that was planned again may be applied. A saved plan allows only what was reviewed.
func (p *Plan) Allows(change *Change) bool {
	// A stale read mixes two states. The change then waits, and is planned and checked again before it writes.
	if steps, ok := change.Steps.(*AddonSteps); ok && steps.Busy && !steps.Before.Busy() {
		return true
	}
	return p.reviewed == nil || change.progress.continues(p.reviewed[change.ID])
}
