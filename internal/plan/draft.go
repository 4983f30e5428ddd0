package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// maxTags is the limit of both EKS and CloudFormation.
const maxTags = 50

// draft is a change that is being built.
type draft struct {
	Change
	notes
	entry *entryBase
	// arn and tags are those that the add-on or association has after the switch, if it exists before and after.
	arn  string
	tags map[string]string
	// afterGrant is the stack of an entry that narrows its role, as the earlier steps leave it.
	afterGrant *state.Stack
	// grantTags are those that the earlier steps set. They are set again, since a stale read may lack them.
	grantTags map[string]string
}

func newDraft(e *entryBase) *draft {
	return &draft{entry: e, Change: Change{ID: e.id, Agent: e.agent, Pods: e.podSteps, mayChange: e.mayChange, progress: Progress{}, shared: e.shared}}
}

func (d *draft) finish() {
	for _, stack := range d.Roles.Busy {
		d.warn("stack %s is %s; update waits for that to end and then plans it again", stack.Name, stack.Status)
	}
	d.Diff, d.Warnings, d.Action = d.lines, slices.Concat(d.warnings, d.Roles.Kept), None
	if d.Steps.Writes() || !d.Roles.empty() || len(d.Pods.Restart) > 0 {
		d.Action = d.Steps.action()
	}
}

// keep warns of something that stays. Unlike other warnings, it is also shown if it first comes up when the change is planned again.
func (d *draft) keep(format string, args ...any) {
	d.Roles.Kept = append(d.Roles.Kept, fmt.Sprintf(format, args...))
}

// planTags shows and returns the wanted tags that differ from the live ones. holder names what has them.
func (d *draft) planTags(what, holder string, live, wanted map[string]string) map[string]string {
	differing := d.showDiffering(what, live, wanted)
	d.checkTagCount(holder, live, differing)
	d.progress.track("tags of "+holder, withoutOldStackTags(live), withoutOldStackTags(mergeTags(live, differing)))
	return differing
}

// showDiffering shows and returns the wanted tags, labels or annotations that differ from the live ones. "" means absent.
func (n *notes) showDiffering(what string, live, wanted map[string]string) map[string]string {
	differing := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if live[key] == wanted[key] {
			continue
		}
		differing[key] = wanted[key]
		line := lineBetween(what, key, live[key], wanted[key])
		if slices.ContainsFunc([]string{key, line.From, line.To}, values.LooksSecret) {
			line.From, line.To = "", values.Hidden
		}
		n.show(line)
	}
	return differing
}

func (d *draft) checkTagCount(holder string, live, added map[string]string) {
	if count := len(mergeTags(live, added)); count > maxTags && count > len(live) {
		d.refuse(d.entry.field+".tags", fmt.Sprintf("%s would have %d tags, and AWS allows %d", holder, count, maxTags), "use fewer tags")
	}
}

// iamTag is what IAM takes as a tag's key or value, which is less than EKS and CloudFormation do.
var iamTag = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+@-]*$`)

// checkRoleTags is for those of a stack, which reach its role.
func (d *draft) checkRoleTags(tags map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if iamTag.MatchString(key) && iamTag.MatchString(tags[key]) {
			continue
		}
		field := d.entry.field + ".tags." + key
		if d.entry.Config.Metadata.Tags[key] == tags[key] {
			field = "metadata.tags." + key
		}
		d.refuse(field, "tag "+key+" goes on a role, and IAM takes only letters, digits, spaces and _.:/=+-@", "take the other characters out")
	}
}

func withoutOldStackTags(tags map[string]string) map[string]string {
	tags = mergeTags(tags)
	maps.DeleteFunc(tags, func(key, _ string) bool { return state.IsOldStackTag(key) })
	return tags
}

// setProtection adds a step that switches a stack's termination protection.
func (d *draft) setProtection(stack *state.Stack, on bool) {
	d.Roles.Grant = append(d.Roles.Grant, StackWrite{Name: stack.Name, Before: stack, Protection: &on})
}

// tagStack adds a step that tags a stack and leaves its role as it is.
func (d *draft) tagStack(stack *state.Stack, tags map[string]string) {
	if !stack.Updatable() || stack.Role == nil || RoleIsGone(stack, d.entry.snapshot) {
		return
	}
	if differing := d.planTags("stack tag", "stack "+stack.Name, stack.Tags, tags); len(differing) > 0 {
		d.checkRoleTags(differing)
		d.Roles.Grant = append(d.Roles.Grant, newStackWrite(stack.Name, stack, stack.Role.WithGrants(stack.Role.Grants), differing))
	}
}

func newStackWrite(name string, before *state.Stack, after *policy.Role, tags map[string]string) StackWrite {
	return StackWrite{Name: name, Before: before, Role: after, Definition: cfn.Definition{Template: after.Template(name), NamedIAM: after.Name != "", Tags: tags}}
}

// roleLabel tells an add-on's roles apart in a plan.
func roleLabel(subject state.Subject) string {
	if subject.Owner.Kind != state.KindAddon {
		return ""
	}
	return cmp.Or(subject.ServiceAccount, string(subject.Method))
}
