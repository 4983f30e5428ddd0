package apis

import (
	"cmp"
	"fmt"

	"github.com/addonctl/addonctl/internal/values"
)

// ImmutableChanges lists the fields that differ from an earlier config of the
// same cluster and that an update would refuse to change, or would
// not change at all. What either side omits is kept, and so is no change.
func (c *ClusterConfig) ImmutableChanges(old *ClusterConfig) Problems {
	v := validator{config: c}
	earlier := map[string]Addon{}
	for _, addon := range old.Addons {
		earlier[addon.Name] = addon
	}
	for i, addon := range c.Addons {
		was := earlier[addon.Name]
		v.unchanged(AddonField(i)+".namespaceConfig.namespace", was.NamespaceConfig.Namespace, addon.NamespaceConfig.Namespace, RemedyMoveAddon)
		if addon.ConfigurationValues == "" && !values.Same(string(was.ConfigurationValues), values.None) {
			v.refuse(AddonField(i)+".configurationValues", "was removed, which changes nothing, since what is left out is kept",
				`to clear the values, write configurationValues: "{}"; to keep them, put them back`)
		}
		v.unchangedRoleNames(AddonField(i), was.PodIdentityAssociations, addon.PodIdentityAssociations,
			func(a Association) string { return a.ServiceAccountName })
	}
	v.unchangedRoleNames("iam", old.IAM.PodIdentityAssociations, c.IAM.PodIdentityAssociations, Association.Key)
	v.unchangedAccountRoleNames(old.IAM.ServiceAccounts, c.IAM.ServiceAccounts)
	return v.problems
}

// How to get round each immutable field.
const (
	RemedyMoveAddon  = "to move an add-on, delete it and install it again"
	RemedyRenameRole = "to rename a role, run update --restart with the ARN of another role in its place, and then set the new name"
)

func (v *validator) unchanged(field, from, to, remedy string) {
	if from != "" && to != "" && from != to {
		v.refuse(field, fmt.Sprintf("is immutable: it cannot change from %s to %s", from, to), remedy)
	}
}

func (v *validator) unchangedRoleNames(parent string, old, now []Association, key func(Association) string) {
	names := map[string]string{}
	for _, a := range old {
		if names[key(a)] = a.RoleName; a.RoleName == "" && a.RoleARN == "" {
			names[key(a)] = generatedName
		}
	}
	for i, a := range now {
		v.unchanged(AssociationField(parent, i)+".roleName", names[key(a)], a.RoleName, RemedyRenameRole)
	}
}

func (v *validator) unchangedAccountRoleNames(old, now []ServiceAccount) {
	names := map[string]string{}
	for _, a := range old {
		if a.MakesRole() {
			names[a.Key()] = cmp.Or(a.RoleName, generatedName)
		}
	}
	for i, a := range now {
		v.unchanged(ServiceAccountField(i)+".roleName", names[a.Key()], a.RoleName, RemedyRenameRole)
	}
}

const generatedName = "a generated name"
