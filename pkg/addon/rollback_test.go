package addon_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

const dnsToLatest = "addons: [{name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]"

func TestRollbackAndThePrintedEntryBothPutEverythingBack(t *testing.T) {
	for _, body := range []string{
		"addons: [{name: external-dns, version: latest, configurationValues: {policy: sync}, podIdentityAssociations: [], attachPolicyARNs: [" + readOnly + "]}]",
		"addons: [{name: external-dns, version: latest, permissionsBoundary: " + readOnly +
			", podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [" + readOnly + "]}]}]",
	} {
		for _, automatic := range []bool{true, false} {
			inWorld(t, func(w *world) {
				role := w.dnsOnOurRole(sandbox.Degraded)
				if w.applying.RollbackOnFailure = automatic; automatic {
					w.ends(addon.RolledBack, body, "InsufficientNumberOfReplicas")
				} else {
					w.converges("addons:\n" + w.ends(addon.Failed, body).result.Outcomes[0].Earlier)
				}
				live := w.addon(dns)
				w.equal("add-on", []string{live.Status, live.Version, live.IRSARole, live.Associations[dnsAccount]}, []string{"ACTIVE", "v0.20.0-eksbuild.2", "", role})
				w.equal("values are cleared", live.Values == "" || live.Values == "{}", true)
				w.equal("role", append(w.policies(role), w.Roles()[role].Boundary), []string{route53, ""})
				w.equal("stacks", w.stackNames(), []string{dnsStack})
			})
		}
	}
}

func TestRollbackPutsBackBothIdentitiesAndDeletesNeither(t *testing.T) {
	inWorld(t, func(w *world) {
		w.allowWarning("keeping the role")
		w.dnsOnOurRole(sandbox.Conflict)
		irsa := w.irsaRole(dns, route53)
		w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.IRSARole = irsa })
		w.applying.RollbackOnFailure = true
		w.ends(addon.RolledBack, dnsToLatest)
		w.equal("role and stacks", []any{w.addon(dns).IRSARole, len(w.Stacks())}, []any{irsa, 2})
	})
}

func TestRollbackIsOnlyForAVerdictOnOurOwnUpdate(t *testing.T) {
	for name, meanwhile := range map[string]func(*world){
		"it cannot be watched": func(w *world) { w.SetDenied("eks:DescribeUpdate") },
		"another job changed it": func(w *world) {
			w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Version = "v0.21.0-eksbuild.9" })
		},
	} {
		inWorld(t, func(w *world) {
			w.dnsOnOurRole()
			w.applying.RollbackOnFailure = true
			time.AfterFunc(30*time.Second, func() { meanwhile(w) })
			w.equal("writes when "+name, w.ends(addon.Failed, dnsToLatest).writes(), []string{"UpdateAddon"})
		})
	}
}

func TestAnInterruptedRollbackSaysSo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole(sandbox.Conflict, sandbox.Stuck)
		w.applying.RollbackOnFailure = true
		ctx, interrupt := context.WithCancel(w.Context())
		time.AfterFunc(5*time.Minute, interrupt)
		w.says(w.attempt(ctx, w.config(dnsToLatest)), "Status:interrupted", "in flight: its rollback")
	})
}

func TestRollbackDoesNotCarryValuesOntoAVersionThatDoesNotKnowThem(t *testing.T) {
	inWorld(t, func(w *world) {
		const first = "v1.19.2-eksbuild.1"
		ok := sandbox.OK
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: first, Outcomes: []sandbox.Outcome{ok, ok, ok, sandbox.Degraded}})
		w.applying.RollbackOnFailure = true
		r := w.ends(addon.RolledBack, "addons: [{name: vpc-cni, version: latest, configurationValues: {podLabels: {a: b}}}]")
		updates := r.sent("UpdateAddon")
		w.equal("the first step back clears the values", strings.Contains(updates[len(updates)/2], `"configurationValues":"{}"`), true)
		w.equal("version", w.addon(cni).Version, first)
	})
}

func TestARetryThatFailsIsNotCompletedAsARollback(t *testing.T) {
	for _, body := range []string{dnsWithoutPods, "addons: [{name: external-dns, version: latest, podIdentityAssociations: []}]"} {
		inWorld(t, func(w *world) {
			w.dnsOnOurRole(sandbox.Conflict, sandbox.Conflict)
			w.ends(addon.Failed, body)
			w.applying.RollbackOnFailure = true
			w.expectWarning("nothing to roll back to")
			w.equal("writes", w.ends(addon.Failed, body).writes(), []string{"UpdateAddon"})
		})
	}
}

func TestARoleStaysWhileAnotherAddonRollsBackOntoIt(t *testing.T) {
	inWorld(t, func(w *world) {
		shared, own := w.dnsOnOurRole(), w.AddRole(sandbox.Role{Name: "own"})
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.21.1-eksbuild.5", Associations: map[string]string{cniAccount: shared}})
		w.SetFaults(func(call sandbox.Call) sandbox.Fault {
			return map[bool]sandbox.Fault{true: sandbox.Reject}[call.Action == "UpdateAddon" && strings.Contains(call.Body, "v1.23.0")]
		})
		w.applying.RollbackOnFailure = true
		w.ends(addon.RolledBack, "addons: [{name: vpc-cni, version: latest, podIdentityAssociations: [{serviceAccountName: aws-node, roleARN: "+own+"}]}, "+
			"{name: external-dns, podIdentityAssociations: []}]", "its rollback may need the role")
		w.equal("the role that it is back on exists", w.exists(w.addon(cni).Associations[cniAccount]), true)
	})
}

func TestARollbackNeverFinishesAMoveThatAnEarlierRunBegan(t *testing.T) {
	inWorld(t, func(w *world) {
		irsa := w.irsaRole(cni, cniPolicy)
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: irsa, Outcomes: []sandbox.Outcome{sandbox.Conflict, sandbox.Conflict}})
		const move = "addons: [{name: vpc-cni, podIdentityAssociations: [{serviceAccountName: aws-node, permissionPolicyARNs: [" + cniPolicy
		w.ends(addon.Failed, move+"]}]}]")
		w.applying.RollbackOnFailure = true
		w.ends(addon.Failed, move+", "+readOnly+"]}]}]", "nothing to roll back to")
		w.equal("its pods", w.prod.Identities("kube-system", cniAccount), []string{irsa})
	})
}

func TestARollbackDoesNotUndoALaterUpdateThatSucceeded(t *testing.T) {
	const body = "addons: [{name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]"
	inWorld(t, func(w *world) {
		w.dnsOnOurRole(sandbox.Conflict)
		w.applying.RollbackOnFailure = true
		w.applying.Events = func(event addon.Event) {
			if strings.HasPrefix(event.Text, "rolling back") {
				w.succeeds(body)
			}
		}
		w.says(w.ends(addon.Failed, body, "another run has updated the add-on since"), "UPDATE_FAILED")
		w.equal("version", w.addon(dns).Version, "v0.21.0-eksbuild.14")
	})
}

func TestARollbackLeavesThePoliciesOfALaterUpdateThatSucceeded(t *testing.T) {
	const old, latest = "v0.20.0-eksbuild.2", "v0.21.0-eksbuild.14"
	for name, c := range map[string]struct {
		isRejected   bool
		laterVersion string
	}{
		"after a failed update":         {false, latest},
		"after a rejected call":         {true, latest},
		"with only policies to go back": {false, old},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				var role string
				if c.isRejected {
					role = w.dnsOnOurRole()
					w.SetFaults(rejectUpdates)
				} else {
					role = w.dnsOnOurRole(sandbox.Conflict)
				}
				w.applying.RollbackOnFailure = true
				w.applying.Events = func(event addon.Event) {
					if strings.HasPrefix(event.Text, "rolling back") {
						w.SetFaults(nil)
						w.succeeds(dnsWithPolicy(c.laterVersion, readOnly))
					}
				}
				w.ends(addon.Failed, dnsWithPolicy(latest, readOnly), "another run has updated the add-on since")
				w.equal("version", w.addon(dns).Version, c.laterVersion)
				w.equal("policies", w.policies(role), []string{readOnly})
			})
		})
	}
}

func TestARejectedUpdateIsRolledBackThoughAnEarlierOneSucceeded(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		w.planning.Force = true
		w.succeeds(dnsWithPolicy("", route53))
		w.SetFaults(rejectUpdates)
		w.applying.RollbackOnFailure = true
		w.ends(addon.RolledBack, dnsWithPolicy("", readOnly), "eks:UpdateAddon failed")
		w.equal("policies", w.policies(role), []string{route53})
	})
}

func TestARollbackGoesBackToAnUpdateThatCameBeforeItsOwn(t *testing.T) {
	const between = "v0.21.0-eksbuild.9"
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole(sandbox.OK, sandbox.Conflict)
		w.applying.RollbackOnFailure = true
		w.applying.Events = func(event addon.Event) {
			if w.applying.Events != nil && strings.Contains(event.Text, "stack") {
				w.applying.Events = nil
				w.succeeds(dnsWithPolicy(between, route53))
			}
		}
		w.ends(addon.RolledBack, dnsWithPolicy("latest", readOnly), "UPDATE_FAILED")
		w.equal("version", w.addon(dns).Version, between)
		w.equal("the old policy is attached", slices.Contains(w.policies(role), route53), true)
	})
}

func TestARejectedUpdateThatChangedNothingNeedsNoRollback(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.SetFaults(rejectUpdates)
		w.applying.RollbackOnFailure = true
		r := w.ends(addon.Failed, dnsWithPolicy("latest", route53), "eks:UpdateAddon failed")
		w.equal("warnings", len(r.result.Outcomes[0].Warnings), 0)
	})
}

func dnsWithPolicy(version, policy string) string {
	return "addons: [{name: external-dns, version: '" + version + "', podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [" + policy + "]}]}]"
}

func rejectUpdates(call sandbox.Call) (fault sandbox.Fault) {
	if call.Action == "UpdateAddon" {
		return sandbox.Reject
	}
	return fault
}
