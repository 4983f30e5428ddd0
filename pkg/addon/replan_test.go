package addon_test

import (
	"slices"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

// These tests have a change planned again during a run, when it sees none of the file's other entries.

const (
	oldEBSVersion = "v1.55.0-eksbuild.1"
	upgradesEBS   = "addons: [{name: aws-ebs-csi-driver, version: latest}]\n"
)

func ebsAssociation(fields string) string {
	return "iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: " + ebsAccount + ", " + fields + "}]}"
}

// succeedsDespite lets someone else act between the plan and its application.
func (w *world) succeedsDespite(body string, meanwhile func()) {
	w.Helper()
	client := w.client()
	plan, err := client.Plan(w.Context(), w.config(body), w.planning)
	if err != nil {
		w.Fatal(err)
	}
	meanwhile()
	result, err := client.Apply(w.Context(), plan, w.applying)
	if r := (run{plan: plan, result: result, err: err}); !r.ok() {
		w.Fatalf("the update did not succeed:\n%s", r)
	}
}

func TestADroppedPolicyWaitsForAnAddonsRolloutAfterAKill(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.AddStack(w.prod.StandaloneStack("kube-system", ebsAccount, oldEBS)).RoleARN
		w.prod.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: ebsAccount, RoleARN: role})
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: oldEBSVersion, Outcomes: []sandbox.Outcome{sandbox.Conflict}})
		body := upgradesEBS + ebsAssociation("permissionPolicyARNs: ["+newEBS+"]")
		w.killedAfter("ExecuteChangeSet", body)
		w.says(w.update(body), "update waits for that to end", "keeping the old policies")
		w.equal("policies", w.policies(role), []string{newEBS, oldEBS})
	})
}

func TestAnAddonThatHasNothingLeftToSendRestartsThePodsThatWereLeftToIt(t *testing.T) {
	const values = "addons: [{name: aws-ebs-csi-driver, configurationValues: {controller: {replicaCount: 3}}}]\n"
	inWorld(t, func(w *world) {
		old, next := w.AddRole(sandbox.Role{Name: "old"}), w.AddRole(sandbox.Role{Name: "next"})
		w.prod.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: ebsAccount, RoleARN: old})
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: oldEBSVersion})
		time.Sleep(time.Hour)
		w.planning.Restart = true
		w.succeedsDespite(values+ebsAssociation("roleARN: "+next), func() { w.succeeds(values) })
		w.equal("identities", w.prod.Identities("kube-system", ebsAccount), []string{next})
	})
}

func TestAnEntryLeavesThePodsToItsAddonAfterAKill(t *testing.T) {
	for _, entry := range []string{
		ebsAssociation("permissionPolicyARNs: [" + newEBS + "]"),
		accounts("metadata: {namespace: kube-system, name: " + ebsAccount + "}, attachPolicyARNs: [" + newEBS + "]"),
	} {
		inWorld(t, func(w *world) {
			w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: oldEBSVersion})
			w.planning.Restart = true
			w.allowWarning("update waits for that to end")
			w.save(upgradesEBS + entry)
			w.killedAfter("CreateStack", upgradesEBS+entry)
			w.equal("it restarts the add-on itself", slices.Contains(w.succeeds(upgradesEBS+entry).writes(), "PatchDeployment"), false)
		})
	}
}

func TestAPrunedAssociationThatIsPlannedAgainStillRestartsItsPods(t *testing.T) {
	for _, meanwhile := range []func(*world){
		func(w *world) {
			w.prod.TagAssociation("apps", "web", "other", "x")
		},
		func(w *world) {
			defer func(options addon.Options) { w.planning = options }(w.planning)
			w.planning = addon.Options{Mode: addon.Delete}
			w.succeeds(ownedByPlatform + webMoved)
		},
	} {
		inWorld(t, func(w *world) {
			w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "web"})
			w.planning.Prune, w.planning.Restart = true, true
			w.converges(ownedByPlatform + webMoved)
			w.succeedsDespite(ownedByPlatform+accounts(webEntry)+"  podIdentityAssociations: []", func() { meanwhile(w) })
			w.equal("identities", w.prod.Identities("apps", "web"), []string{w.annotation("apps/web")})
		})
	}
}

func TestARollbackLeavesAPolicyThatAnotherAddonWasRolledOutWith(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole(sandbox.Conflict)
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: oldEBSVersion, Associations: map[string]string{ebsAccount: role}})
		w.applying.RollbackOnFailure = true
		w.ends(addon.RolledBack, `addons:
- {name: external-dns, version: latest, podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [`+route53+`, `+newEBS+`]}]}
- {name: `+ebs+`, version: latest, podIdentityAssociations: [{serviceAccountName: `+ebsAccount+`, roleARN: `+role+`}]}`, "keeps its new policies")
		w.equal("policies", w.policies(role), []string{newEBS, route53})
	})
}

func TestARollbackTakesBackAPolicyWhenTheOtherAddonWasSkipped(t *testing.T) {
	for _, first := range []string{dns, "coredns"} {
		inWorld(t, func(w *world) {
			role := w.dnsOnOurRole(sandbox.Conflict)
			w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: oldEBSVersion, Associations: map[string]string{ebsAccount: role}})
			w.prod.AddAddon(sandbox.Addon{Name: "coredns", Outcomes: []sandbox.Outcome{sandbox.Conflict}})
			w.applying.RollbackOnFailure = true
			w.update("  annotations: {addonctl.io/order: '" + first + "," + ebs + "'}\n" + `addons:
- {name: coredns, configurationValues: {replicaCount: 5}}
- {name: external-dns, version: latest, podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [` + route53 + `, ` + newEBS + `]}]}
- {name: ` + ebs + `, version: latest, podIdentityAssociations: [{serviceAccountName: ` + ebsAccount + `, roleARN: ` + role + `}]}`)
			w.equal("version", w.addon(ebs).Version, oldEBSVersion)
			w.equal("policies", w.policies(role), []string{route53})
		})
	}
}

func TestARollbackTakesBackThePoliciesOfARoleThatIsNotTheSharedOne(t *testing.T) {
	inWorld(t, func(w *world) {
		shared, own := w.podRole("adot", metrics, route53), w.podRole("adot", traces, route53)
		w.prod.AddAddon(sandbox.Addon{Name: "cert-manager"})
		w.prod.AddAddon(sandbox.Addon{Name: "adot", Associations: map[string]string{metrics: shared, traces: own}, Outcomes: []sandbox.Outcome{sandbox.Conflict}})
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: oldEBSVersion, Associations: map[string]string{ebsAccount: shared}})
		w.applying.RollbackOnFailure, w.planning.SkipSchemaCheck = true, true
		w.ends(addon.RolledBack, `addons:
- name: adot
  configurationValues: {replicaCount: 2}
  podIdentityAssociations:
  - {serviceAccountName: `+metrics+`, permissionPolicyARNs: [`+route53+`]}
  - {serviceAccountName: `+traces+`, permissionPolicyARNs: [`+route53+`, `+readOnly+`]}
- {name: `+ebs+`, version: latest, podIdentityAssociations: [{serviceAccountName: `+ebsAccount+`, roleARN: `+shared+`}]}`, "UPDATE_FAILED")
		w.equal("policies", w.policies(own), []string{route53})
	})
}
