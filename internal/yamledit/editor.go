// Package yamledit changes parts of a YAML or JSON file, and leaves every other byte as it is.
//
// It does not understand every way to write YAML. A caller must parse the result, and check that it means what was wanted.
package yamledit

import (
	"bytes"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v4"
)

type edit struct {
	start, end int
	text       string
}

// Editor collects replacements at the positions of nodes, which count characters.
type Editor struct {
	text       []rune
	lineStarts []int
	edits      []edit
}

const lineBreaks = "\n\r\u0085\u2028\u2029"

// New returns an editor of the text that some nodes were parsed from.
func New(text string) *Editor {
	e := &Editor{text: []rune(text), lineStarts: []int{0}}
	for i, r := range e.text {
		if strings.ContainsRune(lineBreaks, r) && (r != '\r' || i+1 == len(e.text) || e.text[i+1] != '\n') {
			e.lineStarts = append(e.lineStarts, i+1)
		}
	}
	return e
}

func (e *Editor) offset(node *yaml.Node) int {
	return min(e.lineStarts[min(node.Line, len(e.lineStarts))-1]+node.Column-1, len(e.text))
}

// lineAt returns the index of the line that holds an offset.
func (e *Editor) lineAt(offset int) int { return sort.SearchInts(e.lineStarts, offset+1) - 1 }

// lineEnd returns the offset of the first line break from an offset on.
func (e *Editor) lineEnd(at int) int {
	for at < len(e.text) && !strings.ContainsRune(lineBreaks, e.text[at]) {
		at++
	}
	return at
}

// line returns a line's indentation, and its text without that.
func (e *Editor) line(index int) (indent int, text string) {
	whole := string(e.text[e.lineStarts[index]:e.lineEnd(e.lineStarts[index])])
	return len(whole) - len(strings.TrimLeft(whole, " ")), strings.TrimSpace(whole)
}

// lineEnding is that of the first line.
func (e *Editor) lineEnding() string {
	if len(e.lineStarts) == 1 {
		return "\n"
	}
	return string(e.text[e.lineEnd(0):e.lineStarts[1]])
}

// Apply returns the edited text.
func (e *Editor) Apply() []byte {
	slices.SortStableFunc(e.edits, func(a, b edit) int { return a.start - b.start })
	var out bytes.Buffer
	done := 0
	for _, change := range e.edits {
		if change.start >= done {
			out.WriteString(string(e.text[done:change.start]) + change.text)
			done = change.end
		}
	}
	out.WriteString(string(e.text[done:]))
	return out.Bytes()
}
