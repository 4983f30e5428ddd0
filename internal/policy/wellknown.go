package policy

import (
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
)

// allow grants actions of one service on everything.
func allow(service, actions string) statement {
	return statement{Effect: effectAllow, Resource: list{"*"}}.and(service, actions)
}

func (s statement) and(service, actions string) statement {
	for action := range strings.FieldsSeq(actions) {
		s.Action = append(s.Action, service+":"+action)
	}
	return s
}

// on narrows a statement to resources that share the start of their ARN.
func (s statement) on(prefix, resources string) statement {
	s.Resource = nil
	for resource := range strings.FieldsSeq(resources) {
		s.Resource = append(s.Resource, prefix+resource)
	}
	return s
}

func (s statement) when(operator, key string, anyOf ...string) statement {
	if s.Condition == nil {
		s.Condition = map[string]map[string]list{}
	}
	if s.Condition[operator] == nil {
		s.Condition[operator] = map[string]list{}
	}
	s.Condition[operator][key] = anyOf
	return s
}

// AWSPolicy returns the ARN of one of AWS's managed policies.
func AWSPolicy(partition, name string) string { return "arn:" + partition + ":iam::aws:policy/" + name }

// wellKnown expands eksctl's ready-made policies, under eksctl's names for them.
func wellKnown(on apis.WellKnownPolicies, partition string) (grants Grants) {
	inline := func(name string, statements ...statement) {
		grants.Inline = append(grants.Inline, Inline{Name: "Policy" + name, Document: documentOf(statements...)})
	}
	route53 := "arn:" + partition + ":route53:::"
	if on.ImageBuilder {
		grants.Managed = append(grants.Managed, AWSPolicy(partition, "AmazonEC2ContainerRegistryPowerUser"))
	}
	if on.EBSCSIController {
		grants.Managed = append(grants.Managed, AWSPolicy(partition, "service-role/AmazonEBSCSIDriverPolicy"))
	}
	if on.AutoScaler {
		inline("AutoScaling", autoScaler()...)
	}
	if on.AWSLoadBalancerController {
		inline("AWSLoadBalancerController", loadBalancerController(partition)...)
	}
	if on.ExternalDNS {
		inline("ExternalDNSChangeSet", allow("route53", "ChangeResourceRecordSets").on(route53, "hostedzone/*"))
		inline("ExternalDNSHostedZones", allow("route53", "ListHostedZones ListResourceRecordSets ListTagsForResource"))
	}
	if on.CertManager {
		inline("CertManagerChangeSet", allow("route53", "ChangeResourceRecordSets").on(route53, "hostedzone/*"))
		inline("CertManagerGetChange", allow("route53", "GetChange").on(route53, "change/*"))
		inline("CertManagerHostedZones", allow("route53", "ListResourceRecordSets ListHostedZonesByName"))
	}
	if on.EFSCSIController {
		inline("EFSCSIController", efsController()...)
	}
	return grants
}

// BrieflyNotIn is NotIn with one line for each well-known policy that g has whole, and other does not have at all.
func (g Grants) BrieflyNotIn(other Grants, partition string) (extra []Description) {
	isWellKnown := func(p Inline) bool { return strings.HasPrefix(p.Name, "Policy") && p.Name != defaultPolicyName }
	if !slices.ContainsFunc(g.Inline, isWellKnown) {
		return g.NotIn(other)
	}
	covered := other
	for _, name := range apis.WellKnownPolicyNames() {
		var on apis.WellKnownPolicies
		_ = on.Enable(name) // it is one of the names
		known := wellKnown(on, partition)
		hasByName := func(grants Grants) bool {
			return slices.ContainsFunc(grants.Inline, func(p Inline) bool { return p.Name == known.Inline[len(known.Inline)-1].Name })
		}
		if len(known.Inline) > 0 && hasByName(g) && !hasByName(other) && len(known.NotIn(g)) == 0 && len(known.NotIn(other)) > 0 {
			extra, covered = append(extra, Description{Text: name, Note: "well-known"}), covered.Union(known)
		}
	}
	return append(extra, g.NotIn(covered)...)
}

// EFSDriverPolicy is the name of AWS's own policy for the EFS driver.
const EFSDriverPolicy = "service-role/AmazonEFSCSIDriverPolicy"

// WellKnownGaps says what the ready-made policies among some grants lack, where nothing else is known to make up for it.
func (g Grants) WellKnownGaps() (gaps []string) {
	hasInline := func(name string) bool {
		return slices.ContainsFunc(g.Inline, func(p Inline) bool { return p.Name == name })
	}
	hasManaged := func(name string) bool {
		return slices.ContainsFunc(g.Managed, func(arn string) bool { return ShortPolicyARN(arn) == name })
	}
	if hasInline("PolicyEFSCSIController") && !hasManaged(EFSDriverPolicy) &&
		(!g.Allows("elasticfilesystem:DescribeMountTargets") || !g.Allows("ec2:DescribeAvailabilityZones")) {
		gaps = append(gaps, "the well-known policy efsCSIController lacks elasticfilesystem:DescribeMountTargets and ec2:DescribeAvailabilityZones, "+
			"as eksctl's does; AWS's policy "+EFSDriverPolicy+" has them")
	}
	if hasInline("PolicyExternalDNSHostedZones") && !hasManaged("AmazonRoute53FullAccess") && !g.Allows("route53:ListTagsForResources") {
		gaps = append(gaps, "the well-known policy externalDNS lacks route53:ListTagsForResources, as eksctl's does; add that if you filter zones by tag")
	}
	return gaps
}

func autoScaler() []statement {
	return []statement{
		allow("autoscaling", "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations DescribeScalingActivities DescribeTags").
			and("ec2", "DescribeInstanceTypes DescribeLaunchTemplateVersions"),
		allow("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup").
			and("ec2", "DescribeImages GetInstanceTypesFromInstanceRequirements").and("eks", "DescribeNodegroup"),
	}
}

func efsController() []statement {
	const efs, tag = "elasticfilesystem", "/efs.csi.aws.com/cluster"
	return []statement{
		allow(efs, "DescribeAccessPoints DescribeFileSystems"),
		allow(efs, "CreateAccessPoint TagResource").when("StringLike", "aws:RequestTag"+tag, "true"),
		allow(efs, "DeleteAccessPoint").when("StringLike", "aws:ResourceTag"+tag, "true"),
	}
}

func loadBalancerController(partition string) []statement {
	const (
		elb         = "elasticloadbalancing"
		requestTag  = "aws:RequestTag/elbv2.k8s.aws/cluster"
		resourceTag = "aws:ResourceTag/elbv2.k8s.aws/cluster"
		balancers   = "targetgroup/*/* loadbalancer/net/*/* loadbalancer/app/*/*"
		webACLs     = "GetWebACL GetWebACLForResource AssociateWebACL DisassociateWebACL"
	)
	ec2ARN, elbARN := "arn:"+partition+":ec2:*:*:", "arn:"+partition+":"+elb+":*:*:"
	return []statement{
		allow("iam", "CreateServiceLinkedRole").when("StringEquals", "iam:AWSServiceName", elb+".amazonaws.com"),
		allow("ec2", `DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeInternetGateways DescribeVpcs
			DescribeVpcPeeringConnections DescribeSubnets DescribeSecurityGroups DescribeInstances DescribeNetworkInterfaces DescribeTags
			GetCoipPoolUsage DescribeCoipPools GetSecurityGroupsForVpc DescribeIpamPools DescribeRouteTables
			AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress CreateSecurityGroup`),
		allow(elb, `DescribeLoadBalancers DescribeLoadBalancerAttributes DescribeListeners DescribeListenerCertificates DescribeSSLPolicies
			DescribeRules DescribeTargetGroups DescribeTargetGroupAttributes DescribeTargetHealth DescribeTags DescribeTrustStores
			DescribeListenerAttributes DescribeCapacityReservation CreateListener DeleteListener CreateRule DeleteRule
			SetWebAcl ModifyListener AddListenerCertificates RemoveListenerCertificates ModifyRule SetRulePriorities`),
		allow("cognito-idp", "DescribeUserPoolClient").and("acm", "ListCertificates DescribeCertificate").
			and("iam", "ListServerCertificates GetServerCertificate").and("waf-regional", webACLs).and("wafv2", webACLs).
			and("shield", "GetSubscriptionState DescribeProtection CreateProtection DeleteProtection"),
		allow("ec2", "CreateTags").on(ec2ARN, "security-group/*").
			when("Null", requestTag, "false").when("StringEquals", "ec2:CreateAction", "CreateSecurityGroup"),
		allow("ec2", "CreateTags DeleteTags").on(ec2ARN, "security-group/*").when("Null", requestTag, "true").when("Null", resourceTag, "false"),
		allow("ec2", "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress DeleteSecurityGroup").when("Null", resourceTag, "false"),
		allow(elb, "CreateLoadBalancer CreateTargetGroup").when("Null", requestTag, "false"),
		allow(elb, "AddTags RemoveTags").on(elbARN, balancers).when("Null", requestTag, "true").when("Null", resourceTag, "false"),
		allow(elb, "AddTags RemoveTags").on(elbARN, "listener/net/*/*/* listener/app/*/*/* listener-rule/net/*/*/* listener-rule/app/*/*/*"),
		allow(elb, `ModifyLoadBalancerAttributes SetIpAddressType SetSecurityGroups SetSubnets DeleteLoadBalancer ModifyTargetGroup
			ModifyTargetGroupAttributes DeleteTargetGroup ModifyListenerAttributes ModifyCapacityReservation ModifyIpPools`).
			when("Null", resourceTag, "false"),
		allow(elb, "AddTags").on(elbARN, balancers).
			when("Null", requestTag, "false").when("StringEquals", elb+":CreateAction", "CreateTargetGroup", "CreateLoadBalancer"),
		allow(elb, "RegisterTargets DeregisterTargets").on(elbARN, "targetgroup/*/*"),
	}
}

// IPv6CNI is what vpc-cni needs on an IPv6 cluster. AWS has no managed policy for it.
func IPv6CNI(partition string) Grants {
	return Grants{Inline: []Inline{{Name: defaultPolicyName, Document: documentOf(
		allow("ec2", `AssignIpv6Addresses DescribeInstances DescribeTags DescribeNetworkInterfaces DescribeInstanceTypes
			DescribeSubnets DescribeSecurityGroups`),
		allow("ec2", "CreateTags").on("arn:"+partition+":ec2:*:*:", "network-interface/*"),
	)}}}
}

// KnownDocument returns what matters here of a policy that AWS manages, for a caller who cannot read it. It may be nil.
func KnownDocument(arn string) apis.PolicyDocument {
	if ShortPolicyARN(arn) == "AmazonEKS_CNI_Policy" {
		return documentOf(allow("ec2", "AssignPrivateIpAddresses DescribeSecurityGroups DescribeSubnets"))
	}
	return nil
}
