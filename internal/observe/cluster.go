package observe

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/policy"
	"github.com/addonctl/addonctl/internal/state"
)

func (s *session) describeCluster(ctx context.Context) (*state.Cluster, error) {
	return s.cluster.Get(ctx, struct{}{}, func() (*state.Cluster, error) {
		out, err := s.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &s.snapshot.Name})
		if err != nil || out.Cluster == nil {
			return nil, awsx.IgnoreNotFound(err)
		}
		return clusterOf(s.snapshot.Name, out.Cluster)
	})
}

func clusterOf(name string, found *types.Cluster) (*state.Cluster, error) {
	id, err := arn.Parse(aws.ToString(found.Arn))
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's ARN: %w", err)
	}
	cluster := &state.Cluster{
		Cluster:  policy.Cluster{Name: name, ARN: id.String(), Partition: id.Partition, Account: id.AccountID, Region: id.Region},
		Target:   state.Target{Kubernetes: aws.ToString(found.Version), Platform: platformNumber(aws.ToString(found.PlatformVersion))},
		Status:   found.Status,
		IPv6:     found.KubernetesNetworkConfig != nil && found.KubernetesNetworkConfig.IpFamily == types.IpFamilyIpv6,
		AutoMode: found.ComputeConfig != nil && aws.ToBool(found.ComputeConfig.Enabled),
		Endpoint: aws.ToString(found.Endpoint),
	}
	if found.Identity != nil && found.Identity.Oidc != nil {
		cluster.Issuer = strings.TrimPrefix(aws.ToString(found.Identity.Oidc.Issuer), "https://")
	}
	if found.CertificateAuthority != nil {
		cluster.Authority = aws.ToString(found.CertificateAuthority.Data)
	}
	return cluster, nil
}

// platformNumber reads "eks.20" and "eks.20+" as 20, and anything else as 0.
func platformNumber(text string) int {
	number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(text, "eks."), "+"))
	return number
}
