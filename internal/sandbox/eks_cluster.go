package sandbox

import (
	"cmp"
	"strconv"
)

func onCluster(handle func(*Cluster, *request) (any, error)) handler {
	return func(a *Account, r *request) (any, error) {
		c := a.clusters[r.Cluster]
		if c == nil || r.region != a.opts.Region {
			return nil, eksNotFound.with("No cluster found for name: %s.", r.Cluster)
		}
		return handle(c, r)
	}
}

type clusterView struct {
	Name            string            `json:"name"`
	ARN             string            `json:"arn"`
	Version         string            `json:"version"`
	PlatformVersion string            `json:"platformVersion"`
	Status          string            `json:"status"`
	Endpoint        string            `json:"endpoint"`
	CreatedAt       epoch             `json:"createdAt"`
	Tags            map[string]string `json:"tags"`
	Authority       struct {
		Data string `json:"data"`
	} `json:"certificateAuthority"`
	Identity struct {
		OIDC struct {
			Issuer string `json:"issuer"`
		} `json:"oidc"`
	} `json:"identity"`
	Compute *computeView `json:"computeConfig"`
	Network networkView  `json:"kubernetesNetworkConfig"`
	VPC     struct {
		PublicAccess bool `json:"endpointPublicAccess"`
	} `json:"resourcesVpcConfig"`
	Access struct {
		Mode string `json:"authenticationMode"`
	} `json:"accessConfig"`
}

type computeView struct {
	Enabled bool `json:"enabled"`
}

type networkView struct {
	IPFamily string `json:"ipFamily"`
	IPv4CIDR string `json:"serviceIpv4Cidr,omitempty"`
	IPv6CIDR string `json:"serviceIpv6Cidr,omitempty"`
}

func describeCluster(c *Cluster, _ *request) (any, error) {
	view := clusterView{
		Name:            c.name,
		ARN:             c.account.arn(serviceEKS, "cluster/"+c.name),
		Version:         c.spec.Version,
		PlatformVersion: "eks.12",
		Status:          c.spec.Status,
		Endpoint:        cmp.Or(c.spec.Endpoint, c.account.kubernetesURL+kubernetesPrefix+c.name),
		CreatedAt:       epoch(c.createdAt),
		Tags:            map[string]string{},
		Network:         networkView{IPFamily: "ipv4", IPv4CIDR: "172.20.0.0/16"},
	}
	view.Identity.OIDC.Issuer = "https://" + c.issuer
	view.VPC.PublicAccess, view.Access.Mode = true, "API"
	if c.spec.IPv6 {
		view.Network = networkView{IPFamily: "ipv6", IPv6CIDR: "fd12:3456:789a::/108"}
	}
	if c.spec.AutoMode {
		view.Compute = &computeView{Enabled: true}
	}
	authority, err := certificateAuthority()
	view.Authority.Data = cmp.Or(c.spec.Authority, authority)
	return member("cluster", view), err
}

// updateClusterVersion is for trying an upgrade. It ends at once, since addonctl does not follow it.
func updateClusterVersion(c *Cluster, r *request) (any, error) {
	var in struct{ Version string }
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	for minor := oldestKubernetes; minor < newestKubernetes; minor++ {
		if c.spec.Version == kubernetesVersion(minor) && in.Version == kubernetesVersion(minor+1) {
			c.spec.Version = in.Version
			return member("update", map[string]string{"id": c.account.newID("update").String(), "type": "VersionUpdate", "status": "Successful"}), nil
		}
	}
	return nil, eksInvalidParameter.with("Unsupported Kubernetes minor version update from %s to %s", c.spec.Version, in.Version)
}

func listClusters(a *Account, r *request) (any, error) {
	return restPage(a, r, "clusters", a.clusterOrder, func(c *Cluster) (string, bool) {
		return c.name, r.region == a.opts.Region
	})
}

// listNodegroups is for eksctl, which waits for add-ons only where there are nodes.
func listNodegroups(c *Cluster, r *request) (any, error) {
	return restPage(c.account, r, "nodegroups", []string{"nodes"}, asIs)
}

// describeClusterVersions is for eksctl, which checks every file's version against it.
func describeClusterVersions(a *Account, r *request) (any, error) {
	type versionView struct {
		Version string `json:"clusterVersion"`
		Type    string `json:"clusterType"`
		Default bool   `json:"defaultVersion"`
		Status  string `json:"versionStatus"`
	}
	var views []versionView
	for minor := newestKubernetes; minor >= oldestKubernetes; minor-- {
		views = append(views, versionView{kubernetesVersion(minor), "eks", minor == newestKubernetes, "STANDARD_SUPPORT"})
	}
	return restPage(a, r, "clusterVersions", views, asIs)
}

func kubernetesVersion(minor int) string { return "1." + strconv.Itoa(minor) }
