package apis

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/addonctl/addonctl/internal/suggest"
)

var (
	policyKeys    = []string{"Version", "Id", "Statement"}
	statementKeys = []string{"Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition"}

	pseudoParameter = regexp.MustCompile(`\$\{AWS::\w+\}`)
)

func (v *validator) policies(arnsField, inlineField string, p Policies) {
	for i, arn := range p.ARNs {
		v.required(fmt.Sprintf("%s[%d]", arnsField, i), arn, policyARN)
	}
	if p.Inline == nil || !v.knownKeys(inlineField, p.Inline, policyKeys) {
		return
	}
	if version, set := p.Inline["Version"]; set && version != "2012-10-17" && version != "2008-10-17" {
		v.refuse(inlineField+".Version", fmt.Sprintf("%v is not a version of the policy language", version), "use 2012-10-17")
	}
	statements := p.Inline.Statements()
	if len(statements) == 0 {
		v.refuse(inlineField+".Statement", "a policy needs at least one statement", "")
	}
	for i, statement := range statements {
		v.statement(fmt.Sprintf("%s.Statement[%d]", inlineField, i), statement)
	}
}

// Statements returns the policy's statements; a single one may stand without a list.
func (d PolicyDocument) Statements() []any {
	switch statement := d["Statement"].(type) {
	case nil:
		return nil
	case []any:
		return statement
	default:
		return []any{statement}
	}
}

func (v *validator) knownKeys(field string, object map[string]any, known []string) bool {
	before := len(v.problems)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			v.refuse(field+"."+key, "unknown key", suggest.Remedy(key, known))
		}
	}
	return len(v.problems) == before
}

func (v *validator) statement(field string, value any) {
	statement, isMapping := value.(map[string]any)
	if !isMapping {
		v.refuse(field, "a statement must be a mapping", "")
		return
	}
	if !v.knownKeys(field, statement, statementKeys) {
		return
	}
	if effect := statement["Effect"]; effect != "Allow" && effect != "Deny" {
		v.refuse(field+".Effect", "must be Allow or Deny", "")
	}
	for _, key := range []string{"Action", "Resource"} {
		if (statement[key] == nil) == (statement["Not"+key] == nil) {
			v.refuse(field, fmt.Sprintf("needs either %s or Not%s", key, key), "")
		}
	}
	v.policyText(field, statement, false)
}

// policyText checks each piece of text in a statement. CloudFormation would
// act on a {{resolve:...}} there, which is one more reason to refuse {{ }}.
func (v *validator) policyText(field string, value any, substituted bool) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			v.filledIn(field, key)
			v.policyText(field+"."+key, value[key], substituted || key == "Fn::Sub")
		}
	case []any:
		for _, item := range value {
			v.policyText(field, item, substituted)
		}
	case nil:
		v.refuse(field, "has no value", "fill it in or remove it")
	case string:
		v.filledIn(field, value)
		if name := pseudoParameter.FindString(value); name != "" && !substituted {
			v.refuse(field, name+" is only filled in inside Fn::Sub", `write {"Fn::Sub": "..."}`)
		}
		if strings.ContainsFunc(value, func(r rune) bool { return r > 0xFF }) {
			v.refuse(field, fmt.Sprintf("%+q holds a character that IAM does not accept", value), "look for a curly quote or a long dash")
		}
	}
}
