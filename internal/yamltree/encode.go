package yamltree

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/safetext"
)

// Encode writes a value as block YAML.
func Encode(value any) (string, error) {
	root, err := NodeOf(value)
	if err != nil {
		return "", err
	}
	return Dump(root)
}

// NodeOf returns a value as a tree, by its JSON tags and in their order.
func NodeOf(value any) (*yaml.Node, error) {
	compact, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(string(compact)))
	decoder.UseNumber()
	return nextNode(decoder)
}

// Dump writes a tree as YAML that is safe to print. It may change the style of some nodes.
func Dump(root *yaml.Node) (string, error) {
	quoteUnsafe(root)
	text, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(), yaml.WithLineWidth(-1))
	return safetext.Escape(string(text)), err
}

// quoteUnsafe chooses the one style that has escapes and stays on one line.
func quoteUnsafe(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && !safetext.IsSafe(node.Value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteUnsafe(child)
	}
}

// oldBooleans are text to YAML 1.2 but not to eksctl, which reads YAML 1.1.
var oldBooleans = []string{"y", "n", "yes", "no", "on", "off"}

func nextNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			child, err := nextNode(decoder)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = decoder.Token()
	case string:
		node.SetString(token)
		if slices.Contains(oldBooleans, strings.ToLower(token)) {
			node.Style = yaml.DoubleQuotedStyle
		}
	default:
		var literal []byte
		literal, err = json.Marshal(token)
		node.Value = string(literal)
	}
	return node, err
}
