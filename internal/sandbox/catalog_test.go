package sandbox_test

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func TestCatalogueOnTheWire(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, kubernetes := range []string{"1.33", "1.34", "1.35"} {
			listed := must(w.eks.DescribeAddonVersions(w.ctx, &eks.DescribeAddonVersionsInput{KubernetesVersion: &kubernetes})).Addons
			w.equal("add-ons", len(listed), len(sandbox.AddonNames()))
			for _, addon := range listed {
				name := *addon.AddonName
				var versions, defaults []string
				for _, v := range addon.AddonVersions {
					versions = append(versions, *v.AddonVersion)
					if v.Compatibilities[0].DefaultVersion {
						defaults = append(defaults, *v.AddonVersion)
					}
				}
				w.equal(name+"'s defaults", defaults, []string{sandbox.DefaultVersion(name, kubernetes)})
				w.equal(name+" is sorted", slices.Equal(versions, sandbox.OfferedVersions(name, kubernetes)), name != "external-dns")
			}
		}
	})
}

func TestEverySchemaIsClosed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.account.AddCluster(sandbox.ClusterSpec{Name: "empty"})
		for _, name := range sandbox.AddonNames() {
			for _, version := range sandbox.OfferedVersions(name, "1.34") {
				_, err := w.eks.CreateAddon(w.ctx, &eks.CreateAddonInput{
					ClusterName: new("empty"), AddonName: &name, AddonVersion: &version, ConfigurationValues: new("unheardOf: 1"),
				})
				w.refused(err, "InvalidParameterException", "$.unheardOf")
			}
		}
	})
}

func TestRecommendedPoliciesCarryThePartition(t *testing.T) {
	inWorld(t, func(w *world) {
		got := must(w.eks.DescribeAddonConfiguration(w.ctx, &eks.DescribeAddonConfigurationInput{AddonName: new(cni), AddonVersion: newest(cni)}))
		w.equal("policies", got.PodIdentityConfiguration[0].RecommendedManagedPolicies, []string{"arn:aws-cn:iam::aws:policy/AmazonEKS_CNI_Policy"})
	}, func(o *sandbox.Options) { o.Partition, o.Region = "aws-cn", "cn-north-1" })
}
