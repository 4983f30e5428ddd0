package main

import (
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/internal/sandbox"
)

const (
	region     = "us-west-2"
	kubernetes = "1.34"

	cni   = "vpc-cni"
	agent = "eks-pod-identity-agent"
	ebs   = "aws-ebs-csi-driver"

	ebsPolicy = "AmazonEBSCSIDriverPolicyV2"
)

// usualAddons are what a typical cluster runs. Three have a pod identity role.
var usualAddons = []struct{ name, serviceAccount, policy string }{
	{name: cni},
	{name: "coredns"},
	{name: "kube-proxy"},
	{ebs, "ebs-csi-controller-sa", ebsPolicy},
	{name: agent},
	{"aws-efs-csi-driver", "efs-csi-controller-sa", "service-role/AmazonEFSCSIDriverPolicy"},
	{name: "metrics-server"},
	{"amazon-cloudwatch-observability", "cloudwatch-agent", "CloudWatchAgentServerPolicy"},
}

func newest(addon string) string   { return sandbox.OfferedVersions(addon, kubernetes)[0] }
func previous(addon string) string { return sandbox.OfferedVersions(addon, kubernetes)[1] }

// scene is an account and the config files that go with it.
type scene struct {
	*sandbox.Account
	timing   sandbox.Timing
	clusters []*sandbox.Cluster
	configs  map[string]string // by cluster
}

func (s *scene) addCluster(name string) *sandbox.Cluster {
	c := s.AddCluster(sandbox.ClusterSpec{Name: name, Version: kubernetes})
	s.clusters = append(s.clusters, c)
	// Without a node group in the file, eksctl skips some of its waits.
	s.configs[name] = fmt.Sprintf("apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata:\n  name: %s\n  region: %s\n"+
		"managedNodeGroups:\n- name: nodes\n", name, region)
	return c
}

// addUsualCluster installs the usual add-ons one version behind, with a config that asks for the wanted versions.
func (s *scene) addUsualCluster(name string, wanted func(addon string) string) *sandbox.Cluster {
	c := s.addCluster(name)
	var config strings.Builder
	for _, usual := range usualAddons {
		installed := sandbox.Addon{Name: usual.name, Version: previous(usual.name)}
		fmt.Fprintf(&config, "- name: %s\n  version: %s\n", usual.name, wanted(usual.name))
		if usual.serviceAccount != "" {
			installed.Associations = map[string]string{usual.serviceAccount: s.addPodRole(c, usual.name, usual.serviceAccount, usual.policy)}
			config.WriteString("  useDefaultPodIdentityAssociations: true\n")
		}
		c.AddAddon(installed)
	}
	s.configs[name] += "addons:\n" + config.String()
	return c
}

func (s *scene) addFleet(size int, wanted func(addon string) string) {
	for n := range size {
		s.addUsualCluster(fmt.Sprintf("cluster%03d", n), wanted)
	}
}

func (s *scene) addPodRole(c *sandbox.Cluster, addon, serviceAccount, policy string) string {
	return s.AddStack(c.PodIdentityStack(addon, serviceAccount, s.ManagedPolicy(policy))).RoleARN
}

// checkVersions returns an error unless every add-on is healthy and at the wanted version.
func (s *scene) checkVersions(wanted func(addon string) string) error {
	for _, c := range s.clusters {
		for name, got := range c.Addons() {
			if got.Status != "ACTIVE" || got.Version != wanted(name) {
				return fmt.Errorf("%s in %s is %s at %s, want ACTIVE at %s", name, c.Name(), got.Status, got.Version, wanted(name))
			}
		}
	}
	return nil
}
