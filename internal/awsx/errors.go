package awsx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// Is reports whether AWS answered with one of the error codes.
func Is(err error, codes ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode())
}

// Says reports whether AWS's message holds one of the phrases.
func Says(err error, phrases ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(answer.ErrorMessage(), phrase) })
}

// IsDenied reports whether the caller lacks the right to make a call.
func IsDenied(err error) bool {
	return Is(err, "AccessDenied", "AccessDeniedException") && !IsExpired(err)
}

// IsExpired reports whether the caller's credentials have run out.
func IsExpired(err error) bool {
	return Is(err, "ExpiredToken", "ExpiredTokenException", "RequestExpired") || Says(err, "security token included in the request is expired")
}

// IsTransient reports whether a call ran out of retries.
func IsTransient(err error) bool {
	_, exhausted := errors.AsType[*retry.MaxAttemptsError](err)
	return exhausted && !IsExpired(err)
}

// Explain returns an error's text with the call named by its IAM action, and without the SDK's request details.
func Explain(err error) string {
	text := err.Error()
	call, isCall := errors.AsType[*smithy.OperationError](err)
	answer, answered := errors.AsType[smithy.APIError](err)
	if !isCall || !answered {
		return text
	}
	brief := fmt.Sprintf("%s failed: %s: %s", actionOf(call), answer.ErrorCode(), answer.ErrorMessage())
	if IsDenied(err) {
		brief = fmt.Sprintf("%s was denied: %s", actionOf(call), answer.ErrorMessage())
	}
	return strings.Replace(text, call.Error(), brief, 1)
}

// actionOf names the call that failed, which may be the one that fetched another's credentials.
func actionOf(call *smithy.OperationError) string {
	if inner, ok := errors.AsType[*smithy.OperationError](call.Err); ok {
		return actionOf(inner)
	}
	return strings.ToLower(call.ServiceID) + ":" + call.OperationName
}

// CredentialsError is a failure to get credentials that has a remedy of its own.
type CredentialsError struct{ Message, Remedy string }

func (e *CredentialsError) Error() string { return e.Message }

// Remedy says what to do about a failed call, or "".
func Remedy(err error) string {
	credentials, isOfCredentials := errors.AsType[*CredentialsError](err)
	switch {
	case isOfCredentials:
		return credentials.Remedy
	case IsExpired(err):
		return "renew the AWS credentials and run again; the next run carries on from here"
	case IsDenied(err):
		return "grant that action to the caller; deploy/iam in addonctl's source lists all that it needs"
	case IsTransient(err):
		return "AWS did not answer; run again, and the next run carries on from here"
	case err != nil && strings.Contains(err.Error(), "get identity"):
		return "set up AWS credentials, or add --sandbox to try addonctl without any"
	}
	return ""
}

// IsNotFound reports whether EKS or IAM says that a thing does not exist.
func IsNotFound(err error) bool { return Is(err, "ResourceNotFoundException", "NoSuchEntity") }

// IgnoreNotFound drops an error that only says that a thing does not exist.
func IgnoreNotFound(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}
