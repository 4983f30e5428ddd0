package policy

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

// permission is one action on one resource or by one principal. Policies are
// compared as sets of these, so grouping and order do not matter.
type permission struct {
	Effect                      string
	Principal, Action, Resource element
	Condition                   string
	LiteralVariables            bool
}

// element is one value of Action, Resource or Principal, or the whole list of its Not form.
type element struct {
	Value string
	Not   bool
}

func elementsOf(plain, negated list) []element {
	if negated != nil || plain == nil {
		return []element{{strings.Join(negated, ", "), negated != nil}}
	}
	elements := make([]element, len(plain))
	for i, value := range plain {
		elements[i].Value = value
	}
	return elements
}

func (e element) String() string {
	if e.Not {
		return "all but " + e.Value
	}
	return e.Value
}

// permissions maps each permission to its action as it was spelled.
type permissions map[permission]string

func permissionsOf(documents ...apis.PolicyDocument) permissions {
	all := permissions{}
	for _, document := range documents {
		for _, s := range statementsOf(document) {
			all.add(s)
		}
	}
	return all
}

// rootARN is how IAM stores a principal that was given as an account's ID.
var rootARN = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):root$`)

func (p permissions) add(s statement) {
	condition := ""
	if len(s.Condition) > 0 {
		condition = values.JSON(s.Condition)
	}
	for _, who := range elementsOf(s.Principal.all(), s.NotPrincipal.all()) {
		if strings.HasSuffix(who.Value, ":root") {
			who.Value = rootARN.ReplaceAllString(who.Value, "$1")
		}
		for _, action := range elementsOf(s.Action, s.NotAction) {
			for _, resource := range elementsOf(s.Resource, s.NotResource) {
				literal := s.literalVariables && strings.Contains(resource.Value+condition, "${")
				p[permission{s.Effect, who, element{strings.ToLower(action.Value), action.Not}, resource, condition, literal}] = action.String()
			}
		}
	}
}

func (p permissions) without(other permissions) permissions {
	rest := maps.Clone(p)
	maps.DeleteFunc(rest, func(key permission, _ string) bool {
		_, found := other[key]
		return found
	})
	return rest
}

func (p permissions) same(other permissions) bool {
	return maps.EqualFunc(p, other, func(string, string) bool { return true })
}

// include reports whether a statement would add nothing.
func (p permissions) include(s statement) bool {
	added := permissions{}
	added.add(s)
	return len(added.without(p)) == 0
}

func (p permissions) sorted() (encoded []string) {
	for key := range p {
		encoded = append(encoded, values.JSON(key))
	}
	slices.Sort(encoded)
	return encoded
}

// Description is one thing that a role grants, for people to read.
type Description struct {
	Text, Note string
	// ARN is set for a managed policy, and AllowsEverything for statements that do.
	ARN              string
	AllowsEverything bool
}

// describe puts the actions on one resource together.
func (p permissions) describe() (descriptions []Description) {
	actions, allowsEverything := map[permission][]string{}, map[permission]bool{}
	for key, spelled := range p {
		isAdmin := key.allowsEverything()
		key.Action = element{}
		allowsEverything[key] = allowsEverything[key] || isAdmin
		actions[key] = append(actions[key], spelled)
	}
	for key, spelled := range actions {
		slices.Sort(spelled)
		d := Description{Text: cmp.Or(key.Effect, "Statement") + " " + strings.Join(spelled, ", ") + " on " + key.Resource.String(), AllowsEverything: allowsEverything[key]}
		if key.Condition != "" {
			d.Text += " if " + key.Condition
		}
		if key.LiteralVariables {
			d.Note = "its variables are plain text without Version " + currentVersion
		}
		descriptions = append(descriptions, d)
	}
	slices.SortFunc(descriptions, func(a, b Description) int { return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Note, b.Note)) })
	return descriptions
}
