package sandbox

import (
	"cmp"
	"slices"
	"time"
)

type stackID struct {
	StackID string `xml:"StackId"`
}

type stackSummary struct {
	stackID
	StackName         string
	StackStatus       string
	StackStatusReason string `xml:",omitempty"`
	CreationTime      time.Time
	LastUpdatedTime   *time.Time
}

type stackView struct {
	stackSummary
	Description                 string `xml:",omitempty"`
	ChangeSetID                 string `xml:"ChangeSetId,omitempty"`
	DisableRollback             bool
	EnableTerminationProtection *bool
	Capabilities                []string     `xml:"Capabilities>member"`
	Tags                        []tagView    `xml:"Tags>member"`
	Outputs                     []outputView `xml:"Outputs>member"`
}

type outputView struct {
	OutputKey   string
	OutputValue any
}

func (s *stack) summary() stackSummary {
	return stackSummary{stackID{s.id}, s.name, s.status, s.reason, s.createdAt, s.updatedAt}
}

func (s *stack) view() stackView {
	view := stackView{
		stackSummary: s.summary(), Description: s.template.Description, DisableRollback: s.onFailure == onFailureDoNothing,
		EnableTerminationProtection: new(s.protected), Capabilities: s.capabilities, Tags: tagViews(s.tags),
	}
	if s.lastExecuted != nil {
		view.ChangeSetID = s.lastExecuted.id
	}
	if outputs := s.deployed.template.Outputs; s.status != createInProgress {
		for _, key := range sortedKeys(outputs) {
			view.Outputs = append(view.Outputs, outputView{key, outputs[key].Value})
		}
	}
	return view
}

// read lags on every other call after a write: an old status can follow a newer one.
func (s *stack) read() stackView {
	if s.staleReads++; s.stale.view != nil && s.staleReads%2 == 1 {
		return *s.stale.view
	}
	return s.view()
}

// begin marks the start of an operation that a client asked for.
func (s *stack) begin(token string) {
	s.stale.hold(s.account, s.view)
	s.token, s.staleReads = token, 0
}

func describeStacks(a *Account, r *request) (any, error) {
	type result struct {
		Stacks    []stackView `xml:"Stacks>member"`
		NextToken string      `xml:",omitempty"`
	}
	if r.params.Has("StackName") {
		s, err := a.findStack(r, noStackWithID)
		if err != nil {
			return nil, err
		}
		return result{Stacks: []stackView{s.read()}}, nil
	}
	views, next, err := page(a, r, a.stackOrder, func(s *stack) (stackView, bool) {
		view := s.view()
		view.EnableTerminationProtection = nil // a listing leaves it out
		return view, s.status != deleteComplete
	})
	return result{views, next}, err
}

func listStacks(a *Account, r *request) (any, error) {
	statuses := r.list("StackStatusFilter", "")
	views, next, err := page(a, r, a.stackOrder, func(s *stack) (stackSummary, bool) {
		return s.summary(), statuses == nil || slices.Contains(statuses, s.status)
	})
	return struct {
		Stacks    []stackSummary `xml:"StackSummaries>member"`
		NextToken string         `xml:",omitempty"`
	}{views, next}, err
}

func getTemplate(a *Account, r *request) (any, error) {
	type result struct{ TemplateBody string }
	if r.params.Has("ChangeSetName") {
		cs, err := a.findChangeSet(r)
		if err != nil {
			return nil, err
		}
		return result{cs.template.body}, nil
	}
	s, err := a.findStack(r, noStackWithID)
	if err != nil {
		return nil, err
	}
	return result{s.template.body}, nil
}

func createStack(a *Account, r *request) (any, error) {
	name := r.params.Get("StackName")
	token, tokenErr := r.requestToken()
	onFailure, failureErr := r.onFailure(r.params.Get("OnFailure"))
	if err := cmp.Or(checkName("stackName", name), tokenErr, failureErr); err != nil {
		return nil, err
	}
	if existing := a.stacks[name]; existing != nil {
		if token != "" && token == existing.creationToken {
			return stackID{existing.id}, nil
		}
		return nil, alreadyExists.with("Stack [%s] already exists", name)
	}
	s := a.newStack(name)
	sent, _, err := s.readSubmission(r)
	if err != nil {
		return nil, err
	}
	s.register()
	s.token, s.creationToken, s.onFailure, s.protected = token, token, onFailure, r.flag("EnableTerminationProtection")
	s.deploy(createInProgress, sent, nil)
	return stackID{s.id}, nil
}

func deleteStack(a *Account, r *request) (any, error) {
	token, err := r.requestToken()
	if err != nil {
		return nil, err
	}
	s, retained := a.stacks[r.params.Get("StackName")], r.list("RetainResources", "")
	switch {
	case s == nil || s.status == deleteInProgress || s.status == deleteComplete:
		return noResult{}, nil
	case s.protected:
		return nil, validationError.with("Stack [%s] cannot be deleted while TerminationProtection is enabled", s.name)
	case s.busy() && s.status != createInProgress:
		return nil, validationError.with("Stack [%s] cannot be deleted while in status %s", s.name, s.status)
	case retained != nil && s.status != statusDeleteFailed:
		return nil, validationError.with("Resources can be retained only when the stack is in the DELETE_FAILED state")
	}
	s.begin(token)
	s.startDeleting(retained)
	return noResult{}, nil
}

func updateTerminationProtection(a *Account, r *request) (any, error) {
	s, err := a.findStack(r, noStackNamed)
	if err != nil {
		return nil, err
	}
	if s.status == deleteInProgress || s.status == deleteComplete {
		return nil, validationError.with("Termination protection cannot be updated while stack [%s] is in %s state", s.name, s.status)
	}
	s.protected = r.flag("EnableTerminationProtection")
	return stackID{s.id}, nil
}
