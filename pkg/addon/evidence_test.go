package addon_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func TestANeighbourThatBindsTheRoleDuringTheRolloutKeepsItAtAnySize(t *testing.T) {
	for _, neighbours := range []int{1, 6, 40} {
		inWorld(t, func(w *world) {
			role := w.dnsOnOurRole()
			var last *sandbox.Cluster
			for n := range neighbours {
				last = w.AddCluster(sandbox.ClusterSpec{Name: fmt.Sprint("n", n)})
			}
			time.AfterFunc(30*time.Second, func() {
				last.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "late", RoleARN: role})
			})
			w.expectWarning("apps/late in cluster " + last.Name())
			w.converges(dnsWithoutPods)
		})
	}
}

func TestANeighbourThatCannotBeReadKeepsTheRoleAndBlocksNothing(t *testing.T) {
	for _, action := range []string{"ListClusters", "ListAddons", "DescribeAddon", "ListUpdates", "ListPodIdentityAssociations"} {
		for _, fault := range []sandbox.Fault{sandbox.Deny, sandbox.Reject, sandbox.ServerError} {
			inWorld(t, func(w *world) {
				role := w.dnsOnOurRole()
				w.AddCluster(sandbox.ClusterSpec{Name: "green"}).AddAddon(sandbox.Addon{Name: ebs})
				w.SetFaults(func(call sandbox.Call) sandbox.Fault {
					if call.Action == action && call.Cluster != "prod" {
						return fault
					}
					return sandbox.NoFault
				})
				w.expectWarning("eks:" + action)
				w.converges(dnsWithoutPods)
				w.equal("the role is kept", w.exists(role), true)
			})
		}
	}
}

func TestAnAddonWhoseLastUpdateFailedKeepsTheRoleWhateverItsStatusOrCluster(t *testing.T) {
	for _, cluster := range []string{"prod", "green"} {
		for _, status := range []string{"ACTIVE", "DEGRADED", "DELETE_FAILED"} {
			inWorld(t, func(w *world) {
				w.withoutKubernetes()
				role, holder := w.dnsOnOurRole(), w.prod
				if cluster != "prod" {
					holder = w.AddCluster(sandbox.ClusterSpec{Name: cluster})
				}
				holder.AddAddon(sandbox.Addon{Name: ebs, Status: "UPDATE_FAILED", OldPodRole: role})
				holder.EditAddon(ebs, func(a *sandbox.Addon) { a.Status = status })
				w.expectWarning("the last update of " + ebs)
				w.converges(dnsWithoutPods)
			})
		}
	}
}

func TestWithoutWaitingAStaleRoleIsLeftForTheNextRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converges(standalone("serviceAccountName: api, permissionPolicyARNs: [" + readOnly + "]"))
		w.planning.Mode, w.applying.NoWait = addon.Delete, true
		w.expectWarning("the next run")
		w.equal("writes", w.succeeds(standalone("serviceAccountName: api, roleARN: "+w.AddRole(sandbox.Role{Name: "own"}))).writes(),
			[]string{"DeletePodIdentityAssociation"})
	})
}

func TestTheUpdateHistoryIsReadOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		const past = 300
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy), PastUpdates: past})
		reads := map[string]int{}
		for _, call := range w.converges("addons: [{name: vpc-cni, useDefaultPodIdentityAssociations: true}]").calls {
			if call.Action == "DescribeUpdate" {
				reads["all"]++
			}
		}
		if reads["all"] > past+100 { // following its own update takes some more
			w.Errorf("%d reads of %d updates", reads["all"], past)
		}
	})
}

func TestPlanningAgainDoesNotReadTheClusterForEachChange(t *testing.T) {
	inWorld(t, func(w *world) {
		const changes, bystanders = 30, 300
		own := w.AddRole(sandbox.Role{Name: "own"})
		for n := range bystanders {
			w.prod.AddAssociation(sandbox.Association{Namespace: "other", ServiceAccount: fmt.Sprint("sa", n), RoleARN: own})
		}
		var entries []string
		for n := range changes {
			w.AddStack(w.prod.StandaloneStack("apps", fmt.Sprint("sa", n), readOnly))
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: fmt.Sprint("sa", n), RoleARN: own})
			entries = append(entries, fmt.Sprintf("serviceAccountName: sa%d, roleARN: %s, tags: {team: a}", n, own))
		}
		plan, err := w.client().Plan(w.Context(), w.config(standalone(entries...)), w.planning)
		w.equal("error", err, nil)
		for n := range changes { // each change now finds that its association has changed
			w.prod.TagAssociation("apps", fmt.Sprint("sa", n), "team", "b")
		}
		first := len(w.Calls())
		result, err := w.client().Apply(w.Context(), plan, w.applying)
		w.equal("success, and stacks", []any{err == nil && result.OK(), len(w.Stacks())}, []any{true, 0})
		reads := 0
		for _, call := range w.Calls()[first:] {
			if call.Action == "DescribePodIdentityAssociation" {
				reads++
			}
		}
		if reads > 4*(changes+bystanders) {
			w.Errorf("%d reads of %d associations", reads, changes+bystanders)
		}
	})
}

func TestPruneSparesWhatChangesOwnerMeanwhile(t *testing.T) {
	const owner = "addonctl.io/owner"
	for name, c := range map[string]struct {
		handOver  func(*world)
		addonGoes bool
	}{
		"add-on": {func(w *world) { w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Tags[owner] = "others" }) }, false},
		"stack":  {func(w *world) { w.EditStack(dnsStack, func(s *sandbox.Stack) { s.Tags[owner] = "others" }) }, true},
	} {
		inWorld(t, func(w *world) {
			w.converges(ownedByPlatform + dnsDefaults)
			plan, err := w.client().Plan(w.Context(), w.config(ownedByPlatform+"addons: []"), addon.Options{Prune: true})
			w.equal("error", err, nil)
			c.handOver(w)
			result, err := w.client().Apply(w.Context(), plan, w.applying)
			w.equal(name, []any{err == nil && result.OK(), w.addon(dns).Name == "", w.stackNames()}, []any{true, c.addonGoes, []string{dnsStack}})
		})
	}
}

func TestAStackUnderAnotherNameIsRetiredAfterAKill(t *testing.T) {
	for _, c := range []struct {
		mode         addon.Mode
		action, body string
	}{
		{addon.Converge, "UpdateAddon", dnsWithoutPods},
		{addon.Delete, "DeleteAddon", "addons: [{name: external-dns}]"},
	} {
		inWorld(t, func(w *world) {
			stack := w.stackFor(dns, dnsAccount, route53)
			stack.Name = "legacy-dns-role"
			w.prod.AddAddon(sandbox.Addon{Name: dns, Associations: map[string]string{dnsAccount: w.AddStack(stack).RoleARN}})
			w.planning.Mode = c.mode
			w.allowWarning("it is not installed")
			w.killedAfter(c.action, c.body)
			w.Settle()
			w.converges(c.body)
			w.equal("stacks and tags", []int{len(w.Stacks()), len(w.addon(dns).Tags)}, []int{0, 0})
		})
	}
}
