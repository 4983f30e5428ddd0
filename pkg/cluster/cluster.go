// Package cluster reads EKS: clusters, their add-ons and associations, and the catalogue.
package cluster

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
)

// Client reads the clusters of one account and region. What it does not find is nil, not an error.
type Client struct {
	API *eks.Client
}

// Cluster is what add-ons and their roles depend on.
type Cluster struct {
	Name, ARN                  string
	Partition, Account, Region string
	Status                     types.ClusterStatus
	Kubernetes                 string
	Platform                   int
	// Issuer is the OIDC issuer's URL without its scheme.
	Issuer              string
	IPv6, AutoMode      bool
	Endpoint, Authority string
}

// IsNotFound reports whether EKS has no such cluster, add-on or association.
func IsNotFound(err error) bool { return awsx.Is(err, "ResourceNotFoundException") }

// IsBusy reports whether EKS refused a write because of what exists or is under way.
func IsBusy(err error) bool { return awsx.Is(err, "ResourceInUseException") }

// UnlessNotFound drops an error that only says that something is absent.
func UnlessNotFound(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}

// Describe reads a cluster.
func (c Client) Describe(ctx context.Context, name string) (*Cluster, error) {
	out, err := c.API.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	if err != nil || out.Cluster == nil {
		return nil, UnlessNotFound(err)
	}
	found := out.Cluster
	id, err := arn.Parse(aws.ToString(found.Arn))
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's ARN: %w", err)
	}
	cluster := &Cluster{
		Name: name, ARN: id.String(), Partition: id.Partition, Account: id.AccountID, Region: id.Region, Status: found.Status,
		Kubernetes: aws.ToString(found.Version), Platform: platformNumber(aws.ToString(found.PlatformVersion)),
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

// Names lists the region's clusters.
func (c Client) Names(ctx context.Context) ([]string, error) {
	return awsx.All(ctx, eks.NewListClustersPaginator(c.API, &eks.ListClustersInput{}),
		func(page *eks.ListClustersOutput) []string { return page.Clusters })
}

// Tag sets tags on an add-on or association and keeps its others.
func (c Client) Tag(ctx context.Context, resource string, tags map[string]string) error {
	if len(tags) == 0 {
		return nil
	}
	_, err := c.API.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &resource, Tags: tags})
	return err
}
