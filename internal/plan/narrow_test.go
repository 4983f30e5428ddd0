package plan

import (
	"testing"

	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

// narrowingRow starts from a role of external-dns/external-dns that nothing uses through IRSA any more.
type narrowingRow struct {
	name    string
	arrange func(*retirementCase)
	// These are what CanEndMove and CanNarrowTrust give, or "".
	endsMove, narrows ReasonCode
}

func (c *retirementCase) hasTemplate(template state.Pod) {
	c.WorkloadLists.Put(state.AllNamespaces, state.WorkloadList{All: []*state.Workload{{Template: template}}})
}

var narrowingRows = []narrowingRow{
	{"its pods are on pod identity", func(c *retirementCase) { c.seePods(podIdentityPod(dnsAccount, 0)) }, "", ""},
	{"pods cannot be read", func(c *retirementCase) { c.Pods.Set(state.AllNamespaces, state.Fact[*state.Pods]{Denied: denial}) }, Unreadable, Unreadable},
	{"a pod is on IRSA", func(c *retirementCase) { c.seePods(c.irsaPod(dnsAccount)) }, HeldByPods, HeldByPods},
	{"another account's pod has the role", func(c *retirementCase) { c.seePods(c.irsaPod(otherAccount)) }, "", HeldByPods},
	{"an annotation names it", func(c *retirementCase) { c.seePods().Annotations[otherAccount] = c.stack.RoleARN }, "", Annotated},
	{"a template names it", func(c *retirementCase) { c.hasTemplate(c.irsaPod(dnsAccount)) }, "", NamedInTemplate},
	{"a pod may get it from a ConfigMap", func(c *retirementCase) { c.seePods(state.Pod{Account: dnsAccount, HasHiddenRole: true}) }, "", HiddenRole},
	{"a pod is on Fargate", func(c *retirementCase) { c.seePods(state.Pod{Account: dnsAccount, Platform: "Fargate"}) }, NoPodIdentity, ""},
	{"a CronJob is for Windows", func(c *retirementCase) { c.hasTemplate(state.Pod{Account: dnsAccount, Platform: "Windows"}) }, NoPodIdentity, ""},
	{"a new pod crashes", func(c *retirementCase) { c.seePods(state.Pod{Account: dnsAccount, OnPodIdentity: true, Crashed: true}) }, CrashesOnPodIdentity, ""},
	{"an add-on has it", func(c *retirementCase) { c.IRSARoles.Put("prod", map[string]string{ebsCSI: c.stack.RoleARN}) }, "", InUse},
	{"add-ons cannot be read", func(c *retirementCase) { c.IRSARoles.Set("prod", state.Fact[map[string]string]{Denied: denial}) }, "", Unreadable},
	{"the file gives it to an add-on", func(c *retirementCase) {
		c.run.addIRSAClaims(c.config("addons: [{name: adot, serviceAccountRoleARN: " + c.stack.RoleARN + "}]"))
	}, "", NamedInFile},
	{"the file gives it to a service account", func(c *retirementCase) {
		c.run.addIRSAClaims(c.config("iam: {serviceAccounts: [{metadata: {name: a}, attachRoleARN: " + c.stack.RoleARN + "}]}"))
	}, "", NamedInFile},
}

func TestWhenIRSAMayEnd(t *testing.T) {
	for _, row := range narrowingRows {
		t.Run(row.name, func(t *testing.T) {
			c := &retirementCase{fixture: newFixture(t), run: &RunRoles{}}
			c.stack = c.addStack(irsa)
			c.key = policy.KeyOf(c.stack.RoleARN)
			c.seePods()
			c.IRSARoles.Put("prod", nil)
			row.arrange(c)

			write := &StackWrite{Before: c.stack, Role: c.stack.Role.WithoutIRSA(c.Cluster().Cluster, "")}
			n, evidence := &Narrowing{Account: dnsAccount, RoleARN: c.stack.RoleARN, EndsMove: true, Write: write}, Evidence{Snapshot: c.Snapshot, Run: c.run}
			codes := func(reasons []Reason) (all ReasonCode) {
				for _, reason := range reasons {
					all += reason.Code
					c.equal("the reason has a message", reason.String() != string(reason.Code), true)
				}
				return all
			}
			c.equal("CanEndMove", codes(CanEndMove(n, evidence)), row.endsMove)
			c.equal("CanNarrowTrust", codes(CanNarrowTrust(n, evidence)), row.narrows)
		})
	}
}
