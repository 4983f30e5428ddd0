package sandbox

import (
	"cmp"
	"slices"
	"strconv"
)

const (
	capabilityIAM      = "CAPABILITY_IAM"
	capabilityNamedIAM = "CAPABILITY_NAMED_IAM"

	// CloudFormation words a missing stack in two ways, depending on the action.
	noStackWithID = "Stack with id %s does not exist"
	noStackNamed  = "Stack [%s] does not exist"
)

// submission is what a client asks a stack to become.
type submission struct {
	template     *template
	tags         map[string]string
	capabilities []string
}

// findStack returns the stack that a request names, by name or by ID.
func (a *Account) findStack(r *request, ifMissing string) (*stack, error) {
	name := r.params.Get("StackName")
	if s := a.stacks[name]; s != nil {
		return s, nil
	}
	if !isARN(name) {
		if err := checkName("stackName", name); err != nil {
			return nil, err
		}
	}
	return nil, validationError.with(ifMissing, name)
}

func checkName(field, name string) error {
	if !isStackName(name) {
		return constraintError(field, "satisfy regular expression pattern: [a-zA-Z][-a-zA-Z0-9]* and have length less than or equal to 128")
	}
	return nil
}

func (r *request) requestToken() (string, error) {
	token := r.params.Get("ClientRequestToken")
	if r.params.Has("ClientRequestToken") && !isRequestToken(token) {
		return "", constraintError("clientRequestToken", "satisfy regular expression pattern: [a-zA-Z0-9][-a-zA-Z0-9]*")
	}
	return token, nil
}

// onFailure reads the two fields that can say what a failure leads to.
func (r *request) onFailure(chosen string) (string, error) {
	switch {
	case chosen != "" && r.params.Has("DisableRollback"):
		return "", validationError.with("Either DisableRollback or the action on failure can be specified, not both.")
	case r.flag("DisableRollback"):
		return onFailureDoNothing, nil
	}
	return chosen, nil
}

// readSubmission returns a request's submission for the stack, and its template rendered.
func (s *stack) readSubmission(r *request) (sent submission, rendered *template, err error) {
	sent = submission{template: s.template, tags: s.tags, capabilities: r.list("Capabilities", "")}
	if !r.flag("UsePreviousTemplate") {
		if sent.template, err = parseTemplate(r.params.Get("TemplateBody")); err != nil {
			return sent, nil, err
		}
	}
	// A list replaces all tags, even if it is empty. Without one they are kept.
	// A key may repeat: eksctl sends some twice.
	if keys := r.list("Tags", ".Key"); keys != nil || r.params.Has("Tags") {
		sent.tags = map[string]string{}
		for i, key := range keys {
			sent.tags[key] = r.params.Get("Tags.member." + strconv.Itoa(i+1) + ".Value")
		}
	}
	rendered, err = s.render(sent.template, s.deployed.roleARNs())
	return sent, rendered, cmp.Or(sent.template.check(), err, checkTags(validationError, sent.tags, 1), sent.checkCapabilities())
}

func (sent submission) checkCapabilities() error {
	needed := capabilityFor(sent.template)
	if !slices.Contains(sent.capabilities, needed) && !slices.Contains(sent.capabilities, capabilityNamedIAM) {
		return needsCapabilities.with("Requires capabilities : [%s]", needed)
	}
	return nil
}

func capabilityFor(t *template) string {
	if t.namesRole() {
		return capabilityNamedIAM
	}
	return capabilityIAM
}
