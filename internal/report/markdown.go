package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
)

// Markdown writes a run for a pull request comment or a job summary. Text from
// users and AWS appears only as code, where it cannot link, mention or format.
func Markdown(out io.Writer, command string, reports []*fleet.Report, err error) error {
	var page strings.Builder
	fmt.Fprintf(&page, "## addonctl %s\n\n", command)
	if err != nil {
		fenced(&page, "text", func(p Printer) { p.Error("", err) })
	}
	warnOfRisks(&page, reports)
	if len(reports) > 1 {
		markdownTable(&page, fleetRows(reports))
	}
	for _, r := range reports {
		eventful := r.Result != nil && slices.ContainsFunc(r.Result.Outcomes, isEventful)
		hasDiff := r.Plan != nil && isWorthShowing(r.Plan)
		if len(reports) > 1 && r.Err == nil && !hasDiff && !eventful {
			continue
		}
		fmt.Fprintf(&page, "### %s: %s\n\n", code(r.Label()), r.Status())
		if r.Err != nil {
			fenced(&page, "text", func(p Printer) { p.Error(r.Label(), r.Err) })
		}
		if r.Plan != nil {
			fmt.Fprintf(&page, "Plan: %s.\n\n", tally(r.Plan))
		}
		if hasDiff {
			// A diff block colours a line by its first character.
			fenced(&page, "diff", func(p Printer) { p.changes(r.Plan, func(symbol string) string { return symbol + "   " }) })
		}
		if eventful {
			fmt.Fprintf(&page, "Result: %s.\n\n", outcomeTally(r.Result))
			fenced(&page, "text", func(p Printer) { p.outcomes(r, isEventful) })
		}
	}
	_, err = io.WriteString(out, strings.TrimSuffix(page.String(), "\n"))
	return err
}

func warnOfRisks(page *strings.Builder, reports []*fleet.Report) {
	heading := "> [!WARNING]\n> Risks:\n"
	for _, r := range reports {
		if r.Plan == nil {
			continue
		}
		for _, found := range risks(r.Plan) {
			what := strings.TrimPrefix(strings.TrimSuffix(found.From+" → "+found.To, " → "), " → ")
			fmt.Fprintf(page, "%s> - **%s** for %s in %s: %s\n", heading, found.Risk, code(found.name), code(r.Label()), code(what))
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
	if text = clean(orDash(text)); len(ticks) > 1 {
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
