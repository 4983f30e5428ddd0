package sandbox_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/addonctl/addonctl/internal/sandbox"
)

func TestFaultsThatRefuse(t *testing.T) {
	inWorld(t, func(w *world) {
		for fault, codes := range map[sandbox.Fault][2]string{
			sandbox.Throttle:     {"ThrottlingException", "Throttling"},
			sandbox.ServerError:  {"ServerException", "InternalFailure"},
			sandbox.ExpiredToken: {"ExpiredTokenException", "ExpiredToken"},
		} {
			w.account.SetFaults(func(sandbox.Call) sandbox.Fault { return fault })
			w.refused(errOf(w.update(cni, eks.UpdateAddonInput{})), codes[0], "")
			w.refused(errOf(w.createStack("app", roleTemplate())), codes[1], "")
		}
		w.equal("status", w.addon(cni).Status, "ACTIVE")
	})
}

func TestHangLastsUntilTheContextEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.account.SetFaults(func(sandbox.Call) sandbox.Fault { return sandbox.Hang })
		ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
		defer cancel()
		_, err := w.eks.ListClusters(ctx, &eks.ListClustersInput{})
		w.equal("timed out", errors.Is(err, context.DeadlineExceeded), true)
	})
}

func TestRetryAfterADroppedReplyWritesOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.account.SetFaults(func(sandbox.Call) sandbox.Fault {
			w.account.SetFaults(nil)
			return sandbox.DropReply
		})
		must(eks.NewFromConfig(w.account.Config()).UpdateAddon(w.ctx, &eks.UpdateAddonInput{ClusterName: demo, AddonName: new(cni)}))
		calls := w.account.Calls()
		w.equal("calls", len(calls), 2)
		w.equal("the retry", calls[1], sandbox.Call{
			At: calls[1].At, Service: "eks", Action: "UpdateAddon", Write: true, Cluster: "demo", Resource: cni, Body: calls[0].Body,
		})
		w.equal("updates", len(must(w.eks.ListUpdates(w.ctx, &eks.ListUpdatesInput{Name: demo, AddonName: new(cni)})).UpdateIds), 1)
	})
}

func TestRateLimitAdmitsABurst(t *testing.T) {
	inWorld(t, func(w *world) {
		list := func() error { return errOf(w.cfn.ListStacks(w.ctx, &cloudformation.ListStacksInput{})) }
		w.equal("the burst", errors.Join(list(), list()), nil)
		w.refused(list(), "Throttling", "Rate exceeded")
		time.Sleep(time.Second)
		w.equal("a second later", list(), nil)
	}, func(o *sandbox.Options) { o.RateLimits = map[string]float64{"cloudformation": 1} })
}

func TestDenial(t *testing.T) {
	inWorld(t, func(w *world) {
		w.account.SetDenied("iam", "eks:UpdateAddon")
		w.refused(errOf(w.iam.GetRole(w.ctx, &iam.GetRoleInput{RoleName: new("app")})), "AccessDenied", "iam:GetRole")
		w.refused(errOf(w.update(cni, eks.UpdateAddonInput{})), "AccessDeniedException", "eks:UpdateAddon")
		w.equal("another action", *w.describe(cni).AddonName, cni)
	})
}

func TestOtherRegionsAreEmpty(t *testing.T) {
	inWorld(t, func(w *world) {
		_, err := w.eks.DescribeCluster(w.ctx, &eks.DescribeClusterInput{Name: demo}, func(o *eks.Options) { o.Region = "eu-west-1" })
		w.refused(err, "ResourceNotFoundException", "No cluster found")
	})
}

func TestIssuerDoesNotProveAProvider(t *testing.T) {
	inWorld(t, func(w *world) {
		bare := w.account.AddCluster(sandbox.ClusterSpec{Name: "bare", NoOIDCProvider: true})
		provider := func(c *sandbox.Cluster) error {
			arn := "arn:aws:iam::111122223333:oidc-provider/" + c.Issuer()
			return errOf(w.iam.GetOpenIDConnectProvider(w.ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn}))
		}
		described := must(w.eks.DescribeCluster(w.ctx, &eks.DescribeClusterInput{Name: new("bare")})).Cluster
		w.equal("issuer", *described.Identity.Oidc.Issuer, "https://"+bare.Issuer())
		w.refused(provider(bare), "NoSuchEntity", "")
		w.equal("the sample's", provider(w.cluster), nil)
	})
}

func TestSTS(t *testing.T) {
	inWorld(t, func(w *world) {
		client := sts.NewFromConfig(w.account.Config())
		w.equal("account", *must(client.GetCallerIdentity(w.ctx, nil)).Account, sandbox.AccountID)
		assumed := must(client.AssumeRole(w.ctx, &sts.AssumeRoleInput{RoleArn: new("arn:aws:iam::111122223333:role/ci"), RoleSessionName: new("run")}))
		w.equal("still valid", assumed.Credentials.Expiration.After(time.Now()), true)
	})
}

func BenchmarkDescribeAddon(b *testing.B) {
	account := sandbox.New(sandbox.Options{})
	account.AddSampleCluster("")
	client := eks.NewFromConfig(account.Config())
	for b.Loop() {
		must(client.DescribeAddon(b.Context(), &eks.DescribeAddonInput{ClusterName: demo, AddonName: new(cni)}))
	}
}

func BenchmarkNewSample(b *testing.B) {
	for b.Loop() {
		sandbox.New(sandbox.Options{}).AddSampleCluster("")
	}
}
