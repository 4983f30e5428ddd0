package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/examples"
	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/report"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// target is which clusters a command is for: those of some files, or one by name.
type target struct {
	files []string
	// choice picks among the files. With no file, it names the one cluster.
	choice fleet.Choice
	bound  int
	loader apis.Loader
	skip   choice
}

// clustersOnly returns the target of a command whose files only name clusters.
func clustersOnly() target {
	return target{loader: apis.Loader{NamesOnly: true, SkipServiceAccounts: true}}
}

// addonsOnly returns the target of a command that has no use for iam.serviceAccounts.
func addonsOnly() target { return target{loader: apis.Loader{SkipServiceAccounts: true}} }

func (t *target) addFiles(command *cobra.Command) {
	command.Flags().StringArrayVarP(&t.files, "config-file", "f", nil, "a ClusterConfig file, a folder of them, or - for stdin; may be repeated")
	must(command.MarkFlagFilename("config-file", "yaml", "yml", "json"))
}

func (t *target) addFleet(command *cobra.Command) {
	t.addFiles(command)
	command.Flags().Var(positiveInt(&t.bound), "max-clusters", "how many clusters to work on at once; by default a whole wave")
}

func (t *target) addSkip(command *cobra.Command) {
	t.skip.options = []string{string(addon.KindServiceAccount)}
	command.Flags().Var(&t.skip, "skip", "a kind to leave to another tool; only iamserviceaccount is supported")
	complete(command, "skip", t.skip.options...)
}

// addCluster comes after addFiles or addFleet, if the command has files.
func (t *target) addCluster(command *cobra.Command) {
	flags, usage := command.Flags(), "the cluster's name"
	if flags.Lookup("config-file") != nil {
		usage += "; with -f, only these clusters"
	}
	// Not a StringSlice, which would read an unset shell variable as no choice at all.
	flags.VarP(words{&t.choice.Clusters}, "cluster", "c", usage)
	if flags.Lookup("max-clusters") != nil {
		flags.IntSliceVar(&t.choice.Waves, "wave", nil, "with -f, only the clusters of these waves")
	}
}

func (t *target) namesNoCluster() bool { return len(t.choice.Clusters)+len(t.files) == 0 }

func (a *app) note(notes []string) {
	for _, note := range notes {
		a.stderr.Say("! %s", note)
	}
}

// load reads the target's files. In the sandbox, no file means the sample one.
func (a *app) load(ctx context.Context, t *target) (*fleet.Files, error) {
	t.loader.SkipServiceAccounts = t.loader.SkipServiceAccounts || t.skip.value != ""
	paths, stdin := t.files, a.stdin
	if len(paths) == 0 && !a.sandboxed {
		return nil, apis.Refuse("no file is named", "add -f FILE")
	}
	if len(paths) == 0 {
		paths, stdin = []string{fleet.Stdin}, strings.NewReader(examples.Cluster)
	}
	files, err := fleet.Load(ctx, paths, stdin, t.loader)
	a.note(files.Notes)
	return files, err
}

// printerBeside returns where to print the report of a command that rewrites files, since stdout may have one.
func (a *app) printerBeside(files *fleet.Files) report.Printer {
	if slices.ContainsFunc(files.Sources, func(s fleet.Source) bool { return s.Path == fleet.Stdin }) {
		return a.stderr
	}
	return a.stdout
}

// named returns the config of the cluster that --cluster names. In the sandbox, no name means the sample cluster.
func (a *app) named(t *target) (*apis.ClusterConfig, error) {
	switch names := t.choice.Clusters; {
	case len(names) == 0 && !a.sandboxed:
		return nil, apis.Refuse("no cluster is named", "add --cluster NAME")
	case len(names) > 1:
		return nil, apis.Refuse("more than one --cluster needs files to choose among", "name one cluster, or add -f FOLDER if the command takes files")
	case len(t.choice.Waves) > 0:
		return nil, apis.Refuse("--wave needs files to choose among", "add -f FOLDER, or leave out --wave")
	}
	config := apis.New(cmp.Or(cmp.Or(t.choice.Clusters...), sampleCluster), "")
	return config, config.Validate()
}

// members connects to the clusters of a command that takes either files or a name.
func (a *app) members(ctx context.Context, t *target) ([]fleet.Member, error) {
	if len(t.files) == 0 {
		config, err := a.named(t)
		if err != nil {
			return nil, err
		}
		return a.connect(ctx, config)
	}
	files, err := a.load(ctx, t)
	if err != nil {
		return nil, err
	}
	chosen, err := t.choice.From(files.Configs())
	if err != nil {
		return nil, err
	}
	return a.connect(ctx, chosen...)
}

func (a *app) connect(ctx context.Context, configs ...*apis.ClusterConfig) ([]fleet.Member, error) {
	return a.connectBy(func(c *fleet.Connector) ([]fleet.Member, error) { return c.Connect(ctx, configs...) })
}

// connectBy chooses between AWS and the sandbox, where each cluster that is asked for turns out to exist.
func (a *app) connectBy(connect func(*fleet.Connector) ([]fleet.Member, error)) ([]fleet.Member, error) {
	dialer := &fleet.Dialer{Stdin: a.stdin, Prompt: func(text string) { a.stderr.Say("%s", text) }}
	dial, simulated := dialer.Dial, &simulation{}
	if a.sandboxed {
		dial = simulated.dial
	}
	members, err := connect(&fleet.Connector{Profile: a.profile, Region: strings.ToLower(a.region),
		Dial: func(ctx context.Context, profile, region string) (aws.Config, error) {
			config, err := dial(ctx, profile, region)
			if a.verbosity >= report.Verbose {
				config = awsx.Trace(config, a.progress.Debug)
			}
			return config, err
		}})
	if err == nil && a.sandboxed {
		simulated.populate(members)
	}
	return members, err
}

// regional returns a client for a question that concerns no cluster.
func (a *app) regional(ctx context.Context) (*addon.Client, error) {
	members, err := a.connect(ctx, apis.New(sampleCluster, ""))
	if err != nil {
		return nil, err
	}
	return members[0].Client, nil
}

// member is members for a command that takes one cluster.
func (a *app) member(ctx context.Context, t *target) (fleet.Member, error) {
	members, err := a.members(ctx, t)
	if err == nil && len(members) > 1 {
		err = apis.Refuse(fmt.Sprintf("this command takes one cluster, and the files hold %d", len(members)), "name it with --cluster")
	}
	if err != nil {
		return fleet.Member{}, err
	}
	return members[0], nil
}
