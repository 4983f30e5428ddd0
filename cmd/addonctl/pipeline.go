package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// pipeline is what plan, update, create and delete have in common: flags in, one fleet.Run, a report out.
type pipeline struct {
	*app
	command *cobra.Command
	target
	fleet.Run
	wait   wait
	dryRun bool
	// awaitsApproval, if set, reports whether the command only shows its plan for lack of --approve.
	awaitsApproval func() bool
	// noun, if set, narrows the files to one section, and stands in for them with flags.
	noun noun
}

// newPipeline gives a command the flags that choose its clusters and output. It applies unless told otherwise.
func (a *app) newPipeline(command *cobra.Command, mode addon.Mode, n noun) *pipeline {
	p := &pipeline{app: a, command: command, noun: n}
	p.Planning.Mode, p.loader.NamesOnly = mode, mode == addon.Delete
	p.addFleet(command)
	addOutput(command, outputText, outputJSON, outputMarkdown)
	p.addCluster(command)
	if n != nil {
		p.Planning.Only = n.kind()
		n.addFlags(command, mode)
	} else {
		p.addSkip(command)
	}
	if mode == addon.Delete {
		command.Flags().BoolVar(&p.dryRun, "dry-run", false, "show what would be deleted, and which workloads would lose access; only reads")
	} else {
		command.Flags().BoolVar(&p.Planning.Restart, "restart", false, "restart the workloads whose pods lack their service account's identity")
	}
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		members, err := p.members(command.Context())
		if err != nil {
			return err
		}
		if !p.dryRun && p.awaitsApproval != nil && p.awaitsApproval() {
			reports := p.showPlans(command.Context(), members)
			if slices.ContainsFunc(reports, func(r *fleet.Report) bool { return r.Status() == fleet.Pending }) {
				p.stderr.Say("! nothing was written; add --approve to make these changes")
			}
			return p.finish(reports, nil)
		}
		if p.dryRun {
			return p.finish(p.showPlans(command.Context(), members), nil)
		}
		return p.apply(command.Context(), members)
	}
	return p
}

func (p *pipeline) withPlanningFlags() *pipeline {
	flags, options := p.command.Flags(), &p.Planning
	flags.BoolVar(&options.Force, "force", false, "overwrite conflicts, and send the update even if nothing differs")
	flags.BoolVar(&options.SkipSchemaCheck, "skip-schema-check", false, "do not check values against the add-on's schema")
	if options.Mode != addon.CreateOnly {
		flags.BoolVar(&options.AllowDowngrade, "allow-downgrade", false, "allow any downgrade; by default only an exact version at most one minor older is allowed")
	}
	if p.noun == nil {
		p.withOverrideFlag()
	}
	if options.Mode == addon.Converge {
		flags.BoolVar(&options.InstallCore, "install-core", false, "allow installing vpc-cni, kube-proxy and coredns")
		flags.BoolVar(&options.Prune, "prune", false, "delete what is tagged with the file's addonctl.io/owner and is no longer in the file")
	}
	return p
}

func (p *pipeline) withOverrideFlag() {
	p.command.Flags().BoolVar(&p.Planning.OverrideServiceAccounts, "override-existing-serviceaccounts", false, "overwrite a role annotation that another tool set on a service account")
}

func (p *pipeline) withApplyingFlags() *pipeline {
	flags, options := p.command.Flags(), &p.Applying
	options.Timeout, options.Parallelism, options.RollbackAfter = addon.DefaultTimeout, addon.DefaultParallelism, addon.DefaultRollbackAfter
	flags.VarPF(&p.wait, "wait", "w", "wait until all is healthy; a duration also sets --timeout").NoOptDefVal = "true"
	flags.Var(positiveDuration(&options.Timeout), "timeout", "the longest that each wait may take")
	flags.Var(positiveInt(&options.Parallelism), "parallelism", "how many changes and restarts may be under way at once in a cluster")
	flags.StringVar(&options.CloudFormationRoleARN, "cfn-role-arn", "", "the role that CloudFormation acts as")
	ignore(flags, func() { flags.Bool("cfn-disable-rollback", false, "") })
	if p.Planning.Mode != addon.Delete {
		flags.BoolVar(&options.AllowDegraded, "allow-degraded", false, "accept a DEGRADED add-on, and delete none of its roles")
		flags.Var(positiveDuration(&p.Soak), "soak", "how long each wave's add-ons have to stay healthy before the run goes on")
	}
	if p.Planning.Mode == addon.Converge || p.Planning.Mode == addon.UpdateOnly {
		flags.BoolVar(&options.RollbackOnFailure, "rollback-on-failure", false, "roll back a failed add-on update, or a failed move to pod identity")
		flags.Var(positiveDuration(&options.RollbackAfter), "rollback-after", "how long an add-on may be DEGRADED, or a restart stuck, before --rollback-on-failure rolls it back")
	}
	return p
}

func (p *pipeline) members(ctx context.Context) ([]fleet.Member, error) {
	if err := apis.CheckRoleARN("--cfn-role-arn", p.Applying.CloudFormationRoleARN); err != nil {
		return nil, err
	}
	p.Planning.Skip = addon.Kind(p.skip.value)
	p.loader.SkipServiceAccounts = p.noun != nil && p.noun.kind() != addon.KindServiceAccount
	if p.noun != nil && len(p.files) == 0 {
		return p.memberFromFlags(ctx)
	}
	files, err := p.load(ctx, &p.target)
	if err != nil {
		return nil, err
	}
	p.Files = files.Configs()
	chosen, err := p.choice.From(p.Files)
	if err != nil {
		return nil, err
	}
	chosen, notes := fleet.WithoutBare(chosen, p.Planning.FindsWork)
	p.note(notes)
	return p.connect(ctx, chosen...)
}

func (p *pipeline) memberFromFlags(ctx context.Context) ([]fleet.Member, error) {
	config, err := p.named(&p.target)
	if err != nil {
		return nil, err
	}
	members, err := p.connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return members, inCluster(members[0], p.noun.fill(ctx, members[0]))
}

// showPlans plans every cluster and writes nothing.
func (p *pipeline) showPlans(ctx context.Context, members []fleet.Member) []*fleet.Report {
	p.Bound = p.bound
	p.progress.Reading(len(members))
	reports := p.Plan(ctx, members)
	p.progress.Pause()
	if p.output == outputText {
		p.stdout.Plans(reports, len(reports) > 1)
	}
	p.code = exitCodeOf(ctx, reports)
	return reports
}

func (p *pipeline) apply(ctx context.Context, members []fleet.Member) error {
	if p.wait.off && p.Applying.RollbackOnFailure {
		return apis.Refuse("--rollback-on-failure has to wait to see a failure", "leave out --wait=false")
	}
	if p.wait.off && p.Soak > 0 {
		return apis.Refuse("--soak has to wait", "leave out --wait=false")
	}
	if p.command.Flags().Changed("rollback-after") && !p.Applying.RollbackOnFailure {
		return apis.Refuse("--rollback-after has no effect without --rollback-on-failure", "add that, or leave it out")
	}
	p.Bound, p.progress.NameClusters = p.bound, len(members) > 1
	p.Applying.NoWait, p.Applying.Timeout, p.Applying.Events = p.wait.off, cmp.Or(p.wait.timeout, p.Applying.Timeout), p.progress.Event
	p.Soaking = func(wave int) { p.progress.Soaking(wave, p.Soak) }
	p.Planned = func(wave []*fleet.Report) {
		p.progress.Pause()
		// A document must be alone on stdout, so the plan that precedes it goes to stderr.
		printer := p.stdout
		if p.output != outputText {
			printer = p.stderr
		}
		printer.Plans(wave, len(members) > 1)
	}
	p.progress.Reading(len(members))
	reports := p.Apply(ctx, members)
	p.progress.Pause()
	p.code = exitCodeOf(ctx, reports)
	return p.finish(reports, nil)
}

func exitCodeOf(ctx context.Context, reports []*fleet.Report) int {
	statuses := make([]addon.Status, len(reports))
	for i, report := range reports {
		statuses[i] = report.Status()
	}
	return exitCode(ctx, statuses, slices.ContainsFunc(reports, (*fleet.Report).MayHaveWritten))
}

// finish prints the errors and the result. err is one that concerns no one cluster.
func (p *pipeline) finish(reports []*fleet.Report, err error) error {
	for _, report := range reports {
		if report.Err != nil {
			p.stderr.Error(report.Label(), report.Err)
		}
	}
	if err != nil {
		p.stderr.Error("", err)
	}
	if p.output == outputText {
		p.stdout.Summary(reports)
	}
	return p.writeDocument(verb(p.command), reports, err)
}
