package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func TestUpdateTakesItsTimeAndBlocksAnother(t *testing.T) {
	inWorld(t, func(w *world) {
		id := must(w.update("coredns", eks.UpdateAddonInput{AddonVersion: newest("coredns")})).Update.Id
		time.Sleep(w.timing.RolloutOf["coredns"] - time.Second)
		w.equal("update", w.describeUpdate("coredns", id).Status, ekstypes.UpdateStatusInProgress)
		w.refused(errOf(w.update("coredns", eks.UpdateAddonInput{})), "ResourceInUseException", "currently in UPDATING state")
		time.Sleep(time.Second)
		w.equal("update", w.describeUpdate("coredns", id).Status, ekstypes.UpdateStatusSuccessful)
		w.equal("version", w.describe("coredns").AddonVersion, newest("coredns"))

		must(w.update("coredns", eks.UpdateAddonInput{}))
		w.equal("an empty update", w.addon("coredns").Status, "UPDATING")
		time.Sleep(w.timing.EmptyRollout)
		w.equal("an empty update, later", w.addon("coredns").Status, "ACTIVE")
	})
}

func TestOmittedFieldsAreKeptExceptTheRole(t *testing.T) {
	inWorld(t, func(w *world) {
		const values = "env: {WARM_IP_TARGET: '2'} # as written"
		w.cluster.EditAddon(cni, func(a *sandbox.Addon) { a.Values = values })
		must(w.update(cni, eks.UpdateAddonInput{}))
		must(w.update(ebs, eks.UpdateAddonInput{}))
		w.equal("role", w.describe(cni).ServiceAccountRoleArn, (*string)(nil))
		w.equal("values", *w.describe(cni).ConfigurationValues, values)
		w.equal("associations", len(w.describe(ebs).PodIdentityAssociations), 1)

		w.account.Settle()
		must(w.update(ebs, eks.UpdateAddonInput{PodIdentityAssociations: []ekstypes.AddonPodIdentityAssociations{}}))
		w.equal("associations after an empty list", len(w.cluster.Associations()), 0)
	})
}

func TestUpdateRefusals(t *testing.T) {
	inWorld(t, func(w *world) {
		const invalid = "InvalidParameterException"
		podRole := w.account.AddRole(sandbox.Role{Name: "pods"})
		w.cluster.AddAssociation(sandbox.Association{Namespace: "kube-system", ServiceAccount: "aws-node", RoleARN: podRole})
		before := w.cluster.Addons()
		for _, c := range []struct {
			addon      string
			in         eks.UpdateAddonInput
			code, text string
		}{
			{"adot", eks.UpdateAddonInput{}, "ResourceNotFoundException", "No addon"},
			{cni, eks.UpdateAddonInput{ServiceAccountRoleArn: new("")}, "AccessDeniedException", "Cross-account"},
			{cni, eks.UpdateAddonInput{AddonVersion: new("v1.22.9-eksbuild.1")}, invalid, "not supported"},
			{cni, eks.UpdateAddonInput{AddonVersion: new("v1.20.4-eksbuild.1")}, invalid, "1 minor version"},
			{cni, eks.UpdateAddonInput{ConfigurationValues: new(`{"nope": 1}`)}, invalid, "$.nope: is not defined"},
			{cni, eks.UpdateAddonInput{ConfigurationValues: new("env: {WARM_IP_TARGET: 2}")}, invalid, "string expected"},
			{cni, eks.UpdateAddonInput{ConfigurationValues: new("{")}, invalid, "not in valid YAML"},
			{cni, eks.UpdateAddonInput{ConfigurationValues: new("")}, invalid, "not in valid YAML"},
			{cni, eks.UpdateAddonInput{PodIdentityAssociations: pods("other", podRole)}, invalid, "Service account other"},
			{cni, eks.UpdateAddonInput{PodIdentityAssociations: pods("aws-node", podRole+"x")}, invalid, "does not exist"},
			{cni, eks.UpdateAddonInput{PodIdentityAssociations: pods("aws-node", before[cni].IRSARole)}, invalid, "Trust policy"},
			{cni, eks.UpdateAddonInput{PodIdentityAssociations: pods("aws-node", podRole)}, "ResourceInUseException", "already exists"},
			{"coredns", eks.UpdateAddonInput{PodIdentityAssociations: pods("coredns", podRole)}, invalid, "feature is not supported"},
		} {
			w.refused(errOf(w.update(c.addon, c.in)), c.code, c.text)
		}
		w.equal("add-ons", w.cluster.Addons(), before)
	})
}

func TestOutcomes(t *testing.T) {
	for name, c := range map[string]struct {
		outcome              sandbox.Outcome
		update, first, final string
		newVersion, newPods  bool
	}{
		"ok":       {sandbox.OK, "Successful", "ACTIVE", "ACTIVE", true, true},
		"conflict": {sandbox.Conflict, "Failed", "UPDATE_FAILED", "UPDATE_FAILED", false, false},
		"degraded": {sandbox.Degraded, "Failed", "DEGRADED", "DEGRADED", true, false},
		"recovers": {sandbox.Recovers, "Failed", "DEGRADED", "ACTIVE", true, true},
		"stuck":    {sandbox.Stuck, "InProgress", "UPDATING", "UPDATING", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				role := w.account.AddRole(sandbox.Role{Name: "pods"})
				w.cluster.EditAddon(cni, func(a *sandbox.Addon) { a.Outcomes = []sandbox.Outcome{c.outcome} })
				id := must(w.update(cni, eks.UpdateAddonInput{AddonVersion: newest(cni), PodIdentityAssociations: pods("aws-node", role)})).Update.Id
				w.equal("associations at once", w.addon(cni).Associations, map[string]string{"aws-node": role})
				time.Sleep(w.timing.RolloutOf[cni])
				w.equal("status", string(w.describe(cni).Status), c.first)
				w.account.Settle()
				w.equal("update", string(w.describeUpdate(cni, id).Status), c.update)
				w.equal("final status", w.addon(cni).Status, c.final)
				w.equal("has the new version", w.addon(cni).Version == *newest(cni), c.newVersion)
				w.equal("pods have the new role", slices.Equal(w.cluster.Identities("kube-system", "aws-node"), []string{role}), c.newPods)
			})
		})
	}
}

func TestSampleBreaksFromAFileAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		ends := func(addon string, in eks.UpdateAddonInput) string {
			must(w.update(addon, in))
			w.account.Settle()
			described := w.describe(addon)
			if issues := described.Health.Issues; len(issues) > 0 {
				return string(described.Status) + " " + string(issues[0].Code)
			}
			return string(described.Status)
		}
		const degraded, metrics = "DEGRADED InsufficientNumberOfReplicas", "metrics-server"
		w.equal("51 replicas", ends("coredns", eks.UpdateAddonInput{ConfigurationValues: new("replicaCount: 51")}), degraded)
		w.equal("the same again", ends("coredns", eks.UpdateAddonInput{}), degraded)
		w.equal("50 replicas", ends("coredns", eks.UpdateAddonInput{ConfigurationValues: new("replicaCount: 50")}), "ACTIVE")
		w.equal("values only", ends(metrics, eks.UpdateAddonInput{ConfigurationValues: new("replicas: 3")}), "ACTIVE")
		w.equal("version", ends(metrics, eks.UpdateAddonInput{AddonVersion: newest(metrics)}), "UPDATE_FAILED ConfigurationConflict")
		w.equal("overwriting", ends(metrics, eks.UpdateAddonInput{AddonVersion: newest(metrics), ResolveConflicts: "OVERWRITE"}), "ACTIVE")
	})
}

func TestCreateAgainAfterFailure(t *testing.T) {
	inWorld(t, func(w *world) {
		const name = "example_agent"
		w.account.SetSubscribed(false)
		w.equal("version", *must(w.create(name, eks.CreateAddonInput{})).Addon.AddonVersion, sandbox.DefaultVersion(name, "1.34"))
		w.refused(errOf(w.create(name, eks.CreateAddonInput{})), "ResourceInUseException", "already exists")
		w.account.Settle()
		w.equal("issue", w.addon(name).Issues[0].Code, "AddonSubscriptionNeeded")
		w.refused(errOf(w.update(name, eks.UpdateAddonInput{})), "ResourceInUseException", "CREATE_FAILED")

		w.account.SetSubscribed(true)
		must(w.create(name, eks.CreateAddonInput{}))
		w.account.Settle()
		w.equal("status", w.addon(name).Status, "ACTIVE")
	})
}

func TestUpdatesAreOrderedOnlyByCreationTime(t *testing.T) {
	inWorld(t, func(w *world) {
		var ids []string
		var last time.Time
		for range 8 {
			started := must(w.update("coredns", eks.UpdateAddonInput{})).Update
			w.equal("later than the one before", started.CreatedAt.After(last), true)
			ids, last = append(ids, *started.Id), *started.CreatedAt
		}
		listed := must(w.eks.ListUpdates(w.ctx, &eks.ListUpdatesInput{Name: demo, AddonName: new("coredns")})).UpdateIds
		w.equal("count", len(listed), len(ids))
		w.equal("the newest is at one end", listed[0] == ids[7] || listed[7] == ids[7], false)
		_, err := w.eks.DescribeUpdate(w.ctx, &eks.DescribeUpdateInput{Name: demo, UpdateId: &ids[0]})
		w.refused(err, "ResourceNotFoundException", "No update")
	}, func(o *sandbox.Options) { o.Timing = sandbox.Timing{} })
}

func TestReadsLagBehindAWrite(t *testing.T) {
	inWorld(t, func(w *world) {
		must(w.update("coredns", eks.UpdateAddonInput{}))
		w.equal("at once", w.describe("coredns").Status, ekstypes.AddonStatusActive)
		time.Sleep(time.Second)
		w.equal("later", w.describe("coredns").Status, ekstypes.AddonStatusUpdating)
	}, func(o *sandbox.Options) { o.Timing.StaleRead = time.Second })
}

func TestArrangedWorkEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.cluster.AddAddon(sandbox.Addon{Name: "adot", Status: "CREATING"})
		w.cluster.EditAddon("coredns", func(a *sandbox.Addon) { a.Status = "UPDATING" })
		w.cluster.EditAddon(ebs, func(a *sandbox.Addon) { a.Status = "DELETING" })
		w.account.Settle()
		w.equal("statuses", []string{w.addon("adot").Status, w.addon("coredns").Status, w.addon(ebs).Status}, []string{"ACTIVE", "ACTIVE", ""})
		w.equal("associations", len(w.cluster.Associations()), 0)
	})
}

func TestTags(t *testing.T) {
	inWorld(t, func(w *world) {
		arn := w.describe(cni).AddonArn
		tag := func(arn *string, tags map[string]string) error {
			return errOf(w.eks.TagResource(w.ctx, &eks.TagResourceInput{ResourceArn: arn, Tags: tags}))
		}
		w.equal("error", tag(arn, map[string]string{"a": "1", "b": "2"}), nil)
		w.equal("error", tag(arn, map[string]string{"c": "3"}), nil)
		must(w.eks.UntagResource(w.ctx, &eks.UntagResourceInput{ResourceArn: arn, TagKeys: []string{"a"}}))
		w.equal("tags", w.describe(cni).Tags, map[string]string{"b": "2", "c": "3"})
		w.refused(tag(arn, map[string]string{"aws:x": "1"}), "BadRequestException", "reserved")
		w.refused(tag(new(*arn+"x"), map[string]string{"a": "1"}), "NotFoundException", "")
	})
}
