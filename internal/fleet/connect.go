package fleet

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Dial returns the AWS config of a profile and region, either of which may be "" for the default.
type Dial func(ctx context.Context, profile, region string) (aws.Config, error)

// Connector gives each cluster its client. Clusters that are reached the same way share one.
type Connector struct {
	Dial Dial
	// Profile and Region are for the configs that name none.
	Profile, Region string

	clients map[access]*addon.Client
	pacers  map[string]*awsx.Pacer // by account
}

type access struct{ profile, roleARN, region string }

// Member is one cluster of a run.
type Member struct {
	Config *apis.ClusterConfig
	Client *addon.Client
	// Saved, if set, is the reviewed plan that the run must keep to.
	Saved *addon.SavedPlan
}

// Label names the cluster and its region.
func (m Member) Label() string {
	return fmt.Sprintf("%s (%s)", m.Config.Metadata.Name, m.Client.Region())
}

// Connect makes no call: credentials are first used, and roles assumed, by each cluster's own reads.
func (c *Connector) Connect(ctx context.Context, configs ...*apis.ClusterConfig) ([]Member, error) {
	members := make([]Member, len(configs))
	for i, config := range configs {
		client, err := c.client(ctx, config)
		if err != nil {
			return nil, err
		}
		config.Metadata.Region = client.Region()
		members[i] = Member{Config: config, Client: client}
	}
	return members, repeats(configs).Err()
}

func (c *Connector) client(ctx context.Context, of *apis.ClusterConfig) (*addon.Client, error) {
	if region := of.Metadata.Region; region != "" && c.Region != "" && region != c.Region {
		return nil, apis.Problems{of.Problem("metadata.region", fmt.Sprintf("is %s, but --region is %s", region, c.Region), "leave one of them out")}
	}
	way := access{cmp.Or(of.Annotation(apis.AnnotationProfile), c.Profile), of.Annotation(apis.AnnotationRoleARN), cmp.Or(of.Metadata.Region, c.Region)}
	if client := c.clients[way]; client != nil {
		return client, nil
	}
	config, err := c.Dial(ctx, way.profile, way.region)
	if err != nil {
		return nil, err
	}
	if config.Region == "" {
		return nil, apis.Problems{of.Problem("metadata.region", "no region is set", "set metadata.region, --region or AWS_REGION")}
	}
	if way.roleARN != "" {
		assumed := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(awsx.Harden(config)), way.roleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = "addonctl", time.Hour
		})
		config.Credentials = aws.NewCredentialsCache(assumed, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly })
	}
	if c.clients == nil {
		c.clients, c.pacers = map[access]*addon.Client{}, map[string]*awsx.Pacer{}
	}
	account := cmp.Or(accountOfRole(way.roleARN), of.Annotation(apis.AnnotationAccount), "profile "+way.profile)
	if c.pacers[account] == nil {
		c.pacers[account] = &awsx.Pacer{}
	}
	c.clients[way] = addon.NewClient(c.pacers[account].Attach(config))
	return c.clients[way], nil
}

func accountOfRole(roleARN string) string {
	parsed, _ := arn.Parse(roleARN) // validation has passed it, or it is ""
	return parsed.AccountID
}
