package report

import (
	"fmt"
	"strings"

	"github.com/addonctl/addonctl/internal/fleet"
)

// Listing is an answer in both its forms: rows for people, and data for scripts.
type Listing struct {
	// Rows begins with the heading.
	Rows [][]string
	// More are further tables, and Notes come after them.
	More  [][][]string
	Notes []string
	Data  any
}

// Table prints a listing's rows.
func (p Printer) Table(listing Listing) {
	p.table(listing.Rows)
	for _, rows := range listing.More {
		p.blank()
		p.table(rows)
	}
	for _, note := range listing.Notes {
		p.prose(yellow, "! ", note)
	}
}

// Markdown prints a listing's rows as a Markdown table.
func (p Printer) Markdown(listing Listing) {
	var page strings.Builder
	markdownTable(&page, listing.Rows)
	for _, rows := range listing.More {
		markdownTable(&page, rows)
	}
	for _, note := range listing.Notes {
		fmt.Fprintf(&page, "Warning: %s\n\n", code(note))
	}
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
