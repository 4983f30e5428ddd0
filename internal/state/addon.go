package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Addon is an installed add-on.
type Addon struct {
	Name, ARN string
	Version   version.Version
	Status    types.AddonStatus
	Issues    []Issue
	Namespace string
	Values    string
	Tags      map[string]string
	IRSARole  string
	// AssociationIDs are sorted. They can be stale while Associations, which are read by them, are not.
	AssociationIDs []string
	Associations   []*Association
	// ListsDeletedAssociation says that one of the IDs was not found.
	ListsDeletedAssociation bool
}

// Issue is a health issue, or the error of an update.
type Issue struct {
	Code        string
	Message     string
	ResourceIDs []string
}

// JoinIssues writes issues on one line.
func JoinIssues(issues []Issue) string {
	var parts []string
	for _, issue := range issues {
		parts = append(parts, issue.Code+": "+issue.Message)
	}
	return strings.Join(slices.Compact(parts), "; ")
}

// Busy reports whether EKS is working on the add-on.
func (a *Addon) Busy() bool {
	return a != nil && (a.Status == types.AddonStatusCreating || a.Status == types.AddonStatusUpdating || a.Status == types.AddonStatusDeleting)
}

// Active reports whether the add-on is healthy and idle.
func (a *Addon) Active() bool { return a != nil && a.Status == types.AddonStatusActive }

// Association returns the add-on's association for a service account, or nil.
func (a *Addon) Association(serviceAccount string) *Association {
	if i := slices.IndexFunc(a.Associations, func(x *Association) bool { return x.ServiceAccount == serviceAccount }); i >= 0 {
		return a.Associations[i]
	}
	return nil
}

// PodRoles returns the role of each association, by service account.
func (a *Addon) PodRoles() map[string]string {
	roles := map[string]string{}
	for _, association := range a.Associations {
		roles[association.ServiceAccount] = association.RoleARN
	}
	return roles
}

// Roles lists every role that the add-on names, once for each use.
func (a *Addon) Roles() (arns []string) {
	if a.IRSARole != "" {
		arns = append(arns, a.IRSARole)
	}
	for _, association := range a.Associations {
		arns = append(arns, association.Roles()...)
	}
	return arns
}

// withoutIAM are the add-ons that are known to need no role.
var withoutIAM = []string{apis.CoreDNS, apis.KubeProxy, apis.PodIdentityAgent, "metrics-server", "snapshot-controller", "aws-guardduty-agent"}

// MayUseIAM reports whether the add-on's pods could be running on a role.
func (a *Addon) MayUseIAM() bool {
	return !slices.Contains(withoutIAM, a.Name) || a.IRSARole != "" || len(a.AssociationIDs) > 0
}

// MayRunAs reports whether a service account may be one of the add-on's.
func (a *Addon) MayRunAs(account Account) bool {
	return account.Namespace == cmp.Or(a.Namespace, KubeSystem) && MayBeOfAddon(a.Name, account.Namespace, account.Name)
}

// Update is one UpdateAddon call and its progress.
type Update struct {
	ID      string
	Status  types.UpdateStatus
	Errors  []Issue
	Created time.Time
	// HasParams says that EKS shows what the call sent. Version and IRSARole are "" if it left them out.
	HasParams bool
	Version   version.Version
	IRSARole  string
	Params    []Param
}

// Param is one thing that an update set. It holds no secret.
type Param struct{ Type, Value string }

// InProgress reports whether EKS is still working on the update.
func (u *Update) InProgress() bool { return u != nil && u.Status == types.UpdateStatusInProgress }

// Succeeded reports whether the update ended well.
func (u *Update) Succeeded() bool { return u != nil && u.Status == types.UpdateStatusSuccessful }

// Failed reports whether the update failed or was cancelled.
func (u *Update) Failed() bool { return u != nil && !u.InProgress() && !u.Succeeded() }

// FailedBeforePods reports whether the update failed without starting a rollout, as it does on a conflict.
func (u *Update) FailedBeforePods() bool {
	return u.Failed() && !slices.ContainsFunc(u.Errors, func(issue Issue) bool { return issue.Code == "InsufficientNumberOfReplicas" })
}
