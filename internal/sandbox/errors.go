package sandbox

import (
	"fmt"
	"net/http"
)

// apiError is a refusal, in whichever protocol its service speaks.
type apiError struct {
	status  int
	code    string
	message string
}

func (e *apiError) Error() string { return e.code + ": " + e.message }

// errorKind is one of the errors that a service defines.
type errorKind struct {
	status int
	code   string
}

func (k errorKind) with(format string, args ...any) error {
	return &apiError{k.status, k.code, fmt.Sprintf(format, args...)}
}

var (
	eksInvalidParameter = errorKind{http.StatusBadRequest, "InvalidParameterException"}
	eksInvalidRequest   = errorKind{http.StatusBadRequest, "InvalidRequestException"}
	eksLimitExceeded    = errorKind{http.StatusBadRequest, "ResourceLimitExceededException"}
	eksAccessDenied     = errorKind{http.StatusForbidden, "AccessDeniedException"}
	eksNotFound         = errorKind{http.StatusNotFound, "ResourceNotFoundException"}
	eksInUse            = errorKind{http.StatusConflict, "ResourceInUseException"}
	tagBadRequest       = errorKind{http.StatusBadRequest, "BadRequestException"}
	tagNotFound         = errorKind{http.StatusNotFound, "NotFoundException"}

	validationError   = errorKind{http.StatusBadRequest, "ValidationError"}
	invalidAction     = errorKind{http.StatusBadRequest, "InvalidAction"}
	alreadyExists     = errorKind{http.StatusBadRequest, "AlreadyExistsException"}
	needsCapabilities = errorKind{http.StatusBadRequest, "InsufficientCapabilitiesException"}
	changeSetStatus   = errorKind{http.StatusBadRequest, "InvalidChangeSetStatus"}
	changeSetNotFound = errorKind{http.StatusNotFound, "ChangeSetNotFound"}

	noSuchEntity    = errorKind{http.StatusNotFound, "NoSuchEntity"}
	malformedPolicy = errorKind{http.StatusBadRequest, "MalformedPolicyDocument"}
	deleteConflict  = errorKind{http.StatusConflict, "DeleteConflict"}

	kubernetesInvalid      = errorKind{http.StatusUnprocessableEntity, "Invalid"}
	kubernetesUnauthorized = errorKind{http.StatusUnauthorized, "Unauthorized"}
	kubernetesNotFound     = errorKind{http.StatusNotFound, "NotFound"}
	kubernetesConflict     = errorKind{http.StatusConflict, "Conflict"}
	kubernetesExists       = errorKind{http.StatusConflict, "AlreadyExists"}
)

// constraintError is how CloudFormation and IAM refuse a malformed field.
func constraintError(field, rule string) error {
	return validationError.with("1 validation error detected: Value at '%s' failed to satisfy constraint: Member must %s", field, rule)
}
