package addon_test

import (
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func TestAStaleReadNeverResendsAnOldRoleOrVersion(t *testing.T) {
	options := realistic()
	options.Timing.Rollout, options.Timing.StaleRead = 6*time.Second, 14*time.Second
	// With a pause, the first update has ended and no conflict shows that the read is stale.
	for _, pause := range []time.Duration{0, 7 * time.Second} {
		for _, next := range []string{"version: latest", "configurationValues: {policy: sync}"} {
			inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
				w.expectWarning("leaves out its IRSA role/old")
				own := func(name string) string {
					return w.AddRole(sandbox.Role{Name: name, Trust: w.prod.IRSATrust(dns, dnsAccount)})
				}
				w.prod.AddAddon(sandbox.Addon{Name: dns, Version: "v0.20.0-eksbuild.2", IRSARole: own("old")})
				role := own("new")
				w.killedAfter("UpdateAddon", "addons: [{name: external-dns, version: default, serviceAccountRoleARN: "+role+"}]")
				time.Sleep(pause)
				w.succeeds("addons: [{name: external-dns, " + next + "}]")
				w.equal("role, and whether the version went back", []any{w.addon(dns).IRSARole, w.addon(dns).Version == "v0.20.0-eksbuild.2"}, []any{role, false})
			})
		}
	}
}

func TestAnIRSARoleThatEKSStillShowsIsNotSentOrRemovedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.irsaRole(cni, cniPolicy)
		w.prod.AddAddon(sandbox.Addon{Name: cni, IRSARole: role, LingeringIRSARole: role})
		w.expectWarning("vpc-cni uses it")
		w.converges(cniDefaults)
		w.converges("addons: [{name: vpc-cni, version: latest}]\naddonsConfig: {autoApplyPodIdentityAssociations: true}")
		w.equal("IRSA role", w.addon(cni).IRSARole, "")
	})
}

func TestAStackUpdateThatEndsBetweenTwoReadsIsNoDrift(t *testing.T) {
	for _, policies := range []string{route53 + ", " + readOnly, readOnly} {
		body := dnsWith("permissionPolicyARNs: [" + policies + "]")
		killAndSlowStacks := func(w *world) {
			w.killedAfter("ExecuteChangeSet", body)
			time.Sleep(sandbox.RealisticTiming().StackWrite - 8*time.Second)
			w.SetFaults(func(call sandbox.Call) sandbox.Fault {
				if call.Action == "DescribeStacks" {
					time.Sleep(10 * time.Second)
				}
				return sandbox.NoFault
			})
		}
		inWorld(t, func(w *world) {
			w.dnsOnOurRole()
			w.save(body)
			killAndSlowStacks(w)
			w.equal("writes", w.succeeds(body).writes(), []string(nil))
		})
		inWorld(t, func(w *world) {
			w.dnsOnOurRole()
			killAndSlowStacks(w)
			w.equal("findings", w.findings(), []string(nil))
		})
	}
}

func TestAStaleReadThatLacksANewAssociationSendsNothingAgain(t *testing.T) {
	options := realistic()
	options.Timing.Rollout, options.Timing.StaleRead = 6*time.Second, 14*time.Second
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		body := dnsWith("roleARN: " + w.AddRole(sandbox.Role{Name: "own"}))
		w.prod.AddAddon(sandbox.Addon{Name: dns})
		w.killedAfter("UpdateAddon", body)
		time.Sleep(7 * time.Second)
		w.allowWarning("update waits for that to end", "add --restart")
		w.equal("writes", w.succeeds(body).writes(), []string(nil))
	})
}
