package addon_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
)

func associations(count int, fields string) string {
	var entries strings.Builder
	for n := range count {
		fmt.Fprintf(&entries, "  - {namespace: apps, serviceAccountName: s%d, permissionPolicyARNs: [%s]%s}\n", n, s3Policy, fields)
	}
	return "iam:\n  podIdentityAssociations:\n" + entries.String()
}

func TestManyStacksAreAwaitedThroughOneListingIfThatIsAllowed(t *testing.T) {
	const count = 30
	for _, isDenied := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.SetFaults(func(call sandbox.Call) sandbox.Fault {
				if isDenied && call.Action == "DescribeStacks" && call.Resource == "" {
					return sandbox.Deny
				}
				return sandbox.NoFault
			})
			reads := len(w.converges(associations(count, "")).sent("DescribeStacks"))
			w.equal("associations", len(w.prod.Associations()), count)
			w.equal(fmt.Sprintf("whether %d reads are many", reads), reads > 10*count, isDenied)
		})
	}
}

func TestCredentialsThatExpireInAWaitEndIt(t *testing.T) {
	inWorld(t, func(w *world) {
		started := time.Now()
		w.SetFaults(func(call sandbox.Call) sandbox.Fault {
			if call.Service == "cloudformation" && time.Since(started) > 5*time.Second {
				return sandbox.ExpiredToken
			}
			return sandbox.NoFault
		})
		w.ends(addon.Failed, associations(1, ""), "expired", "renew the AWS credentials")
		w.equal("it ended before the stack did", time.Since(started) < sandbox.RealisticTiming().StackWrite, true)
	})
}

func TestATagThatIAMRejectsIsRefusedOnlyWhereItReachesARole(t *testing.T) {
	inWorld(t, func(w *world) {
		w.refuses(associations(1, ", tags: {team: R&D}"), "podIdentityAssociations[0].tags.team", "IAM takes only")
		w.refuses("  tags: {team: R&D}\n"+associations(1, ""), "metadata.tags.team")
		w.converges("addons: [{name: metrics-server, tags: {team: R&D}}]")
		w.converges(associations(1, ", tags: {équipe: 'a b_.:/=+-@'}"))
	})
}

func TestExportLeavesSecretsOutUnlessAsked(t *testing.T) {
	inWorld(t, func(w *world) {
		const values = `{"podAnnotations":{"token":"hunter2"}}`
		w.prod.AddAddon(sandbox.Addon{Name: "coredns", Values: values, Tags: map[string]string{"db": "postgres://u:p@host"}})
		safe, _, err := w.client().Export(w.Context(), w.config(""))
		whole, _, wholeErr := w.client().ExportWithSecrets(w.Context(), w.config(""))
		w.equal("tags", []int{len(safe.Addon("coredns").Tags), len(whole.Addon("coredns").Tags)}, []int{0, 1})
		w.equal("errors", []error{err, wholeErr}, []error{nil, nil})
		w.equal("values", []string{string(safe.Addon("coredns").ConfigurationValues), string(whole.Addon("coredns").ConfigurationValues)}, []string{"", values})
	})
}

func TestRolesThatRetireTogetherShareTheirEvidenceUnderARateLimit(t *testing.T) {
	const count = 60
	options := realistic()
	options.RateLimits = map[string]float64{"eks": 10}
	inWorldOf(t, options, sandbox.ClusterSpec{Name: "prod"}, func(w *world) {
		w.converges(associations(count, ""))
		r := w.converges(strings.ReplaceAll(associations(count, ""), "permissionPolicyARNs: ["+s3Policy+"]", "roleARN: "+w.AddRole(sandbox.Role{Name: "own"})))
		reads := len(r.sent("DescribePodIdentityAssociation"))
		w.equal(fmt.Sprintf("stacks, and whether %d reads are few", reads), []any{len(w.Stacks()), reads < 8*count}, []any{0, true})
	})
}
