package addon_test

import (
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

const dnsUpgrade = "addons: [{name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]"

func TestAFailedOrStuckUpdateIsExplainedFromItsPodsWhileItGoesOn(t *testing.T) {
	const cause = "0/2 nodes are available: 2 Insufficient cpu"
	for outcome, status := range map[sandbox.Outcome]addon.Status{sandbox.Degraded: addon.Failed, sandbox.Stuck: addon.TimedOut} {
		inWorld(t, func(w *world) {
			w.dnsOnOurRole(outcome)
			started, shownAfter := time.Now(), time.Hour
			w.applying.Events = func(event addon.Event) {
				if event.Kind == addon.Health && strings.Contains(event.Text, cause) {
					shownAfter = min(shownAfter, time.Since(started))
				}
			}
			w.ends(status, dnsUpgrade, "pod external-dns/external-dns-3: "+cause, "kubectl describe pod -n external-dns external-dns-3")
			w.equal("shown within half a minute", shownAfter < 30*time.Second, true)
		})
	}
}

func TestOtherPodsOfKubeSystemAreNotBlamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddWorkload(sandbox.Workload{Namespace: "kube-system", Name: "bystander", NewPods: sandbox.Crashes})
		w.prod.RestartWorkload("kube-system", "bystander")
		w.prod.AddAddon(sandbox.Addon{Name: "coredns"})
		r := w.ends(addon.Failed, "addons: [{name: coredns, configurationValues: {replicaCount: 99}}]", "pod kube-system/coredns-3")
		w.neverSays(r.String(), "bystander")
	})
}

func TestAFailureSaysHowToSeeThePodsThatCouldNotBeRead(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole(sandbox.Degraded)
		w.withoutKubernetes()
		r := w.ends(addon.Failed, dnsUpgrade, "kubectl get pods -n external-dns", "AmazonEKSViewPolicy")
		w.equal("it asked once while waiting and once at the end", strings.Count(strings.Join(r.kubernetesCalls(), " "), "ListPods") <= 2, true)
	})
}

func TestADegradedAddonGetsMinutesToRecoverBeforeItsRollback(t *testing.T) {
	for _, c := range []struct {
		outcome sandbox.Outcome
		after   time.Duration
		want    addon.Status
		minutes int // an update takes one
	}{
		{sandbox.Degraded, 0, addon.RolledBack, 7},
		{sandbox.Degraded, time.Minute, addon.RolledBack, 3},
		{sandbox.Recovers, 0, addon.Changed, 2},
	} {
		inWorld(t, func(w *world) {
			w.dnsOnOurRole(c.outcome)
			w.applying.RollbackOnFailure, w.applying.RollbackAfter = true, c.after
			w.equal("minutes taken", int(w.ends(c.want, dnsUpgrade).took.Minutes()), c.minutes)
		})
	}
}
