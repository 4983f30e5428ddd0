package addon_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func standalone(entries ...string) string {
	body := "iam:\n  podIdentityAssociations: ["
	for _, entry := range entries {
		body += "\n    {namespace: apps, " + entry + "},"
	}
	return body + "]"
}

func TestAStandaloneAssociationIsUpdatedInPlace(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("to clear that, write policy: none", "to clear that, write targetRoleARN: none")
		const target, session = "arn:aws:iam::444455556666:role/far", `{"Statement":[{"Action":"s3:*","Effect":"Allow","Resource":"*"}]}`
		w.converges(standalone("serviceAccountName: api, createServiceAccount: true, tags: {team: a}, permissionPolicyARNs: [" + readOnly + "]"))
		created, own := w.prod.Associations()["apps/api"], w.AddRole(sandbox.Role{Name: "own"})
		w.equal("service accounts", w.prod.ServiceAccounts()["apps/api"].Name, "api")
		w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "api"})
		w.withoutKubernetes()
		w.equal("stacks", w.stackNames(), []string{"eksctl-prod-podidentityrole-apps-api"})

		w.refuses(standalone("serviceAccountName: api, roleARN: "+own+", policy: "+session), "disableSessionTags")
		w.converges(standalone("serviceAccountName: api, roleARN: " + own + ", targetRoleARN: " + target + ", disableSessionTags: true, policy: " + session))
		w.equal("what is omitted is kept", w.succeeds(standalone("serviceAccountName: api, roleARN: "+own)).writes(), []string(nil))
		want := created
		want.RoleARN, want.TargetRoleARN, want.DisableSessionTags, want.Policy = own, target, true, session
		w.equal("association", w.prod.Associations()["apps/api"], want)
		w.expectWarning("for 6 hours", "until 2000-01-01 06:00 UTC")
		time.Sleep(5 * time.Hour)
		w.equal("writes while pods may have cached the old role", w.succeeds(standalone("serviceAccountName: api, roleARN: "+own)).writes(), []string(nil))
		time.Sleep(time.Hour)
		w.converges(standalone("serviceAccountName: api, roleARN: " + own))
		w.equal("stacks", w.stackNames(), []string(nil))

		w.converges(standalone("serviceAccountName: api, roleARN: " + own + ", targetRoleARN: none, disableSessionTags: false, policy: none"))
		created.RoleARN = own
		w.equal("cleared", w.prod.Associations()["apps/api"], created)
	})
}

func TestAClusterAPIThatRefusesStopsTheRunBeforeAnyWrite(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withoutKubernetes()
		r := w.update(standalone("serviceAccountName: api, createServiceAccount: true, permissionPolicyARNs: [" + readOnly + "]"))
		w.says(r, "Kubernetes API denied get serviceaccounts")
		w.equal("writes", r.writes(), []string(nil))
	})
}

func TestTwoAssociationsThatWantOneStackNameEachGetTheirOwn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converges("iam: {podIdentityAssociations: [{namespace: a-b, serviceAccountName: c, permissionPolicyARNs: [" + readOnly + "]}," +
			"{namespace: a, serviceAccountName: b-c, permissionPolicyARNs: [" + route53 + "]}]}")
		w.equal("a-b/c", w.policies(w.prod.Associations()["a-b/c"].RoleARN), []string{readOnly})
		w.equal("a/b-c", w.policies(w.prod.Associations()["a/b-c"].RoleARN), []string{route53})
	})
}

func TestCallsGrowLinearlyWithAssociations(t *testing.T) {
	calls := map[int][3]int{}
	for _, n := range []int{60, 240} {
		inWorld(t, func(w *world) {
			entries := make([]string, n)
			for i := range entries {
				entries[i] = fmt.Sprintf("serviceAccountName: sa%d, permissionPolicyARNs: [%s]", i, readOnly)
			}
			body := ownedByPlatform + standalone(entries...)
			created, unchanged := w.succeeds(body), w.succeeds(body)
			w.planning.Prune = true
			pruned := w.succeeds(ownedByPlatform + standalone(entries[:n/3]...))
			w.equal("stacks", len(w.Stacks()), n/3)
			calls[n] = [3]int{len(created.calls), len(unchanged.calls), len(pruned.calls)}
		})
	}
	for i, step := range []string{"create", "check", "prune"} {
		if few, many := calls[60][i], calls[240][i]; many > few*9/2 {
			t.Errorf("to %s four times as many took %d calls against %d", step, many, few)
		}
	}
}

func TestCreateLeavesAloneAndUpdateNeverInstalls(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("is left alone")
		w.dnsOnOurRole()
		const body = "addons: [{name: external-dns, version: latest, podIdentityAssociations: [], tags: {a: b}}, {name: coredns}]"
		w.planning.Mode = addon.UpdateOnly
		w.refuses(body, "never installs")
		w.planning.Mode = addon.CreateOnly
		w.equal("writes", w.converges(body).writes(), []string{"CreateAddon"})
	})
}

func TestDeleteRemovesTheAddonAndThenItsRolesWhereverItIsKilled(t *testing.T) {
	const body = "addons: [{name: external-dns}]"
	for _, action := range []string{"UpdateTerminationProtection", "DeleteAddon", "DeleteStack"} {
		inWorld(t, func(w *world) {
			w.converges("addons: [{name: external-dns, attachPolicyARNs: [" + route53 + "]}]")
			w.allowWarning("it is not installed")
			w.planning.Mode = addon.Delete
			w.killedAfter(action, body)
			w.converges(body)
			w.equal("after a kill at "+action, []int{len(w.prod.Addons()), len(w.Stacks())}, []int{1, 0})
		})
	}
}

func TestPreservedPodsKeepTheirRoleThroughLaterDeletesAndPrunes(t *testing.T) {
	inWorld(t, func(w *world) {
		body := ownedByPlatform + "addons: [{name: external-dns, attachPolicyARNs: [" + route53 + "]}]"
		w.converges(body)
		role := w.addon(dns).IRSARole
		w.planning = addon.Options{Mode: addon.Delete, Preserve: true}
		w.converges(body)
		w.planning = addon.Options{Mode: addon.Delete}
		w.says(w.converges(body), "service account external-dns/external-dns names it")
		w.withoutKubernetes()
		w.says(w.converges(body), "may have been preserved")
		w.planning = addon.Options{Prune: true}
		w.converges(ownedByPlatform + "addons: []")
		w.equal("the role is kept", w.exists(role), true)
	})
}

func TestDeleteSparesWhatTheClusterNeeds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.prod.AddAddon(sandbox.Addon{Name: cni})
		w.planning.Mode = addon.Delete
		w.refuses("addons: [{name: vpc-cni}, {name: eks-pod-identity-agent}]", "networking depends on vpc-cni", "may still need eks-pod-identity-agent: external-dns uses it")
		w.expectWarning("it is not installed")
		w.converges("addons: [{name: eks-pod-identity-agent}, {name: external-dns}]")
		w.equal("add-ons", slices.Collect(maps.Keys(w.prod.Addons())), []string{cni})
	})
}

func TestPrune(t *testing.T) {
	names := func(w *world) string {
		return strings.Join(slices.Concat(slices.Sorted(maps.Keys(w.prod.Addons())), slices.Sorted(maps.Keys(w.prod.Associations()))), " ")
	}
	inWorld(t, func(w *world) {
		w.expectWarning("apps/api: not pruned, as the file has no section iam.podIdentityAssociations")
		w.dnsOnOurRole()
		w.prod.AddAddon(sandbox.Addon{Name: "coredns"})
		w.prod.AddAddon(sandbox.Addon{Name: "adot", Tags: map[string]string{"addonctl.io/owner": "others"}})
		w.converges(ownedByPlatform + "addons: [{name: coredns}, {name: eks-pod-identity-agent}, {name: external-dns, useDefaultPodIdentityAssociations: true}]\n" +
			standalone("serviceAccountName: api, permissionPolicyARNs: ["+readOnly+"]"))
		w.refuses(ownedByPlatform+"addons: []", "asks for nothing")

		w.planning.Prune = true
		w.refuses("addons: []", "addonctl.io/owner")
		w.killedAfter("DeleteAddon", ownedByPlatform+"addons: []")
		w.Settle()
		w.says(w.converges(ownedByPlatform+"addons: []"), "coredns is no longer listed, but is never pruned", "stays while associations need it")
		w.equal("with only addons in the file", names(w), "adot coredns eks-pod-identity-agent apps/api")

		w.converges(ownedByPlatform + "addons: []\n" + standalone())
		w.equal("with both sections", names(w), "adot coredns")
		w.equal("stacks", w.stackNames(), []string(nil))
	})
}

func TestPreservedPodsKeepARoleThatWasMadeForAnotherAddon(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withoutKubernetes()
		w.expectWarning("it is not installed")
		role := w.irsaRole(dns, route53)
		w.prod.AddAddon(sandbox.Addon{Name: dns, IRSARole: role})
		w.prod.AddAddon(sandbox.Addon{Name: "adot", IRSARole: role})
		w.planning = addon.Options{Mode: addon.Delete, Preserve: true}
		w.converges("addons: [{name: adot}]")
		w.planning.Preserve = false
		w.says(w.converges("addons: [{name: external-dns}]"), "the preserved pods of adot")
	})
}

func TestADeleteThatHasToOutwaitAnotherUpdateIsFinishedLater(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converges("addons: [{name: external-dns, attachPolicyARNs: [" + route53 + "]}]")
		w.withoutKubernetes()
		w.allowWarning("it is not installed")
		w.prod.AddAddon(sandbox.Addon{Name: cni, Status: "UPDATING"})
		w.planning.Mode = addon.Delete
		w.says(w.succeeds("addons: [{name: external-dns}]"), "the last update of vpc-cni")
		w.Settle()
		w.converges("addons: [{name: external-dns}]")
		w.equal("stacks", w.stackNames(), []string(nil))
	})
}

func TestAPruneLeavesAStackThatGotAnotherOwnerAfterThePlan(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{
			Name: dns, Tags: map[string]string{"addonctl.io/owner": "platform"}, Associations: map[string]string{dnsAccount: w.podRole(dns, dnsAccount, route53)},
		})
		w.planning.Prune = true
		plan, err := w.client().Plan(w.Context(), w.config(ownedByPlatform+"addons: []"), w.planning)
		w.equal("error", err, nil)
		w.EditStack(dnsStack, func(s *sandbox.Stack) { s.Tags["addonctl.io/owner"] = "others" })
		result, err := w.client().Apply(w.Context(), plan, w.applying)
		w.says(run{result: result, err: err}, "name another owner")
		w.equal("its owner", w.Stacks()[dnsStack].Tags["addonctl.io/owner"], "others")
	})
}

func TestAnAssociationsRoleIsNotSentUnlessItChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		own := w.AddRole(sandbox.Role{Name: "own"})
		w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "api", RoleARN: own})
		sent := w.converges(standalone("serviceAccountName: api, disableSessionTags: true, roleARN: " + own)).sent("UpdatePodIdentityAssociation")
		w.neverSays(sent[0], "roleArn")
	})
}
