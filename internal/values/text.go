package values

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// TextOf returns the text to send for the values under a key of a file's entry.
// It returns false if they need no rewriting, or are faulty.
func TextOf(entry, key, value *yaml.Node) (string, bool) {
	target := yamltree.Resolve(value)
	beside := []*yaml.Node{key, value, target}
	if entry.Line == key.Line {
		beside = append(beside, entry)
	}
	// A comment below the values is about whatever follows them.
	isAllSecret := slices.ContainsFunc(beside, func(node *yaml.Node) bool { return LooksSecret(node.HeadComment + node.LineComment) })

	var tree map[string]any
	if target.Kind == yaml.MappingNode {
		parsed, _ := yamltree.ToJSON(value, yamltree.AsTyped)
		tree, _ = parsed.(map[string]any)
	} else if isAllSecret && target.Kind == yaml.ScalarNode && !yamltree.IsEmpty(target) {
		tree, _ = Parse(target.Value)
	}
	if tree == nil {
		return "", false
	}
	m := marksOf()
	m.read(value, isAllSecret)
	return m.encode(tree), true
}

// Merge lays values over others, key by key. A null takes a key away, and {} all of them. Both texts must parse.
func Merge(base, over string) string {
	under, _ := Parse(base)
	above, _ := Parse(over)
	if len(above) == 0 {
		return over
	}
	return marksOf(base, over).encode(merge(under, above))
}

func merge(base, over map[string]any) map[string]any {
	merged := maps.Clone(base)
	for key, value := range over {
		under, had := base[key]
		left, leftIsMapping := under.(map[string]any)
		right, rightIsMapping := value.(map[string]any)
		switch {
		case value == nil && had:
			delete(merged, key)
		case leftIsMapping && rightIsMapping:
			merged[key] = merge(left, right)
		default:
			merged[key] = value
		}
	}
	return merged
}
