package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func TestStandaloneAssociation(t *testing.T) {
	inWorld(t, func(w *world) {
		const target = "arn:aws:iam::444455556666:role/far"
		role := w.account.AddRole(sandbox.Role{Name: "app", Path: "/team/"})
		create := func(disableTags bool) (*eks.CreatePodIdentityAssociationOutput, error) {
			return w.eks.CreatePodIdentityAssociation(w.ctx, &eks.CreatePodIdentityAssociationInput{
				ClusterName: demo, Namespace: new("apps"), ServiceAccount: new("web"), RoleArn: &role,
				TargetRoleArn: new(target), Policy: new("{}"), DisableSessionTags: &disableTags, Tags: map[string]string{"a": "1"},
			})
		}
		w.refused(errOf(create(false)), "InvalidParameterException", "session tags")
		created := must(create(true)).Association
		w.refused(errOf(create(true)), "ResourceInUseException", *created.AssociationId)

		clearPolicy := &eks.UpdatePodIdentityAssociationInput{ClusterName: demo, AssociationId: created.AssociationId, Policy: new("")}
		must(w.eks.UpdatePodIdentityAssociation(w.ctx, new(*clearPolicy)))
		w.refused(errOf(w.eks.UpdatePodIdentityAssociation(w.ctx, new(*clearPolicy))), "InvalidRequestException", "must change")
		w.equal("association", w.cluster.Associations()["apps/web"], sandbox.Association{
			Namespace: "apps", ServiceAccount: "web", RoleARN: role, TargetRoleARN: target, DisableSessionTags: true,
			Tags: map[string]string{"a": "1"}, ID: *created.AssociationId, ARN: *created.AssociationArn,
		})
	})
}

func TestListingSurvivesDeletionBetweenPages(t *testing.T) {
	inWorld(t, func(w *world) {
		want := []string{"a", "b", "c", "d", "e"}
		for _, name := range want {
			w.cluster.AddAssociation(sandbox.Association{Namespace: "apps", ServiceAccount: name})
		}
		var got []string
		pages := eks.NewListPodIdentityAssociationsPaginator(w.eks, &eks.ListPodIdentityAssociationsInput{ClusterName: demo, Namespace: new("apps")})
		for pages.HasMorePages() {
			page := must(pages.NextPage(w.ctx)).Associations
			w.equal("the page is short", len(page) <= 2, true)
			for _, listed := range page {
				got = append(got, *listed.ServiceAccount)
				must(w.eks.DeletePodIdentityAssociation(w.ctx, &eks.DeletePodIdentityAssociationInput{ClusterName: demo, AssociationId: listed.AssociationId}))
			}
		}
		w.equal("listed", got, want)
		w.equal("left", len(w.cluster.Associations()), 1)
	}, func(o *sandbox.Options) { o.PageSize = 2 })
}

func TestPreservedAssociationCannotBeAdopted(t *testing.T) {
	inWorld(t, func(w *world) {
		role := w.addon(ebs).Associations[ebsAccount]
		must(w.eks.DeleteAddon(w.ctx, &eks.DeleteAddonInput{ClusterName: demo, AddonName: new(ebs), Preserve: true}))
		w.account.Settle()
		_, err := w.create(ebs, eks.CreateAddonInput{PodIdentityAssociations: pods(ebsAccount, role)})
		w.refused(err, "ResourceInUseException", "Association already exists")
	})
}
