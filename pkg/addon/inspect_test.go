package addon_test

import (
	_ "embed"
	"encoding/json"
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

// A later release must come to the same digests, or it would refuse every plan that this one saved.
func TestWhatASavedPlanStoresIsStable(t *testing.T) {
	inWorld(t, func(w *world) {
		w.dnsOnOurRole()
		var saved addon.SavedPlan
		w.equal("error", json.Unmarshal([]byte(savedByFormat1), &saved), nil)
		config, err := saved.LoadConfig("plan.json")
		w.equal("error", err, nil)
		plan, err := w.client().Resume(w.Context(), config, saved)
		if err != nil {
			w.Fatal(err)
		}
		w.equal("action", plan.Changes[0].Action, addon.Update)
	})
}

func TestCheck(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: "coredns", Version: "v1.11.4-eksbuild.2", Values: `{"gone":1}`})
		check := func(config *apis.ClusterConfig) addon.Readiness {
			all, err := w.client().Check(w.Context(), config, "1.35")
			w.equal("error", err, nil)
			w.equal("the agent blocks", all[1].Blocks, false)
			return all[0]
		}
		w.equal("as installed", check(apis.New("prod", "")), addon.Readiness{
			Name: "coredns", Status: "ACTIVE", Version: "v1.11.4-eksbuild.2", Bridge: "v1.12.4-eksbuild.1", ValueFaults: []string{"gone: no such key"},
			Blocks: true, Advice: "move to v1.12.4-eksbuild.1 first",
		})
		const body = "addons: [{name: coredns, version: latest, configurationValues: {}}]"
		w.equal("with a file that is not applied", check(w.config(body)).Advice, "the cluster still runs v1.11.4-eksbuild.2: run update first")
		w.converges(body)
		w.equal("once it is applied", check(w.config(body)).Blocks, false)
	})
}

func TestResolveNeverMovesAPinBack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns, Version: "v0.18.0-eksbuild.1"})
		for _, c := range []struct{ spec, to, want string }{
			{"", "", "v0.18.0-eksbuild.1"},
			{"0.20", "", "v0.20.0-eksbuild.2"},
			{"0.20", "default", "v0.21.0-eksbuild.9"},
			{"v0.21.0-eksbuild.14", "default", "v0.21.0-eksbuild.14"},
		} {
			versions, err := w.client().Resolve(w.Context(), w.config("addons: [{name: external-dns, version: "+c.spec+"}]"), c.to, addon.Options{})
			w.equal(c.spec+" to "+c.to, []any{versions[dns], err}, []any{c.want, nil})
		}
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.23.0-eksbuild.1"})
		_, err := w.client().Resolve(w.Context(), w.config("addons: [{name: vpc-cni, version: 1.22}]"), "", addon.Options{})
		w.says(run{err: err}, "--allow-downgrade")
	})
}

//go:embed testdata/saved-plan-format-1.json
var savedByFormat1 string
