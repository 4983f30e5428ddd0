package addon_test

import (
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

// apiOnOurRole gives apps/api an association with a role of ours. It returns that role, another, and a file that swaps them.
func (w *world) apiOnOurRole() (old, next, swap string) {
	old, next = w.AddStack(w.prod.StandaloneStack("apps", "api", readOnly)).RoleARN, w.AddRole(sandbox.Role{Name: "own"})
	w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "api", RoleARN: old})
	return old, next, standalone("serviceAccountName: api, roleARN: " + next)
}

// addAPIWorkload adds a workload that runs as apps/api.
func (w *world) addAPIWorkload(name string, spec sandbox.Workload) {
	spec.Namespace, spec.Name, spec.ServiceAccount = "apps", name, "api"
	w.prod.AddWorkload(spec)
}

func (r run) kubernetesCalls() (actions []string) {
	for _, call := range r.calls {
		if call.Service == "kubernetes" {
			actions = append(actions, call.Action)
		}
	}
	return actions
}

func (r run) outdated() (names []string) {
	for _, outdated := range r.result.Outcomes[0].Outdated {
		names = append(names, outdated.String())
	}
	return names
}

func TestARoleOutlivesThePodsThatCachedIt(t *testing.T) {
	for name, free := range map[string]func(*world){
		"restarted by hand": func(w *world) {
			time.Sleep(time.Minute)
			w.prod.RestartWorkload("apps", "checkout")
			time.Sleep(time.Minute)
		},
		"6 hours later": func(*world) { time.Sleep(6 * time.Hour) },
	} {
		inWorld(t, func(w *world) {
			old, _, swap := w.apiOnOurRole()
			w.addAPIWorkload("checkout", sandbox.Workload{})
			r := w.converges(swap)
			w.says(r, "the pods of Deployment apps/checkout keep their old identity", "may have cached its credentials")
			w.equal("still to be restarted", r.outdated(), []string{"Deployment apps/checkout"})
			w.equal("and in a later run", w.succeeds(swap).outdated(), []string{"Deployment apps/checkout"})
			free(w)
			w.equal(name+": still to be restarted", w.converges(swap).outdated(), []string(nil))
			w.equal(name+": the role exists", w.exists(old), false)
		})
	}
}

func TestPodsThatStartWhileTheWebhookLagsStillHoldTheRole(t *testing.T) {
	inWorld(t, func(w *world) {
		old, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{Replicas: 1})
		w.says(w.succeeds(swap), "apps/checkout")
		w.prod.RestartWorkload("apps", "checkout")
		time.Sleep(time.Minute)
		w.converges(swap)
		w.equal("the role exists", w.exists(old), true)
	})
}

func TestARoleThatNoPodHasGoesAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		old, _, swap := w.apiOnOurRole()
		w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "bystander"})
		w.converges(swap)
		w.equal("the role exists", w.exists(old), false)
	})
}

func TestAPodThatStartsAfterThePlanIsNamedAndKeepsTheRole(t *testing.T) {
	inWorld(t, func(w *world) {
		_, _, swap := w.apiOnOurRole()
		plan, err := w.client().Plan(w.Context(), w.config(swap), w.planning)
		w.equal("error", err, nil)
		w.addAPIWorkload("late", sandbox.Workload{})
		result, err := w.client().Apply(w.Context(), plan, w.applying)
		w.says(run{result: result, err: err}, "the pods of Deployment apps/late keep their old identity", "keeping the role")
	})
}

func TestPodsProveAWideIRSARoleUnused(t *testing.T) {
	const move = "addons: [{name: " + ebs + ", useDefaultPodIdentityAssociations: true}]"
	for reason, borrow := range map[string]func(w *world, role string){
		"": func(*world, string) {},
		"service account backup/velero names it": func(w *world, role string) {
			w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "backup", Name: "velero", Annotations: map[string]string{roleAnnotation: role}})
		},
		"pods of Job backup/nightly run on it": func(w *world, role string) {
			w.prod.AddWorkload(sandbox.Workload{Kind: "Job", Namespace: "backup", Name: "nightly", OwnRole: role})
		},
		"the pod template of CronJob backup/weekly": func(w *world, role string) {
			w.prod.AddWorkload(sandbox.Workload{Kind: "CronJob", Namespace: "backup", Name: "weekly", OwnRole: role})
		},
		"it trusts service accounts other than": func(w *world, _ string) { w.withoutKubernetes() },
	} {
		inWorld(t, func(w *world) {
			role := w.irsaRole(ebs, newEBS)
			w.prod.AddAddon(sandbox.Addon{Name: ebs, IRSARole: role})
			borrow(w, role)
			if r := w.converges(move); reason != "" {
				w.says(r, reason)
			}
			w.equal(reason+": the role exists", w.exists(role), reason != "")
		})
	}
}

func TestAKindOfWorkloadThatCannotBeListedIsNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy)})
		w.SetDenied("kubernetes:ListCronJobs")
		w.says(w.converges(cniDefaults), "denied list cronjobs")
		w.equal("stacks", len(w.Stacks()), 1)
	})
}

func TestARunWaitsForTheOldPodsOfItsOwnRollout(t *testing.T) {
	for stop, isKept := range map[time.Duration]bool{5 * time.Minute: false, time.Hour: true} {
		options := realistic()
		options.Timing.PodStop = stop
		inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
			role := w.dnsOnOurRole()
			w.allowWarning("may have cached its credentials")
			r := w.succeeds(dnsWithoutPods)
			w.equal("the role exists", w.exists(role), isKept)
			w.equal("minutes taken", int(r.took.Minutes()), 1+int(min(stop, addon.DefaultTimeout).Minutes()))
		})
	}
}

func TestARoleStaysIfPodsCanNoLongerBeReadAtTheDelete(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		time.AfterFunc(10*time.Second, func() { w.SetDenied("kubernetes") })
		w.says(w.succeeds(dnsWithoutPods), "could not be proved unused: the Kubernetes API denied list pods")
		w.equal("the role exists", w.exists(role), true)
	})
}

func TestKubernetesIsReadOnlyWhenItMatters(t *testing.T) {
	options := realistic()
	options.Timing.Rollout = 10 * time.Second
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		w.dnsOnOurRole()
		for _, body := range []string{
			dnsDefaults,
			"addons: [{name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]",
			dnsWith("permissionPolicyARNs: [" + readOnly + "]"),
			"addons: [{name: adot, useDefaultPodIdentityAssociations: true}]",
		} {
			w.equal("calls for "+body, w.converges(body).kubernetesCalls(), []string(nil))
		}
	})
}

func TestASilentEndpointCostsSecondsAndOneWarning(t *testing.T) {
	took := map[bool]time.Duration{}
	for _, isSilent := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy)})
			w.dnsOnOurRole()
			w.withoutKubernetes()
			w.SetFaults(func(call sandbox.Call) sandbox.Fault {
				return map[bool]sandbox.Fault{true: sandbox.Hang}[isSilent && call.Service == "kubernetes"]
			})
			r := w.succeeds("addons: [{name: vpc-cni, useDefaultPodIdentityAssociations: true}, {name: external-dns, podIdentityAssociations: []}]")
			w.equal("hints", strings.Count(r.String(), "AmazonEKSViewPolicy"), 1)
			w.equal("stacks", len(w.Stacks()), 1)
			took[isSilent] = r.took
		})
	}
	if lost := took[true] - took[false]; lost > 5*time.Second { // on the fake clock
		t.Errorf("it cost %s", lost)
	}
}

func TestDeleteAndPruneNameWhoLosesAccess(t *testing.T) {
	const body = ownedByPlatform + "addons: [{name: external-dns, attachPolicyARNs: [" + route53 + "]}]\n" +
		"iam: {podIdentityAssociations: [{namespace: apps, serviceAccountName: api, permissionPolicyARNs: [" + readOnly + "]}]}"
	for next, options := range map[string]addon.Options{
		body: {Mode: addon.Delete},
		ownedByPlatform + "addons: []\n" + standalone(): {Prune: true},
	} {
		inWorld(t, func(w *world) {
			w.converges(body)
			time.Sleep(time.Minute)
			w.addAPIWorkload("checkout", sandbox.Workload{Kind: "StatefulSet"})
			w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "bystander"})
			w.planning = options
			var losing []string
			for _, change := range w.succeeds(next).plan.Changes {
				for _, line := range change.Diff {
					if line.Risk == "access loss" {
						losing = append(losing, line.From)
					}
				}
			}
			w.equal("who loses access", losing, []string{"Deployment external-dns/external-dns", "StatefulSet apps/checkout"})
			w.equal("stacks", w.stackNames(), []string(nil))
		})
	}
}

func TestAnAddonRollsOnlyOnceTheWebhookHasItsNewAssociation(t *testing.T) {
	options := realistic()
	options.Timing.RolloutOf = map[string]time.Duration{ebs: 2 * time.Second}
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		own := w.AddRole(sandbox.Role{Name: "own"})
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: "v1.55.0-eksbuild.1"})
		w.converges("addons: [{name: " + ebs + ", version: latest}]\n" +
			"iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: " + ebsAccount + ", roleARN: " + own + "}]}")
		w.equal("identities", w.prod.Identities("kube-system", ebsAccount), []string{own})
	})
}

func TestAnAddonsRolloutFreesTheOldRoleOfItsStandaloneAssociation(t *testing.T) {
	inWorld(t, func(w *world) {
		old, own := w.AddStack(w.prod.StandaloneStack("kube-system", ebsAccount, newEBS)).RoleARN, w.AddRole(sandbox.Role{Name: "own"})
		w.prod.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: ebsAccount, RoleARN: old})
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: "v1.55.0-eksbuild.1"})
		w.planning.Restart = true
		w.converges("addons: [{name: " + ebs + ", version: latest}]\n" +
			"iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: " + ebsAccount + ", roleARN: " + own + "}]}")
		w.equal("the old role exists, and restarts", []any{w.exists(old), w.restarts("kube-system", "ebs-csi-controller")}, []any{false, 0})
	})
}

func TestAResultGivesEachRolesARN(t *testing.T) {
	inWorld(t, func(w *world) {
		for range 2 { // made, and then unchanged
			roles := w.succeeds(dnsDefaults).result.Outcomes[0].Roles
			w.equal("roles", len(roles), 1)
			w.equal("role", []string{roles[0].ServiceAccount, roles[0].ARN, roles[0].Stack}, []string{dnsAccount, w.addon(dns).Associations[dnsAccount], dnsStack})
		}
	})
}

func TestDeletingTheAgentNamesEveryWorkloadOnPodIdentity(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.planning = addon.Options{Mode: addon.Delete, Force: true}
		w.says(w.succeeds("addons: [{name: "+agent+"}]"), "Deployment external-dns/external-dns   access loss")
	})
}

func TestADeleteInKubeSystemIsNotHeldUpByTheWorkloadThatItCutsOff(t *testing.T) {
	inWorld(t, func(w *world) {
		const body = "iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: scaler, permissionPolicyARNs: [" + readOnly + "]}]}"
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.converges("addons: [{name: vpc-cni, version: latest}]\n" + body)
		w.prod.AddWorkload(sandbox.Workload{Namespace: "kube-system", Name: "scaler"})
		w.planning.Mode = addon.Delete
		w.succeeds(body)
		w.equal("stacks", w.stackNames(), []string(nil))
	})
}
