package addon_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func TestASavedPlanHoldsOnlyWhileNothingThatItReadHasChanged(t *testing.T) {
	for name, change := range map[string]func(*world){
		"":       func(*world) {},
		"values": func(w *world) { w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Values = `{"policy":"sync"}` }) },
		"tags":   func(w *world) { w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Tags = map[string]string{"a": "b"} }) },
		"status": func(w *world) { w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Status = "DEGRADED" }) },
		"role":   func(w *world) { w.succeeds(dnsWith("permissionPolicyARNs: [" + route53 + ", " + readOnly + "]")) },
	} {
		inWorld(t, func(w *world) {
			w.dnsOnOurRole()
			plan, err := w.client().Plan(w.Context(), w.config("addons: [{name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]"), w.planning)
			w.equal("error", err, nil)
			saved, _ := plan.Save()
			config, _ := saved.LoadConfig("plan.json")
			w.equal("the saved version", config.Addons[0].Version, "v0.21.0-eksbuild.14")
			change(w)
			_, err = w.client().Resume(w.Context(), config, saved)
			w.equal("refused after a change of "+name, run{err: err}.refused(), name != "")
		})
	}
}

func TestASavedPlanNeverGrowsWhenItIsPlannedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		w.EditStack(dnsStack, func(s *sandbox.Stack) { s.Status = "UPDATE_IN_PROGRESS" })
		plan, err := w.client().Plan(w.Context(), w.config(dnsWith("permissionPolicyARNs: ["+readOnly+"]")), w.planning)
		w.equal("a busy stack is pending", err == nil && plan.Pending(), true)
		saved, _ := plan.Save()
		plan, err = w.client().Resume(w.Context(), plan.Config, saved)
		w.equal("error", err, nil)
		result, err := w.client().Apply(w.Context(), plan, w.applying)
		w.says(run{result: result, err: err}, "changed since the plan was saved")
		w.equal("writes", writesIn(w.Calls()), []string(nil))
	})
}

// savePlan returns a plan as it would be read back from a file.
func (w *world) savePlan(config *apis.ClusterConfig) (saved addon.SavedPlan, err error) {
	plan, err := w.client().Plan(w.Context(), config, w.planning)
	if err != nil {
		return saved, err
	}
	original, err := plan.Save()
	w.equal("error", err, nil)
	text, err := json.Marshal(original)
	w.equal("error", err, nil)
	return saved, json.Unmarshal(text, &saved)
}

func TestAKilledSavedPlanIsFinishedByTheSameCommand(t *testing.T) {
	const body = `addons: [{name: vpc-cni, version: latest, useDefaultPodIdentityAssociations: true, tags: {a: b}}, {name: aws-ebs-csi-driver},
  {name: external-dns, version: latest, podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [` + readOnly + `]}]}]`
	for _, action := range []string{"CreateStack", "CreateAddon", "TagResource", "ExecuteChangeSet", "UpdateAddon", "UpdateTerminationProtection", "DeleteStack"} {
		inWorld(t, func(w *world) {
			role := w.dnsOnOurRole()
			w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.21.1-eksbuild.5", IRSARole: w.irsaRole(cni, cniPolicy)})
			saved, err := w.savePlan(w.config(body))
			w.equal("error", err, nil)
			w.saved = &saved
			w.killedAfter(action, body)
			w.succeeds(body)
			w.equal("writes once it is done", w.succeeds(body).writes(), []string(nil))
			w.equal("policies and stacks after a kill at "+action, []any{w.policies(role), len(w.Stacks())}, []any{[]string{readOnly}, 3})
		})
	}
}

// These files were written by the releases that had each format. Never write them again.
func TestASavedPlanOfEveryFormatIsApplied(t *testing.T) {
	for _, name := range []string{"saved-plan-format-1.json", "saved-plan-format-2.json"} {
		for _, isChanged := range []bool{false, true} {
			inWorld(t, func(w *world) {
				text, err := os.ReadFile(filepath.Join("testdata", name))
				w.equal("errors", errors.Join(err, json.Unmarshal(text, &w.saved)), nil)
				w.dnsOnOurRole()
				if isChanged {
					w.prod.EditAddon(dns, func(a *sandbox.Addon) { a.Version = "v0.18.0-eksbuild.1" })
					w.refuses(dnsDefaults, "changed since the plan was saved: external-dns (", "version)")
					return
				}
				w.succeeds(dnsDefaults)
				w.equal("version", w.addon(dns).Version, "v0.21.0-eksbuild.14")
			})
		}
	}
}

func (w *world) save(body string) {
	w.Helper()
	saved, err := w.savePlan(w.config(body))
	w.equal("error", err, nil)
	w.saved = &saved
}

func TestASavedPlanNeverBindsAWiderRoleThanItShowed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns})
		w.save(dnsDefaults)
		w.podRole(dns, dnsAccount, route53, readOnly)
		w.refuses(dnsDefaults, "changed since the plan was saved")
	})
}

func TestASavedPlanIsFinishedThoughItsDegradedAddonHasRecovered(t *testing.T) {
	const body = "addons: [{name: vpc-cni, version: latest}]"
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.20.4-eksbuild.1", Status: "DEGRADED"})
		w.save(body)
		w.killedAfter("UpdateAddon", body)
		w.Settle()
		w.converges(body)
	})
}

func TestASavedPlanThatMakesADeletedRoleAgainIsFinishedAfterAKill(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.podRole(dns, dnsAccount, readOnly)
		w.prod.AddAddon(sandbox.Addon{Name: dns, Associations: map[string]string{dnsAccount: role}})
		w.DeleteRole(role)
		w.allowWarning("AWS no longer recommends", "AWS now recommends")
		w.save(dnsDefaults)
		w.killedAfter("CreateStack", dnsDefaults)
		w.Settle()
		w.succeeds(dnsDefaults)
		w.equal("policies", w.policies(w.addon(dns).Associations[dnsAccount]), []string{route53, readOnly})
	})
}

func TestASavedPlanRestartsPodsWhoseAssociationAKilledRunDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAssociation(sandbox.Association{
			Namespace: "apps", ServiceAccount: "web", RoleARN: w.AddRole(sandbox.Role{Name: "own"}), Tags: map[string]string{apis.AnnotationOwner: "platform"},
		})
		w.prod.AddWorkload(sandbox.Workload{Namespace: "apps", Name: "web"})
		body := ownedByPlatform + accounts(webEntry) + "  podIdentityAssociations: []"
		w.planning.Prune, w.planning.Restart = true, true
		w.allowWarning("wins over IRSA")
		w.save(body)
		w.killedAfter("DeletePodIdentityAssociation", body)
		w.succeeds(body)
		w.equal("identities", w.prod.Identities("apps", "web"), []string{w.annotation("apps/web")})
	})
}
