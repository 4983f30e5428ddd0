package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/pkg/addon"
)

func markOf(status addon.Status) mark {
	switch {
	case status.OK():
		return mark{"✓", green}
	case status == addon.Skipped:
		return mark{"-", yellow}
	}
	return mark{"✗", red}
}

func isEventful(o addon.Outcome) bool { return o.Status != addon.Unchanged || len(o.Warnings) > 0 }

func needsAttention(o addon.Outcome) bool {
	return isEventful(o) && (!o.Status.OK() || len(o.Warnings)+len(o.Outdated) > 0)
}

// Summary prints how a run ended: each change of a single cluster, or a fleet's troubles and then its table.
func (p Printer) Summary(reports []*fleet.Report) {
	inFleet, shown := len(reports) > 1, isEventful
	if inFleet {
		shown = needsAttention
	}
	for _, r := range reports {
		if r.Result == nil || !slices.ContainsFunc(r.Result.Outcomes, shown) {
			continue
		}
		p.blank()
		p.line(bold, "%s: %s", r.Label(), outcomeTally(r.Result))
		p.outcomes(r, shown)
	}
	if inFleet {
		if slices.ContainsFunc(reports, (*fleet.Report).MayHaveWritten) {
			p.blank()
		}
		p.table(fleetRows(reports))
	}
}

func (p Printer) outcomes(r *fleet.Report, shown func(addon.Outcome) bool) {
	for _, o := range r.Result.Outcomes {
		if !shown(o) {
			continue
		}
		p.prose(markOf(o.Status).color, "  "+markOf(o.Status).symbol+" ", o.Name+": "+ending(&o))
		if len(o.Restarted) > 0 {
			p.prose(plain, "    ", "restarted: "+some(names(o.Restarted)))
		}
		if len(o.Outdated) > 0 && o.Status == addon.Changed {
			p.prose(yellow, "    ! ", "still to be restarted: "+some(names(o.Outdated)))
		}
		for _, warning := range o.Warnings {
			p.prose(yellow, "    ! ", warning)
		}
		p.remedy(o.Remedy)
		if o.Earlier != "" {
			p.line(plain, "    Its earlier state, as an entry for the file:")
			p.block("      ", o.Earlier)
		}
	}
}

func ending(o *addon.Outcome) string {
	switch {
	case o.Status == addon.TimedOut:
		return o.Error
	case o.Status == addon.RolledBack:
		return "rolled back and healthy; before that, " + o.Error
	case o.Error != "":
		return string(o.Status) + ": " + o.Error
	case o.Status == addon.Accepted && o.UpdateID != "":
		return "accepted as update " + o.UpdateID + ", and not waited for"
	case o.Status == addon.Accepted:
		return "accepted, and not waited for"
	}
	return word(o) + " in " + seconds(o.Elapsed)
}

func word(o *addon.Outcome) string {
	if o.Status == addon.Changed && (o.Action == addon.Create || o.Action == addon.Remove) {
		return string(o.Action) + "d"
	}
	return string(o.Status)
}

func outcomeTally(result *addon.Result) string {
	counts := map[addon.Status]int{}
	for _, o := range result.Outcomes {
		counts[o.Status]++
	}
	var parts []string
	for _, status := range []addon.Status{
		addon.Failed, addon.RolledBack, addon.TimedOut, addon.Interrupted, addon.Skipped, addon.Changed, addon.Accepted, addon.Unchanged,
	} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing to change")
}

func fleetRows(reports []*fleet.Report) [][]string {
	rows := [][]string{{"CLUSTER", "REGION", "WAVE", "STATUS", "DETAIL"}}
	for _, r := range reports {
		rows = append(rows, []string{r.Config.Metadata.Name, r.Client.Region(), strconv.Itoa(r.Config.Wave()), string(r.Status()), detail(r)})
	}
	return rows
}

func detail(r *fleet.Report) string {
	switch {
	case r.Skipped != "":
		return r.Skipped
	case r.Err != nil:
		return count(len(problemsOf(r.Err)), "error")
	case r.Result != nil:
		return outcomeTally(r.Result)
	}
	return tally(r.Plan)
}
