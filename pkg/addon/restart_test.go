package addon_test

import (
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func (w *world) restarts(namespace, name string) int {
	return w.prod.Workloads()[namespace+"/"+name].Restarts
}

func TestRestartMovesThePodsAndRetiresTheRoleInOneRun(t *testing.T) {
	inWorld(t, func(w *world) {
		old, next, swap := w.apiOnOurRole()
		for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
			w.addAPIWorkload(strings.ToLower(kind), sandbox.Workload{Kind: kind})
		}
		w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "bystander"})
		w.planning.Restart = true
		r := w.converges(swap)
		w.equal("identities", w.prod.Identities("apps", "api"), []string{next})
		w.equal("the old role exists", w.exists(old), false)
		w.equal("still to be restarted", r.outdated(), []string(nil))
		w.equal("restarts", []int{w.restarts("apps", "deployment"), w.restarts("apps", "statefulset"), w.restarts("apps", "daemonset"), w.restarts("apps", "bystander")}, []int{1, 1, 1, 0})
	})
}

func TestRestartGivesRunningPodsANewAssociation(t *testing.T) {
	inWorld(t, func(w *world) {
		own := w.AddRole(sandbox.Role{Name: "own"})
		w.addAPIWorkload("checkout", sandbox.Workload{})
		w.says(w.converges(standalone("serviceAccountName: api, roleARN: "+own)), "the pods of Deployment apps/checkout keep their old identity")
		w.equal("identities before", w.prod.Identities("apps", "api"), []string{"none"})
		w.planning.Restart = true
		w.converges(standalone("serviceAccountName: api, roleARN: " + own))
		w.equal("identities and restarts", []any{w.prod.Identities("apps", "api"), w.restarts("apps", "checkout")}, []any{[]string{own}, 1})
	})
}

func TestRestartFinishesAnAddonsChangeOfIRSARole(t *testing.T) {
	inWorld(t, func(w *world) {
		old, own := w.irsaRole(cni, cniPolicy), w.AddRole(sandbox.Role{Name: "own", Trust: w.prod.IRSATrust("kube-system", cniAccount)})
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: old})
		body := "addons: [{name: vpc-cni, serviceAccountRoleARN: " + own + "}]"
		w.says(w.converges(body), "the pods of DaemonSet kube-system/aws-node keep their old identity", "run on it")
		time.Sleep(24 * time.Hour)
		w.equal("writes a day later", w.succeeds(body).writes(), []string(nil))
		w.planning.Restart = true
		w.converges(body)
		w.equal("identities and stacks", []any{w.prod.Identities("kube-system", cniAccount), len(w.Stacks())}, []any{[]string{own}, 0})
	})
}

func TestRestartReachesAnAddonWhoseServiceAccountIsNotKnown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: "metrics-server"})
		w.prod.AddWorkload(sandbox.Workload{Namespace: "kube-system", Name: "bystander"})
		w.planning.Restart = true
		w.converges("addons: [{name: metrics-server, attachPolicyARNs: [" + readOnly + "]}]")
		w.equal("identities", w.prod.Identities("kube-system", "metrics-server"), []string{w.addon("metrics-server").IRSARole})
		w.equal("the bystander's restarts", w.restarts("kube-system", "bystander"), 0)
	})
}

func TestWhatAnAddonsOwnRolloutReplacesIsNotRestartedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy)})
		w.planning.Restart = true
		w.says(w.converges(cniDefaults), "only if the add-on's own rollout leaves old pods")
		w.equal("restarts and stacks", []int{w.restarts("kube-system", cniAccount), len(w.Stacks())}, []int{0, 1})
	})
}

func TestWhatCannotBeRestartedIsNamedAndKeepsTheRole(t *testing.T) {
	for why, spec := range map[string]sandbox.Workload{
		"Job apps/odd (only Deployments":                 {Kind: "Job"},
		"Pod apps/odd (only Deployments":                 {Kind: "Pod"},
		"(it is paused)":                                 {Paused: true},
		"(its update strategy leaves pods as they are)":  {Kind: "StatefulSet", OnDelete: true},
		"(an operator's OpenTelemetryCollector owns it)": {Kind: "DaemonSet", Operator: "OpenTelemetryCollector"},
		"(pod identity does not work on Fargate)":        {Fargate: true},
		"(its pod template sets its own identity)":       {OwnRole: "arn:aws:iam::111122223333:role/other"},
	} {
		inWorld(t, func(w *world) {
			old, _, swap := w.apiOnOurRole()
			w.addAPIWorkload("odd", spec)
			w.addAPIWorkload("usual", sandbox.Workload{})
			w.planning.Restart = true
			w.allowWarning("may have cached its credentials", "keep them on IRSA")
			r := w.converges(swap)
			w.says(r, why)
			w.equal(why+": restarts", []int{w.restarts("apps", "odd"), w.restarts("apps", "usual")}, []int{0, 1})
			w.equal(why+": still to be restarted", len(r.outdated()), 1)
			w.equal(why+": the role exists", w.exists(old), true)
		})
	}
}

func TestRestartIsRefusedBeforeAnyWriteIfItCannotBeDone(t *testing.T) {
	for denied, words := range map[string]string{
		"kubernetes":                 "--restart has to read pods",
		"kubernetes:GetDeployment":   "--restart has to check Deployment apps/checkout",
		"kubernetes:PatchDeployment": "--restart has to patch Deployment apps/checkout",
	} {
		inWorld(t, func(w *world) {
			_, _, swap := w.apiOnOurRole()
			w.addAPIWorkload("checkout", sandbox.Workload{})
			w.planning.Restart = true
			w.SetDenied(denied)
			w.refuses(swap, words)
		})
	}
}

func TestRestartOntoPodIdentityNeedsAHealthyAgent(t *testing.T) {
	inWorld(t, func(w *world) {
		_, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{})
		w.prod.EditAddon(agent, func(a *sandbox.Addon) { a.Status = "DEGRADED" })
		w.planning.Restart = true
		w.refuses(swap, agent+", which is DEGRADED")
	})
}

func TestRestartWorksWithoutTheRightToWatch(t *testing.T) {
	inWorld(t, func(w *world) {
		old, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{})
		w.planning.Restart = true
		w.SetDenied("kubernetes:WatchDeployment")
		w.converges(swap)
		w.equal("the old role exists", w.exists(old), false)
	})
}

func TestARolloutOutlastsAToken(t *testing.T) {
	options := realistic()
	options.Timing.PodStart = 11 * time.Minute
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		old, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{})
		w.planning.Restart = true
		w.equal("minutes taken", int(w.converges(swap).took.Minutes()), 22)
		w.equal("the old role exists", w.exists(old), false)
	})
}

func TestParallelismBoundsRestarts(t *testing.T) {
	for parallelism, rounds := range map[int]int{0: 1, 1: 3} {
		options := realistic()
		options.Timing.PodStart = time.Minute
		inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
			_, _, swap := w.apiOnOurRole()
			for _, name := range []string{"a", "b", "c"} {
				w.addAPIWorkload(name, sandbox.Workload{Replicas: 1})
			}
			w.planning.Restart, w.applying.Parallelism = true, parallelism
			w.equal("minutes taken", int(w.converges(swap).took.Minutes()), rounds)
		})
	}
}

func TestASavedPlanRestartsAndDeletesOnlyWhatItShowed(t *testing.T) {
	inWorld(t, func(w *world) {
		_, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{})
		w.planning.Restart = true
		w.save(swap)
		w.addAPIWorkload("late", sandbox.Workload{})
		w.refuses(swap, "changed since the plan was saved")
	})
	inWorld(t, func(w *world) {
		old, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{})
		w.save(swap)
		w.says(w.succeeds(swap), "apps/checkout")
		time.Sleep(6 * time.Hour)
		w.says(w.succeeds(swap), "the saved plan kept it")
		w.equal("the old role exists", w.exists(old), true)
	})
}

func TestRestartNeverMovesPodsOffTheAddonsRole(t *testing.T) {
	inWorld(t, func(w *world) {
		own := w.AddRole(sandbox.Role{Name: "own", Trust: w.prod.IRSATrust("kube-system", cniAccount)})
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: own})
		w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "kube-system", Name: cniAccount}) // someone removes the annotation
		w.planning.Restart = true
		w.says(w.converges("addons: [{name: vpc-cni, serviceAccountRoleARN: "+own+"}]"), "--force annotates it again")
		w.equal("identities", w.prod.Identities("kube-system", cniAccount), []string{own})
	})
}

func TestRestartFinishesTheRemovalOfAnAddonsRole(t *testing.T) {
	inWorld(t, func(w *world) {
		const body = "addons: [{name: metrics-server, serviceAccountRoleARN: none}]"
		w.prod.AddAddon(sandbox.Addon{Name: "metrics-server", IRSARole: w.AddRole(sandbox.Role{Name: "own", Trust: w.prod.IRSATrust("", "")})})
		w.says(w.converges(body), "add --restart")
		w.planning.Restart = true
		w.converges(body)
		w.equal("identities", w.prod.Identities("kube-system", "metrics-server"), []string{"none"})
	})
}

func TestRestartIsRefusedIfAnAccountsAssociationCannotBeRead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.planning.Restart = true
		w.SetDenied("eks:ListPodIdentityAssociations")
		w.refuses("addons: [{name: vpc-cni, attachPolicyARNs: ["+cniPolicy+"]}]", "eks:ListPodIdentityAssociations was denied")
	})
}

func TestWorkloadsThatShareAnAddonsAccountAreRestartedOnce(t *testing.T) {
	for _, version := range []string{"latest", "v1.55.0-eksbuild.1"} {
		inWorld(t, func(w *world) {
			own := w.AddRole(sandbox.Role{Name: "own"})
			w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: "v1.55.0-eksbuild.1"})
			w.prod.AddWorkload(sandbox.Workload{Namespace: "kube-system", Name: "snapshots", ServiceAccount: ebsAccount})
			w.planning.Restart = true
			r := w.converges("addons: [{name: " + ebs + ", version: " + version + "}]\n" +
				"iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: " + ebsAccount + ", roleARN: " + own + "}]}")
			w.equal("identities", w.prod.Identities("kube-system", ebsAccount), []string{own})
			w.equal("times planned", strings.Count(r.String(), "restart   Deployment kube-system/snapshots"), 1)
		})
	}
}
