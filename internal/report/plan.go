package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/plan"
	"github.com/addonctl/addonctl/internal/safetext"
	"github.com/addonctl/addonctl/pkg/addon"
)

type mark struct {
	symbol string
	color  color
}

var (
	opMarks     = map[plan.Op]mark{plan.OpAdd: {"+", green}, plan.OpChange: {"~", yellow}, plan.OpRemove: {"-", red}}
	actionMarks = map[addon.Action]mark{
		addon.Create: opMarks[plan.OpAdd], addon.Update: opMarks[plan.OpChange], addon.Remove: opMarks[plan.OpRemove], addon.None: {"=", plain},
	}
)

// plan prints the diff that a group of clusters has.
func (p Printer) plan(group []*fleet.Report) {
	planned := group[0].Plan
	if of := planned.Cluster; len(group) == 1 {
		p.line(bold, "Plan for %s (%s, account %s, Kubernetes %s)", of.Name, of.Region, of.Account, of.Kubernetes)
	} else {
		p.prose(bold, "Plan for ", fmt.Sprintf("%d clusters, with the names of the first: %s", len(group), labelsOf(group, safetext.Line)))
	}
	p.blank()
	p.changes(planned, func(symbol string) string { return "  " + symbol + " " })
	p.blank()
	p.line(bold, "%s", tally(planned))
}

func isWorthShowing(planned *addon.Plan) bool {
	return planned.Pending() || len(planned.Warnings) > 0 || slices.ContainsFunc(planned.Changes, func(c *addon.Change) bool { return len(c.Warnings) > 0 })
}

// changes prints the diff. lead begins an indented line, given its symbol.
func (p Printer) changes(planned *addon.Plan, lead func(symbol string) string) {
	for _, warning := range planned.Warnings {
		p.prose(yellow, "! ", warning)
	}
	for _, change := range planned.Changes {
		if change.Action == addon.None && len(change.Warnings) == 0 {
			continue
		}
		heading := actionMarks[change.Action].symbol + " " + change.ID.Label()
		if change.Action != addon.None && len(change.DependsOn) > 0 {
			heading += " (after " + some(labels(change.DependsOn)) + ")"
		}
		p.line(bold, "%s", heading)
		for _, line := range change.Diff {
			p.prose(opMarks[line.Op].color, lead(opMarks[line.Op].symbol), describe(line))
		}
		for _, warning := range change.Warnings {
			p.prose(yellow, lead("!"), warning)
		}
	}
}

func names[T fmt.Stringer](things []T) (names []string) {
	for _, thing := range things {
		names = append(names, thing.String())
	}
	return names
}

func labels(ids []addon.ID) (labels []string) {
	for _, id := range ids {
		labels = append(labels, id.Label())
	}
	return labels
}

// mostNamed is how many of a long list are named.
const mostNamed = 5

func some(names []string) string {
	if len(names) <= mostNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), len(names)-mostNamed)
}

func describe(line plan.Line) string {
	text := line.What
	if line.Key != "" && !slices.Contains([]string{"tag", "stack tag", "value", "label", "annotation"}, line.What) {
		text += " for"
	}
	text = strings.TrimSpace(text+" "+line.Key) + ": " + line.From
	if line.From != "" && line.To != "" {
		text += " → "
	}
	text += line.To
	if notes := slices.DeleteFunc([]string{string(line.Risk), line.Note}, func(note string) bool { return note == "" }); len(notes) > 0 {
		text += " (" + strings.Join(notes, ", ") + ")"
	}
	return text
}

// risk is a line that a reviewer must not miss, with the change that it belongs to.
type risk struct {
	name string
	plan.Line
}

func risks(planned *addon.Plan) (found []risk) {
	for _, change := range planned.Changes {
		for _, line := range change.Diff {
			if line.Risk != "" {
				found = append(found, risk{change.ID.Label(), line})
			}
		}
	}
	return found
}

func tally(planned *addon.Plan) string {
	actions, riskCounts := map[addon.Action]int{}, map[plan.Risk]int{}
	for _, change := range planned.Changes {
		actions[change.Action]++
	}
	if !planned.Pending() {
		return fmt.Sprintf("nothing to change (%d checked)", len(planned.Changes))
	}
	var parts []string
	for _, action := range []addon.Action{addon.Create, addon.Update, addon.Remove} {
		if actions[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", actions[action], action))
		}
	}
	if actions[addon.None] > 0 {
		parts = append(parts, fmt.Sprintf("%d unchanged", actions[addon.None]))
	}
	text := strings.Join(parts, ", ")
	for _, r := range risks(planned) {
		riskCounts[r.Risk]++
	}
	for _, kind := range []plan.Risk{plan.Downgrade, plan.RoleDeletion, plan.AccessLoss, plan.AdminAccess} {
		if riskCounts[kind] > 0 {
			text += "; " + count(riskCounts[kind], string(kind))
		}
	}
	return text
}

// Plans prints the plans of some clusters, each diff once. In a fleet, those with nothing to show are left to the closing table.
func (p Printer) Plans(reports []*fleet.Report, inFleet bool) {
	for _, group := range groupByDiff(reports) {
		p.plan(group)
		if inFleet {
			p.blank()
		}
	}
	for _, r := range reports {
		if !inFleet && r.Plan != nil && !isWorthShowing(r.Plan) {
			p.line(plain, "%s: %s", r.Label(), tally(r.Plan))
		}
	}
}
