package sandbox

import (
	"slices"
	"strings"
)

const (
	onFailureDoNothing = "DO_NOTHING"
	onFailureDelete    = "DELETE"
	retain             = "Retain"
)

// deploy starts creating or updating the stack; inProgress says which.
func (s *stack) deploy(inProgress string, sent submission, via *changeSet) {
	a := s.account
	verb := strings.TrimSuffix(inProgress, "_IN_PROGRESS")
	if inProgress == createInProgress {
		s.template, s.tags = sent.template, sent.tags
	}
	s.capabilities = sent.capabilities
	s.move(inProgress, "User Initiated")
	cleanup := a.opts.Timing.StackWrite / 10
	s.schedule(&a.clock, a.opts.Timing.StackWrite-cleanup, func() {
		created, failure := s.apply(sent.template, sent.tags)
		if failure != nil {
			via.endExecution("EXECUTE_FAILED")
			s.rollBack(verb, failure)
			return
		}
		s.template, s.tags = sent.template, sent.tags
		if inProgress == updateStackInProgress {
			s.move(updateCleanupInProgress, "")
		}
		for _, ro := range created {
			ro.unseenByEKS = true
			a.clock.after(cleanup+a.opts.Timing.IAMLag, func() { ro.unseenByEKS = false })
		}
		s.schedule(&a.clock, cleanup, func() {
			via.endExecution("EXECUTE_COMPLETE")
			s.move(verb+"_COMPLETE", "")
		})
	})
}

// rollBack has nothing to undo, because apply changes all or nothing. As in
// CloudFormation, only the resource's event tells what went wrong.
func (s *stack) rollBack(verb string, failure *resourceFailure) {
	s.recordEvent(failure.logicalID, failure.kind, verb+"_FAILED", failure.reason)
	summary := "The following resource(s) failed to " + strings.ToLower(verb) + ": [" + failure.logicalID + "]."
	switch {
	case s.onFailure == onFailureDoNothing:
		s.move(verb+"_FAILED", summary)
	case verb == "UPDATE":
		s.passThrough(updateRollbackInProgress, summary)
	case s.onFailure == onFailureDelete:
		s.startDeleting(nil)
	default:
		s.passThrough(rollbackInProgress, summary)
	}
}

// startDeleting takes the stack's policies away at once, and its roles in the end.
func (s *stack) startDeleting(retained []string) {
	a := s.account
	for id, declared := range s.deployed.template.Resources {
		if declared.DeletionPolicy == retain {
			retained = append(retained, id)
		}
	}
	for _, id := range sortedKeys(s.deployed.roles) {
		if !slices.Contains(retained, id) {
			a.auditRoleLoss(s.deployed.roles[id])
		}
	}
	s.deployed.revoke(a, retained, &deployment{})
	s.lastExecuted.endExecution("EXECUTE_FAILED")
	for _, cs := range s.changeSets {
		if !cs.executed() {
			cs.execution = "OBSOLETE"
		}
	}
	s.move(deleteInProgress, "User Initiated")
	s.schedule(&a.clock, a.opts.Timing.StackDelete, func() { s.finishDeleting(retained) })
}

func (s *stack) finishDeleting(retained []string) {
	s.deployed.revoke(s.account, retained, &deployment{})
	var failed []string
	for _, id := range sortedKeys(s.deployed.roles) {
		if s.release(id, s.deployed.roles[id], slices.Contains(retained, id)) {
			delete(s.deployed.roles, id)
		} else {
			failed = append(failed, id)
		}
	}
	if failed != nil {
		s.move(statusDeleteFailed, "The following resource(s) failed to delete: ["+strings.Join(failed, ", ")+"].")
		return
	}
	s.dropChangeSets(func(*changeSet) bool { return true })
	delete(s.account.stacks, s.name)
	s.move(deleteComplete, "")
}

// release deletes a role that the stack no longer wants, unless it is to be
// retained, and reports whether the stack is rid of it.
func (s *stack) release(logicalID string, ro *role, retained bool) bool {
	if !retained {
		if objection := s.account.deleteRole(ro); objection != "" {
			s.recordEvent(logicalID, typeRole, statusDeleteFailed, objection)
			return false
		}
	}
	ro.Stack = ""
	return true
}
