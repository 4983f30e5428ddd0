package sandbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

const (
	resolveNone      = "NONE"
	resolveOverwrite = "OVERWRITE"
	resolvePreserve  = "PRESERVE"
)

// addonInput is what CreateAddon and UpdateAddon share. Nil means omitted.
type addonInput struct {
	AddonVersion            *string
	ServiceAccountRoleARN   *string
	ConfigurationValues     *string
	ResolveConflicts        *string
	PodIdentityAssociations []ownedAssociationInput
}

type ownedAssociationInput struct {
	ServiceAccount string `json:"serviceAccount"`
	RoleARN        string `json:"roleArn"`
}

type createAddonInput struct {
	addonInput
	AddonName       string
	Tags            map[string]string
	NamespaceConfig namespaceConfig
}

func (in createAddonInput) checkCreation(namespace string) error {
	if wanted := in.NamespaceConfig.Namespace; wanted != "" && wanted != namespace {
		return eksInvalidParameter.with("The namespace of an existing addon cannot be changed")
	}
	if !isDNSLabel(namespace) {
		return eksInvalidParameter.with("Namespace %s is not a valid RFC 1123 label", namespace)
	}
	return checkEKSTags(eksInvalidParameter, in.Tags)
}

// check validates the request against the add-on that it would create or change.
func (in addonInput) check(c *Cluster, target Addon) error {
	version := valueOr(in.AddonVersion, target.Version)
	if in.AddonVersion != nil && !slices.Contains(OfferedVersions(target.Name, c.spec.Version), version) {
		return errVersionNotSupported
	}
	if mode := in.conflictMode(); mode != resolveNone && mode != resolveOverwrite && mode != resolvePreserve {
		return eksInvalidParameter.with("resolveConflicts must be one of NONE, OVERWRITE and PRESERVE")
	}
	if in.ServiceAccountRoleARN != nil {
		if err := c.account.checkPassRole(*in.ServiceAccountRoleARN); err != nil {
			return err
		}
	}
	release := findProduct(target.Name).releaseOrNearest(version)
	if in.ConfigurationValues != nil {
		if err := release.schema.check(*in.ConfigurationValues); err != nil {
			return err
		}
	}
	if len(in.associationRoles()) < len(in.PodIdentityAssociations) {
		return eksInvalidParameter.with("A service account appears more than once in the pod identity configuration")
	}
	for _, wanted := range in.PodIdentityAssociations {
		if len(release.identities) == 0 {
			return eksInvalidParameter.with("Pod Identity feature is not supported for addon version: %s", version)
		}
		if err := wanted.check(c, target, release); err != nil {
			return err
		}
	}
	return nil
}

func (in ownedAssociationInput) check(c *Cluster, target Addon, release release) error {
	if !slices.ContainsFunc(release.identities, func(id identity) bool { return id.serviceAccount == in.ServiceAccount }) {
		return eksInvalidParameter.with("Service account %s in pod identity configuration is not supported for addon %s", in.ServiceAccount, target.Name)
	}
	if err := c.account.checkPodRole(in.RoleARN); err != nil {
		return err
	}
	held := c.associations[qualified(target.Namespace, in.ServiceAccount)]
	if held != nil && (held.owner == nil || held.OwnerARN != target.ARN) {
		return associationExists(held.ID)
	}
	return nil
}

func (in addonInput) checkVersionStep(current Addon) error {
	step := minorOf(valueOr(in.AddonVersion, current.Version)) - minorOf(current.Version)
	if current.Name == "vpc-cni" && (step > 1 || step < -1) {
		return eksInvalidParameter.with("Updating VPC-CNI can only go up or down 1 minor version at a time")
	}
	return nil
}

// minorOf returns the second component of a version, or zero.
func minorOf(version string) int {
	_, rest, _ := strings.Cut(version, ".")
	number, _, _ := strings.Cut(rest, ".")
	minor, _ := strconv.Atoi(number)
	return minor
}

// conflictMode ignores letter case, which eksctl passes on as the user wrote it.
func (in addonInput) conflictMode() string {
	return strings.ToUpper(cmp.Or(valueOr(in.ResolveConflicts, ""), resolveNone))
}

func (in addonInput) associationRoles() map[string]string {
	roles := map[string]string{}
	for _, wanted := range in.PodIdentityAssociations {
		roles[wanted.ServiceAccount] = wanted.RoleARN
	}
	return roles
}

// params echoes the fields that were sent.
func (in addonInput) params() []updateParam {
	var params []updateParam
	add := func(name string, value *string) {
		if value != nil {
			params = append(params, updateParam{name, *value})
		}
	}
	add("AddonVersion", in.AddonVersion)
	add("ServiceAccountRoleArn", in.ServiceAccountRoleARN)
	add("ResolveConflicts", in.ResolveConflicts)
	add("ConfigurationValues", in.ConfigurationValues)
	if in.PodIdentityAssociations != nil {
		add("PodIdentityAssociations", new(mustJSON(in.PodIdentityAssociations)))
	}
	return params
}

// mustJSON encodes a value that is known to be plain data.
func mustJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
