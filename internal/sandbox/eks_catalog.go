package sandbox

import (
	"cmp"
	"slices"
)

var errVersionNotSupported = eksInvalidParameter.with("Addon version specified is not supported")

type productView struct {
	Name      string        `json:"addonName"`
	Type      string        `json:"type"`
	Owner     string        `json:"owner"`
	Publisher string        `json:"publisher"`
	Namespace string        `json:"defaultNamespace"`
	Versions  []releaseView `json:"addonVersions"`
}

type releaseView struct {
	Version               string              `json:"addonVersion"`
	Architecture          []string            `json:"architecture"`
	ComputeTypes          []string            `json:"computeTypes"`
	Compatibilities       []compatibilityView `json:"compatibilities"`
	RequiresConfiguration bool                `json:"requiresConfiguration"`
	RequiresIAM           bool                `json:"requiresIamPermissions"`
}

type compatibilityView struct {
	ClusterVersion   string   `json:"clusterVersion"`
	PlatformVersions []string `json:"platformVersions"`
	Default          bool     `json:"defaultVersion"`
}

func describeAddonVersions(a *Account, r *request) (any, error) {
	admits := func(filter, value string) bool {
		wanted := r.params[filter]
		return len(wanted) == 0 || wanted[0] == "" || slices.Contains(wanted, value)
	}
	return restPage(a, r, "addons", catalog(), func(p product) (productView, bool) {
		if !admits("addonName", p.name) || !admits("types", p.kind) || !admits("owners", p.owner) || !admits("publishers", p.publisher()) {
			return productView{}, false
		}
		view := p.view(r.params.Get("kubernetesVersion"))
		return view, len(view.Versions) > 0
	})
}

// view lists the releases for one Kubernetes version, or for all if it is empty.
func (p product) view(kubernetes string) productView {
	view := productView{Name: p.name, Type: p.kind, Owner: p.owner, Publisher: p.publisher(), Namespace: defaultNamespace(p.name)}
	for _, r := range p.releases {
		var compatible []compatibilityView
		for _, offered := range r.kubernetesVersions() {
			if cmp.Or(kubernetes, offered) == offered {
				compatible = append(compatible, compatibilityView{offered, []string{"*"}, p.defaultVersion(offered) == r.version})
			}
		}
		if compatible != nil {
			view.Versions = append(view.Versions, releaseView{
				Version: r.version, Architecture: []string{"amd64", "arm64"}, ComputeTypes: []string{"ec2", "auto"},
				Compatibilities: compatible, RequiresIAM: len(p.identities) > 0,
			})
		}
	}
	if n := len(view.Versions); p.unsorted && n > 1 {
		view.Versions[0], view.Versions[n/2] = view.Versions[n/2], view.Versions[0]
	}
	return view
}

func describeAddonConfiguration(a *Account, r *request) (any, error) {
	type identityView struct {
		ServiceAccount string   `json:"serviceAccount"`
		Policies       []string `json:"recommendedManagedPolicies"`
	}
	type configurationView struct {
		Name       string         `json:"addonName"`
		Version    string         `json:"addonVersion"`
		Schema     string         `json:"configurationSchema"`
		Identities []identityView `json:"podIdentityConfiguration"`
	}
	p := findProduct(r.params.Get("addonName"))
	found, ok := p.release(r.params.Get("addonVersion"))
	if !ok {
		return nil, errVersionNotSupported
	}
	view := configurationView{p.name, found.version, found.schema.text, []identityView{}}
	for _, id := range found.identities {
		var policies []string
		for _, name := range id.policies {
			policies = append(policies, a.ManagedPolicy(name))
		}
		view.Identities = append(view.Identities, identityView{id.serviceAccount, policies})
	}
	return view, nil
}
