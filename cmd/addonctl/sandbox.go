package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/apis"
)

const (
	sampleCluster = "demo"
	sampleRegion  = "us-west-2"
)

// waysToAWS are the variables that would win over those that the sandbox sets.
var waysToAWS = []string{
	"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE",
	"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "AWS_ENDPOINT_URL_EKS", "AWS_ENDPOINT_URL_IAM", "AWS_ENDPOINT_URL_CLOUDFORMATION",
}

func (a *app) sandboxCommand() *cobra.Command {
	var address string
	var clusters []string
	var realistic bool
	command := &cobra.Command{
		Use:   "sandbox",
		Short: "Serve a simulated AWS account that keeps its state until it is stopped",
		Long: `Serve a simulated AWS account on loopback until interrupted, and print the
environment that points addonctl, eksctl, Terraform or the AWS CLI at it.`,
		Example: `  rm -f sandbox.env; addonctl sandbox > sandbox.env &
  until [ -s sandbox.env ]; do sleep 0.1; done; . ./sandbox.env
  addonctl get --cluster demo`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options := sandbox.Options{Region: a.region, Timing: sandbox.QuickTiming()}
			if realistic {
				options.Timing = sandbox.RealisticTiming()
			}
			account := sandbox.New(options)
			for _, name := range slices.Compact(slices.Sorted(slices.Values(clusters))) {
				if err := apis.New(name, a.region).Validate(); err != nil {
					return err
				}
				account.AddSampleCluster(name)
			}
			server, err := account.Listen(address)
			if err != nil {
				return apis.Refuse(err.Error(), "choose another --listen")
			}
			a.stdout.Say("unset %s; export %s", strings.Join(waysToAWS, " "), strings.Join(server.Env, " "))
			a.stderr.Say("Sandbox: serving a simulated AWS account at %s, with cluster %s", server.URL, strings.Join(clusters, ", "))
			<-command.Context().Done()
			return server.Close()
		},
	}
	command.Flags().StringVar(&address, "listen", "127.0.0.1:0", "the loopback address to serve on")
	command.Flags().StringSliceVarP(&clusters, "cluster", "c", []string{sampleCluster}, "the names of the sample clusters")
	command.Flags().BoolVar(&realistic, "realistic", false, "take about as long as AWS does")
	return command
}

// simulation is the sandbox of one command: an account for each region, in this process.
type simulation struct {
	accounts map[string]*sandbox.Account
}

// dial reads neither the environment nor any file, so no real credential can be used.
func (s *simulation) dial(_ context.Context, _, region string) (aws.Config, error) {
	if region = cmp.Or(region, sampleRegion); s.accounts == nil {
		s.accounts = map[string]*sandbox.Account{}
	}
	if s.accounts[region] == nil {
		s.accounts[region] = sandbox.New(sandbox.Options{Region: region, Timing: sandbox.QuickTiming()})
	}
	return s.accounts[region].Config(), nil
}

func (s *simulation) populate(members []fleet.Member) {
	added := map[string]bool{}
	for _, m := range members {
		if !added[m.Label()] {
			added[m.Label()] = true
			s.accounts[m.Client.Region()].AddSampleCluster(m.Config.Metadata.Name)
		}
	}
}
