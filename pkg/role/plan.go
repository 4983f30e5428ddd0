package role

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/diff"
)

// Planner decides on one cluster's roles. It makes no call.
type Planner struct {
	*State
	// NewStackTags go on each stack that is created.
	NewStackTags map[string]string

	claimed map[string]bool
}

// Plan decides which role each subject of one add-on or association gets, and adds the work for it to a draft.
func (p *Planner) Plan(draft *Draft, requests ...Request) []Binding {
	bindings := make([]Binding, len(requests))
	for i, r := range requests {
		bindings[i] = decision{Planner: p, Request: r, draft: draft}.decide()
		stack := p.Holding(bindings[i].ARN)
		if stack != nil {
			bindings[i].Stack = stack.Name
		}
		if stack == nil || stack.BelongsTo(r.Owner()) {
			draft.secure(r, bindings[i].Stack, stack)
		}
	}
	p.suggest(requests, bindings, draft)
	return bindings
}

// decision is the planning of one request.
type decision struct {
	*Planner
	Request
	draft *Draft
}

func (d decision) decide() Binding {
	if d.Source == Own {
		d.checkOwnRole()
		return Binding{ARN: d.ARN}
	}
	stack := d.stackInUse()
	if d.onlyAmends() && (stack == nil || d.asksNothing()) {
		if !d.IRSA() && (d.Current == "" || d.Source == Listed) {
			d.draft.Refuse(d.Field, "has no role", "set roleARN, or name at least one policy")
		}
		d.checkUnreadRole()
		return Binding{ARN: d.Current}
	}
	name := ""
	if stack == nil {
		name, stack = d.stackByName()
	}
	switch {
	case stack == nil:
		return d.create(name)
	case !stack.BelongsTo(d.Owner()):
		d.refuseForeign(stack)
	case stack.Busy():
		d.draft.Busy = append(d.draft.Busy, stack)
		if stack.Role != nil && !stack.Dying() {
			d.checkReplaced(d.grantsFor(stack))
		}
	case stack.OnlyDeletable() || d.renames(stack):
		return d.recreate(stack)
	case stack.Role == nil:
		d.draft.Refuse(d.Field, fmt.Sprintf("stack %s is not as eksctl or addonctl left it: %v", stack.Name, stack.Unreadable),
			"manage it yourself, and name its role in the file by its ARN, "+stack.ARN)
	default:
		d.update(stack)
	}
	return Binding{ARN: stack.ARN, Stack: stack.Name}
}

// stackInUse finds the stack behind the subject's role, whatever its name,
// unless changing it would change another service account's role too.
func (d decision) stackInUse() *Stack {
	stack := d.Holding(d.Current)
	if !stack.BelongsTo(d.Owner()) {
		return nil
	}
	if slices.Contains(d.StackNames(d.Cluster.Name), stack.Name) || d.Source == Kept {
		return stack
	}
	if !stack.Serves(d.Subject) || d.sharedIn(stack) && (stack.Role == nil || d.wantedOf(stack).Digest() != stack.Role.Digest()) {
		return nil
	}
	return stack
}

// stackByName returns the subject's own stack or, failing that, a free name for one.
func (d decision) stackByName() (name string, stack *Stack) {
	names := d.StackNames(d.Cluster.Name)
	for _, name := range names {
		if d.stacks[name].BelongsTo(d.Owner()) {
			return name, d.stacks[name]
		}
	}
	name = names[0]
	if takenBySibling := d.claimed[name] || d.stacks[name] != nil && d.stacks[name].Subject != nil; takenBySibling {
		name = names[len(names)-1]
	}
	if d.claimed == nil {
		d.claimed = map[string]bool{}
	}
	d.claimed[name] = true
	return name, d.stacks[name]
}

func (d decision) renames(stack *Stack) bool {
	return d.Name != "" && stack.ARN != "" && d.Name != Name(stack.ARN)
}

func (d decision) create(name string) Binding {
	role := newRole(d.Request, d.Cluster).with(d.Grants)
	role.Boundary = d.boundaryOver(d.inheritedBoundary(name))
	tags := map[string]string{}
	for _, layer := range []map[string]string{d.NewStackTags, d.Tags, d.tags(d.Cluster.Name)} {
		maps.Copy(tags, layer)
	}
	d.draft.Add(diff.Line{Op: diff.Add, What: "role", Key: d.label(), To: "stack " + name, Note: namedNote(d.Name)})
	Grants{}.tell(&d.draft.Notes, role.Grants, d.label(), "")
	d.draft.Compare("boundary", d.label(), "", role.Boundary)

	d.checkProvider()
	d.checkNameIsFree(name)
	d.checkPolicies(Role{}, role)
	d.checkReplaced(role.Grants)
	d.checkNeeds(role.Grants)
	d.draft.Grant = append(d.draft.Grant, d.write(name, nil, role, tags))
	return Binding{Stack: name}
}

// inheritedBoundary is that of the role of ours that a new one takes over from, since an omitted boundary is kept.
func (d decision) inheritedBoundary(name string) string {
	predecessors := []*Stack{d.stacks[name], d.Holding(d.Replaces)}
	for _, arn := range d.Others {
		if d.IRSA() {
			predecessors = append(predecessors, d.Holding(arn))
		}
	}
	for _, stack := range predecessors {
		// A stack that never came to have a role may have failed for that very boundary.
		if stack.BelongsTo(d.Owner()) && stack.ARN != "" && stack.Role != nil && stack.Role.Boundary != "" {
			return stack.Role.Boundary
		}
	}
	return ""
}

func namedNote(name string) string {
	if name == "" {
		return ""
	}
	return "named " + name
}

func (d decision) recreate(stack *Stack) Binding {
	note := "it is " + string(stack.Status) + ", and is made again"
	switch {
	case !stack.OnlyDeletable() && (d.runsOn(stack) || d.Unsettled):
		d.draft.Refuse(d.Field+".roleName", fmt.Sprintf("is immutable while the role is in use: it cannot change from %s to %s", Name(stack.ARN), d.Name), apis.RemedyRenameRole)
	case !stack.OnlyDeletable():
		note = "unused, and made again under its new name"
	case d.runsOn(stack):
		d.draft.RefuseToClear(d.Field, stack, "it is in use", d.Cluster.Region)
	}
	d.draft.Clear = append(d.draft.Clear, stack)
	d.draft.Add(removal(stack, note))
	if d.Name == "" && stack.ARN != "" && stack.Role != nil {
		d.Name = stack.Role.Name
	}
	return d.create(stack.Name)
}

// grantsFor returns what an existing role should end up granting.
func (d decision) grantsFor(stack *Stack) Grants {
	switch {
	case d.Source == Listed:
		return d.Grants
	case d.Source == Recommended && (d.Upgrading || !stack.Holds(d.Current)):
		return stack.Role.With(d.Grants)
	}
	return stack.Role.Grants
}

func (d decision) wantedOf(stack *Stack) *Role {
	wanted := stack.Role.with(d.grantsFor(stack))
	wanted.Boundary = d.boundaryOver(stack.Role.Boundary)
	return wanted
}

func (d decision) boundaryOver(existing string) string {
	if d.Boundary == apis.None {
		return ""
	}
	return cmp.Or(d.Boundary, existing)
}

func (d decision) update(stack *Stack) {
	old, final := stack.Role, d.wantedOf(stack)

	// Pods that have yet to be replaced keep what they had.
	interim, removalNote := final, ""
	if oldPodsRemain := d.Unsettled || d.Upgrading && d.runsOn(stack) || d.sharedIn(stack); oldPodsRemain {
		both := final.with(old.alongside(final.Grants))
		if old.Boundary == "" {
			both.Boundary = ""
		}
		if both.Digest() != final.Digest() {
			interim, removalNote = both, "once the add-on is healthy"
		}
	}
	old.tell(&d.draft.Notes, final.Grants, d.label(), removalNote)
	d.draft.Compare("boundary", d.label(), old.Boundary, final.Boundary)
	changed := old.Digest() != interim.Digest()
	// A standalone association carries its own tags, so they alone are no cause to update its stack.
	var tags map[string]string
	if changed || d.Addon != "" {
		tags = d.draft.Tags("stack tag", stack.Tags, d.Tags)
	}

	before, writes := stack, len(d.draft.Grant)+len(d.draft.Revoke)
	if changed || len(tags) > 0 {
		d.draft.Grant = append(d.draft.Grant, d.write(stack.Name, stack, interim, tags))
		before = &Stack{Stack: stack.Stack, Subject: stack.Subject, ARN: stack.ARN, Role: interim}
	}
	if interim != final {
		d.draft.Revoke = append(d.draft.Revoke, d.write(stack.Name, before, final, nil))
	}
	d.checkExisting(stack, final, len(d.draft.Grant)+len(d.draft.Revoke) > writes)
}

func (d decision) write(name string, before *Stack, after *Role, tags map[string]string) Write {
	write := newWrite(name, before, after, tags)
	d.checkSize(after, write.Template, tags, before)
	return write
}
