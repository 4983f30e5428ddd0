package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/addonctl/addonctl/internal/safetext"
)

const gutter = 2

// table prints rows under a heading. The columns that a terminal has no room for go on lines under each row.
func (p Printer) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(safetext.Line(cell)))
		}
	}
	fitting, used := 1, widths[0]
	for ; fitting < len(widths) && (p.Width == 0 || used+gutter+widths[fitting] <= p.Width); fitting++ {
		used += gutter + widths[fitting]
	}
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row[:fitting] {
			fmt.Fprintf(&line, "%-*s", widths[i]+gutter, safetext.Line(cell))
		}
		if n == 0 {
			p.line(bold, "%s", strings.TrimRight(line.String(), " "))
			continue
		}
		p.line(plain, "%s", strings.TrimRight(line.String(), " "))
		for i := fitting; i < len(row); i++ {
			if row[i] != "" && row[i] != "-" {
				p.prose(plain, "  "+strings.ToLower(rows[0][i])+": ", row[i])
			}
		}
	}
}
