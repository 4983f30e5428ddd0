package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/policy"
)

// directChangeMargin tells an add-on's association that was changed directly from one that its update changed.
const directChangeMargin = time.Minute

// User is an add-on or standalone association, as far as it could be using a role.
type User struct {
	ID ID
	// Roles are those that it names now.
	Roles []policy.Key
	// Associations are those that it is or has.
	Associations map[Account]Identity
	// Modified is the last time that an association changed with no rollout to replace its pods, or zero.
	Modified time.Time

	// These are set only for an add-on.
	Namespace  string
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
		users = append(users, User{
			ID: association.ID(), Roles: policy.KeysOf(association.Roles()...), Modified: association.Modified,
			Associations: map[Account]Identity{association.Account(): association.Identity()},
		})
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
	user := User{
		ID: AddonID(addon.Name), Roles: policy.KeysOf(addon.IRSARole), Associations: map[Account]Identity{},
		Namespace: cmp.Or(addon.Namespace, KubeSystem), Status: addon.Status, LastUpdate: last,
	}
	if addon.IsStale(last, now) {
		user.Status, user.Roles = types.AddonStatusUpdating, policy.KeysOf(addon.IRSARole, last.IRSARole)
	}
	for _, association := range owned {
		user.Roles = append(user.Roles, policy.KeysOf(association.Roles()...)...)
		changedDirectly := last == nil || association.Modified.After(last.Created.Add(directChangeMargin))
		user.Associations[association.Account()] = association.Identity()
		if changedDirectly && !association.Modified.IsZero() {
			user.Associations[association.Account()] = ChangedAt(association.Modified)
			user.Modified = slices.MaxFunc([]time.Time{user.Modified, association.Modified}, time.Time.Compare)
		}
	}
	return user
}

// UpdateUnfinished reports whether the add-on's last update is running or has failed, so that its old pods may remain.
func (u User) UpdateUnfinished() bool {
	return u.Status == types.AddonStatusUpdating || u.Status == types.AddonStatusUpdateFailed || u.LastUpdate != nil && !u.LastUpdate.Succeeded()
}

// UnhealthySinceUpdate reports whether an add-on is not ACTIVE after a recent update, so that its old pods may remain.
func (u User) UnhealthySinceUpdate(now time.Time) bool {
	return u.Status != types.AddonStatusActive && u.LastUpdate != nil && now.Sub(u.LastUpdate.Created) < CredentialLifetime
}

// RecentlyModified reports whether its pods may still have cached the credentials of an earlier role.
func (u User) RecentlyModified(now time.Time) bool { return now.Sub(u.Modified) < CredentialLifetime }

// OnPodIdentity reports whether it is, or has, an association.
func (u User) OnPodIdentity() bool { return len(u.Associations) > 0 }

// OldPods returns its pods that may have cached the credentials of a role that it no longer shows. all are the cluster's users.
func (u User) OldPods(pods *Pods, all []User, now time.Time) (old []Pod) {
	for account, identity := range u.Associations {
		for _, pod := range pods.ByAccount[account] {
			if pod.MayHaveCachedOther(identity, now) {
				old = append(old, pod)
			}
		}
	}
	if u.LastUpdate == nil || now.Sub(u.LastUpdate.Created) >= CredentialLifetime {
		return old
	}
	// An update may have removed an association and left its pods, on any account that is not another user's.
	for account, running := range pods.ByAccount {
		isAccountedFor := func(other User) bool {
			return other.Associations[account].OnPodIdentity || other.mayRunAs(account) && !u.mayRunAs(account)
		}
		if account.Namespace == u.Namespace && !slices.ContainsFunc(all, isAccountedFor) {
			old = append(old, slices.DeleteFunc(slices.Clone(running), func(pod Pod) bool { return !pod.OnPodIdentity })...)
		}
	}
	return old
}

func (u User) mayRunAs(account Account) bool {
	return account.Namespace == u.Namespace && MayBeOfAddon(u.ID.Name, account.Namespace, account.Name)
}
