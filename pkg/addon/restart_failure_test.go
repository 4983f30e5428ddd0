package addon_test

import (
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func TestARestartThatFailsSaysWhyAndKeepsTheRole(t *testing.T) {
	for _, spec := range []sandbox.Workload{{NewPods: sandbox.Crashes}, {NewPods: sandbox.Crashes, Kind: "StatefulSet", Replicas: 1}} {
		inWorld(t, func(w *world) {
			old, _, swap := w.apiOnOurRole()
			w.addAPIWorkload("checkout", spec)
			w.planning.Restart, w.applying.Timeout = true, time.Minute
			for range 2 { // the second run follows the same rollout
				w.ends(addon.Failed, swap, "CrashLoopBackOff, last exit code 1", "kubectl logs -n apps checkout-")
			}
			w.equal("the old role exists, and restarts", []any{w.exists(old), w.restarts("apps", "checkout")}, []any{true, 1})
		})
	}
}

func TestARestartThatIsStoppedIsFinishedWithoutASecondRollout(t *testing.T) {
	for name, stop := range map[string]func(w *world, body string){
		"killed after the switch": func(w *world, body string) { w.killedAfter("UpdatePodIdentityAssociation", body) },
		"killed in the rollout":   func(w *world, body string) { w.killedAfter("WatchDeployment", body) },
		"timed out": func(w *world, body string) {
			w.applying.Timeout = 30 * time.Second
			w.ends(addon.TimedOut, body, "waiting for the rollout of Deployment apps/checkout", "run again")
		},
		"not waited for": func(w *world, body string) {
			w.applying.NoWait = true
			w.ends(addon.Accepted, body, "left for the next run")
		},
	} {
		inWorld(t, func(w *world) {
			old, next, swap := w.apiOnOurRole()
			w.addAPIWorkload("checkout", sandbox.Workload{Replicas: 20})
			w.planning.Restart = true
			stop(w, swap)
			w.applying = addon.ApplyOptions{}
			w.converges(swap)
			w.equal(name, []any{w.prod.Identities("apps", "api"), w.exists(old), w.restarts("apps", "checkout")}, []any{[]string{next}, false, 1})
		})
	}
}

func TestARestartChecksTheNewPods(t *testing.T) {
	options := realistic()
	options.Timing.WebhookLag = time.Minute // far more than has been reported
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		w.addAPIWorkload("checkout", sandbox.Workload{})
		w.planning.Restart = true
		w.ends(addon.Failed, standalone("serviceAccountName: api, roleARN: "+w.AddRole(sandbox.Role{Name: "own"})), "did not get the identity")
	})
}

func TestARollbackRestartsThePodsThatTheRunMoved(t *testing.T) {
	inWorld(t, func(w *world) {
		old, own := w.irsaRole(cni, cniPolicy), w.AddRole(sandbox.Role{Name: "own", Trust: w.prod.IRSATrust("kube-system", cniAccount)})
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: old})
		setFate := func(fate sandbox.Fate) {
			w.prod.EditWorkload("kube-system", cniAccount, func(d *sandbox.Workload) { d.NewPods = fate })
		}
		setFate(sandbox.Crashes)
		time.AfterFunc(3*time.Minute, func() { setFate(sandbox.Starts) })
		w.planning.Restart, w.applying.RollbackOnFailure = true, true
		r := w.ends(addon.RolledBack, "addons: [{name: vpc-cni, serviceAccountRoleARN: "+own+"}]", "CrashLoopBackOff")
		w.equal("identities", w.prod.Identities("kube-system", cniAccount), []string{old})
		w.equal("it took less than the timeout", r.took < 10*time.Minute, true)
	})
}

func TestARestartThatLeavesNoPodFailsAgainInTheNextRun(t *testing.T) {
	inWorld(t, func(w *world) {
		old, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{Kind: "StatefulSet", Replicas: 1, NewPods: sandbox.Refused, Warning: "violates PodSecurity"})
		w.planning.Restart, w.applying.Timeout = true, time.Minute
		for range 2 {
			w.ends(addon.Failed, swap, "event FailedCreate for statefulset checkout: violates PodSecurity", "kubectl get events -n apps")
		}
		w.equal("the old role exists", w.exists(old), true)
	})
}

func TestNewPodsThatCrashAfterTheyWereReadyFailTheRestart(t *testing.T) {
	options := realistic()
	options.Timing.PodStop = 20 * time.Second
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		old, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("checkout", sandbox.Workload{})
		time.AfterFunc(30*time.Second, func() { w.prod.CrashPods("apps", "checkout") })
		w.planning.Restart = true
		w.ends(addon.Failed, swap, "CrashLoopBackOff")
		w.equal("the old role exists", w.exists(old), true)
	})
}

func TestAStatefulSetWhosePodsAlreadyCrashIsNamedWithTheWayOut(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addAPIWorkload("db", sandbox.Workload{Kind: "StatefulSet"})
		w.prod.CrashPods("apps", "db")
		w.planning.Restart = true
		w.says(w.converges(standalone("serviceAccountName: api, roleARN: "+w.AddRole(sandbox.Role{Name: "own"}))), "kubectl delete pod -n apps db-1")
	})
}

func TestARestartThatIsKilledBeforeItsFirstNewPodIsNotStartedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		_, _, swap := w.apiOnOurRole()
		w.addAPIWorkload("db", sandbox.Workload{Kind: "StatefulSet"})
		w.planning.Restart = true
		w.killedAfter("WatchStatefulSet", swap)
		w.converges(swap)
		w.equal("restarts", w.restarts("apps", "db"), 1)
	})
}

func TestASlowRestartThatMakesProgressIsNotRolledBack(t *testing.T) {
	inWorld(t, func(w *world) {
		own := w.AddRole(sandbox.Role{Name: "own", Trust: w.prod.IRSATrust("kube-system", cniAccount)})
		w.prod.AddWorkload(sandbox.Workload{Kind: "DaemonSet", Namespace: "kube-system", Name: cniAccount, Replicas: 100, Warning: "a webhook was slow"})
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.planning.Restart, w.applying.RollbackOnFailure = true, true
		w.equal("it took longer than a rollback waits", w.converges("addons: [{name: vpc-cni, serviceAccountRoleARN: "+own+"}]").took > 10*time.Minute, true)
	})
}
