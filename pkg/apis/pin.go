package apis

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/yamltree"
)

// Pins holds the version to write for each add-on, by where its config begins.
type Pins map[Position]map[string]string

// Pin returns a file with the given versions written in and no other byte changed.
func Pin(name string, file []byte, pins Pins) ([]byte, error) {
	codec := encodingOf(file)
	text, err := codec.NewDecoder().Bytes(file)
	if err != nil {
		return nil, err
	}
	configs, err := Load(name, text)
	if err != nil {
		return nil, err
	}
	roots, _ := yamltree.Parse(text)
	roots = slices.DeleteFunc(roots, belongsToAnotherTool)

	e := newEditor(string(text))
	for i, config := range configs {
		for j := range config.Addons {
			addon := &config.Addons[j]
			version, pinned := pins[config.Position()][addon.Name]
			// An alias is rewritten even if it is right today, as its anchor may be about to change.
			if entry := child(roots[i], "addons").Content[j]; pinned && (version != addon.Version || hasAliasedVersion(entry)) {
				addon.Version = version
				e.setVersion(entry, version)
			}
		}
	}
	edited := e.apply()
	if reread, err := Load(name, edited); err != nil || values.JSON(reread) != values.JSON(configs) {
		return nil, Problems{{Position: Position{File: name}, Message: "the versions cannot be written without changing something else",
			Remedy: "give each add-on its own name and version, on one line each and without aliases"}}
	}
	return codec.NewEncoder().Bytes(edited)
}

// encodingOf lets a file be written back as it was saved, byte-order mark included.
func encodingOf(file []byte) encoding.Encoding {
	for _, codec := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if sample, err := codec.NewEncoder().String("x"); err == nil && bytes.HasPrefix(file, []byte(sample[:2])) {
			return codec
		}
	}
	return encoding.Nop
}

// own returns a key that the mapping itself spells out, unlike a merged one.
func own(mapping *yaml.Node, key string) (pair yamltree.Pair, found bool) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return yamltree.Pair{Key: mapping.Content[i], Value: mapping.Content[i+1]}, true
		}
	}
	return pair, false
}

func hasAliasedVersion(entry *yaml.Node) bool {
	version, found := own(entry, "version")
	return found && version.Value.Kind == yaml.AliasNode
}

type edit struct {
	start, end int
	text       string
}

// editor collects replacements at the positions of nodes, which count characters.
type editor struct {
	text       []rune
	lineStarts []int
	edits      []edit
}

const lineBreaks = "\n\r\u0085\u2028\u2029"

func newEditor(text string) *editor {
	e := &editor{text: []rune(text), lineStarts: []int{0}}
	for i, r := range e.text {
		if strings.ContainsRune(lineBreaks, r) && (r != '\r' || i+1 == len(e.text) || e.text[i+1] != '\n') {
			e.lineStarts = append(e.lineStarts, i+1)
		}
	}
	return e
}

var nodeProperties = regexp.MustCompile(`^([&!]\S*[ \t]+)*`)

// span finds a one-line scalar's text, inside its quotes and after its anchor or tag.
func (e *editor) span(node *yaml.Node) (start, end int, err error) {
	written := node.Value
	if node.Kind == yaml.AliasNode {
		written = "*" + node.Value
	}
	start = min(e.lineStarts[min(node.Line, len(e.lineStarts))-1]+node.Column-1, len(e.text))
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

// setVersion edits one entry. What it cannot edit it leaves for Pin's reread to catch.
func (e *editor) setVersion(entry *yaml.Node, version string) {
	if pair, found := own(entry, "version"); found {
		e.replaceValue(pair, version)
	} else if pair, found := own(entry, "name"); found {
		e.insertAfter(pair, entry.Style&yaml.FlowStyle != 0, version)
	}
}

func (e *editor) replaceValue(pair yamltree.Pair, version string) {
	start, end, err := e.span(pair.Value)
	if err != nil {
		return
	}
	if isQuoted(pair.Key) && !isQuoted(pair.Value) { // JSON
		version = `"` + version + `"`
	}
	if start == end && !isQuoted(pair.Value) {
		version = " " + version
	}
	e.edits = append(e.edits, edit{start, end, version})
}

func (e *editor) insertAfter(name yamltree.Pair, flow bool, version string) {
	_, at, err := e.span(name.Value)
	if err != nil {
		return
	}
	text := "version: " + version
	if isQuoted(name.Key) {
		text = fmt.Sprintf(`"version": %q`, version)
	}
	if flow {
		if isQuoted(name.Value) {
			at++
		}
		e.edits = append(e.edits, edit{at, at, ", " + text})
		return
	}
	for at < len(e.text) && !strings.ContainsRune(lineBreaks, e.text[at]) {
		at++
	}
	e.edits = append(e.edits, edit{at, at, e.lineEnding() + strings.Repeat(" ", name.Key.Column-1) + text})
}

// lineEnding is that of the first line.
func (e *editor) lineEnding() string {
	first := string(e.text[:e.lineStarts[1]])
	return first[len(strings.TrimRight(first, lineBreaks)):]
}

func (e *editor) apply() []byte {
	slices.SortFunc(e.edits, func(a, b edit) int { return a.start - b.start })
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
