package role

import (
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/diff"
)

// Binding is the role that a subject will have. ARN is "" until a new Stack has made it.
type Binding struct {
	ARN, Stack string
}

// NewRoleLabel names a role whose ARN is not known yet.
const NewRoleLabel = "the new role"

// Label names the role in a plan.
func (b Binding) Label() string {
	if b.ARN == "" && b.Stack != "" {
		return NewRoleLabel
	}
	return Label(b.ARN)
}

// Label names a role in a plan.
func Label(arn string) string { return arn[strings.Index(arn, ":role/")+1:] }

// Write creates a stack, or updates Before.
type Write struct {
	Name   string
	Before *Stack
	// Definition has no template if only Protection changes.
	cfn.Definition
	Protection *bool
}

func newWrite(name string, before *Stack, after *Role, tags map[string]string) Write {
	return Write{Name: name, Before: before, Definition: cfn.Definition{Template: after.render(name), NamedIAM: after.Name != "", Tags: tags}}
}

// Steps is the work on the roles of one add-on or association, in order.
type Steps struct {
	// Busy stacks must come to rest, and then all is planned again.
	Busy []*Stack
	// Clear are stacks in the way of new ones of the same name.
	Clear []*Stack
	Grant []Write
	// Adopted names the stacks whose roles are about to be bound, which must still stand then.
	Adopted []string
	// Revoke and Retire come only once the pods have moved on and are healthy.
	Revoke []Write
	Retire []*Stack
	// Kept says why each other stale stack stays.
	Kept []string
}

// Empty reports whether there is surely nothing to write.
func (s Steps) Empty() bool {
	return len(s.Busy)+len(s.Clear)+len(s.Grant)+len(s.Revoke)+len(s.Retire) == 0
}

// Draft collects the decisions for one add-on or association.
type Draft struct {
	diff.Notes
	Steps
	// Bound are the stacks whose roles stay in use.
	Bound []string

	// needed and wantsYAML are the grants that would mend some refusals, and the indexes of those.
	needed    map[Subject]Grants
	wantsYAML []int
}

// secure notes that a subject is to run on a stack's role. stack is nil if it is yet to be made.
func (d *Draft) secure(r Request, name string, stack *Stack) {
	if name == "" || slices.Contains(d.Bound, name) {
		return
	}
	d.Bound = append(d.Bound, name)
	isNewlyBound := stack == nil || !r.runsOn(stack)
	if isNewlyBound {
		d.Adopted = append(d.Adopted, name)
	}
	if stack == nil || stack.Protected || stack.Busy() || stack.OnlyDeletable() {
		return
	}
	// A run that set out to retire it took its protection off. One that eksctl made may never have had any.
	if isNewlyBound || stack.Tags[tagVersion] == formatVersion || stack.Tags[apis.AnnotationOwner] != "" {
		d.Add(diff.Line{Op: diff.Add, What: "termination protection", To: "stack " + name})
		d.Protect(stack, true)
	}
}

// Protect adds a step that switches a stack's termination protection.
func (d *Draft) Protect(stack *Stack, on bool) {
	d.Grant = append(d.Grant, Write{Name: stack.Name, Before: stack, Protection: &on})
}

// Tag adds a step that tags a stack and leaves its role as it is.
func (d *Draft) Tag(stack *Stack, tags map[string]string) {
	if tags = d.Tags("stack tag", stack.Tags, tags); len(tags) > 0 {
		d.Grant = append(d.Grant, newWrite(stack.Name, stack, stack.Role.with(stack.Role.Grants), tags))
	}
}

func removal(stack *Stack, note string) diff.Line {
	line := diff.Line{Op: diff.Remove, What: "role", Key: stack.Subject.label(), From: "stack " + stack.Name, Note: note}
	if stack.ARN != "" {
		line.Risk = diff.RoleDeletion
	}
	return line
}
