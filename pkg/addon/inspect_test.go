package addon_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func TestCheck(t *testing.T) {
	inWorld(t, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: "coredns", Version: "v1.11.4-eksbuild.2", Values: `{"gone":1}`})
		check := func(config *apis.ClusterConfig) addon.Readiness {
			upgrade, err := w.client().Check(w.Context(), config, "1.35")
			w.equal("error", err, nil)
			w.equal("the agent blocks", upgrade.Addons[1].Blocks, false)
			return upgrade.Addons[0]
		}
		w.equal("as installed", check(apis.New("prod", "")), addon.Readiness{
			Name: "coredns", Status: "ACTIVE", Version: "v1.11.4-eksbuild.2", Bridge: "v1.12.4-eksbuild.1", ValueFaults: []string{"gone: no such key"},
			Installed: "v1.11.4-eksbuild.2", When: "before", To: "v1.12.4-eksbuild.1", Blocks: true, Advice: "move to v1.12.4-eksbuild.1 first",
		})
		const body = "addons: [{name: coredns, version: latest, configurationValues: {}}]"
		w.equal("with a file that is not applied", check(w.config(body)).Advice, "the cluster still runs v1.11.4-eksbuild.2: run update first")
		w.converges(body)
		w.equal("once it is applied", check(w.config(body)).Blocks, false)
	})
}

func TestCheckWarnsOfASkippedMinorAndOfKubeProxysSkew(t *testing.T) {
	inWorldOf(t, realistic(), sandbox.ClusterSpec{Name: "prod", Version: "1.33"}, func(w *world) {
		w.prod.AddAddon(sandbox.Addon{Name: "kube-proxy", Version: "v1.32.0-eksbuild.2"})
		upgrade, err := w.client().Check(w.Context(), apis.New("prod", ""), "1.35")
		w.equal("error", err, nil)
		w.says(run{err: errors.New(strings.Join(upgrade.Warnings, "\n"))}, "skips a minor version", "kube-proxy")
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
			versions, err := w.client().Resolve(w.Context(), w.config("addons: [{name: external-dns, version: "+c.spec+"}]"), addon.PinOptions{To: c.to})
			w.equal(c.spec+" to "+c.to, []any{string(versions[dns].Version), err}, []any{c.want, nil})
		}
		w.prod.AddAddon(sandbox.Addon{Name: cni, Version: "v1.23.0-eksbuild.1"})
		_, err := w.client().Resolve(w.Context(), w.config("addons: [{name: vpc-cni, version: 1.22}]"), addon.PinOptions{})
		w.says(run{err: err}, "--allow-downgrade")
	})
}
