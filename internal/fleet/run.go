package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/addonctl/addonctl/internal/awsx"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// Run is one pass of the pipeline over a fleet.
type Run struct {
	Planning addon.Options
	Applying addon.ApplyOptions
	// Bound, unless zero, limits the clusters under way at once.
	Bound int
	// Soak is how long a wave's add-ons have to stay healthy before the run goes on.
	Soak time.Duration
	// Files are all the configs that were read, chosen or not. They keep each other's roles.
	Files []*apis.ClusterConfig
	// Planned, if set, is given each wave once it is planned and before it is applied.
	Planned func(wave []*Report)

	// Soaking, if set, is told when a wave's soak begins.
	Soaking func(wave int)

	// plans are those of the waves so far.
	plans []*addon.Plan
}

// Plan plans every cluster, whatever its wave, and writes nothing.
func (r *Run) Plan(ctx context.Context, members []Member) []*Report {
	reports := r.newReports(members)
	r.plan(ctx, reports)
	refuseClashes(reports)
	return reports
}

// Apply plans every cluster, and writes nothing unless all pass. It then goes wave by wave, and plans each
// later one again at its turn. A cluster that fails stops no other of its wave, but all later waves.
func (r *Run) Apply(ctx context.Context, members []Member) []*Report {
	reports, waves := r.Plan(ctx, members), map[int][]*Report{}
	for _, report := range reports {
		waves[report.Config.Wave()] = append(waves[report.Config.Wave()], report)
	}
	numbers, stopped := slices.Sorted(maps.Keys(waves)), whyNotPassed(reports)
	for i, number := range numbers {
		wave := waves[number]
		if stopped == "" && i > 0 && slices.ContainsFunc(reports, (*Report).mayHaveTakenTime) {
			r.plan(ctx, wave)
			stopped = whyNotPassed(wave)
		}
		if stopped != "" {
			skip(wave, stopped)
			continue
		}
		if r.Planned != nil {
			r.Planned(wave)
		}
		r.apply(ctx, wave, i == len(numbers)-1)
		if j := slices.IndexFunc(wave, hasFailed); j >= 0 {
			stopped = fmt.Sprintf("wave %d did not succeed: %s %s", number, wave[j].Label(), wave[j].Status())
		}
	}
	return reports
}

func hasFailed(report *Report) bool { return !report.Status().OK() }

// whyNotPassed names the first cluster that could not be planned, or returns "".
func whyNotPassed(reports []*Report) string {
	if i := slices.IndexFunc(reports, func(report *Report) bool { return report.Err != nil }); i >= 0 {
		return fmt.Sprintf("%s did not pass its check: %s", reports[i].Label(), reports[i].Status())
	}
	return ""
}

func skip(wave []*Report, why string) {
	for _, report := range wave {
		if report.Err == nil {
			report.Plan, report.Skipped = nil, why
		}
	}
}

func (r *Run) newReports(members []Member) []*Report {
	reports := make([]*Report, len(members))
	for i, member := range members {
		reports[i] = &Report{Member: member}
	}
	slices.SortStableFunc(reports, func(a, b *Report) int { return cmp.Compare(a.Config.Wave(), b.Config.Wave()) })
	return reports
}

func (r *Run) plan(ctx context.Context, reports []*Report) {
	r.batch(reports)
	Each(reports, r.Bound, func(report *Report) {
		ctx := awsx.NewJob(ctx, 0)
		if report.Saved != nil {
			report.Plan, report.Err = report.Client.Resume(ctx, report.Config, *report.Saved)
		} else {
			report.Plan, report.Err = report.Client.Plan(ctx, report.Config, r.Planning)
		}
	})
}

func (r *Run) batch(reports []*Report) {
	members := make([]Member, len(reports))
	for i, report := range reports {
		members[i] = report.Member
	}
	for i, member := range Batched(members, r.Files...) {
		reports[i].Member = member
	}
}

func (r *Run) apply(ctx context.Context, wave []*Report, isLast bool) {
	for _, report := range wave {
		r.plans = append(r.plans, report.Plan)
	}
	options := r.Applying
	options.NoWait = options.NoWait && isLast // the next wave depends on this one's health
	options.Plans = r.plans
	Each(wave, cmp.Or(r.Bound, len(wave)), func(report *Report) { report.Result, report.Err = report.Client.Apply(ctx, report.Plan, options) })

	// Apply has checked each cluster when that ended, which may be long before the wave did.
	mayHaveChanged := !isLast && len(wave) > 1 && slices.ContainsFunc(wave, (*Report).MayHaveWritten)
	if slices.ContainsFunc(wave, hasFailed) || r.Soak == 0 && !mayHaveChanged {
		return
	}
	if r.Soak > 0 && r.Soaking != nil {
		r.Soaking(wave[0].Config.Wave())
	}
	soaking, stop := context.WithCancel(context.Background())
	defer stop()
	Each(wave, len(wave), func(report *Report) { // all at once, as they only wait
		report.hasSoaked = r.Soak > 0
		report.Client.Watch(ctx, report.Plan, report.Result, options, addon.Soak{For: r.Soak, Stop: soaking.Done()})
		if hasFailed(report) {
			stop()
		}
	})
}
