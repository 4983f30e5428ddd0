package role

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/addonctl/addonctl/internal/testenv"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/values"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	testenv.SeedRapid()
	m.Run()
}

var prod = &cluster.Cluster{Name: "prod", Partition: "aws", Account: "111122223333", Region: "us-west-2", Issuer: "oidc.example/id/1"}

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
		if a.Same(b) != want {
			t.Errorf("Same is %v for %s", !want, text)
		}
	}
}

var someGrants = rapid.Custom(func(t *rapid.T) Grants {
	words := func(label string, options ...string) []string {
		return rapid.SliceOfNDistinct(rapid.SampledFrom(options), 0, 2, rapid.ID).Draw(t, label)
	}
	grants := Grants{Managed: words("managed", AWSPolicy("aws", "A"), AWSPolicy("aws", "B"), AWSPolicy("aws", "C"))}
	for _, name := range words("inline", defaultPolicyName, "kms-access", "kms_access", logicalID) {
		grants.Inline = append(grants.Inline, Inline{Name: name, Document: documentOf(allow("s3", "List "+strings.Join(words("actions", "Get", "Put"), " ")))})
	}
	return grants
})

func TestAUnionHoldsBothAndSurvivesItsTemplateAndAnExport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := someGrants.Draw(t, "a"), someGrants.Draw(t, "b")
		union := a.With(b)
		if len(a.Beyond(union))+len(b.Beyond(union)) > 0 || !union.Same(b.With(a)) {
			t.Fatalf("the union is %v", union)
		}
		role := newRole(Request{Subject: Subject{Addon: "a"}}, prod).with(union)
		read, err := parseTemplate(role.render(strings.Repeat("s", rapid.IntRange(1, maxStackName).Draw(t, "name length"))), prod)
		if err != nil || read.Digest() != role.Digest() || !GrantsOf(read.Policies(), prod).Same(union) {
			t.Fatalf("read back as %v, %v", read, err)
		}
	})
}

func TestAnUpdateCarriesTheRestOfTheTemplate(t *testing.T) {
	const body = `{"Description":"d","Outputs":{"Extra":{"Value":"x"}},"Resources":{
		"Role1":{"Type":"AWS::IAM::Role","DeletionPolicy":"Retain","Properties":{"Path":"/eks/","MaxSessionDuration":7200,"AssumeRolePolicyDocument":{"Statement":[]}}}`
	role, err := parseTemplate(body+"}}", prod)
	if err != nil {
		t.Fatal(err)
	}
	rendered := role.with(Grants{Managed: []string{"arn"}}).render("stack")
	for _, kept := range []string{`"Extra"`, `"DeletionPolicy":"Retain"`, `"Path":"/eks/"`, `"MaxSessionDuration":7200`, `"Description":"d"`} {
		if !strings.Contains(rendered, kept) {
			t.Errorf("%s is not in %s", kept, rendered)
		}
	}
	if _, err := parseTemplate(body+`,"Bucket":{"Type":"AWS::S3::Bucket"}}}`, prod); err == nil {
		t.Error("a stack that holds more than a role was taken for ours to rewrite")
	}
}

func TestStackNamesAreLegalAndDistinct(t *testing.T) {
	legal := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,127}$`)
	name := rapid.OneOf(rapid.StringMatching(`[a1][a_-]{0,2}`), rapid.StringMatching(`a{95}[a_-]{5}`))
	rapid.Check(t, func(t *rapid.T) {
		subject := Subject{Addon: name.Draw(t, "add-on"), ServiceAccount: "service.account"[:rapid.IntRange(0, 15).Draw(t, "account")]}
		a, b := name.Draw(t, "a"), name.Draw(t, "b")
		x, y := subject.StackNames(a)[0], subject.StackNames(b)[0]
		if !legal.MatchString(x) || (x == y) != (a == b) || !mayBeOfCluster(x, a) {
			t.Fatalf("%s and %s", x, y)
		}
	})
}

func TestTrust(t *testing.T) {
	pod := Request{Subject: Subject{Namespace: "apps", ServiceAccount: "api"}}
	untagged, irsa := pod, Request{Subject: Subject{Addon: "a", Namespace: "apps"}, Accounts: []string{"api"}}
	untagged.NoSessionTags = true
	const pods = "Effect: Allow, Principal: {Service: [pods.eks.amazonaws.com]}, "
	const inApps = pods + "Action: 'sts:*', Condition: {StringEquals: {aws:RequestTag/kubernetes-namespace: apps}}"
	web := "Effect: Allow, Action: sts:AssumeRoleWithWebIdentity, Principal: {Federated: " + providerARN(prod) + "}"
	for _, c := range []struct {
		request   Request
		statement string
		works     bool
	}{
		{pod, pods + "Action: [sts:TagSession, sts:AssumeRole]", true},
		{pod, pods + "Action: sts:AssumeRole", false},
		{pod, inApps, true},
		{pod, strings.Replace(inApps, "apps", "other", 1), false},
		{untagged, inApps, false},
		{pod, web, false},
		{irsa, web, true},
		{irsa, web + ", Condition: {StringLike: {'oidc.example/id/1:sub': 'system:serviceaccount:apps:*'}}", true},
		{irsa, web + ", Condition: {StringEquals: {'oidc.example/id/1:sub': 'system:serviceaccount:apps:other'}}", false},
		{irsa, web + ", Condition: {StringEquals: {'oidc.example/id/1:sub': 'system:serviceaccount:apps:*'}}", false},
		{irsa, web + ", Condition: {StringLike: {'oidc.example/id/1:sub': 'system:serviceaccount:APPS:*'}}", false},
		{irsa, strings.Replace(web, "id/1", "id/2", 1), false},
	} {
		if fault := c.request.trustFault(document(t, "Statement: {"+c.statement+"}"), prod); (fault == "") != c.works {
			t.Errorf("%q for %s", fault, c.statement)
		}
	}
	if trust := irsa.newTrust(prod); admitsWholeCluster(trust, prod) || irsa.trustFault(trust, prod) != "" {
		t.Errorf("a new trust policy is %v", trust)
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
		if granted := wellKnown(on, "aws-cn").Beyond(Grants{}); !slices.ContainsFunc(granted, func(g string) bool { return strings.Contains(g, want) }) {
			t.Errorf("%s grants %v", name, granted)
		}
	}
}
