package addon_test

import (
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/apis"
)

func kindOfIdentity(a sandbox.Addon) string {
	kinds := map[[2]bool]string{{true, true}: "both", {true, false}: "IRSA", {false, true}: "pods", {}: "none"}
	return kinds[[2]bool{a.IRSARole != "", len(a.Associations) > 0}]
}

func TestIdentityTable(t *testing.T) {
	const irsa, autoApply = "attachPolicyARNs: [" + route53 + "]", "\naddonsConfig: {autoApplyPodIdentityAssociations: true}"
	for _, row := range []struct{ fields, more, fromPods, fromIRSA, onInstall string }{
		{irsa, "", "refused", "IRSA", "IRSA"},
		{irsa + ", podIdentityAssociations: []", "", "IRSA", "IRSA", "IRSA"},
		{"podIdentityAssociations: [{serviceAccountName: external-dns, permissionPolicyARNs: [" + route53 + "]}]", "", "pods", "pods", "pods"},
		{"useDefaultPodIdentityAssociations: true", "", "pods", "pods", "pods"},
		{"podIdentityAssociations: []", "", "none", "IRSA", "none"},
		{"serviceAccountRoleARN: none", "", "refused", "none", "none"},
		{"", "", "refused", "IRSA", "none"},
		{"", autoApply, "pods", "IRSA", "pods"},
	} {
		for start, want := range map[string]string{"pods": row.fromPods, "IRSA": row.fromIRSA, "absent": row.onInstall} {
			inWorld(t, func(w *world) {
				w.allowWarning("it needs IAM, and none is named", "add --restart", "run on it", "the entry leaves out its IRSA")
				switch start {
				case "pods":
					w.dnsOnOurRole()
				case "IRSA":
					w.prod.AddAddon(sandbox.Addon{Name: dns, IRSARole: w.irsaRole(dns, route53)})
				}
				body := "addons: [{name: external-dns, " + row.fields + "}]" + row.more
				if want == "refused" {
					w.refuses(body, "podIdentityAssociations")
					return
				}
				w.converges(body)
				w.equal(body+" from "+start, kindOfIdentity(w.addon(dns)), want)
				// Taking an IRSA role away replaces no pod, so that role stays.
				stacks := map[bool]int{true: 1}[want != "none"] + map[bool]int{true: 1}[start == "IRSA" && want == "none"]
				w.equal(body+" from "+start+": stacks", len(w.Stacks()), stacks)
			})
		}
	}
}

func TestFlagsAloneKeepAssociations(t *testing.T) {
	inWorld(t, func(w *world) {
		role, config := w.dnsOnOurRole(), apis.New("prod", "")
		config.Addons = []apis.Addon{{Name: dns, Version: "latest"}}
		w.equal("success", w.attempt(w.Context(), config).ok(), true)
		w.equal("associations", w.addon(dns).Associations, map[string]string{dnsAccount: role})
	})
}

func TestTheYAMLThatARefusalPrintsIsAccepted(t *testing.T) {
	for _, body := range []string{"addons: [{name: external-dns}]", dnsDefaults} {
		inWorld(t, func(w *world) {
			own := w.AddRole(sandbox.Role{Name: "own", Managed: []string{readOnly}})
			w.prod.AddAddon(sandbox.Addon{Name: dns, Associations: map[string]string{dnsAccount: own}})
			w.converges("addons:\n" + w.refuses(body).suggested())
			if kept := w.policies(w.addon(dns).Associations[dnsAccount]); kept[len(kept)-1] != readOnly {
				w.Errorf("the role lost a policy: %v", kept)
			}
		})
	}
}

func TestTheYAMLThatCarriesPoliciesOverNamesEveryAccount(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: "adot", Associations: map[string]string{
			metrics: w.AddRole(sandbox.Role{Name: "own", Managed: []string{readOnly}}), traces: w.podRole("adot", traces, route53),
		}})
		w.converges("addons:\n" + w.refuses("addons: [{name: adot, useDefaultPodIdentityAssociations: true}]", "ReadOnlyAccess").suggested())
		roles := w.addon("adot").Associations
		w.equal("associations", len(roles), 3)
		w.equal("policies", w.policies(roles[traces]), []string{policy + "AWSXrayWriteOnlyAccess", route53})
	})
}
