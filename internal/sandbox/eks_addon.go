package sandbox

import (
	"cmp"
	"maps"
	"slices"
)

func onAddon(handle func(*addon, *request) (any, error)) handler {
	return onCluster(func(c *Cluster, r *request) (any, error) {
		ad, err := c.findAddon(r.params.Get("addonName"))
		if err != nil {
			return nil, err
		}
		return handle(ad, r)
	})
}

func (c *Cluster) findAddon(name string) (*addon, error) {
	if ad := c.addons[name]; ad != nil {
		return ad, nil
	}
	return nil, eksNotFound.with("No addon: %s found in cluster: %s", name, c.name)
}

type addonView struct {
	Name         string            `json:"addonName"`
	Cluster      string            `json:"clusterName"`
	Version      string            `json:"addonVersion"`
	ARN          string            `json:"addonArn"`
	Status       string            `json:"status"`
	IRSARole     nullable          `json:"serviceAccountRoleArn"`
	Values       nullable          `json:"configurationValues"`
	Associations []string          `json:"podIdentityAssociations"`
	Tags         map[string]string `json:"tags"`
	Namespace    namespaceConfig   `json:"namespaceConfig"`
	CreatedAt    epoch             `json:"createdAt"`
	ModifiedAt   epoch             `json:"modifiedAt"`
	Health       struct {
		Issues []Issue `json:"issues"`
	} `json:"health"`
}

type namespaceConfig struct {
	Namespace string `json:"namespace"`
}

func (ad *addon) view() addonView {
	view := addonView{
		Name: ad.Name, Cluster: ad.cluster.name, Version: ad.Version, ARN: ad.ARN, Status: ad.Status,
		IRSARole: nullable(cmp.Or(ad.IRSARole, ad.LingeringIRSARole)), Values: nullable(ad.Values), Tags: maps.Clone(ad.Tags),
		Namespace: namespaceConfig{ad.Namespace}, CreatedAt: epoch(ad.createdAt), ModifiedAt: epoch(ad.modifiedAt),
	}
	view.Health.Issues = append([]Issue{}, ad.Issues...)
	for _, serviceAccount := range sortedKeys(ad.owned) {
		view.Associations = append(view.Associations, ad.owned[serviceAccount].ARN)
	}
	return view
}

func describeAddon(ad *addon, _ *request) (any, error) {
	if earlier := ad.stale.view; earlier != nil {
		return member("addon", earlier), nil
	}
	return member("addon", ad.view()), nil
}

func listAddons(c *Cluster, r *request) (any, error) {
	return restPage(c.account, r, "addons", sortedKeys(c.addons), asIs)
}

func createAddon(c *Cluster, r *request) (any, error) {
	var in createAddonInput
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	target := Addon{Name: in.AddonName, Namespace: cmp.Or(in.NamespaceConfig.Namespace, defaultNamespace(in.AddonName))}
	ad := c.addons[in.AddonName]
	if ad != nil {
		if ad.Status != statusCreateFailed {
			return nil, eksInUse.with("Addon already exists")
		}
		target = ad.Addon
	}
	if target.Version = DefaultVersion(in.AddonName, c.spec.Version); target.Version == "" {
		return nil, eksInvalidParameter.with("Addon %s specified is not supported in %s kubernetes version", in.AddonName, c.spec.Version)
	}
	if err := cmp.Or(in.checkCreation(target.Namespace), in.check(c, target)); err != nil {
		return nil, err
	}

	if ad == nil {
		ad = c.install(target.Name, target.Namespace)
	} else {
		ad.stale.hold(c.account, ad.view)
	}
	ad.Version, ad.Status, ad.Issues = target.Version, statusCreating, nil
	maps.Copy(ad.Tags, in.Tags)
	ad.apply(in.addonInput)
	ad.rollOut(rollout{duration: c.account.opts.Timing.rollout(ad.Name), conflicts: ad.HandEdited})
	return member("addon", ad.view()), nil
}

func updateAddon(ad *addon, r *request) (any, error) {
	var in addonInput
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{statusActive, statusDegraded, statusUpdateFailed}, ad.Status) {
		return nil, eksInUse.with("Addon %s cannot be updated as it is currently in %s state", ad.Name, ad.Status)
	}
	if err := cmp.Or(in.check(ad.cluster, ad.Addon), in.checkVersionStep(ad.Addon)); err != nil {
		return nil, err
	}

	a, before := ad.cluster.account, ad.snapshot()
	ad.stale.hold(a, ad.view)
	ad.apply(in)
	next := rollout{
		duration:  a.opts.Timing.rollout(ad.Name),
		update:    ad.recordUpdate(in.params()),
		conflicts: ad.HandEdited && ad.Version != before.Version && in.conflictMode() == resolveNone,
		revert:    func() { ad.Version, ad.Values = before.Version, before.Values },
	}
	// A new IRSA role alone only annotates the service account. A retry finishes the rollout that failed.
	isRetry := before.Status != statusActive || len(ad.updates) > 1 && ad.updates[len(ad.updates)-2].Status != updateSuccessful
	next.keepsPods = !isRetry && ad.hasPodTemplateOf(before)
	if next.keepsPods && ad.IRSARole == before.IRSARole {
		next.duration = a.opts.Timing.EmptyRollout
	}
	ad.Status = statusUpdating
	ad.rollOut(next)
	return member("update", next.update), nil
}

func (ad *addon) hasPodTemplateOf(other Addon) bool {
	return ad.Version == other.Version && ad.Values == other.Values && maps.Equal(ad.associationRoles(), other.Associations)
}

// apply stores a request's fields, which shows long before the rollout ends.
func (ad *addon) apply(in addonInput) {
	a := ad.cluster.account
	ad.Version = valueOr(in.AddonVersion, ad.Version)
	ad.Values = valueOr(in.ConfigurationValues, ad.Values)
	// Unlike the other fields, an omitted role is not kept.
	if role := valueOr(in.ServiceAccountRoleARN, ""); role != ad.IRSARole {
		a.auditBinding(role, "add-on "+ad.Name)
		ad.IRSARole = role
	}
	if in.PodIdentityAssociations != nil {
		ad.setAssociations(in.associationRoles())
	}
	if in.conflictMode() == resolveOverwrite {
		ad.HandEdited = false
	}
	ad.modifiedAt = a.clock.stamp()
}

func deleteAddon(ad *addon, r *request) (any, error) {
	if ad.Status != statusDeleting {
		ad.stale.hold(ad.cluster.account, ad.view)
		ad.startDeleting(r.flag("preserve"))
	}
	return member("addon", ad.view()), nil
}

func valueOr[T any](sent *T, fallback T) T {
	if sent == nil {
		return fallback
	}
	return *sent
}
