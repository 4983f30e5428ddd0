package sandbox_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func TestAuditOfDeletingARole(t *testing.T) {
	dropRole := func(w *world) { must(w.update(cni, eks.UpdateAddonInput{})) }
	remove := func(w *world, preserve bool) {
		must(w.eks.DeleteAddon(w.ctx, &eks.DeleteAddonInput{ClusterName: demo, AddonName: new(cni), Preserve: preserve}))
		w.account.Settle()
	}
	for name, c := range map[string]struct {
		first func(*world)
		user  string
	}{
		"still bound":                          {func(*world) {}, "add-on vpc-cni"},
		"during a rollout":                     {dropRole, "the pods of aws-node"},
		"after an update that replaces no pod": {func(w *world) { dropRole(w); w.account.Settle() }, "the pods of aws-node"},
		"after a rollout": {func(w *world) {
			must(w.update(cni, eks.UpdateAddonInput{AddonVersion: new("v1.23.0-eksbuild.1")}))
			w.account.Settle()
		}, ""},
		"add-on deleted":   {func(w *world) { remove(w, false) }, ""},
		"add-on preserved": {func(w *world) { remove(w, true) }, "service account kube-system/aws-node"},
		"used elsewhere": {func(w *world) {
			other := w.account.AddCluster(sandbox.ClusterSpec{Name: "other"})
			other.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: "web", RoleARN: w.addon(cni).IRSARole})
			remove(w, false)
		}, "association apps/web"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				c.first(w)
				w.deleteStack(cniStack)
				w.account.Settle()
				_, user, _ := strings.Cut(strings.Join(w.account.Violations(), "; "), " by ")
				w.equal("the user that lost it", user, c.user)
			})
		})
	}
}

func TestAuditOfReplacingARole(t *testing.T) {
	inWorld(t, func(w *world) {
		proposed := must(w.propose(cniStack, "rename", roleTemplate("RoleName: renamed"), nil))
		w.equal("replacement", string(proposed.Changes[1].ResourceChange.Replacement), "True")
		must(w.execute(proposed))
		w.account.Settle()
		w.equal("role", w.account.Stacks()[cniStack].RoleARN, "arn:aws:iam::111122223333:role/renamed")
		w.contains("violations", strings.Join(w.account.Violations(), ""), "add-on vpc-cni")
	})
}

func TestAuditOfWritingToARole(t *testing.T) {
	inWorld(t, func(w *world) {
		role, attach := w.addon(cni).IRSARole, func(name, policy string) {
			must(w.iam.AttachRolePolicy(w.ctx, &iam.AttachRolePolicyInput{RoleName: &name, PolicyArn: new(w.account.ManagedPolicy(policy))}))
		}
		name := w.account.Roles()[role].Name
		w.account.EditRole(role, func(r *sandbox.Role) { r.Managed = nil })
		attach(name, "AmazonEKS_CNI_Policy")
		w.equal("violations", w.account.Violations(), []string{})
		attach(name, "Any")
		_, err := w.iam.DeleteRole(w.ctx, &iam.DeleteRoleInput{RoleName: &name})
		w.refused(err, "InvalidAction", "does not simulate")
		w.equal("violations", len(w.account.Violations()), 2)
	})
}
