package role

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/pkg/apis"
	"github.com/addonctl/addonctl/pkg/values"
)

const policyLanguage = "2012-10-17"

// statement is a policy statement, read for its meaning.
type statement struct {
	Effect    string
	Principal principal `json:",omitzero"`
	Action    list      `json:",omitzero"`
	NotAction list      `json:",omitzero"`

	Resource    list                       `json:",omitzero"`
	NotResource list                       `json:",omitzero"`
	Condition   map[string]map[string]list `json:",omitzero"`
}

// list is a policy's one-or-many, sorted. What is not a string is kept as its JSON.
type list []string

func (l *list) UnmarshalJSON(text []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil {
		items = []json.RawMessage{text}
	}
	for _, item := range items {
		var word string
		if json.Unmarshal(item, &word) != nil {
			word = string(item)
		}
		*l = append(*l, word)
	}
	slices.Sort(*l)
	return nil
}

func (l list) MarshalJSON() ([]byte, error) {
	if len(l) == 1 {
		return json.Marshal(l[0])
	}
	return json.Marshal([]string(l))
}

// like applies IAM's wildcards, and matches does so in any letter case.
func (l list) like(text string) bool    { return l.match("", text) }
func (l list) matches(text string) bool { return l.match("(?i)", text) }

func (l list) match(flags, text string) bool {
	return slices.ContainsFunc(l, func(pattern string) bool {
		pattern = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		matched, _ := regexp.MatchString(flags+"^"+pattern+"$", text)
		return matched
	})
}

type principal struct {
	Service   list `json:",omitzero"`
	Federated list `json:",omitzero"`
}

func (p *principal) UnmarshalJSON(text []byte) error {
	if string(text) == `"*"` {
		*p = principal{list{"*"}, list{"*"}}
		return nil
	}
	type fields principal
	return json.Unmarshal(text, (*fields)(p))
}

func (s statement) allows(action string) bool {
	return s.Effect == "Allow" && (s.Action.matches(action) || s.NotAction != nil && !s.NotAction.matches(action))
}

// convert passes a value through JSON into another type.
func convert(from, to any) error { return json.Unmarshal([]byte(values.JSON(from)), to) }

func readStatement(written any) (s statement) {
	if convert(written, &s) != nil {
		// Something that only CloudFormation can work out equals only itself.
		return statement{Action: list{values.JSON(written)}, Resource: list{"*"}}
	}
	return s
}

func statementsOf(document apis.PolicyDocument) (statements []statement) {
	for _, written := range document.Statements() {
		statements = append(statements, readStatement(written))
	}
	return statements
}

func documentOf(statements ...statement) (document apis.PolicyDocument) {
	_ = convert(struct { // plain strings always convert
		Version   string
		Statement []statement
	}{policyLanguage, statements}, &document)
	return document
}

// permission is one action on one resource: the unit in which policies are compared.
type permission struct{ effect, action, resource, condition string }

// permissions maps each permission to its action as it was spelled.
type permissions map[permission]string

func (p permissions) add(s statement) {
	each := func(plain, negated list) list {
		if negated != nil {
			return list{"all but " + strings.Join(negated, ", ")}
		}
		return plain
	}
	condition := ""
	if len(s.Condition) > 0 {
		condition = values.JSON(s.Condition)
	}
	for _, action := range each(s.Action, s.NotAction) {
		for _, resource := range each(s.Resource, s.NotResource) {
			p[permission{s.Effect, strings.ToLower(action), resource, condition}] = action
		}
	}
}

func (p permissions) without(other permissions) permissions {
	rest := maps.Clone(p)
	maps.DeleteFunc(rest, func(key permission, _ string) bool { return other[key] != "" })
	return rest
}

// cover reports whether a statement would add nothing.
func (p permissions) cover(written any) bool {
	granted := permissions{}
	granted.add(readStatement(written))
	return len(granted.without(p)) == 0
}

// sentences tells the permissions, with the actions on one resource together.
func (p permissions) sentences() (sentences []string) {
	actions := map[permission][]string{}
	for key, spelled := range p {
		key.action = ""
		actions[key] = append(actions[key], spelled)
	}
	for key, spelled := range actions {
		slices.Sort(spelled)
		sentence := cmp.Or(key.effect, "Statement") + " " + strings.Join(spelled, ", ") + " on " + key.resource
		if key.condition != "" {
			sentence += " if " + key.condition
		}
		sentences = append(sentences, sentence)
	}
	slices.Sort(sentences)
	return sentences
}
