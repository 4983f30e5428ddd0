package addon_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

const webMoved = "iam:\n  podIdentityAssociations: [{namespace: apps, serviceAccountName: web, createServiceAccount: true, permissionPolicyARNs: [" + s3Policy + "]}]\n"

var bothWays, onlyPodIdentity = []string{"IRSA", "pod identity"}, []string{"pod identity"}

func (w *world) hasMoved(role string) {
	w.Helper()
	w.equal("ways", w.ways(role), onlyPodIdentity)
	w.equal("annotation and association", []string{w.annotation("apps/web"), w.prod.Associations()["apps/web"].RoleARN}, []string{"", role})
	w.equal("stacks", w.stackNames(), []string{webStack})
	w.equal("tags", []string{w.Stacks()[webStack].Tags[accountTag], w.Stacks()[webStack].Tags[associationTag]}, []string{"", "apps/web"})
	w.equal("pods that had no role", w.prod.PodsWithoutRole("apps", "web"), []string(nil))
}

func TestAMoveKeepsTheRoleAndClosesIRSALast(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		w.planning.Restart = true
		r := w.converges(webMoved)
		w.hasMoved(role)
		w.equal("writes", r.writes(), []string{
			"CreateChangeSet", "ExecuteChangeSet", "CreatePodIdentityAssociation", "PatchDeployment", "PatchServiceAccount", "CreateChangeSet", "ExecuteChangeSet",
		})
	})
}

func TestAMoveGoesAsFarAsEachRunHasProof(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		moved := strings.Replace(webMoved, s3Policy, sqsPolicy, 1)
		w.withoutKubernetes()
		w.says(w.converges(moved), "could not be proved unused")
		w.SetDenied()
		w.says(w.converges(moved), "run on it", "its old policies stay")
		w.equal("ways and policies", [][]string{w.ways(role), w.policies(role)}, [][]string{bothWays, {s3Policy, sqsPolicy}})

		time.Sleep(time.Minute)
		w.prod.RestartWorkload("apps", "web")
		w.Settle()
		w.converges(moved)
		w.hasMoved(role)
		w.equal("policies", w.policies(role), []string{sqsPolicy})
	})
}

func TestAMoveWithNoPodsWaitsForTheWebhook(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{Kind: "CronJob"})
		at := map[string]time.Time{}
		for _, call := range w.converges(webMoved).calls {
			at[call.Action] = call.At
		}
		w.hasMoved(role)
		w.equal("it waited", at["PatchServiceAccount"].Sub(at["CreatePodIdentityAssociation"]) > 10*time.Second, true)
	})
}

func TestAChartsAnnotationIsLeftAndKeepsTheTrust(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		w.chartsAccount(role)
		w.planning.Restart = true
		w.says(w.converges(strings.Replace(webMoved, s3Policy, sqsPolicy, 1)), "helm set the annotation")
		w.equal("ways and policies", [][]string{w.ways(role), w.policies(role)}, [][]string{bothWays, {sqsPolicy}})
		w.chartsAccount("")
		w.converges(webMoved)
		w.hasMoved(role)
	})
}

func TestFargatePodsKeepIRSAOpen(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{Fargate: true})
		w.planning.Restart = true
		w.says(w.converges(webMoved), "pod identity does not work on Fargate", "runs on Fargate")
		w.equal("annotation and restarts", []any{w.annotation("apps/web"), w.restarts("apps", "web")}, []any{role, 0})
	})
}

func TestTrustThatWasAddedByHandSurvivesAMove(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		w.EditRole(role, func(r *sandbox.Role) { r.Trust = strings.Replace(r.Trust, "[", "["+deployer+",", 1) })
		w.allowWarning("has more than its stack declares")
		w.SetDenied("iam:GetRole")
		w.refuses(webMoved, "iam:GetRole was denied")
		w.SetDenied()
		w.planning.Restart = true
		w.converges(webMoved)
		w.hasMoved(role)
		w.equal("it is trusted", strings.Count(w.Roles()[role].Trust, "role/deployer"), 1)

		// Once it is taken off by hand, neither a change of policy nor one of trust puts it back.
		w.EditRole(role, func(r *sandbox.Role) { r.Trust = sandbox.PodTrust })
		w.converges(strings.Replace(webMoved, s3Policy, sqsPolicy, 1))
		w.allowWarning("wins over IRSA")
		w.converges(accounts(webEntry))
		w.neverSays(w.Roles()[role].Trust, "role/deployer")
	})
}

func TestAWorkloadThatFailsOnPodIdentityIsPutBack(t *testing.T) {
	for _, isBegun := range []bool{false, true} {
		inWorld(t, func(w *world) {
			role := w.webOnIRSA(sandbox.Workload{NewPods: sandbox.NeedsIRSA})
			w.allowWarning("add --restart", "run on it")
			if isBegun {
				w.succeeds(webMoved)
			}
			w.planning.Restart, w.applying.RollbackOnFailure = true, true
			w.ends(addon.RolledBack, webMoved, "CrashLoopBackOff")
			w.equal("associations", len(w.prod.Associations()), 0)
			w.equal("identities", w.prod.Identities("apps", "web"), []string{role})
			w.equal("pods that had no role", w.prod.PodsWithoutRole("apps", "web"), []string(nil))
			w.findsNothing(w.config(accounts(webEntry)))
		})
	}
}

func TestARollbackThatLeavesAWorkloadBehindIsAFailure(t *testing.T) {
	inWorld(t, func(w *world) {
		w.webOnIRSA(sandbox.Workload{Kind: "StatefulSet", NewPods: sandbox.NeedsIRSA})
		w.planning.Restart, w.applying.RollbackOnFailure = true, true
		w.ends(addon.Failed, webMoved, "is not back on IRSA", "kubectl delete pod")
	})
}

func TestAMoveCanBeReverted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("apps/web: not pruned")
		role := w.webOnIRSA(sandbox.Workload{})
		w.planning.Restart, w.planning.Prune = true, true
		w.converges(ownedByPlatform + webMoved + "  serviceAccounts: []")
		w.hasMoved(role)

		w.says(w.converges(ownedByPlatform+accounts(webEntry)), "wins over IRSA")
		w.equal("ways and annotation", []any{w.ways(role), w.annotation("apps/web")}, []any{bothWays, role})
		w.equal("the tag", w.Stacks()[webStack].Tags[accountTag], "apps/web")

		w.converges(ownedByPlatform + accounts(webEntry) + "  podIdentityAssociations: []")
		w.equal("associations and restarts", []int{len(w.prod.Associations()), w.restarts("apps", "web")}, []int{0, 2})
		w.equal("pods that had no role", w.prod.PodsWithoutRole("apps", "web"), []string(nil))
	})
}

// migratedByEksctl is kube-system/backup after eksctl's migration, which gets its new tag wrong.
func (w *world) migratedByEksctl(keepsTag, keepsIRSA bool) string {
	stack := w.prod.ServiceAccountStack("kube-system", "backup", s3Policy)
	stack.Tags[associationTag] = "kube/system-backup"
	if !keepsTag {
		delete(stack.Tags, accountTag)
	}
	irsa, pods := w.prod.IRSATrust("kube-system", "backup"), sandbox.PodTrust
	if keepsIRSA {
		pods = irsa[:strings.LastIndex(irsa, "]")] + "," + strings.TrimPrefix(pods, `{"Statement":[`)
	}
	stack.Template = strings.Replace(stack.Template, irsa, pods, 1)
	role := w.AddStack(stack).RoleARN
	w.prod.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: "backup", RoleARN: role})
	return role
}

func TestEveryStackThatEksctlsMigrationLeavesIsRecognised(t *testing.T) {
	const moved = "iam:\n  podIdentityAssociations: [{namespace: kube-system, serviceAccountName: backup, permissionPolicyARNs: [" + s3Policy + "]}]\n"
	const entry = "  serviceAccounts: [{metadata: {name: backup, namespace: kube-system}, roleOnly: true, " + readsS3 + "}]"
	for _, keeps := range [][2]bool{{true, true}, {false, true}, {false, false}} {
		inWorld(t, func(w *world) {
			role := w.migratedByEksctl(keeps[0], keeps[1])
			if keeps[1] {
				w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "kube-system", Name: "backup", Annotations: map[string]string{roleAnnotation: role}})
				w.equal("writes with both entries", w.succeeds(moved+entry).writes(), []string(nil))
				w.refuses(strings.Replace(moved, s3Policy, sqsPolicy, 1)+entry, "different policies")
				w.expectWarning("kubectl set the annotation")
				w.allowWarning("names it; change or remove that", "is its service account's too")
			}
			w.equal("writes", w.succeeds(moved).writes(), []string(nil))
			exported, _, err := w.client().Export(w.Context(), apis.New("prod", ""))
			w.equal("error", err, nil)
			w.findsNothing(w.load(apis.YAML(exported)))

			w.planning.Mode = addon.Delete
			w.allowWarning("it does not exist")
			w.killedAfter("DeletePodIdentityAssociation", moved)
			w.converges(moved)
			w.equal("the role exists", w.exists(role), keeps[1])
		})
	}
}

func TestAnAssociationAdoptsNoStackThatIsStillInUseForIRSA(t *testing.T) {
	for why, body := range map[string]string{
		"its account is listed": webMoved + "  serviceAccounts: [{" + webEntry + "}]",
		"it names another role": strings.Replace(webMoved, "namespace", "roleName: other, namespace", 1),
	} {
		inWorld(t, func(w *world) {
			role := w.webOnIRSA(sandbox.Workload{})
			w.allowWarning("add --restart", "it gets a new role")
			w.converges(body)
			w.equal(why, []any{w.ways(role), len(w.Stacks()), w.annotation("apps/web")}, []any{[]string{"IRSA"}, 2, role})
		})
	}
}

func TestTwoAccountsOnOneRoleFinishTogether(t *testing.T) {
	for _, isBusy := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.converges(accounts(webEntry + ", subjectPattern: 'web*'"))
			role := w.annotation("apps/web")
			borrower := "  serviceAccounts: [{metadata: {name: web2, namespace: apps}, attachRoleARN: " + role + "}]"
			w.converges("iam:\n" + borrower)
			w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "web2"})
			w.planning.Restart = true
			w.says(w.converges(webMoved+borrower), "the file gives it to iamserviceaccount apps/web2")
			if isBusy { // which has the change planned again
				w.allowWarning("update waits for that to end")
				w.EditStack(webStack, func(s *sandbox.Stack) { s.Status = "UPDATE_IN_PROGRESS" })
			}
			w.converges(strings.Replace(webMoved, "[{", "[{namespace: apps, serviceAccountName: web2, roleARN: "+role+"}, {", 1))
			w.hasMoved(role)
		})
	}
}

func TestASavedPlanThatKeptIRSADoesNotCloseIt(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		w.save(webMoved)
		w.says(w.succeeds(webMoved), "run on it", "add --restart")
		time.Sleep(time.Minute)
		w.prod.RestartWorkload("apps", "web")
		w.Settle()
		w.says(w.succeeds(webMoved), "the saved plan kept it")
		w.equal("ways", w.ways(role), bothWays)
	})
}

// churnAfter restarts a workload just after the first call of some action.
func (w *world) churnAfter(action, namespace, name string) {
	var once sync.Once
	w.SetFaults(func(call sandbox.Call) sandbox.Fault {
		if call.Action == action && call.Write {
			once.Do(func() { time.AfterFunc(time.Second, func() { w.prod.RestartWorkload(namespace, name) }) })
		}
		return sandbox.NoFault
	})
}

func TestAPrunedAnnotationOutlastsTheWaitForItsReplacement(t *testing.T) {
	const pruned = "  serviceAccounts: []\n"
	for _, role := range []string{"roleARN: arn:aws:iam::111122223333:role/own", "roleName: other, permissionPolicyARNs: [" + s3Policy + "]"} {
		inWorld(t, func(w *world) {
			w.webOnIRSA(sandbox.Workload{})
			w.AddRole(sandbox.Role{Name: "own"})
			w.converges(ownedByPlatform + accounts(webEntry))
			w.planning.Prune = true
			w.allowWarning("add --restart", "run on it", "the service account stays", "it gets a new role")
			w.churnAfter("PatchServiceAccount", "apps", "web")
			w.succeeds(ownedByPlatform + "iam:\n  podIdentityAssociations: [{namespace: apps, serviceAccountName: web, " + role + "}]\n" + pruned)
			time.Sleep(time.Minute)
			w.equal("annotation", w.annotation("apps/web"), "")
			w.equal("pods that had no role", w.prod.PodsWithoutRole("apps", "web"), []string(nil))
		})
	}
	inWorld(t, func(w *world) {
		w.prod.AddIRSAAccount("kube-system", cniAccount, cniPolicy)
		w.prod.AddAddon(sandbox.Addon{Name: cni, Outcomes: []sandbox.Outcome{sandbox.Conflict}})
		w.converges(ownedByPlatform + accounts("metadata: {name: aws-node, namespace: kube-system}, attachPolicyARNs: ["+cniPolicy+"]"))
		w.planning.Prune = true
		w.allowWarning("the service account stays")
		w.ends(addon.Failed, ownedByPlatform+cniDefaults+"\niam:\n"+pruned)
		w.equal("it is annotated", w.annotation("kube-system/aws-node") != "", true)
	})
}

func TestGoingBackByHandKeepsTheRoleAndGivesEveryPodOne(t *testing.T) {
	for _, entry := range []string{webEntry, webEntry + ", roleOnly: true"} {
		inWorld(t, func(w *world) {
			role := w.webOnIRSA(sandbox.Workload{})
			w.planning.Restart = true
			w.converges(webMoved)
			w.says(w.converges(accounts(entry)), "wins over IRSA")
			w.planning = addon.Options{Mode: addon.Delete}
			w.says(w.succeeds(webMoved), "its role stays")
			w.planning = addon.Options{Restart: true}
			w.converges(accounts(entry))
			w.equal("ways", w.ways(role), bothWays)
			w.equal("pods that had no role", w.prod.PodsWithoutRole("apps", "web"), []string(nil))
		})
	}
}

func TestADroppedPolicyWaitsForEveryPodOnTheRole(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converges(accounts(webEntry + ", subjectPattern: 'web*'"))
		role := w.annotation("apps/web")
		w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "web2", OwnRole: role})
		w.says(w.converges(strings.Replace(webMoved, s3Policy, sqsPolicy, 1)), "its old policies stay")
		w.equal("policies", w.policies(role), []string{s3Policy, sqsPolicy})
	})
}

func TestARollbackLeavesAnAssociationThatTheRunOnlyChanged(t *testing.T) {
	inWorld(t, func(w *world) {
		w.chartsAccount(w.webOnIRSA(sandbox.Workload{}))
		w.planning.Restart, w.applying.RollbackOnFailure, w.applying.Timeout = true, true, time.Minute
		w.says(w.converges(webMoved), "helm set the annotation")
		w.prod.EditWorkload("apps", "web", func(spec *sandbox.Workload) { spec.NewPods = sandbox.Crashes })
		w.ends(addon.Failed, strings.Replace(webMoved, "namespace", "disableSessionTags: true, namespace", 1))
		w.equal("associations", len(w.prod.Associations()), 1)
	})
}

func TestAPruneEndsAMoveWhoseRoleWasDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.webOnIRSA(sandbox.Workload{})
		w.converges(ownedByPlatform + accounts(webEntry))
		w.DeleteRole(w.annotation("apps/web"))
		w.planning.Prune, w.planning.Restart = true, true
		w.allowWarning("the service account stays")
		w.converges(ownedByPlatform + webMoved + "  serviceAccounts: []")
		w.equal("stacks and annotation", []any{w.stackNames(), w.annotation("apps/web")}, []any{[]string{"eksctl-prod-podidentityrole-apps-web"}, ""})
	})
}
