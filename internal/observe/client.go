// Package observe reads from AWS what a list of needs names, into a snapshot. It decides nothing.
package observe

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/parallel"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/pkg/cfn"
)

// Client reads one account and region. Its methods return nil for what does not exist. It is safe for concurrent use.
type Client struct {
	Config aws.Config
	EKS    *eks.Client
	IAM    *iam.Client
	Stacks cfn.Client

	// The catalogue and finished updates are read once for the life of the client.
	listings     parallel.Cache[state.ListingKey, *state.Listing]
	releases     parallel.Cache[state.ReleaseKey, *state.Release]
	offeredNames parallel.Cache[string, []string]
	updates      parallel.Cache[string, *state.Update]
}

// NewClient returns a client whose calls retry and limit their own rate.
func NewClient(config aws.Config) *Client {
	hardened := awsx.Harden(config)
	return &Client{
		Config: config, EKS: eks.NewFromConfig(hardened), IAM: iam.NewFromConfig(hardened),
		Stacks: cfn.Client{API: cloudformation.NewFromConfig(hardened), Waits: &cfn.Waits{}},
	}
}

// Reader is a Client for one run. It shares costly reads among the run's clusters and changes.
type Reader struct {
	*Client
	// ManyStacks says that one listing of stacks is cheaper than asking for each name that does not exist.
	ManyStacks bool

	stackNames      parallel.Cache[struct{}, state.Fact[[]string]]
	allStacks       parallel.Cache[struct{}, []*cfn.Stack]
	clusterNames    parallel.Cache[struct{}, []string]
	users           parallel.Cache[string, []state.User]
	kubernetes      parallel.Cache[string, *kube.Client]
	workloads       parallel.Cache[string, state.WorkloadList]
	serviceAccounts parallel.Cache[podsKey, map[state.Account]*state.ServiceAccount]
	irsaRoles       parallel.Cache[string, map[string]string]
	pods            parallel.Cache[podsKey, *state.Pods]
}
