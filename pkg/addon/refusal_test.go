package addon_test

import (
	"strings"
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func TestEveryRefusalComesAtOnceAndBeforeAnyWrite(t *testing.T) {
	inWorld(t, func(w *world) {
		forEC2 := w.AddRole(sandbox.Role{Name: "for-ec2", Trust: strings.Replace(sandbox.PodTrust, "pods.eks", "ec2", 1)})
		forOthers := w.AddRole(sandbox.Role{Name: "for-others", Trust: w.prod.IRSATrust("apps", "api")})
		w.dnsOnOurRole()
		for _, name := range []string{"metrics-server", "kube-proxy", "adot", ebs, "aws-efs-csi-driver", "amazon-cloudwatch-observability"} {
			w.prod.AddAddon(sandbox.Addon{Name: name})
		}
		w.prod.AddAssociation(sandbox.Association{Namespace: "amazon-cloudwatch", ServiceAccount: "cloudwatch-agent", RoleARN: w.AddRole(sandbox.Role{Name: "own"})})
		w.refuses(`addons:
- {name: kube-proxy, version: latest}
- {name: metrics-server, version: 0.5, namespaceConfig: {namespace: monitoring}}
- {name: vpc-cni}
- {name: cert-manger}
- {name: external-dns, podIdentityAssociations: [{serviceAccountName: external-dns, roleName: renamed, permissionPolicyARNs: [`+route53+`]}]}
- {name: adot, podIdentityAssociations: [{serviceAccountName: adot-col, namespace: default, roleARN: "`+forEC2+`"}]}
- {name: aws-ebs-csi-driver, serviceAccountRoleARN: "`+forOthers+`"}
- {name: aws-efs-csi-driver, attachPolicyARNs: [`+policy+`Missing]}
- {name: amazon-cloudwatch-observability, useDefaultPodIdentityAssociations: true}
iam:
  podIdentityAssociations:
  - {namespace: apps, serviceAccountName: a, roleARN: "arn:aws:iam::444455556666:role/far"}
  - {namespace: apps, serviceAccountName: b, roleARN: "arn:aws:iam::111122223333:role/absent"}
  - {namespace: apps, serviceAccountName: c, roleName: own, permissionPolicyARNs: [`+route53+`]}
  - {namespace: external-dns, serviceAccountName: external-dns, permissionPolicyARNs: [`+route53+`]}`,
			"prod.yaml:7:26: addons[1].version: no version that matches 0.5", "addons[1].namespaceConfig.namespace: is immutable",
			"--install-core", "did you mean cert-manager?", "addons[4].podIdentityAssociations[0].roleName: is immutable",
			"does not use a service account adot-col", "runs in opentelemetry-operator-system, not default", "does not let pods.eks.amazonaws.com",
			"do not admit system:serviceaccount:kube-system:ebs-csi-controller-sa", "Missing does not exist", "an add-on cannot adopt one",
			"not in the cluster's account", "role/absent does not exist", "role/own already exists", "belongs to add-on external-dns")
	})
}

func TestTheClusterMustBeTheRightOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.refuses("  annotations: {addonctl.io/account: '444455556666'}\n"+dnsDefaults, "444455556666", sandbox.AccountID)
	})
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", Status: "DELETING"}, func(w *world) { w.refuses(dnsDefaults, "the cluster is DELETING") })
}

func TestADeniedReadOfIAMSkipsItsCheckAndAnyOtherIsAnError(t *testing.T) {
	inWorld(t, func(w *world) {
		w.SetDenied("cloudformation:DescribeStacks")
		r := w.update(dnsDefaults)
		w.equal("refused, and writes", []any{r.refused(), len(r.writes())}, []any{false, 0})
		w.says(r, "cloudformation:DescribeStacks was denied", "not authorized")

		w.SetDenied("iam")
		w.says(w.converges(dnsDefaults), "iam:GetPolicy was denied")
		w.says(w.succeeds(dnsWithoutPods), "keeping the role", "iam:GetRole was denied")
		w.equal("stacks", w.stackNames(), []string{dnsStack})
	})
}

func TestEveryStackStatusHasAnOutcome(t *testing.T) {
	const repaired = ""
	for status, remedy := range map[string]string{
		"CREATE_COMPLETE": repaired, "UPDATE_COMPLETE": repaired, "UPDATE_ROLLBACK_COMPLETE": repaired, "IMPORT_COMPLETE": repaired,
		"IMPORT_ROLLBACK_COMPLETE": repaired, "CREATE_IN_PROGRESS": repaired, "UPDATE_IN_PROGRESS": repaired, "DELETE_IN_PROGRESS": repaired,
		"ROLLBACK_IN_PROGRESS": repaired, "UPDATE_ROLLBACK_IN_PROGRESS": repaired, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS": repaired,
		"ROLLBACK_COMPLETE": repaired, "ROLLBACK_FAILED": repaired, "CREATE_FAILED": repaired, "DELETE_FAILED": repaired,
		"REVIEW_IN_PROGRESS": "delete-stack", "UPDATE_ROLLBACK_FAILED": "continue-update-rollback",
		"UPDATE_FAILED": "rollback-stack", "IMPORT_ROLLBACK_FAILED": "rollback-stack",
	} {
		t.Run(status, func(t *testing.T) {
			inWorld(t, func(w *world) {
				stack := w.stackFor(dns, dnsAccount, readOnly)
				if stack.Status = status; status == "REVIEW_IN_PROGRESS" {
					stack.Tags = nil
				}
				w.AddStack(stack)
				body := dnsWith("permissionPolicyARNs: [" + route53 + "]")
				if remedy != repaired {
					w.refuses(body, status, "aws cloudformation "+remedy+" --stack-name "+dnsStack)
					return
				}
				w.converges(body)
				w.equal("policies", w.policies(w.addon(dns).Associations[dnsAccount]), []string{route53})
			})
		})
	}
}

func TestEveryAddonStatusHasAnOutcome(t *testing.T) {
	for status, want := range map[string][]string{
		"ACTIVE": nil, "CREATING": nil, "UPDATING": nil, "DELETING": {"CreateAddon"}, "CREATE_FAILED": {"CreateAddon"}, "UPDATE_FAILED": {"UpdateAddon"},
	} {
		inWorld(t, func(w *world) {
			w.prod.AddAddon(sandbox.Addon{Name: "metrics-server", Status: status})
			w.equal("writes from "+status, w.converges("addons: [{name: metrics-server}]").writes(), want)
			w.equal("status after "+status, w.addon("metrics-server").Status, "ACTIVE")
		})
	}
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns, Status: "DELETE_FAILED"})
		w.refuses("addons: [{name: external-dns}]", "addonctl delete addon --cluster prod")
		w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Status = "DEGRADED" })
		w.equal("minutes waited on DEGRADED", int(w.ends(addon.Failed, "addons: [{name: external-dns}]", "DEGRADED").took.Minutes()), 1)
	})
}

func TestAStackThatIsNotOursIsNeverTouched(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.EditStack(dnsStack, func(s *sandbox.Stack) { s.Tags["alpha.eksctl.io/cluster-name"] = "another" })
		w.refuses(dnsWith("permissionPolicyARNs: ["+readOnly+"]"), dnsStack)
		w.equal("writes", w.converges(dnsWithoutPods).writes(), []string{"UpdateAddon"})
	})
}

func TestAnUnusedRoleMayBeRenamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.podRole(dns, dnsAccount, route53)
		w.converges(dnsWith("roleName: dns, permissionPolicyARNs: [" + route53 + "]"))
		w.equal("role", w.addon(dns).Associations[dnsAccount], "arn:aws:iam::111122223333:role/dns")
		w.converges(dnsWith("permissionPolicyARNs: [" + readOnly + "]"))
		w.equal("its name is kept", w.policies("arn:aws:iam::111122223333:role/dns"), []string{readOnly})
	})
}

func TestARemedyNeverDeletesTheRoleThatTheFileNames(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.AddStack(w.prod.StandaloneStack(dns, dnsAccount, route53)).RoleARN
		w.prod.AddAddon(sandbox.Addon{Name: dns})
		w.prod.AddAssociation(sandbox.Association{Namespace: dns, ServiceAccount: dnsAccount, RoleARN: role})
		w.neverSays(w.refuses(dnsWith("roleARN: "+role), "deletes its role").String(), "addonctl delete")
		w.refuses(dnsDefaults, "no role until the next update", "run in account 111122223333: addonctl delete podidentityassociation")
	})
}
