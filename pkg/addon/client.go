package addon

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/cfn"
	"github.com/addonctl/addonctl/pkg/cluster"
	"github.com/addonctl/addonctl/pkg/role"
)

// Client works on the clusters of one account and region. It is safe for concurrent use.
type Client struct {
	EKS     cluster.Client
	Catalog *cluster.Catalog

	config aws.Config
	roles  role.Client

	// These are nil outside a batch.
	index  *role.Index
	region *role.Region
}

// NewClient returns a client whose calls retry and pace themselves. It reads
// the catalogue once, so a long-lived program should make a new one for each run.
func NewClient(config aws.Config) *Client {
	hardened := awsx.Harden(config)
	reader := cluster.Client{API: eks.NewFromConfig(hardened)}
	return &Client{
		EKS: reader, Catalog: &cluster.Catalog{API: reader.API}, config: config,
		roles: role.Client{Stacks: cfn.Client{API: cloudformation.NewFromConfig(hardened)}, IAM: iam.NewFromConfig(hardened), EKS: reader},
	}
}

// Region is where the client's clusters are.
func (c *Client) Region() string { return c.config.Region }

// manyLookups is the count of names from which one listing is cheaper than asking for each.
const manyLookups = 40

// Batch returns a client for configs that are planned together and then
// applied. It reads what they share, such as the list of stacks, only once.
func (c *Client) Batch(configs ...*apis.ClusterConfig) *Client {
	batch := *c
	batch.index, batch.region = nil, &role.Region{}
	lookups := 0
	for _, config := range configs {
		lookups += len(config.IAM.PodIdentityAssociations)
		for _, addon := range config.Addons {
			if addon.DeclaresIdentity() {
				lookups += 2
			}
		}
	}
	if lookups >= manyLookups {
		batch.index = &role.Index{}
	}
	return &batch
}

// Cluster reads the cluster that a config names, and refuses one that is missing or in the wrong account.
func (c *Client) Cluster(ctx context.Context, config *apis.ClusterConfig) (*cluster.Cluster, error) {
	found, err := c.EKS.Describe(ctx, config.Metadata.Name)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, apis.Problems{config.Problem("metadata.name", fmt.Sprintf("there is no cluster %s in %s", config.Metadata.Name, c.Region()),
			"check the name, the region and whose credentials these are")}
	}
	if account := config.Annotation(apis.AnnotationAccount); account != "" && account != found.Account {
		return nil, apis.Problems{config.Problem(apis.AnnotationField(apis.AnnotationAccount),
			fmt.Sprintf("the file is for account %s, but this cluster is in %s", account, found.Account), "use that account's credentials")}
	}
	return found, nil
}
