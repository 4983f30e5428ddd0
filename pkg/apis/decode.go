package apis

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/suggest"
	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/yamltree"
)

// decoder fills a config from nodes. Unlike the YAML library's own, it notes
// each field's position, carries on after a fault, and keeps scalars as text.
type decoder struct {
	config   *ClusterConfig
	problems Problems
	unread   map[string]bool // fields that hold a reported fault
	// files says which file each node is from, if the config has a base.
	files map[*yaml.Node]string
	// skipped is the path of a section whose faults do not count, or "".
	skipped string
}

func (d *decoder) refuse(path, message, remedy string) {
	d.unread[path] = true
	d.problems = append(d.problems, d.config.Problem(path, message, remedy))
}

func (d *decoder) refuseSyntax(path string, fault *yamltree.Error) {
	problem := syntaxProblem(d.config.Problem(path, "", "").File, fault)
	problem.Field = path
	d.problems = append(d.problems, problem)
}

// failedAround reports whether a complaint about a field would only repeat one already made.
func (d *decoder) failedAround(path string) bool {
	for ; path != ""; path = parentOf(path) {
		if d.unread[path] {
			return true
		}
	}
	return d.unread[""]
}

func (d *decoder) isSkipped(problem Problem) bool {
	return d.skipped != "" && (problem.Field == d.skipped || strings.HasPrefix(problem.Field, d.skipped+"["))
}

func (d *decoder) note(path string, node *yaml.Node) {
	d.config.source.fields[path] = place{d.files[node], int32(node.Line), int32(node.Column)}
}

func (d *decoder) decode(node *yaml.Node, path string, into reflect.Value) {
	if node = yamltree.Resolve(node); yamltree.IsEmpty(node) {
		return
	}
	switch target := into.Addr().Interface().(type) {
	case *Ignored:
	case *Text:
		*target = d.text(node, path)
	case *PolicyDocument:
		*target = d.policy(node, path)
	case *string:
		if d.expect(yaml.ScalarNode, node, path) {
			*target = strings.TrimSpace(node.Value)
		}
	case *bool:
		*target = d.boolean(node, path)
	case **bool:
		*target = new(d.boolean(node, path))
	case *map[string]string:
		*target = d.labels(node, path)
	default:
		if into.Kind() == reflect.Slice {
			d.list(node, path, into)
		} else {
			d.object(node, path, into)
		}
	}
}

var kindNames = map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}

func (d *decoder) expect(kind yaml.Kind, node *yaml.Node, path string) bool {
	if node.Kind == kind {
		return true
	}
	message, remedy := fmt.Sprintf("expected %s, found %s", kindNames[kind], kindNames[node.Kind]), "check the indentation"
	switch {
	case isTemplate(node):
		message, remedy = fmt.Sprintf("{{ %s }} was never filled in", node.Content[0].Content[0].Value), renderFirst
	case kind == yaml.SequenceNode:
		remedy = `begin each item with "- "`
	case kind == yaml.MappingNode && strings.HasPrefix(path, "addons[") && !strings.Contains(path, "."):
		remedy = `write "- name: NAME", with a space after the colon`
	case kind == yaml.MappingNode:
		remedy = `write "key: value", with a space after the colon`
	}
	d.refuse(path, message, remedy)
	return false
}

// isTemplate recognises an unquoted {{ name }}, which YAML reads as a mapping keyed by a mapping.
func isTemplate(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && len(node.Content) == 2 &&
		node.Content[0].Kind == yaml.MappingNode && len(node.Content[0].Content) > 0
}

func (d *decoder) pairs(node *yaml.Node, path string) []yamltree.Pair {
	if !d.expect(yaml.MappingNode, node, path) {
		return nil
	}
	pairs, faults := yamltree.Pairs(node)
	for _, fault := range faults {
		d.refuseSyntax(path, fault)
	}
	return pairs
}

func (d *decoder) object(node *yaml.Node, path string, into reflect.Value) {
	keys := keysOf(into.Type())
	for _, pair := range d.pairs(node, path) {
		field := strings.TrimPrefix(path+"."+pair.Key.Value, ".")
		d.note(field, pair.Key)
		if i := slices.Index(keys, pair.Key.Value); i >= 0 {
			d.decode(valuesAsText(node, pair), field, into.Field(i))
			continue
		}
		switch into.Interface().(type) {
		case ClusterConfig:
			if d.files == nil { // a merged tree has no anchors to judge by, so its files are checked one by one
				d.otherSection(pair, keys)
			}
		default:
			d.refuse(field, "unknown key", suggest.Remedy(pair.Key.Value, keys))
			if meant := suggest.Closest(pair.Key.Value, keys); meant != "" {
				d.unread[path+"."+meant] = true
			}
		}
	}
}

// maxItems is above what AWS takes in any list, so that its own limits can be named.
const maxItems = 10_000

func (d *decoder) list(node *yaml.Node, path string, into reflect.Value) {
	if !d.expect(yaml.SequenceNode, node, path) {
		return
	}
	if len(node.Content) > maxItems {
		d.refuse(path, fmt.Sprintf("a list takes up to %d items, not %d", maxItems, len(node.Content)), "")
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		field := fmt.Sprintf("%s[%d]", path, i)
		d.note(field, item)
		// Dropping it could leave [], which removes things.
		if yamltree.IsEmpty(item) {
			d.refuse(field, "the item is empty", "fill it in or remove it")
		}
		d.decode(item, field, into.Index(i))
	}
}

func (d *decoder) labels(node *yaml.Node, path string) map[string]string {
	labels := map[string]string{}
	for _, pair := range d.pairs(node, path) {
		field, value := path+"."+pair.Key.Value, yamltree.Resolve(pair.Value)
		d.note(field, pair.Key)
		if !yamltree.IsEmpty(value) && d.expect(yaml.ScalarNode, value, field) {
			labels[pair.Key.Value] = value.Value
		}
	}
	return labels
}

func (d *decoder) boolean(node *yaml.Node, path string) bool {
	// eksctl reads YAML 1.1, which has more words for these.
	switch strings.ToLower(strings.TrimSpace(node.Value)) {
	case "true", "yes", "y", "on":
		return true
	case "false", "no", "n", "off":
	default:
		d.refuse(path, "expected true or false", "")
	}
	return false
}

func (d *decoder) text(node *yaml.Node, path string) Text {
	if node.Kind == yaml.ScalarNode {
		return Text(node.Value)
	}
	if !d.expect(yaml.MappingNode, node, path) {
		return ""
	}
	text, fault := asJSON(node)
	if fault != nil {
		d.refuseSyntax(path, fault)
	}
	return Text(text)
}

// valuesAsText returns a pair's value. Configuration values become text, while their comments can still say what is secret.
func valuesAsText(entry *yaml.Node, pair yamltree.Pair) *yaml.Node {
	if pair.Key.Value != keyValues {
		return pair.Value
	}
	text, ok := values.TextOf(entry, pair.Key, pair.Value)
	if !ok { // decoding reports any fault
		return pair.Value
	}
	node := &yaml.Node{Line: pair.Value.Line, Column: pair.Value.Column}
	node.SetString(text)
	return node
}

func asJSON(node *yaml.Node) (string, *yamltree.Error) {
	tree, fault := yamltree.ToJSON(node, yamltree.AsTyped)
	if fault != nil {
		return "", fault
	}
	return values.JSON(tree), nil
}

func (d *decoder) policy(node *yaml.Node, path string) PolicyDocument {
	if node.Kind == yaml.ScalarNode {
		pasted, err := values.Parse(node.Value)
		if err != nil {
			d.refuse(path, "not a policy document: "+err.Error(), "")
		}
		return nonEmpty(pasted)
	}
	if !d.expect(yaml.MappingNode, node, path) {
		return nil
	}
	tree, fault := yamltree.ToJSON(node, yamltree.AsText)
	if fault != nil {
		d.refuseSyntax(path, fault)
		d.unread[path] = true
		return nil
	}
	return nonEmpty(tree.(map[string]any))
}

func nonEmpty(document map[string]any) PolicyDocument {
	if len(document) == 0 {
		return nil
	}
	return document
}

var keysByType sync.Map

// keysOf lists a struct's keys, indexed as its exported fields are.
func keysOf(t reflect.Type) []string {
	if keys, ok := keysByType.Load(t); ok {
		return keys.([]string)
	}
	var keys []string
	for field := range t.Fields() {
		if field.IsExported() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			keys = append(keys, key)
		}
	}
	keysByType.Store(t, keys)
	return keys
}
