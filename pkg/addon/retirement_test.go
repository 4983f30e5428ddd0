package addon_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func TestAStaleRoleWithADependantIsKeptAndWedgesNothing(t *testing.T) {
	for reason, depend := range map[string]func(w *world, role string){
		"apps/shipper uses it": func(w *world, role string) {
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "shipper", RoleARN: role})
		},
		"apps/chained uses it": func(w *world, role string) {
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "chained", RoleARN: w.AddRole(sandbox.Role{Name: "own"}), TargetRoleARN: role})
		},
		"in cluster green": func(w *world, role string) {
			w.AddCluster(sandbox.ClusterSpec{Name: "green"}).AddAddon(sandbox.Addon{Name: dns, Associations: map[string]string{dnsAccount: role}})
		},
		"instance profile nodes": func(w *world, role string) {
			w.AddInstanceProfile(sandbox.InstanceProfile{Name: "nodes", RoleARN: role})
		},
		"attached outside its stack": func(w *world, role string) {
			w.EditRole(role, func(r *sandbox.Role) { r.Managed = append(r.Managed, readOnly) })
		},
		"trusts arn:aws:iam::444455556666:role/deployer": func(w *world, role string) {
			w.EditRole(role, func(r *sandbox.Role) {
				r.Trust = strings.Replace(r.Trust, "[", `[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":"arn:aws:iam::444455556666:role/deployer"}},`, 1)
			})
		},
		"inline policy extra": func(w *world, role string) {
			w.EditRole(role, func(r *sandbox.Role) { r.Inline = map[string]string{"extra": `{"Statement":[]}`} })
		},
		"pods of Deployment kube-system/ebs-csi-controller": func(w *world, role string) {
			w.prod.AddAddon(sandbox.Addon{Name: ebs, Status: "UPDATE_FAILED", OldPodRole: role})
		},
		"the last update of aws-ebs-csi-driver": func(w *world, role string) {
			w.withoutKubernetes()
			w.prod.AddAddon(sandbox.Addon{Name: ebs, Status: "UPDATE_FAILED", OldPodRole: role})
		},
	} {
		inWorld(t, func(w *world) {
			w.allowWarning("has more than its stack declares")
			role := w.dnsOnOurRole()
			depend(w, role)
			w.says(w.converges(dnsWithoutPods), reason)
			w.equal(reason+": its policy is kept", slices.Contains(w.policies(role), route53), true)
			w.converges(dnsDefaults)
			w.equal(reason+": it can be used again", w.addon(dns).Associations[dnsAccount], role)
		})
	}
}

func TestAUserWhoComesDuringTheRolloutKeepsTheRole(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		time.AfterFunc(30*time.Second, func() {
			w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "late", RoleARN: role})
		})
		w.says(w.converges(dnsWithoutPods), "apps/late uses it")
	})
}

func TestAClusterThatTakesTheRoleDuringTheRolloutKeepsIt(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		time.AfterFunc(30*time.Second, func() {
			w.AddCluster(sandbox.ClusterSpec{Name: "green"}).AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "late", RoleARN: role})
		})
		w.says(w.converges(dnsWithoutPods), "apps/late in cluster green")
	})
}

func TestASharedRoleGoesOnlyOnceAllItsUsersHaveMoved(t *testing.T) {
	const body = "addons: [{name: external-dns, podIdentityAssociations: []}, {name: vpc-cni, podIdentityAssociations: []}]"
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		w.prod.AddAddon(sandbox.Addon{Name: cni, Associations: map[string]string{cniAccount: role}, Outcomes: []sandbox.Outcome{sandbox.Conflict}})
		w.says(w.update(body), "pods of DaemonSet kube-system/aws-node")
		w.equal("kept while vpc-cni has failed", w.exists(role), true)
		w.converges(body)
		w.equal("kept once it has moved", w.exists(role), false)
	})
}

func TestTheClustersOwnProfileGoesFirstEvenAfterAKill(t *testing.T) {
	inWorld(t, func(w *world) {
		arn := w.dnsOnOurRole()
		role := w.Roles()[arn]
		w.AddInstanceProfile(sandbox.InstanceProfile{Name: role.Name, RoleARN: role.ARN, Tags: map[string]string{"kubernetes.io/cluster/prod": "owned"}})
		w.killedAfter("RemoveRoleFromInstanceProfile", dnsWithoutPods)
		w.converges(dnsWithoutPods)
		w.equal("profiles and stacks", []int{len(w.InstanceProfiles()), len(w.Stacks())}, []int{0, 0})
	})
}

func TestOtherClustersAreReadOnlyToRetireARole(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		w.equal("listings", len(w.converges("addons: [{name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]").sent("ListClusters")), 0)
		w.SetDenied("eks:ListClusters")
		w.says(w.converges(dnsWithoutPods), "eks:ListClusters was denied")
		w.equal("the role is kept", w.exists(role), true)

		w.SetDenied()
		w.prod.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "shipper", RoleARN: role})
		w.expectWarning("apps/shipper uses it")
		w.equal("listings while its own cluster holds it", len(w.converges(dnsWithoutPods).sent("ListClusters")), 0)
	})
}

func TestNothingIsRetiredWithoutProofOfHealth(t *testing.T) {
	for name, c := range map[string]struct {
		outcome  sandbox.Outcome
		applying addon.ApplyOptions
		want     addon.Status
	}{
		"conflict":         {sandbox.Conflict, addon.ApplyOptions{}, addon.Failed},
		"degraded":         {sandbox.Degraded, addon.ApplyOptions{}, addon.Failed},
		"stuck":            {sandbox.Stuck, addon.ApplyOptions{}, addon.TimedOut},
		"no wait":          {sandbox.OK, addon.ApplyOptions{NoWait: true}, addon.Accepted},
		"degraded allowed": {sandbox.Degraded, addon.ApplyOptions{AllowDegraded: true}, addon.Changed},
	} {
		inWorld(t, func(w *world) {
			w.allowWarning("for the next run", "--allow-degraded accepts")
			role := w.dnsOnOurRole(c.outcome)
			w.applying = c.applying
			r := w.ends(c.want, dnsWithoutPods)
			w.equal(name+": the role is kept, and the update named", []bool{w.exists(role), r.result.Outcomes[0].UpdateID != ""}, []bool{true, true})
		})
	}
}

func TestAFailedUpdateThatRecoversIsASuccess(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole(sandbox.Recovers)
		w.converges(dnsWithoutPods)
		w.equal("the role is kept though the pods are new", w.exists(role), false)
	})
	inWorld(t, func(w *world) {
		w.withoutKubernetes()
		role := w.dnsOnOurRole(sandbox.Recovers)
		w.says(w.converges(dnsWithoutPods), "the last update of external-dns has not succeeded")
		time.Sleep(6 * time.Hour)
		w.converges(dnsWithoutPods)
		w.equal("the role is kept once cached credentials have expired", w.exists(role), false)
	})
}

func TestARoleThatIsBeingDeletedIsNeverBound(t *testing.T) {
	inWorld(t, func(w *world) {
		old := w.dnsOnOurRole()
		w.killedAfter("DeleteStack", dnsWithoutPods)
		w.refuses(dnsWith("roleARN: "+old), "DELETE_IN_PROGRESS")
	})
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns})
		w.podRole(dns, dnsAccount, route53)
		plan, err := w.client().Plan(w.Context(), w.config(dnsDefaults), w.planning)
		w.equal("error", err, nil)
		w.converges(dnsWithoutPods) // another job retires the role that the plan means to use
		result, err := w.client().Apply(w.Context(), plan, w.applying)
		w.equal("success, on a role that exists", err == nil && result.OK() && w.exists(w.addon(dns).Associations[dnsAccount]), true)
	})
}

func TestAnotherClustersOldPodsKeepTheRole(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		w.AddCluster(sandbox.ClusterSpec{Name: "green"}).AddAddon(sandbox.Addon{Name: dns, Status: "UPDATE_FAILED", OldPodRole: role})
		w.says(w.converges(dnsWithoutPods), "external-dns in cluster green has not succeeded")
	})
}

func TestAnUpdateThatNeverReachedThePodsKeepsTheRoleThoughTheAddonIsActive(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withoutKubernetes()
		role := w.dnsOnOurRole(sandbox.Conflict)
		w.ends(addon.Failed, dnsWithoutPods)
		w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Status, a.Issues = "ACTIVE", nil })
		w.says(w.converges(dnsWithoutPods), "--force sends one")
		w.planning.Force = true
		w.succeeds(dnsWithoutPods)
		w.equal("the role is kept", w.exists(role), false)
	})
}

func TestARoleThatTheFileGivesAServiceAccountIsKept(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		w.planning.Skip = addon.KindServiceAccount
		w.says(w.converges(dnsWithoutPods+"\niam: {serviceAccounts: [{metadata: {name: api}, attachRoleARN: "+role+"}]}"), "the file gives it to iamserviceaccount default/api")
	})
}

func TestAnUnprotectedStackThatTakesNoUpdateCanStillLendItsRole(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns})
		role := w.podRole(dns, dnsAccount, route53)
		w.EditStack(dnsStack, func(s *sandbox.Stack) { s.Status, s.Protected = "UPDATE_ROLLBACK_FAILED", false })
		w.converges(dnsWith("roleARN: " + role))
		w.equal("protection", w.Stacks()[dnsStack].Protected, true)
	})
}

func TestANounKeepsARoleThatTheRestOfTheFileNames(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.dnsOnOurRole()
		w.planning = addon.Options{Mode: addon.UpdateOnly, Only: addon.KindAddon}
		r := w.converges(dnsWithoutPods + "\n" + standalone("serviceAccountName: shipper, roleARN: "+role))
		w.says(r, "the file gives it to apps/shipper")
		w.equal("writes", r.writes(), []string{"UpdateAddon"})
	})
}

func TestAnotherIRSARoleAloneLeavesThePodsOnTheOldOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withoutKubernetes()
		old, own := w.irsaRole(cni, cniPolicy), w.AddRole(sandbox.Role{Name: "own", Trust: w.prod.IRSATrust("kube-system", cniAccount)})
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: old})
		w.says(w.converges("addons: [{name: vpc-cni, serviceAccountRoleARN: "+own+"}]"), "EKS replaces no pod")
	})
}

func TestAStackWhoseRoleHasAnotherLogicalIDIsNeverDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		stack := w.stackFor(dns, dnsAccount, route53)
		stack.Template = strings.ReplaceAll(stack.Template, "Role1", "Renamed")
		role := w.AddStack(stack).RoleARN
		w.prod.AddAddon(sandbox.Addon{Name: dns, Associations: map[string]string{dnsAccount: role}})
		w.says(w.converges(dnsWith("roleARN: "+role)), "it has no role called Role1")
	})
}
