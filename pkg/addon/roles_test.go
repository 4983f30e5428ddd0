package addon_test

import (
	"strings"
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func TestANewRoleIsInEksctlsFormat(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("to clear that, write permissionsBoundary: none")
		const boundary = "arn:aws:iam::111122223333:policy/boundary"
		w.applying.CloudFormationRoleARN = w.AddRole(sandbox.Role{Name: "deployer", Trust: strings.Replace(sandbox.PodTrust, "pods.eks", "cloudformation", 1)})
		r := w.converges("  tags: {cost: core}\naddons: [{name: external-dns, useDefaultPodIdentityAssociations: true, permissionsBoundary: " + boundary + "}]")
		stack := w.Stacks()[dnsStack]
		w.equal("tags", stack.Tags, map[string]string{
			"alpha.eksctl.io/cluster-name": "prod", "eksctl.cluster.k8s.io/v1alpha1/cluster-name": "prod", "cost": "core",
			"alpha.eksctl.io/eksctl-version": "0.231.0+addonctl", "alpha.eksctl.io/addon-name": dns,
			"alpha.eksctl.io/addon-podidentityassociation-name": "external-dns/external-dns",
		})
		w.equal("protection", stack.Protected, true)
		w.equal("boundary", w.Roles()[stack.RoleARN].Boundary, boundary)
		w.equal("the service role is passed", strings.Contains(r.sent("CreateStack")[0], "deployer"), true)

		w.converges(dnsDefaults)
		w.equal("an omitted boundary", w.Roles()[stack.RoleARN].Boundary, boundary)
		w.converges("addons: [{name: external-dns, useDefaultPodIdentityAssociations: true, permissionsBoundary: none}]")
		w.equal("a cleared boundary", w.Roles()[stack.RoleARN].Boundary, "")
	})
}

func TestANewIRSARoleTrustsOnlyTheAddon(t *testing.T) {
	for name, subject := range map[string]string{
		ebs: "kube-system:ebs-csi-controller-sa", "aws-efs-csi-driver": "kube-system:efs-csi-*", "cert-manager": "cert-manager:*",
	} {
		inWorld(t, func(w *world) {
			w.converges("addons: [{name: " + name + ", attachPolicyARNs: [" + readOnly + "]}]")
			if trust := w.Roles()[w.addon(name).IRSARole].Trust; !strings.Contains(trust, `"system:serviceaccount:`+subject+`"`) {
				w.Errorf("%s is trusted as %s", name, trust)
			}
		})
	}
}

func TestImplicitRoles(t *testing.T) {
	const install = "addons: [{name: aws-ebs-csi-driver}]"
	inWorld(t, func(w *world) {
		w.converges(install)
		w.equal("policies", w.policies(w.addon(ebs).IRSARole), []string{oldEBS})
	})
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", NoOIDCProvider: true}, func(w *world) {
		w.refuses("addons: [{name: aws-ebs-csi-driver, wellKnownPolicies: {ebsCSIController: true}}]", "OIDC provider")
		w.says(w.converges(install), "no OIDC provider")
	})
}

func TestPoliciesChangeInPlaceAndTheLastOneReallyGoes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("to clear that, write serviceAccountRoleARN: none")
		w.allowWarning("externalDNS lacks")
		w.expectWarning("is left with no policy at all")
		role := w.irsaRole(dns, route53)
		w.prod.AddAddon(sandbox.Addon{Name: dns, IRSARole: role})
		trust := w.Roles()[role].Trust

		r := w.converges("addons: [{name: external-dns, wellKnownPolicies: {externalDNS: true}}]")
		w.says(r, "any pod in the cluster can assume")
		w.equal("writes", r.writes(), []string{"CreateChangeSet", "ExecuteChangeSet"})
		w.equal("policies", []int{len(w.policies(role)), len(w.Roles()[role].Inline)}, []int{0, 2})

		w.converges("addons: [{name: external-dns, attachPolicyARNs: []}]")
		w.equal("policies", []int{len(w.policies(role)), len(w.Roles()[role].Inline)}, []int{0, 0})
		w.equal("trust", w.Roles()[role].Trust, trust)
	})
}

func TestOldPodsKeepTheirPoliciesUntilTheUpgradeIsHealthy(t *testing.T) {
	inWorld(t, func(w *world) {
		role, body := w.irsaRole(ebs, oldEBS), "addons: [{name: aws-ebs-csi-driver, version: latest, attachPolicyARNs: ["+newEBS+"]}]"
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: "v1.55.0-eksbuild.1", IRSARole: role, Outcomes: []sandbox.Outcome{sandbox.Degraded}})
		for range 2 {
			w.ends(addon.Failed, body, "InsufficientNumberOfReplicas")
			w.equal("policies", w.policies(role), []string{newEBS, oldEBS})
		}
		w.prod.EditAddon(ebs, func(a *sandbox.Addon) { a.Status, a.Issues = "ACTIVE", nil })
		w.converges(body)
		w.equal("policies", w.policies(role), []string{newEBS})
	})
}

func TestDefaultsOnlyAddAndOnlyWithAVersion(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("AWS now recommends")
		role := w.podRole(ebs, ebsAccount, oldEBS)
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: "v1.63.1-eksbuild.1", Associations: map[string]string{ebsAccount: role}})
		w.equal("writes", w.succeeds("addons: [{name: aws-ebs-csi-driver, useDefaultPodIdentityAssociations: true}]").writes(), []string(nil))
		w.says(w.converges("addons: [{name: aws-ebs-csi-driver, version: latest, useDefaultPodIdentityAssociations: true}]"), "no longer recommends")
		w.equal("policies", w.policies(role), []string{newEBS, oldEBS})
	})
}

func TestAMigratedRoleStaysInItsStackUnlessItIsShared(t *testing.T) {
	entry := func(account, policy string) string {
		return "{serviceAccountName: " + account + ", permissionPolicyARNs: [" + policy + "]}"
	}
	inWorld(t, func(w *world) {
		migrated := w.prod.IRSAStack("adot")
		migrated.Template = w.prod.PodIdentityStack("adot", metrics, route53).Template
		role := w.AddStack(migrated).RoleARN
		w.prod.AddAddon(sandbox.Addon{Name: "adot", Associations: map[string]string{metrics: role, traces: role}})

		same := w.succeeds("addons: [{name: adot, podIdentityAssociations: [" + entry(metrics, route53) + "," + entry(traces, route53) + "]}]")
		w.equal("writes", same.writes(), []string(nil))
		w.converges("addons: [{name: adot, podIdentityAssociations: [" + entry(metrics, route53) + "," + entry(traces, readOnly) + "]}]")
		w.equal("the shared role", w.policies(role), []string{route53})
		w.converges("addons: [{name: adot, podIdentityAssociations: [" + entry(metrics, cniPolicy) + "," + entry(traces, readOnly) + "]}]")
		w.equal("the role, now its own", w.policies(role), []string{cniPolicy})
	})
}

func TestIPv6InAnotherPartition(t *testing.T) {
	options := realistic()
	options.Region, options.Partition = "cn-north-1", "aws-cn"
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "team_a", IPv6: true}, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.21.1-eksbuild.5"})
		w.expectWarning("the pods of DaemonSet kube-system/aws-node keep their old identity")
		w.converges("addons: [{name: vpc-cni, attachPolicy: {Statement: {Effect: Allow, Action: 'ec2:AssignIpv6Addresses', Resource: '*'}}}]")
		w.refuses("addons: [{name: vpc-cni, version: latest}]", "ec2:DescribeSecurityGroups and ec2:DescribeSubnets")
		w.converges("addons: [{name: vpc-cni, version: latest, useDefaultPodIdentityAssociations: true}]")
		for _, document := range w.Roles()[w.addon(cni).Associations[cniAccount]].Inline {
			w.equal("its policy is for the partition", strings.Contains(document, "arn:aws-cn:ec2"), true)
		}
		w.equal("stacks", len(w.Stacks()), 1)
	})
}

func TestTheIPv6CheckLooksInsideTheUsersManagedPolicy(t *testing.T) {
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", IPv6: true}, func(w *world) {
		const own, body = "arn:aws:iam::111122223333:policy/cni-ipv6", "addons: [{name: vpc-cni, version: latest}]"
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.21.1-eksbuild.5", IRSARole: w.irsaRole(cni, own)})
		w.SetPolicyDocument(own, `{"Statement":{"Effect":"Allow","Action":["ec2:Assign*","ec2:DescribeSubnets"],"Resource":"*"}}`)
		w.refuses(body, "cannot work without ec2:DescribeSecurityGroups,")
		w.SetPolicyDocument(own, `{"Statement":{"Effect":"Allow","Action":["ec2:Assign*","ec2:Describe*"],"Resource":"*"}}`)
		w.converges(body)
	})
}

func TestAutoModeNeedsNoAgent(t *testing.T) {
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: strings.Repeat("x", 100), AutoMode: true}, func(w *world) {
		w.allowWarning("externalDNS lacks")
		w.converges(dnsWith("wellKnownPolicies: {externalDNS: true}"))
		w.equal("identity", kindOfIdentity(w.addon(dns)), "pods")
	})
}

func TestANewBoundaryOrDenialWaitsForTheOldPodsToGo(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole(sandbox.Conflict)
		body := "addons: [{name: external-dns, version: latest, permissionsBoundary: " + readOnly + ", podIdentityAssociations: [{serviceAccountName: external-dns," +
			" permissionPolicyARNs: [" + route53 + "], permissionPolicy: {Statement: {Effect: Deny, Action: 'route53:Delete*', Resource: '*'}}}]}]"
		w.ends(addon.Failed, body)
		w.equal("while the old pods run", []any{w.Roles()[role].Boundary, len(w.Roles()[role].Inline)}, []any{"", 0})
		w.converges(body)
		w.equal("once they are gone", []any{w.Roles()[role].Boundary, len(w.Roles()[role].Inline)}, []any{readOnly, 1})
	})
}

func TestABoundaryFollowsAMoveBetweenIRSAAndPodIdentity(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("leaves out its role's boundary")
		const irsa = "addons: [{name: external-dns, podIdentityAssociations: [], attachPolicyARNs: [" + route53 + "]"
		w.converges(irsa + ", permissionsBoundary: " + readOnly + "}]")
		w.converges(dnsDefaults)
		w.equal("on pod identity", w.Roles()[w.addon(dns).Associations[dnsAccount]].Boundary, readOnly)
		w.converges(irsa + "}]")
		w.equal("back on IRSA", w.Roles()[w.addon(dns).IRSARole].Boundary, readOnly)
	})
}

func TestAnOldPolicyOutlivesAnyRolloutThatIsStillToCome(t *testing.T) {
	for name, fields := range map[string]string{"values": "configurationValues: {policy: sync}, ", "--force": ""} {
		inWorld(t, func(w *world) {
			role := w.irsaRole(dns, route53)
			w.prod.AddAddon(sandbox.Addon{Name: dns, IRSARole: role, Outcomes: []sandbox.Outcome{sandbox.Conflict}})
			w.planning.Force = fields == ""
			w.ends(addon.Failed, "addons: [{name: external-dns, "+fields+"attachPolicyARNs: ["+readOnly+"]}]")
			w.equal("policies after a failure with "+name, w.policies(role), []string{route53, readOnly})
		})
	}
}

func TestTheVersionOfAPolicyIsComparedWhereItMatters(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, version := range []string{"", "Version: '2012-10-17', ", ""} { // without it, IAM takes a variable as text
			w.converges(dnsWith("permissionPolicy: {" + version + "Statement: {Effect: Allow, Action: 's3:*', Resource: 'arn:aws:s3:::b/${aws:username}'}}"))
			for _, document := range w.Roles()[w.addon(dns).Associations[dnsAccount]].Inline {
				w.equal("it has a version", strings.Contains(document, "2012-10-17"), version != "")
			}
		}
	})
}

func inIPv6World(t *testing.T, test func(w *world)) {
	t.Helper()
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", IPv6: true}, test)
}

const assignsIPv6 = `{"Statement":{"Effect":"Allow","Action":"ec2:AssignIpv6Addresses","Resource":"*"}}`

func TestTheIPv6CheckHoldsHoweverTheRoleIsNamed(t *testing.T) {
	for _, inStack := range []bool{true, false} {
		inIPv6World(t, func(w *world) {
			const own = "arn:aws:iam::111122223333:policy/cni-ipv6"
			w.SetPolicyDocument(own, assignsIPv6)
			role := w.AddRole(sandbox.Role{Name: "own", Trust: w.prod.IRSATrust("kube-system", cniAccount), Managed: []string{own}})
			if inStack {
				role = w.irsaRole(cni, own)
			}
			w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.21.1-eksbuild.5", IRSARole: role})
			for _, fields := range []string{"", ", serviceAccountRoleARN: " + role} {
				w.refuses("addons: [{name: vpc-cni, version: latest"+fields+"}]", "ec2:DescribeSubnets")
			}
		})
	}
}

func TestTheIPv4PolicyIsNotEnoughOnIPv6(t *testing.T) {
	for _, denied := range []string{"", "iam:GetPolicyVersion"} {
		inIPv6World(t, func(w *world) {
			w.SetDenied(denied)
			w.prod.AddAddon(sandbox.Addon{Name: cni})
			w.refuses("addons: [{name: vpc-cni, attachPolicyARNs: ["+cniPolicy+"]}]", "ec2:AssignIpv6Addresses")
		})
	}
}

func TestAnAWSManagedPolicyIsReadAndNeverTakenForEmpty(t *testing.T) {
	const broad, body = policy + "AmazonEC2FullAccess", "addons: [{name: vpc-cni, version: latest}]"
	for _, denied := range []string{"", "iam:GetPolicyVersion"} {
		inIPv6World(t, func(w *world) {
			w.SetPolicyDocument(broad, `{"Statement":{"Effect":"Allow","Action":"ec2:*","Resource":"*"}}`)
			w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.21.1-eksbuild.5", IRSARole: w.irsaRole(cni, broad)})
			w.SetDenied(denied)
			if denied != "" {
				w.expectWarning("iam:GetPolicyVersion was denied")
			}
			w.converges(body)
		})
	}
}

func TestAStandaloneRoleKeepsItsPolicyUntilItsAddonsRolloutIsHealthy(t *testing.T) {
	const body = "addons: [{name: " + ebs + ", version: latest}]\n" +
		"iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: " + ebsAccount + ", permissionPolicyARNs: [" + newEBS + "]}]}"
	inWorld(t, func(w *world) {
		role := w.AddStack(w.prod.StandaloneStack("kube-system", ebsAccount, oldEBS)).RoleARN
		w.prod.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: ebsAccount, RoleARN: role})
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: "v1.55.0-eksbuild.1", Outcomes: []sandbox.Outcome{sandbox.Conflict}})
		w.ends(addon.Failed, body, "keeping the old policies")
		w.equal("policies after the failure", w.policies(role), []string{newEBS, oldEBS})
		w.converges(body)
		w.equal("policies after the rollout", w.policies(role), []string{newEBS})
	})
}

func TestAPolicyIsDroppedWhileAnotherRoleIsRetired(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: "adot", Associations: map[string]string{
			metrics: w.podRole("adot", metrics, route53), traces: w.podRole("adot", traces, route53),
		}})
		writes := w.converges("addons: [{name: adot, podIdentityAssociations: [{serviceAccountName: " + metrics + ", permissionPolicyARNs: [" + readOnly + "]}]}]").writes()
		w.equal("the delete begins before the second change set is executed", writes[len(writes)-1], "ExecuteChangeSet")
	})
}

func TestAPolicyStaysIfTheLastUpdateCannotBeRead(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		w.SetDenied("eks:ListUpdates")
		w.says(w.converges(dnsWith("permissionPolicyARNs: ["+readOnly+"]")), "eks:ListUpdates was denied")
		w.equal("policies", w.policies(role), []string{route53, readOnly})
	})
}

func TestADeniedReadOfTheReplacedRoleIsNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy)})
		w.SetDenied("iam:ListAttachedRolePolicies")
		w.says(w.converges(cniDefaults), "did not check that the default role grants all", "iam:ListAttachedRolePolicies was denied")
	})
}

func TestTheIPv6CheckCoversAStandaloneAssociation(t *testing.T) {
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", IPv6: true}, func(w *world) {
		association := func(action string) string {
			return "iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: aws-node, " +
				"permissionPolicy: {Statement: {Effect: Allow, Action: '" + action + "', Resource: '*'}}}]}"
		}
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.21.1-eksbuild.5"})
		w.refuses(association("ec2:Describe*"), "cannot work without ec2:AssignIpv6Addresses")
		w.refuses("addons: [{name: vpc-cni, version: latest}]\n"+association("ec2:Assign*"), "ec2:DescribeSecurityGroups")
	})
}
