// Package values compares, checks and redacts add-on configuration values.
package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// None is the text that resets an add-on's values.
const None = "{}"

// Tree is a parsed document. Its shape is each add-on's own.
type Tree map[string]any

// Parse reads JSON or YAML text. No text is the same as {}.
func Parse(text string) (Tree, error) {
	parsed, err := parse(text)
	if err != nil {
		return nil, err
	}
	tree, isMapping := parsed.(map[string]any)
	if !isMapping && parsed != nil {
		return nil, errors.New("expected a mapping of keys to values")
	}
	if tree == nil {
		return Tree{}, nil
	}
	return tree, nil
}

// Aliases may make a text this many times as large, or a short one a little more.
const mostGrowth, leastRoom = 16, 4 << 10

func parseNodes(text string) ([]*yaml.Node, *yamltree.Error) {
	return yamltree.ParseWithin([]byte(text), min(mostGrowth*len(text)+leastRoom, yamltree.MaxExpandedBytes))
}

func parse(text string) (parsed any, err error) {
	// YAML cannot read all of JSON's escapes.
	if json.Valid([]byte(text)) {
		return parseJSON(text)
	}
	roots, fault := parseNodes(text)
	if len(roots) > 1 {
		return nil, errors.New("expected one document")
	}
	if len(roots) == 1 {
		parsed, fault = yamltree.ToJSON(roots[0], yamltree.AsTyped)
	}
	if fault != nil {
		return nil, fault
	}
	return parsed, nil
}

func parseJSON(text string) (parsed any, err error) {
	if fault := yamltree.CheckCount([]byte(text)); fault != nil {
		return nil, fault
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil {
		return nil, err
	}
	if depthOf(parsed) > yamltree.MaxDepth {
		return nil, fmt.Errorf("nested more than %d levels deep", yamltree.MaxDepth)
	}
	return parsed, nil
}

func depthOf(value any) (depth int) {
	children, _ := value.([]any)
	if mapping, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(mapping))
	}
	for _, child := range children {
		depth = max(depth, 1+depthOf(child))
	}
	return depth
}

// Same reports whether two texts hold the same values.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	x, errX := Parse(a)
	y, errY := Parse(b)
	return errX == nil && errY == nil && equal(map[string]any(x), map[string]any(y))
}

func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && canonical(a) == canonical(b)
	}
	return a == b
}

// canonical makes 3, 3.0 and 3e0 one number, and keeps long integers exact.
func canonical(number json.Number) string {
	if value, err := number.Float64(); err == nil && strings.ContainsAny(number.String(), ".eE") {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return number.String()
}

// Difference is one key that differs. From and To are JSON that is safe to
// print, or "" on the side that lacks the key.
type Difference struct{ Key, From, To string }

// Diff lists the keys that differ, sorted. The texts that the two were parsed from tell by their comments what else is secret.
func Diff(from, to Tree, texts ...string) []Difference {
	r := newRedactor(texts...)
	r.extendTo(from)
	r.extendTo(to)
	return r.diff(nil, from, to)
}

func (r *redactor) diff(path []string, from, to map[string]any) (differences []Difference) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		before, had := from[key]
		after, has := to[key]
		if had && has && equal(before, after) {
			continue
		}
		here := append(slices.Clone(path), safeKey(key))
		left, leftIsMapping := before.(map[string]any)
		right, rightIsMapping := after.(map[string]any)
		hidden := isSecretIn(from, key) || isSecretIn(to, key)
		if !hidden && (leftIsMapping || !had) && (rightIsMapping || !has) && len(left)+len(right) > 0 {
			differences = append(differences, r.diff(here, left, right)...)
			continue
		}
		differences = append(differences, Difference{strings.Join(here, "."), r.show(before, had, hidden), r.show(after, has, hidden)})
	}
	return differences
}

func (r *redactor) show(value any, present, hidden bool) string {
	switch {
	case !present:
		return ""
	case hidden:
		return Hidden
	}
	return JSON(r.redact(value))
}

// JSON writes a parsed value on one line, with <, > and & as they are.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprintf("(%v)", err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
