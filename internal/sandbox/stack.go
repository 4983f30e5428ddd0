package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	reviewInProgress         = "REVIEW_IN_PROGRESS"
	createInProgress         = "CREATE_IN_PROGRESS"
	createComplete           = "CREATE_COMPLETE"
	rollbackInProgress       = "ROLLBACK_IN_PROGRESS"
	rollbackComplete         = "ROLLBACK_COMPLETE"
	updateStackInProgress    = "UPDATE_IN_PROGRESS"
	updateCleanupInProgress  = "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"
	updateComplete           = "UPDATE_COMPLETE"
	updateRollbackInProgress = "UPDATE_ROLLBACK_IN_PROGRESS"
	deleteInProgress         = "DELETE_IN_PROGRESS"
	deleteComplete           = "DELETE_COMPLETE"
)

// Stack is a CloudFormation stack. To add one, Name and Template are needed.
type Stack struct {
	Name string
	// Status is CREATE_COMPLETE if empty. Work that it says is in progress ends
	// in its time, unless Stuck. A stack whose creation failed or has yet to end has no role.
	Status    string
	Stuck     bool
	Template  string // resources other than IAM roles and policies are ignored
	Tags      map[string]string
	Protected bool
	// ChangeSets names those that have not been executed. One that is added
	// by name is available, and would leave the template as it is.
	ChangeSets []string
	ID         string // set by the account
	RoleARN    string // set by the account: the ARN of its first role, if any
}

type stack struct {
	operations
	account        *Account
	name, id       string
	status, reason string
	template       *template // as submitted
	deployed       *deployment
	tags           map[string]string
	capabilities   []string
	protected      bool
	onFailure      string
	token          string       // of the latest operation
	creationToken  string       // of CreateStack
	changeSets     []*changeSet // oldest first
	lastExecuted   *changeSet
	events         []eventView // oldest first
	stale          staleView[stackView]
	staleReads     int
	createdAt      time.Time
	updatedAt      *time.Time
}

// AddStack adds a stack with its roles, and returns it as it then is.
func (a *Account) AddStack(spec Stack) Stack {
	a.lock()
	defer a.unlock()
	if spec.Name == "" || a.stacks[spec.Name] != nil {
		misuse("a stack needs a name of its own, not %q", spec.Name)
	}
	s := a.newStack(spec.Name)
	parsed, err := parseTemplate(spec.Template)
	if err != nil {
		misuse("stack %s: %v", spec.Name, err)
	}
	s.register()
	s.template, s.tags, s.capabilities = parsed, cloneTags(spec.Tags), []string{capabilityFor(parsed)}
	spec.Status = cmp.Or(spec.Status, createComplete)
	neverCreated := strings.HasPrefix(spec.Status, "ROLLBACK_") ||
		slices.Contains([]string{reviewInProgress, createInProgress, statusCreateFailed, deleteComplete}, spec.Status)
	if !neverCreated {
		if _, failure := s.apply(parsed, s.tags); failure != nil {
			misuse("stack %s: %s", spec.Name, failure.reason)
		}
	}
	s.assign(spec)
	s.enter(spec.Status, spec.Stuck)
	if spec.Status != createInProgress {
		s.createdAt = s.createdAt.AddDate(0, 0, -1)
	}
	return s.snapshot()
}

// EditStack changes a stack's status, tags, protection or change sets, as somebody else might have.
func (a *Account) EditStack(name string, edit func(*Stack)) {
	spec, ok := a.Stacks()[name]
	if !ok {
		misuse("no stack %s", name)
	}
	status := spec.Status
	edit(&spec)
	a.lock()
	defer a.unlock()
	s := a.stacks[spec.ID]
	s.assign(spec)
	if spec.Status != status || spec.Stuck {
		s.enter(spec.Status, spec.Stuck)
	}
}

// Stacks returns the stacks that have not been deleted, by name.
func (a *Account) Stacks() map[string]Stack {
	a.lock()
	defer a.unlock()
	all := map[string]Stack{}
	for _, s := range a.stackOrder {
		if s.status != deleteComplete {
			all[s.name] = s.snapshot()
		}
	}
	return all
}

// newStack returns a stack that the account does not know until it is registered.
func (a *Account) newStack(name string) *stack {
	path := "stack/" + name
	return &stack{
		account: a, name: name, id: a.arn(serviceCloudFormation, path+"/"+a.newID(path).String()),
		status: reviewInProgress, template: &template{}, deployed: &deployment{template: &template{}}, createdAt: a.clock.stamp(),
	}
}

func (s *stack) register() {
	s.account.stacks[s.name], s.account.stacks[s.id] = s, s
	s.account.stackOrder = append(s.account.stackOrder, s)
}

func (s *stack) assign(spec Stack) {
	s.tags, s.protected = cloneTags(spec.Tags), spec.Protected
	s.dropChangeSets(func(cs *changeSet) bool { return !cs.executed() && !slices.Contains(spec.ChangeSets, cs.name) })
	for _, name := range spec.ChangeSets {
		if s.changeSet(name) == nil {
			s.addChangeSet(name, submission{s.template, s.tags, s.capabilities}).becomeAvailable(nil)
		}
	}
}

// enter puts the stack in a status, with the work that the status implies.
func (s *stack) enter(status string, stuck bool) {
	s.cancel()
	s.lastExecuted.endExecution("EXECUTE_FAILED")
	switch {
	case stuck:
		s.move(status, "")
	case status == createInProgress, status == updateStackInProgress:
		s.deploy(status, submission{s.template, s.tags, s.capabilities}, nil)
	case status == deleteInProgress:
		s.startDeleting(nil)
	case status == deleteComplete:
		s.finishDeleting(nil)
	default:
		s.passThrough(status, "")
	}
}

// passThrough moves to a status and, if it is one of rolling back or cleaning up, later out of it.
func (s *stack) passThrough(status, reason string) {
	s.move(status, reason)
	end, ok := strings.CutSuffix(status, "_CLEANUP_IN_PROGRESS")
	if !ok {
		end = strings.Replace(status, "_IN_PROGRESS", "_COMPLETE", 1)
	}
	if s.busy() {
		s.schedule(&s.account.clock, s.account.opts.Timing.StackDelete, func() { s.move(end, "") })
	}
}

func (s *stack) busy() bool {
	return strings.HasSuffix(s.status, "_IN_PROGRESS") && s.status != reviewInProgress
}

func (s *stack) move(status, reason string) {
	s.status, s.reason = status, reason
	s.recordEvent(s.name, typeStack, status, reason)
}

func (s *stack) snapshot() Stack {
	snapshot := Stack{Name: s.name, ID: s.id, Status: s.status, Template: s.template.body, Tags: maps.Clone(s.tags), Protected: s.protected}
	if ids := sortedKeys(s.deployed.roles); len(ids) > 0 {
		snapshot.RoleARN = s.deployed.roles[ids[0]].ARN
	}
	for _, cs := range s.changeSets {
		if !cs.executed() {
			snapshot.ChangeSets = append(snapshot.ChangeSets, cs.name)
		}
	}
	return snapshot
}
