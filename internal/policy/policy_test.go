package policy

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/addonctl/addonctl/internal/testenv"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	testenv.SeedRapid()
	m.Run()
}

var prod = Cluster{Name: "prod", Partition: "aws", Account: "111122223333", Region: "us-west-2", Issuer: "oidc.example/id/1"}

func document(t *testing.T, text string) apis.PolicyDocument {
	t.Helper()
	tree, err := values.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return apis.PolicyDocument(tree)
}

func TestGrantsAreComparedByMeaning(t *testing.T) {
	const plain = "Statement: [{Effect: Allow, Action: [s3:Get, s3:Put], Resource: 'arn:aws:s3:::a', Condition: {Bool: {k: 'true'}}}]"
	for text, want := range map[string]bool{
		`Statement: {Sid: x, Effect: Allow, Action: [S3:PUT, s3:Get], Resource: [{"Fn::Sub": "arn:${AWS::Partition}:s3:::a"}], Condition: {Bool: {k: [true]}}}`: true,
		`Statement: [{Effect: Allow, Action: s3:Get, Resource: &r {"Fn::Join": [":", [arn, {Ref: "AWS::Partition"}, "s3::", a]]}, Condition: &c {Bool: {k: true}}},
		  {Effect: Allow, Action: s3:Put, Resource: *r, Condition: *c}]`: true,
		strings.Replace(plain, "Allow", "Deny", 1):       false,
		strings.Replace(plain, "Action", "NotAction", 1): false,
		strings.Replace(plain, "'true'", "'false'", 1):   false,
		strings.Replace(plain, ":::a", ":::A", 1):        false,
	} {
		a, b := GrantsOf(apis.Policies{Inline: document(t, plain)}, prod), GrantsOf(apis.Policies{Inline: document(t, text), InlineName: "other"}, prod)
		if same(a, b) != want {
			t.Errorf("Same is %v for %s", !want, text)
		}
	}
}

func same(a, b Grants) bool { return len(a.NotIn(b))+len(b.NotIn(a)) == 0 }

func TestEveryElementOfAPolicyCountsInARolesHash(t *testing.T) {
	const text = "{Version: '2012-10-17', Statement: {Effect: Allow, Principal: {AWS: a}, Action: 's3:Get', Resource: 'b/${aws:username}'}}"
	hash := func(text string) string { return (&Role{Trust: document(t, text)}).Hash() }
	for from, to := range map[string]string{
		"2012-10-17": "2008-10-17", "Allow": "Deny", "AWS: a": "AWS: b", "Principal": "NotPrincipal", "Resource": "NotResource", "s3:Get": "s3:Put",
	} {
		if hash(text) == hash(strings.Replace(text, from, to, 1)) {
			t.Errorf("%s and %s have one hash", from, to)
		}
	}
}

func TestADenialOutweighsAnAllowance(t *testing.T) {
	grants := AllowActions([]string{"ec2:*"}).Union(GrantsOf(apis.Policies{Inline: document(t, "Statement: {Effect: Deny, Action: 'ec2:Assign*', Resource: '*'}")}, prod))
	if !grants.Allows("ec2:DescribeSubnets") || grants.Allows("ec2:AssignIpv6Addresses") {
		t.Errorf("wrong for %v", grants)
	}
}

func TestAUnionKeepsTheMeaningOfVariables(t *testing.T) {
	const statement = "Statement: {Effect: Allow, Action: 's3:Get', Resource: 'b/${aws:username}'}"
	a, b := GrantsOf(apis.Policies{Inline: document(t, statement)}, prod), GrantsOf(apis.Policies{Inline: document(t, "Version: '2012-10-17'\n"+statement)}, prod)
	if both := a.DuringRollout(b); same(a, b) || len(a.NotIn(both))+len(b.NotIn(both)) > 0 {
		t.Errorf("the union is %v", both)
	}
}

var someGrants = rapid.Custom(func(t *rapid.T) Grants {
	words := func(label string, options ...string) []string {
		return rapid.SliceOfNDistinct(rapid.SampledFrom(options), 0, 2, rapid.ID).Draw(t, label)
	}
	grants := Grants{Managed: words("managed", AWSPolicy("aws", "A"), AWSPolicy("aws", "B"), AWSPolicy("aws", "C"))}
	for _, name := range words("inline", defaultPolicyName, "kms-access", "kms_access", LogicalID) {
		grants.Inline = append(grants.Inline, Inline{Name: name, Document: documentOf(allow("s3", "List "+strings.Join(words("actions", "Get", "Put"), " ")))})
	}
	return grants
})

func TestAUnionHoldsBothAndSurvivesItsTemplateAndAnExport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := someGrants.Draw(t, "a"), someGrants.Draw(t, "b")
		union := a.Union(b)
		if len(a.NotIn(union))+len(b.NotIn(union)) > 0 || !same(union, b.Union(a)) {
			t.Fatalf("the union is %v", union)
		}
		role := NewRole("", "", Pods{Method: IRSA}.Trust(prod)).WithGrants(union)
		read, err := ParseTemplate(role.Template(strings.Repeat("s", rapid.IntRange(1, 128).Draw(t, "name length"))), prod)
		if err != nil || read.Hash() != role.Hash() || !same(GrantsOf(read.Policies(), prod), union) {
			t.Fatalf("read back as %v, %v", read, err)
		}
	})
}

func TestAnUpdateCarriesTheRestOfTheTemplate(t *testing.T) {
	const body = `{"Description":"d","Outputs":{"Extra":{"Value":"x"}},"Resources":{
		"Role1":{"Type":"AWS::IAM::Role","DeletionPolicy":"Retain","Properties":{"Path":"/eks/","MaxSessionDuration":7200,"AssumeRolePolicyDocument":{"Statement":[]}}}`
	role, err := ParseTemplate(body+"}}", prod)
	if err != nil {
		t.Fatal(err)
	}
	rendered := role.WithGrants(Grants{Managed: []string{"arn"}}).Template("stack")
	for _, kept := range []string{`"Extra"`, `"DeletionPolicy":"Retain"`, `"Path":"/eks/"`, `"MaxSessionDuration":7200`, `"Description":"d"`} {
		if !strings.Contains(rendered, kept) {
			t.Errorf("%s is not in %s", kept, rendered)
		}
	}
	if _, err := ParseTemplate(body+`,"Bucket":{"Type":"AWS::S3::Bucket"}}}`, prod); err == nil {
		t.Error("a stack that holds more than a role was taken for ours to rewrite")
	}
}

func TestTrust(t *testing.T) {
	pod := Pods{Method: PodIdentity, Namespace: "apps", Accounts: []string{"api"}}
	untagged, irsa := pod, Pods{Method: IRSA, Namespace: "apps", Accounts: []string{"api"}}
	untagged.NoSessionTags = true
	const pods = "Effect: Allow, Principal: {Service: [pods.eks.amazonaws.com]}, "
	const inApps = pods + "Action: 'sts:*', Condition: {StringEquals: {aws:RequestTag/kubernetes-namespace: apps}}"
	web := "Effect: Allow, Action: sts:AssumeRoleWithWebIdentity, Principal: {Federated: " + prod.ProviderARN() + "}"
	for _, c := range []struct {
		pods      Pods
		statement string
		works     bool
	}{
		{pod, pods + "Action: [sts:TagSession, sts:AssumeRole]", true},
		{pod, pods + "Action: sts:AssumeRole", false},
		{pod, inApps, true},
		{pod, strings.Replace(inApps, "apps", "other", 1), false},
		{untagged, inApps, false},
		{pod, web, false},
		{pod, inApps + "}, {Effect: Deny, Principal: '*', Action: sts:TagSession", false},
		{pod, inApps + "}, {Effect: Deny, Principal: '*', Action: '*', Condition: {StringNotEquals: {aws:RequestTag/eks-cluster-name: other}}", false},
		{pod, inApps + "}, {Effect: Deny, Principal: '*', Action: '*', Condition: {StringNotEquals: {aws:RequestTag/eks-cluster-name: prod}}", true},
		{pod, inApps + "}, {Effect: Deny, Principal: '*', Action: '*', Condition: {Bool: {aws:SecureTransport: false}}", true},
		{pod, "Effect: Allow, Principal: {AWS: '*'}, Action: 'sts:*'", false},
		{irsa, web, true},
		{irsa, web + ", Condition: {StringLike: {'oidc.example/id/1:sub': 'system:serviceaccount:apps:*'}}", true},
		{irsa, web + ", Condition: {StringEquals: {'oidc.example/id/1:sub': 'system:serviceaccount:apps:other'}}", false},
		{irsa, web + ", Condition: {StringEquals: {'oidc.example/id/1:sub': 'system:serviceaccount:apps:*'}}", false},
		{irsa, web + ", Condition: {StringLike: {'oidc.example/id/1:sub': 'system:serviceaccount:APPS:*'}}", false},
		{irsa, strings.Replace(web, "id/1", "id/2", 1), false},
	} {
		if fault := (&Role{Trust: document(t, "Statement: [{"+c.statement+"}]")}).WhyNotTrusted(c.pods, prod); (fault == "") != c.works {
			t.Errorf("%q for %s", fault, c.statement)
		}
	}
	if role := (&Role{Trust: irsa.Trust(prod)}); role.TrustsEveryPod(prod) || role.WhyNotTrusted(irsa, prod) != "" {
		t.Errorf("a new trust policy is %v", role.Trust)
	}
}

func TestEachWellKnownPolicyGrantsItsOwn(t *testing.T) {
	for name, want := range map[string]string{
		"imageBuilder": "AmazonEC2ContainerRegistryPowerUser", "autoScaler": "autoscaling:SetDesiredCapacity",
		"awsLoadBalancerController": "arn:aws-cn:elasticloadbalancing", "externalDNS": "route53:ListHostedZones,", "certManager": "route53:GetChange",
		"ebsCSIController": "service-role/AmazonEBSCSIDriverPolicy", "efsCSIController": "elasticfilesystem:CreateAccessPoint",
	} {
		var on apis.WellKnownPolicies
		if err := on.Enable(name); err != nil {
			t.Fatal(err)
		}
		if granted := wellKnown(on, "aws-cn").NotIn(Grants{}); !slices.ContainsFunc(granted, func(d Description) bool { return strings.Contains(d.Text, want) }) {
			t.Errorf("%s grants %v", name, granted)
		}
	}
}
