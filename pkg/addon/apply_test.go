package addon_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

// startOf returns when each add-on was first written.
func startOf(r run) map[string]time.Time {
	starts := map[string]time.Time{}
	for _, call := range slices.Backward(r.calls) {
		if call.Action == "CreateAddon" || call.Action == "UpdateAddon" {
			starts[call.Resource] = call.At
		}
	}
	return starts
}

func (w *world) wentAfter(r run, later, earlier string, want bool) {
	w.Helper()
	w.equal(later+" went after "+earlier, startOf(r)[later].Sub(startOf(r)[earlier]) > 30*time.Second, want)
}

func TestInstallsAreOrderedAndAllElseRunsSideBySide(t *testing.T) {
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", AutoMode: true}, func(w *world) {
		w.expectWarning("it needs IAM, and none is named")
		w.planning.InstallCore = true
		r := w.converges(`addons: [{name: adot}, {name: cert-manager}, {name: coredns}, {name: kube-proxy},
  {name: vpc-cni, useDefaultPodIdentityAssociations: true}, {name: eks-pod-identity-agent}]`)
		w.wentAfter(r, cni, agent, true)
		w.wentAfter(r, "coredns", cni, true)
		w.wentAfter(r, "adot", "cert-manager", true)
		w.wentAfter(r, "kube-proxy", agent, false)
		w.wentAfter(r, "cert-manager", "coredns", false)
	})
}

func TestAFailureSkipsOnlyWhatDependsOnIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni, Outcomes: []sandbox.Outcome{sandbox.Conflict}})
		for _, name := range []string{"kube-proxy", "coredns", dns} {
			w.prod.AddAddon(sandbox.Addon{Name: name})
		}
		w.applying.Parallelism = 1
		r := w.update(`  annotations: {addonctl.io/order: "vpc-cni, kube-proxy, coredns"}
addons: [{name: coredns, version: latest}, {name: kube-proxy}, {name: vpc-cni, version: latest}, {name: external-dns, version: latest}]`)
		var statuses []addon.Status
		for _, outcome := range r.result.Outcomes {
			statuses = append(statuses, outcome.Status)
		}
		w.equal("statuses", statuses, []addon.Status{addon.Skipped, addon.Unchanged, addon.Failed, addon.Changed})
		w.says(r, "ConfigurationConflict", "set resolveConflicts")
	})
}

func TestAnOrderThatCannotBeKeptIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		w.refuses("  annotations: {addonctl.io/order: 'adot,cert-manager'}\naddons: [{name: adot}, {name: cert-manager}]", "addonctl.io/order")
	})
}

func TestForceResendsAndOverwrites(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns, Version: "v0.20.0-eksbuild.2", HandEdited: true, Tags: map[string]string{"team": "a", "other": "x"}})
		w.equal("writes for a tag", w.converges("addons: [{name: external-dns, tags: {team: b}}]").writes(), []string{"TagResource"})
		w.equal("tags", w.addon(dns).Tags, map[string]string{"team": "b", "other": "x"})
		w.planning.Force = true
		w.equal("writes", w.succeeds("addons: [{name: external-dns}]").writes(), []string{"UpdateAddon"})
		w.succeeds("addons: [{name: external-dns, version: latest}]")
	})
}

func TestAnAddonThatChangesMeanwhileIsPlannedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns, Version: "v0.20.0-eksbuild.2"})
		plan, err := w.client().Plan(w.Context(), w.config("addons: [{name: external-dns, version: latest}]"), w.planning)
		w.equal("error", err, nil)
		role := w.irsaRole(dns, route53)
		w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.IRSARole, a.Status = role, "UPDATING" })
		result, err := w.client().Apply(w.Context(), plan, w.applying)
		w.equal("success", err == nil && result.OK(), true)
		w.equal("version and role", []string{w.addon(dns).Version, w.addon(dns).IRSARole}, []string{"v0.21.0-eksbuild.14", role})
	})
}

func TestEachFaultAtEachCallIsSurvived(t *testing.T) {
	body := `addons: [{name: adot, version: latest, podIdentityAssociations: [
  {serviceAccountName: ` + metrics + `, permissionPolicyARNs: [` + readOnly + `]}, {serviceAccountName: adot-col-container-logs, permissionPolicyARNs: [` + route53 + `]}]}]`
	for _, fault := range []sandbox.Fault{sandbox.Throttle, sandbox.ServerError, sandbox.Hang, sandbox.DropReply} {
		options := realistic()
		options.PageSize, options.Timing.IAMLag, options.Timing.StaleRead = 1, 40*time.Second, 5*time.Second
		inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
			w.prod.AddAddon(sandbox.Addon{Name: "adot", Version: "v0.151.0-eksbuild.2", Associations: map[string]string{
				metrics: w.podRole("adot", metrics, route53), traces: w.podRole("adot", traces, route53),
			}})
			if fault == sandbox.Hang { // if that hits its first call, Kubernetes counts as a private endpoint
				w.allowWarning("the Kubernetes API does not answer")
			}
			var calls atomic.Int64
			var hung sync.Map
			w.SetFaults(func(call sandbox.Call) sandbox.Fault {
				if calls.Add(1)%4 != 0 {
					return sandbox.NoFault
				}
				if fault == sandbox.Hang && call.Service == "kubernetes" { // which gets two tries, as a run can do without it
					if _, again := hung.LoadOrStore(call.Action, true); again {
						return sandbox.NoFault
					}
				}
				return fault
			})
			w.converges(body)
			w.equal("stacks", len(w.Stacks()), 2)
			w.equal("policies", w.policies(w.addon("adot").Associations[metrics]), []string{readOnly})
		})
	}
}

func TestALostRequestToKubernetesIsSentAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		var lists atomic.Int64
		w.SetFaults(func(call sandbox.Call) sandbox.Fault {
			if call.Action == "ListPods" && lists.Add(1)%2 == 0 {
				return sandbox.Hang
			}
			return sandbox.NoFault
		})
		w.planning.Restart = true
		w.succeeds(webMoved)
		w.hasMoved(role)
	})
}

func TestAStaleReadIsNotTakenForSuccess(t *testing.T) {
	options := realistic()
	options.Timing.Rollout, options.Timing.StaleRead = 2*time.Second, 10*time.Second
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		w.dnsOnOurRole(sandbox.Conflict)
		w.ends(addon.Failed, dnsWith("roleARN: "+w.AddRole(sandbox.Role{Name: "own"})), "ConfigurationConflict")
	})
}

func TestAFailedStackTellsItsResourcesReasonAndIsRepaired(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("iam:GetPolicy was denied")
		w.SetDenied("iam:GetPolicy")
		for range 2 { // first a create fails, then an update
			w.ends(addon.Failed, dnsWith("permissionPolicyARNs: ["+policy+"Missing]"), "Role1: ", "Missing does not exist or is not attachable")
			w.converges(dnsWith("permissionPolicyARNs: [" + route53 + "]"))
		}
	})
}

func TestAKilledRunsChangeSetIsRemoved(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		body := dnsWith("permissionPolicyARNs: [" + readOnly + "]")
		w.killedAfter("CreateChangeSet", body)
		w.equal("change sets after the kill", len(w.Stacks()[dnsStack].ChangeSets), 1)
		w.converges(body)
		w.equal("change sets", w.Stacks()[dnsStack].ChangeSets, []string(nil))
	})
}

func TestExpiredCredentialsAndInterruptionsNameWhatIsInFlight(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole(sandbox.Stuck)
		ctx, interrupt := context.WithCancel(w.Context())
		time.AfterFunc(time.Minute, interrupt)
		stopped := w.attempt(ctx, w.config(dnsWithoutPods)).result.Outcomes[0]
		w.equal("outcome", []string{string(stopped.Status), stopped.Error}, []string{"interrupted", "in flight: rolling out, update " + stopped.UpdateID})

		time.AfterFunc(time.Minute, func() { w.SetFaults(func(sandbox.Call) sandbox.Fault { return sandbox.ExpiredToken }) })
		w.ends(addon.Failed, dnsWithoutPods, "renew the AWS credentials", stopped.UpdateID)
	})
}

func TestAMarketplaceAddonWithoutASubscription(t *testing.T) {
	inWorld(t, func(w *world) {
		const body = "addons: [{name: example_agent, useDefaultPodIdentityAssociations: true}]"
		w.SetSubscribed(false)
		w.ends(addon.Failed, body, "AddonSubscriptionNeeded", "subscribe to the product")
		w.SetSubscribed(true)
		w.equal("writes", w.converges(body).writes(), []string{"CreateAddon"})
	})
}

func TestAForcedUpdateIsSentOnceThoughTheChangeIsPlannedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.planning.Force = true
		time.AfterFunc(55*time.Second, func() { w.EditStack(dnsStack, func(s *sandbox.Stack) { s.Status = "UPDATE_IN_PROGRESS" }) })
		w.equal("updates", len(w.succeeds(dnsWithoutPods).sent("UpdateAddon")), 1)
		w.equal("stacks", w.stackNames(), []string(nil))
	})
}
