package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/state"
)

// ReasonCode is a kind of reason to keep a role.
type ReasonCode string

// The reasons, in the order of the rules of CanDeleteRole.
const (
	NotOurs           ReasonCode = "not-ours"
	UnknownTemplate   ReasonCode = "unknown-template"
	PolicyAttached    ReasonCode = "policy-attached"
	InlinePolicyAdded ReasonCode = "inline-policy-added"
	TrustsOthers      ReasonCode = "trusts-others"
	InInstanceProfile ReasonCode = "in-instance-profile"

	NamedInFile     ReasonCode = "named-in-file"
	InUse           ReasonCode = "in-use"
	MayRollBack     ReasonCode = "may-roll-back"
	NamedInTemplate ReasonCode = "named-in-template"
	Annotated       ReasonCode = "annotated"

	HeldByPods   ReasonCode = "held-by-pods"
	HiddenRole   ReasonCode = "hidden-role"
	CachedByPods ReasonCode = "cached-by-pods"

	AddonUnhealthy      ReasonCode = "addon-unhealthy"
	UpdateUnfinished    ReasonCode = "update-unfinished"
	CredentialsCached   ReasonCode = "credentials-cached"
	PreservedForOther   ReasonCode = "preserved-for-other"
	MayBePreserved      ReasonCode = "may-be-preserved"
	TrustsOtherAccounts ReasonCode = "trusts-other-accounts"
	PodsNotReplaced     ReasonCode = "pods-not-replaced"
	PodsUnread          ReasonCode = "pods-unread"

	NeighboursUnlisted ReasonCode = "neighbours-unlisted"
	Unreadable         ReasonCode = "unreadable"
)

// The further reasons of CanEndMove.
const (
	NoPodIdentity        ReasonCode = "no-pod-identity"
	CrashesOnPodIdentity ReasonCode = "crashes-on-pod-identity"
)

// Reason is one reason to keep a role.
type Reason struct {
	Code ReasonCode
	// User is who holds the role. Cluster is "" for the role's own.
	User    state.ID
	Cluster string
	// Detail is a name, a status or AWS's message.
	Detail string
	// Until is when the reason ends by itself, if that is known.
	Until time.Time
	// Pods are those that hold the role, if they were read.
	Pods []state.Pod
}

// String says why the role stays, and what would free it.
func (r Reason) String() string {
	const deleteYourself = "delete the stack yourself once no pod uses it"
	user, where := r.User.String(), ""
	if r.Cluster != "" {
		where = " in cluster " + r.Cluster
	}
	switch r.Code {
	case NotOurs:
		return "its tags have changed, or name another owner"
	case UnknownTemplate:
		return "the stack is not as eksctl or addonctl left it (" + r.Detail + "); " + deleteYourself
	case PolicyAttached:
		return "policy " + r.Detail + " was attached outside its stack; detach that to free it"
	case InlinePolicyAdded:
		return "inline policy " + r.Detail + " was added, or added to, outside its stack; undo that to free it"
	case TrustsOthers:
		return "it also trusts " + r.Detail + ", whose use of it cannot be seen; remove that trust to free it"
	case InInstanceProfile:
		return "instance profile " + r.Detail + " holds it; take it out of that profile to free it"
	case NamedInFile:
		return "the file gives it to " + r.Detail + where
	case InUse:
		return user + where + " uses it"
	case MayRollBack:
		return "the change of " + user + " has failed, and its rollback may need the role; a later run deletes it if nothing does"
	case Annotated:
		return "the annotation of service account " + r.Detail + " names it; change or remove that to free it"
	case NamedInTemplate:
		return "the pod template of " + r.Detail + " has it in AWS_ROLE_ARN; change that to free it"
	case HeldByPods:
		return "pods of " + state.JoinWorkloads(r.Pods) + " run on it; it is free once they are replaced" + restartHint(r.Pods)
	case HiddenRole:
		return "pods of " + r.Detail + " take AWS_ROLE_ARN from a ConfigMap or Secret, and the role trusts them; " + deleteYourself
	case CachedByPods:
		return fmt.Sprintf("pods of %s may have cached its credentials; it is free 6 hours after the change of %s, or once they are replaced%s",
			state.JoinWorkloads(r.Pods), user, restartHint(r.Pods))
	case AddonUnhealthy:
		return fmt.Sprintf("%s%s is %s, so its old pods may use it; it is free once the add-on is ACTIVE", user, where, r.Detail)
	case UpdateUnfinished:
		return "the last update of " + user + where + " has not succeeded, so its old pods may use it; it is free once one does, and --force sends one"
	case CredentialsCached:
		if r.Until.IsZero() {
			return "the pods of " + user + " may keep its credentials for 6 hours after the association changes; a run after that deletes it"
		}
		return fmt.Sprintf("the association of %s%s has changed, and its pods may keep their earlier credentials until %s; a run after that deletes it",
			user, where, r.Until.UTC().Format("2006-01-02 15:04 MST"))
	case PreservedForOther:
		return "the preserved pods of " + r.Detail + " use it; remove the stack's tag " + state.TagPreserved + " once they are gone"
	case MayBePreserved:
		return "the add-on was removed without it, so its pods may have been preserved; " + deleteYourself
	case TrustsOtherAccounts:
		return "it trusts service accounts other than the add-on's own, whose pods may use it; " + deleteYourself
	case PodsNotReplaced:
		return "EKS replaces no pod when an IRSA role changes, so those of " + user + " may still use it; restart them, and " + deleteYourself
	case PodsUnread:
		return "it trusts IRSA, and only Kubernetes can show that no pod has it; a run that can read the pods deletes it"
	case NoPodIdentity:
		return r.Detail + ", where pod identity does not work; put the service account back under iam.serviceAccounts, and delete its association"
	case CrashesOnPodIdentity:
		return "pods of " + r.Detail + " crash on pod identity; it is free once they run"
	case NeighboursUnlisted:
		return "other clusters of the region may use it, and " + r.Detail
	case Unreadable:
		return "it could not be proved unused" + where + ": " + r.Detail
	}
	return string(r.Code)
}

func restartHint(pods []state.Pod) string {
	if slices.ContainsFunc(pods, func(pod state.Pod) bool { return pod.Workload.CanRoll() }) {
		return " (see --restart)"
	}
	return ""
}

// PodsToWaitFor returns the pods that hold a role, or nil if anything else holds it too.
func PodsToWaitFor(reasons []Reason) (pods []state.Pod) {
	for _, reason := range reasons {
		if len(reason.Pods) == 0 {
			return nil
		}
		pods = append(pods, reason.Pods...)
	}
	return pods
}

// Explain gives the first of some reasons, and counts the others.
func Explain(reasons []Reason) string {
	if len(reasons) > 1 {
		return fmt.Sprintf("%s (and %d more)", reasons[0], len(reasons)-1)
	}
	return reasons[0].String()
}

// KeptRoleWarning is the warning that an old role stays.
func KeptRoleWarning(stack *state.Stack, why string) string {
	return fmt.Sprintf("keeping the role of stack %s: %s", stack.Name, why)
}
