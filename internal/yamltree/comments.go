package yamltree

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Comments returns the comments above, beside and below a node.
func Comments(node *yaml.Node) string {
	return node.HeadComment + node.LineComment + node.FootComment
}

// openingComment follows a collection's anchor or bracket. The parser drops it, or gives it to the first key.
var openingComment = regexp.MustCompile(`(?:&\S+[ \t]+[{[]|&\S+|[{[])[ \t]+(#.*)`)

type position struct{ line, column int }

// lostComments are keyed by where their collection begins.
type lostComments map[position]string

func openingComments(text []byte) lostComments {
	comments, number := lostComments{}, 0
	for line := range bytes.Lines(text) {
		number++
		if !bytes.ContainsRune(line, '#') {
			continue
		}
		if at := openingComment.FindSubmatchIndex(line); at != nil {
			comments[position{number, utf8.RuneCount(line[:at[0]]) + 1}] = string(line[at[2]:at[3]])
		}
	}
	return comments
}

func (c lostComments) restore(node *yaml.Node) {
	node.LineComment += c[position{node.Line, node.Column}]
	for _, child := range node.Content {
		c.restore(child)
	}
}
