package report

import (
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
)

// Listing is an answer in both its forms: rows for people, and data for scripts.
type Listing struct {
	// Rows begins with the heading.
	Rows [][]string
	Data any
}

// Table prints a listing's rows.
func (p Printer) Table(listing Listing) { p.table(listing.Rows) }

// Markdown prints a listing's rows as a Markdown table.
func (p Printer) Markdown(listing Listing) {
	var page strings.Builder
	markdownTable(&page, listing.Rows)
	p.block("", strings.TrimSuffix(page.String(), "\n"))
}

// gather joins the rows of a fleet's answers, with a column for the cluster if there are several.
func gather[T any](answers []*fleet.Answer[[]T], heading []string, row func(fleet.Member, T) []string) [][]string {
	inFleet := len(answers) > 1
	if inFleet {
		heading = append([]string{"CLUSTER"}, heading...)
	}
	rows := [][]string{heading}
	for _, answer := range answers {
		for _, item := range answer.Value {
			cells := row(answer.Member, item)
			if inFleet {
				cells = append([]string{answer.Label()}, cells...)
			}
			rows = append(rows, cells)
		}
	}
	return rows
}
