// Package yamltree reads YAML as nodes, which keep their position and their
// text, within limits that aliases cannot get round.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Limits on a stream once its aliases are written out.
const (
	MaxExpandedBytes = 16 << 20
	MaxDepth         = 64
)

// maxMarks bounds the nodes before any is made, by the marks that can begin one. Each node takes some 200 bytes.
const maxMarks = 400_000

// bytesPerNode makes empty nodes count towards the limit too.
const bytesPerNode = 8

// Error is a fault at a place in the text. Line and Column are 0 if unknown.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

func errorAt(node *yaml.Node, format string, args ...any) *Error {
	return &Error{Line: node.Line, Column: node.Column, Message: fmt.Sprintf(format, args...)}
}

// Parse returns the root of each document that is not empty.
func Parse(text []byte) ([]*yaml.Node, *Error) { return ParseWithin(text, MaxExpandedBytes) }

// CheckCount refuses YAML or JSON that holds too many keys and items, without parsing it.
func CheckCount(text []byte) *Error {
	marks := 0
	for _, mark := range []string{",", "[", "{"} {
		marks += bytes.Count(text, []byte(mark))
	}
	for _, mark := range "-:?" {
		for _, space := range " \t\r\n" {
			marks += bytes.Count(text, []byte{byte(mark), byte(space)})
		}
	}
	if marks > maxMarks {
		return &Error{Message: fmt.Sprintf("it holds more than %d keys and items", maxMarks)}
	}
	return nil
}

// ParseWithin is Parse with another limit on the size that aliases expand to.
func ParseWithin(text []byte, limit int) ([]*yaml.Node, *Error) {
	if fault := CheckCount(text); fault != nil {
		return nil, fault
	}
	var roots []*yaml.Node
	comments := openingComments(text)
	decoder, remaining := yaml.NewDecoder(bytes.NewReader(text)), &budget{limit: limit}
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, syntaxError(syntax)
		}
		if err != nil {
			return nil, &Error{Message: err.Error()}
		}
		if len(document.Content) == 0 || IsEmpty(document.Content[0]) {
			continue
		}
		comments.restore(document.Content[0])
		if err := remaining.spend(document.Content[0], 0); err != nil {
			return nil, err
		}
		roots = append(roots, document.Content[0])
	}
}

func syntaxError(err *yaml.LoadError) *Error {
	message := "not valid YAML: " + err.Message
	if strings.Contains(message, "unknown anchor") { // its name may be an unquoted password
		message = "not valid YAML: this alias has no anchor; a value that begins with * needs quotes"
	}
	if err.ContextMsg != "" && err.ContextMark.Line != err.Mark.Line {
		message += fmt.Sprintf(" (%s from line %d)", err.ContextMsg, err.ContextMark.Line)
	}
	return &Error{Line: err.Mark.Line, Column: err.Mark.Column, Message: message}
}

type budget struct{ limit, spent, comments int }

func (b *budget) spend(node *yaml.Node, depth int) *Error {
	target := Resolve(node)
	b.spent += bytesPerNode + len(target.Value)
	b.comments += max(len(Comments(node)), len(Comments(target)))
	if b.comments > MaxExpandedBytes {
		return errorAt(node, "aliases expand to more than %d MB of comments", MaxExpandedBytes>>20)
	}
	if b.spent > b.limit && b.limit >= 1<<20 {
		return errorAt(node, "aliases expand to more than %d MB", b.limit>>20)
	}
	if b.spent > b.limit {
		return errorAt(node, "aliases expand to more than %d KB", b.limit>>10)
	}
	if depth > MaxDepth {
		return errorAt(node, "nested more than %d levels deep", MaxDepth)
	}
	for _, child := range target.Content {
		if err := b.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
