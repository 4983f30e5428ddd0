package addon_test

import (
	"slices"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

const cniDefaults = "addons: [{name: vpc-cni, useDefaultPodIdentityAssociations: true}]"

func (w *world) agentBecomes(status string) {
	w.prod.EditAddon(agent, func(a *sandbox.Addon) { a.Status = status })
}

func TestNothingRollsOntoAnUnhealthyAgent(t *testing.T) {
	for _, status := range []string{"DEGRADED", "UPDATE_FAILED", "CREATE_FAILED", "DELETE_FAILED"} {
		inWorld(t, func(w *world) {
			w.dnsOnOurRole()
			w.prod.AddAddon(sandbox.Addon{Name: cni})
			w.agentBecomes(status)
			w.refuses(cniDefaults, agent, status)
			w.refuses(dnsToLatest, agent, status)
			w.refuses(standalone("serviceAccountName: api, permissionPolicyARNs: ["+readOnly+"]"), agent, status)
			w.converges(dnsDefaults)
		})
	}
}

func TestAnAgentThatDegradesDuringTheRunStopsTheMove(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		time.AfterFunc(10*time.Second, func() { w.agentBecomes("DEGRADED") })
		w.equal("writes", w.ends(addon.Failed, cniDefaults, agent, "DEGRADED").writes(), []string{"CreateStack"})
	})
}

func TestAMoveWaitsForTheAgentsUpdateAndAnUpgradeDoesNot(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		r := w.converges(`addons: [{name: vpc-cni, useDefaultPodIdentityAssociations: true}, {name: eks-pod-identity-agent, version: latest},
  {name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]`)
		w.wentAfter(r, cni, agent, true)
		w.wentAfter(r, dns, agent, false)
	})
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.agentBecomes("UPDATING")
		start := time.Now()
		w.equal("it waited for someone else's update", startOf(w.converges(cniDefaults))[cni].Sub(start) >= 35*time.Second, true)
	})
}

func TestAutoModeIsNoAgentForTheCNI(t *testing.T) {
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", AutoMode: true}, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.refuses(cniDefaults, agent)
		w.refuses("iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: aws-node, permissionPolicyARNs: ["+cniPolicy+"]}]}", agent)
	})
}

func TestAnAssociationComesBeforeTheAddonWhosePodsUseIt(t *testing.T) {
	for name, account := range map[string]string{ebs: "kube-system, serviceAccountName: " + ebsAccount, "cert-manager": "cert-manager, serviceAccountName: cert-manager"} {
		inWorld(t, func(w *world) {
			r := w.converges("addons: [{name: " + name + "}]\niam: {podIdentityAssociations: [{namespace: " + account + ", permissionPolicyARNs: [" + readOnly + "]}]}")
			w.equal("writes", r.writes(), []string{"CreateStack", "CreatePodIdentityAssociation", "CreateAddon"})
		})
	}
}

func TestTheAgentIsNotPrunedFromUnderPodsThatNeedIt(t *testing.T) {
	const listed = ownedByPlatform + "addons: [{name: eks-pod-identity-agent}, {name: kube-proxy}]"
	for warning, arrange := range map[string]func(*world){
		"the last update of external-dns": func(w *world) {
			w.prod.AddAddon(sandbox.Addon{Name: dns, Status: "UPDATE_FAILED"})
		},
		"apps/late": func(w *world) {
			own := w.AddRole(sandbox.Role{Name: "own"})
			time.AfterFunc(10*time.Second, func() {
				w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "late", RoleARN: own})
			})
		},
	} {
		inWorld(t, func(w *world) {
			w.prod.AddAddon(sandbox.Addon{Name: "kube-proxy"})
			w.converges(listed)
			arrange(w)
			w.planning.Prune = true
			w.expectWarning(warning)
			r := w.converges(ownedByPlatform + "addons: [{name: kube-proxy, version: latest}]")
			w.equal("the agent was deleted", slices.Contains(r.writes(), "DeleteAddon"), false)
		})
	}
}

func TestARolloutOnAnUnlistedAssociationNeedsAHealthyAgent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: cniAccount, RoleARN: w.AddRole(sandbox.Role{Name: "own"})})
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.prod.EditAddon(agent, func(a *sandbox.Addon) { a.Status = "DEGRADED" })
		w.refuses("addons: [{name: vpc-cni, version: latest}]", agent+", which is DEGRADED")
	})
}

func TestCreateRefusesAFailedAgentThatItWouldLeaveAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.EditAddon(agent, func(a *sandbox.Addon) { a.Status = "UPDATE_FAILED" })
		w.planning.Mode = addon.CreateOnly
		w.refuses("addons: [{name: "+agent+"}, {name: external-dns, useDefaultPodIdentityAssociations: true}]", "which is UPDATE_FAILED")
	})
}
