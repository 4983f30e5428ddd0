package yamledit

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

var nodeProperties = regexp.MustCompile(`^([&!]\S*[ \t]+)*`)

// span finds a one-line scalar's text, inside its quotes and after its anchor or tag.
func (e *Editor) span(node *yaml.Node) (start, end int, err error) {
	written := node.Value
	if node.Kind == yaml.AliasNode {
		written = "*" + node.Value
	}
	start = e.offset(node)
	ahead := string(e.text[start:min(start+len(written)+maxPropertiesLength, len(e.text))])
	skipped := nodeProperties.FindString(ahead)
	if isQuoted(node) {
		skipped = ahead[:min(len(skipped)+1, len(ahead))]
	}
	if !strings.HasPrefix(ahead[len(skipped):], written) {
		return 0, 0, errors.New("not a one-line scalar")
	}
	start += len([]rune(skipped))
	return start, start + len([]rune(written)), nil
}

const maxPropertiesLength = 200

func isQuoted(node *yaml.Node) bool {
	return node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// Set gives a mapping's key a value that needs no quotes. A new key goes after the one that is named.
func (e *Editor) Set(mapping *yaml.Node, key, value, after string) {
	if i := Index(mapping, key); i >= 0 {
		e.replaceValue(pairAt(mapping, i), value)
	} else if i := Index(mapping, after); i >= 0 {
		e.insertAfter(pairAt(mapping, i), isFlow(mapping), key, value)
	}
}

// Rename gives a key of a mapping another name.
func (e *Editor) Rename(mapping *yaml.Node, index int, key string) {
	if start, end, err := e.span(pairAt(mapping, index).Key); err == nil {
		e.edits = append(e.edits, edit{start, end, key})
	}
}

func (e *Editor) replaceValue(pair yamltree.Pair, value string) {
	start, end, err := e.span(pair.Value)
	if err != nil {
		return
	}
	if isQuoted(pair.Key) && !isQuoted(pair.Value) { // JSON
		value = `"` + value + `"`
	}
	if start == end && !isQuoted(pair.Value) {
		value = " " + value
	}
	e.edits = append(e.edits, edit{start, end, value})
}

func (e *Editor) insertAfter(before yamltree.Pair, flow bool, key, value string) {
	_, at, err := e.span(before.Value)
	if err != nil {
		return
	}
	text := key + ": " + value
	if isQuoted(before.Key) {
		text = fmt.Sprintf("%q: %q", key, value)
	}
	if flow {
		if isQuoted(before.Value) {
			at++
		}
		e.edits = append(e.edits, edit{at, at, ", " + text})
		return
	}
	at = e.lineEnd(at)
	e.edits = append(e.edits, edit{at, at, e.lineEnding() + strings.Repeat(" ", before.Key.Column-1) + text})
}
