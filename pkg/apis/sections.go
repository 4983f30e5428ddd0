package apis

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/internal/yamltree"
)

// otherSection skips a top-level key, unless it is one of ours gone astray.
func (d *decoder) otherSection(pair yamltree.Pair, ours []string) {
	key := pair.Key.Value
	meant := suggest.Closest(key, ours)
	belongsBelow := func(t reflect.Type) bool {
		return slices.ContainsFunc(keysOf(t), func(known string) bool { return strings.EqualFold(known, key) })
	}
	switch {
	case strings.ContainsFunc(key, isInvisible):
		d.refuse(key, "the line holds a no-break space or another invisible character", retypeSpaces)
	case !strings.EqualFold(key, meant) && (holdsAnchor(pair.Value) || strings.HasPrefix(key, "x-")):
	case meant != "":
		d.refuse(key, "unknown key", suggest.Remedy(key, ours))
		d.unread[meant] = true
	case slices.ContainsFunc(sectionTypes, belongsBelow):
		d.refuse(key, "this key does not belong at the top level", "indent it under its section")
	}
}

var sectionTypes = []reflect.Type{reflect.TypeFor[Metadata](), reflect.TypeFor[AddonsConfig](), reflect.TypeFor[Addon](), reflect.TypeFor[Association]()}

// isInvisible is true of what text copied from a web page has in place of spaces.
func isInvisible(r rune) bool { return r != ' ' && unicode.In(r, unicode.Zs, unicode.Cf) }

const retypeSpaces = "retype the line's spaces"

func holdsAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, holdsAnchor)
}

// fargateNamespaces returns the namespaces, which may have wildcards, that eksctl's fargateProfiles select.
func fargateNamespaces(root *yaml.Node) (patterns []string) {
	for _, profile := range items(child(root, "fargateProfiles")) {
		for _, selector := range items(child(yamltree.Resolve(profile), "selectors")) {
			if namespace := child(yamltree.Resolve(selector), "namespace"); namespace != nil {
				patterns = append(patterns, namespace.Value)
			}
		}
	}
	return patterns
}

func items(list *yaml.Node) []*yaml.Node {
	if list == nil || list.Kind != yaml.SequenceNode {
		return nil
	}
	return list.Content
}

// SelectsForFargate reports whether one of the file's Fargate profiles may take the pods of a namespace.
func (c *ClusterConfig) SelectsForFargate(namespace string) bool {
	return slices.ContainsFunc(c.source.fargateNamespaces, func(pattern string) bool {
		matches, _ := path.Match(pattern, namespace)
		return matches
	})
}
