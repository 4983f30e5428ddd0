package integration

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/google/uuid"

	"github.com/addonctl/addonctl/internal/kube"
	"github.com/addonctl/addonctl/internal/observe"
	"github.com/addonctl/addonctl/internal/poll"
	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/internal/state"
	"github.com/addonctl/addonctl/internal/testenv"
)

var scratchCluster = flag.String("scratch-cluster", "", "the ARN of a real cluster that TestContract may write to")

// usersAWS are the settings that TestMain took away. Only TestContract, given a scratch cluster, puts them back.
var usersAWS []string

// contract checks what addonctl relies on and AWS does not document, or documents only in part.
type contract struct {
	*testing.T
	eks     *eks.Client
	stacks  *cloudformation.Client
	iam     *iam.Client
	reader  *observe.Client
	kube    *kube.Client
	cluster string
	// name is that of all that the run makes.
	name    string
	results []string
}

func TestContract(t *testing.T) {
	if *scratchCluster != "" {
		cluster := must(arn.Parse(*scratchCluster))
		checkContract(t, usersConfig(t, cluster.Region), cluster)
		return
	}
	synctest.Test(t, func(t *testing.T) {
		account := sandbox.New(sandbox.Options{Timing: sandbox.RealisticTiming()})
		account.AddCluster(sandbox.ClusterSpec{Name: "scratch"})
		checkContract(t, account.Config(), must(arn.Parse("arn:aws:eks:us-west-2:"+sandbox.AccountID+":cluster/scratch")))
		if left := len(account.Stacks()) + len(account.Roles()); left > 0 {
			t.Errorf("it left %d stacks and roles", left)
		}
	})
}

func usersConfig(t *testing.T, region string) aws.Config {
	for _, pair := range testenv.Vars {
		name, _, _ := strings.Cut(pair, "=")
		t.Setenv(name, "") // so that it is put back afterwards
		_ = os.Unsetenv(name)
	}
	for _, pair := range usersAWS {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return must(config.LoadDefaultConfig(t.Context(), config.WithRegion(region)))
}

func checkContract(t *testing.T, config aws.Config, cluster arn.ARN) {
	c := &contract{
		T: t, eks: eks.NewFromConfig(config), stacks: cloudformation.NewFromConfig(config), iam: iam.NewFromConfig(config),
		cluster: strings.TrimPrefix(cluster.Resource, "cluster/"), name: "addonctl-contract-" + uuid.NewString()[:8],
	}
	defer func() { t.Log("\n" + strings.Join(c.results, "\n")) }()
	c.reader = observe.NewClient(config)
	found, err := c.eks.DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: &c.cluster})
	c.need(err)
	if got := aws.ToString(found.Cluster.Arn); got != cluster.String() {
		t.Fatalf("these credentials reach %s", got)
	}
	access := &state.Cluster{Endpoint: aws.ToString(found.Cluster.Endpoint), Authority: aws.ToString(found.Cluster.CertificateAuthority.Data)}
	access.Name = c.cluster
	c.kube, err = kube.New(config, access)
	c.need(err)
	_, err = c.kube.Pods(t.Context(), state.KubeSystem)
	c.fact("the Kubernetes API takes a presigned token, and lists pods", err == nil, err)
	c.need(err)
	role, deleteStack := c.createStack()
	defer deleteStack()
	c.checkAssociations(role)
	c.checkChangeSets(role)
	c.checkAddons(role)
}

// fact records whether a behaviour held. seen is shown if it did not.
func (c *contract) fact(statement string, held bool, seen ...any) {
	if held {
		c.results = append(c.results, "held    "+statement)
		return
	}
	c.results = append(c.results, fmt.Sprintf("BROKEN  %s; seen: %v", statement, seen))
	c.Fail()
}

// need ends the run, which then cleans up, if a step that is no fact has failed.
func (c *contract) need(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

const longestWait = 20 * time.Minute

// within reports whether a condition came to hold in time.
func (c *contract) within(limit time.Duration, holds func() bool) bool {
	return poll.Until(c.Context(), "a fact", poll.Rollout, limit, func(context.Context) (bool, error) { return holds(), nil }) == nil
}
