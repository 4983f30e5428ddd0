package apis

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/addonctl/addonctl/internal/yamledit"
)

// Moves are the entries of one config that go from IRSA to pod identity.
type Moves struct {
	// Addons holds the associations that each add-on gets in place of its IRSA fields.
	Addons map[string][]Association
	// ServiceAccounts holds the Key of each entry that becomes an association.
	ServiceAccounts map[string]bool
	// AddsAgent lists the pod identity agent.
	AddsAgent bool
}

// Migrate returns a file with the moves of each document, by where that begins, written in.
// It keeps every comment, and every byte outside the entries that move.
func Migrate(name string, file []byte, moves map[Position]Moves) (edited []byte, err error) {
	// An entry that moves ahead of an anchor cannot keep its alias, so the second try writes entries out.
	for _, copies := range []bool{true, false} {
		edited, err = rewrite(name, file, func(editor *yamledit.Editor, root *yaml.Node, config *ClusterConfig) {
			m := &migration{Editor: editor, Moves: moves[config.Position()], root: root, config: config, copies: copies}
			m.moveAddons()
			m.moveServiceAccounts()
			m.addAgent()
		})
		if !errors.Is(err, errCannotRewrite) {
			return edited, err
		}
	}
	return nil, Problems{{Position: Position{File: name}, Message: "the move cannot be written without changing something else, or losing a comment",
		Remedy: "write out the anchors and aliases of the entries that move, and put any comment inside [] or {} above them; --name tries one entry"}}
}

// Association returns the association that gives the service account the same role.
func (a ServiceAccount) Association() Association {
	association := a.identity()
	association.RoleARN, association.PermissionPolicyARNs = a.AttachRoleARN, a.AttachPolicyARNs
	association.PermissionPolicy, association.WellKnownPolicies = a.AttachPolicy, a.WellKnownPolicies
	if a.MakesRole() {
		association.RoleName, association.PermissionsBoundaryARN, association.Tags = a.RoleName, a.PermissionsBoundary, a.Tags
	}
	return association
}

func (a ServiceAccount) identity() Association {
	return Association{Namespace: a.Namespace(), ServiceAccountName: a.Metadata.Name, CreateServiceAccount: !a.RoleOnly}
}

// IRSARole returns the add-on's IRSA fields as those of an association.
func (a Addon) IRSARole() Association {
	return Association{RoleARN: a.ServiceAccountRoleARN, PermissionPolicyARNs: a.AttachPolicyARNs, PermissionPolicy: a.AttachPolicy, WellKnownPolicies: a.WellKnownPolicies}
}

const (
	keyAddons          = "addons"
	keyAssociations    = "podIdentityAssociations"
	keyServiceAccounts = "serviceAccounts"
)

// What an association calls the fields that say where an IRSA role comes from, and those of a role that addonctl makes.
var (
	roleKeys = map[string]string{
		"serviceAccountRoleARN": "roleARN", "attachRoleARN": "roleARN", "attachPolicyARNs": "permissionPolicyARNs",
		"attachPolicy": "permissionPolicy", "wellKnownPolicies": "wellKnownPolicies",
	}
	madeRoleKeys = map[string]string{"roleName": "roleName", "permissionsBoundary": "permissionsBoundaryARN", "tags": "tags"}
)

// migration changes one config and its text alike. What it cannot edit it leaves for rewrite to catch.
type migration struct {
	*yamledit.Editor
	Moves
	root   *yaml.Node
	config *ClusterConfig
	// copies says that fields are moved as they are written, and not written anew.
	copies bool
}

// ownChild returns the value of a key that a mapping spells out, or else an empty node.
func ownChild(mapping *yaml.Node, key string) *yaml.Node {
	if i := yamledit.Index(mapping, key); i >= 0 {
		return yamledit.Child(mapping, i)
	}
	return &yaml.Node{}
}

// keeping adds the comments of a child that some text replaces. Only a block has room for them.
func (m *migration) keeping(collection *yaml.Node, index int, text yamledit.Text) yamledit.Text {
	if m.StyleOf(collection).Flow {
		return text
	}
	return text.WithCommentsOf(m.Text(collection, index, ""))
}

func (m *migration) moveAddons() {
	list := ownChild(m.root, keyAddons)
	for i, addon := range m.config.Addons {
		associations := m.Addons[strings.ToLower(addon.Name)]
		if associations == nil {
			continue
		}
		if i < yamledit.Len(list) && list.Content[i].Kind == yaml.MappingNode {
			m.moveAddon(list.Content[i], addon, associations)
		}
		moved := &m.config.Addons[i]
		moved.ServiceAccountRoleARN, moved.AttachPolicyARNs, moved.AttachPolicy, moved.WellKnownPolicies = "", nil, nil, WellKnownPolicies{}
		moved.PodIdentityAssociations = associations
	}
}

func (m *migration) moveAddon(entry *yaml.Node, addon Addon, associations []Association) {
	var replaced []int
	var role []yamledit.Text
	var old yamledit.Text
	for i := range yamledit.Len(entry) {
		key := yamledit.Key(entry, i)
		if roleKeys[key] != "" {
			role = append(role, m.Text(entry, i, roleKeys[key]))
		}
		if roleKeys[key] != "" || key == keyAssociations {
			replaced, old = append(replaced, i), append(old, m.Text(entry, i, "")...)
		}
	}
	style := m.StyleOf(entry)
	var items []yamledit.Text
	for _, association := range associations {
		same := addon.IRSARole()
		same.Namespace, same.ServiceAccountName = association.Namespace, association.ServiceAccountName
		pairs := style.Pairs(association)
		if m.copies && reflect.DeepEqual(same, association) {
			pairs = append(style.Pairs(Association{Namespace: same.Namespace, ServiceAccountName: same.ServiceAccountName}), role...)
		}
		items = append(items, style.Item(style.Mapping(pairs...)))
	}
	text := style.List(keyAssociations, m.IndentOf(m.root, yamledit.Index(m.root, keyAddons)), items...)
	if len(replaced) == 0 {
		m.Append(entry, text)
		return
	}
	if !style.Flow {
		text = text.WithCommentsOf(old)
	}
	m.Replace(entry, replaced[0], text)
	m.Remove(entry, replaced[1:]...)
}

func (m *migration) moveServiceAccounts() {
	entries, iam := m.config.IAM.ServiceAccounts, ownChild(m.root, "iam")
	var moved []int
	m.config.IAM.ServiceAccounts = slices.DeleteFunc(slices.Clone(entries), func(a ServiceAccount) bool { return m.ServiceAccounts[a.Key()] })
	for i, entry := range entries {
		if m.ServiceAccounts[entry.Key()] {
			moved, m.config.IAM.PodIdentityAssociations = append(moved, i), append(m.config.IAM.PodIdentityAssociations, entry.Association())
		}
	}
	if len(moved) > 0 && len(moved) == len(entries) {
		m.config.IAM.ServiceAccounts = nil
	}
	if len(moved) > 0 && ownChild(iam, keyServiceAccounts).Kind == yaml.SequenceNode {
		m.moveItems(iam, entries, moved)
	}
}

func (m *migration) moveItems(iam *yaml.Node, entries []ServiceAccount, moved []int) {
	from, to := yamledit.Index(iam, keyServiceAccounts), yamledit.Index(iam, keyAssociations)
	source, target := ownChild(iam, keyServiceAccounts), ownChild(iam, keyAssociations)
	style, movesAll := m.StyleOf(source), len(moved) == len(entries)
	if yamledit.Len(target) > 0 {
		style = m.StyleOf(target)
	}
	items := make([]yamledit.Text, len(moved))
	for n, i := range moved {
		items[n] = style.Item(m.associationText(source.Content[i], entries[i], style))
		if !style.Flow {
			items[n] = m.keeping(source, i, items[n])
		}
	}
	if movesAll && yamledit.Len(target) == 0 { // the list can stay where it is
		m.Rename(iam, from, keyAssociations)
		for i, item := range items {
			m.Replace(source, i, item)
		}
		if to >= 0 {
			m.removePair(iam, to, nil)
		}
		return
	}

	if movesAll {
		m.removePair(iam, from, slices.Concat(items...))
	} else {
		m.Remove(source, moved...)
	}
	switch list := style.List(keyAssociations, m.IndentOf(iam, from), items...); {
	case to < 0:
		m.Append(iam, list)
	case yamledit.Len(target) == 0:
		m.Replace(iam, to, m.keeping(iam, to, list))
	default:
		for _, item := range items {
			m.Append(target, item)
		}
	}
}

// removePair leaves those of the pair's comments that have not moved elsewhere.
func (m *migration) removePair(mapping *yaml.Node, index int, moved yamledit.Text) {
	if left := m.Text(mapping, index, "").CommentsNotIn(moved); len(left) > 0 && !m.StyleOf(mapping).Flow {
		m.Replace(mapping, index, left)
		return
	}
	m.Remove(mapping, index)
}

func (m *migration) associationText(node *yaml.Node, entry ServiceAccount, list yamledit.Style) yamledit.Text {
	style := m.StyleOf(node)
	isPlain := node.Kind == yaml.MappingNode && yamledit.Index(node, "<<") < 0
	if !m.copies || !isPlain || list.Flow && !style.Flow {
		return list.Mapping(list.Pairs(entry.Association())...)
	}
	pairs := style.Pairs(entry.identity())
	for i := range yamledit.Len(node) {
		key := roleKeys[yamledit.Key(node, i)]
		if entry.MakesRole() {
			key = cmp.Or(key, madeRoleKeys[yamledit.Key(node, i)])
		}
		if key != "" {
			pairs = append(pairs, m.Text(node, i, key))
		}
	}
	return style.Mapping(pairs...)
}

func (m *migration) addAgent() {
	if !m.AddsAgent {
		return
	}
	agent, list, index := Addon{Name: PodIdentityAgent}, ownChild(m.root, keyAddons), yamledit.Index(m.root, keyAddons)
	m.config.Addons = append(m.config.Addons, agent)
	itemIn := func(collection *yaml.Node) yamledit.Text {
		style := m.StyleOf(collection)
		return style.Item(style.Mapping(style.Pairs(agent)...))
	}
	switch section := m.StyleOf(m.root).List(keyAddons, 2, itemIn(m.root)); {
	case index < 0:
		m.Append(m.root, section)
	case yamledit.Len(list) == 0:
		m.Replace(m.root, index, m.keeping(m.root, index, section))
	default:
		m.Append(list, itemIn(list))
	}
}
