package kube

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/aws/smithy-go"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var errNoAnswer = errors.New("no answer within " + firstAnswerTimeout.String())

// Error is a call to the Kubernetes API that failed.
type Error struct {
	// Action is a verb and a resource, as in "list pods".
	Action string
	Err    error
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	cause := e.Err
	if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	switch {
	case apierrors.IsUnauthorized(e.Err):
		return "the Kubernetes API does not know the caller (401 Unauthorized)"
	case apierrors.IsForbidden(e.Err):
		return fmt.Sprintf("the Kubernetes API denied %s: %v", e.Action, cause)
	case isBadCertificate(e.Err):
		return fmt.Sprintf("the Kubernetes API's certificate is not the one that EKS gives for the cluster; a proxy may be in the way (%v)", cause)
	case isUnreachable(e.Err):
		return fmt.Sprintf("the Kubernetes API does not answer; its endpoint may be private (%v)", cause)
	}
	return fmt.Sprintf("the Kubernetes API failed to %s: %v", e.Action, cause)
}

// IsDenied reports whether the caller lacks the right to make a call.
func IsDenied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// IsRefused reports whether the API has answered that it will not do something, for lack of a right or by an admission rule.
func IsRefused(err error) bool {
	return IsDenied(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
}

// IsConflict reports whether someone else wrote the object first.
func IsConflict(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func isBadCertificate(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// isUnreachable reports whether no connection could be made, or none gave an answer in time.
func isUnreachable(err error) bool {
	operation, isOperation := errors.AsType[*net.OpError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	return errors.Is(err, errNoAnswer) || isBadCertificate(err) || isOperation && operation.Op != "read" && operation.Op != "write" || isNetwork && network.Timeout()
}

// isTemporary reports whether the server was busy or the connection broke.
func isTemporary(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Code == http.StatusTooManyRequests || status.ErrStatus.Code >= http.StatusInternalServerError
	}
	_, isSigning := errors.AsType[*smithy.OperationError](err)
	return !isSigning && !isUnreachable(err)
}
