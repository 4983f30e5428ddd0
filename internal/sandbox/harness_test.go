package sandbox_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/addonctl/addonctl/internal/sandbox"
)

const (
	cni        = "vpc-cni"
	ebs        = "aws-ebs-csi-driver"
	ebsAccount = "ebs-csi-controller-sa"
	cniStack   = "eksctl-demo-addon-vpc-cni"
)

var demo = aws.String("demo")

// world is the sample cluster on a fake clock, with clients that do not retry.
type world struct {
	*testing.T
	ctx     context.Context
	account *sandbox.Account
	cluster *sandbox.Cluster
	timing  sandbox.Timing
	eks     *eks.Client
	cfn     *cloudformation.Client
	iam     *iam.Client
}

func inWorld(t *testing.T, test func(*world), tweaks ...func(*sandbox.Options)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		opts := sandbox.Options{Timing: sandbox.RealisticTiming(), LogCalls: true}
		for _, tweak := range tweaks {
			tweak(&opts)
		}
		account := sandbox.New(opts)
		config := account.Config()
		config.RetryMaxAttempts = 1
		test(&world{
			t, t.Context(), account, account.AddSampleCluster(""), opts.Timing,
			eks.NewFromConfig(config), cloudformation.NewFromConfig(config), iam.NewFromConfig(config),
		})
	})
}

// must returns the result of a call that has no reason to fail.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func errOf[T any](_ T, err error) error { return err }

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) contains(what, got, want string) {
	w.Helper()
	if !strings.Contains(got, want) {
		w.Errorf("%s: got %q, want it to contain %q", what, got, want)
	}
}

func (w *world) refused(err error, code, text string) {
	w.Helper()
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok || refusal.ErrorCode() != code || !strings.Contains(refusal.ErrorMessage(), text) {
		w.Errorf("got error %v, want %s with %q", err, code, text)
	}
}

func (w *world) update(addon string, in eks.UpdateAddonInput) (*eks.UpdateAddonOutput, error) {
	in.ClusterName, in.AddonName = demo, &addon
	return w.eks.UpdateAddon(w.ctx, &in)
}

func (w *world) create(addon string, in eks.CreateAddonInput) (*eks.CreateAddonOutput, error) {
	in.ClusterName, in.AddonName = demo, &addon
	return w.eks.CreateAddon(w.ctx, &in)
}

func (w *world) describe(addon string) *ekstypes.Addon {
	return must(w.eks.DescribeAddon(w.ctx, &eks.DescribeAddonInput{ClusterName: demo, AddonName: &addon})).Addon
}

func (w *world) describeUpdate(addon string, id *string) *ekstypes.Update {
	return must(w.eks.DescribeUpdate(w.ctx, &eks.DescribeUpdateInput{Name: demo, AddonName: &addon, UpdateId: id})).Update
}

func (w *world) addon(name string) sandbox.Addon { return w.cluster.Addons()[name] }

func newest(addon string) *string { return &sandbox.OfferedVersions(addon, "1.34")[0] }

func pods(serviceAccount, role string) []ekstypes.AddonPodIdentityAssociations {
	return []ekstypes.AddonPodIdentityAssociations{{ServiceAccount: &serviceAccount, RoleArn: &role}}
}
