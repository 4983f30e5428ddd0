package state

import (
	"slices"
	"strings"
	"time"
)

// Association is a pod identity association.
type Association struct {
	// EKSID is the ID that EKS gave it.
	EKSID, ARN                string
	Namespace, ServiceAccount string
	// OwnerARN is that of the add-on that made it, if one did.
	OwnerARN string

	// A listing leaves out the fields below.

	RoleARN string
	AssociationSettings
	Tags    map[string]string
	Created time.Time
	// Modified is zero if it has not changed since it was created.
	Modified time.Time
}

// AssociationSettings are what an association has besides its role.
type AssociationSettings struct {
	TargetRoleARN      string
	DisableSessionTags bool
	Policy             string
}

// ID identifies the association by its service account.
func (a *Association) ID() ID { return AssociationID(a.Namespace, a.ServiceAccount) }

// Account returns the association's service account.
func (a *Association) Account() Account { return Account{a.Namespace, a.ServiceAccount} }

// Owner returns the name of the add-on that made the association, or "".
func (a *Association) Owner() string {
	// The ARN ends in addon/CLUSTER/NAME/UUID.
	if parts := strings.Split(a.OwnerARN, "/"); len(parts) > 2 {
		return parts[2]
	}
	return ""
}

// BelongsTo reports whether an add-on, which may be nil, owns the association.
// It is false for one that was left by an earlier install of the same add-on.
func (a *Association) BelongsTo(addon *Addon) bool { return addon != nil && addon.ARN == a.OwnerARN }

// Roles lists the roles that the association's pods assume.
func (a *Association) Roles() []string {
	return slices.DeleteFunc([]string{a.RoleARN, a.TargetRoleARN}, func(arn string) bool { return arn == "" })
}
