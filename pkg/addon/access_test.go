package addon_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

// clusterRoles returns what each ClusterRole in deploy/access allows, as "verb resource".
func clusterRoles(t *testing.T) map[string][]string {
	text, err := os.ReadFile("../../deploy/access/rbac.yaml")
	if err != nil {
		t.Fatal(err)
	}
	allowed := map[string][]string{}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var role rbacv1.ClusterRole
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		for _, rule := range role.Rules {
			for _, verb := range rule.Verbs {
				for _, resource := range rule.Resources {
					allowed[role.Name] = append(allowed[role.Name], verb+" "+resource)
				}
			}
		}
	}
	return allowed
}

var verbAndKind = regexp.MustCompile(`^([A-Z][a-z]+)(\w+?)s?$`)

func TestTheClusterRolesAllowJustTheCallsThatAreMade(t *testing.T) {
	allowed := clusterRoles(t)
	inWorld(t, func(w *world) {
		_, own, swap := w.apiOnOurRole()
		for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
			w.addAPIWorkload(strings.ToLower(kind), sandbox.Workload{Kind: kind})
		}
		var granted []string
		// Each role adds to those before it, and so do the calls.
		wantCallsOf := func(role string) {
			granted = append(granted, allowed[role]...)
			var made []string
			for _, action := range (run{calls: w.Calls()}).kubernetesCalls() {
				made = append(made, strings.ToLower(verbAndKind.ReplaceAllString(action, "$1 ${2}s")))
			}
			w.equal("calls, with "+role, slices.Compact(slices.Sorted(slices.Values(made))), slices.Sorted(slices.Values(granted)))
		}

		w.says(w.succeeds(swap), "apps/deployment")
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy)})
		w.succeeds(cniDefaults)
		w.dnsOnOurRole(sandbox.Degraded)
		w.ends(addon.Failed, dnsUpgrade)
		w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "old", Name: "old"})
		w.succeeds("iam: {podIdentityAssociations: [{namespace: old, serviceAccountName: old, createServiceAccount: true, roleARN: " + own + "}]}")
		wantCallsOf("addonctl-read")

		w.planning.Restart = true
		w.succeeds(swap)
		wantCallsOf("addonctl-restart")

		w.succeeds("iam: {podIdentityAssociations: [{namespace: new, serviceAccountName: new, createServiceAccount: true, roleARN: " + own + "}]}")
		w.succeeds(accounts(webEntry))
		w.succeeds(accounts("metadata: {name: web, namespace: apps, labels: {a: b}}, " + readsS3))
		w.planning = addon.Options{Mode: addon.Delete}
		w.succeeds(accounts(webEntry))
		wantCallsOf("addonctl-service-accounts")
	})
}
