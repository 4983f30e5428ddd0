package policy

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/values"
	"github.com/addonctl/addonctl/pkg/apis"
)

const (
	// currentVersion is the only version of the policy language that expands variables.
	currentVersion = "2012-10-17"

	effectAllow = "Allow"
	effectDeny  = "Deny"
)

// statement is one statement of a policy, with every element that IAM defines.
type statement struct {
	Sid                     string `json:",omitzero"`
	Effect                  string
	Principal, NotPrincipal principal                  `json:",omitzero"`
	Action, NotAction       list                       `json:",omitzero"`
	Resource, NotResource   list                       `json:",omitzero"`
	Condition               map[string]map[string]list `json:",omitzero"`

	// literalVariables says that the statement has a ${variable}, and that its policy's Version does not expand it.
	literalVariables bool
}

// list is an element that holds one value or several, sorted. A value that is not a string is kept as JSON.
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

// matches reports whether any value matches the text, with IAM's wildcards.
func (l list) matches(text string) bool { return l.matchesWithFlags("", text) }

func (l list) matchesAnyCase(text string) bool { return l.matchesWithFlags("(?i)", text) }

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func (l list) matchesWithFlags(flags, text string) bool {
	return slices.Contains(l, text) || slices.ContainsFunc(l, func(pattern string) bool {
		matched, _ := regexp.MatchString(flags+"^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", text)
		return matched
	})
}

type principal struct {
	AWS, CanonicalUser, Federated, Service list `json:",omitzero"`
}

func (p *principal) UnmarshalJSON(text []byte) error {
	if string(text) == `"*"` {
		*p = principal{AWS: list{"*"}, Federated: list{"*"}, Service: list{"*"}}
		return nil
	}
	type fields principal
	return json.Unmarshal(text, (*fields)(p))
}

func (p principal) all() list { return slices.Concat(p.AWS, p.CanonicalUser, p.Federated, p.Service) }

func (s statement) coversAction(action string) bool {
	return s.Action.matchesAnyCase(action) || s.NotAction != nil && !s.NotAction.matchesAnyCase(action)
}

func (s statement) coversPrincipal(name string) bool {
	covers := func(p principal) bool { return p.Service.matchesAnyCase(name) || p.Federated.matchesAnyCase(name) }
	return covers(s.Principal) || s.NotPrincipal.all() != nil && !covers(s.NotPrincipal)
}

// convert passes a value through JSON into another type.
func convert(from, to any) error { return json.Unmarshal([]byte(values.JSON(from)), to) }

// readStatement reads one of a document's statements.
func readStatement(document apis.PolicyDocument, written any) (s statement) {
	text := values.JSON(written)
	if decodeStrictly([]byte(text), &s) != nil {
		// Only CloudFormation can evaluate it, so it equals only the same text.
		return statement{Action: list{text}, Resource: list{"*"}}
	}
	s.literalVariables = document["Version"] != currentVersion && strings.Contains(text, "${")
	return s
}

func statementsOf(document apis.PolicyDocument) (statements []statement) {
	for _, written := range document.Statements() {
		statements = append(statements, readStatement(document, written))
	}
	return statements
}

func documentOf(statements ...statement) (document apis.PolicyDocument) {
	_ = convert(struct { // plain strings always convert
		Version   string
		Statement []statement
	}{currentVersion, statements}, &document)
	return document
}
