package plan

import (
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/version"
	"github.com/addonctl/addonctl/pkg/apis"
)

// What AWS documents about particular add-ons, and its API does not return.

const (
	ebsCSI      = "aws-ebs-csi-driver"
	efsCSI      = "aws-efs-csi-driver"
	adot        = "adot"
	certManager = "cert-manager"
)

// serviceAccounts are those that call AWS.
var serviceAccounts = map[string][]string{
	apis.VPCCNI:                         {"aws-node"},
	ebsCSI:                              {"ebs-csi-controller-sa"},
	efsCSI:                              {"efs-csi-controller-sa"},
	adot:                                {"adot-col-container-logs", "adot-col-otlp-ingest", "adot-col-prom-metrics"},
	"amazon-cloudwatch-observability":   {"cloudwatch-agent"},
	"aws-fsx-csi-driver":                {"fsx-csi-controller-sa"},
	"aws-mountpoint-s3-csi-driver":      {"s3-csi-driver-sa"},
	"aws-network-flow-monitoring-agent": {"aws-network-flow-monitor-agent-service-account"},
	"external-dns":                      {"external-dns"},
}

// KnownAccounts returns the service accounts of an add-on that are known to call AWS, or nil.
func KnownAccounts(addon string) []string { return serviceAccounts[addon] }

// accountPatterns cover pods that share an add-on's IRSA role, such as the EFS driver's node pods.
var accountPatterns = map[string]string{efsCSI: "efs-csi-*"}

// movesOneMinor reports whether an add-on must pass through each minor version.
func movesOneMinor(addon string) bool { return addon == apis.VPCCNI || addon == apis.PodIdentityAgent }

// defaultIRSA is what a new add-on gets if its entry names no IAM.
func defaultIRSA(addon string, c *state.Cluster) (grants policy.Grants, exists bool) {
	switch {
	case addon == apis.VPCCNI && c.IPv6:
		return policy.IPv6CNI(c.Partition), true
	case addon == apis.VPCCNI:
		return policy.Grants{Managed: []string{policy.AWSPolicy(c.Partition, "AmazonEKS_CNI_Policy")}}, true
	case addon == ebsCSI:
		return policy.GrantsOf(apis.Policies{WellKnown: apis.WellKnownPolicies{EBSCSIController: true}}, c.Cluster), true
	case addon == efsCSI: // eksctl's well-known policy cannot find mount targets
		return policy.Grants{Managed: []string{policy.AWSPolicy(c.Partition, policy.EFSDriverPolicy)}}, true
	}
	return policy.Grants{}, false
}

// subnetDiscovery is the first vpc-cni that needs two more actions on IPv6.
const subnetDiscovery version.Version = "v1.22.1"

// requiredActions returns the actions that a version cannot work without, and whether the installed one needs fewer.
func requiredActions(addon string, c *state.Cluster, installed, target version.Version) (actions []string, areNew bool) {
	switch {
	case addon != apis.VPCCNI || !c.IPv6:
		return nil, false
	case target.Below(subnetDiscovery):
		return []string{"ec2:AssignIpv6Addresses"}, false
	}
	return []string{"ec2:AssignIpv6Addresses", "ec2:DescribeSecurityGroups", "ec2:DescribeSubnets"}, installed.Below(subnetDiscovery)
}
