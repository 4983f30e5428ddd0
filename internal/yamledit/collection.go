package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// A collection's children are a mapping's pairs, or a list's items.

// Index finds a key that the mapping itself spells out, unlike a merged one. It returns -1 if there is none.
func Index(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < Len(mapping); i++ {
		if Key(mapping, i) == key {
			return i
		}
	}
	return -1
}

// Len counts a collection's children.
func Len(collection *yaml.Node) int {
	if collection.Kind == yaml.MappingNode {
		return len(collection.Content) / 2
	}
	return len(collection.Content)
}

// Key returns the key of a mapping's pair.
func Key(mapping *yaml.Node, index int) string { return pairAt(mapping, index).Key.Value }

// Child returns an item, or the value of a pair.
func Child(collection *yaml.Node, index int) *yaml.Node {
	if collection.Kind == yaml.MappingNode {
		return pairAt(collection, index).Value
	}
	return collection.Content[index]
}

func pairAt(mapping *yaml.Node, index int) yamltree.Pair {
	return yamltree.Pair{Key: mapping.Content[2*index], Value: mapping.Content[2*index+1]}
}

func isFlow(collection *yaml.Node) bool { return collection.Style&yaml.FlowStyle != 0 }

// extent is where a child's text stands. In a block it has the child's comments, and an item's dash.
type extent struct {
	start, end int
	// column is that of the child's first character, from 0.
	column int
	// startsLine says that start is the start of a line.
	startsLine bool
}

func (e *Editor) extentOf(collection *yaml.Node, index int) extent {
	first := Child(collection, index)
	if collection.Kind == yaml.MappingNode {
		first = pairAt(collection, index).Key
	}
	x := extent{start: e.offset(first), column: first.Column - 1}
	line := e.lineAt(x.start)
	if isFlow(collection) {
		x.column, _ = e.line(line)
		x.end = flowEnd(e.text, x.start)
		return x
	}
	if collection.Kind == yaml.SequenceNode {
		line = e.dashLine(line)
		x.column, _ = e.line(line)
	}
	x.end = e.blockEnd(line, x.column, collection.Kind == yaml.MappingNode)
	if indent, _ := e.line(line); indent == x.column {
		for line > 0 && e.isCommentAbove(line-1, x.column) {
			line--
		}
		x.start, x.startsLine = e.lineStarts[line], true
	}
	return x
}

// isCommentAbove reports whether a line is a comment on what follows it. One that is indented further belongs to what came before.
func (e *Editor) isCommentAbove(line, column int) bool {
	indent, text := e.line(line)
	return strings.HasPrefix(text, "#") && indent <= column
}

func isItem(text string) bool { return text == "-" || strings.HasPrefix(text, "- ") }

// dashLine finds the line on which the item of some line begins.
func (e *Editor) dashLine(line int) int {
	for ; line > 0; line-- {
		if _, text := e.line(line); isItem(text) {
			break
		}
	}
	return line
}

// blockEnd finds the end of the last line that is indented under a child. A pair's list need not be indented.
func (e *Editor) blockEnd(first, column int, isPair bool) int {
	last := first
	for line := first + 1; line < len(e.lineStarts); line++ {
		indent, text := e.line(line)
		if text == "" || e.isCommentAbove(line, column) {
			continue
		}
		closesFlow := strings.HasPrefix(text, "]") || strings.HasPrefix(text, "}")
		if indent <= column && !closesFlow && (indent < column || !isPair || !isItem(text)) {
			break
		}
		last = line
	}
	return e.lineEnd(e.lineStarts[last])
}

// Text returns a child as it is written. key, unless it is "", replaces a pair's own.
func (e *Editor) Text(collection *yaml.Node, index int, key string) Text {
	x := e.extentOf(collection, index)
	written := string(e.text[x.start:x.end])
	if key != "" {
		if start, end, err := e.span(pairAt(collection, index).Key); err == nil {
			written = string(e.text[x.start:start]) + key + string(e.text[end:x.end])
		}
	}
	lines := Text(strings.Split(written, e.lineEnding()))
	for i, line := range lines {
		lines[i] = line[min(x.column, len(line)-len(strings.TrimLeft(line, " "))):]
	}
	return lines
}

func (e *Editor) join(text Text, column int) string {
	return strings.Join(slices.Concat(text[:1], text[1:].indented(column)), e.lineEnding())
}

// Replace puts text in place of a child.
func (e *Editor) Replace(collection *yaml.Node, index int, text Text) {
	x := e.extentOf(collection, index)
	written := e.join(text, x.column)
	if x.startsLine {
		written = strings.Repeat(" ", x.column) + written
	}
	e.edits = append(e.edits, edit{x.start, x.end, written})
}

// Remove takes out some children, which are in order and are not all of them.
// In a block, the first has to stay unless it starts its line.
func (e *Editor) Remove(collection *yaml.Node, indexes ...int) {
	for n, index := range indexes {
		x := e.extentOf(collection, index)
		isFollowed := Len(collection)-index > len(indexes)-n
		switch {
		case !isFlow(collection):
			x.start = e.lineEnd(e.lineStarts[max(e.lineAt(x.start)-1, 0)])
		case isFollowed:
			x.end = e.extentOf(collection, index+1).start
		case index > 0:
			x.start = e.extentOf(collection, index-1).end
		}
		e.edits = append(e.edits, edit{x.start, x.end, ""})
	}
}

// Append adds a child to a collection that is not empty.
func (e *Editor) Append(collection *yaml.Node, text Text) {
	x, style := e.extentOf(collection, Len(collection)-1), e.StyleOf(collection)
	gap := e.lineEnding() + strings.Repeat(" ", x.column)
	if style.Multiline {
		gap = "," + gap
	} else if style.Flow {
		gap = ", "
	}
	e.edits = append(e.edits, edit{x.end, x.end, gap + e.join(text, x.column)})
}

// StyleOf returns how a collection is written.
func (e *Editor) StyleOf(collection *yaml.Node) Style {
	style := Style{Flow: isFlow(collection)}
	if len(collection.Content) == 0 {
		return style
	}
	first := collection.Content[0]
	style.Multiline = style.Flow && first.Line > collection.Line
	if collection.Kind == yaml.SequenceNode && len(first.Content) > 0 {
		first = first.Content[0]
	}
	style.JSON = style.Flow && isQuoted(first)
	return style
}

// IndentOf returns how far the list of a mapping's pair is indented under its key.
func (e *Editor) IndentOf(mapping *yaml.Node, index int) int {
	return max(e.extentOf(Child(mapping, index), 0).column-e.extentOf(mapping, index).column, 0)
}
