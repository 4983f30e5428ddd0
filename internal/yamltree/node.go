package yamltree

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Resolve follows an alias to its anchor.
func Resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// IsEmpty reports whether a node is null or blank text.
func IsEmpty(node *yaml.Node) bool {
	node = Resolve(node)
	return node.Kind == yaml.ScalarNode && (node.ShortTag() == "!!null" || strings.TrimSpace(node.Value) == "")
}

// Pair is one entry of a mapping.
type Pair struct{ Key, Value *yaml.Node }

// Pairs lists a mapping's entries with its merge keys applied. It returns the
// sound entries even if others are at fault.
func Pairs(mapping *yaml.Node) (pairs []Pair, faults []*Error) {
	var merged []*yaml.Node
	seen := map[string]*yaml.Node{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := Resolve(mapping.Content[i]), mapping.Content[i+1]
		switch first := seen[key.Value]; {
		case key.ShortTag() == "!!merge" && Resolve(value).Kind == yaml.SequenceNode:
			merged = append(merged, Resolve(value).Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case key.Kind != yaml.ScalarNode:
			faults = append(faults, errorAt(key, "a key must be text; is this an unfilled {{ }} placeholder?"))
		case first != nil:
			faults = append(faults, errorAt(key, "key %s is already set on line %d", key.Value, first.Line))
		default:
			seen[key.Value] = key
			pairs = append(pairs, Pair{key, value})
		}
	}
	for _, source := range merged {
		if Resolve(source).Kind != yaml.MappingNode {
			faults = append(faults, errorAt(source, "<< can only merge mappings"))
			continue
		}
		inherited, more := Pairs(Resolve(source))
		faults = append(faults, more...)
		for _, pair := range inherited {
			if seen[pair.Key.Value] == nil {
				seen[pair.Key.Value] = pair.Key
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs, faults
}

// ToJSON converts a node to what encoding/json would decode, with scalar
// deciding the type of each leaf.
func ToJSON(node *yaml.Node, scalar func(*yaml.Node) any) (any, *Error) {
	var err *Error
	switch node = Resolve(node); node.Kind {
	case yaml.MappingNode:
		pairs, faults := Pairs(node)
		if len(faults) > 0 {
			return nil, faults[0]
		}
		object := make(map[string]any, len(pairs))
		for _, pair := range pairs {
			if object[pair.Key.Value], err = ToJSON(pair.Value, scalar); err != nil {
				return nil, err
			}
		}
		return object, nil
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			if list[i], err = ToJSON(item, scalar); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	if !strings.HasPrefix(node.ShortTag(), "!!") {
		return nil, errorAt(node, "a value that begins with ! needs quotes, and a function its long form, such as Fn::Sub")
	}
	if node.ShortTag() == "!!null" {
		return nil, nil
	}
	return scalar(node), nil
}

// AsText reads every scalar as its text.
func AsText(node *yaml.Node) any { return node.Value }

// AsTyped reads booleans and numbers as JSON's. What JSON would have to
// rewrite, such as a date or a leading zero, stays text.
func AsTyped(node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!bool":
		return strings.EqualFold(node.Value, "true")
	case "!!int", "!!float":
		if number := withLeadingDigit(node.Value); json.Valid([]byte(number)) {
			return json.Number(number)
		}
	}
	return node.Value
}

func withLeadingDigit(number string) string {
	if number = strings.TrimPrefix(number, "+"); strings.HasPrefix(number, ".") {
		return "0" + number
	}
	return number
}
