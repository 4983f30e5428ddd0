package state

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
)

// CredentialLifetime is how long a pod keeps the credentials that pod identity gave it.
const CredentialLifetime = 6 * time.Hour

// directChangeMargin tells an add-on's association that was changed directly from one that its update changed.
const directChangeMargin = time.Minute

// User is an add-on or standalone association, as far as it could be using a role.
type User struct {
	ID ID
	// Roles are those that it names now.
	Roles []policy.Key
	// OnPodIdentity says that it is, or has, an association.
	OnPodIdentity bool
	// Modified is the last time that an association changed with no rollout to replace its pods, or zero.
	Modified time.Time

	// These are set only for an add-on.
	Status     types.AddonStatus
	LastUpdate *Update
}

// UsersOf sums up a cluster's add-ons and associations, sorted. updates are the add-ons' last ones, by name.
func UsersOf(addons []*Addon, updates map[string]*Update, associations []*Association, now time.Time) (users []User) {
	owned := map[string][]*Association{}
	for _, association := range associations {
		if slices.ContainsFunc(addons, association.BelongsTo) {
			owned[association.OwnerARN] = append(owned[association.OwnerARN], association)
			continue
		}
		users = append(users, User{ID: association.ID(), Roles: policy.KeysOf(association.Roles()...), OnPodIdentity: true, Modified: association.Modified})
	}
	for _, addon := range addons {
		if addon.MayUseIAM() || len(owned[addon.ARN]) > 0 {
			users = append(users, addonUser(addon, updates[addon.Name], owned[addon.ARN], now))
		}
	}
	slices.SortFunc(users, func(a, b User) int { return Compare(a.ID, b.ID) })
	return users
}

func addonUser(addon *Addon, last *Update, owned []*Association, now time.Time) User {
	user := User{ID: AddonID(addon.Name), Roles: policy.KeysOf(addon.IRSARole), OnPodIdentity: len(owned) > 0, Status: addon.Status, LastUpdate: last}
	if addon.IsStale(last, now) {
		user.Status, user.Roles = types.AddonStatusUpdating, policy.KeysOf(addon.IRSARole, last.IRSARole)
	}
	for _, association := range owned {
		user.Roles = append(user.Roles, policy.KeysOf(association.Roles()...)...)
		changedDirectly := last == nil || association.Modified.After(last.Created.Add(directChangeMargin))
		if changedDirectly && association.Modified.After(user.Modified) {
			user.Modified = association.Modified
		}
	}
	return user
}

// UpdateUnfinished reports whether the add-on's last update is running or has failed, so that its old pods may remain.
func (u User) UpdateUnfinished() bool {
	return u.Status == types.AddonStatusUpdating || u.Status == types.AddonStatusUpdateFailed || u.LastUpdate != nil && !u.LastUpdate.Succeeded()
}

// RecentlyModified reports whether its pods may still have cached the credentials of an earlier role.
func (u User) RecentlyModified(now time.Time) bool { return now.Sub(u.Modified) < CredentialLifetime }
