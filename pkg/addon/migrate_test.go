package addon_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/apis"
)

// migrate returns the file with its moves written in, and what was said of each entry that stays.
func (w *world) migrate(file string, names ...string) (edited string, stays map[string]string) {
	w.Helper()
	config := w.load(file)
	migration, err := w.client().Migrate(w.Context(), config, names)
	if err != nil {
		w.Fatal(err)
	}
	stays = map[string]string{}
	for _, entry := range migration.Entries {
		if entry.WhyStays != "" {
			stays[entry.ID.String()] = entry.WhyStays + entry.Statement
		}
	}
	text, err := apis.Migrate("prod.yaml", []byte(file), map[apis.Position]apis.Moves{config.Position(): migration.Moves})
	if err != nil {
		w.Fatal(err)
	}
	return string(text), stays
}

func (w *world) exportedFile() string {
	w.Helper()
	exported, _, err := w.client().Export(w.Context(), apis.New("prod", ""))
	if err != nil {
		w.Fatal(err)
	}
	return apis.YAML(exported)
}

func TestExportAndMigrateMoveAWholeCluster(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.webOnIRSA(sandbox.Workload{})
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy)})
		// The usual way with eksctl: a roleOnly entry, whose role the add-on names.
		w.prod.AddAddon(sandbox.Addon{Name: ebs, IRSARole: w.AddStack(w.prod.ServiceAccountStack("kube-system", ebsAccount, newEBS)).RoleARN})
		trustsBoth := strings.Replace(w.prod.IRSATrust("shop", "cart"), "[", sandbox.PodTrust[strings.Index(sandbox.PodTrust, "["):strings.LastIndex(sandbox.PodTrust, "]")]+",", 1)
		own := w.AddRole(sandbox.Role{Name: "own", Trust: trustsBoth})
		w.prod.AddServiceAccount(sandbox.ServiceAccount{Namespace: "shop", Name: "cart", Annotations: map[string]string{roleAnnotation: own}})
		w.prod.AddWorkload(sandbox.Workload{Namespace: "shop", Name: "cart"})

		exported := w.exportedFile()
		w.findsNothing(w.load(exported))
		file, stays := w.migrate(exported)
		w.equal("what stays", slices.Collect(maps.Keys(stays)), []string{"kube-system/" + ebsAccount})
		w.planning.Restart = true
		if r := w.attempt(w.Context(), w.load(file)); !r.ok() {
			w.Fatal(r)
		}
		w.findsNothing(w.load(file))
		w.equal("ways", w.ways(role), onlyPodIdentity)
		w.equal("the add-ons' policies", [][]string{w.policies(w.addon(cni).Associations[cniAccount]), w.policies(w.addon(ebs).Associations[ebsAccount])}, [][]string{{cniPolicy}, {newEBS}})
		w.equal("the chart's annotation, and its association", []string{w.annotation("shop/cart"), w.prod.Associations()["shop/cart"].RoleARN}, []string{own, own})
		again, _ := w.migrate(file)
		w.equal("a second migrate", again, file)
	})
}

func TestMigrateLeavesWhatCannotMove(t *testing.T) {
	const head = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n"
	for why, arrange := range map[string]func(w *world) string{
		"runs on Fargate": func(w *world) string { w.webOnIRSA(sandbox.Workload{Fargate: true}); return accounts(webEntry) },
		"a Fargate profile": func(w *world) string {
			w.webOnIRSA(sandbox.Workload{Kind: "CronJob"})
			return accounts(webEntry) + "fargateProfiles: [{name: a, selectors: [{namespace: 'app*'}]}]"
		},
		"subjectPattern":         func(*world) string { return accounts(webEntry + ", subjectPattern: 'web*'") },
		"pods.eks.amazonaws.com": func(w *world) string { return accounts(web + ", attachRoleARN: " + w.ownIRSARole("own")) },
		"another account":        func(*world) string { return accounts(web + ", attachRoleARN: arn:aws:iam::444455556666:role/far") },
		"not the entry's role":   func(w *world) string { w.chartsAccount(w.ownIRSARole("own")); return accounts(webEntry) },
		"lists its association":  func(*world) string { return webMoved + "  serviceAccounts: [{" + webEntry + "}]" },
		"no pod identity support": func(*world) string {
			return "addons: [{name: cert-manager, " + readsS3 + "}]"
		},
		"would lack ReadOnlyAccess": func(w *world) string {
			role := w.irsaRole(cni, cniPolicy)
			w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: role})
			w.EditRole(role, func(r *sandbox.Role) { r.Managed = append(r.Managed, readOnly) })
			return "addons: [{name: vpc-cni}]"
		},
		"add-on external-dns gives it": func(w *world) string {
			w.prod.AddAddon(sandbox.Addon{Name: dns, Associations: map[string]string{dnsAccount: w.podRole(dns, dnsAccount, route53)}})
			return accounts("metadata: {name: external-dns, namespace: external-dns}, " + readsS3)
		},
		"does not list it": func(w *world) string {
			w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: w.irsaRole(cni, cniPolicy)})
			return "addons: [{name: coredns}]"
		},
	} {
		inWorld(t, func(w *world) {
			file := head + arrange(w)
			edited, stays := w.migrate(file)
			w.equal(why, edited, file)
			if len(stays) != 1 || !strings.Contains(fmt.Sprint(stays), why) {
				w.Errorf("%q is not why in %v", why, stays)
			}
		})
	}
}

func TestMigrateAddsTheAgentOnlyWhereItIsNeeded(t *testing.T) {
	const file = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\naddons: [{name: vpc-cni, " + readsS3 + "}]\n"
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", AutoMode: true}, func(w *world) {
		for name, needsAgent := range map[string]bool{"vpc-cni": true, "apps/web": false, "web": false} {
			edited, _ := w.migrate(file+accounts(webEntry), name)
			w.equal(name, []any{strings.Contains(edited, agent), strings.Count(edited, "serviceAccountName")}, []any{needsAgent, 1})
		}
	})
}
