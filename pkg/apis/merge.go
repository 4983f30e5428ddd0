package apis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/internal/yamledit"
	"github.com/addonctl/addonctl/internal/yamltree"
)

// merger lays documents over each other. Its nodes are copies, each of which keeps its place in its own file.
type merger struct {
	files    map[*yaml.Node]string
	problems Problems
}

// merge returns one tree from a document and its bases, the nearest first.
func merge(documents []document) (*yaml.Node, *merger) {
	m := &merger{files: map[*yaml.Node]string{}}
	var merged *yaml.Node
	for _, d := range slices.Backward(documents) {
		removeKey(child(merged, "metadata"), "name") // a base is no cluster
		merged = m.over(merged, m.copyOf(d.root, d.file), "")
	}
	metadata := child(merged, "metadata")
	if annotations := child(metadata, "annotations"); removeKey(annotations, AnnotationBase) && len(annotations.Content) == 0 {
		removeKey(metadata, "annotations")
	}
	return merged, m
}

// copyOf writes out aliases and merge keys, and drops comments.
func (m *merger) copyOf(node *yaml.Node, file string) *yaml.Node {
	node = yamltree.Resolve(node)
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line, Column: node.Column}
	m.files[copied] = file
	children := node.Content
	if node.Kind == yaml.MappingNode && !isTemplate(node) {
		pairs, faults := yamltree.Pairs(node)
		for _, fault := range faults {
			m.problems = append(m.problems, syntaxProblem(file, fault))
		}
		children = nil
		for _, pair := range pairs {
			children = append(children, pair.Key, valuesAsText(node, pair))
		}
	}
	for _, next := range children {
		copied.Content = append(copied.Content, m.copyOf(next, file))
	}
	return copied
}

func removeKey(mapping *yaml.Node, key string) bool {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return false
	}
	i := yamledit.Index(mapping, key)
	if i >= 0 {
		mapping.Content = slices.Delete(mapping.Content, 2*i, 2*i+2)
	}
	return i >= 0
}

func textAt(node *yaml.Node, keys ...string) string {
	for _, key := range keys {
		node = child(node, key)
	}
	if node == nil || yamltree.IsEmpty(node) {
		return ""
	}
	return strings.TrimSpace(node.Value)
}

const (
	keyValues         = "configurationValues"
	addonAssociations = ".addons[].podIdentityAssociations"
)

// identities say, for each list whose entries merge, what tells those apart.
var identities = map[string]func(*yaml.Node) string{
	".addons":                      func(n *yaml.Node) string { return strings.ToLower(textAt(n, "name")) },
	addonAssociations:              func(n *yaml.Node) string { return textAt(n, "serviceAccountName") },
	".iam.podIdentityAssociations": func(n *yaml.Node) string { return textAt(n, "namespace") + "/" + textAt(n, "serviceAccountName") },
	".iam.serviceAccounts": func(n *yaml.Node) string {
		return cmp.Or(textAt(n, "metadata", "namespace"), "default") + "/" + textAt(n, "metadata", "name")
	},
}

// over returns a node with what it leaves out taken from its base, which may be nil. path has no indexes.
func (m *merger) over(base, node *yaml.Node, path string) *yaml.Node {
	_, key, _ := strings.Cut(path[strings.LastIndex(path, "]")+1:], ".")
	isPolicy := key == "policy" || slices.Contains(policyFields, key)
	switch {
	case base == nil || yamltree.IsEmpty(base):
	case yamltree.IsEmpty(node):
		return base
	case path == ".addons[]."+keyValues:
		return valuesOver(base, node)
	case base.Kind != node.Kind:
		if isSection := strings.Count(path, ".") == 1 || identities[path] != nil; isSection && base.Kind != yaml.ScalarNode && node.Kind != yaml.ScalarNode {
			m.problems = append(m.problems, Problem{Position: Position{m.files[node], node.Line, node.Column}, Remedy: "check the indentation of both",
				Message: fmt.Sprintf("this is %s, but %s has %s here", kindNames[node.Kind], m.files[base], kindNames[base.Kind])})
		}
	case len(node.Content) == 0 && (isPolicy || path == addonAssociations): // which clears it
	case strings.HasSuffix(key, ".Statement"): // one statement stands for a list
	case node.Kind == yaml.MappingNode:
		m.mappingOver(base, node, path)
	case identities[path] != nil:
		m.entriesOver(base, node, path)
	}
	return node
}

func (m *merger) mappingOver(base, node *yaml.Node, path string) {
	pairs := slices.Clone(base.Content)
	for pair := range slices.Chunk(node.Content, 2) {
		i := yamledit.Index(base, pair[0].Value)
		if i < 0 {
			pairs = append(pairs, pair...)
			continue
		}
		if merged := m.over(pairs[2*i+1], pair[1], path+"."+pair[0].Value); merged == pair[1] {
			pairs[2*i], pairs[2*i+1] = pair[0], merged
		}
	}
	node.Content = pairs
}

func (m *merger) entriesOver(base, node *yaml.Node, path string) {
	entries, inBase := slices.Clone(base.Content), map[string]int{}
	for i, entry := range entries {
		inBase[identities[path](entry)] = i
	}
	for _, entry := range node.Content {
		identity := identities[path](entry)
		i, merges := inBase[identity]
		delete(inBase, identity) // an entry that is there twice is an error, as in any file
		if merges && entry.Kind == yaml.MappingNode {
			dropOtherRoleSource(entries[i], entry)
			entries[i] = m.over(entries[i], entry, path+"[]")
		} else {
			entries = append(entries, entry)
		}
	}
	node.Content = entries
}

// An entry's role is named by one of roleARNFields, or made from policyFields and madeRoleFields.
var (
	roleARNFields  = []string{"roleARN", "serviceAccountRoleARN", "attachRoleARN"}
	policyFields   = []string{"attachPolicyARNs", "attachPolicy", "permissionPolicyARNs", "permissionPolicy", "wellKnownPolicies"}
	madeRoleFields = []string{"roleName", "permissionPolicyName", "permissionsBoundaryARN", "permissionsBoundary", "subjectPattern"}
)

// dropOtherRoleSource lets an entry name a role where its base has policies, and the other way round.
func dropOtherRoleSource(base, entry *yaml.Node) {
	isSet := func(key string) bool { return child(entry, key) != nil && !yamltree.IsEmpty(child(entry, key)) }
	var dropped []string
	if slices.ContainsFunc(roleARNFields, isSet) {
		dropped = slices.Concat(policyFields, madeRoleFields)
		if child(entry, "serviceAccountRoleARN") != nil { // an add-on's boundary is for its associations' roles too
			dropped = policyFields
		}
	} else if slices.ContainsFunc(policyFields, isSet) {
		dropped = roleARNFields
	}
	for _, key := range dropped {
		removeKey(base, key)
	}
}

// valuesOver returns a side that cannot be read as it is, so that validation points to it.
func valuesOver(base, node *yaml.Node) *yaml.Node {
	isValues := func(n *yaml.Node) bool {
		_, err := values.Parse(n.Value)
		return n.Kind == yaml.ScalarNode && err == nil
	}
	if !isValues(base) {
		return base
	}
	if isValues(node) {
		setText(node, values.Merge(base.Value, node.Value))
	}
	return node
}

func setText(node *yaml.Node, text string) {
	node.Content, node.Style = nil, 0
	node.SetString(text)
}
