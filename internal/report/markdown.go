package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
	"github.com/addonctl/addonctl/internal/safetext"
	"github.com/addonctl/addonctl/pkg/addon"
)

// Markdown writes a run for a pull request comment or a job summary. Text from
// users and AWS appears only as code, where it cannot link, mention or format.
func Markdown(out io.Writer, command string, reports []*fleet.Report, err error) error {
	var page strings.Builder
	fmt.Fprintf(&page, "## addonctl %s\n\n", command)
	if err != nil {
		fenced(&page, "text", func(p Printer) { p.Error("", err) })
	}
	groups := groupByDiff(reports)
	warnOfRisks(&page, groups)
	if len(reports) == 1 {
		markdownCluster(&page, reports[0], len(groups) > 0)
	} else if len(reports) > 1 {
		markdownFleet(&page, reports, groups)
	}
	_, err = io.WriteString(out, strings.TrimSuffix(page.String(), "\n"))
	return err
}

func markdownCluster(page *strings.Builder, r *fleet.Report, showsDiff bool) {
	fmt.Fprintf(page, "### %s: %s\n\n", code(r.Label()), r.Status())
	if r.Err != nil {
		fenced(page, "text", func(p Printer) { p.Error(r.Label(), r.Err) })
	}
	if r.Plan != nil {
		fmt.Fprintf(page, "Plan: %s.\n\n", tally(r.Plan))
	}
	if showsDiff {
		markdownDiff(page, r.Plan)
	}
	if r.Result != nil && slices.ContainsFunc(r.Result.Outcomes, isEventful) {
		fmt.Fprintf(page, "Result: %s.\n\n", outcomeTally(r.Result))
		fenced(page, "text", func(p Printer) { p.outcomes(r, isEventful) })
	}
}

// markdownFleet gives a cluster a section of its own only if something went wrong there.
func markdownFleet(page *strings.Builder, reports []*fleet.Report, groups [][]*fleet.Report) {
	markdownTable(page, fleetRows(reports))
	for _, r := range reports {
		if r.Err != nil || r.Result != nil && slices.ContainsFunc(r.Result.Outcomes, needsAttention) {
			markdownCluster(page, r, false)
		}
	}
	for _, group := range groups {
		if len(group) == 1 {
			fmt.Fprintf(page, "### Plan for %s\n\n", code(group[0].Label()))
		} else {
			fmt.Fprintf(page, "### Plan for %d clusters\n\nWith the names of the first: %s.\n\n", len(group), labelsOf(group, code))
		}
		markdownDiff(page, group[0].Plan)
	}
}

func markdownDiff(page *strings.Builder, planned *addon.Plan) {
	// A diff block colours a line by its first character.
	fenced(page, "diff", func(p Printer) { p.changes(planned, func(symbol string) string { return symbol + "   " }) })
}

func warnOfRisks(page *strings.Builder, groups [][]*fleet.Report) {
	heading := "> [!WARNING]\n> Risks:\n"
	for _, group := range groups {
		r := group[0]
		for _, found := range risks(r.Plan) {
			what := strings.TrimPrefix(strings.TrimSuffix(found.From+" → "+found.To, " → "), " → ")
			fmt.Fprintf(page, "%s> - **%s** for %s in %s: %s\n", heading, found.Risk, code(found.name), labelsOf(group, code), code(what))
			heading = ""
		}
	}
	if heading == "" {
		page.WriteString("\n")
	}
}

func markdownTable(page *strings.Builder, rows [][]string) {
	fmt.Fprintf(page, "| %s |\n|%s\n", strings.Join(rows[0], " | "), strings.Repeat(" --- |", len(rows[0])))
	for _, row := range rows[1:] {
		for _, cell := range row {
			fmt.Fprintf(page, "| %s ", strings.ReplaceAll(code(cell), "|", `\|`))
		}
		page.WriteString("|\n")
	}
	page.WriteString("\n")
}

// fence returns a run of backticks that is longer than any in the text.
func fence(text string, atLeast int) string {
	ticks := strings.Repeat("`", atLeast)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

func code(text string) string {
	ticks := fence(text, 1)
	if text = safetext.Line(orDash(text)); len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func fenced(page *strings.Builder, language string, print func(Printer)) {
	var body strings.Builder
	print(Printer{Out: &body})
	ticks := fence(body.String(), 3)
	fmt.Fprintf(page, "%s%s\n%s%s\n\n", ticks, language, body.String(), ticks)
}
