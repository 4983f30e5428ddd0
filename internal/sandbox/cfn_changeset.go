package sandbox

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

var updatableStatuses = []string{
	createComplete, updateComplete, "UPDATE_ROLLBACK_COMPLETE", "IMPORT_COMPLETE", "IMPORT_ROLLBACK_COMPLETE",
	statusCreateFailed, statusUpdateFailed, // rollback was off, and a change set resumes
}

type changeSetSummary struct {
	stackID
	StackName       string
	ChangeSetID     string `xml:"ChangeSetId"`
	ChangeSetName   string
	Description     string `xml:",omitempty"`
	Status          string
	StatusReason    string `xml:",omitempty"`
	ExecutionStatus string
	CreationTime    time.Time
}

func (cs *changeSet) summary() changeSetSummary {
	return changeSetSummary{stackID{cs.stack.id}, cs.stack.name, cs.id, cs.name, cs.description, cs.status, cs.reason, cs.execution, cs.createdAt}
}

func (a *Account) findChangeSet(r *request) (*changeSet, error) {
	name := r.params.Get("ChangeSetName")
	found := a.changeSets[name]
	if !isARN(name) {
		s, err := a.findStack(r, noStackNamed)
		if err != nil {
			return nil, err
		}
		found = s.changeSet(name)
	}
	if found == nil {
		return nil, changeSetNotFound.with("ChangeSet [%s] does not exist", name)
	}
	return found, nil
}

func createChangeSet(a *Account, r *request) (any, error) {
	type result struct {
		stackID
		ID string `xml:"Id"`
	}
	name, token := r.params.Get("ChangeSetName"), r.params.Get("ClientToken")
	s, err := a.stackForChangeSet(r)
	if err := cmp.Or(checkName("changeSetName", name), err); err != nil {
		return nil, err
	}
	if earlier := s.changeSet(name); earlier != nil && !earlier.executed() {
		if token != "" && token == earlier.creationToken {
			return result{stackID{s.id}, earlier.id}, nil
		}
		return nil, alreadyExists.with("ChangeSet %s cannot be created due to a mismatch with existing attribute ClientToken", name)
	}
	sent, rendered, err := s.readSubmission(r)
	if err != nil {
		return nil, err
	}
	if a.stacks[s.id] == nil {
		s.register()
		s.move(reviewInProgress, "User Initiated")
	}
	cs := s.addChangeSet(name, sent)
	cs.creationToken, cs.description, cs.onFailure = token, r.params.Get("Description"), r.params.Get("OnStackFailure")
	cs.prepare(rendered)
	return result{stackID{s.id}, cs.id}, nil
}

// stackForChangeSet returns the stack to change, which for a first CREATE change set is not registered yet.
func (a *Account) stackForChangeSet(r *request) (*stack, error) {
	if r.params.Get("ChangeSetType") != "CREATE" {
		s, err := a.findStack(r, noStackNamed)
		if err == nil && !slices.Contains(updatableStatuses, s.status) {
			err = validationError.with("Stack:%s is in %s state and can not be updated.", s.id, s.status)
		}
		return s, err
	}
	name := r.params.Get("StackName")
	switch s := a.stacks[name]; {
	case s == nil:
		return a.newStack(name), checkName("stackName", name)
	case s.status == reviewInProgress:
		return s, nil
	}
	return nil, validationError.with("Stack [%s] already exists and cannot be created again with the changeSet [%s].", name, r.params.Get("ChangeSetName"))
}

func describeChangeSet(a *Account, r *request) (any, error) {
	cs, err := a.findChangeSet(r)
	if err != nil {
		return nil, err
	}
	changes, next, err := page(a, r, cs.changes, asIs)
	return struct {
		changeSetSummary
		Capabilities []string     `xml:"Capabilities>member"`
		Tags         []tagView    `xml:"Tags>member"`
		Changes      []changeView `xml:"Changes>member"`
		NextToken    string       `xml:",omitempty"`
	}{cs.summary(), cs.capabilities, tagViews(cs.tags), changes, next}, err
}

func listChangeSets(a *Account, r *request) (any, error) {
	s, err := a.findStack(r, noStackNamed)
	if err != nil {
		return nil, err
	}
	views, next, err := page(a, r, s.changeSets, func(cs *changeSet) (changeSetSummary, bool) {
		return cs.summary(), !cs.executed() || cs.execution == executionInProgress
	})
	return struct {
		Summaries []changeSetSummary `xml:"Summaries>member"`
		NextToken string             `xml:",omitempty"`
	}{views, next}, err
}

func executeChangeSet(a *Account, r *request) (any, error) {
	cs, err := a.findChangeSet(r)
	if err != nil {
		return nil, err
	}
	token, tokenErr := r.requestToken()
	onFailure, failureErr := r.onFailure(cs.onFailure)
	if err := cmp.Or(tokenErr, failureErr); err != nil {
		return nil, err
	}
	s := cs.stack
	switch {
	case token != "" && token == cs.executionToken:
		return noResult{}, nil
	case cs.status != createComplete:
		return nil, changeSetStatus.with("ChangeSet [%s] cannot be executed in its current status of [%s]", cs.id, cs.status)
	case cs.execution != executionAvailable:
		return nil, changeSetStatus.with("ChangeSet [%s] cannot be executed in its current execution status of [%s]", cs.id, cs.execution)
	case s.status != reviewInProgress && !slices.Contains(updatableStatuses, s.status):
		return nil, changeSetStatus.with("ChangeSet [%s] cannot be executed while its stack is in %s state", cs.id, s.status)
	}
	inProgress := updateStackInProgress
	if s.status == reviewInProgress {
		inProgress = createInProgress
	}
	s.begin(token)
	cs.execution, cs.executionToken = executionInProgress, token
	s.dropChangeSets(func(other *changeSet) bool { return !other.executed() })
	s.lastExecuted, s.onFailure, s.updatedAt = cs, onFailure, new(a.clock.stamp())
	s.deploy(inProgress, cs.submission, cs)
	return noResult{}, nil
}

func deleteChangeSet(a *Account, r *request) (any, error) {
	cs, err := a.findChangeSet(r)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.code == changeSetNotFound.code {
		return noResult{}, nil
	}
	if err != nil {
		return nil, err
	}
	if cs.status == createInProgress || cs.execution == executionInProgress {
		return nil, changeSetStatus.with("ChangeSet [%s] cannot be deleted while it is being created or executed", cs.id)
	}
	cs.stack.dropChangeSets(func(other *changeSet) bool { return other == cs })
	return noResult{}, nil
}
