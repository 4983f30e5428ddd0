package addon_test

import (
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func TestVersions(t *testing.T) {
	for _, c := range []struct{ addon, installed, spec, want string }{
		{dns, "v0.18.0-eksbuild.1", "latest", "v0.21.0-eksbuild.14"},
		{dns, "v0.18.0-eksbuild.1", "default", "v0.21.0-eksbuild.9"},
		{dns, "v0.21.0-eksbuild.14", "default", "v0.21.0-eksbuild.14"},
		{dns, "v0.18.0-eksbuild.1", "'<0.21'", "v0.20.0-eksbuild.2"},
		{dns, "v0.21.0-eksbuild.9", "v0.20.0-eksbuild.2", "v0.20.0-eksbuild.2"},
		{cni, "v1.19.2-eksbuild.1", "1.20", "v1.20.4-eksbuild.1"},
		{cni, "v1.19.0-eksbuild.7", "", "v1.19.0-eksbuild.7"},
	} {
		inWorld(t, func(w *world) {
			w.allowWarning("v1.19.0-eksbuild.7 is installed but no longer offered")
			w.prod.AddAddon(sandbox.Addon{Name: c.addon, Version: c.installed})
			w.converges("addons: [{name: " + c.addon + ", version: " + c.spec + "}]")
			w.equal(c.installed+" with "+c.spec, w.addon(c.addon).Version, c.want)
		})
	}
}

func TestDowngradesAreRefusedUnlessTheyAreRevertsOrAllowed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.23.0-eksbuild.1"})
		w.refuses("addons: [{name: vpc-cni, version: 1.22}]", "--allow-downgrade")
		const twoBack = "addons: [{name: vpc-cni, version: v1.21.1-eksbuild.5}]"
		w.refuses(twoBack, "--allow-downgrade")
		w.planning.AllowDowngrade = true
		r := w.converges(twoBack)
		w.says(r, "downgrade")
		w.equal("writes", r.writes(), []string{"UpdateAddon", "UpdateAddon"})
	})
}

func TestCNIPassesThroughEachMinorAndKeepsItsRole(t *testing.T) {
	inWorld(t, func(w *world) {
		w.expectWarning("leaves out the add-on's configuration (enableNetworkPolicy)")
		role := w.irsaRole(cni, cniPolicy)
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.19.2-eksbuild.1", IRSARole: role, Values: `{"enableNetworkPolicy":"true"}`})
		w.SetDenied("iam", "cloudformation")
		w.equal("updates", len(w.converges("addons: [{name: vpc-cni, version: latest}]").sent("UpdateAddon")), 4)
		live := w.addon(cni)
		w.equal("add-on", []string{live.Version, live.IRSARole, live.Values}, []string{"v1.23.0-eksbuild.1", role, `{"enableNetworkPolicy":"true"}`})
	})
}

func TestAWithdrawnVersionBlocksNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: dns, Version: "v0.21.0-eksbuild.99"})
		r := w.converges("addons: [{name: external-dns, version: latest, useDefaultPodIdentityAssociations: true}]")
		w.says(r, "no longer offered")
		w.equal("policies", w.policies(w.addon(dns).Associations[dnsAccount]), []string{route53})
	})
}

func TestValues(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: "coredns", Values: `{"replicaCount":3,"autoScaling":{"enabled":true}}`})
		same := w.succeeds("addons: [{name: coredns, configurationValues: {autoScaling: {enabled: true}, replicaCount: 3.0}}]")
		w.equal("writes for the same values", same.writes(), []string(nil))
		w.refuses("addons: [{name: coredns, configurationValues: {replicaCont: 4, corefile: 5}}]", "did you mean replicaCount?", "corefile: got number, want string")

		w.converges(`addons: [{name: coredns, configurationValues: "replicaCount: 4  # why"}]`)
		w.equal("the user's own text", w.addon("coredns").Values, "replicaCount: 4  # why")
		w.converges(`addons: [{name: coredns, configurationValues: "{}"}]`)
		w.equal("cleared values", w.addon("coredns").Values, "{}")
	})
}

func TestKeptValuesMustFitTheNextVersion(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: ebs, Version: "v1.54.0-eksbuild.1", Values: `{"a1CompatibilityDaemonSet":true}`})
		w.refuses("addons: [{name: aws-ebs-csi-driver, version: latest}]", "a1CompatibilityDaemonSet", "would be kept")
		w.converges("addons: [{name: aws-ebs-csi-driver, version: latest, configurationValues: {}}]")
	})
}

func TestSecretsAreNeverTold(t *testing.T) {
	inWorld(t, func(w *world) {
		const old, next = "old-secret-value", "new-secret-value"
		w.prod.AddAddon(sandbox.Addon{
			Name: "example_agent", Values: `{"apiToken":"` + old + `"}`, Outcomes: []sandbox.Outcome{sandbox.Conflict},
			Status: "DEGRADED", Issues: []sandbox.Issue{{Code: "InternalFailure", Message: "bad token " + old}},
		})
		r := w.ends(addon.Failed, "addons: [{name: example_agent, configurationValues: {apiToken: "+next+"}}]", "apiToken", "holds a secret")
		exported, _, err := w.client().Export(w.Context(), apis.New("prod", ""))
		w.equal("export's error", err, nil)
		w.neverSays(r.String()+apis.YAML(exported), old, next)
	})
}
