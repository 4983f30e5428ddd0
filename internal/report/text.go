// Package report is all that addonctl prints: results for stdout, progress and errors for stderr.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/addonctl/addonctl/internal/safetext"
)

// color is an ANSI style.
type color string

const (
	plain  color = ""
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

// Printer writes text for people. All that passes through it is cleaned.
type Printer struct {
	Out   io.Writer
	Color bool
	// Width and Height are the terminal's, or 0 in a log, where lines stay whole.
	Width, Height int
}

func (p Printer) paint(c color, text string) string {
	if !p.Color || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// line leaves write errors to the writer, which the command asks at its end.
func (p Printer) line(c color, format string, args ...any) {
	_, _ = fmt.Fprintln(p.Out, p.paint(c, safetext.Line(fmt.Sprintf(format, args...))))
}

// prose prints text after a lead, and on a terminal wraps it at spaces and under itself.
func (p Printer) prose(c color, lead, text string) {
	line, indent := lead, utf8.RuneCountInString(lead)
	for i, word := range strings.Split(safetext.Line(text), " ") {
		if i > 0 && p.Width > 0 && utf8.RuneCountInString(line+word) >= p.Width {
			p.line(c, "%s", strings.TrimSuffix(line, " "))
			line = strings.Repeat(" ", indent)
		}
		line += word + " "
	}
	p.line(c, "%s", strings.TrimSuffix(line, " "))
}

// remedy leaves a line with a command whole, so that it can be copied.
func (p Printer) remedy(text string) {
	if slices.ContainsFunc([]string{"--region", "--cluster", "aws iam ", "kubectl "}, func(part string) bool { return strings.Contains(text, part) }) {
		p.Width = 0
	}
	if text != "" {
		p.prose(faint, "    → ", text)
	}
}

// Say prints one line.
func (p Printer) Say(format string, args ...any) { p.line(plain, format, args...) }

func (p Printer) blank() { p.line(plain, "") }

// block prints text of several lines, such as YAML.
func (p Printer) block(indent, text string) {
	for line := range strings.Lines(text) {
		p.line(plain, "%s%s", indent, strings.TrimSuffix(line, "\n"))
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "s") {
		noun += "e"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func seconds(d time.Duration) string { return d.Round(time.Second).String() }

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
