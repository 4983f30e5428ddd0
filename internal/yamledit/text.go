package yamledit

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/yamltree"
)

// Text is lines of YAML, indented as if they stood at the left margin.
type Text []string

func (t Text) indented(by int) Text {
	lines := slices.Clone(t)
	for i, line := range lines {
		if line != "" {
			lines[i] = strings.Repeat(" ", by) + line
		}
	}
	return lines
}

// WithCommentsOf adds the comments that some text had, and that this text lacks. They go above it, or after a single line.
func (t Text) WithCommentsOf(old Text) Text {
	lost := old.CommentsNotIn(t)
	if len(t) == 1 && len(old) == 1 && len(lost) == 1 {
		return Text{t[0] + "  " + lost[0]}
	}
	return slices.Concat(lost, t)
}

// Style is a way to write a collection. The zero Style is a block.
type Style struct {
	Flow bool
	// Multiline says that each child of a flow collection starts a line, and JSON that keys and text are quoted.
	Multiline, JSON bool
}

const indentStep = 2

// Mapping joins pairs.
func (s Style) Mapping(pairs ...Text) Text {
	if !s.Flow {
		return slices.Concat(pairs...)
	}
	return s.enclose("{", "}", pairs)
}

// Item makes a value into a child of a list.
func (s Style) Item(value Text) Text {
	first := slices.IndexFunc(value, func(line string) bool { return !strings.HasPrefix(strings.TrimSpace(line), "#") })
	if s.Flow || first < 0 {
		return value
	}
	return slices.Concat(value[:first], Text{"- " + value[first]}, value[first+1:].indented(indentStep))
}

// List returns a pair whose value is a list of items. In a block they are indented by indent.
func (s Style) List(key string, indent int, items ...Text) Text {
	if !s.Flow {
		return slices.Concat(Text{key + ":"}, slices.Concat(items...).indented(indent))
	}
	list := s.enclose("[", "]", items)
	list[0] = s.key(key) + ": " + list[0]
	return list
}

func (s Style) key(key string) string {
	if s.JSON {
		return strconv.Quote(key)
	}
	return key
}

func (s Style) enclose(opening, closing string, children []Text) Text {
	lines := Text{opening}
	for i, child := range children {
		if i > 0 {
			lines[len(lines)-1] += ","
		}
		if s.Multiline {
			lines = append(lines, child.indented(indentStep)...)
			continue
		}
		lines[len(lines)-1] += strings.Repeat(" ", min(i, 1)) + child[0]
		lines = append(lines, child[1:].indented(indentStep)...)
	}
	if s.Multiline {
		return append(lines, closing)
	}
	lines[len(lines)-1] += closing
	return lines
}

var plainWord = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// needsNoQuotes rules out words such as no and null by how they are encoded.
func needsNoQuotes(word string) bool {
	encoded, _ := yamltree.Encode(word)
	return plainWord.MatchString(word) && encoded == word+"\n"
}

// Pairs writes the fields of a struct that JSON can encode, in their order.
func (s Style) Pairs(value any) (pairs []Text) {
	if !s.Flow {
		text, _ := yamltree.Encode(value)
		return []Text{strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
	}
	decoder := json.NewDecoder(strings.NewReader(values.JSON(value)))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		var field json.RawMessage
		key, _ := decoder.Token()
		err = decoder.Decode(&field)
		var word string
		if !s.JSON && json.Unmarshal(field, &word) == nil && needsNoQuotes(word) {
			field = json.RawMessage(word)
		}
		pairs = append(pairs, Text{s.key(fmt.Sprint(key)) + ": " + string(field)})
	}
	return pairs
}
