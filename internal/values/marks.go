package values

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// These comments go to EKS with the values, so that later runs and exports hide them too.
const (
	secretComment = "# secret value"
	// allSecretHeader is the first line of values that are all secret.
	allSecretHeader = "# all of these values are secret\n"
)

// marks are what comments call secret.
type marks struct {
	// scalars have a comment with a secret-like word, stand under a key that has one, or are aliased under a secret-like key.
	scalars map[string]bool
	// keys have such a comment, so whatever another file or a later run puts there is secret too.
	keys map[keyPath]bool
	// followed are the anchors that aliases have led to, so that each is read once.
	followed map[anchorUse]bool
}

// keyPath leads through mappings only.
type keyPath string

const rootPath keyPath = ""

func (p keyPath) child(key string) keyPath { return p + "\x00" + keyPath(key) }

type anchorUse struct {
	anchor   *yaml.Node
	isSecret bool
}

func marksOf(documents ...string) *marks {
	m := &marks{scalars: map[string]bool{}, keys: map[keyPath]bool{}, followed: map[anchorUse]bool{}}
	for _, text := range documents {
		if strings.ContainsAny(text, "#*") {
			roots, _ := parseNodes(text)
			for _, root := range roots {
				m.read(root, strings.HasPrefix(text, allSecretHeader))
			}
		}
	}
	return m
}

func (m *marks) read(root *yaml.Node, isAllSecret bool) {
	if isAllSecret {
		m.keys[rootPath] = true
	}
	m.readKeys(yamltree.Resolve(root), rootPath)
	m.readScalars(root, isAllSecret)
}

func saysSecret(node *yaml.Node) bool { return LooksSecret(yamltree.Comments(node)) }

func (m *marks) readKeys(node *yaml.Node, path keyPath) {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if saysSecret(key) || saysSecret(value) {
			m.keys[path.child(key.Value)] = true
		} else if value.Kind == yaml.MappingNode {
			m.readKeys(value, path.child(key.Value))
		}
	}
}

// readScalars also puts a comment on each secret anchor, for the other add-ons of the file that use it.
func (m *marks) readScalars(node *yaml.Node, isSecret bool) {
	if saysSecret(node) {
		isSecret = true
	} else if isSecret && node.Anchor != "" {
		node.LineComment += secretComment
	}
	if use := (anchorUse{node.Alias, isSecret}); node.Kind == yaml.AliasNode && !m.followed[use] {
		m.followed[use] = true
		m.readScalars(node.Alias, isSecret)
	} else if isSecret && node.Kind == yaml.ScalarNode {
		m.scalars[node.Value] = true
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			m.readScalars(child, isSecret)
		} else if i%2 == 1 {
			key := node.Content[i-1]
			m.readScalars(child, isSecret || saysSecret(key) || child.Kind == yaml.AliasNode && LooksSecret(key.Value))
		}
	}
}

// extendTo marks what a tree has under the marked keys.
func (m *marks) extendTo(tree map[string]any) {
	if len(m.keys) > 0 {
		m.extend(tree, rootPath)
	}
}

func (m *marks) extend(value any, path keyPath) {
	if m.keys[path] {
		eachText(value, func(text string) { m.scalars[text] = true })
		return
	}
	mapping, _ := value.(map[string]any)
	for key, child := range mapping {
		m.extend(child, path.child(key))
	}
}

// encode writes JSON, or YAML if only comments can say which values are secret.
func (m *marks) encode(tree map[string]any) string {
	m.extendTo(tree)
	if len(m.scalars) == 0 {
		return JSON(tree)
	}
	root, err := yamltree.NodeOf(tree)
	if err != nil || !m.addComments(root, rootPath) {
		return JSON(tree)
	}
	text, err := yamltree.Dump(root)
	switch {
	case err != nil:
		return JSON(tree)
	case m.keys[rootPath]:
		return allSecretHeader + text
	}
	return text
}

// addComments reports whether it found a value to mark. It also quotes every string, since EKS's version of YAML is not known.
func (m *marks) addComments(node *yaml.Node, path keyPath) (found bool) {
	quote(node)
	if node.Kind == yaml.ScalarNode && m.scalars[node.Value] {
		node.LineComment = secretComment
		return true
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			found = m.addComments(child, path.child("")) || found
		} else if i%2 == 1 {
			key := node.Content[i-1]
			quote(key)
			here := path.child(key.Value)
			if m.keys[here] && len(child.Content) > 0 {
				key.LineComment = secretComment
			}
			found = m.addComments(child, here) || found
		}
	}
	return found
}

func quote(node *yaml.Node) {
	if node.Tag == "!!str" {
		node.Style = yaml.DoubleQuotedStyle
	}
}
