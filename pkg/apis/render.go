package apis

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamltree"
)

// Render returns each config of a file with its bases merged in, and its other sections too, in a form that eksctl can read.
func (l Loader) Render(name string, text []byte) (documents []string, err error) {
	if _, err := l.Load(name, text); err != nil {
		return nil, err
	}
	roots, _ := parse(name, text)
	for _, root := range roots {
		chain, _ := l.chainOf(document{name, root})
		merged, m := merge(chain)
		if len(m.problems) > 0 {
			return nil, m.problems.Err()
		}
		for _, key := range anchorSections(chain) {
			removeKey(merged, key)
		}
		spellForEksctl(merged)
		rendered, err := yamltree.Dump(merged)
		if err != nil {
			return nil, err
		}
		documents = append(documents, rendered)
	}
	return documents, nil
}

// anchorSections returns the top-level keys that are there only for their anchors. eksctl refuses them.
func anchorSections(chain []document) (keys []string) {
	for _, d := range chain {
		pairs, _ := yamltree.Pairs(d.root)
		for _, pair := range pairs {
			if strings.HasPrefix(pair.Key.Value, "x-") || strings.HasPrefix(pair.Key.Value, ".") {
				keys = append(keys, pair.Key.Value)
			}
		}
	}
	return keys
}

// spellForEksctl rewrites the fields that addonctl takes in more forms than eksctl does.
func spellForEksctl(root *yaml.Node) {
	iam, metadata := child(root, "iam"), child(root, "metadata")
	entries := slices.Concat(items(child(root, keyAddons)), items(child(iam, keyAssociations)), items(child(iam, keyServiceAccounts)))
	for _, addon := range items(child(root, keyAddons)) {
		entries = append(entries, items(child(addon, keyAssociations))...)
	}
	asText(child(metadata, "version"))
	for _, value := range cmp.Or(child(metadata, "annotations"), &yaml.Node{}).Content {
		asText(value)
	}
	for _, entry := range entries {
		asText(child(entry, "version"))
		asText(child(entry, "policy"))
		asMapping(child(entry, "attachPolicy"))
		asMapping(child(entry, "permissionPolicy"))
	}
}

func asText(node *yaml.Node) {
	switch {
	case node == nil || yamltree.IsEmpty(node) || node.ShortTag() == "!!str":
	case node.Kind == yaml.ScalarNode:
		setText(node, node.Value)
	default:
		text, _ := asJSON(node) // the config has loaded
		setText(node, text)
	}
}

func asMapping(node *yaml.Node) {
	if node == nil || node.Kind != yaml.ScalarNode {
		return
	}
	if roots, _ := yamltree.Parse([]byte(node.Value)); len(roots) == 1 {
		*node = *roots[0]
	}
}
