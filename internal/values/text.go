package values

import (
	"maps"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// secretComment goes to EKS with a value, so that later runs and exports hide it too.
const secretComment = "# secret value"

// TextOf returns the text to send for the values under a file's key. It returns false if they need no rewriting, or are faulty.
func TextOf(key, value *yaml.Node) (string, bool) {
	// A comment below the values is about whatever follows them.
	isSecret := LooksSecret(key.HeadComment + key.LineComment + value.LineComment)
	if text := yamltree.Resolve(value); text.Kind == yaml.ScalarNode {
		if !isSecret {
			return "", false
		}
		return allSecret(text.Value)
	}
	tree, fault := yamltree.ToJSON(value, yamltree.AsTyped)
	if _, isMapping := tree.(map[string]any); fault != nil || !isMapping {
		return "", false
	}
	r := newRedactor()
	r.noteComments(value, isSecret)
	return r.encode(tree), true
}

// allSecret rewrites a text so that each of its values is marked.
func allSecret(text string) (string, bool) {
	tree, err := Parse(text)
	if err != nil || len(tree) == 0 {
		return "", false
	}
	root, err := yamltree.NodeOf(tree)
	if err != nil {
		return "", false
	}
	r := newRedactor()
	r.noteComments(root, true)
	return r.encode(tree), true
}

// Merge lays values over others, key by key. A null takes a key away, and {} all of them. Both texts must parse.
func Merge(base, over string) string {
	under, _ := Parse(base)
	above, _ := Parse(over)
	if len(above) == 0 {
		return over
	}
	return newRedactor(base, over).encode(merge(under, above))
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

// encode writes JSON, or YAML if only a comment can say which values are secret.
func (r *redactor) encode(tree any) string {
	if len(r.commented) > 0 {
		if root, err := yamltree.NodeOf(tree); err == nil && r.addComments(root, false) {
			if text, err := yamltree.Dump(root); err == nil {
				return text
			}
		}
	}
	return JSON(tree)
}

// addComments reports whether it found a value to mark. It also quotes every string, since EKS's version of YAML is not known.
func (r *redactor) addComments(node *yaml.Node, isKey bool) (found bool) {
	if node.Tag == "!!str" {
		node.Style = yaml.DoubleQuotedStyle
	}
	if node.Kind == yaml.ScalarNode && !isKey && r.commented[node.Value] {
		node.LineComment = secretComment
		return true
	}
	for i, child := range node.Content {
		found = r.addComments(child, node.Kind == yaml.MappingNode && i%2 == 0) || found
	}
	return found
}
