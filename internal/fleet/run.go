package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

// DefaultBound is how many clusters are worked on at once.
const DefaultBound = 50

// Run is one pass of the pipeline over a fleet.
type Run struct {
	Planning addon.Options
	Applying addon.ApplyOptions
	// Bound limits the clusters under way at once.
	Bound int
	// Planned, if set, is given each wave once it is planned and before it is applied.
	Planned func(wave []*Report)

	// seen holds, by ARN, the first config that turned out to be for each cluster.
	seen map[string]*Report
	// files and plans are those of every wave, which keep each other's roles.
	files []*apis.ClusterConfig
	plans []*addon.Plan
}

// Plan plans every cluster, whatever its wave, and writes nothing.
func (r *Run) Plan(ctx context.Context, members []Member) []*Report {
	reports := r.newReports(members)
	r.plan(ctx, reports)
	return reports
}

// Apply goes wave by wave. All of a wave is planned before any of it is
// written; a cluster that fails stops no other of its wave, but all later waves.
func (r *Run) Apply(ctx context.Context, members []Member) []*Report {
	reports, waves := r.newReports(members), map[int][]*Report{}
	for _, report := range reports {
		waves[report.Config.Wave()] = append(waves[report.Config.Wave()], report)
	}
	numbers, stopped := slices.Sorted(maps.Keys(waves)), ""
	for i, number := range numbers {
		wave := waves[number]
		if stopped != "" {
			for _, report := range wave {
				report.Skipped = stopped
			}
			continue
		}
		r.plan(ctx, wave)
		if r.Planned != nil {
			r.Planned(wave)
		}
		r.apply(ctx, wave, i == len(numbers)-1)
		if j := slices.IndexFunc(wave, func(report *Report) bool { return !report.Status().OK() }); j >= 0 {
			stopped = fmt.Sprintf("wave %d did not succeed: %s %s", number, wave[j].Label(), wave[j].Status())
		}
	}
	return reports
}

func (r *Run) newReports(members []Member) []*Report {
	reports := make([]*Report, len(members))
	for i, member := range members {
		reports[i], r.files = &Report{Member: member}, append(r.files, member.Config)
	}
	slices.SortStableFunc(reports, func(a, b *Report) int { return cmp.Compare(a.Config.Wave(), b.Config.Wave()) })
	return reports
}

func (r *Run) plan(ctx context.Context, reports []*Report) {
	r.batch(reports)
	Each(reports, r.Bound, func(report *Report) {
		if report.Saved != nil {
			report.Plan, report.Err = report.Client.Resume(ctx, report.Config, *report.Saved)
		} else {
			report.Plan, report.Err = report.Client.Plan(ctx, report.Config, r.Planning)
		}
	})
	r.refuseDuplicates(reports)
}

func (r *Run) batch(reports []*Report) {
	members := make([]Member, len(reports))
	for i, report := range reports {
		members[i] = report.Member
	}
	for i, member := range Batched(members, r.files...) {
		reports[i].Member = member
	}
}

// refuseDuplicates catches two documents that reach one cluster by different credentials.
func (r *Run) refuseDuplicates(reports []*Report) {
	if r.seen == nil {
		r.seen = map[string]*Report{}
	}
	for _, report := range reports {
		if report.Plan == nil {
			continue
		}
		first := r.seen[report.Plan.Cluster.ARN]
		if first == nil {
			r.seen[report.Plan.Cluster.ARN] = report
			continue
		}
		report.Plan, report.Err = nil, apis.Problems{repeated(report.Config, first.Config)}
		if first.Result == nil {
			first.Plan, first.Err = nil, apis.Problems{repeated(first.Config, report.Config)}
		}
	}
}

func (r *Run) apply(ctx context.Context, wave []*Report, isLast bool) {
	wave = slices.DeleteFunc(slices.Clone(wave), func(report *Report) bool { return report.Plan == nil })
	for _, report := range wave {
		r.plans = append(r.plans, report.Plan)
	}
	Each(wave, r.Bound, func(report *Report) {
		options := r.Applying
		options.NoWait = options.NoWait && isLast // the next wave depends on this one's health
		options.Plans = r.plans
		report.Result, report.Err = report.Client.Apply(ctx, report.Plan, options)
	})
}
