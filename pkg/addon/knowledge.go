package addon

import (
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/role"
	"github.com/addonctl/addonctl/pkg/version"
)

// What AWS documents of particular add-ons, and its API does not tell.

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

// efsAccounts takes in the EFS node pods, which share the controller's IRSA role.
const efsAccounts = "efs-csi-*"

// movesOneMinor reports whether an add-on must pass through each minor version.
func movesOneMinor(addon string) bool { return addon == apis.VPCCNI || addon == apis.PodIdentityAgent }

// defaultIRSA is what eksctl grants a new add-on whose entry names no IAM.
func defaultIRSA(addon string, c *cluster.Cluster) (grants role.Grants, exists bool) {
	switch {
	case addon == apis.VPCCNI && c.IPv6:
		return role.IPv6CNI(c.Partition), true
	case addon == apis.VPCCNI:
		return role.Grants{Managed: []string{role.AWSPolicy(c.Partition, "AmazonEKS_CNI_Policy")}}, true
	case addon == ebsCSI, addon == efsCSI:
		wellKnown := apis.WellKnownPolicies{EBSCSIController: addon == ebsCSI, EFSCSIController: addon == efsCSI}
		return role.GrantsOf(apis.Policies{WellKnown: wellKnown}, c), true
	}
	return role.Grants{}, false
}

// subnetDiscovery is the first vpc-cni that cannot start on IPv6 without two more actions.
const subnetDiscovery version.Version = "v1.22.1"

func actionsNeeded(addon string, c *cluster.Cluster, from, to version.Version) []string {
	if addon == apis.VPCCNI && c.IPv6 && from.Below(subnetDiscovery) && !to.Below(subnetDiscovery) {
		return []string{"ec2:DescribeSecurityGroups", "ec2:DescribeSubnets"}
	}
	return nil
}

// remedies are for the codes of health issues and failed updates.
var remedies = map[string]string{
	"ConfigurationConflict": "a field was edited inside Kubernetes: set resolveConflicts to preserve to keep the edit, " +
		"or to overwrite (as --force does) to drop it",
	"InsufficientNumberOfReplicas": "look at the add-on's pods and the nodes that they need; --allow-degraded accepts this state",
	"AdmissionRequestDenied":       "an admission webhook refused the change: exempt the add-on from it",
	"AddonSubscriptionNeeded":      "subscribe to the product in AWS Marketplace",
	"AddonPermissionFailure":       "give the add-on a role with the policies that it needs",
	"AccessDenied":                 "restore the eks:addon-manager bindings in the cluster's RBAC",
	"K8sResourceNotFound":          "install what the add-on depends on, such as cert-manager for adot",
	"UnsupportedAddonModification": "undo the edit made inside Kubernetes, or run with --force",
	"ClusterUnreachable":           "EKS could not reach the cluster's API; run again",
	"InternalFailure":              "the fault is in EKS; run again",
}
