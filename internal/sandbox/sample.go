package sandbox

import "cmp"

// AddSampleCluster adds a cluster for newcomers to try things on, named "demo"
// if name is empty. It runs Kubernetes 1.34, was set up by eksctl, and each of
// its add-ons is a little behind; its coredns is not offered on 1.35.
// Deployment shop/checkout runs as the service account api, which has no role.
// Three more run on IRSA: media/thumbnails, media/reports on Fargate, and billing/invoices, whose SDK is too old for pod identity.
//
// Two updates fail on it: coredns with a replicaCount above 50, as on any
// cluster, and a new version of metrics-server without resolveConflicts.
func (a *Account) AddSampleCluster(name string) *Cluster {
	const ebs, ebsAccount = "aws-ebs-csi-driver", "ebs-csi-controller-sa"
	c := a.AddCluster(ClusterSpec{Name: cmp.Or(name, "demo")})
	cniRole := a.AddStack(c.IRSAStack("vpc-cni", a.ManagedPolicy("AmazonEKS_CNI_Policy"))).RoleARN
	ebsRole := a.AddStack(c.PodIdentityStack(ebs, ebsAccount, a.ManagedPolicy("AmazonEBSCSIDriverPolicyV2"))).RoleARN
	for _, installed := range []Addon{
		{Name: "vpc-cni", Version: "v1.22.4-eksbuild.3", IRSARole: cniRole},
		{Name: "coredns", Version: "v1.12.1-eksbuild.2"},
		{Name: "kube-proxy", Version: "v1.34.0-eksbuild.2"},
		{Name: "eks-pod-identity-agent", Version: "v1.3.10-eksbuild.3"},
		{Name: "metrics-server", Version: "v0.8.1-eksbuild.3", HandEdited: true},
		{Name: ebs, Version: "v1.63.1-eksbuild.1", Associations: map[string]string{ebsAccount: ebsRole}},
	} {
		c.AddAddon(installed)
	}
	c.AddWorkload(Workload{Namespace: "shop", Name: "checkout", ServiceAccount: "api"})
	for _, onIRSA := range []struct {
		Workload
		policy string
	}{
		{Workload{Namespace: "media", Name: "thumbnails"}, "AmazonS3ReadOnlyAccess"},
		{Workload{Namespace: "media", Name: "reports", Fargate: true}, "AmazonAthenaFullAccess"},
		{Workload{Namespace: "billing", Name: "invoices", NewPods: NeedsIRSA}, "AmazonSQSFullAccess"},
	} {
		c.AddIRSAAccount(onIRSA.Namespace, onIRSA.Name, a.ManagedPolicy(onIRSA.policy))
		c.AddWorkload(onIRSA.Workload)
	}
	return c
}
